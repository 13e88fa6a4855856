"""MinWarping for a camera that may lean, or be partly covered.

MinWarping assumes that both views are level, and a few degrees of tilt mislead it. So the view
is first leant this way and that, at a low resolution, for as long as its fit improves.
"""

from __future__ import annotations

import math
from functools import cache

from labkit.geometry import Bools
from labkit.homing.columns import Resolution, Span, edges, log_greys, showing
from labkit.homing.min_warping import Warping, search
from labkit.panorama import Image, resize, tilt

Lean = tuple[float, float]  # pitch and roll, in degrees

COARSE = Resolution(columns=48, rows=16, scales=9)
FINE = Resolution(columns=120, rows=32, scales=17)
LEVEL: Lean = (0.0, 0.0)
_STRIDES_DEG = (4.0, 2.0)  # the climb ends within a degree of the best pitch and the best roll
_ROWS_PER_DEG = 1.0  # a taller view is shrunk first: it would cost time, and show no more


def level_and_search(
    snapshot: Image, view: Image, elevation_deg: Span, hidden: Bools | None, max_tilt_deg: float
) -> Warping:
    """The best search, with the view as it is or leant to lie level with the snapshot."""
    lean = find_lean(snapshot, view, elevation_deg, hidden, max_tilt_deg)
    pair = _Pair(snapshot, view, elevation_deg, hidden, FINE)
    # A coarse search may see a tilt where there is none, so the level view has its turn too.
    searches = [pair.search(each) for each in dict.fromkeys([LEVEL, lean])]
    return max(searches, key=lambda warping: warping.fit)


class _Pair:
    """A snapshot and a view at one resolution, ready to be compared at any lean."""

    def __init__(
        self,
        snapshot: Image,
        view: Image,
        elevation_deg: Span,
        hidden: Bools | None,
        resolution: Resolution,
    ) -> None:
        self.elevation_deg, self.resolution = elevation_deg, resolution
        self.snapshot_edges = edges(log_greys(self._shrunk(snapshot)), elevation_deg, resolution)
        self.view = self._shrunk(view)
        self.shows = showing(hidden, resolution.columns)

    def search(self, lean: Lean) -> Warping:
        """Search with the view leant by a pitch and a roll. Hidden columns lose their edges."""
        view = self.view if lean == LEVEL else tilt(self.view, self.elevation_deg, *lean)
        view_edges = edges(log_greys(view), self.elevation_deg, self.resolution)
        return search(self.snapshot_edges, view_edges * self.shows, self.resolution)

    def _shrunk(self, panorama: Image) -> Image:
        top_deg, bottom_deg = self.elevation_deg
        rows = min(len(panorama), math.ceil(_ROWS_PER_DEG * (top_deg - bottom_deg)))
        return resize(panorama, (rows, self.resolution.columns))


def find_lean(
    snapshot: Image, view: Image, elevation_deg: Span, hidden: Bools | None, max_tilt_deg: float
) -> Lean:
    """Step in pitch or in roll while that improves the fit, and then take shorter steps."""
    if not max_tilt_deg:
        return LEVEL
    pair = _Pair(snapshot, view, elevation_deg, hidden, COARSE)

    @cache
    def fit(lean: Lean) -> float:
        return pair.search(lean).fit

    best = LEVEL
    for stride in _STRIDES_DEG:
        while True:
            pitch, roll = best
            around = [(pitch + stride, roll), (pitch - stride, roll)]
            around += [(pitch, roll + stride), (pitch, roll - stride)]
            allowed = [lean for lean in around if math.hypot(*lean) <= max_tilt_deg]
            better = max([best, *allowed], key=fit)
            if better == best:
                break
            best = better
    return best
