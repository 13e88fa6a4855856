"""Looking for a view on the routes: near where it is expected, at their starts, or everywhere."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from labkit.geometry import Bools, Floats, Ints
from labkit.panorama import Image
from labkit.route.sector_memory.layout import Layout
from labkit.sight.confidence import SURE, judge
from labkit.sight.levelling import LEVEL
from labkit.sight.matching import SHARP, TIE, Fit, Match, likelihoods
from labkit.sight.store import Search, Store

_SHORTLIST = 12  # stored views that a search of the whole memory matches in full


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
    def fit(self) -> Fit:
        """How the camera lies from it."""
        return self.match.fit

    @property
    def is_sure(self) -> bool:
        """Whether the view is from here, or from a place just like it."""
        return self.here >= SURE

    @property
    def is_unique(self) -> bool:
        """Whether it is sure of this very place, by the rule that makes a place `known`."""
        evidence = np.where(self.rivals, _facing_onward(self.search), self.search.by_view)
        weights = likelihoods(evidence, SHARP)
        return bool(self.here * weights[~self.rivals].sum() / weights.sum() >= SURE)

    def scores_at(self, offsets_deg: Floats) -> Floats:
        """The evidence that each left turn faces the camera as a stored view faces.

        A direction gets the best of the turns within half a step of it, so that a coarse scan
        cannot step over a peak.
        """
        by_turn = self.search.by_turn.max(axis=0)
        columns = -offsets_deg * len(by_turn) / 360
        reach = round(abs(columns[1] - columns[0]) / 2) if len(columns) > 1 else 0
        nearby = np.rint(columns).astype(int)[:, None] + np.arange(-reach, reach + 1)
        return np.asarray(by_turn.take(nearby, mode="wrap").max(axis=1), dtype=np.float64)


def look_near(
    store: Store, layout: Layout, view: Image, views: Ints, facing_deg: float
) -> Sighting:
    """Compare a small view with a few stored `views`. It should face so far left of the first."""

    def at(tilt: Floats) -> Sighting:
        search = store.compare(store.cells_at(view, tilt), tilt, store.with_a_far_one(views))
        return Sighting.of(search, layout, int(search.by_view[:-1].argmax()))

    tilt = store.tilt_from(view, views[0], facing_deg)
    sighting = at(tilt)
    if sighting.is_sure or not tilt.any():
        return sighting
    # A poor match may only mean that the tilt was misjudged.
    return max(sighting, at(LEVEL), key=lambda each: each.fit.evidence)


def look_at_starts(store: Store, layout: Layout, view: Image) -> Sighting:
    """Compare a small view with the first of each route."""
    search = store.search(view, 0, also=store.with_a_far_one(layout.starts))
    is_start = np.isin(search.views, layout.starts)
    return Sighting.of(search, layout, int(np.where(is_start, search.by_view, -1).argmax()))


def look_everywhere(store: Store, layout: Layout, view: Image) -> Sighting:
    """Search the whole memory. Of places that fit alike, take the earliest on its route."""
    search = store.search(view, _SHORTLIST)
    best = search.by_view.max()
    tied = search.views[(search.by_view == best) | (_facing_onward(search) >= TIE * best)]
    there = ~layout.rivals(tied[layout.along[tied].argmin()], search.views)
    return Sighting.of(search, layout, int(np.where(there, search.by_view, -1).argmax()))


def _facing_onward(search: Search) -> Floats:
    """The evidence for each view, if the camera faces its way, give or take a right angle.

    A rival must do that, or the way back would rival the way out.
    """
    onward = np.cos(np.linspace(0, 2 * np.pi, search.by_turn.shape[1], endpoint=False)) > 0
    return np.asarray(search.by_turn[:, onward].max(axis=1))
