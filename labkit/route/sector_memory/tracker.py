"""Following a route with what has just been seen and done.

Odometry carries the belief through moments when nothing is recognised, and each recognised view
draws it together again. The agent steers by the belief, never by one view alone.
"""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from labkit.geometry import Floats, Pose
from labkit.panorama import Image, is_blank
from labkit.route.guidance import Guidance
from labkit.route.sector_memory.finding import Finder
from labkit.route.sector_memory.layout import Layout
from labkit.route.sector_memory.matching import Fit
from labkit.route.sector_memory.particles import Particles, Weighing, mean_angle_deg
from labkit.route.sector_memory.scores import Levels, scores_at
from labkit.route.sector_memory.stored import StoredViews

_AIM_AHEAD = 2.5  # strides; aiming much nearer overshoots the route
_TILT_MEMORY = 0.2  # the weight of the newest sure view in the running mean of the tilt

_LOOKS_BETWEEN_SEARCHES = 3  # while it is unsure, the whole memory is searched this often
_BETTER_ELSEWHERE = 1.5  # the belief moves only to a place with this many times its evidence
_LOYALTY = 0.3  # and if fully trusted, only to a place that is this much more than sure
_NEARBY = 0.55  # a search of a few views needs only this share of the evidence that is sure

# Trust is counted in the steps that the agent may still walk without recognising anything.
_FIRST_TRUST, _MOST_TRUST = 8.0, 20.0
_OVERSHOOT = 2.0  # strides beyond the end of the route at which all trust is gone
_RECENT_VIEWS = 15  # arrival rests on this many, as a look-alike place matches only for a moment
_SCEPTICISM = 1  # and on this many more with no evidence, so that a short run must match better
_STILL = 0.2  # a move shorter than this share of a step is standing still
_SETTING_OUT = 8.0  # strides; the end of a round trip that is met so soon is its start


