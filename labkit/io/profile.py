"""Rig profiles: TOML files with one table for each part of a rig."""

import json
import tomllib
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from labkit.errors import InputError, check_choice
from labkit.io.files import read_text, replacing
from labkit.optics.lenses import LENSES, Lens

T = TypeVar("T")
Tables = dict[str, dict[str, Any]]


def read_profile(path: Path) -> Tables:
    try:
        tables = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise InputError(f"{path}: {name} must stand under a heading, such as [camera].")
    return {
        name.lower(): {k.lower(): v for k, v in table.items()} for name, table in tables.items()
    }


def build(kind: type[T], tables: Tables, name: str, path: Path) -> T:
    """The dataclass that a table describes. A misspelt limit must not pass for an absent one."""
    table, known = tables.get(name, {}), {field.name: field for field in fields(kind)}  # type: ignore[arg-type]
    try:
        for key, value in table.items():
            check_choice("Each key", key, known)
            if not _fits(value, known[key].type):
                raise InputError(f"{key} = {value!r} is the wrong kind of value.")
        for key in (key for key in known if known[key].default is MISSING and key not in table):
            raise InputError(f"{key} is missing, and has no default.")
        return kind(**{key: _frozen(value) for key, value in table.items()})
    except InputError as error:
        raise InputError(f"{path}, [{name}]: {error}") from None


def load_lens(source: str | Path) -> Lens:
    """The lens of a profile, or a plain one by name."""
    if source in LENSES and source != "ring":
        return LENSES[str(source)]()
    path = Path(source)
    if path.suffix.lower() != ".toml":
        raise InputError(
            'lens must be "strip", "equirectangular", "dual-fisheye", a calibrated MirrorRing or '
            f"a .toml profile, not {str(source)!r}."
        )
    table = read_profile(path).get("lens", {})
    kind = table.pop("kind", None)
    check_choice(f"{path}, [lens]: kind", kind, LENSES)
    return build(LENSES[kind], {"lens": table}, "lens", path)


def save_lens(lens: Lens, path: str | Path) -> None:
    """Write the [lens] table of a profile, keeping its other tables and their comments."""
    path = Path(path)
    kept, in_lens = [], False
    for line in read_text(path).splitlines() if path.exists() else []:
        if line.strip().startswith("[") and line.strip()[1:].lstrip()[:1].isalpha():
            in_lens = line.partition("#")[0].replace(" ", "").lower() == "[lens]"
        if not in_lens:
            kept.append(line)
    kind = next(name for name, each in LENSES.items() if type(lens) is each)
    text = "\n".join(kept).rstrip() + "\n\n" + as_toml({"lens": {"kind": kind, **asdict(lens)}})
    with replacing(path) as file:
        file.write(text.lstrip().encode())


def as_toml(tables: Tables) -> str:
    """Numbers, strings, booleans and lists of them are written alike in JSON and TOML."""
    return "\n".join(
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for name, table in tables.items()
    )


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _fits(value: Any, kind: Any) -> bool:
    parts = get_args(kind)
    if get_origin(kind) is tuple:
        if isinstance(value, list) and parts[-1] is Ellipsis:
            parts = parts[:1] * len(value)
        return (
            isinstance(value, list) and len(value) == len(parts) and all(map(_fits, value, parts))
        )
    if parts:
        return any(_fits(value, part) for part in parts)
    return type(value) is kind or (kind is float and type(value) is int)
