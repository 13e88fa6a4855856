"""Comparing a view with stored ones, when it is turned, displaced and partly hidden.

Evidence is the logarithm of a likelihood ratio: how much better a guess about where the camera
stands explains the view than chance does. A guess has a turn and a *parallax*: how far forward and
to the left of the stored view the camera stands, as shares of the distance to typical scenery.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from labkit.geometry import Floats, Ints, wrap_deg
from labkit.panorama import Image, azimuths_deg
from labkit.route.sector_memory import _kernels
from labkit.route.sector_memory.retina import Retina
from labkit.route.sector_memory.tilt import find_tilt, levelled
from labkit.tags import saved_as

_GREATEST_RATIO = 1e12  # of one sector, so that the product of all of them cannot overflow
# Neighbouring cells err together, so evidence overstates what is known. It is divided by at least
# _LEAST_TEMPERATURE, and by more if the best guess would otherwise count for over _MOST_EVIDENCE.
_LEAST_TEMPERATURE = 5.0
_MOST_EVIDENCE = 12.0


def parallax_grid(*sizes: float) -> Floats:
    """Every pair (forward, left) of zero and plus or minus these sizes."""
    values = [0.0, *sizes, *(-size for size in sizes)]
    return np.array(list(product(values, values)))


@dataclass(frozen=True)
class Fit:
    """The best guess for one stored view. The camera faces `facing_deg` to the left of it."""

    evidence: float
    facing_deg: float
    forward: float
    left: float

    @property
    def parallax(self) -> float:
        """How far off the camera stands, in any direction."""
        return math.hypot(self.forward, self.left)


@saved_as("sector-matcher")
@dataclass(frozen=True)
class Matcher:
    """The statistical model of a match.

    Parameters
    ----------
    sharpness : float
        A cell's likelihood is exp(sharpness × likeness), where likeness runs from -1 to 1.
    cell_shows : float
        The chance that a cell of a clear sector shows what was stored.
    clear_prior : float
        The chance that a sector is clear.
    switch : float
        The chance that a sector is clear or hidden regardless of its neighbour.
    nearness : tuple of float
        How many times nearer than typical scenery a sector may be. Each is equally likely.
    """

    sharpness: float = 8.0
    cell_shows: float = 0.7
    clear_prior: float = 0.6
    switch: float = 0.15
    nearness: tuple[float, ...] = (0.3, 1.0, 2.2)

    def ratios(self, stored: Image, seen: Image) -> Floats:
        """The likelihood ratio that each stored sector shows at each column of the view.

        `stored` is (views, bands, numbers, sectors), and `seen` is (bands, numbers, columns).
        The result is (views, sectors, columns).
        """
        cells = stored.swapaxes(2, 3) @ (self.sharpness * seen)
        np.exp(cells, out=cells)
        # What matches everywhere, such as a level horizon, ends with a ratio of one.
        cells *= self.cell_shows * cells.shape[3] / np.einsum("vbsc->vbs", cells)[..., None]
        cells += 1 - self.cell_shows
        return np.asarray(np.minimum(cells.prod(axis=1), _GREATEST_RATIO))

    def evidence(
        self, ratios: Floats, views: Ints, parallax: Floats, first_turns: Ints, turns: int
    ) -> Floats:
        """The evidence (guesses, turns) for each guess, at `turns` turns that are a column apart.

        A guess is an entry of `views`, a row of `parallax` (guesses, 2), and an entry of
        `first_turns`, which counts columns to the left.

        Going round the panorama, each sector is clear or hidden, and tends to be as its neighbour
        is. Summing over that Markov chain covers every occluder without assuming a shape. A hidden
        sector has a ratio of one: it neither votes nor vetoes.
        """
        shifts = _shifts(parallax, *ratios.shape[1:])
        chain = self.clear_prior, self.switch
        total = _kernels.chain_ratios(
            ratios, views, shifts, np.array(self.nearness), first_turns, turns, *chain
        )
        return np.asarray(np.log(total))

    def search(self, ratios: Floats, grid: Floats) -> Floats:
        """The evidence (views, grid, turns) for every view, every parallax and every turn."""
        count, _, columns = ratios.shape
        views = np.repeat(np.arange(count), len(grid))
        parallax = np.tile(grid, (count, 1))
        evidence = self.evidence(ratios, views, parallax, np.zeros_like(views), columns)
        return evidence.reshape(count, len(grid), columns)

    def hidden(self, ratios: Floats, fit: Fit) -> Floats:
        """The chance that each column of the view is hidden, given one view's `ratios` and fit."""
        sectors, columns = ratios.shape
        turn = round(fit.facing_deg * columns / 360)
        shifts = _shifts(np.array([fit.forward, fit.left]), sectors, columns)
        starts = np.arange(0, columns, columns // sectors) + turn
        seen = starts + np.rint(np.outer(self.nearness, shifts)).astype(int)
        if_clear = ratios[np.arange(sectors), seen % columns].mean(axis=0)
        hidden = _kernels.chain_hidden(if_clear, self.clear_prior, self.switch)
        return np.asarray(hidden[(np.arange(columns) - turn) % columns * sectors // columns])


def _shifts(parallax: Floats, sectors: int, columns: int) -> Floats:
    """How many columns to the right each sector of typical scenery is swept: (guesses, sectors)."""
    azimuths = np.radians(azimuths_deg(sectors))
    # A step forward sweeps the sides backward; a step left sweeps what is ahead to the right.
    radians = parallax @ np.array([-np.sin(azimuths), np.cos(azimuths)])
    return np.asarray(radians * columns / (2 * np.pi))


def best_fit(evidence: Floats, grid: Floats) -> Fit:
    """The peak of one view's `evidence` (grid, turns), found between the points of the grid."""
    columns = evidence.shape[1]
    peak = int(evidence.max(axis=0).argmax())
    turns = peak + np.arange(-2, 3)
    weights = tempered(evidence[:, turns % columns])
    weights /= weights.sum()
    forward, left = weights.sum(axis=1) @ grid
    facing_deg = wrap_deg(float(weights.sum(axis=0) @ turns) * 360 / columns)
    return Fit(float(evidence.max()), facing_deg, float(forward), float(left))


def tempered(evidence: Floats) -> Floats:
    """Likelihoods, at most one, that are no surer than the evidence deserves."""
    best = evidence.max()
    return np.asarray(np.exp((evidence - best) / max(_LEAST_TEMPERATURE, best / _MOST_EVIDENCE)))


# A route's views: levelling a new view against them, picking the likeliest, and matching those.

_ALL = slice(None)
_SHORTLIST = 6  # stored views that a search of the whole memory compares in full
SEARCH_GRID = parallax_grid(0.08, 0.2)
_OUTLINE_WAVES = 24  # the shortlist sees no detail finer than this many waves round the view
_SECOND_LOOK_ROWS = 3.0  # a greater tilt also bends upright edges, so it is measured again


@saved_as("sector-views")
@dataclass(frozen=True, eq=False)
class StoredViews:
    """Small 8-bit `images` (views, rows, columns), and ways to compare a new view with them."""

    retina: Retina
    matcher: Matcher
    images: np.ndarray = field(repr=False)

    @cached_property
    def edges(self) -> Image:
        """Each view's edges: (views, 2, rows, columns)."""
        return np.stack([self.retina.edges(image / np.float32(255)) for image in self.images])

    @cached_property
    def cells(self) -> Image:
        """Each view's cells: (views, bands, numbers, sectors)."""
        return np.stack([self.retina.cells(e, self.retina.sector_columns) for e in self.edges])

    def edges_at(self, image: Image, tilt: Floats) -> Image:
        """The edges of `image` once `tilt` has been taken out."""
        return self.retina.edges(levelled(self.retina, image, tilt) if tilt.any() else image)

    def level(
        self, image: Image, view: int, facing_deg: float, tilt: Floats
    ) -> tuple[Image, Floats]:
        """The edges of `image` when level with a stored view, and its tilt, sought from `tilt`."""
        shift = round(facing_deg * self.retina.columns / 360)
        expected = np.roll(self.edges[view], shift, axis=2)
        edges = self.edges_at(image, tilt)
        for _ in range(2):
            more = find_tilt(self.retina, edges, expected)
            if more.any():
                tilt = tilt + more
                edges = self.edges_at(image, tilt)
            if np.hypot(*more) < _SECOND_LOOK_ROWS:
                break
        return edges, tilt

    def ratios(self, edges: Image, views: Ints) -> Floats:
        """The likelihood ratios (views, sectors, columns) of some stored views' sectors."""
        return self.matcher.ratios(self.cells[views], self.retina.cells(edges, 1))

    def shortlist(self, edges: Image, among: slice = _ALL) -> tuple[Ints, Floats]:
        """The stored views whose outlines correlate best with a view's, and the turn of each."""
        products = self._outlines[:, among] @ self._outline(edges).conj()[:, :, None]
        correlations = np.fft.irfft(products[:, :, 0].T.conj(), self.retina.columns // 2)
        views = np.argsort(-correlations.max(axis=1), kind="stable")[:_SHORTLIST]
        facing_deg = 2 * self.retina.turns_deg[correlations[views].argmax(axis=1)]
        return views + (among.start or 0), facing_deg

    def search(self, edges: Image, views: Ints) -> Floats:
        """The evidence (views, SEARCH_GRID, turns) that a level view was taken near `views`."""
        return self.matcher.search(self.ratios(edges, views), SEARCH_GRID)

    def level_anywhere(self, image: Image, among: slice = _ALL) -> Image:
        """The edges of `image`, levelled with no idea of where it was taken."""
        views, facing_deg = self.shortlist(self.retina.edges(image), among)
        return self.level(image, views[0], facing_deg[0], np.zeros(2))[0]

    @cached_property
    def _outlines(self) -> np.ndarray:
        return np.stack([self._outline(edges) for edges in self.edges], axis=1)

    def _outline(self, edges: Image) -> np.ndarray:
        """The Fourier transform round the view of its edges, coarsely: (waves, numbers)."""
        # Strong edges are capped, so that a busy occluder cannot drown the rest.
        capped = edges / np.sqrt((edges**2).sum(axis=0) + 0.25)
        pairs_of_rows = capped[:, 0::2] + capped[:, 1::2]
        waves = np.fft.rfft(pairs_of_rows.reshape(-1, self.retina.columns))[:, :_OUTLINE_WAVES]
        waves[:, 0] = 0  # what is the same all round tells neither place nor turn
        return np.asarray(waves.T / (np.linalg.norm(waves) + 1e-6), dtype=np.complex64)
