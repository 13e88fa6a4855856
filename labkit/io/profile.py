"""Rig profiles: TOML files with one table for each part of a rig."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomlkit

from labkit.errors import InputError, check_choice
from labkit.io.files import as_path, read_text, replacing
from labkit.optics import LENSES, Lens

T = TypeVar("T")
Tables = dict[str, dict[str, Any]]


def read_profile(path: Path) -> Tables:
    """A profile's tables, with every heading and key in lower case."""
    try:
        tables = msgspec.toml.decode(read_text(as_path(path)), type=Tables)
    except msgspec.ValidationError:
        raise InputError(f"{path}: each key needs a heading above it, such as [camera].") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    lowered = _in_lower_case(tables, path)
    return {name: _in_lower_case(table, f"{path}, [{name}]") for name, table in lowered.items()}


def _in_lower_case(table: dict[str, T], where: object) -> dict[str, T]:
    lowered = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise InputError(f"{where}: {key.lower()} stands twice, in different case. Keep one.")
        lowered[key.lower()] = value
    return lowered


def build(kind: type[T], tables: Tables, name: str, path: Path) -> T:
    """The dataclass that a table describes. msgspec checks each value against its field's type."""
    table = tables.get(name, {})
    try:
        for key in table:  # a misspelt limit must not pass for an absent one
            check_choice("Each key", key, [field.name for field in fields(kind)])  # type: ignore[arg-type]
        return msgspec.convert(table, kind)
    except (InputError, msgspec.ValidationError) as error:
        raise InputError(f"{path}, [{name}]: {error}") from None


def load_lens(source: str | Path) -> Lens:
    """The lens of a profile, or one that needs no calibration by its name."""
    names = [name for name in LENSES if name != "ring"]
    if source in names:
        return LENSES[str(source)]()
    path = Path(source)
    if path.suffix.lower() != ".toml":
        wanted = f"one of {names}, a calibrated MirrorRing or a .toml profile"
        raise InputError(f"lens must be {wanted}, not {str(source)!r}.")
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

    # Comments after the table's last key introduce the next table, so new keys go above them.
    closing_lines: list[Any] = []
    body = table.value.body if isinstance(table, tomlkit.items.Table) else []
    while body and body[-1][0] is None:
        closing_lines.insert(0, body.pop()[1])

    kind = next(name for name, each in LENSES.items() if type(lens) is each)
    given = {"kind": kind} | {key: each for key, each in asdict(lens).items() if each is not None}
    for key in list(table):  # a key that is there already keeps its spelling and its comment
        if key.lower() in given:
            table[key] = given.pop(key.lower())
        else:
            del table[key]
    table.update(given)
    for line in closing_lines:
        table.add(line)
    with replacing(path) as file:
        file.write(tomlkit.dumps(document).encode())
