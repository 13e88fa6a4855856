"""Haar-like features: differences between the mean greys of neighbouring rectangles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_count
from labkit.geometry import Floats, Ints
from labkit.kernels import kernel
from labkit.panorama import Image, Shape

# A feature is a grid of equal cells. Its value is the sum of each cell's mean times this weight.
PATTERNS: dict[str, list[list[float]]] = {
    "one": [[1]],
    "two side by side": [[1, -1]],
    "two stacked": [[1], [-1]],
    "three side by side": [[-0.5, 1, -0.5]],
    "three stacked": [[-0.5], [1], [-0.5]],
    "four": [[0.5, -0.5], [-0.5, 0.5]],
}
_CELLS = np.array([np.shape(pattern) for pattern in PATTERNS.values()])
# In an integral image, a rectangle's sum is + − − + of its corners; neighbours share theirs.
_CORNERS = np.zeros((len(PATTERNS), 4, 4))
for _corners, _pattern in zip(_CORNERS, PATTERNS.values(), strict=True):
    _weights = np.diff(np.diff(np.pad(_pattern, 1), axis=0), axis=1)
    _corners[: len(_weights), : _weights.shape[1]] = _weights


@dataclass(frozen=True, eq=False)
class HaarPool:
    """Features for views of `shape`.

    table: a row for each feature: its place in `PATTERNS`, its top and left pixel, and the height
    and width of one cell.
    """

    table: Ints
    shape: Shape

    def __post_init__(self) -> None:
        table = self.table
        if table.ndim != 2 or table.shape[1] != 5 or table.dtype.kind != "i":
            raise InputError("table needs five whole numbers for each Haar feature.")
        if not np.all((table >= [0, 0, 0, 1, 1]) & (table <= [5, *self.shape, *self.shape])):
            raise InputError(
                "A Haar feature has an unknown class, or a size or place out of range."
            )
        if np.any(table[:, 1:3] + _CELLS[table[:, 0]] * table[:, 3:] > self.shape):
            raise InputError(f"A Haar feature reaches outside a view of shape {self.shape}.")

    @classmethod
    def random(
        cls, shape: Shape, count: int = 10_000, seed: int = 0, largest: float = 1.0
    ) -> "HaarPool":
        """Features of random class, size and place; cells up to `largest` × the view's width."""
        check_count("count", count, 1, 1_000_000)
        rng = np.random.default_rng(seed)
        kinds = np.sort(rng.choice(np.flatnonzero(np.all(shape >= _CELLS, axis=1)), count))
        cell = rng.integers(
            1, np.minimum(shape // _CELLS[kinds], max(round(largest * shape[1]), 1)), endpoint=True
        )
        corner = rng.integers(0, shape - _CELLS[kinds] * cell, endpoint=True)
        # In order of class, the kernel's branches are predictable.
        return cls(np.column_stack([kinds, corner, cell]).astype(np.int16), shape)

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"HaarPool({len(self)} features for views of shape {self.shape})"

    def take(self, features: ArrayLike) -> "HaarPool":
        return HaarPool(self.table[np.asarray(features)], self.shape)

    def kinds(self) -> list[str]:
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
        values = np.empty((len(self), len(views)), dtype=np.float32)
        # Blocks of views stay in the cache, and with views innermost the compiler vectorises.
        for first in range(0, len(views), 256):
            block = np.ascontiguousarray(views[first : first + 256].transpose(1, 2, 0), np.float32)
            _evaluate(block, self.table, _CELLS, _CORNERS, values, first)
        return values.T


@kernel
def _evaluate(
    block: Image, table: Ints, cells: Ints, corners: Floats, values: Floats, first: int
) -> None:
    rows, columns, views = block.shape
    integral = np.zeros((rows + 1, columns + 1, views))
    for row in range(rows):
        running = np.zeros(views)
        for column in range(columns):
            for view in range(views):
                running[view] += block[row, column, view]
                integral[row + 1, column + 1, view] = (
                    integral[row, column + 1, view] + running[view]
                )
    flat, total = integral.reshape(-1, views), np.zeros(views)
    for feature in range(len(table)):
        kind, top, left = table[feature, 0], table[feature, 1], table[feature, 2]
        height, width = np.int64(table[feature, 3]), np.int64(table[feature, 4])
        for i in range(cells[kind, 0] + 1):
            for j in range(cells[kind, 1] + 1):
                weight = corners[kind, i, j]
                corner = np.uint64((top + i * height) * (columns + 1) + left + j * width)
                for view in range(views):
                    total[view] += weight * flat[corner, view]
        scale = 1 / (height * width)
        for view in range(views):
            values[feature, np.uint64(first + view)] = total[view] * scale
            total[view] = 0
