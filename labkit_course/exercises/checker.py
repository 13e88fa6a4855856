"""Trying a student's function on many cases, and saying what is wrong with it."""

import inspect
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from copy import deepcopy
from dataclasses import dataclass
from io import StringIO
from typing import Any

import numpy as np

from labkit_course.exercises.answers import keep, kept_file
from labkit_course.exercises.catalogue import EXERCISES
from labkit_course.exercises.exercise import Arguments, Case, Exercise, Function
from labkit_course.exercises.wording import form_of_error, shown, shown_call

# Two functions with one mistake may still differ in a few cases, such as those at an edge.
_SAME_MISTAKE = 0.8
_RUN_BELOW = "To put it to work, choose Run → Run Selected Cell and All Below."
_BLANK = "not solved yet. Replace the dots with your code, and run this cell again."

# What `check` last made of each name in this process: the function if it was right, or None.
checked: dict[str, Function | None] = {}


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


def check(
    function: Function, cases: Sequence[Case] | None = None, hint: str = ""
) -> Function | None:
    """Print whether an exercise is right, with a hint if it is not. This never raises.

    A right answer is copied, with the helpers and constants that it uses. The copy returns arrays
    where labkit's version does, takes the function's name in the notebook, and is kept in the
    folder `.answers_cache` for `Workbook.gather`. With `cases`, the function is left as it is.

    Parameters
    ----------
    function : function
        The student's answer. Its name says which exercise it is.
    cases : list of (arguments, answer), optional
        For an exercise of your own: tuples of arguments, each with its right answer.
    hint : str
        What to say if one of those `cases` fails.

    Returns
    -------
    function or None
        The answer if it is right. Given None, a panel uses labkit's own version.

    Examples
    --------
    >>> import labkit as lk
    >>> def double(x):
    ...     return x + 2
    >>> lk.exercises.check(double, cases=[((2,), 4), ((3,), 6)], hint="Multiply.")
    ✗ double: double(x=3) gave 5, not 6.
      Hint: Multiply.
    """
    name = _name_of(function)
    advice = f" {_RUN_BELOW}" if name in checked else ""
    with suppress(OSError):
        kept_file(name).unlink()
    # Meanwhile `mine` offers a blank under this name, or an answer could pass by calling it.
    checked[name] = lambda *_: ...
    try:
        verdict = judge_on(function, cases, hint) if cases else judge(function)
    finally:
        checked[name] = None
    if not verdict.right:
        print(f"✗ {name}: {verdict.message}")
        return None

    print(f"✓ {name} is right.{advice}")
    checked[name] = function if cases else keep(function, EXERCISES[name])
    notebook = sys._getframe(1).f_globals
    if notebook.get(name) is function:  # later exercises call it by its name
        notebook[name] = checked[name]
    return checked[name]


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
    exercise = exercise or EXERCISES.get(_name_of(function))
    if exercise is None:
        return Verdict(False, False, "no exercise has this name. Keep the name that it was given.")
    return _try_cases(function, exercise, exercise.cases(seed))


def judge_on(function: Function, cases: Sequence[Case], hint: str = "") -> Verdict:
    """Try a function on cases that a teacher has listed, printing nothing."""
    return _try_cases(function, Exercise(_name_of(function), function, lambda _: (), hint), cases)


def _try_cases(function: Function, exercise: Exercise, cases: Sequence[Case]) -> Verdict:
    for arguments, expected in cases:
        given = deepcopy(arguments)
        answer = _outcome(function, given)
        if answer is Ellipsis:
            return Verdict(False, False, _BLANK)
        if not _accepted(exercise, answer, expected, arguments):
            return Verdict(False, True, _explain(function, exercise, cases, arguments, expected))
        if _changed(given, arguments):
            message = (
                "its answer is right, but it changed an array that it was given.\n"
                "  Hint: Write x = x * y, which makes a new array, and not x *= y or x[...] = y."
            )
            return Verdict(False, True, message)
    return Verdict(True)


def _explain(
    function: Function,
    exercise: Exercise,
    cases: Sequence[Case],
    arguments: Arguments,
    expected: Any,
) -> str:
    """The failed case, and the most telling hint that there is."""
    printed = StringIO()
    answer, call = _outcome(function, deepcopy(arguments), printed), shown_call(function, arguments)
    if isinstance(answer, Exception):
        what = f"{call} raised {type(answer).__name__}: {answer}"
    else:
        what = f"{call} gave {shown(answer)}, not {shown(expected)}."
    if printed.getvalue():
        what += f"\n  In that case it printed:\n{printed.getvalue().rstrip()}"

    hint = _unfinished_helper(function, exercise) or _diagnose(function, exercise, cases)
    if hint is None:
        hint = f"{form_of_error(answer, expected)} {exercise.hint}".strip()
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
            if not all(_accepted(exercise, each, expected, arguments) for each in pair):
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


def _accepted(exercise: Exercise, answer: Any, expected: Any, arguments: Arguments) -> bool:
    return _holds(exercise.accepts, answer, expected, arguments)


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


def _name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)
