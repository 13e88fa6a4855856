from itertools import combinations, product

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from labkit.place import fusion
from labkit.place import occlusion_chain as chain
from labkit.place.eigenspace import Eigenspace, project_on_each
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
    for count, belief in enumerate(fusion.fuse(np.log(likelihoods), order), start=1):
        joint = enumerated(likelihoods, order[:count])
        assert np.exp(belief) == pytest.approx(joint / joint.sum())


@pytest.mark.parametrize("seed", range(5))
def test_the_best_pair_is_the_best_of_all_pairs(seed):
    likelihoods = np.random.default_rng(seed).random((6, 4, 12)) ** 4

    def merit(pair):
        by_place = enumerated(likelihoods, pair).sum(axis=1)
        return by_place.max() ** 2 / by_place.sum()

    assert tuple(fusion.choose_sectors(np.log(likelihoods), 2)) == max(
        combinations(range(6), 2), key=merit
    )


def test_fusion_survives_likelihoods_too_small_for_floats():
    belief = fusion.fuse(np.tile([[-5000.0], [-5001.0]], (3, 1, 3)), [0, 1, 2])[-1]
    assert np.exp(belief).sum(axis=1) == pytest.approx([1 / (1 + np.exp(-3)), 1 / (1 + np.exp(3))])


@pytest.mark.parametrize("seed", range(3))
def test_the_occlusion_chain_agrees_with_summing_over_every_occluder_and_slip(seed):
    bands, sectors, columns, step = 2, 3, 6, 2
    mismatch = np.random.default_rng(seed).uniform(0.4, 2, (bands, sectors, columns))
    ratios = mismatch**-2
    mixed = chain.BAND_SHOWS * ratios + 1 - chain.BAND_SHOWS
    evidence = [ratios.prod(axis=0), np.ones((sectors, columns)), mixed.prod(axis=0)]
    change = (1 - chain.SWITCH) * np.eye(3) + chain.SWITCH * chain.PRIOR
    marginals = np.zeros((sectors, 3, columns))
    for states, start, slips in product(
        product(range(3), repeat=3), range(columns), product((-1, 0, 1), repeat=2)
    ):
        path = np.cumsum([start, *np.add(slips, step)]) % columns
        weight = chain.PRIOR[states[0]] / columns * change[states[:-1], states[1:]].prod()
        weight *= np.prod([chain.SLIP if slip else 1 - 2 * chain.SLIP for slip in slips])
        weight *= np.prod([evidence[state][k, path[k]] for k, state in enumerate(states)])
        marginals[range(sectors), states, path] += weight
    total = marginals[0].sum()
    assert chain.log_evidence(mismatch[:, :, None], step)[-1, 0] == pytest.approx(
        np.log(total), abs=1e-5
    )
    assert chain.states(mismatch, step) == pytest.approx(marginals / total, abs=1e-6)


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
