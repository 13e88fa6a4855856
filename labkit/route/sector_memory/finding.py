"""Finding the route afresh: at the start of a run, and when the robot has been kidnapped."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from labkit.geometry import Ints
from labkit.panorama import Image
from labkit.route.sector_memory.layout import Layout
from labkit.route.sector_memory.matching import Fit, best_fit
from labkit.route.sector_memory.particles import Particles
from labkit.route.sector_memory.stored import SEARCH_GRID, StoredViews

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
        best, best_start = _most_evidence(fits), _most_evidence(start_fits)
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
        return Particles.around(self.layout, views, fits, doubt, self.step_m, self.rng)


def _most_evidence(fits: list[Fit]) -> float:
    return max(fit.evidence for fit in fits)
