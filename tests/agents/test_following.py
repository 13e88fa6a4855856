from dataclasses import replace

import numpy as np
import pytest

import labkit as lk
from labkit.agents.capture import route_poses
from labkit.experiments import attempt_route
from labkit.geometry import Rectangle, wrap_deg
from labkit.route.training import METHODS
from labkit.worlds import World, column

LINE = [(0, 0), (2, 0)]
HAIRPIN = [(0, 0), (1, 0), (1, 0.15), (0, 0.15)]
FIELD = World("field", {"post": column(1, 2, 0.2, 1)}, Rectangle(-5, -5, 5, 5))


class Fixed:
    """Always asks for the same turn."""

    def __init__(self, turn_deg):
        self.turn_deg = turn_deg

    def scores(self, panorama, offsets_deg):
        return np.cos(np.radians(offsets_deg))

    def steer(self, offsets_deg, scores):
        return self.turn_deg


def test_corridor_views_face_back_toward_the_route():
    first = route_poses(LINE, 0.5, corridor_m=0.2, lanes=3, look_ahead_m=0.2)[0]
    assert first == pytest.approx(np.array([[0, -0.2, 45], [0, 0, 0], [0, 0.2, -45]]))


def test_a_weaving_walk_swings_aside_and_looks_along_the_route():
    poses = route_poses(LINE, 0.1, weave_m=0.05)[:, 0]
    assert (poses[:, 1].min(), poses[:, 1].max()) == pytest.approx((-0.05, 0.05))
    assert poses[:, 2] == pytest.approx(0)


def test_a_route_in_the_wrong_units_is_refused_at_once():
    with pytest.raises(ValueError, match="metres"):
        lk.capture_route(lk.SimulatedRig(FIELD), [(0, 0), (90_000, 0)])


def test_captures_keep_out_of_objects(arena, route):
    rig = lk.SimulatedRig(arena)
    for recording in lk.capture_grid(rig, spacing_m=0.3), lk.capture_route(rig, route, 0.3, 0.4):
        assert all(arena.bounds.allows((x, y)) for x, y, _ in recording.poses)


def test_an_interrupted_capture_resumes_where_it_stopped(arena, route, walk, tmp_path):
    class Flaky(lk.SimulatedRig):
        grabs = 0

        def grab(self):
            self.grabs += 1
            if self.grabs == 8:
                raise KeyboardInterrupt
            return super().grab()

    rig = Flaky(arena)
    with pytest.raises(KeyboardInterrupt):
        lk.capture_route(rig, route, 0.1, folder=tmp_path)
    with pytest.warns(UserWarning, match="unfinished: 7 of"):
        assert len(lk.load_recording(tmp_path)) == 7
    with pytest.raises(OSError, match="other poses"):
        lk.capture_route(rig, route, 0.2, folder=tmp_path)
    resumed = lk.capture_route(rig, route, 0.1, folder=tmp_path)
    assert rig.grabs == len(walk) + 1
    for recording in resumed, lk.load_recording(tmp_path):
        assert np.abs(recording.panoramas - walk.panoramas).max() < 1e-4


@pytest.mark.parametrize(
    ("turn_deg", "heading_deg", "ended", "steps"),
    [
        (0, 0, "goal", 7),
        (None, 0, "lost", 3),
        (90, 0, "step limit", 24),
        (0, 90, "out of bounds", 20),
    ],
)
def test_a_run_says_why_it_ended(turn_deg, heading_deg, ended, steps):
    start = lk.Pose(0, 0, heading_deg)
    run = lk.follow(
        lk.SimulatedRig(FIELD), Fixed(turn_deg), LINE, step_m=0.25, goal_m=0.3, start=start
    )
    assert (run.ended, len(run.poses) - 1) == (ended, steps)


def test_a_start_far_before_a_short_route_has_the_steps_to_reach_it():
    run = lk.follow(lk.SimulatedRig(FIELD), Fixed(0), [(0, 0), (0.6, 0)], start=lk.Pose(-2, 0))
    assert run.arrived


def circle(radius_m):
    angles = np.linspace(0, 2 * np.pi, 60)
    return radius_m * np.column_stack([np.sin(angles), 1 - np.cos(angles)])


