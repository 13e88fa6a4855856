"""One run along a route: keeping a place on it, steering, arriving and doubting.

The agent steers by the belief of a particle filter, and never by one view alone. Only the few stored
views with most particles are matched, so a step costs the same on any length of route. The whole
memory is searched at the start, and whenever views go unrecognised.
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from labkit.geometry import Bools, Floats, Pose, wrap_deg
from labkit.panorama import Image
from labkit.route.eye import Eye
from labkit.route.guidance import Guidance
from labkit.route.sector_memory.layout import Layout
from labkit.route.sector_memory.particles import Particles, explain, predict, resample, scatter, weigh
from labkit.sight.confidence import SURE, judge
from labkit.sight.describing import SHAPE, small
from labkit.sight.levelling import LEVEL, in_degrees
from labkit.sight.matching import Fit, Match
from labkit.sight.store import Search, Store

SHORTLIST = 12  # stored views that a search of the whole memory matches in full
_VIEWS_MATCHED = 3  # at other times
_CERTAIN = 0.97
_UNSEEN_STEPS = 3
_REC = 0.3
_ARR = 0.5
_TIE = 0.7  # a place with this share of the best evidence fits about as well
_LOOKS_BETWEEN_SEARCHES = 3
_AIM_AHEAD = 2.5  # strides; aiming much nearer overshoots the route
_STEPS_OF_TRUST = 12  # the camera is taken to have looked straight ahead for so many steps before
_RECENT_VIEWS = 15  # arrival rests on this many, as a look-alike place matches only for a moment


@dataclass(frozen=True, eq=False)
class Sighting:
    """A search, one of its matches, and the probability that the view is from `here`."""

    search: Search
    match: Match
    rivals: Bools
    here: float

    @classmethod
    def of(cls, search: Search, layout: Layout, rank: int | None = None) -> Sighting:
        """Judge the match with `search.views[rank]`; by default, the best one."""
        match = search.match(rank)
        rivals = layout.rivals(search.views[match.rank], search.views)
        return cls(search, match, rivals, judge(search, match, rivals).here)

    @property
    def view(self) -> int:
        """The stored view."""
        return int(self.search.views[self.match.rank])

    @property
    def is_sure(self) -> bool:
        """Whether the view is from here, or from a place just like it."""
        return self.here >= SURE

    @property
    def is_unique(self) -> bool:
        """Whether no other place fits about as well, for a camera that faces along the route."""
        ahead = np.cos(np.linspace(0, 2 * np.pi, SHAPE[1], endpoint=False)) > 0
        best_rival = self.search.evidence[self.rivals][..., ahead].max(initial=0)
        return self.is_sure and bool(best_rival < _TIE * self.match.fit.evidence)

    def scores_at(self, offsets_deg: Floats) -> Floats:
        """The evidence that each left turn faces the camera along the route.

        A direction gets the best of the turns that are nearer to it than to its neighbours, so
        that a coarse scan cannot step over a peak.
        """
        by_turn = self.search.evidence.max(axis=(0, 1))
        column_deg = 360 / len(by_turn)
        apart_deg = np.abs(wrap_deg(offsets_deg[:, None] + np.arange(len(by_turn)) * column_deg))
        step_deg = np.diff(np.sort(offsets_deg)).min(initial=360) if len(offsets_deg) > 1 else 0
        return np.where(apart_deg <= max(step_deg, column_deg) / 2, by_turn, 0.0).max(axis=1)


def turn_to_route_deg(layout: Layout, view: int, left: Floats, facing_deg: Floats) -> float:
    """Face the way that a stored view faces, and a little back toward its path.

    `left` and `facing_deg` say how the robot lies from the view; the turn is the mean for them all.
    """
    ahead = _AIM_AHEAD * layout.spacing[view]
    return mean_angle_deg(-np.degrees(np.arctan2(left, ahead)) - facing_deg)


def mean_angle_deg(angles_deg: Floats) -> float:
    """The direction of the sum of unit vectors."""
    return float(np.angle(np.exp(1j * np.radians(angles_deg)).sum(), deg=True))


class SectorTracker:
    """One run's belief about where on the route the agent is. See `guidance.RouteTracker`."""

    def __init__(
        self, eye: Eye, store: Store, layout: Layout, seed: int, step_m: float, from_start: bool
    ) -> None:
        self._eye, self._store, self._layout, self._step_m = eye, store, layout, step_m
        self._rng = np.random.default_rng(seed)
        self._particles: Particles | None = None
        # Whether the belief rests on a view that fitted nowhere else, or on the caller's word.
        self._anchored = from_start
        self._doubt, self._unsettled_looks, self._walked_m = 0, 0, 0.0
        self._askew_deg = 0.0
        self._recent: deque[float] = deque(maxlen=_RECENT_VIEWS)

    def update(self, panorama: Image, moved: Pose, offsets_deg: Floats) -> Guidance:
        """Take in a move and the view after it, and choose a turn within `offsets_deg`."""
        view = small(self._eye.whole(panorama))
        if self._particles is None:
            particles = self._set_out(view)
        else:
            step = Pose(0, 0, -self._askew_deg).moved(*moved.xy_m)  # as the camera sees it
            step = Pose(*step.xy_m, moved.heading_deg)
            particles = predict(self._particles, step, self._step_m, self._rng)
        self._walked_m += math.hypot(*moved.xy_m)
        sighting = self._look_near(view, particles)

        found = self._better_place(view, particles, sighting)
        if found is not None:
            particles, sighting = self._scatter(found.view, found.match.fit), found
        expected = particles
        evidence, turns = explain(particles, sighting.search, self._rng)
        if sighting.is_sure and evidence.max() < _TIE * sighting.match.fit.evidence:
            # No particle is where the view plainly is. Odometry has missed a jolt.
            fresh = self._scatter(sighting.view, sighting.match.fit)
            particles = replace(fresh, pace=particles.pace)
            evidence, turns = explain(particles, sighting.search, self._rng)
        weights = weigh(evidence)
        self._particles = resample(particles, weights, turns, self._rng)
        self._learn_askew(expected, self._particles, moved)

        self._doubt = max(self._doubt + (-1 if sighting.here > _REC else 1), 0)
        self._doubt = 0 if sighting.is_sure else self._doubt
        if self._recent and math.hypot(*moved.xy_m) < self._step_m / 2:
            # Looks from one spot are one witness, so only the best of them is kept.
            self._recent[-1] = max(self._recent[-1], sighting.here)
        else:
            self._recent.append(sighting.here)
        return self._guidance(self._particles, sighting, offsets_deg, panorama.shape[1])

    def _learn_askew(self, expected: Particles, found: Particles, moved: Pose) -> None:
        """A camera that faces to the left of the way that it is driven keeps ending up to the right.

        The estimate is a running mean of those surprises, over all the way that has been walked.
        """
        if any(moved.xy_m):
            left_m = (found.offsets[:, 1].mean() - expected.offsets[:, 1].mean()) / found.pace.mean()
            walked_m = self._walked_m + _STEPS_OF_TRUST * self._step_m
            self._askew_deg -= math.degrees(left_m / walked_m)

    # Looking.

    def _set_out(self, view: Image) -> Particles:
        """Particles for a run's first view. Unless it is sure of some place, it is at a start."""
        found = self._look_at_starts(view) if self._anchored else self._look_everywhere(view)
        if found.is_sure:
            self._anchored |= found.is_unique
            return self._scatter(found.view, found.match.fit)
        return self._scatter(self._look_at_starts(view).view, Fit(0.0, 0.0, 0.0, 0.0))

    def _look_near(self, view: Image, particles: Particles) -> Sighting:
        """Level a view, and compare it with the stored views that the particles are at."""
        store, views = self._store, particles.commonest(_VIEWS_MATCHED)

        def at(tilt: Floats) -> Sighting:
            return Sighting.of(store.compare(store.cells_at(view, tilt), tilt, views), self._layout)

        tilt = store.tilt_from(view, views[0], mean_angle_deg(particles.facing_deg))
        sighting = at(tilt)
        if sighting.is_sure or not tilt.any():
            return sighting
        # A poor match may only mean that the tilt was misjudged.
        return max(sighting, at(LEVEL), key=lambda each: each.match.fit.evidence)

    def _look_at_starts(self, view: Image) -> Sighting:
        return Sighting.of(self._store.search(view, 0, also=self._layout.starts), self._layout)

    def _look_everywhere(self, view: Image) -> Sighting:
        """Search the whole memory. Of places that fit alike, take the earliest on its route."""
        layout = self._layout
        search = self._store.search(view, SHORTLIST, also=layout.starts)
        tied = search.views[search.by_view >= _TIE * search.by_view.max()]
        there = ~layout.rivals(tied[layout.along[tied].argmin()], search.views)
        return Sighting.of(search, layout, int(np.where(there, search.by_view, -1).argmax()))

    def _better_place(self, view: Image, particles: Particles, near: Sighting) -> Sighting | None:
        """A sighting that shows the particles to be wrong, if there is one."""
        self._unsettled_looks = 0 if near.is_sure and self._anchored else self._unsettled_looks + 1
        if self._unsettled_looks and self._unsettled_looks % _LOOKS_BETWEEN_SEARCHES == 0:
            found = self._look_everywhere(view)
            if found.here > (_CERTAIN if self._anchored else SURE) and near.match.fit.evidence < _TIE * found.match.fit.evidence:
                self._anchored = found.is_unique
                return found
            agrees = not self._layout.rivals(found.view, np.array([near.view]))[0]
            self._anchored |= agrees and found.is_unique

        if self._is_at_end(particles) and self._has_hardly_begun(particles):
            start = self._look_at_starts(view)
            if start.is_sure and self._layout.along[near.view] > self._gap(start, near) * 2:
                return start  # the end of a round trip is also its start
        return None

    def _scatter(self, view: int, fit: Fit) -> Particles:
        return scatter(self._layout, view, fit, self._step_m, self._rng)

    def _gap(self, first: Sighting, second: Sighting) -> float:
        return math.dist(*self._layout.poses[[first.view, second.view], :2])

    # Deciding.

    def _to_go(self, particles: Particles) -> float:
        """How far the particles are from the end of their route."""
        return float((self._layout.to_go[particles.views] - particles.offsets[:, 0]).mean())

    def _is_at_end(self, particles: Particles) -> bool:
        """Whether less than half a step of the route is left."""
        return self._to_go(particles) < self._step_m * float(particles.pace.mean()) / 2

    def _has_hardly_begun(self, particles: Particles) -> bool:
        """Whether the run is so young that the route cannot have been walked."""
        walked = self._walked_m * particles.pace.mean()
        half_way = self._layout.along[particles.views[0]] / 2
        return bool(len(self._recent) < _RECENT_VIEWS and walked < half_way)

    def _guidance(
        self, particles: Particles, sighting: Sighting, offsets_deg: Floats, columns: int
    ) -> Guidance:
        """The turn, and all that a plot or a panel may want to show of the reasons for it."""
        layout, view, span = self._layout, particles.commonest(1)[0], self._store.elevation_deg
        left = particles.offsets[:, 1]
        stride = max(self._step_m * particles.pace.mean(), layout.spacing[view])
        turn_deg = mean_angle_deg(
            -np.degrees(np.arctan2(left, _AIM_AHEAD * stride))
            - particles.facing_deg
            + self._askew_deg
        )
        limit_deg = float(np.abs(offsets_deg).max())
        length = layout.along[view] + layout.to_go[view]
        at_end = self._is_at_end(particles)
        beside = abs(left.mean()) < _AIM_AHEAD * stride
        convinced = self._anchored and self._doubt <= _UNSEEN_STEPS and np.mean(self._recent) >= _ARR
        return Guidance(
            offsets_deg=offsets_deg,
            scores=sighting.scores_at(offsets_deg),
            confidence=sighting.here,
            turn_deg=min(max(turn_deg, -limit_deg), limit_deg),
            progress=min(max(1 - self._to_go(particles) / length, 0), 1) if length > 0 else 1.0,
            route=int(layout.routes[view]),
            frame=int(layout.frames[view]),
            hidden=sighting.match.hidden(columns),
            tilt_deg=span and in_degrees(sighting.search.tilt, SHAPE[0], span),
            sure=sighting.is_sure,
            at_end=at_end,
            arrived=bool(at_end and beside and convinced),
            doubt=self._doubt,
        )
