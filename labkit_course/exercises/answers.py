"""What becomes of an answer once it has passed: it is made safe to build on, and kept.

The answer is copied with the helpers and constants that it uses, as they were when it passed. So a
later cell may reuse their names, and a later notebook can load it without running this one.
"""

import sys
from copy import deepcopy
from functools import cache, wraps
from io import BytesIO
from itertools import cycle
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from labkit.io.files import replacing
from labkit_course.exercises.exercise import Exercise, Function

_CACHED_FUNCTION = type(cache(len))


def kept_file(name: str) -> Path:
    """Where an answer is kept. It holds compiled code, which only one version of Python can run."""
    return Path(".answers_cache", f"{name}.{sys.implementation.cache_tag}.pickle")


def keep(function: Function, exercise: Exercise) -> Function:
    """Save a right answer for later notebooks, and return the copy that this one should use."""
    try:
        pickled = BytesIO()
        _Pickler(pickled).dump(function)
        function = cloudpickle.loads(pickled.getvalue())
        with replacing(kept_file(exercise.name)) as file:
            file.write(pickled.getvalue())
    except Exception as error:  # a read-only folder, or a helper that holds an open file
        print(f"  It works here, but cannot be kept for later notebooks: {error}")
    return _like_the_reference(function, exercise)


def recall(exercise: Exercise) -> Function | None:
    """The answer that was kept in the working folder, if there is one."""
    try:
        function = cloudpickle.loads(kept_file(exercise.name).read_bytes())
    except Exception:  # none was kept, or it needs a module that has gone
        return None
    return _like_the_reference(function, exercise)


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
