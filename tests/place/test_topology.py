import numpy as np
import pytest
from scipy.sparse import csgraph

import labkit as lk
from labkit.place.mapping import METHODS
from labkit.place.motion import GAITS, Gaits
from labkit.place.topology import measure_spacing_m

VIEWS = np.random.default_rng(0).random((8, 24, 120))
DRIVES = [lk.Recording(VIEWS[:3]), lk.Recording(VIEWS[3:6]), lk.Recording(VIEWS[6:])]


class Mine:
    def __init__(self, recording):
        self.locate = lk.build_map(recording, "pixels").locate


def test_the_spacing_is_measured_where_scipy_takes_only_32_bit_graphs(monkeypatch):
    real = csgraph.minimum_spanning_tree

    def as_before_1_17_1(graph):
        if graph.tocsr().indices.dtype != np.int32:
            raise ValueError("Buffer dtype mismatch")
        return real(graph)

    monkeypatch.setattr(csgraph, "minimum_spanning_tree", as_before_1_17_1)
    positions_m = np.array([[0, 0], [0.6, 0], [0.3, 0], [0.3, 0.3]])
    assert measure_spacing_m(positions_m, np.arange(4)) == pytest.approx(0.3)


@pytest.mark.parametrize("method", [*METHODS, Mine])
def test_no_edge_leads_from_the_end_of_one_drive_to_the_start_of_the_next(method):
    edges = lk.build_map(DRIVES, method).topology.edges
    assert edges.tolist() == [[0, 1], [1, 2], [3, 4], [4, 5], [6, 7]]


def test_drives_with_positions_are_joined_only_where_they_meet():
    ways_m = [[(0, 0), (1, 0), (2, 0)], [(0, 9), (0, 8), (0, 1)], [(20, 0), (21, 0)]]
    drives = [
        lk.Recording(drive.panoramas, [(*xy_m, 0) for xy_m in way_m])
        for drive, way_m in zip(DRIVES, ways_m, strict=True)
    ]
    edges = lk.build_map(drives, "pixels").topology.edges
    assert edges.tolist() == [[0, 1], [0, 5], [1, 2], [1, 5], [3, 4], [4, 5], [6, 7]]


def test_the_end_of_one_drive_is_not_near_the_start_of_the_next_even_once_saved():
    lk.save_model(lk.build_map(DRIVES, "pixels"), "map.npz")
    topology = lk.load_model("map.npz").topology
    assert [np.flatnonzero(topology.near(place)).tolist() for place in (2, 3)] == [[1, 2], [3, 4]]


def test_seqslam_follows_no_sequence_from_one_drive_into_the_next():
    # Both later drives start at the same view. The one that is listed after the views that came
    # before it gains nothing by that.
    lead, twin = lk.Recording(VIEWS[:5]), lk.Recording(VIEWS[5:])
    odds = []
    for drives in [lead, twin, twin], lk.Recording(VIEWS[[*range(8), 5, 6, 7]]):
        atlas = lk.build_map(drives, "seqslam")
        probabilities = [atlas.locate(view) for view in VIEWS[:6]][-1].probabilities
        odds.append(probabilities[5] / probabilities[8])
    assert odds[0] < 10 < odds[1]


def test_no_gait_but_a_jump_leads_from_one_drive_into_the_next():
    beliefs = np.zeros((GAITS, 8))
    beliefs[:-1, 2] = 1
    moved = Gaits(lk.build_map(DRIVES, "pixels").topology, step=0.3).move(beliefs)
    assert moved[:-1, :3].any(axis=1).all()
    assert not moved[:-1, 3:].any()
