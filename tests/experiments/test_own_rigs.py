"""A rig of one's own, in every trial and panel, under one vocabulary of conditions."""

from dataclasses import fields

import numpy as np
import pytest

import labkit as lk
from labkit import experiments as ex
from labkit import widgets
from labkit.devices.stand_ins import StandIn

LINE = [(1.2, 1.0), (2.0, 1.0)]
PLACES = [(1.2 + k / 5, 1.0) for k in range(5)]
HERE = lk.Pose(1.5, 1.0)


class Bare:
    """All that a rig must have."""

    def __init__(self, world):
        self._world = world

    def move_to(self, pose):
        self._pose = pose

    def grab(self):
        return self._world.view(self._pose)


class Bounded(Bare):
    def __init__(self, world):
        super().__init__(world)
        self.bounds, self.elevation_deg = world.bounds, world.elevation_deg


class Straight:
    def __init__(self, recording, gain=0):
        self.gain = gain

    def scores(self, panorama, offsets_deg):
        return -np.abs(offsets_deg)


class Walker:
    def __init__(self, recording):
        pass

    def reset(self):
        pass

    def act(self, panorama, odometry=None):
        return lk.Action(step_m=0.1)


def journey(place):
    recording = lk.capture_grid(lk.SimulatedRig(lk.worlds.arena()), PLACES)
    return ex.journey(place, recording, 3, HERE, max_tilt_deg=0, gain=0.5).poses.tolist()


ROUTE = {"route": LINE, "method": "perfect-memory", "occlusion": 0.2}
TRIALS = {
    "route_trial": lambda place: ex.route_trial(place, **ROUTE),
    "ant_trial": lambda place: ex.ant_trial(world=place, **ROUTE),
    "changed_world": lambda place: ex.changed_world_trial(world=place, condition="dim", **ROUTE),
    "place_trial": lambda place: ex.place_trial(place, "pixels", occlusion=0.3)["right"],
    "occlusion_trial": lambda place: ex.occlusion_trial("pixels", 0.6, place),
    "route_scene": lambda place: ex.route_scene(place, LINE, shade=0.5).queries.panoramas.sum(),
    "home_field": lambda place: ex.home_field(place, (1.5, 1), 0.1, noise=0.1).errors_deg.tolist(),
    "journey": journey,
}


@pytest.mark.parametrize("trial", TRIALS.values(), ids=TRIALS)
def test_a_rig_that_shows_a_world_scores_as_that_world_does(arena, trial):
    assert trial(Bounded(arena)) == trial(arena)


def test_rigs_are_swept_beside_worlds_and_need_only_move_and_grab(arena):
    places = [arena, Bare(arena), lk.SimulatedRig(arena)]
    trials = ex.sweep(ex.route_trial, world=places, route=tuple(LINE), method="paper").trials
    assert trials.off_route_m.nunique() == 1
    scene = ex.simulated_scene(Bare(arena), places=PLACES)
    assert ex.place_trial(scene, "pixels")["right"] == 1
    with pytest.raises(ValueError, match="no bounds"):
        ex.place_trial(Bare(arena))


PANELS = {
    "view": lambda rig: widgets.view_panel(rig, HERE),
    "sampling": lambda rig: widgets.sampling_panel(rig, LINE),
    "following": lambda rig: widgets.following_panel(rig, LINE, "perfect-memory"),
    "workbench": lambda rig: widgets.following_workbench(rig, LINE, "perfect-memory"),
    "race": lambda rig: widgets.race_panel(rig, LINE, ["perfect-memory", Straight]),
    "homing": lambda rig: widgets.homing_panel(rig, (1.5, 1.0), "landmark-vector", radius_m=0.2),
    "go_to": lambda rig: widgets.go_to_panel(rig, goal=12),
    "localization": lambda rig: widgets.localization_panel(rig, "pixels"),
    "localization workbench": lambda rig: widgets.localization_workbench(rig, "pixels"),
    "comparison": lambda rig: widgets.comparison_panel(rig, ["pixels"]),
    "tracking": lambda rig: widgets.tracking_panel(rig, "pixels"),
    "fusion": widgets.fusion_panel,
}


@pytest.mark.parametrize("opening", PANELS.values(), ids=PANELS)
def test_a_panel_says_of_a_rig_what_it_says_of_its_world(arena, opening):
    assert opening(Bounded(arena)).status.value == opening(arena).status.value


@pytest.mark.parametrize("name", ["view", "sampling", "following", "workbench", "race"])
def test_a_rig_with_no_bounds_gets_a_map_round_what_is_shown(arena, name):
    limits = PANELS[name](Bare(arena)).canvas["map"].viewLim
    assert limits.contains(*HERE.xy_m)
    assert limits.height < 5


def test_a_panel_captures_with_ones_own_rig_only_once(arena):
    class Counting(Bare):
        grabs = 0

        def grab(self):
            self.grabs += 1
            return super().grab()

    rig = Counting(arena)
    panel = PANELS["following"](rig)
    rig.grabs = 0
    panel.set(scan_deg=30)
    assert len(panel.wait().result.run.views) == rig.grabs


