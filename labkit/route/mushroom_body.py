"""A mushroom body: each view fires a few of many cells, and learning silences those that fired.

After Ardin, Peng, Mangan, Lagogiannis and Webb (2016), with no spikes.
"""

from dataclasses import dataclass, field

import numpy as np

from labkit.errors import check_count
from labkit.geometry import Bools, Floats, Ints
from labkit.panorama import Image
from labkit.progress import track
from labkit.recording import Recording
from labkit.route.eye import Eye

_INPUTS_PER_CELL = 10


@dataclass(frozen=True, eq=False)
class MushroomBody:
    """The score is minus the number of firing cells that training has not silenced.

    wiring: (inputs per cell, cells), the pixels that feed each cell.
    """

    eye: Eye
    wiring: Ints = field(repr=False)
    silenced: Bools = field(repr=False)
    firing: int

    def fired(self, panorama: Image, offsets_deg: Floats) -> Ints:
        """The most strongly driven cells for each turn: (turns, firing)."""
        from scipy.ndimage import uniform_filter

        dark = 1 - self.eye.views(panorama, offsets_deg)
        # Local equalisation: each pixel against the mean and contrast of its neighbourhood.
        dark -= uniform_filter(dark, (1, 5, 5))
        dark /= np.sqrt(np.abs(uniform_filter(dark**2, (1, 5, 5)))) + 0.05
        # Scaling to unit norm would not change which cells win, so it is left out.
        pixels = np.ascontiguousarray(dark.reshape(len(dark), -1).T)
        drive = np.add.reduce([pixels.take(inputs, axis=0) for inputs in self.wiring])
        return np.argpartition(-drive.T, self.firing - 1)[:, : self.firing]

    def scores(self, panorama: Image, offsets_deg: Floats) -> Floats:
        return -np.sum(~self.silenced[self.fired(panorama, offsets_deg)], axis=1, dtype=np.float64)


def train_mushroom_body(
    recording: Recording, eye: Eye, seed: int, *, cells: int = 20_000, firing: int = 200
) -> MushroomBody:
    """36 × 10 inputs, and `cells` cells with ten random inputs each."""
    check_count("cells", cells, 1, 1_000_000)
    check_count("firing", firing, 1, cells)
    eye = eye.sized(recording.panoramas[0], columns=36, rows=10)
    pixels = eye.views(recording.panoramas[0]).size
    wiring = np.random.default_rng(seed).integers(pixels, size=(_INPUTS_PER_CELL, cells))
    body = MushroomBody(eye, wiring.astype(np.min_scalar_type(pixels)), np.zeros(cells, bool), firing)
    for panorama in track(recording.panoramas, "Learning"):
        body.silenced[body.fired(panorama, np.zeros(1))] = True
    return body
