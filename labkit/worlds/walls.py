"""Walls, and the doors, windows and pictures on them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from labkit.worlds.shapes import Mesh, join, sheet


@dataclass(frozen=True)
class Wall:
    """A wall between two points. Its face is on the left, looking from `start_m` to `end_m`."""

    start_m: tuple[float, float]
    end_m: tuple[float, float]

    @property
    def length_m(self) -> float:
        return float(np.hypot(*np.subtract(self.end_m, self.start_m)))

    def patch(
        self, at_m: float, width_m: float, z_m: tuple[float, float], greys: ArrayLike, layer: int
    ) -> Mesh:
        """A rectangle centred `at_m` along the wall. Higher layers cover lower ones."""
        dx, dy = np.subtract(self.end_m, self.start_m) / self.length_m
        along, out = np.array([dx, dy, 0]), np.array([-dy, dx, 0])
        origin = np.array([*self.start_m, z_m[0]]) + (at_m - width_m / 2) * along
        return sheet(origin + 0.002 * layer * out, width_m * along, [0, 0, z_m[1] - z_m[0]], greys)

    def plaster(self, height_m: float, grey: float) -> Mesh:
        whole = self.length_m / 2, self.length_m
        return self.patch(*whole, (0, height_m), grey, 0) + self.patch(*whole, (0, 0.1), 0.3, 1)

    def door(self, at_m: float, grey: float) -> Mesh:
        frame = self.patch(at_m, 0.95, (0, 2.08), 0.15, 2)
        leaf = self.patch(at_m, 0.8, (0, 2.0), grey, 3)
        glass = self.patch(at_m, 0.4, (1.25, 1.8), 0.85, 4)
        return join([frame, leaf, glass, self.patch(at_m + 0.28, 0.14, (0.98, 1.04), 0.9, 4)])

    def window(self, at_m: float) -> Mesh:
        panes = [self.patch(at_m + side, 0.44, (0.95, 1.95), 1.0, 3) for side in (-0.25, 0.25)]
        return join([self.patch(at_m, 1.06, (0.89, 2.01), 0.25, 2), *panes])

    def picture(self, at_m: float, rng: np.random.Generator) -> Mesh:
        width_m, low_m = rng.uniform(0.45, 0.75), rng.uniform(0.75, 1.15)
        high_m = low_m + rng.uniform(0.45, 0.8)
        frame = self.patch(at_m, width_m + 0.08, (low_m - 0.04, high_m + 0.04), 0.1, 2)
        paint = rng.uniform(0.1, 1.0, rng.integers(2, 5, size=2))
        return frame + self.patch(at_m, width_m, (low_m, high_m), paint, 3)


def walls_round(corners_m: list[tuple[float, float]]) -> list[Wall]:
    """The walls of a room whose corners are listed anticlockwise."""
    return [Wall(a, b) for a, b in zip(corners_m, [*corners_m[1:], corners_m[0]], strict=True)]
