"""A quick first look at every place of a large map, to pick those worth matching in full.

A whole sector becomes one short vector of unit length, so that a dot product says how alike two
sectors are. A place scores its best unbroken run of alike sectors, at any rotation. An occluder
ends a run but takes nothing from it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from labkit.geometry import Floats, Ints
from labkit.panorama import Image
from labkit.place import _kernels
from labkit.place.cells import Cells
from labkit.place.eigenspace import Eigenspace, subsample
from labkit.progress import track
from labkit.tags import saved_as

_DIMENSIONS = 32
_WHITENING = 0.5  # 0 would let the few widest axes decide, and 1 would let noise
_PLACES_AT_ONCE = 128  # their similarities then fit in the processor's cache
_TINY = np.float32(1e-6)  # keeps a blank sector, or an empty axis, from dividing by zero


@saved_as("shortlist")
@dataclass(frozen=True, eq=False)
class Shortlist:
    """The short vectors of every place.

    Attributes
    ----------
    space : Eigenspace
        From a sector's cells, end to end, to its short vector.
    vectors : array of shape (blocks, dimensions, sectors, places in a block)
        The stored sectors, which lie side by side with no overlap.
    length : int
        How many places to pick, and how many stations.
    widening : int
        How many times as long the second list is.
    step : int
        A query is cut at every this many columns.
    threshold, worst : float
        As in `_kernels.best_runs`.
    """

    space: Eigenspace
    vectors: Floats = field(repr=False)
    length: int
    widening: int = 4
    step: int = 2
    threshold: float = 0.3
    worst: float = -0.2

    def scores(self, cells: Cells, panorama: Image) -> Floats:
        """Return the best run of every place, and zeros for the rest of the last block."""
        seen = _short_vectors(self.space, cells.describe(panorama, self.step))
        blocks, dimensions, stored, places = self.vectors.shape
        scores = np.empty((blocks, places), dtype=np.float32)
        similarity = np.empty((len(seen), stored, places), dtype=np.float32)
        limits = np.float32(self.threshold), np.float32(self.worst)
        for block, best in zip(self.vectors, scores, strict=True):
            np.matmul(seen, block.reshape(dimensions, -1), out=similarity.reshape(len(seen), -1))
            _kernels.best_runs(similarity, *limits, best)
        return scores.ravel()

    def pick(self, cells: Cells, panorama: Image, stations: Ints) -> list[Ints]:
        """Return a short list of places, and a longer one for a view that it does not settle.

        Each holds the best places, and the best place of each of the best stations. The second
        half keeps a crowd of near-duplicates from pushing out every rival.
        """
        ranked = np.argsort(-self.scores(cells, panorama)[: len(stations)])
        one_per_station = ranked[np.sort(np.unique(stations[ranked], return_index=True)[1])]
        lengths = self.length, self.widening * self.length
        return [np.union1d(ranked[:length], one_per_station[:length]) for length in lengths]


def build_shortlist(views: Image, cells: Cells, length: int) -> Shortlist:
    """Fit a space to whole sectors, and store every view's in it."""
    probes = [cells.describe(views[k], cells.width) for k in subsample(np.arange(len(views)))]
    sectors = np.vstack([_end_to_end(probe) for probe in probes])
    space = Eigenspace.fit(sectors, _DIMENSIONS)
    spreads = space.project(sectors).std(axis=0) + _TINY
    space = Eigenspace(space.mean, space.axes / spreads[:, None] ** _WHITENING)

    blocks = math.ceil(len(views) / _PLACES_AT_ONCE)
    shape = blocks, _DIMENSIONS, cells.columns // cells.width, _PLACES_AT_ONCE
    vectors = np.zeros(shape, dtype=np.float32)
    for place, view in enumerate(track(views, "Indexing")):
        block, position = divmod(place, _PLACES_AT_ONCE)
        vectors[block, :, :, position] = _short_vectors(space, cells.describe(view, cells.width)).T
    return Shortlist(space, vectors, length)


def _end_to_end(cell_vectors: Floats) -> Floats:
    """From (bands, sectors, length) to (sectors, bands × length)."""
    return np.hstack(list(cell_vectors))


def _short_vectors(space: Eigenspace, cell_vectors: Floats) -> Floats:
    points = space.project(_end_to_end(cell_vectors))
    return np.asarray(points / (np.linalg.norm(points, axis=1, keepdims=True) + _TINY))
