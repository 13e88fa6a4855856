"""Panoramas: checking, turning, tilting and resampling.

A panorama is float32, (rows, columns), grey in [0, 1] and 360° wide, with its top row highest. The
centre faces forward and the robot's left is on the left, so a left turn rolls the image rightward.

A pixel that the camera does not see is NaN. The functions here keep such pixels unseen, and
`filled` makes a view finite for a method that cannot leave them out.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike, NDArray

from labkit import _panorama_kernels
from labkit.errors import InputError, check_count, check_range

Image = NDArray[np.float32]
Shape = tuple[int, int]


def as_panorama(pixels: ArrayLike, name: str = "panorama", ndim: int = 2) -> Image:
    """Check one panorama, or with `ndim=3` a stack. 8-bit and 16-bit greys are scaled to [0, 1]."""
    layout = "(rows, columns)" if ndim == 2 else "(views, rows, columns)"
    try:
        array = np.asarray(_without_palettes(pixels))
    except ValueError:
        raise InputError(f"{name} must be one {layout} array; its parts differ in size.") from None
    if array.ndim != ndim or array.size == 0 or array.dtype.kind not in "buif":
        raise InputError(
            f"{name} must be a grey {layout} array of numbers, not {array.dtype} of shape "
            f"{array.shape}. For colour, convert with skimage.color.rgb2gray."
        )
    if array.dtype in (np.uint8, np.uint16):
        array = array / np.float32(np.iinfo(array.dtype).max)
    low, high = np.fmin.reduce(array, axis=None), np.fmax.reduce(array, axis=None)  # but for NaN
    if np.isinf(low) or np.isinf(high):
        raise InputError(f"{name} holds infinity; write NaN for a pixel that is not seen.")
    if low < -1e-4 or high > 1 + 1e-4:
        raise InputError(f"{name} runs from {low:g} to {high:g}; scale it to [0, 1].")
    return np.ascontiguousarray(array, dtype=np.float32)


def _without_palettes(pixels: Any) -> Any:
    """A Pillow image with a palette holds the numbers of its colours, and not their greys."""
    if isinstance(pixels, PIL.Image.Image) and pixels.mode == "P":
        return pixels.convert("L")
    if isinstance(pixels, list | tuple) and any(isinstance(x, PIL.Image.Image) for x in pixels):
        return [_without_palettes(each) for each in pixels]
    return pixels


def as_elevation_span(elevation_deg: ArrayLike) -> tuple[float, float]:
    """Check the elevations, in degrees, of a panorama's top and bottom edges."""
    if np.shape(elevation_deg) != (2,):
        raise InputError(
            f"elevation_deg must be the top and the bottom of the view in degrees, such as "
            f"(60, -15), not {elevation_deg!r}."
        )
    top_deg, bottom_deg = np.asarray(elevation_deg).tolist()
    check_range("The top of elevation_deg", top_deg, -89, 90)
    check_range("The bottom of elevation_deg", bottom_deg, -90, top_deg - 1)
    return float(top_deg), float(bottom_deg)


def filled(panorama: ArrayLike) -> Image:
    """Give each unseen pixel the mean grey of what is seen in its row.

    The filling is then the same in every direction, so it favours no turn. A row that is wholly
    unseen gets the mean of the view, and a view that is wholly unseen is black. This is how views
    reach every method that cannot leave pixels out, and every class of your own.

    Parameters
    ----------
    panorama : array of shape (rows, columns)
        A view, or a stack of them, in which unseen pixels are NaN.

    Returns
    -------
    array of the same shape
        Finite greys.

    Examples
    --------
    >>> filled([[0.25, np.nan, 0.75], [np.nan, np.nan, np.nan]]).tolist()
    [[0.25, 0.5, 0.75], [0.5, 0.5, 0.5]]
    """
    image = np.asarray(panorama)
    unseen = np.isnan(image)
    if not unseen.any():
        return image
    greys = np.ma.array(image, mask=unseen)
    row_means = greys.mean(axis=-1, keepdims=True)
    view_means = greys.mean(axis=(-2, -1), keepdims=True).filled(0)
    return np.where(unseen, row_means.filled(view_means), image).astype(np.float32)


def is_blank(panorama: Image) -> bool:
    """Whether all that is seen is the same in every direction, to within one 8-bit grey level."""
    return not any(np.fmax.reduce(row) - np.fmin.reduce(row) >= 1 / 255 for row in panorama)


def azimuths_deg(columns: int) -> NDArray[np.float64]:
    """Each column's direction, left of forward: from nearly 180 down to nearly -180."""
    return 180.0 - (np.arange(columns) + 0.5) * 360.0 / columns


def elevations_deg(rows: int, elevation_deg: tuple[float, float]) -> NDArray[np.float64]:
    """Each row's direction above the horizon, given those of the top and bottom edges."""
    top_deg, bottom_deg = elevation_deg
    return top_deg + (np.arange(rows) + 0.5) / rows * (bottom_deg - top_deg)