def test_no_panel_moves_a_real_machine_even_inside_a_wrapper(arena):
    class Wrapper:
        def __init__(self, rig):
            self.move_to, self.grab = rig.move_to, rig.grab
            self.bounds, self.elevation_deg = rig.bounds, (45, -20)

    with StandIn("ros", arena) as stand_in, lk.open_rig(stand_in.profile) as rig:
        before = rig.grab()
        for given in rig, Wrapper(rig):
            for opening in PANELS.values():
                with pytest.raises(ValueError, match="never moves hardware"):
                    opening(given)
        assert np.abs(rig.grab() - before).mean() < 0.02


CHANGED = {
    "pitch_deg": 5, "roll_deg": 5, "wobble_deg": 5, "gain": 0.5, "gamma": 2, "shade": 0.5,
    "sun_deg": 90, "occlusion": 0.6, "occluder": "band", "centre_deg": 0, "painted": [(90, 0.5)],
    "noise": 0.1, "sensor_noise": 0.1,
}  # fmt: skip


@pytest.mark.parametrize("name", CHANGED)
def test_a_condition_has_one_name_and_is_obeyed_by_routes_and_by_places(arena, walk, name):
    usual = {"conditions": lk.Conditions(shade=0.2, occlusion=0.1)}

    def views(**changes):
        attempt = ex.attempt_route(arena, LINE, Straight(None), max_steps=1, **usual, **changes)
        return attempt.run.views[0], ex.sight(walk[:3], "pixels", **usual, **changes).view

    for before, after in zip(views(), views(**{name: CHANGED[name]}), strict=True):
        assert not np.array_equal(before, after)


def test_every_other_condition_is_taken_by_name_too(arena):
    others = {"raised_m": 0.1, "smudge": True, "frame": 3, "moved_m": 0.1, "people": 2}
    others |= {"daylight": 9, "askew_deg": 5, "slip": 0.1, "scale_error": 0.1, "drift_deg_per_m": 5}
    assert {each.name for each in fields(lk.Conditions)} <= {*CHANGED, *others}
    by_name, whole = (
        ex.attempt_route(arena, LINE, Straight, max_steps=2, **how).run.views
        for how in (others, {"conditions": lk.Conditions(**others)})
    )
    assert np.array_equal(by_name, whole)


def test_a_class_keeps_an_option_that_is_named_like_a_condition(arena):
    clear = ex.attempt_route(arena, LINE, Straight, gain=0.5)
    assert clear.model.gain == 0.5
    panel = widgets.following_workbench(arena, LINE, Straight)
    panel.set(gain=0.5)
    dim = panel.wait().result
    assert dim.model.gain == 0
    assert dim.run.views[0].mean() == pytest.approx(clear.run.views[0].mean() / 2, abs=1)


@pytest.mark.parametrize(
    "idle", [{"scan_deg": 90}, {"step_deg": 2}, {"search": True}, {"steer": max}], ids=str
)
def test_an_agent_refuses_what_only_a_follower_could_use(arena, idle):
    with pytest.raises(ValueError, match=f"no use for {next(iter(idle))}"):
        ex.route_trial(arena, LINE, method=Walker, **idle)


def test_the_workbench_greys_out_the_scan_for_an_agent_and_not_for_a_model(arena):
    panel = widgets.following_workbench(arena, LINE, Walker)
    assert panel.controls["scan_deg"].disabled
    panel.set(method="perfect-memory")
    panel.set(scan_deg=90)
    assert not panel.wait().controls["scan_deg"].disabled
    panel.set(method=Walker)
    assert panel.wait().shown["scan_deg"] == 60
    assert panel.result.run.arrived


def test_a_misspelt_or_idle_setting_is_refused(arena, walk, paper_model):
    rig = lk.SimulatedRig(arena)
    with pytest.raises(ValueError, match="oclusion"):
        lk.follow(rig, paper_model, LINE, oclusion=0.5)
    with pytest.raises(ValueError, match="oclusion"):
        ex.home_field(arena, (1.5, 1), oclusion=0.5)
    with pytest.raises(ValueError, match="its own spacing"):
        ex.home_field(walk, (1.5, 1), spacing_m=0.2)
    with pytest.raises(ValueError, match="not both"):
        lk.capture_grid(rig, PLACES, spacing_m=0.2)
    with pytest.raises(ValueError, match="not both"):
        ex.route_trial(noise=0.1, sensor_noise=0.2)
    with pytest.raises(ValueError, match="no spacing_m"):
        ex.ant_trial(LINE, paper_model, arena, spacing_m=0.2)


def test_a_panels_sliders_start_at_what_it_is_given(arena, walk):
    dusk = lk.Conditions(gain=0.5, occlusion=0.2, gamma=2)
    following = widgets.following_workbench(arena, LINE, "perfect-memory", conditions=dusk)
    assert (following.settings["gain"], following.settings["occlusion"]) == (0.5, 0.2)
    expected = ex.attempt_route(arena, LINE, "perfect-memory", conditions=dusk).run
    assert np.array_equal(following.result.run.views, expected.views)

    given = {"query": 4, "rotation_deg": 30, "centre_deg": -90, "conditions": dusk}
    placing = widgets.localization_panel(walk, "pixels", **given)
    assert np.array_equal(placing.result.view, ex.sight(walk, "pixels", **given).view)
