"""What the homing panel computes."""

from collections.abc import Callable
from typing import Any

from labkit.experiments.home_fields import HomeField, home_field
from labkit.homing.vector import MAX_TILT_DEG
from labkit.recording import Recording
from labkit.worlds import World
from labkit.worlds.conditions import Conditions

_RINGS = 4  # points from home to the rim: about fifty in all, which a slider can keep up with


def field_around(
    place: World | Recording,
    home_m: tuple[float, float],
    radius_m: float,
    method: str,
    levelling: bool,
    on_step: Callable[[HomeField], object] | None = None,
    **changes: Any,
) -> HomeField:
    """A small field of home vectors, under `Conditions` with these `changes`."""
    return home_field(
        place,
        home_m,
        radius_m,
        radius_m / _RINGS,
        method=method,
        conditions=Conditions(**changes),
        max_tilt_deg=MAX_TILT_DEG if levelling else 0,
        on_step=on_step,
    )
