"""The baselines: the nearest neighbour of a whole view, or of a sequence, over its rotation."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from labkit.belief import Belief
from labkit.errors import InputError, check_count, check_range
from labkit.geometry import Floats
from labkit.panorama import Image, Shape, as_panorama, filled, is_blank, resize, turn, turned_views
from labkit.place.eigenspace import MAX_DIMENSIONS, Eigenspace, subsample
from labkit.place.sectors import unit_norm
from labkit.place.topology import Topology
from labkit.progress import track
from labkit.recording import Recording
from labkit.tags import saved_as

Describe = Callable[[Image], ArrayLike]  # a user's own function from a view to a vector

_COLUMNS, _MOST_ROWS = 120, 30  # 3° a pixel, as the robust method has
_SOFTNESS = 0.05  # a place this much further away than the nearest is 1/e as probable
_LEAST_SOFTNESS = 1e-6  # for an exact match, whose distance is 0
_PLACES_AT_ONCE = 256  # bounds the memory of a search over windows
_FOURIER_TERMS = 16  # the low frequencies, which change slowly as the camera moves


@saved_as("global-map")
@dataclass(frozen=True, eq=False)
class GlobalMap:
    """The paper's global window: nearest neighbour among `points` (places, dimensions).

    Comparing rotations means comparing what each leaves outside the space too. The rotations are
    `step_deg` apart, in whole columns, since interpolating would smooth some more than others.
    """

    topology: Topology
    shape: Shape
    spaces: tuple[Eigenspace, ...] = field(repr=False)
    points: Floats = field(repr=False)
    step_deg: float = 6.0
    softness: float = _SOFTNESS

    def locate(self, panorama: ArrayLike) -> Belief:
        """Return the `Belief` about a (rows, columns) view."""
        turns_deg = np.arange(0, 360, self.step_deg)
        vectors = unit_norm(filled(turned_views(panorama, -turns_deg, self.shape)))
        seen = np.stack([space.project(vectors) for space in self.spaces])
        outside = np.stack([space.residual(vectors) for space in self.spaces])
        modules = self.topology.modules
        distances = ((seen[modules] - self.points[:, None]) ** 2).sum(axis=2) + outside[modules]
        return nearest(self.topology, distances, panorama, self.softness)


@saved_as("pixel-map")
@dataclass(frozen=True, eq=False)
class PixelMap:
    """The least squared image difference to `views` (places, rows, columns), at every rotation."""

    topology: Topology
    views: Image = field(repr=False)
    softness: float = _SOFTNESS

    def locate(self, panorama: ArrayLike) -> Belief:
        """Return the `Belief` about a (rows, columns) view."""
        distances = image_differences(self.views, filled(resize(panorama, self.views[0].shape)))
        return nearest(self.topology, distances, panorama, self.softness)


@saved_as("window-map")
@dataclass(frozen=True, eq=False)
class WindowMap:
    """As `PixelMap`, but only the best-matching window of `width` columns counts.

    A window is tried at every `step` columns.
    """

    topology: Topology
    views: Image = field(repr=False)
    width: int
    step: int = 2
    softness: float = _SOFTNESS

    def locate(self, panorama: ArrayLike) -> Belief:
        """Return the `Belief` about a (rows, columns) view."""
        image = filled(resize(panorama, self.views[0].shape))
        blocks = np.split(self.views, range(_PLACES_AT_ONCE, len(self.views), _PLACES_AT_ONCE))
        distances = np.vstack([self._best_window(image, block) for block in blocks])
        return nearest(self.topology, distances, panorama, self.softness)

    def _best_window(self, image: Image, stored: Image) -> Floats:
        """The least Σ mask · (image − turned stored)² over windows: (places, turns)."""
        from scipy.fft import irfft, rfft

        columns = image.shape[1]
        starts = np.arange(0, columns, self.step)[:, None]
        masks = ((np.arange(columns) - starts) % columns < self.width).astype(np.float32)
        # A sum of products at every turn is a correlation, which is a product of spectra.
        windows, views = rfft(masks[:, None] * image), rfft(stored).conj()
        products = np.einsum("wrf,prf->pwf", windows, views, optimize=True)
        squares = rfft(masks) * rfft((stored**2).sum(axis=1)).conj()[:, None]
        own_squares = masks @ (image**2).sum(axis=0)
        distances = own_squares[:, None] + irfft(squares - 2 * products, columns)
        return np.asarray(distances.min(axis=1))


@saved_as("descriptor-map")
@dataclass(frozen=True, eq=False)
class DescriptorMap:
    """Nearest neighbour, by cosine, among the `vectors` (places, length) that `describe` gives.

    A query is described at `turns` rotations. With no `describe`, a vector is the amplitudes of
    each row's first Fourier terms, `shape` in all, which no rotation changes.
    """

    topology: Topology
    vectors: Floats = field(repr=False)
    describe: Describe | None
    turns: int
    shape: Shape
    softness: float = _SOFTNESS

    def locate(self, panorama: ArrayLike) -> Belief:
        """Return the `Belief` about a (rows, columns) view."""
        views = [turn(panorama, -360 * k / self.turns) for k in range(self.turns)]
        seen = np.stack([_unit_vector(view, self.describe, self.shape) for view in views])
        return nearest(self.topology, 1 - self.vectors @ seen.T, panorama, self.softness)


def image_differences(views: Image, image: Image) -> Floats:
    """The squared difference of `image` from each of `views`, at each turn: (places, turns)."""
    columns = image.shape[1]
    seen = np.stack([np.roll(image, -turn, axis=1).ravel() for turn in range(columns)])
    stored = views.reshape(len(views), -1)
    return np.asarray((stored**2).sum(axis=1)[:, None] - 2 * (stored @ seen.T) + (image**2).sum())


def nearest(topology: Topology, distances: Floats, panorama: ArrayLike, softness: float) -> Belief:
    """Answer from distances (places, turns). The probabilities rank places, and promise no more."""
    image, least = as_panorama(panorama), distances.min(axis=1).astype(np.float64)
    probabilities = softmax(-least / max(softness * least.min(), _LEAST_SOFTNESS))
    return answer(topology, probabilities, distances[least.argmin()], image)


def answer(topology: Topology, probabilities: Floats, by_turn: Floats, image: Image) -> Belief:
    """A baseline's belief about `image`, given its distance from the best place at each turn."""
    return topology.belief(
        probabilities,
        rotation_deg=by_turn.argmin() * 360 / len(by_turn),
        occluded=np.zeros(image.shape[1], dtype=bool),
        reason="too hidden" if is_blank(image) else None,
    )


