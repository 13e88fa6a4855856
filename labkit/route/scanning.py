"""Looking left and right, and choosing a turn: the visual compass."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from labkit.adapters import AnyModel
from labkit.errors import InputError, check_range
from labkit.geometry import Floats, wrap_deg
from labkit.panorama import Image, as_panorama, is_blank
from labkit.protocols import Familiarity
from labkit.route.steering import best_direction

Steering = Callable[[Floats, Floats], float | None]  # from offsets and scores to a turn

_FINEST_STEP_DEG = 0.05  # 7,200 directions round the circle, more than a panorama has columns

# The two levels of familiarity are in standard deviations above chance. They were chosen on the
# ants' first routes in Seville, with boosting and with perfect memory.
UNFAMILIAR = 1.0  # the search starts when the recent scans average no more than this
CONVINCING = 2.2  # a direction met on the spiral must reach this to be tried
_CHANCE_PERCENTILE = 90  # not the very best score, since a lone landmark fits any decoy somewhere
_DECOY_WAVES = 3  # round the panorama; an odd number, so that no corridor's symmetry survives
_DECOY_STRETCH_DEG = 18.0  # nearly the most that three waves can shift without folding the view


@dataclass(frozen=True, eq=False)
class Scan:
    """How familiar each direction looks, and the turn chosen.

    Attributes
    ----------
    offsets_deg, scores : arrays of shape (directions,)
        Each left turn that was tried, and its familiarity.
    confidence : float
        How far the best score stands above the model's `boundary` (0 for the paper's classifier),
        or above the scan's mean if it has none. It is in the units of the scores, and 0 if there is
        no turn. The default model gives the probability that the view is from its route instead.
    turn_deg : float or None
        Left is positive. It is None when no direction is familiar.
    at_end, arrived, doubt
        Always false, or 0, for a scan of a single view, which cannot tell; see `Guidance`.
    """

    offsets_deg: Floats
    scores: Floats
    confidence: float
    turn_deg: float | None
    at_end: bool = field(default=False, kw_only=True)
    arrived: bool = field(default=False, kw_only=True)
    doubt: int = field(default=0, kw_only=True)

    def __repr__(self) -> str:
        turn = "no turn" if self.turn_deg is None else f"turn {self.turn_deg:+.1f}°"
        return f"Scan({len(self.scores)} directions, {turn}, confidence {self.confidence:.3g})"

    def familiarity(self, model: Familiarity, view: Image) -> float:
        """How far the best score stands above what a view from nowhere would get.

        Every `model` scores on a scale of its own, so no fixed score means "unfamiliar". Instead it
        is also shown a decoy, which has this `view`'s light and clutter but was never seen in
        training. The decoy's scores show what chance looks like, and their spread is the unit.
        """
        if self.turn_deg is None:
            return 0.0
        # The copy keeps the decoy out of a model that remembers its last query.
        chance = np.asarray(copy.copy(model).scores(_decoy(view), self.offsets_deg))
        lead = float(self.scores.max() - np.percentile(chance, _CHANCE_PERCENTILE))
        return lead / max(float(chance.std()), float(np.finfo(np.float32).tiny))


def scan(
    model: Familiarity,
    panorama: ArrayLike,
    scan_deg: float = 60,
    step_deg: float = 5,
    *,
    steer: Steering | None = None,
) -> Scan:
    """Score the view in several directions, and choose a turn.

    Parameters
    ----------
    model : Familiarity
        From `lk.train`, or your own object with `scores(panorama, offsets_deg)`.
    panorama : array of shape (rows, columns)
        What the camera sees.
    scan_deg : float
        How far to look to each side, in degrees; 180 is the full circle.
    step_deg : float
        Degrees between the directions.
    steer : callable, optional
        `steer(offsets_deg, scores)` returns a left turn or None, in place of the model's own rule.
        With neither, the best score wins.

    Returns
    -------
    Scan

    References
    ----------
    Baddeley, Graham, Philippides and Husbands, "Route Learning Through Classification",
    section 2.3, which gives the defaults.

    Examples
    --------
    A robot that has turned 30° left of a view that it knows should turn 30° right.

    >>> import labkit as lk
    >>> view = lk.worlds.arena().view(lk.Pose(1.5, 1.0))
    >>> model = lk.train(lk.Recording([view]), "perfect-memory")
    >>> round(lk.scan(model, lk.panorama.turn(view, 30)).turn_deg)
    -30
    """
    adapted, offsets_deg = AnyModel(model), scan_offsets(scan_deg, step_deg)
    return scan_at(adapted, adapted.sees(as_panorama(panorama)), offsets_deg, steer)


def scan_at(model: AnyModel, view: Image, offsets_deg: Floats, steer: Steering | None) -> Scan:
    """`scan`, in these directions."""
    if model.scan:
        own: Scan = model.scan(view, offsets_deg)
        if steer is None or own.turn_deg is None:
            return own
        return replace(own, turn_deg=_checked(steer(offsets_deg, own.scores)))
    scores = np.asarray(model.scores(view, offsets_deg), dtype=np.float64)
    if scores.shape != offsets_deg.shape or not np.isfinite(scores).all():
        raise InputError(f"The model must give {len(offsets_deg)} finite scores, one per offset.")
    steer = steer or model.steer or best_direction
    turn_deg = None if is_blank(view) else _checked(steer(offsets_deg, scores))
    if turn_deg is None:
        return Scan(offsets_deg, scores, confidence=0.0, turn_deg=None)
    baseline = scores.mean() if model.boundary is None else model.boundary
    confidence = max(float(scores.max() - baseline), 0.0)
    return Scan(offsets_deg, scores, confidence, turn_deg)


def _checked(turn_deg: float | None) -> float | None:
    if turn_deg is None:
        return None
    check_range("The steering rule's turn", float(turn_deg), -360, 360)
    return wrap_deg(float(turn_deg))


def scan_offsets(scan_deg: float, step_deg: float) -> Floats:
    """Multiples of `step_deg` within ±`scan_deg`, with straight behind counted once."""
    check_range("scan_deg", scan_deg, 0, 180)
    check_range("step_deg", step_deg, _FINEST_STEP_DEG, 180)
    steps = int(scan_deg / step_deg + 1e-9)
    offsets_deg = np.arange(-steps, steps + 1) * float(step_deg)
    return offsets_deg[offsets_deg < 180 - 1e-6]


def _decoy(view: Image) -> Image:
    """The view's mirror image, stretched unevenly so that even a symmetric scene changes."""
    columns = view.shape[1]
    column = np.arange(columns)
    wave = np.sin(2 * np.pi * _DECOY_WAVES * column / columns)
    source = (column + wave * _DECOY_STRETCH_DEG / 360 * columns).astype(int) % columns
    return np.ascontiguousarray(view[:, ::-1][:, source])
