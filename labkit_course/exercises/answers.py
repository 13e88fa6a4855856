"""A student's answers: checking one, keeping it once it has passed, and using it later.

A right answer is copied with the helpers and constants that it uses, as they were when it passed.
So a later cell may reuse their names, and a later notebook can load it without running this one.
"""

import sys
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from functools import cache, wraps
from io import BytesIO
from itertools import cycle
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from labkit.io import replacing
from labkit_course.exercises.catalogue import EXERCISES
from labkit_course.exercises.exercise import Case, Exercise, Function
from labkit_course.exercises.judging import judge, judge_on, name_of

_CACHED_FUNCTION = type(cache(len))
_RUN_BELOW = "To put it to work, choose Run → Run Selected Cell and All Below."

# What `check` last made of each name in this process: the function if it was right, or None.
checked: dict[str, Function | None] = {}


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
    name = name_of(function)
    advice = f" {_RUN_BELOW}" if name in checked else ""
    with suppress(OSError):
        _kept_file(name).unlink()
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
    checked[name] = function if cases else _keep(function, EXERCISES[name])
    notebook = sys._getframe(1).f_globals
    if notebook.get(name) is function:  # later exercises call it by its name
        notebook[name] = checked[name]
    return checked[name]


class Workbook:
    """The exercises' functions by name: your own where it is right, and labkit's until then.

    With ``mine = Workbook()``, ``mine.stump`` is the `stump` that last passed `check`. That is
    why a notebook runs to its end with any exercise unsolved.

    Examples
    --------
    >>> import labkit as lk
    >>> mine = lk.exercises.Workbook()
    >>> round(mine.steer([0, 10], [1.0, 3.0]), 1)
    7.5
    """

    def __init__(self) -> None:
        self._recalled: dict[str, Function | None] = {}

    def __getattr__(self, name: str) -> Function:
        if name not in EXERCISES:
            raise AttributeError(f"No exercise is named {name}.")
        return self._own(name) or EXERCISES[name].reference

    def gather(self, *names: str) -> bool:
        """Fetch your answers from earlier notebooks, and print whose code is in use.

        `check` keeps each right answer in the working folder. An exercise that was not checked
        in this notebook is taken from there, if it passed its last check.

        Parameters
        ----------
        *names : str
            The exercises that are wanted.

        Returns
        -------
        bool
            Whether every one of them is your own.
        """
        for name in set(names) - set(checked):
            self._recalled[name] = _recall(EXERCISES[name])

        own = [name for name in names if self._own(name)]
        borrowed = [f"{n} ({EXERCISES[n].notebook})" for n in names if n not in own]
        if own:
            print(f"Your own code: {', '.join(own)}.")
        if borrowed:
            print(f"labkit stands in for: {', '.join(borrowed)}.")
            print("To use your own, pass their checks, and then run again from this cell down.")
        return not borrowed

    def _own(self, name: str) -> Function | None:
        return checked[name] if name in checked else self._recalled.get(name)


def _kept_file(name: str) -> Path:
    """Where an answer is kept. It holds compiled code, which only one version of Python can run."""
    return Path(".answers_cache", f"{name}.{sys.implementation.cache_tag}.pickle")


def _keep(function: Function, exercise: Exercise) -> Function:
    """Save a right answer for later notebooks, and return the copy that this one should use."""
    try:
        pickled = BytesIO()
        _Pickler(pickled).dump(function)
        function = cloudpickle.loads(pickled.getvalue())
        with replacing(_kept_file(exercise.name)) as file:
            file.write(pickled.getvalue())
    except Exception as error:  # a read-only folder, or a helper that holds an open file
        print(f"  It works here, but cannot be kept for later notebooks: {error}")
    return _like_the_reference(function, exercise)


def _recall(exercise: Exercise) -> Function | None:
    """The answer that was kept in the working folder, if there is one and it still passes."""
    try:
        function = cloudpickle.loads(_kept_file(exercise.name).read_bytes())
    except Exception:  # none was kept, or it needs a module that has gone
        return None
    # It is tried again, since a module of the student's that it imports may have changed.
    return _like_the_reference(function, exercise) if judge(function).right else None


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle saves a notebook's functions whole, but one under @cache only by its name."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _CACHED_FUNCTION) and value.__module__ == "__main__":
            return cache, (value.__wrapped__,)
        return super().reducer_override(value)


def _like_the_reference(function: Function, exercise: Exercise) -> Function:
    """The function, giving arrays where the reference does, and sparing its caller's lists."""
    _, model = exercise.cases()[0]

    @wraps(function)
    def answer(*arguments: Any, **keywords: Any) -> Any:
        given = [deepcopy(each) if isinstance(each, list) else each for each in arguments]
        return _in_form_of(function(*given, **keywords), model)

    return answer


def _in_form_of(value: Any, model: Any) -> Any:
    """The same numbers, in the kinds of container that `model` has."""
    if type(model) in (tuple, list) and np.iterable(value):
        return type(model)(map(_in_form_of, value, cycle(model or [None])))
    if isinstance(model, np.ndarray | float):
        # np.linalg.eig may give real numbers as complex ones. [()] unpacks a single number.
        return np.real_if_close(np.asarray(value))[()]
    if isinstance(model, int | np.integer) and isinstance(value, float) and value.is_integer():
        return int(value)  # it may be used as an index
    return value
