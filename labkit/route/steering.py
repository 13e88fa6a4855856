"""Rules that turn a scan's scores into a turn."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from labkit.errors import check_range
from labkit.geometry import Floats, wrap_deg
from labkit.tags import saved_as

# Chosen by trial on each Seville ant's first route, for all four comparison models together.
SOFTNESS = 0.5
# In a wide scan two peaks may lie far apart, and between them is the wrong way for both.
PEAK_DEG = 90.0


def best_direction(offsets_deg: Floats, scores: Floats) -> float | None:
    """The best score wins, and among equals the smallest turn. None if all are equal."""
    best = offsets_deg[scores == scores.max()]
    if len(best) == len(scores) > 1:
        return None
    return float(best[np.abs(best).argmin()])


def mean_direction(offsets_deg: Floats, weights: Floats) -> float | None:
    """The weighted mean of angles, or None if they cancel out or have no weight.

    Within a half circle this is the plain mean. Beyond that, the plain mean of 170° and -170° would
    be 0°, so the angles are first measured from the direction of their summed vectors.
    """
    resultant = complex(weights @ np.exp(1j * np.radians(offsets_deg)))
    total = weights.sum()
    if abs(resultant) <= 1e-9 * total:
        return None
    centre_deg = math.degrees(cmath.phase(resultant))
    return wrap_deg(centre_deg + float(weights @ wrap_deg(offsets_deg - centre_deg) / total))


def softmax_direction(
    offsets_deg: Floats, scores: Floats, temperature: float, peak_deg: float
) -> float | None:
    """The mean of the directions within `peak_deg` of the best, weighted by a softmax.

    A direction that scores `temperature` less than the best has 1/e of its weight.
    """
    best = scores.argmax()
    near_best = np.abs(wrap_deg(offsets_deg - offsets_deg[best])) <= peak_deg
    return mean_direction(offsets_deg, near_best * np.exp((scores - scores[best]) / temperature))


@saved_as("soft-steering")
@dataclass(frozen=True)
class SoftSteering:
    """A rule for scores on any scale: a clear peak is followed, and a vague scan goes straighter.

    Attributes
    ----------
    softness : float
        The softmax's temperature, in standard deviations of the scan's scores. At 0 the best
        score wins.
    peak_deg : float
        Only directions this near the best are averaged.
    """

    softness: float = SOFTNESS
    peak_deg: float = PEAK_DEG

    def __post_init__(self) -> None:
        check_range("softness", self.softness, 0)

    def __call__(self, offsets_deg: Floats, scores: Floats) -> float | None:
        if self.softness == 0 or scores.min() == scores.max():
            return best_direction(offsets_deg, scores)
        temperature = self.softness * float(scores.std())
        return softmax_direction(offsets_deg, scores, temperature, self.peak_deg)
