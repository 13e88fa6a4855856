"""The stored views of a route or a map, and the search among them for a new one."""

from __future__ import annotations

import io
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import PIL.Image

from labkit.errors import InputError
from labkit.geometry import Bools, Floats, Ints
from labkit.panorama import Image, filled, resize
from labkit.progress import track
from labkit.sight import matching
from labkit.sight.describing import SHAPE, Describer, LearntEye, lengths, shipped_eye
from labkit.sight.levelling import LEVEL, Span, find_tilt, levelled
from labkit.sight.matching import GRID, SECTOR_COLUMNS, Cells, Match, best_fit
from labkit.sight.shortlist import BLOCK, Vocabulary
from labkit.sight.unchanging import unchanging
from labkit.tags import saved_as

BANDS = 8
_QUALITY = 90  # of WebP, at which a small view takes about 1.2 kB
_LUCK = 0.3  # the evidence that levelling may add by chance
_PROBES = 8  # views on which `look_alike` and `next_door` are measured
_CONTENDERS = 3  # the likeliest views, against each of which a search tries to level


@dataclass(frozen=True, eq=False)
class Search:
    """A view that has been compared with some stored ones, at every turn and parallax.

    seen: its cells, once `tilt` (2,) was taken out. views: the stored views.
    gains: (views, sectors, columns). evidence: (views, parallaxes, turns).
    """

    store: Store
    seen: Cells
    tilt: Floats
    views: Ints
    gains: Floats
    evidence: Floats

    @cached_property
    def by_turn(self) -> Floats:
        """The best evidence (views, turns) for each of the `views` at each turn."""
        return np.asarray(self.evidence.max(axis=1))

    @cached_property
    def by_view(self) -> Floats:
        """The best evidence for each of the `views`."""
        return np.asarray(self.by_turn.max(axis=1))

    def match(self, rank: int | None = None) -> Match:
        """The best guess for `views[rank]`; by default, for the view with the most evidence."""
        rank = int(self.by_view.argmax()) if rank is None else rank
        stored, fit = self.store.cells[self.views[rank]], best_fit(self.evidence[rank], GRID)
        return Match.of(rank, stored, self.seen, self.gains[rank], fit)


