"""What a model sees of a panorama."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import check_count, check_range
from labkit.panorama import Image, Shape, as_panorama, azimuths_deg, turned_views


@dataclass(frozen=True)
class Eye:
    """An eye's resolution and limits, and the processing behind it.

    columns, rows: pixels round the full circle, and from top to bottom. None: the method chooses.
    field_of_view_deg: the width of what is seen, centred ahead; a desert ant has about 296°.
    elevation_deg: the top and bottom of what is seen, out of a panorama that spans `span_deg`.
    acceptance_deg: each pixel's blur, as a Gaussian's full width at half its height.
    equalise: spread the greys evenly over [0, 1], which undoes a change of exposure.
    sky_mask: keep only the skyline, as white on black.
    """

    columns: int | None = None
    rows: int | None = None
    field_of_view_deg: float = 360.0
    elevation_deg: tuple[float, float] | None = None
    span_deg: tuple[float, float] = (60.0, -15.0)
    acceptance_deg: float = 0.0
    equalise: bool = False
    sky_mask: bool = False

    def __post_init__(self) -> None:
        for name, size in ("columns", self.columns), ("rows", self.rows):
            if size is not None:
                check_count(name, size, 1, 2000)
        check_range("field_of_view_deg", self.field_of_view_deg, 20, 360)
        check_range("acceptance_deg", self.acceptance_deg, 0, 180)
        top_deg, bottom_deg = self.elevation_deg or self.span_deg
        check_range("The top of elevation_deg", top_deg, self.span_deg[1] + 1, self.span_deg[0])
        check_range("The bottom of elevation_deg", bottom_deg, self.span_deg[1], top_deg - 1)

    def sized(self, panorama: Image, columns: int, rows: int | None = None) -> "Eye":
        """This eye with its blanks filled in. By default its pixels keep the panorama's shape."""
        columns = self.columns or columns
        height, width = self._band(panorama).shape
        rows = self.rows or rows or int(np.clip(round(height * columns / width), 3, columns // 2))
        return replace(self, columns=columns, rows=rows)

    def views(self, panorama: ArrayLike, offsets_deg: ArrayLike = (0.0,)) -> Image:
        """What is seen after each left turn: (turns, rows, columns in the field of view)."""
        image = self._band(as_panorama(panorama))
        if self.sky_mask:
            image = sky_mask(image).astype(np.float32)
        elif self.equalise:
            image = equalise(image)
        if self.acceptance_deg:
            from scipy.ndimage import gaussian_filter

            top_deg, bottom_deg = self.elevation_deg or self.span_deg
            per_deg = np.divide(image.shape, (top_deg - bottom_deg, 360))
            sigma = self.acceptance_deg / 2.355 * per_deg
            image = gaussian_filter(image, sigma, mode=("nearest", "wrap"))
        shape: Shape = self.rows or image.shape[0], self.columns or image.shape[1]
        blind = int(np.sum(azimuths_deg(shape[1]) > self.field_of_view_deg / 2 + 1e-9))
        blind = min(blind, (shape[1] - 1) // 2)
        return turned_views(image, offsets_deg, shape)[..., blind : shape[1] - blind]

    def _band(self, image: Image) -> Image:
        if self.elevation_deg is None:
            return image
        rows = np.interp(self.elevation_deg, self.span_deg[::-1], (len(image), 0))
        top = min(round(rows[0]), len(image) - 1)
        return image[top : max(round(rows[1]), top + 1)]


def equalise(panorama: ArrayLike) -> Image:
    """Histogram equalisation: each grey becomes the share of pixels that are no brighter."""
    image = as_panorama(panorama)
    _, ranks, counts = np.unique(image, return_inverse=True, return_counts=True)
    return as_panorama((counts.cumsum() / image.size)[ranks].reshape(image.shape))


def sky_mask(panorama: ArrayLike) -> np.ndarray:
    """True where a pixel is among the bright ones (by Otsu's threshold), as the sky is."""
    from skimage.filters import threshold_otsu

    image = as_panorama(panorama)
    return np.asarray(image > threshold_otsu(image))
