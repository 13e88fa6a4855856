"""Each step of seeing, against a case worked by hand or a plain twin."""

import pickle
from itertools import product

import numpy as np
import pytest
from scipy import ndimage

import labkit as lk
from labkit.panorama import tilt, turn
from labkit.sight import _kernels, matching
from labkit.sight.describing import small
from labkit.sight.levelling import LEVEL, find_tilt, in_degrees, levelled
from labkit.sight.matching import Cells, Guesses
from labkit.sight.store import Store


@pytest.fixture(scope="module")
def store(walk):
    return Store.of(map(small, walk.panoramas), walk.elevation_deg)


def test_edges_are_softened_steps_of_the_logarithm_and_stop_at_unseen_pixels():
    view = np.array([[0.2, 0.8, np.nan], [0.2, 0.2, 0.4]], dtype=np.float32)
    dark = 0.1 * 1.8 / 6
    step = np.log((0.8 + dark) / (0.2 + dark))
    edges = lk.sight.edges(view)
    assert edges[0, :, 0] == pytest.approx([step / np.sqrt(step + 0.05), 0, 0], abs=1e-5)
    assert edges[0, :, 1] == pytest.approx([0, -edges[0, 0, 0], 0], abs=1e-5)
    assert edges[1, 2, 0] < 0  # the last column's neighbour is the first
    assert lk.sight.edges(view / 4) == pytest.approx(edges, abs=1e-4)


def test_the_eye_is_the_network_that_scipys_correlation_gives(view):
    eye, responses = lk.sight.load_eye(), lk.sight.edges(small(view))
    for layer, (filters, biases) in enumerate(zip(eye.filters, eye.biases, strict=True)):
        inputs = np.tile(responses.clip(0) if layer else responses, (1, 3, 1))
        channels = [
            sum(
                ndimage.correlate(x, w, mode="constant")
                for x, w in zip(inputs.T, each, strict=True)
            )
            for each in filters.T
        ]
        responses = np.array(channels).T[:, 120:240] + biases
        responses = responses if len(filters) % 2 else responses[1::2]
    directions = responses[..., 1:] / np.linalg.norm(responses[..., 1:], axis=2, keepdims=True)
    expected = directions * (1 + np.tanh(responses[..., :1] / 2)) / 2
    assert eye(small(view)) == pytest.approx(expected, abs=1e-3)
    assert sum(each.size for each in eye.filters + eye.biases) <= 50_000


def test_the_eye_bears_an_opposite_sun_better_than_plain_edges_do():
    meadow, right = lk.worlds.meadow(0), {}
    scene = lk.experiments.route_scene(meadow, "main", spacing_m=0.2)
    for describe in None, lk.sight.plain_edges:
        scores = lk.experiments.place_trial(scene, daylight="evening", describe=describe)
        right[describe] = scores["right"]
    assert right[None] > right[lk.sight.plain_edges] + 0.1


def test_a_sectors_gain_is_its_likeness_less_what_chance_gives():
    rng = np.random.default_rng(0)
    first, second = (Cells.of(x) for x in rng.uniform(-0.5, 0.7, (2, 8, 12, 3)).astype(np.float32))
    stored = Cells(first.sectors().vectors[None], first.sectors().commonness[None])

    def likeness(a, b):
        return max(a @ b, 0) ** 2

    def commonness(cells, band, column):
        row = cells.vectors[band]
        return np.sqrt(np.mean([likeness(row[column], other) for other in row[::3]]))

    for sector, column in product(range(4), range(12)):
        by_band = [
            likeness(first.vectors[band, 3 * sector], second.vectors[band, column])
            - matching.CHANCE
            * commonness(first, band, 3 * sector)
            * commonness(second, band, column)
            for band in range(8)
        ]
        gain = matching.gains(stored, second)[0, sector, column]
        assert gain == pytest.approx(np.mean(by_band), abs=1e-5)


def best_occluder(gains, edge_cost):
    """The greatest total of any way of hiding sectors, and which it leaves clear."""
    ways = np.array(list(product([False, True], repeat=len(gains))))
    totals = ways @ gains - edge_cost * np.diff(ways).sum(axis=1)
    return totals.max(), ways[totals.argmax()]


@pytest.mark.parametrize("seed", range(5))
def test_the_clear_sectors_are_the_best_of_all_occluders(seed):
    gains = np.random.default_rng(seed).normal(0, 1, 9)
    assert _kernels.clear_sectors(gains, 0.7).tolist() == best_occluder(gains, 0.7)[1].tolist()


def test_evidence_is_that_of_the_best_occluder_at_each_turn_and_nearness():
    rng = np.random.default_rng(0)
    gains = rng.normal(0, 0.1, (2, 6, 18)).astype(np.float32)
    guesses = Guesses(np.array([1, 0, 1]), rng.uniform(-0.6, 0.6, (3, 2)), np.array([-25, 0, 7]))
    found = matching.evidence(gains, guesses, 5)
    azimuths = np.radians(170 - 60 * np.arange(6))
    for guess, more in product(range(3), range(5)):
        view, (forward, left), first_turn = (part[guess] for part in guesses)
        sweeps = np.degrees(left * np.cos(azimuths) - forward * np.sin(azimuths)) / 20
        shifts = np.rint(np.outer(matching.NEARNESS, sweeps)).astype(int)
        columns = (3 * np.arange(6) + first_turn + more + shifts) % 18
        best = gains[view, np.arange(6), columns].max(axis=0)
        expected = best_occluder(best, matching.EDGE_COST)[0]
        assert found[guess, more] == pytest.approx(expected, abs=1e-5)


