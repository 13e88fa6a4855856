"""The one way in which a method, built in or a user's own, is applied to a recording."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from labkit.errors import InputError, check_choice
from labkit.recording import Recording

T = TypeVar("T")


def build(
    method: str | Callable[..., T],
    table: Mapping[str, Callable[..., T]],
    recording: Recording,
    options: Mapping[str, Any],
    offered: Mapping[str, Any],
) -> T:
    """Call `method(recording, **options)`, with `seed` too if it has a parameter of that name.

    `method` is a name in `table`, or a user's own class or function. The options that it takes
    are read from its signature.
    """
    if callable(method):
        # A user's code may change the arrays that it is given, so it gets a copy of its own.
        make, recording = method, recording[:]
    else:
        check_choice("method", method, table)
        make = table[method]

    _, *parameters = inspect.signature(make).parameters.values()
    names = [parameter.name for parameter in parameters]
    takes_any_option = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    for name in options:
        if name not in names and not takes_any_option:
            raise InputError(f"method={method!r} has no option {name}; its options are {names}.")

    wanted = {name: value for name, value in offered.items() if name in names}
    return make(recording, **{**wanted, **options})


def parameters(function: Callable[..., object]) -> set[str]:
    return set(inspect.signature(function).parameters)
