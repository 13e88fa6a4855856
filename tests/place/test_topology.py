import numpy as np
import pytest
from scipy.sparse import csgraph

from labkit.place.spacing import measure_spacing_m


def test_the_spacing_is_measured_where_scipy_takes_only_32_bit_graphs(monkeypatch):
    real = csgraph.minimum_spanning_tree

    def as_before_1_17_1(graph):
        if graph.tocsr().indices.dtype != np.int32:
            raise ValueError("Buffer dtype mismatch")
        return real(graph)

    monkeypatch.setattr(csgraph, "minimum_spanning_tree", as_before_1_17_1)
    positions_m = np.array([[0, 0], [0.6, 0], [0.3, 0], [0.3, 0.3]])
    assert measure_spacing_m(positions_m, np.arange(4)) == pytest.approx(0.3)
