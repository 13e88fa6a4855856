"""What labkit raises, and the checks on arguments that every module shares."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from types import ModuleType
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class InputError(ValueError):
    """An argument, or the content of a file, cannot be used."""


class FileError(OSError):
    """A file is missing, unreadable or in the way."""


class MissingError(FileError):
    """An optional data set or library is not on this computer."""


class DeviceError(OSError):
    """A camera or robot failed, refused or fell silent."""


def check_range(name: str, value: object, low: float, high: float = math.inf) -> None:
    """Refuse anything but a finite number from `low` to `high`, both included."""
    if not (
        isinstance(value, (float, int, Real))
        and math.isfinite(value)
        and low <= float(value) <= high
    ):
        allowed = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a number {allowed}, not {value!r}.")


def check_count(name: str, value: object, low: int, high: float = math.inf) -> None:
    """Refuse anything but a whole number from `low` to `high`, both included."""
    if not isinstance(value, (int, Integral)):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    check_range(name, value, low, high)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse anything but one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(repr(choice) for choice in list(choices)[:20])
        more = ", ..." if len(choices) > 20 else ""
        raise InputError(f"{name} must be one of {listed}{more}, not {value!r}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a library that only an optional extra installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if not (isinstance(error, ModuleNotFoundError) and module.startswith(error.name or "")):
            raise MissingError(f"{module} is installed, but does not load: {error}") from error
        raise MissingError(
            f'This needs the "{extra}" extra. In labkit\'s source folder, run '
            f'`python start.py --with {extra}` or `pip install ".[{extra}]"`.'
        ) from error


def optional(load: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
    """Load something that may be absent from this computer, such as a data set or an extra.

    Parameters
    ----------
    load : function
        What to call, such as `lk.datasets.seville`.
    *args, **kwargs
        Its arguments.

    Returns
    -------
    object or None
        What `load` returned; or None, with the reason printed, if it needs something absent.

    Examples
    --------
    >>> import labkit as lk
    >>> lk.optional(lk.worlds.arena, seed=1).name
    'arena 1'
    """
    try:
        return load(*args, **kwargs)
    except MissingError as error:
        print(f"This section is skipped. {error}")
        return None
