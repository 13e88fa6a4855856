"""MinWarping: the move on level ground that best explains how one view differs from another.

Suppose that home lies in the direction α, and that the snapshot was taken after a turn of ψ.
A column of the view that lies x from α is seen from home a further y away from α, where x and
y have the same sign and |x + y| < 180°. By the sine rule, it is magnified there by

    σ = sin(x + y) / sin(x).

How far a column moves depends on how far away it is, which nobody knows. So each column takes
whichever y suits it best, and the move with the least total distance wins:

    total(α, ψ) = Σ over x of the least, over y, of D[σ(x, y), α + x, α + x + y + ψ].

Phase 1 fills in D for every pair of columns at every magnification, and phase 2 adds up the
totals. For the edges a and b in one band of height of two columns,

    d = Σ|a − b| / Σ(|a| + |b|),    and    D = 1 − the mean over the bands of (1 − d)³.

The bands and the cube are labkit's own. A hidden band matches nothing well, and the cube makes
all poor matches nearly equal, so it has next to no say. `plain_search` has both phases in NumPy.

This file describes a view's columns, searches, levels a view that leans, and last asks whether the
way between two views is open.

Reference: Möller, Horst and Fleer (2014), "Illumination Tolerance for Visual Navigation with
the Holistic Min-Warping Method", Robotics 3(1), 22-67, doi:10.3390/robotics3010022.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from labkit.geometry import Bools, Floats, Ints, bearing_deg, unit_vectors, wrap_deg
from labkit.homing import _kernels
from labkit.homing.plain_search import UNLIKE
from labkit.panorama import Image, azimuths_deg, resize, tilt

# What MinWarping compares: a panorama's columns, reduced to edges and magnified.

Span = tuple[float, float]

BANDS = 4  # a column is compared in this many stretches, so that one may be hidden
STEEPEST_DEG = 60.0  # steeper rows show the tripod, or ceiling that does not move with the walls
_BLACK = 0.2  # this share of the mean grey is added before the logarithm, to quieten dark noise
_SIDEWAYS = 0.5  # the weight of differences to the side, which stretch as the camera moves
_BLUR = 0.2  # the share that a pixel takes from each neighbour, so that near misses still match


@dataclass(frozen=True)
class Resolution:
    """How finely two views are compared. `rows` is a multiple of 8, and `scales` is odd."""

    columns: int
    rows: int
    scales: int
    most_magnified: float = 3.0  # across a room, a wall may well come three times as near

    @property
    def magnifications(self) -> Floats:
        """From 1 / `most_magnified` to `most_magnified` in equal ratios, with 1 in the middle."""
        return np.geomspace(1 / self.most_magnified, self.most_magnified, self.scales)


def usable_span(elevation_deg: Span) -> Span:
    """The part of a view that is compared."""
    top_deg, bottom_deg = elevation_deg
    return min(top_deg, STEEPEST_DEG), max(bottom_deg, -STEEPEST_DEG)


def showing(hidden: Bools | None, columns: int) -> Bools:
    """Which of this many columns are mostly in the clear. At least the clearest one is."""
    if hidden is None:
        return np.ones(columns, dtype=bool)
    shares = resize(hidden[None], (1, columns))[0]
    return np.asarray(shares <= max(0.5, shares.min()))


def log_greys(panorama: Image) -> Image:
    """The logarithms of a view's greys, whose differences ignore the exposure, slightly blurred."""
    image = panorama.clip(min=0)
    image = np.log(image + _BLACK * np.fmax(image, 0).mean() + np.finfo(np.float32).tiny)
    beside = np.roll(image, 1, axis=1) + np.roll(image, -1, axis=1)
    return np.asarray((1 - 2 * _BLUR) * image + _BLUR * beside)


