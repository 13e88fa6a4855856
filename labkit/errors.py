"""What labkit raises, and the checks on arguments that every module shares."""

import inspect
import math
from collections.abc import Callable, Collection
from numbers import Integral, Real


class InputError(ValueError):
    """An argument, or the content of a file, cannot be used."""


class FileError(OSError):
    """A file is missing, unreadable or in the way."""


class DeviceError(OSError):
    """A camera or robot failed, refused or fell silent."""


def check_range(name: str, value: object, low: float, high: float = math.inf) -> None:
    """Refuse anything but a finite number from `low` to `high`, both included."""
    if not (isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high):
        allowed = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise InputError(f"{name} must be a number {allowed}, not {value!r}.")


def check_count(name: str, value: object, low: int, high: float = math.inf) -> None:
    """Refuse anything but a whole number from `low` to `high`, both included."""
    if not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    check_range(name, value, low, high)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse anything but one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(repr(choice) for choice in list(choices)[:12])
        more = ", ..." if len(choices) > 12 else ""
        raise InputError(f"{name} must be one of {listed}{more}, not {value!r}.")


def check_options(method: str, options: Collection[str], function: Callable[..., object]) -> None:
    """Refuse options that are not keyword-only arguments of a method's `function`."""
    parameters = inspect.signature(function).parameters.values()
    known = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    for name in options:
        if name not in known:
            raise InputError(f"method={method!r} has no option {name}; its options are {known}.")
