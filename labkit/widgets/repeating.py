"""Writing down the call that made a result."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from labkit.geometry import Pose


def python_call(
    compute: "partial[Any]", settings: Mapping[str, Any], namespace: Mapping[str, Any]
) -> str:
    """Plain values are spelt out. Others go by their name in `namespace`, if they have one."""
    names = {id(value): name for name, value in list(namespace.items()) if not name.startswith("_")}
    arguments, needed = [], []
    for argument, value in {**compute.keywords, **settings}.items():
        if (text := _literal(value)) is None:
            needed.append(text := names.get(id(value), argument))
        arguments.append(f"    {argument}={text},\n")
    function = compute.func
    return (
        "import labkit as lk\n"
        f"from {function.__module__} import {function.__name__}\n\n"
        + (f"# Needs what the panel was given: {', '.join(needed)}\n" if needed else "")
        + f"result = {function.__name__}(\n{''.join(arguments)})\n"
    )


def _literal(value: Any) -> str | None:
    if isinstance(value, Pose):
        return f"lk.Pose({value.x_m!r}, {value.y_m!r}, {value.heading_deg!r})"
    if isinstance(value, tuple):
        parts = [_literal(part) for part in value]
        return None if None in parts else f"({''.join(f'{part}, ' for part in parts).rstrip()})"
    return repr(value) if value is None or type(value) in (bool, int, float, str) else None
