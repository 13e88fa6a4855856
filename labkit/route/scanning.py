"""Looking left and right, and choosing a turn."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_range
from labkit.geometry import Floats, wrap_deg
from labkit.panorama import as_panorama, is_blank
from labkit.protocols import Familiarity

Steering = Callable[[Floats, Floats], float | None]


@dataclass(frozen=True, eq=False)
class Scan:
    """How familiar each direction looks, and the turn chosen.

    turn_deg: left positive; None when no direction is familiar, and then `confidence` is 0.
    confidence: in the units of the scores. It is how far the best score stands above the
        model's `boundary` (0 for the paper's classifier), or else above the scan's mean.
    """

    offsets_deg: Floats
    scores: Floats
    confidence: float
    turn_deg: float | None

    def __repr__(self) -> str:
        turn = "no turn" if self.turn_deg is None else f"turn {self.turn_deg:+.1f}°"
        return f"Scan({len(self.scores)} directions, {turn}, confidence {self.confidence:.3g})"


def scan(
    model: Familiarity,
    panorama: ArrayLike,
    scan_deg: float = 60,
    step_deg: float = 5,
    *,
    steer: Steering | None = None,
) -> Scan:
    """Score every `step_deg` out to ±`scan_deg`. `steer` replaces the model's own steering rule."""
    image, offsets_deg = as_panorama(panorama), scan_offsets(scan_deg, step_deg)
    if not hasattr(model, "scores"):
        raise InputError(f"model needs a scores(panorama, offsets_deg) method; got {model!r}.")
    scores = np.asarray(model.scores(image, offsets_deg), dtype=np.float64)
    if scores.shape != offsets_deg.shape or not np.isfinite(scores).all():
        raise InputError(f"The model must give {len(offsets_deg)} finite scores, one per offset.")
    rule = steer or getattr(model, "steer", None) or best_direction
    turn_deg = None if is_blank(image) else rule(offsets_deg, scores)
    if turn_deg is None:
        return Scan(offsets_deg, scores, 0.0, None)
    check_range("The steering rule's turn", float(turn_deg), -360, 360)
    baseline = getattr(model, "boundary", scores.mean())
    return Scan(
        offsets_deg, scores, max(float(scores.max() - baseline), 0), wrap_deg(float(turn_deg))
    )


def scan_offsets(scan_deg: float, step_deg: float) -> Floats:
    """Multiples of `step_deg` within ±`scan_deg`, with straight behind counted once."""
    check_range("scan_deg", scan_deg, 0, 180)
    check_range("step_deg", step_deg, 0.05, 180)
    steps = int(scan_deg / step_deg + 1e-9)
    offsets_deg = np.arange(-steps, steps + 1) * float(step_deg)
    return offsets_deg[offsets_deg < 180 - 1e-6]


def best_direction(offsets_deg: Floats, scores: Floats) -> float | None:
    """The best score wins, and among equals the smallest turn. None if all are equal."""
    best = offsets_deg[scores == scores.max()]
    return None if len(best) == len(scores) > 1 else float(best[np.abs(best).argmin()])


def mean_direction(offsets_deg: Floats, weights: Floats) -> float | None:
    """The weighted mean of angles, or None if they cancel out or have no weight.

    Within a half circle this is the plain mean. Beyond that, the plain mean of 170° and -170° would
    be 0°, so the angles are first measured from the direction of their summed vectors.
    """
    resultant, total = complex(weights @ np.exp(1j * np.radians(offsets_deg))), weights.sum()
    if abs(resultant) <= 1e-9 * total:
        return None
    centre_deg = math.degrees(cmath.phase(resultant))
    return wrap_deg(centre_deg + float(weights @ wrap_deg(offsets_deg - centre_deg) / total))
