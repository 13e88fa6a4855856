"""What a sweep's tables call each value of a setting."""

import dataclasses
import inspect
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

_LONGEST = 60  # characters: longer labels crowd a table or a legend


def labels(values: Sequence[Any]) -> list[Any]:
    """A label for each value. Numbers and words stand for themselves, and no two others clash."""
    names = [value if _is_plain(value) else describe(value) for value in values]
    uses = Counter(names)
    return [
        name if uses[name] == 1 or _is_plain(value) else f"{name} #{position}"
        for position, (name, value) in enumerate(zip(names, values, strict=True), start=1)
    ]


def describe(value: Any) -> str:
    """A few words for any value, which are the same in every process."""
    if isinstance(value, partial):
        return _with_arguments(describe(value.func), value.keywords)
    if isinstance(value, FunctionType):  # a closure shows the numbers and words that it holds
        held = inspect.getclosurevars(value).nonlocals
        return _with_arguments(value.__name__.strip("<>"), held)
    if isinstance(value, np.ndarray):
        return _shortened(str(value.tolist()) if value.size < 10 else f"array {value.shape}")
    name = getattr(value, "__name__", None) or getattr(value, "name", None)
    if isinstance(name, str) and name:
        return name
    if dataclasses.is_dataclass(value) and len(repr(value)) > _LONGEST:
        return _with_arguments(type(value).__name__, _changed_fields(value))
    return type(value).__name__ if " at 0x" in repr(value) else _shortened(repr(value))


def _is_plain(value: Any) -> bool:
    return value is None or np.isscalar(value)


def _changed_fields(value: Any) -> dict[str, Any]:
    """A dataclass's numbers and words that differ from their defaults."""
    pairs = [(field, getattr(value, field.name)) for field in dataclasses.fields(value)]
    return {field.name: now for field, now in pairs if _is_plain(now) and now != field.default}


def _with_arguments(name: str, arguments: Mapping[str, Any]) -> str:
    shown = [f"{key}={value}" for key, value in arguments.items() if _is_plain(value)]
    return _shortened(f"{name}({', '.join(shown)})" if shown else name)


def _shortened(text: str) -> str:
    return text[: _LONGEST - 1] + "…" if len(text) > _LONGEST else text
