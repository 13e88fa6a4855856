from itertools import combinations, product

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import labkit as lk
from labkit.place import sector_map
from labkit.place.eigenspace import Eigenspace, project_on_each
from labkit.place.sector_choice import choose_sectors
from labkit.place.sectors import cut


def enumerated(likelihoods, sectors):
    """The joint of every place and direction, by multiplying out."""
    count, places, directions = likelihoods.shape
    step = directions // count
    cells = product(range(places), range(directions))
    joint = [
        np.prod([likelihoods[k, p, (d + k * step) % directions] for k in sectors]) for p, d in cells
    ]
    return np.reshape(joint, (places, directions))


@pytest.mark.parametrize("seed", range(5))
def test_recursive_fusion_agrees_with_direct_enumeration(seed):
    rng = np.random.default_rng(seed)
    likelihoods, order = rng.random((6, 4, 12)), rng.permutation(6).tolist()
    for count, belief in enumerate(sector_map.fuse(np.log(likelihoods), order), start=1):
        joint = enumerated(likelihoods, order[:count])
        assert np.exp(belief) == pytest.approx(joint / joint.sum())


def test_a_direction_between_two_stored_sectors_mixes_their_gaussians():
    likelihoods = np.exp(sector_map.log_likelihood(np.array([0.0, 2.0, 4.0]), variance=1))
    a, b, c = 1, np.exp(-1), np.exp(-2)
    assert likelihoods == pytest.approx([a, (a + b) / 2, b, (b + c) / 2, c, (c + a) / 2])


@pytest.mark.parametrize("seed", range(5))
def test_the_best_pair_is_the_best_of_all_pairs(seed):
    likelihoods = np.random.default_rng(seed).random((6, 4, 12)) ** 4

    def merit(pair):
        by_place = enumerated(likelihoods, pair).sum(axis=1)
        return by_place.max() ** 2 / by_place.sum()

    best = max(combinations(range(6), 2), key=merit)
    assert tuple(choose_sectors(np.log(likelihoods), 2)) == best


def test_fusion_survives_likelihoods_too_small_for_floats():
    belief = sector_map.fuse(np.tile([[-5000.0], [-5001.0]], (3, 1, 3)), [0, 1, 2])[-1]
    assert np.exp(belief).sum(axis=1) == pytest.approx([1 / (1 + np.exp(-3)), 1 / (1 + np.exp(3))])


def test_the_best_window_agrees_with_trying_every_window_and_turn():
    rng = np.random.default_rng(0)
    views, query = rng.random((3, 4, 120), np.float32), rng.random((4, 120), np.float32)
    squares = np.array(
        [[((np.roll(view, k, 1) - query) ** 2).sum(0) for k in range(120)] for view in views]
    )
    least = cut(squares[:, :, None], 20, 2).sum(axis=(3, 4)).min(axis=2)
    place, columns = np.unravel_index(least.argmin(), least.shape)
    belief = lk.build_map(lk.Recording(views), "window").locate(query)
    assert (belief.place, belief.rotation_deg % 360) == (place, 3 * columns)
    gaps = np.log(belief.probabilities.max() / belief.probabilities) * 0.05 * least.min()
    assert gaps == pytest.approx(least.min(axis=1) - least.min(), abs=1e-3)


def test_sectors_overlap_and_wrap_round():
    assert cut(np.arange(6)[None], 4, 2)[:, 0].tolist() == [
        [0, 1, 2, 3],
        [2, 3, 4, 5],
        [4, 5, 0, 1],
    ]


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
def test_pca_agrees_with_the_singular_value_decomposition(shape):
    samples = np.random.default_rng(0).normal(size=shape)
    axes = np.linalg.svd(samples - samples.mean(axis=0))[2][:3]
    assert np.abs(Eigenspace.fit(samples, 3).axes @ axes.T) == pytest.approx(np.eye(3), abs=1e-5)
    whole = Eigenspace.fit(samples, 8)
    assert pdist(whole.project(samples)) == pytest.approx(pdist(samples), abs=1e-4)


def test_a_space_that_misses_a_vector_pays_for_it():
    spaces = tuple(Eigenspace(np.zeros(3), axis[None]) for axis in np.eye(3)[:2])
    points, extra = project_on_each(spaces, np.array([[3.0, 0, 1]]))
    assert (points.ravel().tolist(), extra.ravel().tolist()) == ([3, 0], [0, 9])
