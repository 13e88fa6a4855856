"""Pictures that are wrapped onto triangles, and how they are kept for looking up."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike, NDArray

from labkit.geometry import Floats, Ints
from labkit.panorama import as_panorama, filled

_MOST_LEVELS = 32  # more than any picture can be halved


@dataclass(frozen=True, eq=False)
class Texture:
    """A grey picture of 8-bit `pixels`, which are called texels. It repeats in both directions.

    A point on it is (u, v): from (0, 0) at its bottom left corner to (1, 1) at its top right.
    """

    pixels: NDArray[np.uint8]

    @classmethod
    def of(cls, greys: ArrayLike) -> Texture:
        """The texture that shows some greys (rows, columns) in [0, 1]."""
        return cls((255 * filled(as_panorama(greys, "A texture"))).round().astype(np.uint8))

    def nearest(self, uv: Floats) -> Floats:
        """The greys of the texels in which some points (..., 2) lie."""
        rows, columns = self.pixels.shape
        row = np.floor(-uv[..., 1] * rows).astype(int) % rows
        column = np.floor(uv[..., 0] * columns).astype(int) % columns
        return np.asarray(self.pixels[row, column] / 255)


WHITE = Texture.of([[1.0]])


@dataclass(frozen=True, eq=False)
class Skin:
    """How the grey varies within each triangle of a mesh: it is a tint times a texel.

    Attributes
    ----------
    corners : array of shape (triangles, 3, 3)
        The u, the v and the tint at each corner. Between the corners they are interpolated.
    numbers : array of shape (triangles,)
        Which of the textures each triangle wears.
    textures : tuple of Texture
    """

    corners: Floats
    numbers: Ints
    textures: tuple[Texture, ...]

    @classmethod
    def of(cls, tints: Floats, texture: Texture = WHITE, uv: ArrayLike = 0.0) -> Skin:
        """One texture, for triangles whose corners have `tints` (n, 3) and `uv` (n, 3, 2)."""
        corners = np.empty((len(tints), 3, 3))
        corners[..., :2], corners[..., 2] = uv, tints
        return cls(corners, np.zeros(len(tints), dtype=np.int64), (texture,))


def join_skins(skins: list[Skin]) -> Skin:
    """All the skins as one. A texture that several of them wear is kept once."""
    textures = list(dict.fromkeys(texture for skin in skins for texture in skin.textures))
    numbers = [np.take([*map(textures.index, skin.textures)], skin.numbers) for skin in skins]
    corners = np.concatenate([skin.corners for skin in skins])
    return Skin(corners, np.concatenate(numbers), tuple(textures))


@lru_cache(maxsize=2)
def mipmaps(textures: tuple[Texture, ...]) -> tuple[NDArray[np.uint8], Ints]:
    """Each texture at full size, half size and so on, so that a far one need not be averaged.

    Returns all their texels end to end; and, for each texture and each level of halving, where its
    texels start, and how many rows and columns it has.
    """
    texels, start = [], 0
    levels = np.empty((len(textures), _MOST_LEVELS, 3), dtype=np.int64)
    for number, texture in enumerate(textures):
        image = PIL.Image.fromarray(texture.pixels)
        for level in range((max(image.size) - 1).bit_length() + 1):
            levels[number, level:] = start, image.height, image.width
            texels.append(np.asarray(image).ravel())
            start += image.height * image.width
            image = image.reduce(2)
    return np.concatenate(texels), levels


def fractal_noise(rng: np.random.Generator, size: int, slope: float = 1.0) -> Floats:
    """A square of blotches of every size, with mean 0 and variance 1, whose opposite edges meet.

    Waves are weaker by their frequency to the power `slope`. Natural scenes have a slope near 1.
    """
    frequencies = np.hypot(np.fft.fftfreq(size)[:, None], np.fft.rfftfreq(size))
    frequencies[0, 0] = np.inf  # which takes out the mean
    noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(size, size))) / frequencies**slope)
    return np.asarray(noise / noise.std())
