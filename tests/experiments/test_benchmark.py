"""The imperfect robot, the floors, the benchmark's scores, and its intervals."""

import threading
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import labkit as lk
from labkit.experiments import REPORTING, TUNING, Comparison, benchmark
from labkit.experiments.comparison import SCORES, _interval

OPEN = replace(lk.worlds.arena(), margin_m=None)
LINE = [(0.5, 1.0), (2.5, 1.0)]
CLEAR = [lk.Conditions()]


class Walker:
    """It walks straight on for so many steps, notes its odometry, and says `last`."""

    def __init__(self, recording=None, steps=20, last="arrived"):
        self.steps, self.last = steps, last

    def reset(self):
        self.odometry = []

    def act(self, panorama, odometry):
        self.odometry.append(odometry)
        done = len(self.odometry) > self.steps
        return lk.Action(status=self.last) if done else lk.Action(step_m=0.1)


def walked(steps=10, **faults):
    agent, rig = Walker(steps=steps), lk.ChangedRig(lk.SimulatedRig(OPEN), lk.Conditions(**faults))
    run = lk.navigate(rig, agent, lk.Pose(0.5, 1))
    assert agent.odometry[-1].xy_m == pytest.approx((steps / 10, 0))  # it never notices
    return run.poses


def test_odometry_that_counts_too_much_stops_the_robot_short():
    assert walked(scale_error=0.25)[-1] == pytest.approx([1.3, 1, 0])


def test_drift_to_the_left_bends_the_true_path_to_the_right():
    x_m, y_m, heading_deg = walked(drift_deg_per_m=10)[-1]
    turns = np.radians(np.arange(10))
    assert heading_deg == pytest.approx(-10)
    assert (x_m, y_m) == pytest.approx(
        (0.5 + np.cos(turns).sum() / 10, 1 - np.sin(turns).sum() / 10)
    )


def test_slip_takes_a_different_share_of_each_step():
    steps_m = np.diff(walked(28, slip=0.3)[:, 0])
    assert 0.04 <= steps_m.min() < 0.05 < 0.09 < steps_m.max() <= 0.1
    assert steps_m.mean() == pytest.approx(0.07, abs=0.007)


def test_faults_while_teaching_spoil_the_poses_and_not_the_views():
    faults = lk.Conditions(scale_error=0.2, slip=0.2, drift_deg_per_m=90)
    true = lk.capture_route(lk.SimulatedRig(OPEN), LINE, 1)
    noted = lk.capture_route(lk.ChangedRig(lk.SimulatedRig(OPEN), faults), LINE, 1)
    assert np.array_equal(noted.panoramas, true.panoramas)
    assert noted.poses == pytest.approx(np.array([[0.5, 1, 0], [2, 1, 90], [2, 2.5, -180]]))


def test_the_same_faults_in_teaching_and_repeating_cancel():
    faults = lk.Conditions(scale_error=0.2, drift_deg_per_m=15)
    attempt = partial(lk.experiments.attempt_route, OPEN, method=lk.agents.BlindReplay)
    assert attempt(teaching=faults, conditions=faults).off_route_m < 0.002
    assert attempt(teaching=faults).off_route_m > 0.05
    assert attempt(conditions=faults).off_route_m > 0.05


def test_a_camera_that_is_askew_sees_what_a_turned_one_does(arena):
    rig = lk.ChangedRig(lk.SimulatedRig(arena), lk.Conditions(askew_deg=20))
    rig.move_to(lk.Pose(1.5, 1, 10))
    assert rig.grab() == pytest.approx(arena.view(lk.Pose(1.5, 1, 30)), abs=1e-5)


def test_the_compass_undoes_a_wrong_heading_which_blind_replay_keeps(walk):
    start, ends_m = lk.Pose(*walk.poses[0]).turned(15), {}
    for agent in lk.agents.BlindReplay(walk), lk.agents.CompassReplay(walk):
        run = lk.navigate(lk.SimulatedRig(OPEN), agent, start)
        ends_m[type(agent)] = np.hypot(*(run.path_m[-1] - walk.poses[-1, :2]))
    span_m = np.hypot(*(walk.poses[-1, :2] - walk.poses[0, :2]))
    assert ends_m[lk.agents.BlindReplay] == pytest.approx(2 * span_m * np.sin(np.radians(7.5)))
    assert ends_m[lk.agents.CompassReplay] < 0.05


def test_replay_needs_poses(walk):
    with pytest.raises(ValueError, match="positions and headings"):
        lk.agents.CompassReplay(lk.Recording(walk.panoramas))


def scores_of(methods, world=OPEN):
    result = benchmark(methods, [(world, LINE)], CLEAR, motor_noise_deg=0, floors=False)
    return result.runs.set_index("method")


def test_each_way_of_ending_gets_its_own_scores():
    walkers = {
        "right": Walker,
        "early": partial(Walker, steps=10),
        "late": partial(Walker, steps=24),
        "unsure": partial(Walker, last="lost"),
        "never": partial(Walker, steps=99),
    }
    runs = scores_of(walkers)
    shares = runs[["arrived", "stopped", "false_arrival", "collided"]].astype(int)
    assert shares.T.to_dict("list") == {
        "right": [1, 1, 0, 0],
        "early": [0, 0, 1, 0],
        "late": [1, 0, 1, 0],
        "unsure": [1, 0, 0, 0],
        "never": [1, 0, 0, 0],  # it meets the edge, but only beyond the goal
    }
    assert runs["off_route_m"].tolist() == pytest.approx([0.1] * 5)