def edges(image: Image, elevation_deg: Span, resolution: Resolution) -> Image:
    """Each column's differences with height and to the side: (scales, bands, edges, columns).

    Of two views, the one that sees a thing from further off is magnified to match the other. So
    a view is left as it is at each of the resolution's magnifications that is below 1.
    """
    weights, unseen = _row_weights(len(image), elevation_deg, resolution), np.isnan(image)
    rows = weights @ np.nan_to_num(image)
    if unseen.any():
        rows[weights @ unseen.astype(np.float32) > 0] = np.nan
    upward = rows[:, :-1] - rows[:, 1:]
    between = (rows[:, :-1] + rows[:, 1:]) / 2
    leftward = (np.roll(between, 1, axis=2) - np.roll(between, -1, axis=2)) / 2
    both = np.stack([upward, _SIDEWAYS * leftward], axis=2)
    both[np.isnan(both)] = 0  # beside an unseen pixel there is no edge
    return both.reshape(resolution.scales, BANDS, -1, resolution.columns)


@lru_cache(maxsize=32)
def _row_weights(old_rows: int, elevation_deg: Span, resolution: Resolution) -> Image:
    """Matrices (scales, new rows + 1, old rows) that magnify a column about the horizon.

    A point at height h and distance r is seen at tan(elevation) = h / r. So from σ times as near,
    it is seen at σ tan(elevation). Beyond the view's top and bottom, its edge rows are repeated.
    """
    from scipy.ndimage import convolve1d

    top_deg, bottom_deg = elevation_deg
    borders = np.radians(np.linspace(*usable_span(elevation_deg), resolution.rows + 2))
    magnifications = np.maximum(resolution.magnifications, 1)
    sources_deg = np.degrees(np.arctan(np.tan(borders) / magnifications[:, None]))
    source_rows = (top_deg - sources_deg) / (top_deg - bottom_deg) * old_rows

    # Each new row is the mean of the old ones, by how much of each lies between its borders.
    lowest, highest = np.arange(old_rows, dtype=float), np.arange(old_rows) + 1.0
    lowest[0], highest[-1] = -np.inf, np.inf
    overlaps = np.diff(np.clip(source_rows[..., None], lowest, highest), axis=1)
    weights = overlaps / overlaps.sum(axis=2, keepdims=True)
    blurred = convolve1d(weights, [_BLUR, 1 - 2 * _BLUR, _BLUR], axis=1, mode="nearest")
    return np.asarray(blurred, dtype=np.float32)


# The search, and what its outcome says of the move.

_FAINT = 0.06  # added above and below in d, so that two bare bands are no match
_NEARLY_AS_GOOD = 0.1  # of the way from the best direction's fit down to the average one's
_SAME_PEAK_DEG = 60.0  # a good direction further than this from the best is a rival, not a part
_COST_PER_DEG = 0.002  # of two matches that are nearly as good, the nearer counts as parallax
_LEAD_BY_CHANCE = 0.15  # the best turn's usual lead over the others, between unrelated views
_CLEAR_LEAD = 0.55  # its usual lead between clear views of one place


