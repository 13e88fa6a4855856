"""The sector memory's parts against plain twins, and what it makes of a single view."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from scipy import ndimage

import labkit as lk
from labkit.geometry import wrap_deg
from labkit.panorama import tilt, turn
from labkit.route.classifier import BoostModel
from labkit.route.sector_memory import _kernels
from labkit.route.sector_memory.matching import SEARCH_GRID, Matcher, best_fit
from labkit.route.sector_memory.memory import SectorMemory


@pytest.fixture(scope="module")
def model(walk):
    return lk.train(walk)


def every_occluder(ratios, clear_prior, switch):
    """Each way of hiding sectors, and its prior times its likelihood ratio."""
    prior = {True: clear_prior, False: 1 - clear_prior}
    for clear in product([True, False], repeat=len(ratios)):
        weight = prior[clear[0]]
        for before, state in pairwise(clear):
            weight *= switch * prior[state] + (1 - switch) * (state == before)
        yield np.array(clear), weight * np.prod(ratios, where=clear)


def test_the_chain_sums_over_every_occluder_at_each_turn_and_depth():
    rng = np.random.default_rng(0)
    ratios = rng.lognormal(0, 2, (2, 4, 12)).astype(np.float32)
    views, first_turns = np.array([1, 0, 1]), np.array([-14, 0, 5])
    shifts, nearness = rng.uniform(-4, 4, (3, 4)), np.array([0.3, 2.0])
    found = _kernels.chain_ratios(ratios, views, shifts, nearness, first_turns, 7, 0.6, 0.15)
    for guess, more in product(range(3), range(7)):
        columns = 3 * np.arange(4) + first_turns[guess] + more
        columns = columns + np.rint(np.outer(nearness, shifts[guess])).astype(int)
        if_clear = ratios[views[guess], np.arange(4), columns % 12].mean(axis=0)
        expected = sum(weight for _, weight in every_occluder(if_clear, 0.6, 0.15))
        assert found[guess, more] == pytest.approx(expected, rel=1e-4)


def test_the_chance_of_being_hidden_is_the_share_of_the_occluders_that_hide_it():
    ratios = np.random.default_rng(1).lognormal(0, 2, 6)
    clear, weights = map(np.array, zip(*every_occluder(ratios, 0.6, 0.15), strict=True))
    expected = weights @ ~clear / weights.sum()
    assert _kernels.chain_hidden(ratios, 0.6, 0.15) == pytest.approx(expected)


def test_edges_are_central_differences_of_the_blurred_view():
    image = np.random.default_rng(2).random((6, 9), dtype=np.float32)
    smooth = ndimage.convolve1d(image, [0.2, 0.6, 0.2], axis=1, mode="wrap")
    smooth = ndimage.convolve1d(smooth, [0.2, 0.6, 0.2], axis=0, mode="nearest")
    across, down = _kernels.blurred_differences(image, 0.2)
    assert across == pytest.approx(np.roll(smooth, -1, 1) - np.roll(smooth, 1, 1), abs=1e-6)
    assert down[1:-1] == pytest.approx(smooth[2:] - smooth[:-2], abs=1e-6)


def test_interpolation_wraps_round_and_repeats_the_rim():
    rng = np.random.default_rng(3)
    image = rng.random((5, 8), dtype=np.float32)
    rows, columns = rng.uniform(-2, 7, (5, 8)), rng.uniform(-0.5, 7.9, (5, 8))
    expected = ndimage.map_coordinates(
        np.tile(image, 3), [rows, columns + 8], order=1, mode="nearest"
    )
    assert _kernels.interpolate(image, rows, columns) == pytest.approx(expected, abs=1e-6)


def test_the_nearest_view_is_found_along_the_same_route_only():
    stored = np.column_stack([np.arange(40.0) % 20, np.arange(40) // 20, np.zeros(40)])
    routes = np.arange(40) // 20
    poses = np.random.default_rng(4).uniform([0, 0, 0], [19, 1, 0], (30, 3))
    found = _kernels.nearest_views(poses, np.full(30, 19), stored, routes, 2, np.ones(40))
    assert found.tolist() == np.rint(poses[:, 0]).tolist()


def test_a_sector_that_matches_everywhere_is_no_evidence():
    cells = np.full((8, 40, 120), 40**-0.5, dtype=np.float32)
    ratios = Matcher().ratios(cells[None, ..., ::5], cells)
    assert Matcher().search(ratios, SEARCH_GRID) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(("forward_m", "left_m"), [(0.1, 0), (-0.1, 0), (0, 0.1), (0, -0.1)])
def test_parallax_shows_which_way_the_camera_has_moved(arena, walk, model, forward_m, left_m):
    stored = model.stored
    view = arena.view(lk.Pose(*walk.poses[12]).moved(forward_m, left_m).turned(20))
    edges = stored.retina.edges(stored.retina.image(view))
    fit = best_fit(stored.search(edges, np.array([12]))[0], SEARCH_GRID)
    assert fit.facing_deg == pytest.approx(20, abs=3)
    assert (fit.forward * forward_m + fit.left * left_m) / (0.1 * fit.parallax) > 0.9


CHANGES = {
    "dim": lambda view: 0.1 * view,
    "gamma": lambda view: view**2.2,
    "side light": lambda view: lk.corrupt.relight(view, shade=0.7, sun_deg=50),
    "tilt": lambda view: tilt(view, (50, -20), 10, -8),
    "hidden": lambda view: lk.corrupt.occlude(view, 0.6, "four blocks"),
    "noise": lambda view: lk.corrupt.add_noise(view, 0.2),
}


@pytest.mark.parametrize("change", CHANGES)
def test_one_changed_view_from_anywhere_is_turned_back(walk, model, change):
    for frame, left_deg in (22, 37), (3, -52), (14, 8):
        view = CHANGES[change](turn(walk.panoramas[frame], left_deg))
        assert lk.scan(model, view).turn_deg == pytest.approx(-left_deg, abs=4)


def test_a_coarse_or_a_narrow_scan_still_leans_the_right_way(walk, model):
    view = turn(walk.panoramas[10], 40)
    assert lk.scan(model, view, 180, step_deg=30).turn_deg == pytest.approx(-30)
    assert lk.scan(model, view, 15).turn_deg < -10


@pytest.mark.parametrize(
    "eye",
    [
        lk.Eye(36),
        lk.Eye(field_of_view_deg=200),
        lk.Eye(elevation_deg=(30, 0)),
        lk.Eye(equalise=True),
    ],
)
def test_it_works_through_any_eye(walk, eye):
    looked = lk.scan(lk.train(walk[8:13], eye=eye), turn(walk.panoramas[10], 30))
    assert looked.turn_deg == pytest.approx(-30, abs=4)


def test_a_saved_model_answers_the_same_whatever_the_defaults_become(walk, model):
    unusual = replace(model, stored=replace(model.stored, matcher=Matcher(sharpness=5)))
    lk.save_model(unusual, "route.npz")
    view = turn(walk.panoramas[5], 20)
    scores = lk.scan(lk.load_model("route.npz"), view).scores
    assert scores.tolist() == lk.scan(unusual, view).scores.tolist()
    assert scores.max() < lk.scan(model, view).scores.max()


def test_panoramas_alone_give_the_turns_of_the_route(walk):
    layout = lk.train(lk.Recording(walk.panoramas)).layout
    true_turns_deg = wrap_deg(np.diff(walk.poses[layout.frames, 2]))
    assert np.diff(layout.poses[:, 2]) == pytest.approx(true_turns_deg, abs=3)


@pytest.mark.parametrize(
    ("scale", "offset", "trusted"),
    [((1, 1, 1), 5, True), ((1, -1, -1), 0, False), ((1, 1, 1), 90, False), ((0, 0, 0), 0, False)],
    ids=["a little off", "mirrored", "a compass's zero", "all zero"],
)
def test_poses_are_used_only_if_the_pictures_bear_them_out(walk, scale, offset, trusted):
    recording = lk.Recording(walk.panoramas, walk.poses * scale + (0, 0, offset))
    assert lk.train(recording).layout.in_metres.all() == trusted


def test_views_taken_standing_still_are_stored_once(walk):
    assert lk.train(walk[[0, 0, 0, 1, 1, 2]]).layout.frames.tolist() == [0, 3, 5]


def test_options_of_boosting_choose_boost_unless_a_method_is_named(walk, model):
    assert isinstance(model, SectorMemory)
    assert isinstance(lk.train(walk[:3], rounds=5, pool_size=50), BoostModel)
    with pytest.raises(ValueError, match="no option rounds"):
        lk.train(walk[:3], "sector-memory", rounds=5)