@pytest.mark.parametrize("route", [circle(0.1), circle(0.19), circle(1), HAIRPIN])
@pytest.mark.parametrize("turn_deg", [None, 0, -60, 180])
def test_a_route_that_ends_near_its_start_is_not_done_until_it_is_walked(route, turn_deg):
    assert not lk.follow(lk.SimulatedRig(FIELD), Fixed(turn_deg), route).arrived


@pytest.mark.parametrize("radius_m", [0.19, 1])
def test_a_round_trip_that_is_walked_arrives(radius_m):
    run = lk.follow(lk.SimulatedRig(FIELD), Fixed(np.degrees(0.05 / radius_m)), circle(radius_m))
    assert run.arrived
    assert 0.05 * (len(run.poses) - 1) > 2 * np.pi * radius_m - 0.4


@pytest.mark.parametrize("method", METHODS)
def test_the_search_starts_on_foreign_ground_for_every_model(walk, route, method):
    elsewhere = lk.SimulatedRig(replace(lk.worlds.hallway(), margin_m=None))
    run = lk.follow(elsewhere, lk.train(walk, method), route, search=True, max_steps=25)
    assert any(run.searching)


def test_the_search_widens_round_where_the_route_was_lost():
    run = lk.follow(lk.SimulatedRig(FIELD), Fixed(None), LINE, search=True, max_steps=200)
    radii = np.linalg.norm(run.path_m[4:] - run.path_m[3], axis=1)
    assert radii[:50].max() < radii[50:100].max() < radii[100:].max() < 1.2
    assert len(run.scans[-1].offsets_deg) == 72


def test_the_search_rejoins_a_route_that_is_familiar_only_nearby():
    rig = lk.SimulatedRig(FIELD)

    class Narrow:
        """Knows nothing until within 10 cm of the line, and there is a compass."""

        def scores(self, panorama, offsets_deg):
            as_taught = np.array_equal(panorama, rig.grab()) and abs(rig.pose.y_m) < 0.1
            return 1.0 * as_taught * (np.abs(wrap_deg(offsets_deg + rig.pose.heading_deg)) < 5)

    start = lk.Pose(0.3, 0.4)
    assert lk.follow(rig, Narrow(), LINE, start=start).ended == "lost"
    assert lk.follow(rig, Narrow(), LINE, start=start, search=True).arrived


@pytest.mark.parametrize(
    "spoil", [{"motor_noise_deg": 10}, {"sensor_noise": 0.2}, {"occlusion": 0.2}]
)
def test_noise_changes_a_run_and_a_seed_repeats_it(arena, route, paper_model, spoil):
    def path(**options):
        return lk.follow(lk.SimulatedRig(arena), paper_model, route, max_steps=8, **options).poses

    assert np.array_equal(path(seed=1, **spoil), path(seed=1, **spoil))
    assert not np.array_equal(path(seed=1, **spoil), path(seed=2, **spoil))


def test_paths_are_compared_in_order():
    beside = lk.compare_paths([(0, 0.3), (2, 0.3)], LINE)
    assert (beside.mean_m, beside.max_m, beside.frechet_m) == pytest.approx((0.3, 0.3, 0.3))
    backward = lk.compare_paths(LINE[::-1], LINE)
    assert (backward.mean_m, backward.frechet_m) == pytest.approx((0, 2))


def test_the_published_method_arrives_in_nine_arenas_of_ten():
    runs = [attempt_route(lk.worlds.arena(s), method="paper", seed=s).run for s in range(10)]
    assert sum(run.arrived for run in runs) >= 9


@pytest.mark.parametrize("seed", [20, 21])
def test_the_default_arrives_from_either_edge_of_its_corridor(seed):
    world = lk.worlds.arena(seed)
    assert all(attempt_route(world, corridor_m=0.2, left_m=m).run.arrived for m in (-0.2, 0, 0.2))


def test_a_recorded_grid_is_a_rig_to_follow_a_route_in(arena, route):
    rig = lk.GridRig(lk.capture_grid(lk.SimulatedRig(arena), spacing_m=0.1, heading_deg=70))
    rig.move_to(lk.Pose(1.51, 0.99, 100))
    assert np.abs(rig.grab() - arena.view(lk.Pose(1.5, 1, 100))).mean() < 1e-3
    assert lk.follow(rig, lk.train(lk.capture_route(rig, route, 0.1, 0.1)), route).arrived
    with pytest.raises(ValueError, match="No view was recorded"):
        rig.move_to(lk.Pose(4, 1))