class SectorTracker:
    """One run's belief about where on the route the agent is. See `guidance.RouteTracker`."""

    def __init__(
        self, stored: StoredViews, layout: Layout, levels: Levels, step_m: float, seed: int
    ) -> None:
        self._stored, self._layout, self._levels, self._step_m = stored, layout, levels, step_m
        self._rng = np.random.default_rng(seed)
        self._finder = Finder(stored, layout, step_m, self._rng)
        self._particles: Particles | None = None
        self._usual_tilt = np.zeros(2)
        self._trust = _FIRST_TRUST
        self._unsure_looks, self._walked_m = 0, 0.0
        self._recent_evidence: deque[float] = deque(maxlen=_RECENT_VIEWS)

    def update(self, panorama: Image, moved: Pose, offsets_deg: Floats) -> Guidance:
        """Take in a move and the view after it, and choose a turn within `offsets_deg`."""
        image = self._stored.retina.image(panorama)
        if self._particles is not None:
            predicted = self._particles.moved(moved, self._step_m, self._rng)
        else:
            predicted = self._finder.at_first(image, self._levels.sure)
            self._trust = 0.0 if is_blank(panorama) else _FIRST_TRUST
        weighing, tilt = self._weigh(image, predicted)

        sure = weighing.evidence >= self._levels.sure
        self._unsure_looks = 0 if sure else self._unsure_looks + 1
        elsewhere = None if sure else self._better_guess(image, weighing)
        if elsewhere is not None:
            weighing, tilt = self._weigh(image, elsewhere)
        self._walked_m += math.hypot(*moved.xy_m)
        if self._is_at_end(weighing.particles) and self._is_setting_out(weighing.particles):
            end = int(weighing.particles.views.max())
            start = self._finder.start_of_round_trip(image, end, _NEARBY * self._levels.sure)
            if start is not None:
                weighing, tilt = self._weigh(image, start)
        if weighing.evidence >= self._levels.sure:
            self._usual_tilt += _TILT_MEMORY * (tilt - self._usual_tilt)

        self._particles = weighing.particles
        self._note_evidence(weighing.evidence, moved)
        self._update_trust(weighing)
        return self._guidance(weighing, tilt, offsets_deg, panorama.shape[1])

    def _weigh(self, image: Image, particles: Particles) -> tuple[Weighing, Floats]:
        """Level the view and weigh the guesses by it. Also return the tilt that was taken out."""
        usual_tilt = np.rint(self._usual_tilt)
        edges, tilt = self._stored.level(image, *particles.likeliest(), usual_tilt)
        weighing = particles.weighed(self._stored, edges, self._rng)
        if weighing.evidence >= self._levels.sure or (tilt == usual_tilt).all():
            return weighing, tilt
        # A poor match may only mean that the tilt was misjudged.
        edges = self._stored.edges_at(image, usual_tilt)
        as_usual = particles.weighed(self._stored, edges, self._rng)
        return (as_usual, usual_tilt) if as_usual.evidence > weighing.evidence else (weighing, tilt)

    def _better_guess(self, image: Image, weighing: Weighing) -> Particles | None:
        """Guesses that explain a doubtful view much better than the present ones, if any do."""
        sure, to_beat = self._levels.sure, _BETTER_ELSEWHERE * weighing.evidence
        if self._unsure_looks % _LOOKS_BETWEEN_SEARCHES == 0 or self._trust == 0:
            loyal = sure * (1 + _LOYALTY * self._trust / _MOST_TRUST)
            found = self._finder.anywhere(image, max(loyal, to_beat))
            if found is not None:
                return found
        # A layout made by sight may have missed a sharp turn.
        if weighing.evidence < _NEARBY * sure and not weighing.particles.in_metres:
            edges = self._stored.edges_at(image, np.rint(self._usual_tilt))
            return self._finder.nearby(edges, weighing.particles, max(_NEARBY * sure, to_beat))
        return None

    def _is_at_end(self, particles: Particles) -> bool:
        """Whether less than half a step of the route is left."""
        return particles.to_go < self._step_m * float(particles.pace.mean()) / 2

    def _is_setting_out(self, particles: Particles) -> bool:
        """Whether the run has hardly begun, so that the route cannot have been walked."""
        walked = self._walked_m * particles.pace.mean()
        half_way = self._layout.along[particles.views[0]] / 2
        return bool(walked < min(_SETTING_OUT * self._stride(particles), half_way))

    def _note_evidence(self, evidence: float, moved: Pose) -> None:
        """Looks from one spot are one witness, so only the best of them is kept."""
        if self._recent_evidence and math.hypot(*moved.xy_m) < _STILL * self._step_m:
            evidence = max(evidence, self._recent_evidence.pop())
        self._recent_evidence.append(evidence)

    def _update_trust(self, weighing: Weighing) -> None:
        """A view with no evidence costs a step's trust, and a recognised one earns some back."""
        gain = max(weighing.evidence, 0) / self._levels.recognised - 1
        self._trust = min(max(self._trust + gain, 0.0), _MOST_TRUST)
        if weighing.particles.to_go < -_OVERSHOOT * self._stride(weighing.particles):
            self._trust = 0.0

    def _stride(self, particles: Particles) -> float:
        """A step or the gap between stored views, whichever is longer, in the layout's units."""
        spacing = self._layout.spacing[particles.views[0]]
        return float(max(self._step_m * particles.pace.mean(), spacing))

    def _turn_deg(self, particles: Particles) -> float:
        """Face the way that the nearest stored view faces, and a little back toward its path."""
        ahead = _AIM_AHEAD * self._stride(particles)
        inward_deg = -np.degrees(np.arctan2(particles.offsets[:, 1], ahead))
        return mean_angle_deg(inward_deg - particles.facing_deg)

    def _is_convinced(self, weighing: Weighing) -> bool:
        """Whether the views show that this is the route itself, and no place like it."""
        particles = weighing.particles
        beside = abs(particles.offsets[:, 1].mean()) < _AIM_AHEAD * self._stride(particles)
        recent = sum(self._recent_evidence) / (len(self._recent_evidence) + _SCEPTICISM)
        recognised = weighing.evidence >= self._levels.recognised
        return bool(beside and recognised and recent >= self._levels.arrival)

    def _guidance(
        self, weighing: Weighing, tilt: Floats, offsets_deg: Floats, columns: int
    ) -> Guidance:
        """The turn, and all that a plot or a panel may want to show of the reasons for it."""
        layout, matcher, particles = self._layout, self._stored.matcher, weighing.particles
        view, facing_deg = particles.likeliest()
        parallax = particles.offsets[particles.views == view].mean(axis=0) / layout.scenery[view]
        retina = self._stored.retina
        ratios = weighing.ratios.get(view, np.ones((retina.sectors, retina.columns), np.float32))
        hidden = matcher.hidden(ratios, Fit(weighing.evidence, facing_deg, *parallax)) > 0.5
        length = layout.along[view] + layout.to_go[view]
        limit_deg = float(np.abs(offsets_deg).max())
        lost = self._trust == 0
        at_end = not lost and self._is_at_end(particles)
        return Guidance(
            offsets_deg=offsets_deg,
            scores=scores_at(offsets_deg, matcher.search(ratios[None], parallax[None])[0, 0]),
            confidence=0.0 if lost else max(weighing.evidence - self._levels.recognised, 0.0),
            turn_deg=None if lost else min(max(self._turn_deg(particles), -limit_deg), limit_deg),
            progress=float(min(max(1 - particles.to_go / length, 0), 1)) if length > 0 else 1.0,
            route=int(layout.routes[view]),
            frame=int(layout.frames[view]),
            hidden=hidden[np.arange(columns) * retina.columns // columns],
            tilt_deg=retina.in_degrees(tilt),
            sure=weighing.evidence >= self._levels.sure,
            at_end=at_end,
            arrived=at_end and self._is_convinced(weighing),
        )
