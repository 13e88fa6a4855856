"""Whether the views round a spot are the snapshot's own, and not those of a place like it.

Home vectors also lead to a look-alike, such as the same door in another corridor. One view cannot
tell its other pictures from things that are in the way at home. Several can: what is in the way
moves, and uncovers the snapshot part by part, while a look-alike differs in the same parts always.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from labkit.geometry import Floats
from labkit.homing.min_warping import Span, log_greys
from labkit.panorama import Image, resize, turn
from labkit.sight.describing import small
from labkit.sight.levelling import find_tilt, levelled

_BANDS, _SECTORS, _PATCH = 8, 30, 6  # a view is compared in square patches of so many pixels
_SHAPE = _BANDS * _PATCH, _SECTORS * _PATCH
_FAINT = 0.01  # edges weaker than this, in log grey, count for little
_LEEWAY = 0.1  # a patch differs if it is this much more like the last view than like the snapshot

# Each limit is a share of the snapshot's detail. They were chosen on worlds from seed 100 up.
_PLAINLY_SEEN = 0.92  # with this much seen again, nothing more is asked
_LEAST_SEEN, _MOST_DIFFERING = 0.6, 0.015  # otherwise both must hold, after enough looks
LOOKS = 10  # by now an occluder that moves has uncovered nearly everything


class Resemblance:
    """Gathers, patch by patch, how like a snapshot the views from one spot are."""

    def __init__(self, snapshot: Image, elevation_deg: Span) -> None:
        self.looks = 0
        self._snapshot, self._span = snapshot, elevation_deg
        self._snapshot_edges, self._unseen = _edges(snapshot), np.isnan(resize(snapshot, _SHAPE))
        self._detail = _likeness(self._snapshot_edges, self._snapshot_edges)
        self._seen = self._steady = np.zeros_like(self._detail)
        self._last_edges = np.zeros_like(self._snapshot_edges)

    def add(self, view: Image, rotation_deg: float) -> None:
        """Take in a view that is turned `rotation_deg` to the left of the snapshot."""
        tilt_rows = find_tilt(small(view), small(self._snapshot), rotation_deg)
        aligned = resize(turn(levelled(view, tilt_rows, self._span), -rotation_deg), _SHAPE)
        edges = _edges(np.where(self._unseen, np.nan, aligned))
        self._seen = np.maximum(self._seen, _likeness(self._snapshot_edges, edges))
        self._steady = np.maximum(self._steady, _likeness(self._last_edges, edges))
        self._last_edges, self.looks = edges, self.looks + 1

    @property
    def is_home(self) -> bool:
        """Whether the views so far show that this is the snapshot's spot."""
        detail = self._detail.sum()
        seen = self._seen.sum() / detail
        differing = (np.minimum(self._steady, self._detail) - self._seen - _LEEWAY).clip(min=0)
        # Something may have been put down on one side of home, so the better half is judged.
        sectors = np.tile(differing.sum(axis=0), 2)
        in_better_half = sliding_window_view(sectors, _SECTORS // 2).sum(axis=1).min()
        consistent = seen >= _LEAST_SEEN and in_better_half <= _MOST_DIFFERING * detail / 2
        return bool(seen >= _PLAINLY_SEEN or (self.looks >= LOOKS and consistent))


def _edges(panorama: Image) -> Floats:
    """The differences of log grey, downward and sideways: (2, rows, columns)."""
    image = log_greys(resize(panorama, _SHAPE))
    sideways = (np.roll(image, 1, axis=1) - np.roll(image, -1, axis=1)) / 2
    return np.asarray(np.nan_to_num([np.gradient(image, axis=0), sideways]))


def _likeness(first: Floats, second: Floats) -> Floats:
    """The correlation of the edges in each patch, at its best within a pixel: (bands, sectors)."""

    def in_patches(values: Floats) -> Floats:
        return np.asarray(values.reshape(2, _BANDS, _PATCH, _SECTORS, _PATCH).sum(axis=(0, 2, 4)))

    def length(edges: Floats) -> Floats:
        return np.asarray(np.sqrt(in_patches(edges**2) + (_PATCH * _FAINT) ** 2))

    shifts = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
    shifted = [np.roll(second, shift, axis=(1, 2)) for shift in shifts]
    products = [in_patches(first * each) / length(each) for each in shifted]
    return np.asarray(np.max(products, axis=0) / length(first))
