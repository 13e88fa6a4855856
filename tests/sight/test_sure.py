"""Sure only when right: with a body in view, in look-alike worlds, and off the route."""

import math
from dataclasses import replace

import numpy as np
import pytest

import labkit as lk
from labkit.geometry import Polyline, Rectangle
from labkit.panorama import turn
from labkit.worlds.indoors import walls_round
from labkit.worlds.shapes import join

UNFENCED = Rectangle(-99, -99, 99, 99)
BODIES = {
    "below": np.s_[-21:, :],
    "above": np.s_[:21, :],
    "a carrier": np.s_[:, :60],
}


class WithBody(lk.SimulatedRig):
    """A part of each view shows the robot, in a light that changes, and with noise."""

    def __init__(self, world, body):
        super().__init__(replace(world, workspace=UNFENCED, margin_m=None))
        self.where, self.rng = BODIES[body], np.random.default_rng(0)

    def grab(self):
        view = super().grab().copy()
        view[self.where] = self.rng.uniform(0.7, 1) * lk.corrupt.collage(view.shape, 3)[self.where]
        return lk.corrupt.add_noise(view, 0.01, self.rng)


@pytest.fixture(scope="module")
def model(walk):
    return lk.train(walk)


@pytest.mark.parametrize("body", BODIES)
def test_its_own_body_does_not_make_another_world_familiar(arena, route, body):
    recording = lk.capture_route(WithBody(arena, body), route, 0.1)
    agent, start = (
        lk.agents.RouteFollower(lk.train(recording), step_m=0.1),
        Polyline(route).pose_at(0),
    )
    assert lk.navigate(WithBody(arena, body), agent, start.moved(left_m=0.1)).ended == "arrived"

    run = lk.navigate(WithBody(replace(lk.worlds.hallway(), shape=arena.shape), body), agent, start)
    assert run.ended == "lost"
    assert sum(scan.sure for scan in run.scans) <= 1  # a probability of 0.7 is sometimes wrong
    assert np.mean([scan.confidence for scan in run.scans]) < 0.2
    assert len(run.actions) <= 14
    assert not any(lk.build_map(recording).locate(view).known for view in run.views[::4])


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("start", [lk.Pose(2.5, 1.0, 70), lk.Pose(1.5, 1.5, 0)])
def test_homing_learns_of_its_body_in_its_first_steps(body, start):
    rig = WithBody(lk.worlds.hallway(), body)
    rig.move_to(lk.Pose(2.0, 1.25))
    run = lk.navigate(rig, lk.agents.Homing(rig.grab(), rig.elevation_deg), start)
    assert run.ended == "arrived"
    assert math.dist(run.path_m[-1], (2.0, 1.25)) < 0.1


def test_a_camera_that_has_not_moved_leaves_nothing_out(view):
    still = np.array([lk.corrupt.add_noise(view, 0.01, seed) for seed in range(10)])
    assert lk.build_map(lk.Recording(still)).locate(turn(view, 40)).known


@pytest.mark.parametrize("axis", [0, 1], ids=["upside down", "mirrored"])
@pytest.mark.parametrize("max_doubt", [12, 5])
def test_in_a_flipped_world_it_is_lost_within_the_stated_steps(
    arena, route, model, axis, max_doubt
):
    class Flipped(lk.SimulatedRig):
        def grab(self):
            return np.flip(super().grab(), axis)

    rig = Flipped(replace(arena, workspace=UNFENCED, margin_m=None))
    agent = lk.agents.RouteFollower(model, max_doubt=max_doubt)
    run = lk.navigate(rig, agent, Polyline(route).pose_at(0))
    assert (run.ended, len(run.actions)) == ("lost", max_doubt)


@pytest.fixture(scope="module")
def endless_doors():
    """A corridor with the same door and picture every 2 m, whose ends are out of sight."""
    walls = walls_round([(-60, 0), (60, 0), (60, 2), (-60, 2)])
    parts = [wall.plaster(2.5, 0.7) for wall in walls]
    for along_m in np.arange(1, 120, 2):
        parts += [walls[0].door(along_m, 0.3), walls[2].picture(along_m, np.random.default_rng(0))]
    world = replace(lk.worlds.hallway(), objects={}, scenery=join(parts), workspace=UNFENCED)
    rig = lk.SimulatedRig(world)
    return rig, lk.train(lk.capture_route(rig, [(0, 1), (10, 1)], 0.1))


@pytest.mark.parametrize("x_m", [0, 2, 3.1, 6, 8.5])
def test_it_claims_nothing_where_every_door_is_the_same(endless_doors, x_m):
    rig, model = endless_doors
    agent = lk.agents.RouteFollower(model, step_m=0.1)
    assert lk.navigate(rig, agent, lk.Pose(x_m, 1.0), motor_noise_deg=3).ended == "lost"


def test_told_that_it_starts_at_the_start_it_counts_the_doors(endless_doors):
    rig, model = endless_doors
    agent = lk.agents.RouteFollower(model, step_m=0.1, from_start=True)
    run = lk.navigate(rig, agent, lk.Pose(0, 1.1), motor_noise_deg=3)
    assert (run.ended, run.path_m[-1]) == ("arrived", pytest.approx([10, 1], abs=0.2))


def test_hiding_more_does_not_make_a_wrong_place_sure(hallway):
    for occlusion in 0, 0.8, 0.9:
        seen = [lk.experiments.sight(hallway, query=q, occlusion=occlusion) for q in range(41)]
        assert [each.query for each in seen if each.belief.known and not each.right] == []
        assert occlusion or np.mean([each.belief.known for each in seen]) >= 0.9


def test_a_scan_off_the_route_has_no_turn_and_a_small_probability(model, walk, hallway):
    elsewhere = [lk.scan(model, view) for view in hallway.stored.panoramas[::2]]
    assert {looked.turn_deg for looked in elsewhere} == {None}
    assert np.mean([looked.confidence for looked in elsewhere]) < 0.1
    assert 0.9 < lk.scan(model, turn(walk.panoramas[9], 20)).confidence <= 1


def test_the_curve_of_a_scan_is_the_evidence_with_all_its_peaks(view):
    """A view that is the same turned half round fits at two turns, and at none between."""
    twice = np.tile(view[:, :180], 2)
    looked = lk.scan(lk.train(lk.Recording([twice])), turn(twice, 30), 180, step_deg=3)
    scores = dict(zip(looked.offsets_deg, looked.scores, strict=True))
    assert scores[150] == pytest.approx(scores[-30], rel=0.01)
    assert max(scores[0], scores[-60], scores[60]) < 0.2 * scores[-30]


@pytest.mark.parametrize("askew_deg", [20, -20])
def test_a_camera_that_is_askew_does_no_harm(arena, model, route, askew_deg):
    agent, path = lk.agents.RouteFollower(model, step_m=0.1), Polyline(route)
    rig = lk.ChangedRig(lk.SimulatedRig(arena), lk.Conditions(askew_deg=askew_deg))
    run = lk.navigate(rig, agent, path.pose_at(0), motor_noise_deg=3)
    assert (run.ended, run.path_m[-1]) == ("arrived", pytest.approx(route[-1], abs=0.15))
