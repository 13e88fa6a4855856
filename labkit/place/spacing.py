"""How finely a recording samples the world, once near-duplicate views are counted as one."""

import numpy as np

from labkit.geometry import Floats, Ints
from labkit.panorama import Image, resize
from labkit.place.sectors import unit_norm

_THUMBNAIL = (12, 120)
# Measured on the woodland and campus drives: a camera that stands or turns on the spot gives a
# correlation over 0.9, and unrelated views give under 0.2. Above this level, views are so alike
# that a second pass cannot tell them apart.
_SAME_STATION = 0.6
_NEIGHBOURS = 8  # enough to link the stations of a path or a grid
_WIDE_GAP = 90  # a percentile: uneven steps count, and a few jumps between rooms do not


def find_stations(panoramas: Image) -> Ints:
    """Number the views in order, moving on whenever one stops looking like its station's first."""
    stations = np.zeros(len(panoramas), dtype=np.int64)
    station, first = 0, _edge_spectrum(panoramas[0])
    for place in range(1, len(panoramas)):
        spectrum = _edge_spectrum(panoramas[place])
        correlation_at_each_turn = np.fft.irfft((spectrum * first.conj()).sum(axis=0))
        if correlation_at_each_turn.max() < _SAME_STATION:
            station, first = station + 1, spectrum
        stations[place] = station
    return stations


def measure_spacing_m(positions_m: Floats, stations: Ints) -> float:
    """The usual step from one station to the next, or 0 if there is no such step.

    The steps are the edges of the shortest tree that links the stations, so it does not matter
    in which order they were visited.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.spatial import KDTree

    placed = np.isfinite(positions_m).all(axis=1)
    firsts = np.unique(stations[placed], return_index=True)[1]
    points_m = np.unique(positions_m[placed][firsts], axis=0)
    count = len(points_m)
    if count < 2:
        return float(np.hypot(*np.ptp(positions_m[placed], axis=0))) if count else 0.0

    gaps_m, others = KDTree(points_m).query(points_m, k=min(1 + _NEIGHBOURS, count))
    # Before SciPy 1.17.1, csgraph takes only 32-bit indices.
    starts = np.repeat(np.arange(count, dtype=np.int32), others.shape[1])
    ends = others.ravel().astype(np.int32)
    links = coo_array((gaps_m.ravel(), (starts, ends)), shape=(count, count))
    steps_m = minimum_spanning_tree(links).data
    return float(np.percentile(steps_m[steps_m > 0], _WIDE_GAP, method="lower"))


def _edge_spectrum(panorama: Image) -> np.ndarray:
    """The Fourier transform of each row of the view's level edges, scaled to unit length."""
    edges = np.diff(resize(panorama, _THUMBNAIL), axis=0)
    edges -= edges.mean(axis=1, keepdims=True)  # a level horizon is the same everywhere
    return np.fft.rfft(unit_norm(edges).reshape(edges.shape))