def test_a_collision_is_counted():
    walled = replace(OPEN, objects={"box": lk.worlds.block(1.5, 1, 0.5, 1)}, margin_m=0)
    assert scores_of([Walker], walled)[["arrived", "collided"]].values.tolist() == [[False, True]]


def test_memory_is_the_size_of_what_was_learnt():
    def holding(thing, recording):
        agent = Walker()
        agent.thing = thing
        return agent

    things = {"array": np.zeros(250_000), "lock": threading.Lock()}
    sizes = scores_of({name: partial(holding, thing) for name, thing in things.items()})["kb_per_m"]
    assert sizes["array"] == pytest.approx(1000, rel=0.01)
    assert np.isnan(sizes["lock"])


def test_every_method_has_the_same_luck_here_or_in_workers():
    twins = {"one": lk.agents.BlindReplay, "other": lk.agents.BlindReplay}
    settings = twins, ["arena 1", ("arena 2", ["main"])], CLEAR
    here, there = (benchmark(*settings, seeds=2, floors=False, workers=n) for n in (1, 2))
    assert here.runs["off_route_m"].tolist() == there.runs["off_route_m"].tolist()
    assert here.runs["off_route_m"].nunique() == 4
    assert here.differences("one").set_index("score").loc["off_route_m", "high"] == 0


def test_any_rig_is_taken_and_is_left_in_its_own_light():
    class Own:
        def move_to(self, pose):
            self.pose = pose

        def grab(self):
            return OPEN.view(self.pose)

    runs = benchmark(["sector-memory"], [(Own(), OPEN.routes["main"])]).runs.set_index("method")
    assert runs["condition"].unique().tolist() == ["unchanged"]
    assert runs["stopped"][["sector-memory", "never turning"]].tolist() == [True, False]


def test_a_world_with_no_daylight_is_taught_in_the_morning():
    taught = []

    def spy(recording):
        taught.append(recording)
        return Walker(steps=0)

    runs = benchmark([spy], [(OPEN, LINE)], floors=False).runs
    lk.experiments.attempt_route(OPEN, LINE, spy, daylight="evening")
    assert runs["condition"].tolist() == ["morning", "noon", "evening", "overcast"]
    morning = OPEN.in_daylight(-30, 30).view(lk.Pose(*LINE[0]))
    assert [np.array_equal(each.panoramas[0], morning) for each in taught] == [True, True]


def test_tuning_and_reporting_share_no_route_and_no_daylight():
    def routes(suite):
        pairs = [each if isinstance(each, tuple) else (each, "all") for each in suite["worlds"]]
        return {(world, route) for world, routes in pairs for route in np.atleast_1d(routes)}

    def lights(suite):
        return [each.daylight for each in (suite["teaching"], *suite["conditions"].values())]

    assert not routes(TUNING) & routes(REPORTING)
    assert {world for world, _ in routes(TUNING)} & {w for w, _ in routes(REPORTING)} == {"seville"}
    assert not {each.clouds for each in lights(TUNING)} & {e.clouds for e in lights(REPORTING)}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("paper", ["arena"]), "methods must be a list"),
        ((["paper"], "arena"), "worlds must be a list"),
        ((["paper"], [("arena", [])]), "no routes"),
        ((["paper"], ["arena"], ["noon"]), "lk.Conditions"),
        ((["paper"], ["arena", "arena"]), "twice"),
    ],
)
def test_a_mistaken_argument_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        benchmark(*arguments)


def comparison(**methods):
    """Each method has an array (routes, runs), which serves for every score."""
    rows = [
        {"method": method, "world": "w", "route": route, "seed": seed}
        | dict.fromkeys(SCORES, value)
        for method, values in methods.items()
        for (route, seed), value in np.ndenumerate(values)
    ]
    return Comparison(pd.DataFrame(rows))


def ends(table, score):
    return table.set_index("score").loc[score, ["mean", "low", "high"]].tolist()


def test_more_runs_never_stand_in_for_more_routes():
    values = np.random.default_rng(0).random((8, 1))
    once, often = (comparison(a=np.tile(values, runs)).summary() for runs in (1, 20))
    assert ends(once, "off_route_m") == pytest.approx(ends(often, "off_route_m"))
    assert np.isnan(ends(comparison(a=values.T).summary(), "arrived")[1:]).all()


def test_ten_routes_of_ten_give_clopper_and_pearsons_interval():
    summary = comparison(a=np.ones((10, 1))).summary()
    assert ends(summary, "arrived") == pytest.approx([1, 0.6915, 1], abs=1e-4)
    tie = comparison(a=np.ones((10, 1)), b=np.ones((10, 1))).differences("a")
    assert ends(tie, "arrived") == pytest.approx([0, -0.3085, 0.3085], abs=1e-4)


def test_pairing_shows_a_difference_that_the_routes_hide():
    hardness = np.random.default_rng(0).random((12, 1))
    result = comparison(a=hardness, b=hardness + 0.01)
    _, low, high = ends(result.summary().query("method == 'a'"), "off_route_m")
    assert high - low > 0.2
    assert ends(result.differences("a"), "off_route_m") == pytest.approx([0.01] * 3)


@pytest.mark.parametrize(("routes", "share"), [(8, 0.5), (15, 0.7), (35, 0.7)])
def test_the_interval_holds_the_truth_at_least_19_times_in_20(routes, share):
    rng = np.random.default_rng(routes)
    draws = rng.binomial(4, rng.beta(2 * share, 2 * (1 - share), (1000, routes))) / 4
    lows, highs = np.transpose([_interval(values, (0, 1)) for values in draws])
    assert np.mean((lows <= share) & (share <= highs)) > 0.93
    assert np.mean(highs - lows) < 1.5 * 4 * draws.mean(axis=1).std()  # and is not needlessly wide
