from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import labkit as lk
from labkit import corrupt
from labkit import experiments as ex
from labkit.experiments.place_queries import map_of
from labkit.experiments.scenes import route_scene
from labkit.panorama import resize, turn
from labkit.place.mapping import METHODS
from labkit.place.whole_map import DescriptorMap


@pytest.fixture(params=METHODS)
def any_atlas(request, hallway):
    return map_of(hallway, request.param)


def test_every_map_finds_a_turned_stored_view_at_any_size(any_atlas, hallway):
    belief = any_atlas.locate(resize(turn(hallway.stored.panoramas[20], 60), (45, 180)))
    assert (belief.place, belief.known, belief.occluded.shape) == (20, True, (180,))
    if not isinstance(any_atlas, DescriptorMap):  # its own descriptor is the same at every turn
        assert belief.rotation_deg == pytest.approx(60, abs=2.5)
    assert belief.probabilities.sum() == pytest.approx(1)


def test_every_map_refuses_a_blank_and_still_fills_in_the_belief(any_atlas):
    belief = any_atlas.locate(np.zeros((90, 360)))
    assert (belief.known, belief.reason) == (False, "too hidden")
    assert belief.probabilities.sum() == pytest.approx(1)
    with pytest.raises(ValueError, match="infinity"):
        any_atlas.locate(np.full((9, 36), np.inf))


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


def test_any_function_of_a_view_is_a_descriptor(hallway):
    atlas = lk.build_map(hallway.stored, "descriptor", describe=lambda v: v[::9, ::9], turns=4)
    belief = atlas.locate(turn(hallway.stored.panoramas[12], 90))
    assert (belief.place, belief.rotation_deg) == (12, 90)
    with pytest.raises(ValueError, match="finite numbers"):
        lk.build_map(hallway.stored, "descriptor", describe=lambda view: [np.nan])


def test_seqslam_tells_twins_apart_by_the_views_before_them():
    views = np.random.default_rng(0).random((30, 24, 120))
    views[25] = views[5]
    atlas = lk.build_map(lk.Recording(views), "seqslam")
    for last in 5, 25:
        atlas.reset()
        places = [atlas.locate(view).place for view in views[last - 4 : last + 1]]
        assert places[-1] == last


def test_a_shortlist_gives_the_answers_of_the_exhaustive_search(hallway, atlas):
    quick = lk.build_map(hallway.stored, shortlist=8)
    full, short = (ex.sight_all(hallway, each, occlusion=0.5) for each in (atlas, quick))
    assert (
        np.mean([a.belief.place == b.belief.place for a, b in zip(full, short, strict=True)]) > 0.9
    )


def test_the_exposure_changes_nothing(atlas, hallway):
    view = corrupt.occlude(hallway.queries.panoramas[8], 0.5)
    bright, dim = atlas.locate(view), atlas.locate(0.2 * view)
    assert dim.probabilities == pytest.approx(bright.probabilities, abs=1e-3)
    assert dim.confidence == pytest.approx(bright.confidence, abs=1e-3)


def test_a_tilted_camera_is_levelled_even_if_the_elevation_is_unknown(seville):
    tilted = lk.Conditions(pitch_deg=5, roll_deg=-5)
    scene = route_scene(seville, "Ant4_Route1", conditions=tilted)
    scene = replace(scene, queries=scene.queries[::4])
    no_span = replace(scene, stored=replace(scene.stored, elevation_deg=None))
    for scores in ex.place_trial(scene), ex.place_trial(no_span):
        assert min(scores["right"], scores["known"]) >= 0.9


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
    assert np.mean([s.belief.occluded == (s.hidden.mean(axis=0) > 0.5) for s in seen]) >= 0.9
    assert ex.scores(seen)["known"] >= 0.95
    assert ex.scores(seen)["calibration error"] <= 0.1


def test_a_campus_drive_is_found_on_another_hours_later(data):
    data("campus")
    scores = ex.place_trial("campus 9", seed=20, occlusion=0.5)
    assert scores["right"] >= 0.92
    assert scores["known"] >= 0.75
    assert scores["refused"] >= 0.9
    assert scores["right when known"] >= 0.95
