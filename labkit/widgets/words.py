"""Numbers and settings, as a panel's sentence says them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from labkit.geometry import Pose


def name_of(value: Any) -> str:
    """What to call a value in a menu or a sentence."""
    if isinstance(value, partial):
        options = ", ".join(f"{name}={name_of(each)}" for name, each in value.keywords.items())
        return f"{name_of(value.func)}({options})"
    if isinstance(value, float):
        return f"{value:zg}"
    if isinstance(value, Pose):
        return f"({value.x_m:z.2f} m, {value.y_m:z.2f} m, {value.heading_deg:z.0f}°)"
    if isinstance(value, tuple | np.ndarray):
        return counted(len(value), "point")
    if value is None or isinstance(value, str | int):
        return str(value)
    return str(getattr(value, "__name__", type(value).__name__))


def counted(number: int, thing: str) -> str:
    """ "1 step", or "2 steps"."""
    return f"{number} {thing}" if number == 1 else f"{number} {thing}s"


def turn_words(turn_deg: float | None) -> str:
    """What a model makes of a scan."""
    if turn_deg is None:
        return "no direction is familiar"
    if round(turn_deg) == 0:
        return "the model goes straight on"
    return f"the model turns {abs(turn_deg):.0f}° {'left' if turn_deg > 0 else 'right'}"


def pin_words(settings: Mapping[str, Any]) -> str:
    """The start of a sentence on the pinned result: how its settings differ from these."""
    differences = [
        f"{name}={name_of(then)}"
        for name, then in (settings.get("pinned_settings") or {}).items()
        if _differ(then, settings[name])
    ]
    return f"Pinned, in pink, with {', '.join(differences) or 'the same settings'}"


def _differ(then: Any, now: Any) -> bool:
    """A method is known by its name, since an exported script loads a copy of it."""
    if isinstance(then, tuple | np.ndarray):
        return not np.array_equal(then, now)
    return name_of(then) != name_of(now)
