"""Haar-like features: differences between the mean greys of neighbouring rectangles.

These are the six classes of the route paper's section 2.1 and figure 5.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError
from labkit.geometry import Floats, Ints
from labkit.panorama import Image, Shape
from labkit.route._haar_kernels import corner_weights, haar_values
from labkit.tags import saved_as

# A feature is a grid of equal cells. Its value is the sum of each cell's mean times this weight.
# Saved models name a pattern by its place here, so a new one goes at the end.
PATTERNS: dict[str, list[list[float]]] = {
    "one": [[1]],
    "two side by side": [[1, -1]],
    "two stacked": [[1], [-1]],
    "three side by side": [[-0.5, 1, -0.5]],
    "three stacked": [[-0.5], [1], [-0.5]],
    "four": [[0.5, -0.5], [-0.5, 0.5]],
}

_CELLS = np.array([np.shape(pattern) for pattern in PATTERNS.values()])  # down and across
_CORNERS = corner_weights(list(PATTERNS.values()))


@saved_as("haar-pool")
@dataclass(frozen=True, eq=False)
class HaarPool:
    """A set of Haar-like features.

    Attributes
    ----------
    table : array of shape (features, 5)
        Each feature's place in `PATTERNS`, its top and left pixel, and one cell's height and width.
    shape : (int, int)
        The rows and columns of the views that it measures.
    """

    table: Ints
    shape: Shape

    def __post_init__(self) -> None:
        table = self.table
        if table.ndim != 2 or table.shape[1] != 5 or table.dtype.kind != "i":
            raise InputError("table needs five whole numbers for each Haar feature.")
        least, most = [0, 0, 0, 1, 1], [len(PATTERNS) - 1, *self.shape, *self.shape]
        if not np.all((table >= least) & (table <= most)):
            raise InputError("A Haar feature's class, size or place is out of range.")
        if np.any(table[:, 1:3] + _CELLS[table[:, 0]] * table[:, 3:] > self.shape):
            raise InputError(f"A Haar feature reaches outside a view of shape {self.shape}.")

    @classmethod
    def random(
        cls, shape: Shape, count: int = 10_000, seed: int = 0, largest: float = 1.0
    ) -> HaarPool:
        """Features of random class, size and place; cells up to `largest` × the view's width."""
        rng = np.random.default_rng(seed)
        fitting_kinds = np.flatnonzero(np.all(shape >= _CELLS, axis=1))
        kinds = np.sort(rng.choice(fitting_kinds, count))  # in order, they are measured faster
        largest_cell = np.minimum(shape // _CELLS[kinds], max(round(largest * shape[1]), 1))
        cell = rng.integers(1, largest_cell, endpoint=True)
        corner = rng.integers(0, shape - _CELLS[kinds] * cell, endpoint=True)
        return cls(np.column_stack([kinds, corner, cell]).astype(np.int16), shape)

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"HaarPool({len(self)} features for views of shape {self.shape})"

    def take(self, features: ArrayLike) -> HaarPool:
        """The pool of only these features, given by their places in this one."""
        return HaarPool(self.table[np.asarray(features)], self.shape)

    def kinds(self) -> list[str]:
        """The name of each feature's pattern."""
        names = list(PATTERNS)
        return [names[kind] for kind in self.table[:, 0]]

    def filters(self) -> Floats:
        """Each feature as an image of weights: (features, rows, columns)."""
        images = np.zeros((len(self), *self.shape))
        for image, name, row in zip(images, self.kinds(), self.table.tolist(), strict=True):
            _, top, left, height, width = row
            patch = np.kron(PATTERNS[name], np.ones((height, width))) / (height * width)
            image[top : top + len(patch), left : left + patch.shape[1]] = patch
        return images

    def values(self, views: Image) -> Floats:
        """Every feature on every view (views, rows, columns): (views, features)."""
        if views.shape[1:] != self.shape:
            raise InputError(f"views must be a stack of {self.shape} images, not {views.shape}.")
        return haar_values(views, self.table, _CELLS, _CORNERS)
