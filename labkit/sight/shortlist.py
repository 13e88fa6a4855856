"""A quick first look at every stored view, to pick those that are worth matching in full.

A few stored cells of each band serve as a vocabulary of *visual words*, and every other cell is
taken for the word nearest to it. A new view is then compared with the words alone. What a stored
view gains is looked up in that table, and its sectors are fused as in `matching`, without parallax.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from labkit.geometry import Floats, Ints
from labkit.sight import _kernels
from labkit.sight.matching import CHANCE, EDGE_COST, SECTOR_COLUMNS, Cells

_WORDS = 128  # for each band
BLOCK = 64  # views, or turns: what fits the processor's cache, and its widest instruction


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The `cells` that serve as words, and the `words` (views, sectors, bands) of each view."""

    cells: Cells
    words: Ints

    @classmethod
    def of(cls, stored: Cells) -> Vocabulary:
        """Draw words for each band from the `stored` views."""
        views, bands, sectors, _ = stored.vectors.shape
        view, sector = np.random.default_rng(0).integers([views, sectors], size=(_WORDS, 2)).T
        vectors = np.ascontiguousarray(stored.vectors[view, :, sector].swapaxes(0, 1))
        # The nearest word has the greatest dot product, less half of its own square.
        half_squares = (vectors**2).sum(axis=2)[:, None] / 2
        nearest = [(each @ vectors.mT - half_squares).argmax(axis=2).T for each in stored.vectors]
        words = np.array(nearest) + _WORDS * np.arange(bands)
        return cls(Cells(vectors, stored.commonness[view, :, sector].T), words.astype(np.uint16))

    def likeness(self, vectors: Floats) -> Floats:
        """How well the nearest few words match each of some cells (bands, cells, numbers)."""
        likeness = np.square(np.maximum(self.cells.vectors @ vectors.mT, 0))
        # In a mean of fourth powers, only the greatest have a say.
        squares = np.square(likeness)
        return np.asarray(np.sqrt(np.sqrt(np.einsum("bwc,bwc->bc", squares, squares) / _WORDS)))

    def scores(self, seen: Cells) -> Ints:
        """Roughly the evidence for each stored view, on a scale of its own."""
        bands, columns, _ = seen.vectors.shape
        gains = np.maximum(self.cells.vectors @ seen.vectors.mT, 0) ** 2
        gains -= self.cells.commonness[..., None] * (CHANCE * seen.commonness[:, None])
        scale = np.iinfo(np.int8).max // bands  # so that a sector's gain fits in 8 bits
        table = np.rint(scale * gains.clip(-1, 1)).astype(np.int8).reshape(-1, columns)

        turns = BLOCK * math.ceil(columns / BLOCK)  # a few turns twice are quicker than a rest
        table = np.pad(table, [(0, 0), (0, turns)], mode="wrap")
        how = SECTOR_COLUMNS, turns, np.int16(EDGE_COST * bands * scale)
        blocks = np.split(self.words, range(BLOCK, len(self.words), BLOCK))
        return np.concatenate([_kernels.fuse_words(table, block, *how) for block in blocks])
