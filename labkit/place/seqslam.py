"""SeqSLAM, the usual baseline for matching a sequence of views, here over every rotation.

After Milford and Wyeth (2012), "SeqSLAM: Visual route-based navigation for sunny summer days and
stormy winter nights". It differs in squaring pixel differences, in answering for the newest view
of a sequence, and in trying a wider range of speeds, since our robots stop and start.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from labkit.belief import Belief
from labkit.errors import check_count
from labkit.geometry import Floats
from labkit.panorama import Image, Shape, as_panorama, resize
from labkit.place.sectors import unit_norm
from labkit.place.topology import Topology
from labkit.place.whole_map import answer, image_differences
from labkit.recording import Recording
from labkit.tags import saved_as

_SHAPE, _PATCH = (24, 120), 8
_FAINTEST = 1e-2  # a standard deviation of greys; it keeps a flat patch flat
_TINY = 1e-12  # for places that all differ equally


@saved_as("seqslam")
@dataclass(frozen=True, eq=False)
class SeqSlam:
    """A map that remembers its last `length` queries, until `reset`.

    Attributes
    ----------
    topology : Topology
        The places, in the order of the route.
    views : array of shape (places, rows, columns)
        The stored views, normalised in patches of `patch` pixels a side.
    length : int
        How many views make a sequence.
    neighbourhood : int
        A difference is judged against those of this many places round it.
    speeds : tuple of float
        The speeds to try, in places per view.
    """

    topology: Topology
    views: Image = field(repr=False)
    length: int
    patch: int = _PATCH
    neighbourhood: int = 21
    speeds: tuple[float, ...] = (0, 0.2, 0.4, 0.6, 0.8, 1, 1.2, 1.5, 2)
    _history: list[Floats] = field(default_factory=list, init=False, repr=False)

    def reset(self) -> None:
        """Forget the views so far."""
        self._history.clear()

    def locate(self, panorama: ArrayLike) -> Belief:
        """Add a (rows, columns) view to the sequence, and return the `Belief` about it."""
        image = as_panorama(panorama)
        seen = _normalise_patches(image, self.views[0].shape, self.patch)
        differences = image_differences(self.views, seen)
        self._history.insert(0, self._enhance_contrast(differences.min(axis=1)))
        del self._history[self.length :]

        # Sum along each straight line back through the table of (views, places).
        table, firsts = np.array(self._history), self.topology.part_starts[:, None]
        ages = np.arange(len(table))
        sums = []
        for speed in self.speeds:
            earlier = np.arange(len(self.views))[:, None] - np.round(speed * ages).astype(int)
            sums.append(table[ages, earlier.clip(firsts, len(self.views) - 1)].sum(axis=1))
        probabilities = softmax(-np.min(sums, axis=0))
        return answer(self.topology, probabilities, differences[probabilities.argmax()], image)

    def _enhance_contrast(self, differences: Floats) -> Floats:
        """Each place's difference, in standard deviations from the mean of those round it."""
        from scipy.ndimage import uniform_filter1d

        differences = differences.astype(np.float64)
        mean = uniform_filter1d(differences, self.neighbourhood)
        variance = uniform_filter1d(differences**2, self.neighbourhood) - mean**2
        return np.asarray((differences - mean) / np.sqrt(np.maximum(variance, _TINY)))


def build_seqslam(recording: Recording, *, length: int = 10) -> SeqSlam:
    """Store a route's views, to be matched in sequences of `length`."""
    check_count("length", length, 1, 1000)
    views = np.stack([_normalise_patches(view, _SHAPE, _PATCH) for view in recording.panoramas])
    return SeqSlam(Topology.of(recording), views, length)


def _normalise_patches(panorama: Image, shape: Shape, patch: int) -> Image:
    """Give the patch round each pixel zero mean and unit variance. Patches slide, so turns fit."""
    from scipy.ndimage import uniform_filter

    image, edges = resize(panorama, shape), ("reflect", "wrap")
    centred = image - uniform_filter(image, patch, mode=edges)
    variance = uniform_filter(centred**2, patch, mode=edges)
    normalised = centred / np.sqrt(variance + _FAINTEST**2)
    # Without this, a stored view with much bare sky would differ least from every occluder.
    return unit_norm(normalised).reshape(shape)
