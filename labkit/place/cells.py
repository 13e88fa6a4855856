"""The robust method's description of a view: sectors, each cut into bands of height."""

import numpy as np
from numpy.typing import ArrayLike

from labkit.geometry import Bools, Floats
from labkit.panorama import Image, azimuths_deg, resize
from labkit.place.sectors import cut

BANDS, ROWS, COLUMNS = 6, 24, 120
WIDTH, STEP = 6, 3  # a query's sectors are 18° wide, every 9°; a map keeps one at every column
SECTORS = COLUMNS // STEP
CENTRES_DEG = 180 - (np.arange(SECTORS) * STEP + WIDTH / 2) * 360 / COLUMNS

_BLUR = 0.1  # the share that a pixel takes from each neighbour
_BRIGHTNESS, _SLOPE = 0.3, 0.6  # weights of a cell's own grey, and of its change with height


def describe(panorama: ArrayLike, contrast: float, step: int) -> Image:
    """Vectors (bands, sectors, numbers) that a change of light leaves nearly as they are.

    Each is a cell's pattern at unit contrast, and then its brightness. Patterns much fainter than
    `contrast` stay faint, so that noise on a bare wall is not blown up into detail.
    """
    image = resize(panorama, (ROWS, COLUMNS))
    image += _BLUR * (np.roll(image, 1, axis=1) + np.roll(image, -1, axis=1) - 2 * image)
    image[1:-1] += _BLUR * (image[2:] + image[:-2] - 2 * image[1:-1])
    cells = cut(image.reshape(BANDS, -1, COLUMNS), WIDTH, step).reshape(BANDS, COLUMNS // step, -1)
    means = cells.mean(axis=2, keepdims=True)
    patterns = cells - means
    patterns /= np.sqrt((patterns**2 + contrast**2).sum(axis=2, keepdims=True))
    greys = np.log(means + contrast / 2)
    return np.concatenate([patterns, _BRIGHTNESS * greys, _SLOPE * np.gradient(greys, axis=0)], 2)


def featureless(panorama: ArrayLike, contrast: float) -> Bools:
    """The query's sectors that are one grey from top to bottom, as under a thumb or a cap."""
    sectors = cut(resize(panorama, (ROWS // 2, COLUMNS // 2)), WIDTH // 2, 1).std(axis=(1, 2))
    return np.asarray(sectors[np.arange(SECTORS) * STEP // 2] < 0.15 * contrast)


def by_column(per_sector: Floats, columns: int) -> Floats:
    """Values at the centres of a query's sectors, interpolated to each column of a panorama."""
    return np.interp(azimuths_deg(columns), CENTRES_DEG, per_sector, period=360)
