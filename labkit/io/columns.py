"""What a table's columns mean: poses, times and modules."""

from __future__ import annotations

import re
import unicodedata
import warnings
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

import numpy as np

from labkit.errors import InputError
from labkit.geometry import Floats, Ints, Polyline
from labkit.io.files import as_path
from labkit.io.numbers import holds_numbers, is_blank, read_numbers
from labkit.io.tables import Table, read_table

# What one of each unit is in metres, degrees or seconds. A pose's header may name no unit.
_LENGTHS = {"": 1.0, "m": 1.0, "mm": 1e-3, "cm": 1e-2, "um": 1e-6, "km": 1e3}
_LENGTHS |= {"metres": 1.0, "meters": 1.0}
_ANGLES = {"": 1.0, "deg": 1.0, "degrees": 1.0, "rad": 180 / np.pi, "radians": 180 / np.pi}
_TIMES = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_TIME_NAMES = ("time", "timestamp", "stamp", "t")
# The headers that each part of a pose may have, and what one of each is worth.
_POSE_HEADERS = {
    "x": {f"x{unit}": metres for unit, metres in _LENGTHS.items()},
    "y": {f"y{unit}": metres for unit, metres in _LENGTHS.items()},
    "heading": {f"heading{unit}": degrees for unit, degrees in _ANGLES.items()},
    "yaw": {f"yaw{unit}": degrees for unit, degrees in _ANGLES.items() if unit},  # ROS has radians
}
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
    table = read_table(as_path(path), _POSE_HEADERS["x"])
    points = _positions(table)
    for count, (line, row) in enumerate(table.rows.items()):
        if np.isnan(points[count]).any():
            raise InputError(f"{path}, line {line}: x or y is missing. Every row needs both.")
        if count > 1 and _SUMMARY.search(str(row)) and _sums_up(points[count], points[:count]):
            raise InputError(f"{path}, line {line}: this sums up the rows above. Remove it.")
    return Polyline(points, str(path)).points_m


def poses(table: Table) -> Floats:
    """x_m, y_m and heading_deg for each row; NaN for a column that the table lacks."""
    angle = "yaw" if _titled(table, "yaw") and not _headers_of(table, "heading") else "heading"
    result = np.column_stack([_positions(table), _pose_column(table, angle)])
    used = [header for part in ("x", "y", angle) for header in _headers_of(table, part)]
    unread = [
        table.titles[column]
        for column, header in enumerate(table.headers)
        if header not in used and not _NOT_POSE.fullmatch(header) and holds_numbers(table, column)
    ]
    if unread and len(used) < 3:
        warnings.warn(
            f"{table.path}: the poses are incomplete, and the columns {unread} are not read. "
            "If they hold poses, name them x_m, y_m and heading_deg.",
            stacklevel=6,
        )
    return result


def times_s(table: Table) -> Floats | None:
    """Each row's time in seconds, from a column that names its unit or holds ISO dates."""
    for name, (unit, seconds) in product(_TIME_NAMES, _TIMES.items()):
        # "times" and "ts" are single words, and name no unit.
        if name + unit in table.headers and len(_words(table.title(name + unit))) > 1:
            return read_numbers(table, name + unit, often_thousands=seconds < 1) * seconds
    for header in table.headers:
        if header in _TIME_NAMES or "time" in _words(table.title(header)):
            try:
                return np.array([_iso_time_s(cell) for cell in table.text(header)])
            except ValueError:
                warnings.warn(
                    f"{table.path}: {table.title(header)!r} is not read as times. Name it time_s "
                    "or time_ms, or write dates like 2024-05-31 14:07:09.5.",
                    stacklevel=7,
                )
    return None


def modules(table: Table) -> Ints | None:
    """Whole numbers as they stand; other labels, such as "lobby", numbered in order of name."""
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
    units = {header[1:] for header in _headers_of(table, "x") + _headers_of(table, "y")}
    if "" in units and any(_LENGTHS[unit] != 1 for unit in units):
        raise InputError(f"{table.path}: only one of x and y names its unit. Name both.")
    return points


def _pose_column(table: Table, part: str) -> Floats:
    headers = _headers_of(table, part)
    if len(headers) == 1:
        scale = _POSE_HEADERS[part][headers[0]]
        return read_numbers(table, headers[0], often_thousands=scale < 1) * scale
    if suspects := [table.title(header) for header in headers] or _titled(table, part):
        raise InputError(
            f"{table.path}: it is unclear whether {suspects} give {part}, and in what units. "
            "Name the columns x_m, y_m and heading_deg."
        )
    return np.full(len(table.rows), np.nan)


def _headers_of(table: Table, part: str) -> list[str]:
    """The headers that are `part` in a known unit."""
    return [header for header in table.headers if header in _POSE_HEADERS[part]]


def _titled(table: Table, part: str) -> list[str]:
    """The titles whose first word is `part`, in whatever unit, such as "x_px"."""
    return [title for title in table.titles if _words(title)[:1] == [part]]


def _sums_up(point: Floats, above: Floats) -> bool:
    """Whether a point is the sum or the mean of those above, as a spreadsheet would round it."""
    summaries = [above.sum(axis=0), above.mean(axis=0)]
    return bool(np.isclose(summaries, point, rtol=0.01, atol=0.005).all(axis=1).any())


def _words(title: str) -> list[str]:
    """The words of a header in lower case: "robotX (m)" has robot, x and m."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title)
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def _iso_time_s(text: str) -> float:
    if is_blank(text):
        return np.nan
    if not re.match(r"\d{4}-\d\d-\d\d.\d", text):
        raise ValueError(text)
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
