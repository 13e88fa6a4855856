from itertools import combinations, product

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import labkit as lk
from labkit.place import _kernels, likeness, sector_map
from labkit.place.eigenspace import Eigenspace, project_on_each
from labkit.place.occlusion_chain import OcclusionChain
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


@pytest.mark.parametrize("seed", range(3))
def test_the_occlusion_chain_agrees_with_summing_over_every_occluder_and_slip(seed):
    bands, sectors, columns, step = 2, 3, 6, 2
    chain = OcclusionChain()
    prior = np.array(chain.prior)
    ratios = np.random.default_rng(seed).uniform(0.25, 6, (bands, sectors, columns))
    mixed = chain.band_shows * ratios + 1 - chain.band_shows
    evidence = [ratios.prod(axis=0), np.ones((sectors, columns)), mixed.prod(axis=0)]
    change = (1 - chain.switch) * np.eye(3) + chain.switch * prior
    marginals = np.zeros((sectors, 3, columns))
    for states, start, slips in product(
        product(range(3), repeat=3), range(columns), product((-1, 0, 1), repeat=2)
    ):
        path = np.cumsum([start, *np.add(slips, step)]) % columns
        weight = prior[states[0]] / columns * change[states[:-1], states[1:]].prod()
        weight *= np.prod([chain.slip if slip else 1 - 2 * chain.slip for slip in slips])
        weight *= np.prod([evidence[state][k, path[k]] for k, state in enumerate(states)])
        marginals[range(sectors), states, path] += weight
    total = marginals[0].sum()
    assert chain.forward(chain.sector_ratios(ratios), step)[0].prod() == pytest.approx(total)
    assert chain.states(chain.sector_ratios(ratios), step) == pytest.approx(marginals / total)


@pytest.mark.parametrize("seed", range(3))
def test_the_chains_kernel_agrees_with_its_plain_twin(seed):
    chain = OcclusionChain()
    mismatch = np.random.default_rng(seed).uniform(0.2, 3, (3, 6, 10, 30)).astype(np.float32)
    plain = [chain.forward(chain.sector_ratios(1 / each**2), 3)[0] for each in mismatch]
    assert chain.log_gains(mismatch, 3) == pytest.approx(np.log(plain), abs=1e-4)


def test_the_matrix_product_gives_the_likelihood_ratio_of_the_formula(atlas, hallway):
    cells, memory, place = atlas.matcher.cells, atlas.matcher.memory, 7
    (space,), (sample,) = memory.spaces, memory.samples
    vectors = cells.describe(hallway.queries.panoramas[place], cells.step)
    rows, _ = memory.rows(vectors, np.zeros(vectors.shape[1], dtype=bool))
    by_product = 1 / memory.mismatch(rows, np.array([place]))[0] ** 2

    stored = space.project(cells.describe(hallway.stored.panoramas[place], 1))
    whole_view = vectors.reshape(-1, cells.length)
    for band, seen in enumerate(space.project(vectors)):
        factors = sample[band, -1]
        sampled = (sample[band, :-2] / (-2 * factors)).T
        to_map = likeness.likeness(cdist(seen, sampled, "sqeuclidean"), memory.scale) / factors**4
        to_view = likeness.likeness(cdist(vectors[band], whole_view, "sqeuclidean"), memory.scale)
        repeated = np.minimum((to_view.sum(axis=1) - 1) / len(whole_view), memory.most_repeated)
        chance = to_map.mean(axis=1) + memory.repetition * repeated + memory.floor
        commonness = memory.columns[place, band, -1] ** 4
        squares = cdist(seen, stored[band], "sqeuclidean")
        by_formula = likeness.likelihood_ratios(squares, memory.scale, chance[:, None], commonness)
        assert by_product[band] == pytest.approx(by_formula, rel=2e-3)


def best_runs(similarity, threshold, worst):
    """The plain twin of the shortlist's kernel."""
    seen, stored, places = similarity.shape
    best = np.zeros(places)
    for turn in range(seen):
        run = np.zeros(places)
        for k in range(stored + stored // 4):
            alike = similarity[(turn + k * seen // stored) % seen, k % stored]
            run = np.maximum(run + np.maximum(alike - threshold, worst), 0)
            best = np.maximum(best, run)
    return best


def test_the_best_run_wraps_round_and_forgives_one_poor_sector():
    similarity = np.zeros((8, 8, 1))
    similarity[range(8), range(8), 0] = [0.9, 0.8, -1, -1, -1, -1, 1.0, -1]
    assert best_runs(similarity, 0.5, -0.2) == pytest.approx([0.5 - 0.2 + 0.4 + 0.3])


def test_the_shortlists_kernel_agrees_with_its_plain_twin():
    similarity = np.random.default_rng(0).uniform(-1, 1, (24, 8, 5)).astype(np.float32)
    best = _kernels.best_runs(similarity, np.float32(0.3), np.float32(-0.2))
    assert best == pytest.approx(best_runs(similarity, 0.3, -0.2), abs=1e-5)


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