@dataclass(frozen=True, eq=False)
class Warping:
    """The outcome of a search. Turns and directions are counted in columns, to the right.

    distances: D[scale, column of the view, column of the snapshot], from 0 to `UNLIKE`.
    scale_of: the scale that goes with each x and y; see `scale_table`.
    fits: for each [turn ψ, direction α], the mean of 1 − D over the columns' best matches.
    """

    distances: NDArray[np.uint8]
    scale_of: Ints
    fits: Floats

    @property
    def fit(self) -> float:
        """How well the best move explains the view, from 0 to 1."""
        return float(self.fits.max())

    @property
    def best_move(self) -> tuple[int, int]:
        """The turn ψ and the direction α with the best fit."""
        return divmod(int(self.fits.argmax()), len(self.fits))

    def confidence(self) -> float:
        """From 0 to 1, by the share of the best fit that a typical wrong turn does not reach."""
        typical = float(np.median(self.fits.max(axis=1)))
        lead = 1 - typical / self.fit if self.fit else 0.0
        return float(np.interp(lead, (_LEAD_BY_CHANCE, _CLEAR_LEAD), (0, 1)))

    def bearing_deg(self) -> float:
        """The left turn that faces home: the centre of the peak in the fits."""
        fits = self.fits.max(axis=0)
        directions_deg = azimuths_deg(len(fits))
        shortfalls = (fits.max() - fits) / max(fits.max() - fits.mean(), np.finfo(float).tiny)
        weights = np.exp(-shortfalls / _NEARLY_AS_GOOD)
        from_best_deg = wrap_deg(directions_deg - directions_deg[fits.argmax()])
        weights[np.abs(from_best_deg) > _SAME_PEAK_DEG] = 0
        return float(bearing_deg(weights @ unit_vectors(directions_deg)))

    def rotation_deg(self) -> float:
        """The left turn from the snapshot to the view."""
        return wrap_deg(-peak_deg(self.fits.max(axis=1)))

    def parallax_deg(self) -> float:
        """The mean of |y| in the best move. A column counts by how far its match stands out."""
        columns = len(self.fits)
        turn, direction = self.best_move
        i = np.arange(columns)[:, None]
        y = np.arange(columns)[None, :]
        scales = self.scale_of[(i - direction) % columns, y]
        likeness = 1 - self.distances[scales, i, (i + y + turn) % columns] / UNLIKE
        allowed = np.where(scales >= 0, likeness, 0)
        sizes_deg = np.abs(wrap_deg(y * 360 / columns))
        moves_deg = sizes_deg[0, (allowed - _COST_PER_DEG * sizes_deg).argmax(axis=1)]
        # The high power keeps hidden columns, which match anywhere a little, out of the mean.
        weights = np.maximum(allowed.max(axis=1) - likeness.mean(axis=1), 0) ** 4
        return float(np.average(moves_deg, weights=weights)) if weights.any() else 0.0


def peak_deg(scores: Floats) -> float:
    """The angle of the top of a parabola through the highest score and its two neighbours.

    The scores are evenly spaced round the circle, and the first is at 0°.
    """
    highest = int(scores.argmax())
    before, best, after = scores.take([highest - 1, highest, highest + 1], mode="wrap")
    curvature = 2 * best - before - after
    offset = (after - before) / (2 * curvature) if curvature else 0.0
    return float(wrap_deg((highest + offset) * 360 / len(scores)))


def search(snapshot_edges: Image, view_edges: Image, resolution: Resolution) -> Warping:
    """Try every move between two views, given as `edges` describes them."""
    # Where the snapshot sees a thing σ times as large, the view is magnified by σ, and where
    # it sees it smaller, the snapshot is magnified by 1 / σ: its scales run the other way.
    reversed_scales = np.ascontiguousarray(snapshot_edges[::-1])
    distances = _kernels.compare_columns(view_edges, reversed_scales, _FAINT)
    scale_of = scale_table(resolution)
    totals = _kernels.sum_best_matches(distances, scale_of)
    return Warping(distances, scale_of, fits=1 - totals / (UNLIKE * resolution.columns))


@cache
def scale_table(resolution: Resolution) -> Ints:
    """The nearest of the magnifications to σ for each [x, y], or -1 for an impossible move."""
    angles = np.radians(wrap_deg(np.arange(resolution.columns) * 360 / resolution.columns))
    x, y = np.meshgrid(angles, angles, indexing="ij")
    moves = (x * y > 0) & (np.abs(x + y) < np.pi)
    magnification = np.ones_like(x)
    magnification[moves] = np.sin(x + y)[moves] / np.sin(x)[moves]

    middle = resolution.scales // 2
    steps = np.rint(middle * np.log(magnification) / np.log(resolution.most_magnified))
    possible = (moves | (y == 0)) & (np.abs(steps) <= middle)
    return np.where(possible, middle + steps, -1).astype(np.int64)


# MinWarping for a camera that may lean, or be partly covered.
#
# MinWarping assumes that both views are level, and a few degrees of tilt mislead it. So the view
# is first leant this way and that, at a low resolution, for as long as its fit improves.
# `sight.levelling` will not do here: far from home, walls that come nearer also rise in the view,
# which it takes for a tilt. With it, a hallway's vectors were three times as far off at 11°.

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
    search_at = _searcher(snapshot, view, elevation_deg, hidden, FINE)
    # A coarse search may see a tilt where there is none, so the level view has its turn too.
    return max(search_at(LEVEL), search_at(lean), key=lambda warping: warping.fit)


