import networkx as nx
import numpy as np
import pytest

import labkit as lk
from labkit import corrupt
from labkit import experiments as ex
from labkit.experiments.place_scores import mask_agreement
from labkit.panorama import resize, turn
from labkit.place.mapping import METHODS


@pytest.fixture(scope="module", params=METHODS)
def any_atlas(request, hallway):
    return lk.build_map(hallway.stored, request.param)


def test_every_map_finds_a_turned_stored_view_at_any_size(any_atlas, hallway):
    belief = any_atlas.locate(resize(turn(hallway.stored.panoramas[20], 60), (45, 180)))
    assert (belief.place, belief.known, belief.occluded.shape) == (20, True, (180,))
    assert belief.rotation_deg == pytest.approx(60, abs=2.5)
    assert belief.probabilities.sum() == pytest.approx(1)


def test_every_map_refuses_a_blank_and_still_fills_in_the_belief(any_atlas):
    belief = any_atlas.locate(np.zeros((90, 360)))
    assert (belief.known, belief.reason) == (False, "too hidden")
    assert belief.probabilities.sum() == pytest.approx(1)
    with pytest.raises(ValueError, match="NaN"):
        any_atlas.locate(np.full((9, 36), np.nan))


def test_a_saved_map_answers_as_before(any_atlas, hallway, tmp_path):
    lk.save_model(any_atlas, tmp_path / "map.npz")
    query = hallway.queries.panoramas[5]
    again = lk.load_model(tmp_path / "map.npz").locate(query)
    assert np.array_equal(again.probabilities, any_atlas.locate(query).probabilities)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [1, 3])
def test_a_tiny_map_without_poses_works(walk, method, count):
    belief = lk.build_map(lk.Recording(walk.panoramas[::9][:count]), method).locate(
        walk.panoramas[0]
    )
    assert (belief.place, belief.known, belief.position_m) == (0, True, None)


def test_rotation_is_finer_than_a_sector(atlas, hallway):
    for left_deg in -171.5, 4.2, 93.0:
        seen = corrupt.occlude(turn(hallway.stored.panoramas[7], left_deg), 0.5)
        assert atlas.locate(seen).rotation_deg == pytest.approx(left_deg, abs=1.5)


@pytest.mark.parametrize("grey", [0.0, 0.7])
def test_a_plain_occluder_is_not_taken_for_a_wall(atlas, hallway, grey):
    seen = hallway.stored.panoramas[30].copy()
    seen[:, 100:280] = grey
    belief = atlas.locate(seen)
    assert belief.place == 30
    assert np.mean(belief.occluded == (seen == grey).all(axis=0)) > 0.9


def test_position_between_places_beats_the_nearest_place(hallway):
    seen = ex.sight_all(hallway, occlusion=0.5)
    between_m = np.hypot(
        *(np.array([s.belief.position_m for s in seen]) - hallway.queries.poses[:, :2]).T
    )
    assert np.median(between_m) < 0.9 * np.median([s.error_m for s in seen])
    assert ex.scores(seen)["right"] >= 0.9


def test_the_hallways_graph_joins_its_modules_through_the_lobby(atlas):
    graph, modules = atlas.topology.graph(), atlas.topology.modules
    assert nx.is_connected(graph)
    assert max(length for *_, length in graph.edges(data="length")) == pytest.approx(0.5 * 2**0.5)
    assert {(0, 1), (1, 2)} <= {(modules[a], modules[b]) for a, b in graph.edges}


def test_whole_panoramas_fail_before_sectors_and_two_sectors_beat_one_in_noise():
    assert (
        ex.occlusion_trial("global", 0.6)["right"]
        < ex.occlusion_trial("sector", 0.6)["right"] - 0.2
    )
    assert ex.noise_trial(2, 0.3)["right"] > ex.noise_trial(1, 0.3)["right"] > 0.1


@pytest.mark.parametrize(
    ("occluder", "occlusion", "least"),
    [("block", 0.8, 0.88), ("four blocks", 0.8, 0.75), ("band", 0.5, 0.65)],
)
def test_places_are_found_on_the_woodland_repeat(woodland, occluder, occlusion, least):
    trials = [
        ex.place_trial("woodland", seed=s, occluder=occluder, occlusion=occlusion) for s in (20, 21)
    ]
    assert np.mean([trial["right"] for trial in trials]) >= least


def test_half_hidden_woodland_views_are_known_masked_and_calibrated(woodland):
    seen = ex.sight_all(ex.woodland_scene(20), occlusion=0.5)
    assert np.mean([mask_agreement(each) for each in seen]) >= 0.9
    assert ex.scores(seen)["known"] >= 0.95
    assert ex.scores(seen)["calibration error"] <= 0.1


def test_views_from_elsewhere_are_refused(woodland):
    half = lk.build_map(ex.woodland_scene(20).stored[:21])
    beyond = [half.locate(view).reason for view in woodland[0].panoramas[341::3]]
    foreign = [half.locate(corrupt.collage((25, 120), seed)).known for seed in range(40)]
    assert beyond.count("elsewhere") >= 0.9 * len(beyond)
    assert np.mean(foreign) <= 0.05


def test_the_filter_holds_at_80_per_cent_and_recovers_when_carried_off(woodland):
    walk = ex.track_walk(ex.woodland_scene(20), occlusion=0.8, carried_at=70)
    assert np.mean([each.right for each in walk[:70]]) >= 0.93
    assert np.mean([each.right for each in walk[73:]]) >= 0.9


def test_blind_the_filter_prefers_no_direction_but_follows_odometry(walk):
    atlas, blank = lk.build_map(walk), np.zeros((70, 360))
    drifting, reckoning = lk.Tracker(atlas), lk.Tracker(atlas)
    for k in range(10, 19):
        x_m, y_m, heading_deg = walk.poses[k]
        seen = walk.panoramas[k] if k == 10 else blank
        stays = drifting.update(seen)
        moves = reckoning.update(seen, odometry=lk.Pose(5 - y_m, x_m, heading_deg + 90))
    assert abs(stays.place - 10) <= 1
    assert abs(moves.place - 18) <= 1
    with pytest.raises(ValueError, match="Odometry needs"):
        lk.Tracker(lk.build_map(lk.Recording(walk.panoramas))).update(blank, lk.Pose(0, 0))
