"""`method="boost"`: the classifier of `paper.py`, trained and steered to arrive more often.

It departs from the paper in five ways.

1. Negatives lie all round, and are heavier the further they face from the route. Scores then slope
   toward the route's direction, even when that lies outside the scan.
2. Views are warped as if taken a step aside, and labelled to turn back. That gives a single pass
   some of a corridor's pull.
3. There are many hasty stumps on small features, so that no single near object decides.
4. It steers more softly when unsure, so that the agent goes straight through a tussock.
5. It sees local contrast in a standard light.

The constants were chosen by trial, on each Seville ant's first route and in arenas 100 and up.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from labkit.geometry import Floats, Ints
from labkit.recording import Recording
from labkit.route import boost
from labkit.route.eye import OPEN_EYE, Eye
from labkit.route.features import random_pool
from labkit.route.paper import PaperModel, Stumps, drop_unused
from labkit.route.sampling import Sampling, sample
from labkit.route.steering import PEAK_DEG, softmax_direction
from labkit.tags import saved_as

COLUMNS = 72  # five degrees a pixel
BOOST_SAMPLING = Sampling(negatives_deg=(25, 50, 90, 145), noise_deg=3, spread=0.12)

_PANORAMAS_WANTED = 800  # a shorter recording is made up to about this with imagined ones
_MOST_IMAGINED = 12  # for each recorded panorama; more would only repeat each other
_LARGEST_CELL = 0.25  # of the view's width: a near object spoils only the features that it touches
_FEATURES_TRIED = 8  # in each round; so few that the votes spread over the whole view
_BACKWARD_WEIGHT = 18.0  # a view facing backward starts e to this power times as heavy as one ahead
# The typical score of a class is a median, so a sample spread along the route is enough.
_SAMPLE_STRIDE, _SAMPLE_SIZE = 7, 300


def train_boost(
    recording: Recording,
    *,
    seed: int,
    eye: Eye = OPEN_EYE,
    sampling: Sampling | None = None,
    features: str = "haar",
    pool_size: int = 3000,
    rounds: int = 4000,
) -> BoostModel:
    """Learn a route with many hastily chosen stumps. This is `lk.train(recording, "boost")`.

    The best of a few random features makes a weaker stump than the best of all, but the votes
    are spread over the whole view, so no single blade of grass decides.

    Parameters
    ----------
    recording : Recording
        Views that face along the route.
    seed : int
        Chooses the features and the examples.
    eye : Eye
        What is seen. Left open, it has 5° a pixel and sees local contrast.
    sampling : Sampling, optional
        By default the negatives lie all round, and a short recording gets imagined side steps.
    features : {"haar", "gabor"}
    pool_size, rounds : int
        How many features are on offer, and how many stumps are chosen.

    Returns
    -------
    BoostModel
    """
    eye = eye.fitted(recording, COLUMNS, normalise="contrast")
    if sampling is None:
        missing = round(_PANORAMAS_WANTED / len(recording)) - 1
        sampling = replace(BOOST_SAMPLING, imagined=min(max(missing, 0), _MOST_IMAGINED))
    pool = random_pool(features, pool_size, recording, sampling, eye, seed, _LARGEST_CELL)
    examples = sample(recording, sampling, eye, seed)
    values, labels = pool.values(examples.views), examples.labels

    # Boosting evens out weight × exp(−margin), so a heavier example ends with a wider margin.
    # Scores then slope toward the route's direction, even when that lies outside the scan.
    backwardness = np.resize(np.abs(sampling.directions_deg), len(labels)) / 180
    weights = np.exp(_BACKWARD_WEIGHT * backwardness)
    stumps = boost.fit(values, labels, rounds, tried=_FEATURES_TRIED, seed=seed, weights=weights)
    return BoostModel(eye, *drop_unused(pool, _with_unit_gap(stumps, values, labels)))


def _with_unit_gap(stumps: Stumps, values: Floats, labels: Ints) -> Stumps:
    """Scale the votes so that a typical positive scores 1 more than a typical negative."""

    def typical_score(label: int) -> float:
        examples = np.flatnonzero(labels == label)[::_SAMPLE_STRIDE][:_SAMPLE_SIZE]
        return float(np.median(stumps.margin(values[examples])))

    gap = max(typical_score(1) - typical_score(-1), 1e-9)
    return replace(stumps, alphas=stumps.alphas / gap)


@saved_as("boost-classifier")
@dataclass(frozen=True, eq=False, repr=False)
class BoostModel(PaperModel):
    """A classifier whose typical on-route and off-route views score 1 apart.

    Attributes
    ----------
    eye, pool, stumps
        As in `PaperModel`.
    boundary : float
        It lies below 0 because the heavy negatives of training pull every score down.
    unfamiliar, clearly_familiar : float
        With a best score under the first there is no turn, and over the second there is no doubt.
    softness : float
        With no doubt, a direction that scores this much less than the best has 1/e of its weight.
    doubt_gain, most_doubt : float
        Doubt is how far the best score falls short of `clearly_familiar`, up to `most_doubt`.
        It adds `doubt_gain` times itself to the softness, so the agent goes straighter.
    peak_deg : float
        Only directions this near the best are averaged.
    scan_edge, wide_scan_deg : float
        A best score beyond the share `scan_edge` of a scan narrower than ±`wide_scan_deg` points
        to something familiar outside the scan, and is followed however low it is.
    """

    boundary: float = -0.2
    unfamiliar: float = -0.33
    clearly_familiar: float = 0.3
    softness: float = 0.11
    doubt_gain: float = 0.5
    most_doubt: float = 0.4
    peak_deg: float = PEAK_DEG
    scan_edge: float = 0.8
    wide_scan_deg: float = 150.0

    def steer(self, offsets_deg: Floats, scores: Floats) -> float | None:
        """A softmax-weighted mean round the best direction; None if nothing is familiar."""
        best, best_deg = scores.max(), offsets_deg[scores.argmax()]
        scan_deg = offsets_deg.max()
        rises_to_edge = abs(best_deg) > self.scan_edge * scan_deg and scan_deg < self.wide_scan_deg
        if best <= self.unfamiliar and not rises_to_edge:
            return None
        doubt = min(max(self.clearly_familiar - best, 0), self.most_doubt)
        softness = self.softness + self.doubt_gain * doubt
        return softmax_direction(offsets_deg, scores, softness, self.peak_deg)
