"""Gabor features: a patch of stripes under a Gaussian window, like an early visual cell."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_count
from labkit.geometry import Floats
from labkit.panorama import Image, Shape

KINDS = ("upright", "leaning left", "level", "leaning right")


@dataclass(frozen=True, eq=False)
class GaborPool:
    """Features for views of `shape`.

    table: a row for each feature: its centre's row and column, its wavelength in pixels, the
    stripes' tilt anticlockwise from upright in degrees, and its phase (0° a bar, 90° an edge).
    """

    table: Floats
    shape: Shape

    def __post_init__(self) -> None:
        if self.table.ndim != 2 or self.table.shape[1] != 5 or not np.all(self.table[:, 2] > 0):
            raise InputError("table needs five numbers for each Gabor feature, the third above 0.")

    @classmethod
    def random(
        cls, shape: Shape, count: int = 10_000, seed: int = 0, largest: float = 1.0
    ) -> "GaborPool":
        """Features of random position, tilt and scale, up to `largest` × the view's width."""
        check_count("count", count, 1, 1_000_000)
        rng = np.random.default_rng(seed)
        centres = rng.uniform(0, np.subtract(shape, 1), (count, 2))
        wavelengths = 3 * max(min(largest, 0.5) * shape[1] / 3, 1) ** rng.random(count)
        angles_deg = rng.uniform(0, 180, count), rng.choice([0, 90], count)
        return cls(np.column_stack([centres, wavelengths, *angles_deg]).astype(np.float32), shape)

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"GaborPool({len(self)} features for views of shape {self.shape})"

    def take(self, features: ArrayLike) -> "GaborPool":
        return GaborPool(self.table[np.asarray(features)], self.shape)

    def kinds(self) -> list[str]:
        return [KINDS[round(tilt_deg / 45) % 4] for tilt_deg in self.table[:, 3].tolist()]

    def filters(self) -> Floats:
        """Each feature as an image of weights that sum to zero: (features, rows, columns)."""
        row, column, wavelength, tilt_deg, phase_deg = self.table.T[..., None, None]
        down, right = np.indices(self.shape, dtype=np.float32, sparse=True)
        x, y = (right - column) / wavelength, (row - down) / wavelength
        across = x * np.cos(np.radians(tilt_deg)) + y * np.sin(np.radians(tilt_deg))
        window = np.exp(-3 * x**2) * np.exp(-3 * y**2)
        window /= window.sum(axis=(1, 2), keepdims=True)
        weights = window * np.cos(2 * np.pi * across + np.radians(phase_deg))
        return np.asarray(weights - window * weights.sum(axis=(1, 2), keepdims=True))

    def values(self, views: Image) -> Floats:
        """Every feature on every view (views, rows, columns): (views, features)."""
        if views.shape[1:] != self.shape:
            raise InputError(f"views must be a stack of {self.shape} images, not {views.shape}.")
        return (self._matrix @ views.reshape(len(views), -1).T).astype(np.float32).T

    @cached_property
    def _matrix(self) -> Floats:
        # Summed in float64 and then rounded, values do not depend on how BLAS splits the work.
        return self.filters().reshape(len(self), -1).astype(np.float64)
