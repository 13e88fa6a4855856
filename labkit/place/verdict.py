"""Whether to believe the best match: the confidence, and the reason for not knowing.

Some place always fits best, even for a view from off the map. So

    confidence = P(the match is true) × P(within the tolerance of this place | it is true)

The second factor is the probability of the places near the answer. The first is a logistic
regression on a few measures of the match. A view is known exactly when its confidence is high
enough.

A view that shows one whole scene is "elsewhere" if it fits no place well, and "ambiguous" if it
fits several that lie apart. Any other is "too hidden". A lens that is wholly covered by a picture
of a landscape cannot be told from being elsewhere, and a half-covered view from off the map may
get either reason.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy.special import expit

from labkit.belief import Reason
from labkit.geometry import Bools, Floats
from labkit.panorama import Image, is_blank, resize
from labkit.place.occlusion_chain import CLEAR, HIDDEN
from labkit.tags import saved_as

# Fitted once, by maximum likelihood, to about 5,000 queries from woodland, campus, hallway, arena
# and Seville together: on and off each map, and from clear to wholly covered.
_WEIGHTS = {
    "constant": -5.46,
    "evidence": 0.438,  # for the place answered
    "fit": 0.477,  # what that would be, if the whole view fitted as well as its clear part does
    "rivals": -0.881,  # the median for other places: a view that fits many is not recognised
    "look-alike": -0.179,  # what a wrong place can reach in this world
    # An occluder is foreign. A sector that belongs in this world, but not at this place, speaks
    # for a look-alike; the more so where look-alikes are strong, and where no cover can be blamed.
    "misfit": -0.023,
    "misfit in plain view": -0.092,
    "few stations": -5.31,  # a small map has few rivals to show up a poor match
}
# A map of only a few stations cannot measure what a look-alike reaches, so it leans on what is left
# unexplained. These were fitted to about 300 queries on maps of one to three places.
_TINY_MAP_WEIGHTS = {"constant": -0.62, "evidence": 0.33, "unexplained": -7.65}
_TINY_MAP = 5  # stations
_PROFILE_SHAPE = (12, 40)
_FAINTEST_PROFILE = 1e-2  # of the view's mean grey; it keeps a flat column from counting


@dataclass(frozen=True, eq=False)
class Match:
    """A view, and how it fits the place that is about to be answered.

    Attributes
    ----------
    image : array of shape (rows, columns)
        The view.
    evidence : float
        The place's log likelihood ratio.
    rivals : array of shape (stations,)
        The evidence for each other station that was matched in full, beyond the tolerance.
    share : float
        The probability of the places within the tolerance, supposing that the view is on the map.
    expected : float
        How many times likelier than usual those places were before this view.
    log_ratios : array of shape (bands, sectors, columns)
        How well each cell fits each of the place's.
    states : array of shape (sectors, state, columns)
        From `OcclusionChain.states`.
    featureless, typicality : arrays of shape (sectors,)
        Whether each sector is one grey, and how like the map at large it is.
    """

    image: Image
    evidence: float
    rivals: Floats
    share: float
    expected: float
    log_ratios: Floats
    states: Floats
    featureless: Bools
    typicality: Floats


class Judge(Protocol):
    """What turns evidence into probabilities, and a match into a verdict."""

    def temperature(self, best_evidence: float) -> float:
        """What to divide all evidence by, since the errors of neighbouring cells go together."""

    def judge(self, match: Match) -> tuple[float, Reason | None]:
        """The confidence, and why the view is not known; or None if it is."""


@saved_as("calibration")
@dataclass(frozen=True)
class Calibration:
    """The `Judge` of a robust map. Its first three fields are measured on the map's own views.

    Attributes
    ----------
    look_alike : float
        The evidence that a wrong place can reach in this world: that of the map's views in a
        mirror, which are made of the same things in an order that exists nowhere.
    typical : float
        The typicality that nearly all of the map's own sectors reach.
    stations : int
        How many the map has.
    weights : dict
        Of the logistic regression.
    least_evidence : float
        About the evidence of a view that fits nowhere, which is explained as wholly hidden.
    fewest_rivals : int
        With fewer than this, the rivals are mostly neighbours, and are not counted.
    softness : float
        The temperature is this times the root of the best evidence.
    most_expected : float
        A tracker's expectation multiplies the odds by this at most, or it would outlive the map.
    known_from : float
        The confidence from which a view is known.
    whole_agreement, whole_sum, most_featureless : float
        A view is uncovered if its `column_agreement` reaches the first, or does the second when
        the share that is of the map's world is added; unless more than the third is featureless.
    """

    look_alike: float
    typical: float
    stations: int
    weights: dict[str, float] = field(repr=False)
    least_evidence: float = -7.3
    fewest_rivals: int = 8
    softness: float = 0.45
    most_expected: float = 10.0
    known_from: float = 0.7
    whole_agreement: float = 0.6
    whole_sum: float = 1.15
    most_featureless: float = 0.3

    @classmethod
    def of(cls, look_alike: float, typical: float, stations: int) -> Calibration:
        """Return the calibration of a map with these measurements."""
        weights = _TINY_MAP_WEIGHTS if stations <= _TINY_MAP else _WEIGHTS
        return cls(look_alike, typical, stations, dict(weights))

    def temperature(self, best_evidence: float) -> float:
        """Return what to divide all evidence by, given the `best_evidence` for any place."""
        return max(self.softness * math.sqrt(max(best_evidence, 0)), 1.0)

    def judge(self, match: Match) -> tuple[float, Reason | None]:
        """Return the confidence in a `match`, and why it is not known; or None if it is."""
        uncovered = self._uncovered(match)
        measures = self._measures(match, uncovered)
        log_odds = sum(weight * measures[name] for name, weight in self.weights.items())
        # Earlier views may stand in for what is hidden, but may not overrule what shows.
        log_odds += math.log(min(match.expected, 1 if uncovered else self.most_expected))
        true_match = float(expit(log_odds))

        confidence = true_match * match.share
        if confidence >= self.known_from:
            return confidence, None
        if not uncovered:
            return confidence, "too hidden"
        return confidence, "ambiguous" if match.share < true_match else "elsewhere"

    def _measures(self, match: Match, uncovered: bool) -> dict[str, float]:
        """What the regression sees; `_WEIGHTS` explains each."""
        clear = match.states[:, CLEAR]
        fit = (clear * match.log_ratios).sum() / max(clear.sum(), 1.0) * len(clear)
        enough_rivals = len(match.rivals) >= self.fewest_rivals
        rivals = float(np.median(match.rivals)) if enough_rivals else self.least_evidence
        look_alike = max(self.look_alike, 0.0)
        unexplained = self._unexplained(match)
        misfit = look_alike * unexplained
        return {
            "constant": 1.0,
            "evidence": self._root(match.evidence),
            "fit": self._root(fit),
            "rivals": self._root(rivals),
            "look-alike": math.sqrt(look_alike),
            "unexplained": unexplained,
            "misfit": misfit,
            "misfit in plain view": misfit if uncovered else 0.0,
            "few stations": 1 / self.stations,
        }

    def _root(self, evidence: float) -> float:
        """Evidence scatters in proportion to its root, as a count does, so roots compare fairly."""
        return math.sqrt(max(evidence - self.least_evidence, 0))

    def _unexplained(self, match: Match) -> float:
        """The share of the view that is typical of the map, and yet does not match this place."""
        hidden = match.states[:, HIDDEN].sum(axis=1)
        return float(np.mean(hidden * (match.typicality > self.typical) * ~match.featureless))

    def _uncovered(self, match: Match) -> bool:
        """Whether the view shows one whole scene, be it of this world or another."""
        if is_blank(match.image) or match.featureless.mean() > self.most_featureless:
            return False
        matched = 1 - float(match.states[:, HIDDEN].sum(axis=1).mean())
        of_this_world = matched + self._unexplained(match)
        agreement = column_agreement(match.image)
        return agreement >= self.whole_agreement or of_this_world + agreement >= self.whole_sum


def column_agreement(image: Image) -> float:
    """How alike a view's columns are from top to bottom, from 0 to 1.

    A whole scene has its sky or ceiling above and its ground below, all the way round. A cover
    breaks that.
    """
    columns = resize(image, _PROFILE_SHAPE)
    profiles = columns - columns.mean(axis=0)
    profiles /= np.linalg.norm(profiles, axis=0) + _FAINTEST_PROFILE * columns.mean()
    return float(np.linalg.norm(profiles.mean(axis=1)))
