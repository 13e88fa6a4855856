"""The pools of features that boosting chooses from.

The paper's are Haar-like (`haar.py`). It proposes Gabor features as future work: each is a patch
of stripes under a Gaussian window, like an early visual cell.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_choice, check_count
from labkit.geometry import Floats
from labkit.panorama import Image, Shape
from labkit.recording import Recording
from labkit.route.eye import Eye
from labkit.route.haar import HaarPool
from labkit.route.sampling import Sampling
from labkit.tags import saved_as

KINDS = ("upright", "leaning left", "level", "leaning right")

_SHORTEST_WAVELENGTH = 3  # pixels; finer stripes would alias
_LONGEST_WAVELENGTH = 0.5  # of the view's width, so that a whole wave and its window fit in


@saved_as("gabor-pool")
@dataclass(frozen=True, eq=False)
class GaborPool:
    """A set of Gabor features.

    Attributes
    ----------
    table : array of shape (features, 5)
        Each feature's centre (row and column), its wavelength in pixels, the stripes' tilt
        anticlockwise from upright in degrees, and its phase (0° is a bar, and 90° an edge).
    shape : (int, int)
        The rows and columns of the views that it measures.
    falloff : float
        The window is exp(−falloff × r²), at r wavelengths from the centre. The default leaves
        about one and a half waves visible.
    """

    table: Floats
    shape: Shape
    falloff: float = 3.0

    def __post_init__(self) -> None:
        if self.table.ndim != 2 or self.table.shape[1] != 5 or not np.all(self.table[:, 2] > 0):
            raise InputError("table needs five numbers for each Gabor feature, the third above 0.")

    @classmethod
    def random(cls, shape: Shape, count: int, seed: int, largest: float) -> GaborPool:
        """Features of random position, tilt and scale, up to `largest` × the view's width."""
        rng = np.random.default_rng(seed)
        centres = rng.uniform(0, np.subtract(shape, 1), (count, 2))
        longest = min(largest, _LONGEST_WAVELENGTH) * shape[1]
        # Every octave between the shortest and the longest wavelength gets as many features.
        ratio = max(longest / _SHORTEST_WAVELENGTH, 1)
        wavelengths = _SHORTEST_WAVELENGTH * ratio ** rng.random(count)
        tilts_deg = rng.uniform(0, 180, count)
        phases_deg = rng.choice([0, 90], count)
        table = np.column_stack([centres, wavelengths, tilts_deg, phases_deg])
        return cls(table.astype(np.float32), shape)

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"GaborPool({len(self)} features for views of shape {self.shape})"

    def take(self, features: ArrayLike) -> GaborPool:
        """The pool of only these features, given by their places in this one."""
        return GaborPool(self.table[np.asarray(features)], self.shape, self.falloff)

    def kinds(self) -> list[str]:
        """Which of `KINDS` is nearest to each feature's tilt."""
        return [KINDS[round(tilt_deg / 45) % 4] for tilt_deg in self.table[:, 3].tolist()]

    def filters(self) -> Floats:
        """Each feature as an image of weights that sum to zero: (features, rows, columns)."""
        row, column, wavelength, tilt_deg, phase_deg = self.table.T[..., None, None]
        down, right = np.indices(self.shape, dtype=np.float32, sparse=True)
        x, y = (right - column) / wavelength, (row - down) / wavelength
        across = x * np.cos(np.radians(tilt_deg)) + y * np.sin(np.radians(tilt_deg))
        window = np.exp(-self.falloff * x**2) * np.exp(-self.falloff * y**2)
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


Pool = HaarPool | GaborPool

POOLS: dict[str, type[Pool]] = {"haar": HaarPool, "gabor": GaborPool}
MAX_FEATURES = 1_000_000  # a hundred times the paper's pool
MAX_VALUES = 400_000_000  # examples × features: about 3 GB, at 6 or 8 bytes each


def random_pool(
    features: str,
    pool_size: int,
    recording: Recording,
    sampling: Sampling,
    eye: Eye,
    seed: int,
    largest: float = 1.0,
) -> Pool:
    """A pool that suits `eye`, unless its values on all the examples would not fit in memory."""
    check_choice("features", features, POOLS)
    check_count("pool_size", pool_size, 1, MAX_FEATURES)
    examples = len(recording) * (1 + sampling.imagined) * len(sampling.directions_deg)
    if examples * pool_size > MAX_VALUES:
        raise InputError(
            f"{examples:,} examples × {pool_size:,} features is over the limit of {MAX_VALUES:,}. "
            "Train on fewer views, such as recording[::5], or lower pool_size."
        )
    _, rows, columns = eye.views(recording.panoramas[0]).shape
    return POOLS[features].random((rows, columns), pool_size, seed, largest)


def as_feature_table(features: ArrayLike) -> Floats:
    """Check a table of finite numbers, (examples, features)."""
    table = np.asarray(features)
    if table.ndim != 2 or table.size == 0 or table.dtype.kind not in "buif":
        raise InputError(f"features must be numbers, (examples, features), not {table.shape}.")
    if not np.isfinite([table.min(), table.max()]).all():
        raise InputError("features holds NaN or infinity; remove or fill those entries.")
    return table if table.dtype == np.float32 else table.astype(np.float64, copy=False)
