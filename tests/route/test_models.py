import numpy as np
import pytest

import labkit as lk
from labkit.io.models import model_bytes
from labkit.panorama import resize, turn
from labkit.route.steering import SoftSteering, mean_direction
from labkit.route.training import METHODS

a = np.array


@pytest.fixture(scope="module", params=[*METHODS, "gabor"])
def model(request, walk):
    unposed = lk.Recording(walk.panoramas)
    if request.param == "gabor":
        return lk.train(unposed, features="gabor", rounds=500, pool_size=500)
    return lk.train(unposed, request.param)


def test_every_model_turns_back_from_a_turn_at_any_image_size(model, walk):
    for left_deg, shape in (30, (70, 360)), (-20, (35, 180)):
        looked = lk.scan(model, resize(turn(walk.panoramas[12], left_deg), shape))
        assert looked.turn_deg == pytest.approx(-left_deg, abs=9)
        assert looked.confidence > 0


def test_no_direction_is_familiar_in_a_blank_view(model):
    looked = lk.scan(model, np.full((70, 360), 0.4))
    assert (looked.turn_deg, looked.confidence) == (None, 0)


def test_a_saved_model_scores_as_before(model, view, tmp_path):
    lk.save_model(model, tmp_path / "model.npz")
    getattr(model, "reset", lambda: None)()
    again = lk.load_model(tmp_path / "model.npz")
    assert np.array_equal(lk.scan(again, view).scores, lk.scan(model, view).scores)


def test_the_default_finds_a_route_that_lies_straight_behind(walk):
    looked = lk.scan(lk.train(walk), turn(walk.panoramas[12], 178), scan_deg=180)
    assert len(looked.offsets_deg) == 72
    assert abs(looked.turn_deg) > 170


@pytest.mark.parametrize(
    ("offsets", "weights", "expected"),
    [
        ([-60, 0, 60], [1, 0, 3], 30),
        ([170, -170], [1, 3], -175),
        ([90, -90], [1, 1], None),
        ([5], [0], None),
    ],
)
def test_the_mean_direction_is_right_round_the_circle(offsets, weights, expected):
    assert mean_direction(a(offsets, float), a(weights, float)) == pytest.approx(expected)


def test_the_paper_steers_by_the_confidence_weighted_mean_of_positive_directions(paper_model):
    assert paper_model.steer(a([-20.0, -10, 0, 10]), a([-4.0, -1, 1, 3])) == pytest.approx(7.5)
    assert paper_model.steer(a([-10.0, 10]), a([-1.0, -2])) is None


def test_perfect_memory_is_the_least_squared_difference(walk, view):
    memory = lk.train(walk, "perfect-memory", eye=lk.Eye(360, 70, normalise=False))
    expected = [
        -((np.roll(view, k, axis=1) - walk.panoramas) ** 2).mean(axis=(1, 2)).min()
        for k in (-7, 0, 31)
    ]
    assert memory.scores(view, a([-7.0, 0, 31])) == pytest.approx(expected, abs=1e-4)


def test_a_window_does_not_see_far_along_the_route(walk):
    memory = lk.train(walk, "windowed-memory", window=2)
    lk.scan(memory, walk.panoramas[3])
    assert lk.scan(memory, walk.panoramas[20]).scores.max() < -0.005
    memory.reset()
    assert lk.scan(memory, walk.panoramas[20]).scores.max() == pytest.approx(0, abs=1e-5)


def test_diverging_infomax_says_so(walk):
    with pytest.raises(ValueError, match="diverged"):
        lk.train(walk, "infomax", rate=50)


def test_one_memory_holds_two_routes(arena, route, walk):
    other = lk.worlds.arena(4)
    second = lk.capture_route(lk.SimulatedRig(other), other.routes["main"], 0.1)
    model = lk.train([walk, second])
    assert all(
        lk.follow(lk.SimulatedRig(w), model, w.routes["main"]).arrived for w in (arena, other)
    )


def test_one_seed_gives_one_model(walk, view):
    first, again, other = (
        lk.scan(lk.train(walk[:4], seed=s, rounds=50), view).scores for s in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("options", "cause"), [({"method": "best"}, "one of"), ({"round": 3}, "no option round")]
)
def test_a_mistyped_method_or_option_is_named(walk, options, cause):
    with pytest.raises(ValueError, match=cause):
        lk.train(walk, **options)


def test_bad_scans_and_blank_recordings_are_refused(paper_model, view):
    for name, value in ("step_deg", 0), ("scan_deg", 200), ("scan_deg", np.nan):
        with pytest.raises(ValueError, match=name):
            lk.scan(paper_model, view, **{name: value})
    with pytest.raises(ValueError, match="blank"):
        lk.train(lk.Recording(np.zeros((5, 10, 40))))


@pytest.mark.parametrize(("method", "limit_deg"), [("paper", 9), ("boost", 5)])
def test_headings_on_the_woodland_repeat(woodland, method, limit_deg):
    errors_deg = lk.experiments.heading_errors(lk.train(woodland[0], method), *woodland)
    assert np.median(errors_deg) <= limit_deg


def test_boost_is_a_twentieth_the_size_of_perfect_memory(seville):
    corridor = lk.capture_route(lk.SimulatedRig(seville), seville.routes["Ant1_Route1"], 0.1, 0.2)
    boost, memory = (lk.train(corridor, method) for method in ("boost", "perfect-memory"))
    assert 20 * model_bytes(boost) < model_bytes(memory)


def test_soft_steering_worked_by_hand():
    """The scores' standard deviation is 1, so at a softness of 2 the weights are 1/e and 1."""
    offsets_deg, scores = a([0.0, 10]), a([-1.0, 1])
    assert SoftSteering(2)(offsets_deg, scores) == pytest.approx(10 / (1 + np.exp(-1)))
    assert SoftSteering(2)(offsets_deg, 50 * scores - 7) == pytest.approx(10 / (1 + np.exp(-1)))
    assert SoftSteering(0)(offsets_deg, scores) == 10
    assert SoftSteering(2)(offsets_deg, np.ones(2)) is None


def test_soft_steering_does_not_go_between_two_distant_peaks():
    assert SoftSteering(1)(a([-80.0, 0, 80]), a([0.99, -50, 1])) > 70


def test_a_long_recording_leaves_the_mushroom_body_cells_to_spare():
    """With 1% firing, 600 unrelated views would silence all but 0.99 ** 600 = 0.2% of them."""
    noise = lk.Recording(np.random.default_rng(0).random((600, 10, 36)))
    assert lk.train(noise, "mushroom-body", cells=4000, firing=40).silenced.mean() > 0.9
    assert lk.train(noise, "mushroom-body", cells=4000).silenced.mean() < 0.8


def test_infomax_finds_a_learnt_view_more_familiar_than_the_same_view_turned(walk):
    model = lk.train(walk, "infomax", updates=600)
    best = [model.scores(view, a([-40.0, 0, 40])).argmax() for view in walk.panoramas]
    assert best == [1] * len(walk)


def test_the_mushroom_body_needs_fewer_resets_than_never_turning(seville):
    class Blind:
        def scores(self, panorama, offsets_deg):
            return np.zeros(len(offsets_deg))

    rig, route = lk.SimulatedRig(seville), seville.routes["Ant3_Route2"]
    body = lk.train(lk.capture_route(rig, route, 0.1, corridor_m=0.2), "mushroom-body")
    resets = [lk.experiments.ant_trial(route, each, seville)["resets"] for each in (body, Blind())]
    assert resets[0] < resets[1]
