"""Rig profiles: TOML files with one table for each part of a rig."""

from __future__ import annotations

import tomllib
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import tomlkit
import tomlkit.items

from labkit.errors import InputError, check_choice
from labkit.io.files import as_path, read_text, replacing
from labkit.optics import LENSES, Lens

T = TypeVar("T")
Tables = dict[str, dict[str, Any]]


def read_profile(path: Path) -> Tables:
    """A profile's tables, with every heading and key in lower case."""
    path = as_path(path)
    try:
        tables = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise InputError(f"{path}: {name} must stand under a heading, such as [camera].")
    return _in_lower_case(tables, str(path))


def build(kind: type[T], tables: Tables, name: str, path: Path) -> T:
    """The dataclass that a table describes. A misspelt limit must not pass for an absent one."""
    table = tables.get(name, {})
    known = {field.name: field for field in fields(kind)}  # type: ignore[arg-type]
    types = get_type_hints(kind)
    try:
        for key, value in table.items():
            check_choice("Each key", key, known)
            if not _fits(value, types[key]):
                raise InputError(f"{key} = {value!r} is the wrong kind of value.")
        for key, field in known.items():
            if field.default is MISSING and key not in table:
                raise InputError(f"{key} is missing, and has no default.")
        return kind(**{key: _lists_as_tuples(value) for key, value in table.items()})
    except InputError as error:
        raise InputError(f"{path}, [{name}]: {error}") from None


def load_lens(source: str | Path) -> Lens:
    """The lens of a profile, or one that needs no calibration by its name."""
    names = [name for name in LENSES if name != "ring"]
    if source in names:
        return LENSES[str(source)]()
    path = Path(source)
    if path.suffix.lower() != ".toml":
        raise InputError(
            f"lens must be one of {names}, a calibrated MirrorRing or a .toml profile, "
            f"not {str(source)!r}."
        )
    table = read_profile(path).get("lens", {})
    kind = str(table.pop("kind", "")).strip().lower()
    check_choice(f"{path}, [lens]: kind", kind, LENSES)
    return build(LENSES[kind], {"lens": table}, "lens", path)


def save_lens(lens: Lens, path: str | Path) -> None:
    """Set the [lens] table of a profile. Other tables, and all comments, stay as they are."""
    path = as_path(path).resolve()
    document = tomlkit.document()
    if path.exists():
        read_profile(path)  # a damaged profile is refused, not written over
        document = tomlkit.parse(read_text(path))
    heading = next((name for name in document if name.lower() == "lens"), "lens")
    table = document.setdefault(heading, tomlkit.table())

    kind = next(name for name, each in LENSES.items() if type(lens) is each)
    settings = {"kind": kind, **_without_none(asdict(lens))}
    closing_lines = _take_closing_lines(table)
    spellings = {key.lower(): key for key in table}
    for key in spellings.keys() - settings.keys():
        del table[spellings[key]]
    for key, value in settings.items():
        table[spellings.get(key, key)] = value
    for line in closing_lines:
        table.add(line)
    with replacing(path) as file:
        file.write(tomlkit.dumps(document).encode())


def as_toml(tables: Tables) -> str:
    """The text of a profile."""
    return tomlkit.dumps({name: _without_none(table) for name, table in tables.items()})


def _without_none(table: dict[str, Any]) -> dict[str, Any]:
    """TOML has no None, so a key with that value is left out."""
    return {key: value for key, value in table.items() if value is not None}


def _take_closing_lines(table: Any) -> list[Any]:
    """Remove the comments and blank lines after a table's last key: they introduce the next one."""
    lines: list[Any] = []
    if isinstance(table, tomlkit.items.Table):
        body = table.value.body
        while body and body[-1][0] is None:
            lines.insert(0, body.pop()[1])
    return lines


def _in_lower_case(table: dict[str, Any], where: str) -> dict[str, Any]:
    """TOML takes `Keep_out` and `keep_out` for two keys. Here one would hide the other."""
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise InputError(f"{where}: {key.lower()} stands twice, in different case. Keep one.")
        is_table = isinstance(value, dict)
        lowered[key.lower()] = _in_lower_case(value, f"{where}, [{key}]") if is_table else value
    return lowered


def _lists_as_tuples(value: Any) -> Any:
    return tuple(map(_lists_as_tuples, value)) if isinstance(value, list) else value


def _fits(value: Any, kind: Any) -> bool:
    """Whether a value read from TOML is of the type that a field declares."""
    parts = get_args(kind)
    if get_origin(kind) is tuple:
        if not isinstance(value, list):
            return False
        if parts[-1] is Ellipsis:
            parts = parts[:1] * len(value)
        return len(value) == len(parts) and all(map(_fits, value, parts))
    if parts:
        return any(_fits(value, part) for part in parts)
    return type(value) is kind or (kind is float and type(value) is int)
