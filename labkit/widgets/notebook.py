"""What a panel needs to know of its notebook, and the Python that repeats its result there."""

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
from IPython.core.getipython import get_ipython

from labkit.devices.conditions import Conditions
from labkit.geometry import Pose
from labkit.widgets.own_code import pickled

# Given an argument's name and a value that cannot be spelt out, it returns a variable for it.
Naming = Callable[[str, object], str]


def variables() -> dict[str, Any]:
    """The notebook's variables. A script has none."""
    shell: Any = get_ipython()
    return dict(shell.user_ns) if shell else {}


def state_of(code: list[Any]) -> object:
    """Something that changes whenever a user's code, or anything that it refers to, may have.

    That includes a helper or a constant in another cell, so any cell may have changed it.
    """
    shell: Any = get_ipython()
    cells_run = shell.execution_count if shell else 0
    try:
        return cells_run, [hash(pickled(each)) for each in code]
    except Exception:  # pickling runs the user's code, which may raise anything
        return cells_run


def await_sending() -> None:
    """Rest until the kernel has sent what it has, which it does slowly beside a busy thread."""
    sys.stdout.flush()  # in a kernel this waits for its turn in the one queue of messages


def redefined(given: Iterable[Any]) -> str:
    """A warning, if a cell has since defined anew a class or function that a panel was given."""
    now = variables()
    for value in given:
        for each in value if isinstance(value, tuple) else [value]:
            code = each if isinstance(each, type | FunctionType) else type(each)
            newest = now.get(code.__qualname__, code)
            if code.__module__ == "__main__" and newest is not code:
                return f"{code.__name__} has been defined again. Run this cell to use the new one."
    return ""


def python_call(compute: "partial[Any]", variables: Mapping[str, Any]) -> str:
    """Plain values are spelt out. Others go by the notebook's own variable, if one holds them."""
    names = {id(value): name for name, value in variables.items() if not name.startswith("_")}
    lacking = []

    def variable(argument: str, value: object) -> str:
        if id(value) not in names:
            name = argument
            while name in variables or name in lacking:  # that variable holds something else
                name = f"panel_{name}"
            names[id(value)] = name
            lacking.append(name)
        return names[id(value)]

    call = f"{compute.func.__name__}({keywords(compute.keywords, variable)})"
    advice = f"# First set these to what the panel was given: {', '.join(lacking)}\n"
    imports = f"import labkit as lk\n{import_line(compute.func)}\n\n"
    return f"{imports}{advice if lacking else ''}result = {call}\n"


def import_line(function: Callable[..., object]) -> str:
    """The line that imports a function."""
    return f"from {function.__module__} import {function.__name__}"


def keywords(arguments: Mapping[str, Any], naming: Naming) -> str:
    """What stands between a call's brackets, with a line for each argument."""
    lines = [f"\n    {name}={source(name, value, naming)}," for name, value in arguments.items()]
    return "".join(lines) + "\n" if lines else ""


def source(argument: str, value: Any, naming: Naming) -> str:
    """Python for a value."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Pose):
        return f"lk.Pose{source(argument, (value.x_m, value.y_m, value.heading_deg), naming)}"
    if isinstance(value, Conditions) and "np." not in repr(value):
        return f"lk.{value!r}"
    if type(value) in (tuple, list):
        parts = ", ".join(source(argument, part, naming) for part in value)
        return f"[{parts}]" if type(value) is list else f"({parts}{',' * (len(value) == 1)})"
    if type(value) is float and not math.isfinite(value):
        return f'float("{value}")'
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    return naming(argument, value)
