"""Following with the default model, told nothing of the route but its views."""

import math
from dataclasses import replace

import numpy as np
import pytest

import labkit as lk
from labkit.agents import Ruling
from labkit.experiments import CONDITIONS, changed_world_trial
from labkit.geometry import Polyline


@pytest.fixture(scope="module")
def model(walk):
    return lk.train(walk)


@pytest.fixture
def path(route):
    return Polyline(route)


def run(world, model, start, step_m=0.1, **options):
    agent = lk.agents.RouteFollower(model, step_m=step_m)
    return lk.navigate(lk.SimulatedRig(world), agent, start, motor_noise_deg=3, **options)


def stops_at(goal_m, finished):
    return finished.ended == "arrived" and math.dist(finished.path_m[-1], goal_m) < 0.2


@pytest.mark.parametrize("condition", ["hidden", "all"])
def test_it_arrives_and_stops_where_never_turning_does_not(model, arena, condition):
    trial = {"method": model, "world": arena, "condition": condition}
    assert changed_world_trial(**trial) == {"arrived": 1, "stopped": 1}
    assert changed_world_trial(**trial, scan_deg=0) == {"arrived": 0, "stopped": 0}


def test_it_follows_an_ants_route_with_everything_changed(seville):
    assert changed_world_trial("Ant2_Route1", world=seville)["arrived"] == 1


def test_one_pass_pulls_it_back_from_the_side(arena, model, path):
    finished = run(arena, model, path.pose_at(0).moved(left_m=0.2), max_steps=10)
    assert path.nearest(finished.path_m[-1])[0] < 0.05


def test_it_reports_its_progress_the_tilt_and_what_is_hidden(arena, model, path):
    conditions = lk.Conditions(pitch_deg=9, roll_deg=-5, occlusion=0.4)
    rig = lk.ChangedRig(lk.SimulatedRig(arena), conditions, seed=3)
    rig.move_to(path.pose_at(0.6 * path.length_m).turned(25))
    guidance = lk.agents.RouteFollower(model).act(rig.grab()).evidence
    assert guidance.progress == pytest.approx(0.6, abs=0.04)
    assert guidance.tilt_deg == pytest.approx((9, -5), abs=2.5)
    assert np.mean(guidance.hidden == rig.hidden[0]) > 0.85


def test_it_steers_round_a_bend_with_the_whole_view_hidden(arena, model, path):
    class Blinking(lk.SimulatedRig):
        def grab(self):
            covered = 0.45 < path.nearest(self.pose.xy_m)[1] < 1.15
            passers_by = lk.corrupt.collage(arena.shape, seed=round(100 * self.pose.x_m))
            return passers_by if covered else super().grab()

    agent = lk.agents.RouteFollower(model, step_m=0.1)
    finished = lk.navigate(Blinking(arena), agent, path.pose_at(0))
    assert sum(not scan.sure for scan in finished.scans) >= 6
    assert max(path.nearest(point)[0] for point in finished.path_m) < 0.1
    assert stops_at(path.points_m[-1], finished)


def test_it_can_be_put_down_part_way_and_facing_backward(arena, model, path):
    start = path.pose_at(1.5).moved(left_m=0.1).turned(150)
    finished = run(arena, model, start)
    assert stops_at(path.points_m[-1], finished)
    assert max(abs(action.turn_deg) for action in finished.actions) == 60


def test_it_finds_the_route_again_when_it_is_kidnapped(arena, model, path):
    class Kidnapper:
        moves = iter([None] * 4 + [path.pose_at(1.7)])

        def judge(self, pose, action):
            return Ruling(put_at=next(self.moves, None))

    open_floor = replace(arena, margin_m=None)
    finished = run(open_floor, model, path.pose_at(0), step_m=0.05, referee=Kidnapper())
    assert stops_at(path.points_m[-1], finished)


@pytest.mark.parametrize("other", [lk.worlds.hallway(0), lk.worlds.arena(1), lk.worlds.arena(2)])
def test_in_another_world_it_says_lost(model, path, other):
    unfenced = replace(other, margin_m=None, workspace=lk.geometry.Rectangle(-9, -9, 9, 9))
    assert run(unfenced, model, path.pose_at(0)).ended == "lost"


def test_panoramas_alone_will_do_though_the_speed_varied(arena, path):
    along_m = np.cumsum(np.resize([0] * 4 + [0.02] * 8 + [0.07] * 4 + [0.15] * 3, 70))
    views = [arena.view(path.pose_at(each)) for each in np.minimum(along_m, path.length_m)]
    model = lk.train(lk.Recording(views))
    finished = run(arena, model, path.pose_at(0).moved(left_m=0.1), conditions=CONDITIONS["all"])
    assert stops_at(path.points_m[-1], finished)


