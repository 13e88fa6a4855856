"""Pixels that the camera does not see, through files, methods, plots and users' own classes."""

import json
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import PIL.Image
import pytest

import labkit as lk
from labkit.panorama import filled, resize, turn
from labkit.place.mapping import METHODS as MAPS
from labkit.route.training import METHODS as MODELS


def masked(views):
    """The robot hides the lowest rows, and a mast hides 40°."""
    views = np.array(views)
    views[..., -12:, :] = views[..., 20:60] = np.nan
    return views


class Masked(lk.SimulatedRig):
    def grab(self):
        return masked(super().grab())


@pytest.fixture(scope="module")
def partial_walk(walk):
    return replace(walk, panoramas=masked(walk.panoramas))


def test_a_new_pixel_is_the_mean_of_what_is_seen_of_it():
    row = [[0.2, 0.4, np.nan, 0.6, np.nan, np.nan, np.nan, 0.8]]
    np.testing.assert_allclose(resize(row, (1, 4)), [[0.3, 0.6, np.nan, 0.8]], atol=1e-6)
    np.testing.assert_allclose(resize(row, (1, 2)), [[0.4, np.nan]], atol=1e-6)
    np.testing.assert_allclose(turn(row, 90), np.roll(row, 2), atol=1e-6)


def test_filling_leaves_what_is_seen_and_a_wholly_unseen_view_is_blank(view):
    nothing = np.full((9, 36), np.nan)
    assert filled(nothing).tolist() == np.zeros((9, 36)).tolist()
    assert lk.panorama.is_blank(nothing)
    stack = masked([view, 1 - view])
    np.testing.assert_array_equal(filled(stack), [filled(each) for each in stack])
    np.testing.assert_array_equal(masked(filled(stack)), stack)
    with pytest.raises(ValueError, match="infinity"):
        lk.Recording([np.full((9, 36), np.inf)])


def test_saving_capturing_and_exporting_keep_them_apart_from_black(arena):
    taken = lk.capture_grid(Masked(arena), [(1, 1.5), (2, 1)], folder="captured")
    np.testing.assert_allclose(lk.load_recording("captured").panoramas, taken.panoramas, atol=2e-5)
    taken.panoramas[0, :5] = 0
    lk.save_recording(taken, "saved")
    np.testing.assert_allclose(lk.load_recording("saved").panoramas, taken.panoramas, atol=2e-5)
    assert json.loads(Path("saved/labkit.json").read_text())["version"] == 3
    lk.export_bob(taken, "bob")
    np.testing.assert_allclose(lk.load_recording("bob").panoramas, taken.panoramas, atol=4e-3)


@pytest.mark.parametrize("mode", ["LA", "RGBA"])
def test_what_is_erased_in_an_image_editor_is_unseen(view, mode):
    greys_and_opacity = np.dstack([view, np.isfinite(masked(view))])
    PIL.Image.fromarray(np.uint8(255 * greys_and_opacity)).convert(mode).save("erased.png")
    np.testing.assert_allclose(
        lk.load_recording("erased.png").panoramas[0], masked(view), atol=5e-3
    )


def test_conditions_leave_them_unseen(view):
    spoiling = lk.Conditions(occlusion=1, noise=0.1, gamma=2, shade=0.5)
    spoilt, _ = spoiling.spoil(masked(view), 0, 0, np.random.default_rng(0))
    np.testing.assert_array_equal(np.isnan(spoilt), np.isnan(masked(view)))


@pytest.mark.parametrize("method", MODELS)
def test_every_route_model_learns_scans_and_is_saved(partial_walk, walk, method):
    lk.save_model(lk.train(partial_walk, method), "model.npz")
    looked = lk.scan(lk.load_model("model.npz"), masked(walk.panoramas[10]))
    assert looked.turn_deg == pytest.approx(0, abs=10)


