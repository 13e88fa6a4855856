"""An agent moves only while its view shows its moves, and arrives only where it sees its goal."""

import math
from dataclasses import replace

import numpy as np
import pytest

import labkit as lk
from labkit.geometry import Polyline, Rectangle
from labkit.worlds import World, block, column
from labkit.worlds.shapes import join

HALLWAY = lk.worlds.hallway(0)
FAILS_AT = 5  # the first view that is spoilt


class Failing(lk.SimulatedRig):
    """From its sixth view on it shows `fault(rig)`, with sensor noise throughout."""

    def __init__(self, world, fault, noise=0.02, until=math.inf):
        super().__init__(world)
        self.fault, self.noise, self.until = fault, noise, until
        self.rng, self.views = np.random.default_rng(0), 0

    def grab(self):
        if self.views < FAILS_AT:
            self.last_good = self.pose
        view = self.fault(self) if FAILS_AT <= self.views < self.until else super().grab()
        self.views += 1
        return np.clip(view + self.rng.normal(0, self.noise, view.shape), 0, 1)


def frozen(rig):
    return rig.world.view(rig.last_good)


def flickering(rig):
    return frozen(rig) * rig.rng.uniform(0.7, 1)


def wheels_spin(rig):
    return rig.world.view(replace(rig.last_good, heading_deg=rig.pose.heading_deg))


def black(rig):
    return np.zeros(rig.world.shape)


def glare(rig):
    return np.full(rig.world.shape, 0.98)


def leaking_cap(rig):
    return black(rig) + 0.1 + 0.08 * np.sin(np.linspace(0, 2 * np.pi, rig.world.shape[1]))


class StraightOn:
    def reset(self):
        pass

    def act(self, panorama, odometry=None):
        return lk.Action(0, 0.05)


@pytest.fixture(scope="module")
def agents(atlas, hallway):
    taught = lk.capture_route(lk.SimulatedRig(HALLWAY), [(0.5, 1.25), (3.5, 1.25)], 0.1)
    default, memory = lk.train(taught), lk.train(taught, "perfect-memory")
    snapshot = HALLWAY.view(lk.Pose(1.9, 1.25))
    return {
        "default": lk.agents.RouteFollower(default),
        "searching": lk.agents.RouteFollower(default, search=True),
        "perfect memory": lk.agents.RouteFollower(memory, patience=None),
        "Homing": lk.agents.Homing(snapshot, HALLWAY.elevation_deg, max_tilt_deg=0),
        "GoTo": lk.agents.GoTo(hallway.stored, 12, atlas=atlas, max_tilt_deg=0),
        "one's own": StraightOn(),
    }


BUILT_IN = ["default", "searching", "perfect memory", "Homing", "GoTo"]
START = lk.Pose(0.9, 1.25)


def after_the_fault(agent, fault, **options):
    run = lk.navigate(Failing(HALLWAY, fault, **options), agent, START, 60, motor_noise_deg=2)
    return run.actions[FAILS_AT:]


@pytest.mark.parametrize("fault", [frozen, flickering, wheels_spin])
@pytest.mark.parametrize("name", [*BUILT_IN, "one's own"])
def test_moves_that_do_not_show_end_in_lost_within_eight_steps(agents, name, fault):
    actions = after_the_fault(agents[name], fault)
    assert actions[-1].status == "lost"
    assert len(actions) <= 8


@pytest.mark.parametrize(("fault", "noise"), [(black, 0.05), (glare, 0.01), (leaking_cap, 0)])
@pytest.mark.parametrize("name", [*BUILT_IN, "one's own"])
def test_with_the_lens_covered_it_stands_within_three_steps_and_is_lost(agents, name, fault, noise):
    actions = after_the_fault(agents[name], fault, noise=noise)
    assert actions[-1].status == "lost"
    assert not any(action.step_m for action in actions[3:])


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_same_holds_in_ones_own_loop_with_no_odometry(agents, name):
    agent, rig, pose = agents[name], Failing(HALLWAY, frozen), START
    agent.reset()
    statuses = []
    for _ in range(FAILS_AT + 8):
        rig.move_to(pose)
        action = agent.act(rig.grab())
        pose = pose.turned(action.turn_deg).moved(action.step_m)
        statuses.append(action.status)
    assert statuses[-1] == "lost"
    assert not {"arrived", "lost"} & set(statuses[:FAILS_AT])
    assert "arrived" not in statuses