def find_lean(
    snapshot: Image, view: Image, elevation_deg: Span, hidden: Bools | None, max_tilt_deg: float
) -> Lean:
    """Step in pitch or in roll while that improves the fit, and then take shorter steps."""
    if not max_tilt_deg:
        return LEVEL
    search_at = _searcher(snapshot, view, elevation_deg, hidden, COARSE)
    best = LEVEL
    for stride in _STRIDES_DEG:
        while True:
            pitch, roll = best
            around = [(pitch + stride, roll), (pitch - stride, roll)]
            around += [(pitch, roll + stride), (pitch, roll - stride)]
            allowed = [lean for lean in around if math.hypot(*lean) <= max_tilt_deg]
            better = max([best, *allowed], key=lambda lean: search_at(lean).fit)
            if better == best:
                break
            best = better
    return best


def _searcher(
    snapshot: Image, view: Image, elevation_deg: Span, hidden: Bools | None, resolution: Resolution
) -> Callable[[Lean], Warping]:
    """A function that searches with the view leant by a pitch and a roll, and keeps its answers."""
    most_rows = math.ceil(_ROWS_PER_DEG * (elevation_deg[0] - elevation_deg[1]))
    snapshot = resize(snapshot, (min(len(snapshot), most_rows), resolution.columns))
    view = resize(view, (min(len(view), most_rows), resolution.columns))
    snapshot_edges = edges(log_greys(snapshot), elevation_deg, resolution)
    shows = showing(hidden, resolution.columns)  # hidden columns lose their edges

    @cache
    def search_at(lean: Lean) -> Warping:
        leant = view if lean == LEVEL else tilt(view, elevation_deg, *lean)
        view_edges = edges(log_greys(leant), elevation_deg, resolution)
        return search(snapshot_edges, view_edges * shows, resolution)

    return search_at


# Whether anything stands between two views, judged from the views alone.

# Each limit was set so as to pass about 97% of the open edges of grids in arenas and hallways.
_LEAST_CONFIDENCE = 0.1
_LEAST_END_FIT = 0.7  # as a share of the whole view's fit
_MOST_ASTRAY_DEG = 30.0
CLOSE_DEG = 8.0  # views with less parallax than this are too close for a wall, or to steer by


def looks_open(warping: Warping, expected_bearing_deg: float | None = None) -> bool:
    """Whether the straight way from the view to the snapshot looks free.

    Across a wall the two views share nothing, or seem to lie in some other direction than the
    map says. Across a smaller obstacle they share much, but not what lies straight ahead and
    behind: the obstacle is ahead in the first, and behind in the second.
    """
    if warping.confidence() < _LEAST_CONFIDENCE:
        return False
    if warping.parallax_deg() < CLOSE_DEG:
        return True
    if expected_bearing_deg is not None:
        astray_deg = wrap_deg(warping.bearing_deg() - expected_bearing_deg)
        if abs(astray_deg) > _MOST_ASTRAY_DEG:
            return False
    return _end_fit(warping) >= _LEAST_END_FIT * warping.fit


def _end_fit(warping: Warping) -> float:
    """How well the columns straight ahead match, or those straight behind if they do better.

    Neither moves. Those ahead can only grow, and those behind can only shrink.
    """
    scales, columns, _ = warping.distances.shape
    turn, ahead = warping.best_move
    grown, shrunk = warping.distances[scales // 2 :], warping.distances[: scales // 2 + 1]
    nearby = np.array([-1, 0, 1])
    fits = []
    for centre, planes in (ahead, grown), (ahead + columns // 2, shrunk):
        i = (centre + nearby[:, None]) % columns
        j = (i + turn + nearby) % columns
        fits.append(1 - planes[:, i, j].min(axis=(0, 2)).mean() / UNLIKE)
    return float(max(fits))
