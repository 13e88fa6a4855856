"""Principal component analysis (PCA): a few numbers that stand for a whole patch."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from labkit.errors import InputError
from labkit.geometry import Floats, Ints
from labkit.tags import saved_as

MAX_DIMENSIONS = 400
_LEAST_SPREAD = 1e-10  # an eigenvalue below this is rounding error
_VIEWS_TO_FIT = 100  # enough to fit a space to, however large the map


@saved_as("eigenspace")
@dataclass(frozen=True, eq=False)
class Eigenspace:
    """The directions in which a set of vectors differ most.

    Attributes
    ----------
    mean : array of shape (pixels,)
        The mean vector, μ.
    axes : array of shape (dimensions, pixels)
        The orthonormal eigenvectors E of their covariance, the widest spread first.
    """

    mean: Floats
    axes: Floats

    def __post_init__(self) -> None:
        if self.axes.ndim != 2 or self.mean.shape != self.axes.shape[1:]:
            raise InputError("An eigenspace needs a mean and axes of the same length.")

    def __repr__(self) -> str:
        return f"Eigenspace({len(self.axes)} dimensions of {len(self.mean)})"

    @classmethod
    def fit(cls, samples: Floats, dimensions: int) -> Eigenspace:
        """Run PCA on `samples` (samples, pixels). Axes beyond those that they span are zero."""
        mean = samples.mean(axis=0, dtype=np.float64)
        centred = samples - mean

        # XᵀX and XXᵀ share their eigenvalues, so decompose whichever is smaller.
        wide = centred.shape[0] < centred.shape[1]
        spreads, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
        kept = np.flatnonzero(spreads > _LEAST_SPREAD)[::-1][:dimensions]
        found = vectors[:, kept].T
        if wide:
            found = found @ centred / np.sqrt(spreads[kept, None])
        axes = np.zeros((dimensions, len(mean)))
        axes[: len(kept)] = found

        # An eigenvector's sign is arbitrary. Any lopsided reference fixes it on every computer.
        reference = np.sqrt(np.arange(len(mean)))
        axes[axes @ reference < 0] *= -1
        return cls(mean.astype(np.float32), axes.astype(np.float32))

    def project(self, vectors: Floats) -> Floats:
        """Return the points g = E (x − μ), (..., dimensions), of vectors x, (..., pixels)."""
        return (vectors - self.mean) @ self.axes.T

    def restore(self, points: Floats) -> Floats:
        """Return the vectors μ + Eᵀg, (..., pixels), that points g stand for."""
        return points @ self.axes + self.mean

    def residual(self, vectors: Floats) -> Floats:
        """Return the squared length of what `project` leaves out of each vector."""
        left_out = vectors - self.restore(self.project(vectors))
        return np.asarray((left_out**2).sum(axis=-1))


def project_on_each(spaces: tuple[Eigenspace, ...], vectors: Floats) -> tuple[Floats, Floats]:
    """Points (spaces, n, dimensions), and what to add to their squared distances (spaces, n).

    Distances in different spaces compare only if each includes what its space leaves out. The
    part that every space leaves out favours none, and is dropped.
    """
    points = np.stack([space.project(vectors) for space in spaces])
    residuals = np.stack([space.residual(vectors) for space in spaces])
    return points, residuals - residuals.min(axis=0)


def subsample(places: Ints, most: int = _VIEWS_TO_FIT) -> Ints:
    """At most `most` of `places`, evenly spread."""
    return places[:: math.ceil(len(places) / most)]
