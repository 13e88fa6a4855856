"""Spoiling a panorama on purpose: occluders, noise and changes of light."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_choice, check_range
from labkit.geometry import Bools, wrap_deg
from labkit.panorama import Image, Shape, as_panorama, azimuths_deg, resize

Seed = int | np.random.Generator

OCCLUDERS = ("block", "four blocks", "band", "figures")
# Public-domain and CC0 photographs that come with scikit-image and need no download.
_PHOTOGRAPHS = ("astronaut", "brick", "camera", "chelsea", "coffee", "coins", "gravel", "rocket")
_FIGURE_DEG = 24.0


def occlude(
    panorama: ArrayLike,
    fraction: float,
    kind: str = "block",
    *,
    seed: int = 0,
    frame: int = 0,
    centre_deg: float | None = None,
) -> Image:
    """Cover `fraction` of the view with photographs. See `occluder` for the arguments."""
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
    """Which pixels of a (rows, columns) view are hidden.

    "block" and "four blocks" hide `fraction` of the columns, and "band" that share of the height,
    all the way round. "figures" are enough people to fill that share side by side, though they
    overlap; they walk on with each `frame`. `centre_deg` places a single block, left positive.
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
        depth = (np.arange(rows)[:, None] + 0.5) / rows
        for _ in range(round(fraction * 360 / _FIGURE_DEG)):
            start_deg, pace_deg, crown = rng.uniform([-180, -6, 0], [180, 6, 0.2])
            across = wrap_deg(azimuths_deg(columns) - start_deg - frame * pace_deg) / _FIGURE_DEG
            mask |= np.hypot(across / 0.22, (depth - crown - 0.1) / 0.1) < 1
            mask |= np.hypot(across / 0.5, np.minimum(depth - crown - 0.35, 0) / 0.18) < 1
    else:
        blocks, hidden = (1 if kind == "block" else 4), round(fraction * columns)
        gaps = rng.multinomial(columns - hidden, rng.dirichlet(np.full(blocks, 4.0)))
        widths = np.diff(np.linspace(0, hidden, blocks + 1).round().astype(int))
        row = np.repeat([True, False] * blocks, np.column_stack([widths, gaps]).ravel())
        centre_deg = rng.uniform(-180, 180) if centre_deg is None else centre_deg
        check_range("centre_deg", centre_deg, -360, 360)
        mask[:] = np.roll(row, round((180 - centre_deg) / 360 * columns - widths[0] / 2))
    return mask


def dabs(shape: tuple[int, ...], points: ArrayLike) -> Bools:
    """A painted mask: a dab 20° wide and half the height at each (degrees left, share down)."""
    left_deg, down = np.reshape(points, (-1, 2)).astype(float).T[..., None, None]
    across = np.abs(wrap_deg(azimuths_deg(shape[1]) - left_deg)) <= 10
    along = np.abs((np.arange(shape[0])[:, None] + 0.5) / shape[0] - down) <= 0.25
    return np.asarray((across & along).any(axis=0))


def cover(panorama: ArrayLike, mask: ArrayLike, seed: int = 0) -> Image:
    """Paste photographs over the pixels, or whole columns, where `mask` is true."""
    image = as_panorama(panorama)
    hidden = np.asarray(mask, dtype=bool)
    if hidden.shape not in (image.shape, image.shape[1:]):
        raise InputError(f"mask must have shape {image.shape}, or one entry for each column.")
    return np.where(hidden, collage((image.shape[0], image.shape[1]), seed), image)


def collage(shape: Shape, seed: int = 0) -> Image:
    """A panorama of nowhere: crops of photographs, side by side."""
    rng = np.random.default_rng([seed, 1])
    rows, columns = shape
    crops = []
    for _ in range(5):
        picture = photograph(int(rng.integers(len(_PHOTOGRAPHS))))
        height, width = (rng.uniform(0.5, 1) * np.array(picture.shape)).astype(int)
        top, left = rng.integers(np.subtract(picture.shape, (height, width)) + 1)
        crops.append(resize(picture[top : top + height, left : left + width], (rows, 72)))
    return resize(np.roll(np.hstack(crops), rng.integers(360), axis=1), (rows, columns))


@cache
def photograph(number: int) -> Image:
    """One of eight everyday photographs, in grey."""
    from skimage import data

    pixels = np.atleast_3d(getattr(data, _PHOTOGRAPHS[number % len(_PHOTOGRAPHS)])())
    return resize(pixels.mean(axis=2) / 255, (160, 160))


def add_noise(panorama: ArrayLike, sigma: float, seed: Seed = 0) -> Image:
    """Add Gaussian noise of standard deviation `sigma` to each pixel, and clip to [0, 1]."""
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
    """Change the exposure and contrast, and darken by `shade` the side facing away from the sun."""
    check_range("gain", gain, 0)
    check_range("gamma", gamma, 0.1, 10)
    check_range("shade", shade, 0, 1)
    image = as_panorama(panorama).clip(0, 1)
    away = (1 - np.cos(np.radians(azimuths_deg(image.shape[1]) - sun_deg))) / 2
    return as_panorama(np.clip(gain * image**gamma * (1 - shade * away), 0, 1))