def turn(panorama: ArrayLike, left_deg: float) -> Image:
    """Show what the camera would see after a turn on the spot.

    Parameters
    ----------
    panorama : array of shape (rows, columns)
        The view before the turn.
    left_deg : float
        The turn, in degrees to the left. Parts of a column are interpolated.

    Returns
    -------
    array of shape (rows, columns)
        The view after the turn.
    """
    check_range("left_deg", left_deg, -1e9, 1e9)
    image = as_panorama(panorama)
    return np.asarray(turned_views(image, [left_deg], (image.shape[0], image.shape[1]))[0])


def tilt(
    panorama: ArrayLike,
    elevation_deg: tuple[float, float],
    pitch_deg: float = 0.0,
    roll_deg: float = 0.0,
) -> Image:
    """Show what the camera would see if it leaned, as a robot does on rough ground.

    Where the tilted camera looks above or below the panorama, its edge row is repeated.

    Parameters
    ----------
    panorama : array of shape (rows, columns)
        The view of a level camera.
    elevation_deg : (float, float)
        The elevations of the panorama's top and bottom edges, in degrees.
    pitch_deg : float
        How far the camera's front is raised, in degrees. The horizon ahead then lies lower.
    roll_deg : float
        How far the camera's left side is raised, in degrees.

    Returns
    -------
    array of shape (rows, columns)
        The view of the tilted camera.
    """
    check_range("pitch_deg", pitch_deg, -180, 180)
    check_range("roll_deg", roll_deg, -180, 180)
    image = as_panorama(panorama)
    rows, columns = image.shape
    elevations = np.radians(elevations_deg(rows, as_elevation_span(elevation_deg)))
    azimuths = np.radians(azimuths_deg(columns))

    # The axes are x forward, y to the left and z up.
    cos, sin = np.cos(np.radians(pitch_deg)), np.sin(np.radians(pitch_deg))
    pitch = np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])
    cos, sin = np.cos(np.radians(roll_deg)), np.sin(np.radians(roll_deg))
    roll = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])

    tilted = np.empty_like(image)
    _panorama_kernels.rotate_sphere(image, elevations, azimuths, pitch @ roll, tilted)
    return tilted


def resize(panorama: ArrayLike, shape: Shape) -> Image:
    """Resample a panorama, so that each new pixel is the mean of the area that it covers.

    Parameters
    ----------
    panorama : array of shape (rows, columns)
        A view of any size.
    shape : (int, int)
        The rows and columns wanted.

    Returns
    -------
    array of shape `shape`
        The same view at the new size.
    """
    return np.asarray(turned_views(panorama, [0.0], shape)[0])


def turned_views(panorama: ArrayLike, left_deg: ArrayLike, shape: Shape) -> Image:
    """Show the view after each of several turns, turned at full resolution and then resampled.

    Parameters
    ----------
    panorama : array of shape (rows, columns)
        The view before any turn.
    left_deg : array of shape (turns,)
        The turns, in degrees to the left.
    shape : (int, int)
        The rows and columns of each result.

    Returns
    -------
    array of shape (turns, *shape)
        One view for each turn.
    """
    image = as_panorama(panorama)
    turns = np.array(left_deg, dtype=np.float64)
    if turns.ndim != 1 or not np.isfinite(turns).all():
        raise InputError(f"Turns must be a list of finite angles in degrees, not {left_deg!r}.")
    for size in shape:
        check_count("Each side of shape", size, 1, 20_000)

    def resampled(values: Image) -> Image:
        views = np.empty((len(turns), *shape), dtype=np.float32)
        _panorama_kernels.resample(values, turns % 360.0 * image.shape[1] / 360.0, views)
        return views

    unseen = np.isnan(image)
    if not unseen.any():
        return resampled(image)
    # A new pixel is the mean of what is seen of its area, if at least half of that is seen.
    shares = resampled((~unseen).astype(np.float32))
    shares[shares < 0.5] = np.nan
    return np.divide(resampled(np.nan_to_num(image)), shares, out=shares)


def turn_between(before: Image, after: Image) -> float:
    """Measure the turn between two views of one spot. This is the visual compass.

    Parameters
    ----------
    before, after : arrays of shape (rows, columns)
        Two panoramas of the same size.

    Returns
    -------
    float
        The left turn, to a whole column and in [-180, 180) degrees, after which `before` has the
        least squared difference from `after`.
    """
    # The least squared difference is the greatest correlation, and the FFT gives that at all turns.
    spectra = np.fft.rfft(filled(after)) * np.fft.rfft(filled(before)).conj()
    columns = before.shape[1]
    shift = int(np.fft.irfft(spectra.sum(axis=0), columns).argmax())
    return float((shift * 360 / columns + 180) % 360 - 180)
