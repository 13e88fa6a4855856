import numpy as np
import pytest

import labkit as lk
from labkit import experiments as ex
from labkit.place import motion


class Noisy:
    """A localizer whose view is a number, and which is fooled once in every four views."""

    def __init__(self, recording):
        self.places, self.rng = len(recording), np.random.default_rng(0)

    def locate(self, panorama):
        likelihood = np.ones(self.places)
        likelihood[round(panorama[0, 0] * self.places)] = 100
        if self.rng.random() < 0.25:
            likelihood[self.rng.integers(self.places)] = 200
        return lk.Belief(int(likelihood.argmax()), likelihood / likelihood.sum(), 0.0, None, True)


@pytest.fixture(scope="module")
def long_route():
    return lk.Recording(np.random.default_rng(0).random((300, 12, 60)))


@pytest.mark.parametrize("speed", [0, 1, -1, 4, -8])
def test_the_tracker_finds_its_speed_and_beats_single_views(long_route, speed):
    places = 150 + speed * np.arange(-18, 18)
    views = [np.full((1, 1), place / 300) for place in places]
    tracker, alone = lk.Tracker(lk.build_map(long_route, Noisy)), Noisy(long_route)
    tracked = np.mean([tracker.update(view).place for view in views] == places)
    assert tracked >= 0.9 > np.mean([alone.locate(view).place for view in views] == places)
    assert tracker.speed == pytest.approx(speed, abs=0.3 + 0.2 * abs(speed))


def test_views_in_no_order_are_tracked_as_well_as_they_are_located(hallway):
    order = np.random.default_rng(0).permutation(len(hallway.queries))[:25].tolist()
    assert ex.scores(ex.track_walk(hallway, occlusion=0.5, order=order))["right"] >= 0.95


@pytest.mark.parametrize("speed", motion.SPEEDS)
def test_a_step_moves_the_mean_by_the_speed_and_piles_nothing_up_at_the_ends(speed):
    middle, even = np.eye(61)[30], np.ones(3)
    assert motion.go_along(middle, speed) @ np.arange(61) == pytest.approx(30 + speed, abs=0.02)
    assert motion.go_along(middle, speed).sum() == pytest.approx(1)
    assert motion.go_along(even, speed).max() <= 1


def test_the_filter_holds_at_80_per_cent_and_recovers_when_carried_off(woodland):
    scenes = map(ex.woodland_scene, (20, 21, 22))  # one walk's share scatters by 0.03
    walks = [ex.track_walk(scene, occlusion=0.8, carried_at=70) for scene in scenes]
    right = np.array([[each.right for each in walk] for walk in walks])
    assert right[:, :70].mean() >= 0.93
    assert right[:, 73:].mean() >= 0.9


def test_the_tracker_lets_go_when_the_camera_leaves_the_map(woodland):
    walk = ex.track_walk(ex.woodland_scene(20).mapping_only(slice(20)), order=range(0, 102, 2))
    assert ex.scores(walk)["refused"] >= 0.85


def test_blind_the_filter_prefers_no_direction_but_follows_odometry(walk):
    atlas, blank = lk.build_map(walk), np.zeros((70, 360))
    drifting, reckoning = lk.Tracker(atlas), lk.Tracker(atlas)
    for k in range(10, 19):
        x_m, y_m, heading_deg = walk.poses[k]
        seen = walk.panoramas[k] if k == 10 else blank
        stays = drifting.update(seen)
        moves = reckoning.update(seen, odometry=lk.Pose(5 - y_m, x_m, heading_deg + 90))
    assert abs(stays.place - 10) <= 1
    assert np.searchsorted(stays.probabilities.cumsum(), 0.5) == pytest.approx(10, abs=1)
    assert abs(moves.place - 18) <= 1
    assert (moves.known, moves.reason) == (False, "too hidden")
    with pytest.raises(ValueError, match="Odometry needs"):
        lk.Tracker(lk.build_map(lk.Recording(walk.panoramas))).update(blank, lk.Pose(0, 0))
