"""Comparing a view with stored ones, when it is turned, displaced and partly hidden.

A stored view is cut into narrow, upright *sectors*. Each is compared with every column of the new
view, and *gains* by how much more alike they are than such cells are by chance.

A guess at where the camera stands says at which column each sector should show. It has a turn and a
*parallax*: how far forward and to the left of the stored view the camera stands, as shares of the
distance to typical scenery. Its *evidence* is the sum of the gains of the sectors that are clear.

Nobody says which those are. So, going round the view, each sector is taken to be clear or hidden,
whichever gives the greatest sum, and each edge between the two has a cost. That is a hidden Markov
model in logarithms, and it covers every occluder without assuming a shape. A hidden sector gains
nothing: it neither votes nor vetoes. Nor does an unseen one, whose cells are zero.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from labkit.geometry import Bools, Floats, Ints, unit_vectors, wrap_deg
from labkit.panorama import Image, azimuths_deg
from labkit.sight import _kernels

SECTOR_COLUMNS = 3
CHANCE = 1.6  # times their commonness is what two cells must beat
EDGE_COST = 0.05  # in perfectly matched sectors
# A sector may be endlessly far, as the sky is, or typical, or twice as near as that.
NEARNESS = 0.0, 1.0, 2.0
_DIRECTIONS = 8  # in which a camera may stand aside
TIE = 0.7  # a guess with this share of the best evidence fits about as well
# See `likelihoods`. Places are told apart more sharply than poses at one place are.
SOFT = 0.1
SHARP = 0.05
_BY_CHANCE = 0.5  # evidence scatters a little even where there is none


def parallax_grid(*sizes: float) -> Floats:
    """No parallax, and each of these `sizes` in each of a few directions: (n, 2)."""
    ring = unit_vectors(np.linspace(0, 360, _DIRECTIONS, endpoint=False))
    return np.vstack([[0.0, 0.0], *(size * ring for size in sizes)])


# The parallaxes that are tried when nothing is known of the camera.
NEAR = 0.08
FAR = 0.22
GRID = parallax_grid(NEAR, FAR)


@dataclass(frozen=True, eq=False)
class Cells:
    """A description of one view, or of several.

    vectors: (..., bands, columns, numbers), each of a length from 0, for a blank, up to 1.
    commonness: (..., bands, columns), how like the rest of its own band each cell is. Bricks are
        one clue and not forty, and a level horizon is none at all.
    """

    vectors: Image
    commonness: Image

    @classmethod
    def of(cls, vectors: Image) -> Cells:
        """One view's cells, from vectors (bands, columns, numbers) of those lengths."""
        products = vectors[:, ::SECTOR_COLUMNS] @ vectors.swapaxes(1, 2)
        np.maximum(products, 0, out=products)
        squares = np.einsum("bsc,bsc->bc", products, products)
        return cls(vectors, np.sqrt(squares / products.shape[1]))

    def sectors(self) -> Cells:
        """Those of a view's cells that are stored."""
        return Cells(self.vectors[:, ::SECTOR_COLUMNS], self.commonness[:, ::SECTOR_COLUMNS])

    def __getitem__(self, views: Ints | int) -> Cells:
        return Cells(self.vectors[views], self.commonness[views])


def gains(stored: Cells, seen: Cells) -> Floats:
    """What each sector of some stored views gains at each column: (views, sectors, columns).

    The likeness of two cells is the square of their dot product, or 0 if that is negative. So a few
    cells that match well outvote many that do not, and a sector may be hidden in part.
    """
    views, bands, sectors, numbers = stored.vectors.shape
    by_band = stored.vectors.swapaxes(0, 1).reshape(bands, -1, numbers)
    products = by_band @ seen.vectors.swapaxes(1, 2)
    likeness = _kernels.sum_of_squares(products.reshape(bands, -1)).reshape(views, sectors, -1)
    by_chance = stored.commonness.swapaxes(1, 2) @ (CHANCE * seen.commonness)
    return np.asarray((likeness - by_chance) / bands)


class Guesses(NamedTuple):
    """Each concerns one of some stored `views`, and has a `parallax` (2,) and a whole `turn`.

    A turn is counted in columns to the left.
    """

    views: Ints
    parallax: Floats
    turn: Ints


