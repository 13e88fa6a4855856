"""Spoiling a panorama on purpose: occluders, noise and changes of light."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_choice, check_range
from labkit.geometry import Bools, wrap_deg
from labkit.panorama import Image, Shape, as_panorama, azimuths_deg, resize

OCCLUDERS = ("block", "four blocks", "band", "figures")
# Public-domain and CC0 photographs that come with scikit-image and need no download.
_PHOTOGRAPHS = ("astronaut", "brick", "camera", "chelsea", "coffee", "coins", "gravel", "rocket")
_PHOTOGRAPH_SHAPE = (160, 160)  # twice what a crop needs, so that half of one is still sharp
_CROPS, _CROP_COLUMNS = 5, 72  # a collage is 360 columns wide, like most panoramas
_GAP_EVENNESS = 4.0  # of a Dirichlet distribution: gaps between blocks vary, but seldom close
_DAB_DEG, _DAB_HEIGHT = 20.0, 0.5  # the brush: a sector's width, and half the view's height

# A figure is a person about a metre away. Widths are shares of the shoulders' width, and depths
# are shares of the view's height, counted down from the top of the head.
_FIGURE_DEG = 24.0
_FASTEST_DEG = 6.0  # how far a figure may walk from one frame to the next
_LOWEST_CROWN = 0.2
_HEAD_HALF_WIDTH, _HEAD_RADIUS = 0.22, 0.1
_CHEST_DEPTH, _SHOULDER_RADIUS = 0.35, 0.18


def occlude(
    panorama: ArrayLike,
    fraction: float,
    kind: str = "block",
    *,
    seed: int = 0,
    frame: int = 0,
    centre_deg: float | None = None,
) -> Image:
    """Cover part of a view with photographs.

    Parameters
    ----------
    panorama : array of shape (rows, columns)
        The clear view.
    fraction, kind, seed, frame, centre_deg
        How much is hidden, and where; see `occluder`. The seed also picks the photographs.

    Returns
    -------
    array of shape (rows, columns)
        The covered view.
    """
    image = as_panorama(panorama)
    mask = occluder(image.shape, fraction, kind, seed=seed, frame=frame, centre_deg=centre_deg)
    return cover(image, mask, seed)


def occluder(
    shape: tuple[int, ...],
    fraction: float,
    kind: str = "block",
    *,
    seed: int = 0,
    frame: int = 0,
    centre_deg: float | None = None,
) -> Bools:
    """Choose which pixels of a view are hidden.

    Parameters
    ----------
    shape : (int, int)
        The view's rows and columns.
    fraction : float
        The share to hide, from 0 to 1.
    kind : {"block", "four blocks", "band", "figures"}
        Blocks hide that share of the columns, and a band that share of the height, all the way
        round. Figures are enough people to fill that share side by side, though they overlap.
    seed : int
        The seed of the occluder's position.
    frame : int
        How many frames the figures have walked on.
    centre_deg : float, optional
        Where the middle of the first block lies, in degrees to the left. By default it is random.

    Returns
    -------
    array of bool, of shape `shape`
        True where a pixel is hidden.
    """
    check_range("fraction", fraction, 0, 1)
    check_choice("kind", kind, OCCLUDERS)
    rng = np.random.default_rng(seed)
    rows, columns = shape
    mask = np.zeros((rows, columns), dtype=bool)
    if kind == "band":
        height = round(fraction * rows)
        top = rng.integers(rows - height + 1)
        mask[top : top + height] = True
    elif kind == "figures":
        for _ in range(round(fraction * 360 / _FIGURE_DEG)):
            mask |= _figure((rows, columns), frame, rng)
    else:
        mask[:] = _blocks(columns, fraction, 1 if kind == "block" else 4, centre_deg, rng)
    return mask


def _figure(shape: Shape, frame: int, rng: np.random.Generator) -> Bools:
    """The outline of one person: an oval head, over a body with round shoulders."""
    rows, columns = shape
    start_deg = rng.uniform(-180, 180)
    pace_deg = rng.uniform(-_FASTEST_DEG, _FASTEST_DEG)
    crown = rng.uniform(0, _LOWEST_CROWN)
    across = wrap_deg(azimuths_deg(columns) - start_deg - frame * pace_deg) / _FIGURE_DEG
    depth = (np.arange(rows)[:, None] + 0.5) / rows - crown
    head = np.hypot(across / _HEAD_HALF_WIDTH, (depth - _HEAD_RADIUS) / _HEAD_RADIUS) < 1
    body = np.hypot(2 * across, np.minimum(depth - _CHEST_DEPTH, 0) / _SHOULDER_RADIUS) < 1
    return np.asarray(head | body)


def _blocks(
    columns: int, fraction: float, count: int, centre_deg: float | None, rng: np.random.Generator
) -> Bools:
    """Which columns lie behind `count` equal blocks, with random gaps between them."""
    hidden = round(fraction * columns)
    gaps = rng.multinomial(columns - hidden, rng.dirichlet(np.full(count, _GAP_EVENNESS)))
    widths = np.diff(np.linspace(0, hidden, count + 1).round().astype(int))
    row = np.repeat([True, False] * count, np.column_stack([widths, gaps]).ravel())
    if centre_deg is None:
        centre_deg = rng.uniform(-180, 180)
    check_range("centre_deg", centre_deg, -360, 360)
    return np.roll(row, round((180 - centre_deg) / 360 * columns - widths[0] / 2))


def dabs(shape: tuple[int, ...], points: ArrayLike) -> Bools:
    """A painted mask: a dab 20° wide and half the height at each (degrees left, share down)."""
    left_deg, down = np.reshape(points, (-1, 2)).astype(float).T[..., None, None]
    across = np.abs(wrap_deg(azimuths_deg(shape[1]) - left_deg)) <= _DAB_DEG / 2
    along = np.abs((np.arange(shape[0])[:, None] + 0.5) / shape[0] - down) <= _DAB_HEIGHT / 2
    return np.asarray((across & along).any(axis=0))


def cover(panorama: ArrayLike, mask: ArrayLike, seed: int = 0) -> Image:
    """Paste photographs over chosen pixels.

    Parameters
    ----------
    panorama : array of shape (rows, columns)
        The clear view.
    mask : array of bool, of shape (rows, columns) or (columns,)
        True for the pixels, or the whole columns, to hide.
    seed : int
        The seed that picks the photographs.

    Returns
    -------
    array of shape (rows, columns)
        The covered view. What was unseen stays so.
    """
    image = as_panorama(panorama)
    hidden = np.asarray(mask, dtype=bool)
    if hidden.shape not in (image.shape, image.shape[1:]):
        raise InputError(f"mask must have shape {image.shape}, or one entry for each column.")
    return np.where(
        hidden & np.isfinite(image), collage((image.shape[0], image.shape[1]), seed), image
    )


def collage(shape: Shape, seed: int = 0) -> Image:
    """A panorama of nowhere: crops of photographs, side by side."""
    rng = np.random.default_rng([seed, 1])
    rows, columns = shape
    crops = []
    for _ in range(_CROPS):
        picture = photograph(int(rng.integers(len(_PHOTOGRAPHS))))
        height, width = (rng.uniform(0.5, 1) * np.array(picture.shape)).astype(int)
        top, left = rng.integers(np.subtract(picture.shape, (height, width)) + 1)
        crop = picture[top : top + height, left : left + width]
        crops.append(resize(crop, (rows, _CROP_COLUMNS)))
    strip = np.hstack(crops)
    return resize(np.roll(strip, rng.integers(strip.shape[1]), axis=1), (rows, columns))


@cache
def photograph(number: int) -> Image:
    """One of eight everyday photographs, in grey."""
    from skimage import data

    pixels = np.atleast_3d(getattr(data, _PHOTOGRAPHS[number % len(_PHOTOGRAPHS)])())
    return resize(pixels.mean(axis=2) / 255, _PHOTOGRAPH_SHAPE)


def add_noise(panorama: ArrayLike, sigma: float, seed: int | np.random.Generator = 0) -> Image:
    """Add Gaussian noise to each pixel.

    Parameters
    ----------
    panorama : array of shape (rows, columns)
        The clean view.
    sigma : float
        The noise's standard deviation, where white is 1.
    seed : int or numpy.random.Generator
        The source of the noise.

    Returns
    -------
    array of shape (rows, columns)
        The noisy view, clipped to [0, 1].
    """
    check_range("sigma", sigma, 0)
    image = as_panorama(panorama)
    noise = np.random.default_rng(seed).standard_normal(image.shape, dtype=np.float32)
    return as_panorama(np.clip(image + sigma * noise, 0, 1))


def relight(
    panorama: ArrayLike,
    gain: float = 1.0,
    gamma: float = 1.0,
    shade: float = 0.0,
    sun_deg: float = 0.0,
) -> Image:
    """Change the light in a view.

    Parameters
    ----------
    panorama : array of shape (rows, columns)
        The view as it was taken.
    gain : float
        The exposure. Each grey is multiplied by it.
    gamma : float
        The contrast. Each grey is first raised to this power.
    shade : float
        How much darker the side away from the sun becomes, from 0 to 1.
    sun_deg : float
        Where the sun stands, in degrees to the left of straight ahead.

    Returns
    -------
    array of shape (rows, columns)
        The view in the new light, clipped to [0, 1].
    """
    check_range("gain", gain, 0)
    check_range("gamma", gamma, 0.1, 10)
    check_range("shade", shade, 0, 1)
    image = as_panorama(panorama).clip(0, 1)
    away = (1 - np.cos(np.radians(azimuths_deg(image.shape[1]) - sun_deg))) / 2
    return as_panorama(np.clip(gain * image**gamma * (1 - shade * away), 0, 1))