@pytest.mark.parametrize("fault", [black, frozen])
@pytest.mark.parametrize("name", ["default", "Homing", "GoTo"])
def test_it_goes_on_when_the_view_comes_back(agents, name, fault):
    rig = Failing(HALLWAY, fault, until=FAILS_AT + 5)
    assert lk.navigate(rig, agents[name], START).ended == "arrived"


def test_a_view_that_freezes_just_before_the_end_is_no_arrival(agents):
    run = lk.navigate(Failing(HALLWAY, frozen), agents["default"], lk.Pose(3.2, 1.25))
    assert run.ended == "lost"


@pytest.mark.parametrize("fault", [frozen, wheels_spin])
def test_a_tracker_loses_its_confidence_when_odometry_moves_and_the_view_does_not(atlas, fault):
    tracker, rig, beliefs = lk.Tracker(atlas), Failing(HALLWAY, fault), []
    for step in range(FAILS_AT + 8):
        rig.move_to(lk.Pose(0.8 + 0.05 * step, 1.0, 3 * step))
        beliefs.append(tracker.update(rig.grab(), rig.pose))
    assert beliefs[FAILS_AT - 1].known
    assert (beliefs[-1].known, beliefs[-1].confidence, beliefs[-1].reason) == (False, 0, "frozen")


def test_a_real_camera_among_far_trees_is_not_taken_for_frozen(woodland):
    training, repeat = woodland
    tracker = lk.Tracker(lk.build_map(training[::5]))
    views = zip(repeat.panoramas, repeat.poses, strict=True)
    assert "frozen" not in [tracker.update(view, lk.Pose(*pose)).reason for view, pose in views]


def test_a_tracker_that_stands_still_keeps_its_confidence(atlas):
    tracker, pose = lk.Tracker(atlas), lk.Pose(1.0, 1.0)
    assert all(tracker.update(HALLWAY.view(pose), pose).known for _ in range(12))


def plain(distance_m, near=()):
    """Hills on the horizon, and perhaps something near."""
    rng = np.random.default_rng(1)
    hills = [
        block(
            *lk.Pose(0, 0, angle).moved(distance_m).xy_m,
            *distance_m * rng.uniform(0.1, 0.4, 2),
            rng.uniform(0.1, 0.7),
        )
        for angle in rng.uniform(0, 360, 14)
    ]
    return World("plain", {}, Rectangle(-9, -9, 9, 9), join([*hills, *near]), eye_height_m=0.1)


@pytest.mark.parametrize(
    ("distance_m", "method"),
    [(20, "sector-memory"), (200, "sector-memory"), (2000, "perfect-memory")],
)
def test_far_scenery_is_not_blindness(distance_m, method):
    rig, route = lk.SimulatedRig(plain(distance_m)), [(0, 0), (2, 0)]
    assert lk.follow(rig, lk.train(lk.capture_route(rig, route, 0.1), method), route).arrived


def test_among_far_scenery_the_trial_turns_leave_a_path_as_it_was():
    run = lk.navigate(lk.SimulatedRig(plain(2000)), StraightOn(), lk.Pose(0, 0), 40)
    assert run.poses[-1, :2] == pytest.approx([32 * 0.05, 0])  # every fifth action is a trial


def test_an_agent_inside_ones_own_is_not_blinded_by_being_watched_twice():
    rig, route = lk.SimulatedRig(plain(2000)), [(0, 0), (1, 0)]
    inner = lk.agents.RouteFollower(lk.train(lk.capture_route(rig, route), "perfect-memory"))

    class Wrapper:
        reset, act = inner.reset, inner.act

    assert lk.follow(rig, Wrapper(), route).arrived


@pytest.mark.parametrize("seed", range(12))
def test_walking_through_or_past_a_lone_tussock_into_the_open_is_not_being_stuck(seed):
    rng = np.random.default_rng(seed)
    spots_m = rng.normal((0.5, rng.uniform(-0.1, 0.1)), rng.uniform(0.02, 0.1), (30, 2))
    blades = [column(*spot, 0.01, rng.uniform(0.1, 0.4), rng.random(), taper=0) for spot in spots_m]
    rig = lk.SimulatedRig(plain(500, blades))
    assert lk.navigate(rig, StraightOn(), lk.Pose(0, 0), 50).ended == "step limit"