@cache
def _sweeps(columns: int) -> Floats:
    """How many columns to the right each column is swept by a parallax of 1: (2, columns)."""
    cos, sin = unit_vectors(azimuths_deg(columns)).T
    # A step forward sweeps the sides backward; a step left sweeps what is ahead to the right.
    return np.asarray(np.array([-sin, cos]) * columns / (2 * np.pi))


def _columns_at(guesses: Guesses, columns: int) -> Ints:
    """Where each sector shows, at each `NEARNESS`: (guesses, sectors, 3)."""
    shifts = guesses.parallax @ _sweeps(columns)[:, ::SECTOR_COLUMNS]
    return _kernels.columns_at(shifts, guesses.turn, NEARNESS, columns)


def evidence(gains: Floats, guesses: Guesses, turns: int) -> Floats:
    """The evidence (guesses, turns) for each guess, and for the same at further turns."""
    columns_at = _columns_at(guesses, gains.shape[2])
    return _kernels.fuse(gains, guesses.views, columns_at, turns, np.float32(EDGE_COST))


def search(gains: Floats, grid: Floats) -> Floats:
    """The evidence (views, grid, turns) for every view, every parallax and every turn."""
    count, _, columns = gains.shape
    views, parallaxes = np.divmod(np.arange(count * len(grid)), len(grid))
    found = evidence(gains, Guesses(views, grid[parallaxes], 0 * views), columns)
    return found.reshape(count, len(grid), columns)


def likelihoods(evidence: Floats, softness: float) -> Floats:
    """How likely each guess is, beside the best.

    Evidence scatters in proportion to its root, as a count does. A guess whose root falls short of
    the best one's by `softness` is 1/e as likely.
    """
    roots = np.sqrt(np.maximum(evidence, 0) + _BY_CHANCE)
    return np.asarray(np.exp((roots - roots.max()) / softness))


@dataclass(frozen=True)
class Fit:
    """A guess for one stored view: the camera faces `facing_deg` to its left, at this parallax."""

    evidence: float
    facing_deg: float
    forward: float
    left: float

    @property
    def parallax(self) -> float:
        """How far off the camera stands, in any direction."""
        return math.hypot(self.forward, self.left)


def best_fit(evidence: Floats, grid: Floats) -> Fit:
    """The peak of one view's `evidence` (grid, turns), found between the guesses."""
    columns = evidence.shape[1]
    turns = evidence.max(axis=0).argmax() + np.arange(-SECTOR_COLUMNS, SECTOR_COLUMNS + 1)
    peak = evidence[:, turns % columns]
    turn = np.average(turns, weights=likelihoods(peak.max(axis=0), SOFT))
    # Far things fit any parallax alike, so the little that near things add must decide.
    forward, left = np.average(grid, axis=0, weights=likelihoods(peak.max(axis=1), SHARP))
    facing_deg = wrap_deg(float(turn) * 360 / columns)
    return Fit(float(evidence.max()), facing_deg, float(forward), float(left))


@dataclass(frozen=True, eq=False)
class Match:
    """The best guess for one stored view, which has this `rank` among those that were compared.

    For each stored sector, `columns` has where it shows best, `gains` has what it gains there, and
    `clear` has whether that counts.
    """

    rank: int
    stored: Cells
    seen: Cells
    fit: Fit
    columns: Ints
    gains: Floats
    clear: Bools

    @classmethod
    def of(cls, rank: int, stored: Cells, seen: Cells, gains: Floats, fit: Fit) -> Match:
        """From the stored view's cells, and its `gains` (sectors, columns)."""
        sectors, width = np.arange(len(gains)), gains.shape[1]
        turn = round(fit.facing_deg * width / 360)
        guess = Guesses(np.array([rank]), np.array([[fit.forward, fit.left]]), np.array([turn]))
        options = _columns_at(guess, width)[0]
        columns = options[sectors, gains[sectors[:, None], options].argmax(axis=1)]
        best = gains[sectors, columns]
        return cls(rank, stored, seen, fit, columns, best, _kernels.clear_sectors(best, EDGE_COST))

    def hidden(self, columns: int) -> Bools:
        """Which of the new view's `columns` seem hidden."""
        width = self.seen.commonness.shape[1]
        sectors = (
            (np.arange(columns) / columns - self.fit.facing_deg / 360) * width / SECTOR_COLUMNS
        )
        return np.asarray(~self.clear.take(np.rint(sectors).astype(int), mode="wrap"))
