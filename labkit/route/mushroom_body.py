"""A mushroom body: each view fires a few Kenyon cells, and learning silences those that fired.

After Ardin, Peng, Mangan, Lagogiannis and Webb (2016), PLoS Computational Biology 12(2), with no
spikes. Each Kenyon cell sums a few random pixels, and only the most strongly driven fire. One
output neuron counts those that fire and have not been silenced: that is the view's novelty.

It can fail in two ways.

- It fills up. If 1% of the cells fire for each of a corridor's 400 views, most are silenced, every
  direction looks familiar, and the turns are noise. That is worse than never turning. So by default
  fewer cells fire when a recording has more than 150 views.
- Given greys, it knows only views that are almost exactly the stored ones. It then does well if it
  starts on a stored pose and scans finely, and badly otherwise, above all with a field of view
  under 360°. Edges still look familiar a little way off.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from labkit.errors import check_count
from labkit.geometry import Bools, Floats, Ints
from labkit.panorama import Image
from labkit.progress import track
from labkit.recording import Recording
from labkit.route.eye import OPEN_EYE, Eye
from labkit.route.steering import SOFTNESS, SoftSteering
from labkit.tags import saved_as

# The published network.
COLUMNS, ROWS = 36, 10
KENYON_CELLS = 20_000
INPUTS_PER_CELL = 10
FIRING_SHARE = 0.01

MAX_CELLS = 1_000_000  # several times as many as a bee has
# Once most cells are silenced, every view is familiar. So over a whole recording, the average cell
# may fire only this often. Like views share cells, and about half then stay unsilenced.
_FIRINGS_PER_CELL = 1.5
_FEWEST_FIRING = 10  # with fewer, the scores of a scan would tie


def train_mushroom_body(
    recording: Recording,
    *,
    seed: int,
    eye: Eye = OPEN_EYE,
    cells: int = KENYON_CELLS,
    firing: int | None = None,
    softness: float = SOFTNESS,
) -> MushroomBody:
    """Learn each view in one shot. This is `lk.train(recording, "mushroom-body")`.

    Parameters
    ----------
    recording : Recording
        Views that face along the route.
    seed : int
        Chooses the pixels that feed each cell.
    eye : Eye
        What is seen. Left open, it has 36 × 10 pixels and sees edges.
    cells : int
        How many Kenyon cells there are.
    firing : int, optional
        How many fire for each view. By default it is 1%, or fewer for a recording so long that
        1% would silence most of the cells.
    softness : float
        See `SoftSteering`. At 0 the best score wins.

    Returns
    -------
    MushroomBody
    """
    check_count("cells", cells, 1, MAX_CELLS)
    if firing is None:
        share = min(FIRING_SHARE, _FIRINGS_PER_CELL / len(recording))
        firing = min(max(round(share * cells), _FEWEST_FIRING), cells)
    check_count("firing", firing, 1, cells)
    eye = eye.fitted(recording, COLUMNS, ROWS, normalise="edges")
    pixels = eye.views(recording.panoramas[0]).size
    wiring = np.random.default_rng(seed).integers(pixels, size=(INPUTS_PER_CELL, cells))
    wiring = wiring.astype(np.min_scalar_type(pixels))
    none_silenced = np.zeros(cells, dtype=bool)
    body = MushroomBody(eye, wiring, none_silenced, firing, SoftSteering(softness))
    for panorama in track(recording.panoramas, "Learning"):
        body.silenced[body.fired(panorama, np.zeros(1))[0]] = True
    return body


@saved_as("mushroom-body")
@dataclass(frozen=True, eq=False)
class MushroomBody:
    """A route, remembered as the Kenyon cells that its views have silenced.

    Attributes
    ----------
    eye : Eye
    wiring : array of shape (inputs per cell, cells)
        The pixels that feed each cell.
    silenced : array of shape (cells,)
    firing : int
        How many cells fire for each view.
    steer : SoftSteering
    neighbourhood, least_contrast : int, float
        If the eye does not normalise the light, each pixel is equalised locally, against a square
        of `neighbourhood` pixels a side. `least_contrast` keeps plain sky from being amplified.
    """

    eye: Eye
    wiring: Ints = field(repr=False)
    silenced: Bools = field(repr=False)
    firing: int
    steer: SoftSteering
    neighbourhood: int = 5
    least_contrast: float = 0.05

    def scores(self, panorama: Image, offsets_deg: Floats) -> Floats:
        """Minus the number of firing cells that are not silenced. See `lk.Familiarity`."""
        novel = self.fired(panorama, offsets_deg) & ~self.silenced
        return -np.array([np.count_nonzero(cells) for cells in novel], dtype=np.float64)

    def fired(self, panorama: Image, offsets_deg: Floats) -> Bools:
        """Which Kenyon cells are among the most strongly driven.

        Parameters
        ----------
        panorama : array of shape (rows, columns)
        offsets_deg : array of shape (turns,)
            Left turns.

        Returns
        -------
        array of shape (turns, cells)
        """
        # Dark excites. Scaling to unit norm would not change which cells win, so it is left out.
        darkness = 1 - self.eye.views(panorama, offsets_deg)
        if not self.eye.normalise:
            darkness = self._equalised_locally(darkness)
        inputs = darkness.reshape(len(darkness), -1)
        drive = np.ascontiguousarray((self._synapses @ inputs.T).T)
        weakest_winner = np.partition(drive, -self.firing)[:, -self.firing, None]
        return np.asarray(drive >= weakest_winner)

    def _equalised_locally(self, views: Image) -> Image:
        from scipy.ndimage import uniform_filter  # SciPy is slow to import

        square = 1, self.neighbourhood, self.neighbourhood
        deviations = views - uniform_filter(views, square)
        contrast = np.sqrt(np.abs(uniform_filter(deviations**2, square)))
        return np.asarray(deviations / (contrast + self.least_contrast))

    @cached_property
    def _synapses(self) -> Any:
        """The wiring as a sparse matrix, (cells, pixels)."""
        from scipy.sparse import coo_array

        cells = np.indices(self.wiring.shape)[1].ravel()
        pixels = self.eye.views(np.zeros((1, 1))).size
        ones = np.ones(len(cells), dtype=np.float32)
        return coo_array((ones, (cells, self.wiring.ravel())), (len(self.silenced), pixels)).tocsr()
