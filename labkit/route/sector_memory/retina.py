"""How the sector memory describes a view: as edges, which a change of light leaves in place."""

import math
from dataclasses import dataclass

import numpy as np

from labkit.geometry import Floats
from labkit.panorama import Image, azimuths_deg, resize
from labkit.route.eye import Eye
from labkit.route.sector_memory import _kernels
from labkit.tags import saved_as

_TINY = 1e-6  # keeps a black or a blank view from dividing by zero


@saved_as("sector-retina")
@dataclass(frozen=True)
class Retina:
    """Cuts a view into upright sectors, and each sector into cells, one above another.

    Parameters
    ----------
    eye : Eye
        What is seen of a panorama.
    elevation_deg : (float, float) or None
        The top and the bottom of what is seen, where they are known.
    rows, columns : int
        The size at which views are compared.
    bands, sectors : int
        How many cells lie one above another, and how many side by side.
    blur : float
        The share that a pixel takes from each neighbour, so that edges match a little out of place.
    dark : float
        The share of the mean grey that is added before the logarithm, to quieten noisy shadows.
    faint : float
        Edges weaker than this share of the view's typical edge count for little.
    """

    eye: Eye
    elevation_deg: tuple[float, float] | None
    rows: int = 32
    columns: int = 120
    bands: int = 8
    sectors: int = 24
    blur: float = 0.17
    dark: float = 0.1
    faint: float = 0.1

    @property
    def sector_columns(self) -> int:
        """The width of a sector."""
        return self.columns // self.sectors

    @property
    def turns_deg(self) -> Floats:
        """The left turn that shifts a view by each whole number of columns."""
        return np.arange(self.columns) * 360 / self.columns

    def in_degrees(self, rows: Floats) -> tuple[float, float] | None:
        """Two numbers of rows as angles, or None if the elevation is unknown."""
        if self.elevation_deg is None:
            return None
        first, second = rows * (self.elevation_deg[0] - self.elevation_deg[1]) / self.rows
        return float(first), float(second)

    def image(self, panorama: Image) -> Image:
        """What the eye sees, (rows, columns), with its brightest pixel at one."""
        seen = self.eye.views(panorama)[0]
        blind = ((self.eye.columns or seen.shape[1]) - seen.shape[1]) // 2
        if blind:
            seen = np.pad(seen, ((0, 0), (blind, blind)), mode="edge")
        if seen.shape != (self.rows, self.columns):
            seen = resize(seen, (self.rows, self.columns))
        return np.asarray(np.maximum(seen, 0) / (abs(seen.max()) + _TINY), dtype=np.float32)

    def edges(self, image: Image) -> Image:
        """How log brightness changes rightward and downward: (2, rows, columns).

        Light multiplies brightness, so it only adds to the logarithm, and differences are rid of
        it. A change of gamma scales all the differences alike, and the last line undoes that.
        """
        logs = np.log(image + self.dark * image.mean() + _TINY)
        edges = _kernels.blurred_differences(logs, self.blur)
        if self.eye.field_of_view_deg < 360:
            edges *= np.abs(azimuths_deg(self.columns)) < self.eye.field_of_view_deg / 2
        typical = float(np.linalg.norm(edges)) / math.sqrt(edges.size)
        return np.asarray(edges / (typical + _TINY), dtype=np.float32)

    def cells(self, edges: Image, every: int) -> Image:
        """The cells that begin at `every` so many columns: (bands, numbers in a cell, cells).

        Each is scaled to a length of nearly one, so that a dot product measures likeness.
        """
        by_band = edges.swapaxes(0, 1).reshape(self.bands, -1, self.columns)
        ring = np.concatenate([by_band, by_band[..., : self.sector_columns]], axis=2)
        shifted = [ring[..., k : k + self.columns : every] for k in range(self.sector_columns)]
        cells = np.concatenate(shifted, axis=1)
        squares = np.einsum("bnc,bnc->bc", cells, cells) + self.faint**2 * cells.shape[1]
        return np.asarray(cells / np.sqrt(squares)[:, None])
