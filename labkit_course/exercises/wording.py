"""Putting a failed case into words."""

import inspect
from typing import Any

import numpy as np

from labkit_course.exercises.exercise import Arguments, Function

_MOST_NUMBERS = 16  # a larger array is described, since nobody could work it through by hand
_DECIMALS = 4


def shown_call(function: Function, arguments: Arguments) -> str:
    """The call, with each argument under the name that the student gave it."""
    try:
        named = inspect.signature(function).bind(*arguments).arguments
    except (TypeError, ValueError):
        return f"called with {len(arguments)} arguments, it"
    listed = ", ".join(f"{name}={shown(value)}" for name, value in named.items())
    return f"{function.__name__}({listed})"


def shown(value: Any) -> str:
    """A value, rounded and short enough to read."""
    if isinstance(value, tuple):
        return f"({', '.join(map(shown, value))})"
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value[:_MOST_NUMBERS]))}]"
    if isinstance(value, np.ndarray) and value.size > _MOST_NUMBERS:
        return f"an array of shape {value.shape} that begins {shown(value.ravel()[:3])}"
    if isinstance(value, np.ndarray | np.generic):
        return shown(value.tolist())
    if isinstance(value, float):
        return f"{round(value, _DECIMALS):zg}"
    return value.__name__ if inspect.isroutine(value) else repr(value)


def form_of_error(answer: Any, expected: Any) -> str:
    """What can be said of any wrong answer: that its form, its sign or its scale is off."""
    if isinstance(answer, Exception) or expected is None:
        return ""
    if answer is None:
        return "Nothing came back. Is a `return` missing?"
    if isinstance(expected, tuple):
        if not isinstance(answer, tuple | list) or len(answer) != len(expected):
            return f"Return {len(expected)} things, with commas between them."
        return ""
    try:
        got, wanted = np.asarray(answer, dtype=float), np.asarray(expected, dtype=float)
    except (TypeError, ValueError):
        return ""
    if got.shape != wanted.shape:
        return f"The answer has shape {got.shape}, and should have {wanted.shape}."
    if not np.isfinite(got).all():
        return "It holds nan or inf: look for an empty slice, a division by 0, or the log of 0."
    return "Only the sign is wrong here." if np.allclose(got, -wanted) else ""