def build_pixel_map(recording: Recording) -> PixelMap:
    """Store every view, at 3° a pixel."""
    shape = min(recording.panoramas.shape[1], _MOST_ROWS), _COLUMNS
    views = np.stack([filled(resize(view, shape)) for view in recording.panoramas])
    return PixelMap(Topology.of(recording), views)


def build_window_map(recording: Recording, *, window_deg: float = 60) -> WindowMap:
    """Store every view, to be matched by its best window of `window_deg`."""
    check_range("window_deg", window_deg, 360 / _COLUMNS, 360)
    pixels = build_pixel_map(recording)
    return WindowMap(pixels.topology, pixels.views, round(window_deg * _COLUMNS / 360))


def build_global_map(recording: Recording, *, dimensions: int = 10) -> GlobalMap:
    """Project every whole view into its module's eigenspace of so many `dimensions` (§2)."""
    check_count("dimensions", dimensions, 1, MAX_DIMENSIONS)
    pixels = build_pixel_map(recording)
    topology, vectors = pixels.topology, unit_norm(pixels.views)
    spaces = [Eigenspace.fit(vectors[subsample(part)], dimensions) for part in topology.members()]
    points = [spaces[topology.modules[place]].project(x) for place, x in enumerate(vectors)]
    return GlobalMap(topology, pixels.views[0].shape, tuple(spaces), np.array(points))


def build_descriptor_map(
    recording: Recording, *, describe: Describe | None = None, turns: int = 1
) -> DescriptorMap:
    """Store `describe(view)` for every view. A query is described at so many `turns`."""
    check_count("turns", turns, 1, 360)
    if not (describe is None or callable(describe)):
        raise InputError(f"describe must be a function from a view to a vector, not {describe!r}.")
    if describe is None and turns > 1:
        raise InputError("turns needs your own describe: the default is the same at every turn.")
    shape = min(recording.panoramas.shape[1], _MOST_ROWS), _FOURIER_TERMS
    views = track(recording.panoramas, "Mapping")
    vectors = [_unit_vector(view.copy(), describe, shape) for view in views]
    if len({len(vector) for vector in vectors}) > 1:
        raise InputError("describe must return a vector of the same length for every view.")
    return DescriptorMap(Topology.of(recording), np.stack(vectors), describe, turns, shape)


def _unit_vector(view: Image, describe: Describe | None, shape: Shape) -> Floats:
    if describe is None:
        rows, terms = shape
        # Term 0, a row's mean, would outweigh all the rest.
        return unit_norm(
            np.abs(np.fft.rfft(resize(filled(view), (rows, _COLUMNS))))[:, 1 : terms + 1]
        )
    vector = np.asarray(describe(filled(view)), dtype=np.float32).reshape(1, -1)
    if not np.isfinite(vector).all():
        raise InputError("describe must return a vector of finite numbers.")
    return unit_norm(vector)


# SeqSLAM, the usual baseline for matching a sequence of views, here over every rotation.
#
# After Milford and Wyeth (2012), "SeqSLAM: Visual route-based navigation for sunny summer days and
# stormy winter nights". It differs in squaring pixel differences, in answering for the newest view
# of a sequence, and in trying a wider range of speeds, since our robots stop and start.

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

    image, edges = filled(resize(panorama, shape)), ("reflect", "wrap")
    centred = image - uniform_filter(image, patch, mode=edges)
    variance = uniform_filter(centred**2, patch, mode=edges)
    normalised = centred / np.sqrt(variance + _FAINTEST**2)
    # Without this, a stored view with much bare sky would differ least from every occluder.
    return unit_norm(normalised).reshape(shape)
