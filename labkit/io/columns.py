"""What a table's columns mean: poses, times and modules."""

from __future__ import annotations

import re
import unicodedata
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

import numpy as np

from labkit.errors import InputError
from labkit.geometry import Floats, Ints, Polyline
from labkit.io.files import as_path, warn
from labkit.io.tables import BLANKS, Table, read_table, value_of

# What one of each unit is in metres, degrees or seconds. A pose's header may name no unit.
_LENGTHS = {"": 1.0, "m": 1.0, "mm": 1e-3, "cm": 1e-2, "um": 1e-6, "μm": 1e-6, "km": 1e3}
_LENGTHS |= {"metres": 1.0, "meters": 1.0}
_ANGLES = {"°": 1.0, "deg": 1.0, "degrees": 1.0, "rad": 180 / np.pi, "radians": 180 / np.pi}
_TIMES = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
# A yaw must name its unit, because ROS gives it in radians.
_UNITS = {"x": _LENGTHS, "y": _LENGTHS, "heading": {"": 1.0, **_ANGLES}, "yaw": _ANGLES}
_TIME_NAMES = ("time", "timestamp", "stamp", "t")
_SUMMARY = re.compile(r"\b((sub|grand)?totals?|sum|mean|average)\b", re.IGNORECASE)
# The headers of numbers that are plainly no part of a pose.
_NOT_POSE = re.compile(r"|[zt](m|mm|cm|s|ms)?|id|(time|stamp|frame|index|module|grid|unnamed).*")


def load_track(path: str | Path) -> Floats:
    """Read a path from a table with columns x and y.

    Parameters
    ----------
    path : str or Path
        A CSV, TSV or .xlsx file. A header may name its unit, as in `x_cm` or `X [mm]`; with none,
        it means metres. Other columns are ignored.

    Returns
    -------
    array of shape (points, 2)
        x and y in metres. A point that repeats the one before it is kept once.

    Examples
    --------
    >>> import labkit as lk
    >>> from pathlib import Path
    >>> _ = Path("track.csv").write_text("x_cm,y_cm\\n0,0\\n150,-20\\n")
    >>> lk.load_track("track.csv").tolist()
    [[0.0, 0.0], [1.5, -0.2]]
    """
    table = read_table(as_path(path), [f"x{unit}" for unit in _LENGTHS])
    points = _positions(table)
    for count, (line, row) in enumerate(table.rows.items()):
        if np.isnan(points[count]).any():
            raise InputError(f"{path}, line {line}: x or y is missing. Every row needs both.")
        if count > 1 and _SUMMARY.search(str(row)):
            # A spreadsheet shows its sums and means rounded.
            summaries = [points[:count].sum(axis=0), points[:count].mean(axis=0)]
            if np.isclose(summaries, points[count], rtol=0.01, atol=0.005).all(axis=1).any():
                raise InputError(f"{path}, line {line}: this sums up the rows above. Remove it.")
    return Polyline(points, str(path)).points_m


def poses(table: Table) -> Floats:
    """x_m, y_m and heading_deg for each row; NaN for a column that the table lacks."""
    angle = "yaw" if _titled(table, "yaw") and not _scales(table, "heading") else "heading"
    result = np.column_stack([_positions(table), _pose_column(table, angle)])
    used = _scales(table, "x") | _scales(table, "y") | _scales(table, angle)
    if len(used) < 3:
        unread = [
            table.titles[column]
            for column, header in enumerate(table.headers)
            if header not in used and not _NOT_POSE.fullmatch(header)
            if any(np.isfinite(value_of(row[column])) for row in table.rows.values())
        ]
        if unread:
            warn(table.path, f"{unread} are not read. Poses are x_m, y_m and heading_deg.")
    return result


def times_s(table: Table) -> Floats | None:
    """Each row's time in seconds, from a column that names its unit or holds ISO dates."""
    for name, (unit, seconds) in product(_TIME_NAMES, _TIMES.items()):
        # "times" and "ts" are single words, and name no unit.
        if name + unit in table.headers and len(_words(table.title(name + unit))) > 1:
            return table.numbers(name + unit, often_thousands=seconds < 1) * seconds
    for header, title in zip(table.headers, table.titles, strict=True):
        if header in _TIME_NAMES or "time" in _words(title):
            try:
                return np.array([_iso_time_s(cell) for cell in table.text(header)])
            except ValueError:
                advice = "Name it time_s or time_ms, or write dates like 2024-05-31 14:07:09.5."
                warn(table.path, f"{title!r} is not read as times. {advice}")
    return None


def modules(table: Table) -> Ints | None:
    """Whole numbers as they stand; other labels, such as "lobby", numbered in order of name.

    Case, Unicode form and a closing full stop do not make labels differ.
    """
    if "module" not in table.headers:
        return None
    labels = [unicodedata.normalize("NFKC", label).casefold() for label in table.text("module")]
    labels = [" ".join(label.split()).rstrip(".,;") or label for label in labels]
    whole = [re.fullmatch(r"([+-]?[0-9]{1,18})([.,]0+)?", label) for label in labels]
    if all(whole):
        return np.array([int(found[1]) for found in whole if found])
    if "" in labels and any(labels):
        line = list(table.rows)[labels.index("")]
        raise InputError(f"{table.path}, line {line}: the module is blank. Fill it in.")
    return np.unique(labels, return_inverse=True)[1]


def _positions(table: Table) -> Floats:
    points = np.column_stack([_pose_column(table, "x"), _pose_column(table, "y")])
    scales = _scales(table, "x") | _scales(table, "y")
    if scales.keys() & {"x", "y"} and set(scales.values()) != {1}:
        raise InputError(f"{table.path}: only one of x and y names its unit. Name both.")
    return points


def _pose_column(table: Table, part: str) -> Floats:
    scales = _scales(table, part)
    if len(scales) == 1:
        header, scale = scales.popitem()
        return table.numbers(header, often_thousands=scale < 1) * scale
    if suspects := [table.title(header) for header in scales] or _titled(table, part):
        raise InputError(
            f"{table.path}: it is unclear whether {suspects} give {part}, and in what units. "
            "Name the columns x_m, y_m and heading_deg."
        )
    return np.full(len(table.rows), np.nan)


def _scales(table: Table, part: str) -> dict[str, float]:
    """The headers that are `part` of a pose in a known unit, and what one of that unit is worth."""
    return {part + unit: one for unit, one in _UNITS[part].items() if part + unit in table.headers}


def _titled(table: Table, part: str) -> list[str]:
    """The titles whose first word is `part`, in whatever unit, such as "x_px"."""
    return [title for title in table.titles if _words(title)[:1] == [part]]


def _words(title: str) -> list[str]:
    """The words of a header in lower case: "robotX (m)" has robot, x and m."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title)
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def _iso_time_s(text: str) -> float:
    if text.lower() in BLANKS:
        return np.nan
    if not re.match(r"\d{4}-\d\d-\d\d.\d", text):
        raise ValueError(text)
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
