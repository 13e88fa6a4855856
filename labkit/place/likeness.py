"""The robust method's likelihood: how well a cell of a query fits a stored cell.

A view is cut into sectors, and each sector into bands of height. `Cells` describes each such cell
as a vector. Two cells x and g are alike by a measure with heavy tails, so that one bad cell is no
veto:

    likeness(x, g) = (1 + ‖x − g‖² / scale)⁻⁴

A match says little if the cell would have matched anywhere, as bare sky does. So the likeness is
divided by what it would be by chance, and the likelihood ratio is

    ratio(x, g) = √( likeness(x, g) / (chance(x) · commonness(g)) )

commonness(g) discounts a stored cell that resembles many others, which would otherwise attract
every occluder. chance(x) is the mean of likeness / commonness over the map's cells of that band,
plus x's weighted likeness to the rest of its own view, plus a floor for cells like nothing at all.
The root is there because sectors overlap by half, so that each pixel is counted twice.

`likelihood_ratios` is that formula. `CellMemory` gets the same numbers from a matrix product, since
mismatch = ratio^(−1/2) = (scale + ‖x‖² − 2 x·g + ‖g‖²) · chance(x)^¼ · commonness(g)^¼ / scale
is the dot product of a row (x, 1, scale + ‖x‖²) and a column (−2g, ‖g‖², 1), each times a factor.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from labkit.geometry import Bools, Floats, Ints
from labkit.panorama import Image, azimuths_deg, resize
from labkit.place.eigenspace import Eigenspace, project_on_each, subsample
from labkit.place.sectors import centres_deg, cut
from labkit.place.topology import Topology
from labkit.progress import track
from labkit.tags import saved_as

# Describing a view as cells.

_DARKEST = 1e-3  # a sector's mean grey is taken to be at least this, a quarter of an 8-bit level


@saved_as("cells")
@dataclass(frozen=True)
class Cells:
    """How a view is cut into cells and described. The defaults were chosen by trial.

    Attributes
    ----------
    rows, columns, bands : int
        The size to which a view is resampled, and the number of bands that its rows fall into.
    width, step : int
        A query's sectors are this many columns wide and apart: 18° and 9°. A map keeps a sector
        at every column.
    blur : float
        The share that a pixel takes from each neighbour, so that a slight shift matters less.
    relative : bool
        Whether greys count as multiples of their sector's mean, which cancels the exposure.
    contrast : float
        Patterns much fainter than this stay faint, so that noise on a bare wall is no detail.
    level_discount : float
        The share of level stripes that is taken out. They look the same from many places.
    brightness, slope : float
        The weights of a cell's own grey, and of its change with height, beside its pattern.
    flat : float
        A sector whose greys vary by less than this share of `contrast` is featureless.
    """

    rows: int = 36
    columns: int = 120
    bands: int = 6
    width: int = 6
    step: int = 3
    blur: float = 0.1
    relative: bool = True
    contrast: float = 0.07
    level_discount: float = 0.3
    brightness: float = 0.1
    slope: float = 0.6
    flat: float = 0.3

    @property
    def length(self) -> int:
        """How many numbers describe a cell."""
        return self.rows // self.bands * self.width + 2

    @property
    def centres_deg(self) -> Floats:
        """Which way each of a query's sectors looks, in degrees left of forward."""
        return centres_deg(self.columns, self.width, self.step)

    def describe(self, panorama: ArrayLike, step: int) -> Image:
        """Return vectors (bands, sectors, length) for a sector at every `step` columns.

        Each is the cell's pattern at unit contrast, then its brightness, then how that changes
        from band to band.
        """
        image = resize(panorama, (self.rows, self.columns))
        image += self.blur * (np.roll(image, 1, axis=1) + np.roll(image, -1, axis=1) - 2 * image)
        image[1:-1] += self.blur * (image[2:] + image[:-2] - 2 * image[1:-1])

        # The axes are (bands, rows, width, sectors): NumPy is quickest with the long one last.
        sectors = np.ascontiguousarray(np.moveaxis(cut(image, self.width, step), 0, 2))
        cells = self._exposed(sectors, axes=(0, 1)).reshape(self.bands, -1, *sectors.shape[1:])
        row_means = cells.mean(axis=2, keepdims=True)
        means = row_means.mean(axis=1, keepdims=True)

        patterns = cells - (means + self.level_discount * (row_means - means))
        patterns = patterns.reshape(self.bands, -1, patterns.shape[-1])
        patterns /= np.sqrt((patterns**2 + self.contrast**2).sum(axis=1, keepdims=True))
        greys = np.log(means[:, 0] + self.contrast / 2)
        parts = patterns, self.brightness * greys, self.slope * np.gradient(greys, axis=0)
        return np.ascontiguousarray(np.concatenate(parts, axis=1).swapaxes(1, 2))

    def featureless(self, panorama: ArrayLike) -> Bools:
        """Return which of a query's sectors are one grey throughout, as under a thumb or a cap."""
        halved = resize(panorama, (self.rows // 2, self.columns // 2))  # this averages noise away
        sectors = cut(halved, self.width // 2, 1)[np.arange(0, self.columns, self.step) // 2]
        variation = self._exposed(sectors, axes=(1, 2)).std(axis=(1, 2))
        return np.asarray(variation < self.flat * self.contrast)

    def by_column(self, per_sector: Floats, columns: int) -> Floats:
        """Interpolate one value for each of a query's sectors to each of a view's `columns`."""
        return np.interp(azimuths_deg(columns), self.centres_deg, per_sector, period=360)

    def _exposed(self, sectors: Image, axes: tuple[int, int]) -> Image:
        if not self.relative:
            return sectors
        return np.asarray(sectors / np.maximum(sectors.mean(axis=axes, keepdims=True), _DARKEST))


# Comparing cells.

TAIL = 4  # the power in the likeness

# These were chosen by trial, on woodland, campus and hallway together. The first two are squared
# distances, as shares of the mean squared distance between two cells of a band.
_SCALE = 0.15
_STRANGE = 1.3  # a cell this far from everything is better explained by an occluder
_REPETITION = 2.5  # the weight of a cell's likeness to its own view: bricks are one clue, not forty
_MOST_REPEATED = 0.02  # or a clear sky, which repeats all round, would count against a match
# Commonness is a stored cell's mean likeness to the others, over its band's usual one, to a power.
_COMMONNESS_POWER, _USUAL_COMMONNESS, _LEAST_COMMONNESS = 0.8, 0.75, 0.1
_FEATURELESS_MISMATCH = 1.5  # a covered lens is no bare wall: it fits every cell equally poorly

_PROBE_STEP = 2  # columns between the sampled sectors, so that even one view gives enough
_SAMPLE_CELLS = 400  # this many of each band stand for the whole map
_LEAST_SPREAD = 1e-3  # for a map whose cells are all the same


def likeness(squared_distances: Floats, scale: float) -> Floats:
    """From 1 for equal cells down toward 0."""
    return _to_the_tail(scale / (scale + squared_distances))


def likelihood_ratios(
    squared_distances: Floats, scale: float, chance: Floats, commonness: Floats
) -> Floats:
    """How much better a query's cell is explained by a stored one than by chance."""
    return np.asarray(np.sqrt(likeness(squared_distances, scale) / (chance * commonness)))


@saved_as("cell-memory")
@dataclass(frozen=True, eq=False)
class CellMemory:
    """Every place's cells, laid out so that matching is a matrix product.

    Attributes
    ----------
    spaces : tuple of Eigenspace
        The spaces in which cells are compared.
    space_of : array of shape (places,)
        Which of them each place is stored in.
    columns : array of shape (places, bands, dimensions + 2, stored sectors)
        Each stored cell g, as (−2g, ‖g‖², 1) · commonness(g)^¼.
    samples : tuple of arrays of shape (bands, dimensions + 2, cells)
        For each space, some cells that stand for the map, in the same form.
    scale, floor : float
        The scale of the likeness, and the floor of chance(x).
    repetition, most_repeated : float
        The weight in chance(x) of x's likeness to its own view, and the most of it that counts.
    featureless_mismatch : float
        The mismatch of a featureless cell with any other.
    """

    spaces: tuple[Eigenspace, ...]
    space_of: Ints = field(repr=False)
    columns: Floats = field(repr=False)
    samples: tuple[Floats, ...] = field(repr=False)
    scale: float
    floor: float
    repetition: float
    most_repeated: float
    featureless_mismatch: float

    def rows(self, vectors: Image, featureless: Bools) -> tuple[Floats, Floats]:
        """Turn a query's cells, (bands, sectors, length), into rows for each space.

        Also return each sector's typicality: its cells' mean log likeness to the map at large.
        """
        rows = _as_rows(self.spaces, vectors, self.scale)
        like_the_map = _mean_likeness(rows, self.samples) + self.floor
        repeated = np.minimum(_likeness_to_own_view(vectors, self.scale), self.most_repeated)
        chance = like_the_map + self.repetition * repeated
        rows *= chance[..., None] ** (1 / TAIL)
        rows[:, :, featureless] = 0
        rows[:, :, featureless, -1] = self.featureless_mismatch
        return rows, np.log(like_the_map).mean(axis=0)

    def mismatch(self, rows: Floats, places: Ints) -> Floats:
        """Return every pair's mismatch: (places, bands, query's sectors, stored sectors)."""
        return np.asarray(rows[self.space_of[places]] @ self.columns[places])


def memorise(views: Image, topology: Topology, cells: Cells, dimensions: int) -> CellMemory:
    """Describe and project the cells of every view, and measure how common each is."""
    # One view of each station, so that a long wait in one spot does not skew the statistics.
    # Their mirror images are other views of much the same world, which a small map needs.
    probes = views[subsample(topology.first_of_each_station())]
    probes = np.concatenate([probes, probes[:, :, ::-1]])
    vectors = np.concatenate([cells.describe(view, _PROBE_STEP) for view in probes], axis=1)
    spread = max(2 * float(vectors.var(axis=1).sum(axis=1).mean()), _LEAST_SPREAD)
    scale, floor = _SCALE * spread, (1 + _STRANGE / _SCALE) ** -TAIL
    space = Eigenspace.fit(vectors.reshape(-1, cells.length), dimensions)

    sample = vectors[:, np.random.default_rng(0).permutation(vectors.shape[1])[:_SAMPLE_CELLS]]
    sample_rows = _as_rows((space,), sample, scale)[0]

    def mean_likeness(columns: Floats) -> Floats:
        return np.asarray(_to_the_tail(1 / (sample_rows @ columns)).mean(axis=1) + floor)

    among_the_sample = mean_likeness(_as_columns(space.project(sample)))
    usual = np.exp(np.log(among_the_sample).mean(axis=1, keepdims=True))  # a geometric mean

    def store(cell_vectors: Floats) -> Floats:
        columns = _as_columns(space.project(cell_vectors))
        commonness = _USUAL_COMMONNESS * (mean_likeness(columns) / usual) ** _COMMONNESS_POWER
        commonness = np.maximum(commonness, _LEAST_COMMONNESS)
        return np.asarray(columns * commonness[:, None] ** (1 / TAIL))

    columns = np.empty((len(views), cells.bands, dimensions + 2, cells.columns), dtype=np.float32)
    for place, view in enumerate(track(views, "Mapping")):
        columns[place] = store(cells.describe(view, 1))
    space_of = np.zeros(len(views), dtype=np.int64)
    constants = scale, floor, _REPETITION, _MOST_REPEATED, _FEATURELESS_MISMATCH
    return CellMemory((space,), space_of, columns, (store(sample),), *constants)


def _as_rows(spaces: tuple[Eigenspace, ...], vectors: Floats, scale: float) -> Floats:
    """(x, 1, scale + ‖x‖²) / scale in each space: (spaces, bands, cells, dimensions + 2)."""
    points, left_out = project_on_each(spaces, vectors)
    last = (scale + (points**2).sum(axis=3) + left_out)[..., None]
    return np.concatenate([points, np.ones_like(last), last], axis=3) / np.float32(scale)


def _as_columns(points: Floats) -> Floats:
    """(−2g, ‖g‖², 1) for points (bands, cells, dimensions): (bands, dimensions + 2, cells)."""
    squares = (points**2).sum(axis=2, keepdims=True)
    columns = np.concatenate([-2 * points, squares, np.ones_like(squares)], axis=2)
    return np.ascontiguousarray(columns.swapaxes(1, 2))


def _mean_likeness(rows: Floats, samples: tuple[Floats, ...]) -> Floats:
    """Each cell's mean likeness to the sampled cells of its band: (bands, cells)."""
    products = [own_rows @ sample for own_rows, sample in zip(rows, samples, strict=True)]
    return np.asarray(_to_the_tail(1 / np.concatenate(products, axis=2)).mean(axis=2))


def _likeness_to_own_view(vectors: Floats, scale: float) -> Floats:
    """Each cell's mean likeness to the other cells of the view: (bands, sectors)."""
    flat = vectors.reshape(-1, vectors.shape[2])
    squares = (flat**2).sum(axis=1)
    alike = likeness(squares[:, None] - 2 * flat @ flat.T + squares, scale)
    np.fill_diagonal(alike, 0)
    return np.asarray(alike.mean(axis=1).reshape(vectors.shape[:2]))


def _to_the_tail(values: Floats) -> Floats:
    return np.square(np.square(values))  # many times quicker than ** TAIL
