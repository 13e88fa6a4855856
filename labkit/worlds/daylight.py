"""The sun, the sky, and the camera that takes a picture in their light.

Light is counted in units of the sky's: a white surface in the shade, facing up, sends back 1.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from labkit.errors import InputError, check_choice, check_count, check_range
from labkit.geometry import Floats, wrap_deg
from labkit.panorama import Image
from labkit.worlds._surface_kernels import look_up
from labkit.worlds.textures import Texture, fractal_noise

SUNLIGHT = 5.0  # on a surface that faces the sun squarely
_BOUNCED = 0.5  # the light that comes up from the ground
_CLOUD = 2.0  # the light of a cloud, where clear sky has 1
_CLOUD_TILE = 8.0  # the clouds repeat after this many times their height
_CLOUD_CURVE = 0.15  # the layer of cloud bends down, so that it meets the horizon
_GLOWS = (2.0, 25.0), (30.0, 4.0)  # a wide halo and a glare: each one's light, and its radius in °
_NOON_HEIGHT_DEG = 60.0  # as at an equinox, 30° north of the equator
_MEAN_GREY = 0.5  # what the automatic exposure aims for
_WHITE_PHOTONS = 2500  # a pixel is full, and shows white, when it has caught so many


@dataclass(frozen=True)
class Daylight:
    """Where the sun stands, which clouds there are, and which lamps are lit.

    Parameters
    ----------
    sun_deg : float or None
        The heading of the sun, anticlockwise from +x. With None the sky is overcast.
    sun_height_deg : float
        How far the sun is above the horizon, from 0 to 90.
    clouds : int
        The seed of the clouds.
    lamps_m : array of shape (lamps, 3)
        Where any lamps hang, as x, y and z. A metre away, each is as bright as the sun. They cast
        shadows, but do not show themselves.

    Examples
    --------
    >>> import labkit as lk
    >>> lk.worlds.Daylight.of(12)
    Daylight(sun_deg=-90.0, sun_height_deg=60.0, clouds=0)
    """

    sun_deg: float | None
    sun_height_deg: float = 30.0
    clouds: int = 0
    lamps_m: Any = field(default=(), repr=False)

    def __post_init__(self) -> None:
        lamps_m = np.reshape(self.lamps_m, (-1, 3)).tolist()
        object.__setattr__(self, "lamps_m", tuple(map(tuple, lamps_m)))  # so that it compares
        check_count("clouds", self.clouds, 0)
        if self.sun_deg is not None:
            check_range("sun_deg", self.sun_deg, -1e9, 1e9)
            check_range("sun_height_deg", self.sun_height_deg, 0, 90)

    @classmethod
    def of(cls, light: Light) -> Daylight:
        """Return the daylight that `light` stands for.

        That may be "morning", "noon", "evening" or "overcast"; the arguments, as a tuple or a dict;
        or an hour from 6 to 18. The sun then rises at +x, and is 60° above −y at noon.
        """
        if isinstance(light, str):
            check_choice("daylight", light, DAYLIGHTS)
            return DAYLIGHTS[light]
        if isinstance(light, Real):
            check_range("daylight, as an hour of the day,", light, 6, 18)
            turned_deg = 15 * (float(light) - 6)
            height_deg = _NOON_HEIGHT_DEG * math.sin(math.radians(turned_deg))
            return cls(wrap_deg(-turned_deg), height_deg)
        if isinstance(light, tuple | list) and 1 <= len(light) <= 4:
            return cls(*light)
        if isinstance(light, dict):
            return cls(**light)
        if not isinstance(light, cls):
            raise InputError(
                "daylight must be a name, an hour or (sun_deg, sun_height_deg, clouds), "
                f"not {light!r}."
            )
        return light

    @property
    def to_sun(self) -> Floats:
        """The unit vector toward the sun, or zeros if it is overcast."""
        if self.sun_deg is None:
            return np.zeros(3, dtype=np.float32)
        heading, height = math.radians(self.sun_deg), math.radians(self.sun_height_deg)
        level = math.cos(height)
        to_sun = level * math.cos(heading), level * math.sin(heading), math.sin(height)
        return np.array(to_sun, dtype=np.float32)

    def sky(self, directions: Floats) -> Floats:
        """Return the light that comes from the sky along some upward unit `directions` (n, 3)."""
        x, y, up = directions.T
        to_clouds = 1 / (_CLOUD_TILE * (up + _CLOUD_CURVE))
        cover = look_up(_clouds(self.clouds).pixels, to_clouds * x, to_clouds * y)
        light = 1 + (_CLOUD - 1) * cover
        if self.sun_deg is None:
            # The standard overcast sky is three times as bright overhead as at the horizon.
            return np.asarray(light * (1 + 2 * up) / 3 * _CLOUD)
        from_sun = 1 - directions @ self.to_sun  # about half the square of the angle
        for brightness, radius_deg in _GLOWS:
            light += brightness * np.exp(-from_sun / math.radians(radius_deg) ** 2)
        return np.asarray(light)


Light = Daylight | str | float | tuple[Any, ...] | dict[str, Any]

DAYLIGHTS = {
    "morning": Daylight(-30, 30, clouds=0),
    "noon": Daylight(-90, 70, clouds=1),
    "evening": Daylight(150, 20, clouds=2),
    "overcast": Daylight(None, clouds=3),
}


def reflected(greys: Floats, normals: Floats, sunshine: Floats) -> Floats:
    """The light that matt surfaces send back, which is the same in every direction.

    `sunshine` is the cosine between each normal and the sun, or 0 in shadow; lamps add to it.
    A grey is the square root of the share of light that is sent back, much as in any photograph.
    """
    open_sky = (1 + normals[:, 2]) / 2  # all of it for a floor, and half for a wall
    light = open_sky + _BOUNCED * (1 - open_sky) + SUNLIGHT * sunshine
    return np.asarray(greys**2 * light)


def photographed(light: Floats, rng: np.random.Generator) -> Image:
    """The greys that a camera with automatic exposure, shot noise and saturation makes of light.

    A count of n photons scatters by √n, so its square root scatters by ½, whatever n is.
    """
    greys = np.sqrt(light, dtype=np.float32)
    greys *= _MEAN_GREY / max(float(greys.mean()), 1e-9)
    greys += 0.5 / math.sqrt(_WHITE_PHOTONS) * rng.standard_normal(greys.shape, dtype=np.float32)
    return np.asarray(greys.clip(0, 1))


@lru_cache(maxsize=8)
def _clouds(seed: int) -> Texture:
    """How thick the cloud is, from 0 to 1. About half of the sky is clear."""
    return Texture.of(fractal_noise(np.random.default_rng(seed), 128, slope=1.6).clip(0, 1))
