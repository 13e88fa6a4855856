"""The sector memory's parts against plain twins, and what it makes of a single view."""

from pathlib import Path

import numpy as np
import pytest

import labkit as lk
from labkit.geometry import wrap_deg
from labkit.panorama import tilt, turn
from labkit.route.classifier import BoostModel
from labkit.route.sector_memory import _kernels
from labkit.route.sector_memory.memory import SectorMemory


@pytest.fixture(scope="module")
def model(walk):
    return lk.train(walk)


def test_a_crowd_of_poses_moves_as_each_pose_does():
    rng = np.random.default_rng(0)
    poses, steps = rng.uniform(-170, 170, (5, 3)), rng.normal(size=(5, 2))
    moved = _kernels.displaced(poses, steps)
    for pose, step, end in zip(poses, steps, moved, strict=True):
        assert lk.Pose(*pose).moved(*step).xy_m == pytest.approx(end[:2])
    assert _kernels.seen_from(poses, moved) == pytest.approx(np.c_[steps, np.zeros(5)])


def test_the_nearest_view_is_found_along_the_same_route_only():
    stored = np.column_stack([np.arange(40.0) % 20, np.arange(40) // 20, np.zeros(40)])
    routes = np.arange(40) // 20
    poses = np.random.default_rng(4).uniform([0, 0, 0], [19, 1, 0], (30, 3))
    found = _kernels.nearest_views(poses, np.full(30, 19), stored, routes, 2, np.ones(40))
    assert found.tolist() == np.rint(poses[:, 0]).tolist()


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
    assert lk.scan(model, view, 180, step_deg=30).turn_deg == pytest.approx(-40, abs=2)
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


def test_a_saved_model_answers_the_same_and_is_small(walk, model):
    lk.save_model(model, "route.npz")
    view = turn(walk.panoramas[5], 20)
    assert (
        lk.scan(lk.load_model("route.npz"), view).scores.tolist()
        == lk.scan(model, view).scores.tolist()
    )
    assert Path("route.npz").stat().st_size < 1500 * len(walk)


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