@saved_as("store")
@dataclass(frozen=True, eq=False)
class Store:
    """Small views, kept as pictures so that any eye can describe them, now or later.

    Parameters
    ----------
    files : array of uint8
        One WebP file for each view, end to end. Unseen pixels are transparent.
    ends : array of int
        Where each file ends.
    elevation_deg : (float, float) or None
        The top and the bottom of the views, where they are known.
    describe : function or None
        The describer. None stands for the eye that comes with labkit.
    dimensions : int or None
        Cells are compared along only so many of their principal axes.
    """

    files: np.ndarray = field(repr=False)
    ends: Ints = field(repr=False)
    elevation_deg: Span | None
    describe: Describer | None = None
    dimensions: int | None = None

    @classmethod
    def of(cls, small_views: Iterable[Image], elevation_deg: Span | None, **options: Any) -> Store:
        """Store some views that are `small`."""
        files = [_packed(view) for view in small_views]
        joined = np.frombuffer(b"".join(files), dtype=np.uint8)
        return cls(joined, np.cumsum([len(file) for file in files]), elevation_deg, **options)

    def only(self, views: Ints) -> Store:
        """A store of some of these `views`."""
        files = np.split(self.files, self.ends[:-1])
        ends = np.cumsum([len(files[k]) for k in views])
        return replace(self, files=np.concatenate([files[k] for k in views]), ends=ends)

    def prepared(self) -> Store:
        """This store, with all worked out now that its first search would need."""
        _ = self.look_alike, self.next_door, self.vocabulary
        return self

    def __len__(self) -> int:
        return len(self.ends)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out whatever can be worked out again."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def views(self) -> Floats:
        """The small views: (views, rows, columns)."""
        return np.array([_unpacked(file) for file in np.split(self.files, self.ends[:-1])])

    @cached_property
    def unchanging(self) -> Bools:
        """The pixels (rows, columns) that are the same in every view, and so tell nothing."""
        return unchanging(self.views)

    @cached_property
    def cells(self) -> Cells:
        """The sectors of every view, less what is `unchanging`."""
        first = self.cells_of(self.views[0]).sectors()
        vectors = np.empty((len(self), *first.vectors.shape), dtype=np.float32)
        commonness = np.empty(vectors.shape[:-1], dtype=np.float32)
        for k, view in enumerate(track(self.views, "Describing")):
            sectors = self.cells_of(view).sectors()
            vectors[k], commonness[k] = sectors.vectors, sectors.commonness
        telling = resize(~self.unchanging, (BANDS, SHAPE[1]))[:, ::SECTOR_COLUMNS]
        vectors *= telling[..., None]
        return Cells(vectors, commonness * telling)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """What makes a shortlist."""
        return Vocabulary.of(self.cells)

    @cached_property
    def look_alike(self) -> float:
        """The evidence that a wrong place can reach in this world.

        It is that of a few of the views in a mirror, which are made of the same things in an order
        that exists nowhere.
        """
        found = [self._quick_search(view[:, ::-1]) for view in self.views[self._probes]]
        return float(np.median([search.by_view.max() for search in found]))

    @cached_property
    def next_door(self) -> float:
        """The evidence that a stored view usually reaches at the best of the others.

        A clear view that is from between two of them should do about as well.
        """
        found = {probe: self._quick_search(self.views[probe]) for probe in self._probes}
        at_others = [search.by_view[search.views != probe] for probe, search in found.items()]
        return float(np.median([evidence.max(initial=0) for evidence in at_others]))

    @property
    def _probes(self) -> Ints:
        return np.unique(np.linspace(0, len(self) - 1, _PROBES).astype(int))

    def _quick_search(self, view: Floats) -> Search:
        seen = self.cells_of(view)
        return self.compare(seen, LEVEL, self.shortlist(seen, _PROBES))

    def cells_of(self, view: Floats) -> Cells:
        """Describe a small view. A cell is the shorter, the less of it is seen."""
        view = view.astype(np.float32)
        vectors = self._vectors(view)
        if self.dimensions:
            vectors = np.asarray(vectors @ self._axes, dtype=np.float32)
        vectors /= np.maximum(lengths(vectors), 1)[..., None]
        if np.isnan(view).any():
            vectors *= resize(np.isfinite(view), (BANDS, view.shape[1]))[..., None]
        return Cells.of(vectors)

    def _vectors(self, view: Image) -> Image:
        """The describer's answer, with a vector for each band and each column."""
        describe = self.describe or shipped_eye()
        if isinstance(describe, LearntEye):
            vectors = describe(view)
        else:
            vectors = np.array(describe(filled(view.copy())), dtype=np.float32)
        if vectors.ndim != 3 or not vectors.size or not np.isfinite(vectors).all():
            raise InputError(
                "describe must return finite numbers of shape (rows, columns, numbers), not an "
                f"array of shape {vectors.shape}."
            )
        for axis, size in enumerate((BANDS, view.shape[1])):
            if vectors.shape[axis] != size:
                nearest = (np.arange(size) + 0.5) * vectors.shape[axis] // size
                vectors = vectors.take(nearest.astype(int), axis=axis)
        return vectors

    @cached_property
    def _axes(self) -> Floats:
        """The principal axes (numbers, dimensions) of the cells of a sample of the views."""
        sample = self.views[:: round(np.sqrt(len(self)))].astype(np.float32)
        vectors = np.concatenate([np.vstack(list(self._vectors(view))) for view in sample])
        return np.asarray(np.linalg.eigh(vectors.T @ vectors)[1][:, ::-1][:, : self.dimensions])

    def tilt_from(self, view: Image, stored: int, facing_deg: float) -> Floats:
        """How a small view leans, if it faces `facing_deg` to the left of a `stored` one."""
        expected = np.where(self.unchanging, np.nan, self.views[stored].astype(np.float32))
        return find_tilt(view, expected, facing_deg)

    def cells_at(self, view: Image, tilt: Floats) -> Cells:
        """The cells of a small view, once `tilt` has been taken out."""
        return self.cells_of(levelled(view, tilt, self.elevation_deg))

    def compare(self, seen: Cells, tilt: Floats, views: Ints) -> Search:
        """Match a view's cells in full against some stored `views`."""
        blocks = np.split(views, range(BLOCK, len(views), BLOCK))
        gains = np.concatenate([matching.gains(self.cells[each], seen) for each in blocks])
        return Search(self, seen, tilt, views, gains, matching.search(gains, GRID))

    def with_a_far_one(self, views: Ints) -> Ints:
        """Some `views`, and then a far one. It shows what would fit anywhere, as the sky does."""
        return np.append(views, (views[0] + len(self) // 2) % len(self))

    def shortlist(self, seen: Cells, length: int | None, stations: Ints | None = None) -> Ints:
        """The `length` views that are most worth matching in full, or with None all of them.

        A *station* is a run of near-duplicates. The best view of each of the best `stations` is
        added, so that a crowd of those cannot push out every rival.
        """
        if length is None or len(self) <= length:
            return np.arange(len(self))
        ranked = np.argsort(-self.vocabulary.scores(seen), kind="stable")
        if stations is None:
            return np.sort(ranked[:length])
        one_per_station = ranked[np.sort(np.unique(stations[ranked], return_index=True)[1])]
        return np.union1d(ranked[:length], one_per_station[:length])

    def search(
        self,
        view: Image,
        length: int | None,
        stations: Ints | None = None,
        also: Ints | None = None,
    ) -> Search:
        """Look for a small view everywhere: describe, shortlist, match, and level if that helps.

        The stored views in `also` are matched whether they make the `shortlist` or not.
        """

        def everywhere(seen: Cells, tilt: Floats) -> Search:
            views = self.shortlist(seen, length, stations)
            return self.compare(seen, tilt, views if also is None else np.union1d(views, also))

        as_it_is = best = everywhere(self.cells_of(view), LEVEL)
        ranks = np.argsort(-as_it_is.by_view)[:_CONTENDERS]
        contenders = as_it_is.views[ranks]
        facings_deg = [as_it_is.match(rank).fit.facing_deg for rank in ranks]
        tilts = [self.tilt_from(view, *pair) for pair in zip(contenders, facings_deg, strict=True)]
        for tilt in np.unique(tilts, axis=0):
            if tilt.any():
                tried = self.compare(self.cells_at(view, tilt), tilt, contenders)
                best = max(best, tried, key=lambda search: search.by_view.max())
        # One of several tries will gain a little by luck.
        is_better = best.by_view.max() > as_it_is.by_view.max() + _LUCK
        return everywhere(best.seen, best.tilt) if is_better else as_it_is


def _packed(view: Image) -> bytes:
    greys_and_opacity = np.rint(255 * np.dstack([filled(view), np.isfinite(view)]))
    file = io.BytesIO()
    PIL.Image.fromarray(greys_and_opacity.astype(np.uint8)).save(file, "webp", quality=_QUALITY)
    return file.getvalue()


def _unpacked(file: np.ndarray) -> Floats:
    picture = PIL.Image.open(io.BytesIO(file.tobytes()), formats=["webp"]).convert("LA")
    greys, opacity = np.moveaxis(np.asarray(picture), 2, 0)
    return np.where(opacity, greys / 255, np.nan).astype(np.float16)
