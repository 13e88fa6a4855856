from labkit_course.results import following, homing, localization


def test_in_a_changed_arena_the_default_arrives_and_stops_and_chance_does_not():
    assert set(following.suite_trial(0, "sector-memory", "corridor", "eight").values()) == {1}
    assert set(following.suite_trial(0, "never turning", "one pass", "harsh").values()) == {0}


def test_the_default_says_lost_in_an_unlike_world():
    counts = following.foreign_trial(0, alike=False)
    assert (counts["Runs"], counts['Say "lost"'], counts['Say "arrived"']) == (1, 1, 0)


def test_a_real_drive_hours_later_is_turned_back_even_when_half_hidden(data):
    data("campus")
    counts = following.campus_trial("sector-memory", "A")
    assert counts["aligned frames, clear"] >= 0.95 * counts["aligned frames"]
    assert counts["aligned frames, hidden"] >= 0.85 * counts["aligned frames"] > 50


def test_the_default_beats_the_simple_methods_and_chance_between_whole_spheres():
    errors_deg = {
        method: homing.far_trial(method, seed=0, pairs=5)["error"]
        for method in ("min-warping", "descent", "chance")
    }
    assert errors_deg["min-warping"] < 8 < min(errors_deg["descent"], errors_deg["chance"])


def test_every_rival_of_go_to_makes_its_journey():
    shares = homing.go_to_trial("carried off", seed=0, runs=1)
    assert list(shares) == ["GoTo", "Homing", "dead reckoning", "chance"]
    assert shares["GoTo"] == 1


def test_a_tracker_beats_chance_on_a_hurried_walk():
    scores = localization.pooled_trial("hallway", "tracker", seeds=1, gait="8 times as fast")
    assert scores["right"] > 0.5 > scores["chance"]


def test_a_walk_may_hurry_or_wait():
    assert localization.walking_order(20, "8 times as fast", seed=1) == [1, 9, 17]
    assert localization.walking_order(10, "stop and go", seed=0) == [0] * 5 + [5] * 5
