"""One run along a route: keeping a place on it, steering, arriving and doubting.

The agent steers by the belief of a particle filter, and never by one view alone. Only the few
stored views with most particles are matched, so a step costs the same on any length of route. The
whole memory is searched at the start, and whenever views go unrecognised.
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace

import numpy as np

from labkit.geometry import Floats, Pose, unit_vectors, wrap_deg
from labkit.panorama import Image
from labkit.route.eye import Eye
from labkit.route.guidance import Guidance
from labkit.route.sector_memory.layout import Layout
from labkit.route.sector_memory.particles import (
    Particles,
    explain,
    predict,
    resample,
    start_at,
    weigh,
)
from labkit.route.sector_memory.sighting import (
    Sighting,
    look_at_starts,
    look_everywhere,
    look_near,
)
from labkit.sight.describing import small
from labkit.sight.levelling import in_degrees
from labkit.sight.matching import TIE, Fit
from labkit.sight.store import Store

_CERTAIN = 0.97  # the belief jumps only to a pose with this probability...
_LEAST_EVIDENCE = 2.0  # ...and this evidence, since one blade of grass can pass for another
_FEW_LOOKS = 3  # so many may go unrecognised before it searches, or before it stops at the end
_RECENT_VIEWS = 15  # arrival rests on this many, as a look-alike place matches only for a moment
_STEPS_OF_TRUST = 15  # the camera is taken to have looked straight ahead for so many steps before
_ASKEW_GAIN = 4  # parallax understates how far aside the camera is, once near things stop matching
_AIM_AHEAD = 1.5  # strides; aiming further off is too slow to undo a drift


def turn_to_route_deg(left: float, facing_deg: float, stride: float) -> float:
    """The turn for a robot so far to the `left` of a stored view, and facing so far to its left.

    It faces the way that the view faces, and a little back toward the path.
    """
    return wrap_deg(-facing_deg - math.degrees(math.atan2(left, _AIM_AHEAD * stride)))


def _is_worth_a_jump(found: Sighting) -> bool:
    return found.here >= _CERTAIN and found.fit.evidence >= _LEAST_EVIDENCE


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
        self._askew_deg = 0.0  # how far the camera faces to the left of the way that it is driven
        self._doubt, self._unsettled_looks, self._walked_m = 0, 0, 0.0
        self._recent: deque[float] = deque(maxlen=_RECENT_VIEWS)

    def update(self, panorama: Image, moved: Pose, offsets_deg: Floats) -> Guidance:
        """Take in a move and the view after it, and choose a turn within `offsets_deg`."""
        view, step_m = small(self._eye.whole(panorama)), math.hypot(*moved.xy_m)
        self._walked_m += step_m
        if self._particles is None:
            expected = self._set_out(view)
        else:
            as_the_camera_sees_it = Pose(0, 0, -self._askew_deg).moved(*moved.xy_m)
            step = replace(as_the_camera_sees_it, heading_deg=moved.heading_deg)
            expected = predict(self._particles, step, self._step_m, self._rng)

        sighting = look_near(
            self._store, self._layout, view, expected.commonest, expected.facing_deg
        )
        if found := self._better_place(view, expected, sighting):
            expected, sighting = self._start_at(found.view, found.fit), found
        self._particles = self._corrected(expected, sighting)

        if step_m:
            self._learn_askew(expected, self._particles)
        self._note(sighting, has_moved=step_m > self._step_m / 2)
        if found:
            self._recent.clear()  # a view cannot bear out the place that it has itself suggested
        return self._guidance(self._particles, sighting, offsets_deg, panorama.shape[1])

    # Keeping a place on the route.

    def _set_out(self, view: Image) -> Particles:
        """Particles for a run's first view. Unless some place is certain, it is at a start."""
        if not self._anchored:
            found = look_everywhere(self._store, self._layout, view)
            if _is_worth_a_jump(found):
                self._anchored = found.is_unique
                return self._start_at(found.view, found.fit)
        start = look_at_starts(self._store, self._layout, view)
        as_taught = Fit(evidence=0.0, facing_deg=0.0, forward=0.0, left=0.0)
        return self._start_at(start.view, start.fit if start.is_sure else as_taught)

    def _start_at(self, view: int, fit: Fit) -> Particles:
        return start_at(self._layout, view, fit, self._step_m, self._rng)

    def _corrected(self, particles: Particles, sighting: Sighting) -> Particles:
        """Weigh and resample."""
        evidence, turns = explain(particles, sighting.search, self._rng)
        if sighting.here >= _CERTAIN and evidence.max() < TIE * sighting.fit.evidence:
            # No particle is where the view plainly is. Odometry has missed a jolt.
            particles = replace(self._start_at(sighting.view, sighting.fit), pace=particles.pace)
            evidence, turns = explain(particles, sighting.search, self._rng)
        return resample(particles, weigh(evidence), turns, self._rng)

    def _better_place(self, view: Image, particles: Particles, near: Sighting) -> Sighting | None:
        """A sighting elsewhere that shows the particles to be wrong, if there is one."""
        store, layout = self._store, self._layout
        self._unsettled_looks = 0 if near.is_sure and self._anchored else self._unsettled_looks + 1
        if self._unsettled_looks and self._unsettled_looks % _FEW_LOOKS == 0:
            found = look_everywhere(store, layout, view)
            if not layout.rivals(found.view, near.view):
                self._anchored |= found.is_unique
            is_better = near.fit.evidence < TIE * found.fit.evidence
            if is_better and found.is_unique and _is_worth_a_jump(found):
                self._anchored = True
                return found

        if self._is_at_end(particles) and self._has_hardly_begun(particles):
            # The end of a round trip is also its start.
            start = look_at_starts(store, layout, view)
            gap = math.dist(*layout.poses[[start.view, near.view], :2])
            if start.is_sure and gap < layout.along[near.view] / 2:
                return start
        return None

    def _learn_askew(self, expected: Particles, found: Particles) -> None:
        """A camera that faces to the left of the way that it is driven ends up to the right.

        The estimate moves with each such surprise, and the less, the further it has walked.
        """
        to_the_left = unit_vectors(found.poses[0, 2] + 90)
        surprise = (found.poses - expected.poses)[:, :2].mean(axis=0) @ to_the_left
        surprise_m = surprise / found.mean_pace
        walked_m = self._walked_m + _STEPS_OF_TRUST * self._step_m
        self._askew_deg -= _ASKEW_GAIN * math.degrees(surprise_m / walked_m)

    # Deciding.

    def _note(self, sighting: Sighting, has_moved: bool) -> None:
        """Count a view toward giving up, and toward arriving."""
        change = -1 if sighting.here > 1 / 2 else 1
        self._doubt = 0 if sighting.here >= _CERTAIN else max(self._doubt + change, 0)
        # Looks from one spot are one witness, so only the best of them is kept.
        before = self._recent.pop() if self._recent and not has_moved else 0.0
        self._recent.append(max(before, sighting.here))

    def _is_at_end(self, particles: Particles) -> bool:
        """Whether less than half a step of the route is left."""
        return particles.to_go < self._step_m * particles.mean_pace / 2

    def _has_hardly_begun(self, particles: Particles) -> bool:
        """Whether the run is so young that the route cannot have been walked."""
        half_way = self._layout.along[particles.commonest[0]] / 2
        is_young = len(self._recent) < _RECENT_VIEWS
        return is_young and bool(self._walked_m * particles.mean_pace < half_way)

    def _is_borne_out(self) -> bool:
        """Whether most recent views agree with the belief, and amount to two that are certain."""
        all_mistaken = math.prod(1 - here for here in self._recent)
        agree = sum(self._recent) > len(self._recent) / 2 and all_mistaken < (1 - _CERTAIN) ** 2
        return agree and self._anchored and self._doubt <= _FEW_LOOKS

    def _guidance(
        self, particles: Particles, sighting: Sighting, offsets_deg: Floats, columns: int
    ) -> Guidance:
        """The turn, and all that a plot or a panel may want to show of the reasons for it."""
        layout, view, span = self._layout, particles.commonest[0], self._store.elevation_deg
        stride = max(self._step_m * particles.mean_pace, layout.spacing[view])
        driving_deg = particles.facing_deg - self._askew_deg
        turn_deg = turn_to_route_deg(particles.left, driving_deg, stride)
        limit_deg = float(np.abs(offsets_deg).max())
        length = layout.along[view] + layout.to_go[view]

        at_end = self._is_at_end(particles)
        is_beside = abs(particles.left) < 2 * stride
        return Guidance(
            offsets_deg=offsets_deg,
            scores=sighting.scores_at(offsets_deg),
            confidence=sighting.here,
            turn_deg=min(max(turn_deg, -limit_deg), limit_deg),
            progress=float(min(max(1 - particles.to_go / length, 0), 1)) if length > 0 else 1.0,
            route=int(layout.routes[view]),
            frame=int(layout.frames[view]),
            hidden=sighting.match.hidden(columns),
            tilt_deg=span and in_degrees(sighting.search.tilt, span),
            sure=sighting.is_sure,
            at_end=at_end,
            arrived=bool(at_end and is_beside and self._is_borne_out()),
            doubt=self._doubt,
        )
