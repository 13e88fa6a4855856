"""Following a route with what has just been seen and done.

Odometry carries the belief through moments when nothing is recognised, and each recognised view
draws it together again. The agent steers by the belief, never by one view alone.

The belief is a particle filter: many guesses at the agent's pose, which are moved and weighed in
turn. `Particles` holds them, a `Finder` scatters them afresh, and `SectorTracker.update` is one
step of a run. Only the few stored views with most guesses are matched, so a step costs the same on
any length of route.

The levels of evidence that count as recognised, sure and arrived are shares of the evidence between
the route's own nearby views, so a new recording needs no tuning. Recognised views earn *trust*, and
other views spend it. With none left, the agent has no familiar direction.
"""

from __future__ import annotations

import math
from collections import Counter, deque
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labkit.geometry import Floats, Ints, Pose, wrap_deg
from labkit.panorama import Image, is_blank
from labkit.route.guidance import Guidance
from labkit.route.sector_memory.layout import Layout, displaced
from labkit.route.sector_memory.matching import SEARCH_GRID, Fit, StoredViews, best_fit, tempered
from labkit.tags import saved_as

# What evidence means: how much is enough, and how it becomes the scores of a scan.

# Each level is (what chance can reach, a share of the evidence between a route's own nearby
# views), and the greater counts. They were chosen on the ants' first routes and arenas 100 and up.
_RECOGNISED = 20.0, 0.12
_ARRIVAL = 35.0, 0.53
_SURE = 70.0, 0.35
_PEAK_WIDTH_DEG = 45.0  # a direction this far from a familiar one has 1/e of its score


@saved_as("evidence-levels")
@dataclass(frozen=True)
class Levels:
    """How much evidence is enough.

    Parameters
    ----------
    recognised : float
        For a view that is expected.
    arrival : float
        For the recent views, on average, before the agent says that it has arrived.
    sure : float
        For a view found by searching the whole memory, where chance has many more tries.
    """

    recognised: float
    arrival: float
    sure: float

    @classmethod
    def given(cls, own_evidence: float) -> Levels:
        """The levels for a route whose nearby views typically have `own_evidence`."""
        levels = _RECOGNISED, _ARRIVAL, _SURE
        return cls(*(max(chance, share * own_evidence) for chance, share in levels))


def scores_at(offsets_deg: Floats, by_turn: Floats) -> Floats:
    """Scores for a scan, from the evidence that the camera faces each column left of the route.

    Evidence peaks within a few degrees. Each peak is given slopes, so that a coarse scan cannot
    step over it, and a narrow scan leans toward one that lies outside.
    """
    back_deg = wrap_deg(-np.arange(len(by_turn)) * 360 / len(by_turn))
    apart_deg = np.abs(np.subtract.outer(wrap_deg(offsets_deg), back_deg))
    slopes = np.exp(np.minimum(apart_deg, 360 - apart_deg) / -_PEAK_WIDTH_DEG)
    return np.asarray((slopes * np.maximum(by_turn, 0)).max(axis=1))


# The particle filter.

COUNT = 160
_VIEWS_MATCHED = 5  # only the stored views with most particles are compared with each new view
_CHANCE_EVIDENCE = 10.0  # less than this tells nothing, for the whole view may be hidden
_TURN_ERROR_DEG = 6.0  # the standard deviation of a turn
_TURNS_EACH_WAY = 15  # columns of error that are tried


@dataclass(frozen=True)
class _Doubts:
    """How far odometry and a layout may disagree."""

    slip: float  # the standard deviation of a step's end, as a share of its length
    pace: float  # that of the logarithm of the pace, at first
    pace_drift: float  # and of its change from one step to the next
    jolt: float  # the chance of each large error in a turn, beside that of no error


_IN_METRES = _Doubts(slip=0.2, pace=0.05, pace_drift=0.02, jolt=0.001)
_BY_SIGHT = _Doubts(slip=0.25, pace=0.5, pace_drift=0.08, jolt=0.02)