def test_words_are_fused_as_sectors_are():
    rng = np.random.default_rng(1)
    table, words = rng.integers(-15, 16, (20, 12), dtype=np.int8), rng.integers(20, size=(3, 4, 8))
    found = _kernels.fuse_words(np.tile(table, 2), words, 3, 12, np.int16(6))
    for view, total in enumerate(found):
        columns = [(3 * np.arange(4)[:, None] + turn) % 12 for turn in range(12)]
        assert total == max(best_occluder(table[words[view], at].sum(1), 6)[0] for at in columns)


def test_what_is_the_same_all_round_is_no_evidence(store):
    stripes = np.tile(np.random.default_rng(0).random((32, 1), dtype=np.float32), 120)
    assert Store.of([stripes], None).search(stripes, None).by_view.max() < 1e-3
    assert store.search(stripes, None).by_view.max() < 0.5


@pytest.mark.parametrize(("forward_m", "left_m"), [(0.1, 0), (-0.1, 0), (0, 0.1), (0, -0.1)])
def test_parallax_shows_which_way_the_camera_has_moved(arena, walk, store, forward_m, left_m):
    errors_deg = []
    for frame in range(2, len(store), 2):
        view = arena.view(lk.Pose(*walk.poses[frame]).moved(forward_m, left_m).turned(20))
        fit = store.compare(store.cells_of(small(view)), LEVEL, np.array([frame])).match().fit
        assert fit.facing_deg == pytest.approx(20, abs=3)
        seen_over_true = complex(fit.forward, fit.left) / complex(forward_m, left_m)
        errors_deg.append(abs(np.angle(seen_over_true, deg=True)))
    assert np.median(errors_deg) < 15
    assert max(errors_deg) < 45  # the directions that are tried lie so far apart


@pytest.mark.parametrize("lean_deg", [(0, 0), (9, 0), (-5, 12), (0, -18)])
def test_a_true_tilt_is_found_and_undone(arena, lean_deg):
    pose, span = lk.Pose(1.5, 1.0), arena.elevation_deg
    level, leaning = small(arena.view(pose)), small(arena.view(pose.turned(30), *lean_deg))
    found = find_tilt(leaning, level, facing_deg=30)
    assert in_degrees(found, span) == pytest.approx(lean_deg, abs=2.3)
    before, after = (
        np.abs(each - turn(level, 30))[8:-8].mean()
        for each in (leaning, levelled(leaning, found, span))
    )
    assert after <= before / 2 + 1e-4


def test_with_no_span_a_tilt_slides_each_column(view):
    leaning = small(tilt(view, (50, -20), pitch_deg=9))
    slid = levelled(leaning, np.array([4.0, 0.0]), None)
    assert slid[5:20, 60] == pytest.approx(leaning[9:24, 60], abs=0.01)
    assert slid[9:24, 0] == pytest.approx(leaning[5:20, 0], abs=0.01)


def test_a_store_keeps_its_pictures_and_their_unseen_pixels_in_little_room(walk):
    views = np.array([small(view) for view in walk.panoramas])
    views[3, 20:, 40:70] = np.nan
    store = Store.of(views, None)
    np.testing.assert_array_equal(np.isnan(store.views), np.isnan(views))
    assert np.nanmean(np.abs(store.views - views)) < 0.01
    np.testing.assert_array_equal(store.only(np.array([7, 3])).views, store.views[[7, 3]])
    assert store.cells.vectors.nbytes > 10 * len(pickle.dumps(store))


def test_any_function_describes_and_is_never_shown_an_unseen_pixel(hallway):
    def coarse_edges(view):
        assert np.isfinite(view).all()
        return lk.sight.plain_edges(view)[::2, ::2]

    query = turn(hallway.stored.panoramas[20], 60)
    query[:, :90] = np.nan
    for dimensions in None, 12:
        atlas = lk.build_map(hallway.stored, describe=coarse_edges, dimensions=dimensions)
        assert atlas.locate(query).place == 20
        assert atlas.store.cells.vectors.shape[3] == (dimensions or 40)
    with pytest.raises(ValueError, match="cannot be saved"):
        lk.save_model(atlas, "map.npz")
    with pytest.raises(ValueError, match="describe must return"):
        lk.build_map(hallway.stored, describe=np.ravel)


def test_an_eye_of_ones_own_is_saved_with_the_model(walk):
    shipped = lk.sight.load_eye()
    mirrored = lk.sight.LearntEye(tuple(each[:, ::-1] for each in shipped.filters), shipped.biases)
    lk.save_model(lk.train(walk, describe=mirrored), "own.npz")
    view = turn(walk.panoramas[5], 20)
    own, again, usual = (
        lk.scan(model, view).scores.tolist()
        for model in (lk.train(walk, describe=mirrored), lk.load_model("own.npz"), lk.train(walk))
    )
    assert own == again != usual
    with pytest.raises(ValueError, match="not an eye"):
        lk.sight.load_eye("own.npz")
