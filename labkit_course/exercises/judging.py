"""Trying a student's function on many cases, and saying what is wrong with it."""

import inspect
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from copy import deepcopy
from dataclasses import dataclass
from io import StringIO
from typing import Any

import numpy as np

from labkit_course.exercises.catalogue import EXERCISES
from labkit_course.exercises.exercise import Arguments, Case, Exercise, Function

# Two functions with one mistake may still differ in a few cases, such as those at an edge.
_SAME_MISTAKE = 0.8
_MOST_NUMBERS = 16  # a larger array is described, since nobody could work it through by hand
_DECIMALS = 4
_BLANK = "not solved yet. Replace the dots with your code, and run this cell again."
_CHANGED = "its answer is right, but it changed an array that it was given."
_MAKE_A_NEW_ONE = "Write x = x * y, which makes a new array, and not x *= y or x[...] = y."


@dataclass(frozen=True)
class Verdict:
    """What the checker makes of a function.

    Attributes
    ----------
    right : bool
        Whether it passed every case.
    solved : bool
        Whether it was attempted at all.
    message : str
        The first case that it failed, and a hint. It is empty for a right answer.
    """

    right: bool
    solved: bool = True
    message: str = ""


def judge(function: Function, seed: int = 0, exercise: Exercise | None = None) -> Verdict:
    """Try a function on an exercise's cases, printing nothing.

    Parameters
    ----------
    function : function
        The student's answer.
    seed : int
        Each seed draws other cases. `check` uses 0, so mark with another.
    exercise : Exercise, optional
        By default, the one that has the function's name.

    Returns
    -------
    Verdict
    """
    exercise = exercise or EXERCISES.get(name_of(function))
    if exercise is None:
        return Verdict(False, False, "no exercise has this name. Keep the name that it was given.")
    return _try_cases(function, exercise, exercise.cases(seed))


def judge_on(function: Function, cases: Sequence[Case], hint: str = "") -> Verdict:
    """Try a function on cases that a teacher has listed, printing nothing."""
    return _try_cases(function, Exercise(name_of(function), function, lambda _: (), hint), cases)


def _try_cases(function: Function, exercise: Exercise, cases: Sequence[Case]) -> Verdict:
    for arguments, expected in cases:
        given = deepcopy(arguments)
        answer = _outcome(function, given)
        if answer is Ellipsis:
            return Verdict(False, False, _BLANK)
        if not _holds(exercise.accepts, answer, expected, arguments):
            return Verdict(False, True, _explain(function, exercise, cases, (arguments, expected)))
        if _changed(given, arguments):
            return Verdict(False, True, f"{_CHANGED}\n  Hint: {_MAKE_A_NEW_ONE}")
    return Verdict(True)


def _explain(function: Function, exercise: Exercise, cases: Sequence[Case], failed: Case) -> str:
    """The failed case, and the most telling hint that there is."""
    arguments, expected = failed
    printed, call = StringIO(), _shown_call(function, arguments)
    answer = _outcome(function, deepcopy(arguments), printed)
    if isinstance(answer, Exception):
        what = f"{call} raised {type(answer).__name__}: {answer}"
    else:
        what = f"{call} gave {_shown(answer)}, not {_shown(expected)}."
    if printed.getvalue():
        what += f"\n  In that case it printed:\n{printed.getvalue().rstrip()}"

    hint = _unfinished_helper(function, exercise) or _diagnose(function, exercise, cases)
    if hint is None:
        hint = f"{_form_of_error(answer, expected)} {exercise.hint}".strip()
    return f"{what}\n  Hint: {hint}" if hint else what


def _unfinished_helper(function: Function, exercise: Exercise) -> str | None:
    """A function cannot be right while an exercise that it calls is not."""
    if not inspect.isfunction(function):
        return None
    for name in exercise.needs:
        helper = function.__globals__.get(name)
        if helper is not None and not judge(helper, exercise=EXERCISES[name]).right:
            return f"This builds on {name}, which is not right yet. Solve that first."
    return None


def _diagnose(function: Function, exercise: Exercise, cases: Sequence[Case]) -> str | None:
    """The hint of the known mistake that goes wrong in the same cases, and in the same way."""
    answers = [_outcome(function, deepcopy(arguments)) for arguments, _ in cases]
    best_hint, best_share = None, _SAME_MISTAKE
    for hint, mistake in exercise.mistakes.items():
        alike = []
        for answer, (arguments, expected) in zip(answers, cases, strict=True):
            mistaken = _outcome(mistake, deepcopy(arguments))
            if _is_failure(answer) and _is_failure(mistaken):
                continue  # a crash says too little about its cause
            pair = answer, mistaken
            if not all(_holds(exercise.accepts, each, expected, arguments) for each in pair):
                alike.append(_holds(exercise.alike, answer, mistaken))
        if alike and np.mean(alike) > best_share:
            best_hint, best_share = hint, float(np.mean(alike))
    return best_hint


def _outcome(function: Function, arguments: Arguments, printed: StringIO | None = None) -> Any:
    """What the function returns, or else the exception that it raises.

    What it prints goes to `printed`, or a student's print would appear once for every case.
    """
    with warnings.catch_warnings(action="ignore"), redirect_stdout(printed or StringIO()):
        try:
            return function(*arguments)
        except Exception as error:
            return error


def _holds(comparison: Function, *values: Any) -> bool:
    """A crash, or an answer of so strange a form that it cannot be compared, equals nothing."""
    if any(isinstance(value, Exception) for value in values):
        return False
    outcome = _outcome(comparison, values)
    return not isinstance(outcome, Exception) and bool(outcome)


def _is_failure(outcome: Any) -> bool:
    return isinstance(outcome, Exception) or (isinstance(outcome, float) and np.isnan(outcome))


def _changed(given: Arguments, originals: Arguments) -> bool:
    return any(
        isinstance(original, np.ndarray)
        and not np.array_equal(now, original, equal_nan=original.dtype.kind == "f")
        for now, original in zip(given, originals, strict=True)
    )


def name_of(function: object) -> str:
    """A function's name, which says which exercise it answers."""
    return getattr(function, "__name__", type(function).__name__)


# Putting a failed case into words.


def _shown_call(function: Function, arguments: Arguments) -> str:
    """The call, with each argument under the name that the student gave it."""
    try:
        named = inspect.signature(function).bind(*arguments).arguments
    except (TypeError, ValueError):
        return f"called with {len(arguments)} arguments, it"
    listed = ", ".join(f"{name}={_shown(value)}" for name, value in named.items())
    return f"{name_of(function)}({listed})"


def _shown(value: Any) -> str:
    """A value, rounded and short enough to read."""
    if isinstance(value, tuple):
        return f"({', '.join(map(_shown, value))})"
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value[:_MOST_NUMBERS]))}]"
    if isinstance(value, np.ndarray) and value.size > _MOST_NUMBERS:
        return f"an array of shape {value.shape} that begins {_shown(value.ravel()[:3])}"
    if isinstance(value, np.ndarray | np.generic):
        return _shown(value.tolist())
    if isinstance(value, float):
        return f"{round(value, _DECIMALS):zg}"
    return value.__name__ if inspect.isroutine(value) else repr(value)


def _form_of_error(answer: Any, expected: Any) -> str:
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
