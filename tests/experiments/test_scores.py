import numpy as np
import pytest

import labkit as lk
from labkit import experiments as ex
from labkit.experiments import ant_protocol, place_scores
from labkit.experiments.sightings import Sighting


class Straight:
    def scores(self, panorama, offsets_deg):
        return -np.abs(offsets_deg)


def test_the_ant_protocol_counts_a_reset_at_a_corner(arena):
    rig, corner = lk.SimulatedRig(arena), [(0, 0), (1.05, 0), (1.05, 2)]
    assert ant_protocol.score(rig, Straight(), [(0, 0), (2, 0)]) == {"resets": 0, "unaided": 1}
    assert ant_protocol.score(rig, Straight(), corner) == {"resets": 1, "unaided": 0}
    assert ant_protocol.walk(rig, Straight(), corner).strayed_m == pytest.approx(
        np.array([[1.3, 0]])
    )


def test_the_default_beats_the_paper_on_real_ants_routes(seville):
    routes = ["Ant1_Route2", "Ant3_Route2", "Ant5_Route2"]
    default = ex.sweep(ex.ant_trial, route=routes, corridor_m=0.2).trials
    paper = ex.sweep(ex.ant_trial, route=routes, method="paper").trials
    assert default.resets.mean() <= 1 < paper.resets.mean()
    assert default.unaided.mean() > 0.5 > paper.unaided.mean()


def test_difference_curves_are_least_at_the_stored_pose(arena, view):
    turns_deg, differences = ex.rotational_difference(view, np.roll(view, 40, axis=1))
    assert turns_deg[differences.argmin()] == -40
    aside = ex.translational_difference(lk.SimulatedRig(arena), lk.Pose(1.5, 1), [0, 0.02, 0.1])
    assert 0 == aside[0] < aside[1] < aside[2]


def test_a_full_scan_points_the_wrong_way_where_a_limited_one_cannot(arena, route, paper_model):
    full, limited = (
        ex.heading_field(lk.SimulatedRig(arena), paper_model, route, s, 0.3) for s in (180, 60)
    )
    assert full.wrong_share > 0.05
    assert limited.wrong_share == 0


def test_the_catchment_of_going_straight_is_the_strip_before_the_goal(arena):
    from dataclasses import replace

    rig = lk.SimulatedRig(replace(arena, margin_m=None))
    area = ex.catchment(rig, Straight(), [(0, 1), (2.5, 1)], spacing_m=1, step_m=0.25)
    assert area.points_m[area.arrived].tolist() == [[0, 1], [1, 1], [2, 1]]
    assert area.area_m2 == 3


def test_the_filter_census_finds_upright_filters_in_a_world_of_upright_stripes():
    stripes = np.random.default_rng(0).random((12, 1, 24)).repeat(15, axis=1)
    census = ex.filter_census({"stripes": lk.Recording(stripes)}, "haar", seeds=[0])
    shares = census[census.aspect == "shape"].set_index("kind").share
    assert shares[["one", "two side by side", "three side by side"]].sum() == pytest.approx(1)


def test_place_scores_on_a_hand_worked_case():
    views = np.zeros((3, 1, 1))
    places = lk.Recording(views, [(x, 0, 0) for x in (0, 1, 2)])
    answers = [
        (0, [0.95, 0.05, 0]),
        (1, [0.85, 0.15, 0]),
        (2, [0.25, 0, 0.75]),
        (1, [0, 0.75, 0.25]),
    ]
    seen = [
        Sighting(
            ex.Scene(places, places),
            query,
            None,
            None,
            None,
            lk.Belief(int(np.argmax(p)), np.array(p), 0, None, True),
        )
        for query, p in answers
    ]
    precision, recall = place_scores.precision_recall(seen)
    assert (precision.tolist(), recall.tolist()) == ([1, 0.5, 0.75], [0.25, 0.25, 0.75])
    scores = ex.scores(seen)
    assert (scores["recall@1"], scores["recall@5"], scores["recall at full precision"]) == (
        0.75,
        1,
        0.25,
    )
    assert scores["area"] == pytest.approx(0.25 + 0.5 * 0.75)
    assert scores["calibration error"] == pytest.approx((0.05 + 0.85 + 2 * 0.25) / 4)
    assert place_scores.confusion(seen).tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 1]]


def test_a_students_localizer_works_in_trials_tracking_and_panels(hallway):
    class Mine:
        def __init__(self, recording):
            self.inner = lk.build_map(recording, "pixels")

        def locate(self, panorama):
            seen = self.inner.locate(panorama)
            return lk.Belief(seen.place, seen.probabilities, seen.rotation_deg, seen.occluded, True)

    assert ex.place_trial(hallway, Mine)["right"] == ex.place_trial(hallway, "pixels")["right"]
    assert np.mean([each.right for each in ex.track_walk(hallway, Mine)]) > 0.4
    assert "place" in lk.widgets.localization_workbench(hallway, Mine).status.value