@dataclass(frozen=True, eq=False)
class Particles:
    """Equally likely guesses.

    poses: (COUNT, 3), in the layout's frame. views: the stored view nearest to each.
    pace: the layout's units of length in a metre of odometry.
    """

    layout: Layout
    poses: Floats
    views: Ints
    pace: Floats

    @cached_property
    def offsets(self) -> Floats:
        """How far each guess is forward and to the left of its view: (COUNT, 2)."""
        return self.layout.offsets(self.poses, self.views)

    @cached_property
    def facing_deg(self) -> Floats:
        """How far each guess faces to the left of its view."""
        return np.asarray(self.poses[:, 2] - self.layout.poses[self.views, 2])

    @cached_property
    def to_go(self) -> float:
        """How far the middling guess is from the end of its route."""
        return float(np.sort(self.layout.to_go[self.views] - self.offsets[:, 0])[COUNT // 2])

    @property
    def in_metres(self) -> bool:
        """Whether the guesses lie on a route whose layout is in metres."""
        return bool(self.layout.in_metres[self.views[0]])

    @property
    def _doubts(self) -> _Doubts:
        return _IN_METRES if self.in_metres else _BY_SIGHT

    def likeliest(self) -> tuple[int, float]:
        """The stored view with most guesses, and how far to its left they face on average."""
        view = int(np.bincount(self.views).argmax())
        return view, mean_angle_deg(self.facing_deg[self.views == view])

    def moved(self, by: Pose, step_m: float, rng: np.random.Generator) -> Particles:
        """Predict: make the move that odometry reports, each guess with an error of its own."""
        doubts = self._doubts
        pace = self.pace * rng.lognormal(0, doubts.pace_drift, COUNT)
        slip_m = doubts.slip * max(math.hypot(*by.xy_m), step_m / 2)
        steps_m = by.xy_m + rng.normal(0, slip_m, (COUNT, 2))
        poses = displaced(self.poses, steps_m * pace[:, None])
        poses[:, 2] += by.heading_deg
        return Particles(self.layout, poses, self.layout.nearest(poses, self.views), pace)

    def weighed(self, stored: StoredViews, edges: Image, rng: np.random.Generator) -> Weighing:
        """Update: draw afresh the guesses that explain a view.

        Each guess is tried at every error that its last turn may have had.
        """
        column_deg = 360 / stored.retina.columns
        errors = np.arange(-_TURNS_EACH_WAY, _TURNS_EACH_WAY + 1)
        prior = np.exp(-0.5 * (errors * column_deg / _TURN_ERROR_DEG) ** 2) + self._doubts.jolt
        # Rounding at random keeps turns that are smaller than a column, on average.
        turns = np.floor(self.facing_deg / column_deg + rng.random(COUNT)).astype(np.int64)

        commonest = Counter(self.views.tolist()).most_common(_VIEWS_MATCHED)
        matched = np.array([view for view, _ in commonest])
        is_at = self.views[:, None] == matched
        parallax = self.offsets / self.layout.scenery[self.views, None]
        ratios = stored.ratios(edges, matched)
        evidence = stored.matcher.evidence(
            ratios, is_at.argmax(axis=1), parallax, turns + errors[0], len(errors)
        )
        evidence[~is_at.any(axis=1)] = 0

        weights = tempered(np.maximum(evidence, _CHANCE_EVIDENCE)) * prior
        guess, error = np.divmod(_draw(weights.ravel(), rng), len(errors))
        poses, views = self.poses[guess], self.views[guess]
        poses[:, 2] = self.layout.poses[views, 2] + (turns[guess] + errors[error]) * column_deg
        drawn = Particles(self.layout, poses, views, self.pace[guess])
        by_view = dict(zip(matched.tolist(), ratios, strict=True))
        return Weighing(drawn, float(evidence[guess, error].mean()), by_view)


@dataclass(frozen=True, eq=False)
class Weighing:
    """The guesses after a view, their mean evidence, and the ratios of each stored view matched."""

    particles: Particles
    evidence: float
    ratios: dict[int, Floats]


def mean_angle_deg(angles_deg: Floats) -> float:
    """The direction of the sum of unit vectors."""
    return float(np.angle(np.exp(1j * np.radians(angles_deg)).sum(), deg=True))


def _draw(weights: Floats, rng: np.random.Generator) -> Ints:
    """COUNT indices, each about as often as its weight deserves (stratified resampling)."""
    totals = weights.cumsum()
    marks = (np.arange(COUNT) + rng.random(COUNT)) / COUNT * totals[-1]
    return np.asarray(np.searchsorted(totals, marks))


# Finding the route afresh: at the start of a run, and when the robot has been kidnapped.

_STRETCH = 500  # views; searching this many costs about as much as the rest of a step
_START_SHARE = 0.7  # a start is preferred if it has this share of the best place's evidence
# Standard deviations, as parallax, of where the camera stands:
_FIT_DOUBT = 0.05  # round a fit
_BLIND_START = 0.12  # round a start that is not recognised


@dataclass(frozen=True, eq=False)
class Finder:
    """Searches the stored views at every turn, and scatters guesses round what it finds."""

    stored: StoredViews
    layout: Layout
    step_m: float
    rng: np.random.Generator

    def at_first(self, image: Image, sure: float) -> Particles:
        """Guesses for a run's first view. Unless it is `sure` of another place, it is at a start.

        The end of a round trip looks just like its start, so a start need not be the best match.
        """
        edges = self.stored.level_anywhere(image)
        views = self.stored.shortlist(edges)[0]
        starts = self.layout.starts(self.layout.routes[views])
        fits, start_fits = self._fits(edges, views), self._fits(edges, starts)
        best = max(fit.evidence for fit in fits)
        best_start = max(fit.evidence for fit in start_fits)
        if best >= sure and best_start < _START_SHARE * best:
            return self._around(views, fits, _FIT_DOUBT)
        if best_start >= sure:
            return self._around(starts, start_fits, _FIT_DOUBT)
        on_the_spot = Fit(evidence=0.0, facing_deg=0.0, forward=0.0, left=0.0)
        return self._around(starts, [on_the_spot] * len(starts), _BLIND_START)

    def anywhere(self, image: Image, needed: float) -> Particles | None:
        """Guesses from anywhere in the memory, if some place has the evidence `needed`.

        A long memory is searched one random stretch at a time, so that no step takes long.
        """
        stretches = math.ceil(len(self.stored.images) / _STRETCH)
        first = _STRETCH * int(self.rng.integers(stretches)) if stretches > 1 else 0
        among = slice(first, first + _STRETCH)
        edges = self.stored.level_anywhere(image, among)
        return self._among(edges, self.stored.shortlist(edges, among)[0], needed)

    def start_of_round_trip(self, image: Image, end: int, needed: float) -> Particles | None:
        """Guesses at the start of the route whose last view is `end`, if the two meet.

        A layout drifts, so it only says whether the route bends back. The end's own view must also
        fit the start with the evidence `needed`, and about as well as it fits the way there.
        """
        starts = self.layout.starts(self.layout.routes[[end]])
        gap = math.dist(self.layout.poses[end, :2], self.layout.poses[starts[0], :2])
        views = np.append(starts, max(end - 2, starts[0]))
        *at_starts, on_the_way = self.stored.search(self.stored.edges[end], views).max(axis=(1, 2))
        looks_alike = max(at_starts) >= max(_START_SHARE * on_the_way, needed)
        if gap > self.layout.along[end] / 2 or not looks_alike:
            return None
        return self._among(self.stored.level_anywhere(image), starts, needed=-math.inf)

    def nearby(self, edges: Image, particles: Particles, needed: float) -> Particles | None:
        """Guesses from the views beside `particles`, if one has the evidence `needed`."""
        found = self._among(edges, self.layout.beside(particles.likeliest()[0]), needed)
        return None if found is None else replace(found, pace=particles.pace)

    def _among(self, edges: Image, views: Ints, needed: float) -> Particles | None:
        evidence = self.stored.search(edges, views)
        if evidence.max() < needed:
            return None
        return self._around(views, [best_fit(each, SEARCH_GRID) for each in evidence], _FIT_DOUBT)

    def _fits(self, edges: Image, views: Ints) -> list[Fit]:
        return [best_fit(each, SEARCH_GRID) for each in self.stored.search(edges, views)]

    def _around(self, views: Ints, fits: list[Fit], doubt: float) -> Particles:
        """Guesses scattered by a parallax of `doubt` round fits to `views`, most round the best."""
        layout, rng = self.layout, self.rng
        chances = tempered(np.array([fit.evidence for fit in fits]))
        picks = rng.choice(len(fits), COUNT, p=chances / chances.sum())
        views = views[picks]
        guesses = np.array([(fit.forward, fit.left, fit.facing_deg) for fit in fits])[picks]
        parallax = rng.normal(guesses[:, :2], doubt)
        poses = displaced(layout.poses[views], parallax * layout.scenery[views, None])
        poses[:, 2] += guesses[:, 2]
        in_metres = layout.in_metres[views]
        # With no metres to go by, the first guess is that the views lie one step apart.
        pace = np.where(in_metres, 1.0, layout.spacing[views] / self.step_m)
        pace *= rng.lognormal(0, np.where(in_metres, _IN_METRES.pace, _BY_SIGHT.pace))
        return Particles(layout, poses, layout.nearest(poses, views), pace)


# One run: weighing each view, steering, arriving and giving up.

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