@pytest.mark.parametrize("method", MAPS)
def test_every_map_finds_a_view_and_refuses_one_that_is_wholly_unseen(hallway, method):
    stored = replace(hallway.stored, panoramas=masked(hallway.stored.panoramas))
    atlas = lk.build_map(stored, method)
    assert atlas.locate(stored.panoramas[20]).place == 20
    assert lk.Tracker(atlas).update(stored.panoramas[20]).place == 20
    assert atlas.locate(np.full((90, 360), np.nan)).reason == "too hidden"


def test_an_unseen_pixel_neither_votes_nor_vetoes(atlas, hallway):
    half = hallway.stored.panoramas[30].copy()
    half[:, 100:280] = np.nan
    belief = atlas.locate(half)
    assert (belief.place, belief.known) == (30, True)
    assert not belief.votes.support[:, 12:30].any()


@pytest.mark.parametrize("method", ["min-warping", "descent", "landmark-vector"])
def test_every_home_vector_points_home(method):
    world = lk.worlds.hallway()
    snapshot, view = masked([world.view(lk.Pose(2.0, y_m)) for y_m in (1.2, 1.0)])
    vector = lk.home_vector(snapshot, view, world.elevation_deg, method)
    assert vector.bearing_deg == pytest.approx(90, abs=10 if method == "min-warping" else 60)


def test_the_agents_arrive(arena, partial_walk):
    start, goal = lk.Pose(*partial_walk.poses[-5]), partial_walk.poses[-1, :2]
    for agent in (
        lk.agents.RouteFollower(lk.train(partial_walk)),
        lk.agents.Homing(partial_walk.panoramas[-1], arena.elevation_deg),
        lk.agents.GoTo(partial_walk, len(partial_walk) - 1),
    ):
        run = lk.navigate(Masked(arena), agent, start)
        assert (run.ended, run.path_m[-1]) == ("arrived", pytest.approx(goal, abs=0.1))
        assert np.array_equal(np.isnan(run.views[0]), np.isnan(partial_walk.panoramas[0]))


@pytest.mark.parametrize("asks", [False, True])
def test_a_users_own_class_meets_them_only_if_it_asks(arena, route, partial_walk, asks):
    met = []

    class Model:
        leaves_out_unseen = asks

        def __init__(self, recording):
            met.append(np.isnan(recording.panoramas).any())

        def scores(self, panorama, offsets_deg):
            met.append(np.isnan(panorama).any())
            return -np.abs(offsets_deg)

        def locate(self, panorama):
            met.append(np.isnan(panorama).any())
            return lk.Belief(0, np.ones(len(partial_walk)), 0.0, np.zeros(360, bool), True)

    class Agent(Model):
        def reset(self):
            pass

        def act(self, panorama, odometry=None):
            met.append(np.isnan(panorama).any())
            return lk.Action()

    lk.scan(lk.train(partial_walk, Model), partial_walk.panoramas[0])
    for method in Model, Agent:
        lk.follow(Masked(arena), lk.train(partial_walk, method), route, max_steps=2)
    lk.follow(Masked(arena), lk.train(partial_walk, Model), route, search=True, max_steps=2)
    lk.experiments.sight(partial_walk, Model)
    lk.Tracker(lk.build_map(partial_walk, Model)).update(partial_walk.panoramas[0])
    assert set(met) == {asks}
    assert np.isnan(partial_walk.panoramas).any()


def test_they_are_drawn_in_a_colour_that_no_grey_has(view):
    ax = lk.plots.panorama(masked(view))
    red, _, blue, _ = np.moveaxis(np.asarray(ax.images[0].get_array()), 2, 0)
    plt.close(ax.figure)
    np.testing.assert_array_equal(red != blue, np.isnan(masked(view)))


def test_the_panels_take_them(arena, partial_walk):
    for panel in (
        lk.widgets.localization_panel(partial_walk),
        lk.widgets.sector_panel(partial_walk),
        lk.widgets.eye_panel(partial_walk.panoramas[0]),
        lk.widgets.following_workbench(Masked(arena)),
    ):
        assert panel.wait().result is not None