@pytest.mark.parametrize(("y_m", "radius_m"), [(0.49, 0.21), (0.57, 0.25), (0.02, 0.29)])
def test_walking_past_or_through_a_lone_post_is_not_being_stuck(y_m, radius_m):
    field = World("field", {}, Rectangle(-9, -9, 9, 9), column(1, y_m, radius_m, 1))
    assert (
        lk.navigate(lk.SimulatedRig(field), StraightOn(), lk.Pose(0, 0), 50).ended == "step limit"
    )


@pytest.mark.parametrize("start", [(4.5, 3.5), (5.0, 4.5), (3.0, 1.25)])
def test_homing_does_not_arrive_at_a_look_alike(start):
    home = lk.Pose(1, 1.25) if start == (3.0, 1.25) else lk.Pose(2, 1.25)
    agent = lk.agents.Homing(HALLWAY.view(home), HALLWAY.elevation_deg)
    assert lk.navigate(lk.SimulatedRig(HALLWAY), agent, lk.Pose(*start)).ended == "lost"


def test_homing_arrives_though_someone_stands_at_home():
    home = lk.Pose(2, 1.25)
    agent = lk.agents.Homing(HALLWAY.view(home), HALLWAY.elevation_deg)
    rig = lk.SimulatedRig(HALLWAY.added("visitor", lk.worlds.person(2.0, 1.75)))
    run = lk.navigate(rig, agent, lk.Pose(1.6, 1.1))
    assert run.ended == "arrived"
    assert math.dist(run.path_m[-1], home.xy_m) < 0.1


@pytest.mark.parametrize("noise", [0, 0.02])
def test_go_to_does_not_arrive_in_a_room_that_is_the_same_turned_round(noise):
    half = [(1.6, 1.2, 0.5, 1.0, 0.2), (-0.3, 1.4, 0.3, 0.6, 0.7), (1.7, -0.6, 0.4, 1.5, 0.05)]
    things = [
        replace(mesh, triangles=mesh.triangles * (side, side, 1))
        for mesh in (block(*each) for each in half)
        for side in (1, -1)
    ]
    room = World("room", {}, Rectangle(-1, -1, 1, 1), join(things), eye_height_m=0.2)
    rig = lk.SimulatedRig(room)
    places = [(x_m, y_m) for x_m in (-0.6, -0.2, 0.2, 0.6) for y_m in (-0.2, 0.2)]
    agent = lk.agents.GoTo(lk.capture_grid(rig, places), 0, max_tilt_deg=0)
    for start in lk.Pose(0.3, 0.1, 10), lk.Pose(-0.3, -0.1, 190):
        run = lk.navigate(rig, agent, start, conditions=lk.Conditions(noise=noise))
        assert run.ended == "lost"


@pytest.mark.parametrize("behind_m", [0.1, 0.2])
def test_put_down_just_behind_the_start_of_a_loop_it_walks_the_loop(behind_m):
    angles = np.linspace(0, 2 * np.pi, 60)
    loop = (1.5, 1.0) + 0.25 * np.column_stack([np.cos(angles), np.sin(angles)])
    rig = lk.SimulatedRig(replace(lk.worlds.arena(100), margin_m=None))
    agent = lk.agents.RouteFollower(lk.train(lk.capture_route(rig, loop)))
    run = lk.navigate(rig, agent, Polyline(loop).pose_at(0).moved(-behind_m))
    assert run.ended == "arrived"
    assert run.path_m[:, 0].min() < 1.35  # the far side


def test_the_end_of_a_route_is_not_taken_for_a_start_that_only_looks_like_it():
    rig, path = lk.SimulatedRig(HALLWAY), Polyline(HALLWAY.routes["main"])
    agent = lk.agents.RouteFollower(lk.train(lk.capture_route(rig, path.points_m, 0.1)), step_m=0.1)
    run = lk.navigate(rig, agent, path.pose_at(path.length_m - 0.3), max_steps=6)
    assert run.ended == "arrived"


@pytest.mark.parametrize("change", [{"wobble_deg": 0.01}, {"pitch_deg": 9}, {"people": 3}])
def test_a_rigs_own_sensor_is_used_under_any_conditions(change):
    class Negative(lk.SimulatedRig):
        def grab(self):
            return 1 - self.world.view(self.pose)

    conditions = lk.Conditions(**change)
    plain_view, negative = (
        lk.navigate(rig(HALLWAY), StraightOn(), START, 1, conditions=conditions).views[0]
        for rig in (lk.SimulatedRig, Negative)
    )
    assert np.abs(255 - negative.astype(int) - plain_view).max() <= 1
