"""A particle filter: a belief about the camera's pose, held as a crowd of guesses.

Each step of a run has three parts.

1. `predict` moves every particle as odometry says, each with an error of its own.
2. `weigh` gives each a weight, by how well it would `explain` the new view.
3. `resample` draws a new crowd, in which the heavy particles have many copies.

So odometry carries the belief through moments when nothing is recognised, and each recognised view
draws it together again. If the route was taught without poses, a particle also guesses how long the
robot's steps are beside the route's, and that is learnt in the same way.
"""

from __future__ import annotations

import cmath
import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from labkit.geometry import Floats, Ints, Pose
from labkit.route.sector_memory._kernels import displaced
from labkit.route.sector_memory.layout import Layout
from labkit.sight import matching
from labkit.sight.describing import SHAPE
from labkit.sight.matching import Fit
from labkit.sight.store import Search

_COUNT = 160
_VIEWS_MATCHED = 3  # only the stored views with most particles are compared with a new one
# Standard deviations.
_SLIP = 0.4  # of a step's end, as a share of its length
_TURN_ERROR_DEG = 9.0
_PACE_ERROR = 0.5  # of the logarithm of the pace, at first, if the route has no poses
_PACE_DRIFT = 0.3  # of its change from one step to the next, as a share of that

_COLUMN_DEG = 360 / SHAPE[1]
_TURN_ERRORS = np.arange(-8, 8)  # those that are tried, in columns


@dataclass(frozen=True, eq=False)
class Particles:
    """Equally likely guesses.

    poses: (particles, 3), in the layout's frame. views: the stored view nearest to each.
    pace: the layout's units of length in a metre of odometry.
    """

    layout: Layout
    poses: Floats
    views: Ints
    pace: Floats

    @cached_property
    def offsets(self) -> Floats:
        """How far each is forward of its view, to its left, and turned to its left."""
        return self.layout.offsets(self.poses, self.views)

    @cached_property
    def commonest(self) -> Ints:
        """The few stored views with most particles, most first."""
        counts = Counter(self.views.tolist()).most_common(_VIEWS_MATCHED)
        return np.array([view for view, _ in counts])

    # What they believe on average.

    @cached_property
    def to_go(self) -> float:
        """How far it is to the end of the route."""
        return _mean(self.layout.to_go[self.views] - self.offsets[:, 0])

    @cached_property
    def left(self) -> float:
        """How far the camera is to the left of the route."""
        return _mean(self.offsets[:, 1])

    @cached_property
    def facing_deg(self) -> float:
        """How far it faces to the left of the route: the direction of the sum of unit vectors."""
        return math.degrees(cmath.phase(np.exp(1j * np.radians(self.offsets[:, 2])).sum()))

    @cached_property
    def mean_pace(self) -> float:
        """The layout's units of length in a metre of odometry."""
        return _mean(self.pace)


def start_at(layout: Layout, view: int, fit: Fit, step_m: float, rng: Generator) -> Particles:
    """Start afresh, with every particle at a fit to one stored view. `predict` will spread them."""
    parallax = np.full((_COUNT, 2), (fit.forward, fit.left))
    views = np.full(_COUNT, view)
    poses = displaced(layout.poses[views], parallax * layout.scenery[view])
    poses[:, 2] += fit.facing_deg
    # With no metres to go by, the first guess is that the views lie one step apart.
    usual_pace = 1.0 if layout.in_metres[view] else layout.spacing[view] / step_m
    pace = usual_pace * rng.lognormal(0, _pace_doubt(layout, view), _COUNT)
    return Particles(layout, poses, layout.nearest(poses, views), pace)


def predict(particles: Particles, moved: Pose, step_m: float, rng: Generator) -> Particles:
    """Make the move that odometry reports. Even a robot that stands may have been nudged."""
    layout, views = particles.layout, particles.views
    pace = particles.pace * rng.lognormal(0, _PACE_DRIFT * _pace_doubt(layout, views[0]), _COUNT)
    slip_m = _SLIP * max(math.hypot(*moved.xy_m), step_m / 2)
    steps_m = moved.xy_m + rng.normal(0, slip_m, (_COUNT, 2))
    poses = displaced(particles.poses, steps_m * pace[:, None])
    poses[:, 2] += moved.heading_deg
    return Particles(layout, poses, layout.nearest(poses, views), pace)


def explain(particles: Particles, search: Search, rng: Generator) -> tuple[Floats, Ints]:
    """The evidence (particles, errors) for each, at each error that its last turn may have had.

    Also return the turns that those stand for, in columns to the left of the particle's view.
    """
    # Rounding at random keeps turns that are smaller than a column, on average.
    columns = np.floor(particles.offsets[:, 2] / _COLUMN_DEG + rng.random(_COUNT))
    turns = columns.astype(np.int64)[:, None] + _TURN_ERRORS
    parallax = particles.offsets[:, :2] / particles.layout.scenery[particles.views, None]
    is_at = particles.views[:, None] == search.views

    guesses = matching.Guesses(is_at.argmax(axis=1), parallax, turns[:, 0])
    evidence = matching.evidence(search.gains, guesses, len(_TURN_ERRORS))
    evidence[~is_at.any(axis=1)] = 0  # its view was not among those compared
    return evidence, turns


def weigh(evidence: Floats) -> Floats:
    """Bayes' rule: the chance of each error in the turn, times the likelihood of the view."""
    prior = np.exp(-0.5 * (_TURN_ERRORS * _COLUMN_DEG / _TURN_ERROR_DEG) ** 2)
    return np.asarray(prior * matching.likelihoods(evidence, matching.SOFT))


def resample(particles: Particles, weights: Floats, turns: Ints, rng: Generator) -> Particles:
    """Draw each particle and turn about as often as its weight deserves (stratified resampling)."""
    totals = weights.cumsum()
    marks = (np.arange(_COUNT) + rng.random(_COUNT)) / _COUNT * totals[-1]
    drawn, error = np.divmod(np.searchsorted(totals, marks), weights.shape[1])
    layout, poses, views = particles.layout, particles.poses[drawn], particles.views[drawn]
    poses[:, 2] = layout.poses[views, 2] + turns[drawn, error] * _COLUMN_DEG
    return Particles(layout, poses, views, particles.pace[drawn])


def _pace_doubt(layout: Layout, view: int) -> float:
    return 0.0 if layout.in_metres[view] else _PACE_ERROR


def _mean(values: Floats) -> float:
    return float(values.sum()) / len(values)