@pytest.mark.parametrize("with_poses", [True, False])
def test_a_corridor_is_followed_to_its_end(arena, route, path, with_poses):
    corridor = lk.capture_route(lk.SimulatedRig(arena), route, 0.1, corridor_m=0.2)
    model = lk.train(corridor if with_poses else lk.Recording(corridor.panoramas))
    assert stops_at(route[-1], run(arena, model, path.pose_at(0).moved(left_m=-0.2)))


def test_the_middle_lane_is_kept_where_a_corridor_has_lost_views(arena, route):
    corridor = lk.capture_route(lk.SimulatedRig(arena), route, 0.1, corridor_m=0.2)
    taken = np.setdiff1d(np.arange(len(corridor)), [40, 45, 50, 55])  # of the five, the first lane
    model = lk.train(lk.Recording(corridor.panoramas[taken]))
    assert set(taken[model.layout.frames] % 5) == {2}


@pytest.mark.parametrize("name", ["Ant1_Route1", "Ant6_Route1"])
def test_the_middle_lane_is_kept_among_grass(seville, name):
    corridor = lk.capture_route(lk.SimulatedRig(seville), seville.routes[name], 0.1, corridor_m=0.2)
    assert set(lk.train(lk.Recording(corridor.panoramas)).layout.frames % 5) == {2}


def test_one_blade_of_grass_is_not_taken_for_another(seville):
    taught = lk.capture_route(lk.SimulatedRig(seville), seville.routes["Ant14_Route10"], 0.1)
    model, view = lk.train(taught), seville.view(lk.Pose(*taught.poses[0]).moved(left_m=0.1))
    hidden = [lk.corrupt.occlude(view, 0.55, seed=seed) for seed in range(60)]
    assert max(lk.agents.RouteFollower(model).act(each).evidence.frame for each in hidden) < 3


def test_the_view_that_moves_the_belief_to_the_end_does_not_also_confirm_it(walk):
    tracker, turns_deg = lk.train(walk).tracker(step_m=0.1), np.array([-60.0, 0.0, 60.0])
    for view in [*walk.panoramas[:8], *walk.panoramas[-3:]]:  # the third strange view is sought
        found = tracker.update(view, lk.Pose(0.1, 0), turns_deg)
    assert found.at_end
    assert not found.arrived
    assert tracker.update(walk.panoramas[-1], lk.Pose(0, 0), turns_deg).arrived


def test_each_of_two_routes_has_its_own_end(arena, walk, path):
    model = lk.train([walk[:12], walk[12:]])
    for number, (first, last) in enumerate([(0, 11), (14, -1)]):
        finished = run(arena, model, lk.Pose(*walk.poses[first]))
        assert stops_at(walk.poses[last, :2], finished)
        assert finished.scans[-1].route == number


def test_a_round_trip_is_walked_before_it_is_over(arena, route):
    there_and_back = np.vstack([route[:40], route[38::-1]])
    model = lk.train(lk.capture_route(lk.SimulatedRig(arena), there_and_back, 0.1))
    finished = run(arena, model, Polyline(route).pose_at(0))
    assert stops_at(route[0], finished)
    assert np.linalg.norm(finished.path_m - route[39], axis=1).min() < 0.2


def test_it_needs_no_odometry_and_a_reset_repeats_a_run(arena, model, path):
    agent = lk.agents.RouteFollower(model, step_m=0.1)
    ends = []
    for _ in range(2):
        agent.reset()
        pose = path.pose_at(2.0)
        for _ in range(15):
            action = agent.act(arena.view(pose))
            pose = pose.turned(action.turn_deg).moved(action.step_m)
        ends.append(pose)
        assert action.status == "arrived"
    assert ends[0] == ends[1]


def test_staring_at_a_look_alike_of_the_goal_does_not_convince_it(model, walk):
    at_goal = lk.Pose(*walk.poses[-1])
    agent = lk.agents.RouteFollower(model, step_m=0.1)
    assert agent.act(walk.panoramas[-1]).status == "arrived"
    for seed in range(1, 8):
        agent.reset()
        same_room = lk.worlds.arena(seed).view(at_goal)
        assert "arrived" not in [agent.act(same_room, lk.Pose(0, 0)).status for _ in range(8)]
