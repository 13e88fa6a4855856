"""Tables as people save them: any usual separator, a title above, blank rows, any header case.

Whether 1.200 is a little over one, or twelve hundred, is settled by the table or else refused.
"""

import csv
import io
import math
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import compress, islice, product
from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import FileError, InputError
from labkit.geometry import Floats
from labkit.io.files import MAX_TEXT_MB, check_file, read_text

Cell = str | float  # only a workbook holds numbers as such
Rows = Iterator[tuple[int, list[Cell]]]  # each with the number of its first line

BLANKS = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"}
_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 100
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]{1,3})?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_TENS_OR_HUNDREDS = re.compile(r"[+-]?[1-9][0-9]{1,2}")


@dataclass(frozen=True)
class Table:
    """The cells under a row of headers."""

    path: Path
    titles: list[str]  # the headers as they are written, such as "X [mm]"
    headers: list[str]  # and in lower case, with no spaces or punctuation, such as "xmm"
    rows: dict[int, list[Cell]]  # by line number
    separator: str | None  # None for a workbook

    def title(self, header: str) -> str:
        """A header as the file writes it."""
        return self.titles[self.headers.index(header)]

    def cells(self, header: str) -> list[Cell]:
        """The column under a header."""
        if self.headers.count(header) > 1:
            raise InputError(f"{self.path} has two columns called {header}. Remove one.")
        column = self.headers.index(header)
        return [row[column] for row in self.rows.values()]

    def text(self, header: str) -> list[str]:
        """The column under a header, as text."""
        return [str(cell) for cell in self.cells(header)]

    def numbers(self, header: str, often_thousands: bool = False) -> Floats:
        """The column under a header, as numbers, with NaN for a blank.

        `often_thousands` is for small units such as millimetres, in which 1.200 needs more proof.
        """
        cells = [_tidied(cell) for cell in self.cells(header)]
        values = [value_of(cell) for cell in cells]
        texts = [cell for cell in compress(cells, np.isfinite(values)) if isinstance(cell, str)]
        doubtful = {mark for mark in ",." if not self._is_decimal(mark, texts, often_thousands)}
        for line, cell, value in zip(self.rows, cells, values, strict=True):
            if cell not in BLANKS and not math.isfinite(value):
                fault = "is not a plain number. Write it like 1234.5, with no unit"
            elif isinstance(cell, str) and not doubtful.isdisjoint(cell):
                fault = "is ambiguous. If these are decimals, write one with a fourth place"
            else:
                continue
            raise InputError(
                f"{self.path}, line {line}: {cell!r} under {self.title(header)} {fault}. Use one "
                "decimal mark throughout, and no mark between thousands."
            )
        return np.array(values)

    def _is_decimal(self, mark: str, column: list[str], often_thousands: bool) -> bool:
        """Whether every `mark` in a column is surely a decimal mark."""
        marks = {each for each in ",." if each in "".join(column)}
        if marks != {mark}:
            return mark not in marks
        if _proves_decimal(mark, column):
            return True
        # Every marked cell is like 1.200. Whoever pads that with zeros would write 950 as 950.000.
        padded = any(mark in text and text.endswith("0") for text in column)
        if padded and any(map(_TENS_OR_HUNDREDS.fullmatch, column)):
            return False
        everything = [_tidied(cell) for row in self.rows.values() for cell in row]
        if proven := {each for each in ",." if _proves_decimal(each, everything)}:
            return proven == {mark}
        usual_mark = "," if self.separator == ";" else "."
        return mark == usual_mark and not often_thousands


def read_table(path: Path, one_of: Collection[str]) -> Table:
    """The table under the first line that has one of these headers."""
    read = _read_workbook if path.suffix.lower() in (".xlsx", ".xlsm") else _read_delimited
    table = read(path, set(one_of))
    if table is None:
        raise InputError(
            f"{path} has no header row with a column called {' or '.join(list(one_of)[:3])}. Add "
            "one, with commas, semicolons or tabs between the columns, in a .csv or an .xlsx."
        )
    return table


def value_of(cell: Cell) -> float:
    """The number in a cell, with either mark taken for a decimal one; NaN if it holds none."""
    text = str(cell)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan


def _tidied(cell: Cell) -> Cell:
    return cell.lower().replace("−", "-").rstrip("°º") if isinstance(cell, str) else cell


def _proves_decimal(mark: str, cells: Collection[Cell]) -> bool:
    """Whether some cell, such as 0.125 or 3.5, can only have `mark` as its decimal mark."""
    texts = (cell for cell in cells if isinstance(cell, str) and mark in cell)
    return any(_NUMBER.fullmatch(text) and not _MAYBE_THOUSANDS.fullmatch(text) for text in texts)


def _header(title: Cell) -> str:
    """Signs that may stand for a unit, such as % and ", are kept: they are no punctuation."""
    text = unicodedata.normalize("NFKC", str(title).replace("º", "°")).casefold().strip("'\" ")
    return re.sub(r"""[^\w°%?"'\u2032\ufffd]|_""", "", text)


def _read_delimited(path: Path, one_of: set[str]) -> Table | None:
    lines = io.StringIO(read_text(path)).readlines()
    for (above, line), separator in product(enumerate(lines[:_MOST_TITLE_LINES]), _SEPARATORS):
        _, titles = next(_split(path, [line], above, separator, width=math.inf))
        wrong_separator = len(titles) == 1 and any(each in line for each in _SEPARATORS)
        if not wrong_separator and one_of & set(map(_header, titles)):
            rows = _split(path, lines[above + 1 :], above + 1, separator, sum(map(bool, titles)))
            return _table(path, titles, rows, separator)
    return None


def _split(path: Path, lines: list[str], above: int, separator: str, width: float) -> Rows:
    """The rows of `width` cells in some lines. A quoted cell may span lines, but not rows."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = above + 1
    try:
        for row in reader:
            # A row has width - 1 separators, so lines that have twice as many are two rows.
            text = separator.join(row)
            if "\n" in text and text.count(separator) >= 2 * (width - 1):
                raise csv.Error
            yield line, [cell.strip() for cell in row]
            line = above + reader.line_num + 1
    except csv.Error:  # which the reader also raises, when a cell outgrows its limit
        raise InputError(
            f"{path}, line {line}: a quotation mark, or a ditto mark, runs on into the next rows, "
            "or a cell is far too long. Close or remove it."
        ) from None


def _read_workbook(path: Path, one_of: set[str]) -> Table | None:
    found = {}
    for name, rows in _sheets(path):
        for _, titles in islice(rows, _MOST_TITLE_LINES):
            if one_of & set(map(_header, titles)):
                padded = ((line, row + [""] * len(titles)) for line, row in rows)
                found[name] = _table(path, titles, padded, None)
                break
    if len(found) > 1:
        raise InputError(f"{path} has such a table on each of the sheets {list(found)}. Keep one.")
    return next(iter(found.values()), None)


def _sheets(path: Path) -> Iterator[tuple[str, Rows]]:
    """The name and the rows of each sheet. A formula gives the value that was saved with it."""
    from openpyxl import load_workbook

    check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_TEXT_MB * 1e6:
                raise InputError(f"{path} unpacks to over the limit of {MAX_TEXT_MB} MB. Split it.")
        values = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        formulas = load_workbook(io.BytesIO(path.read_bytes()), read_only=True)
        for shown, typed in zip(values.worksheets, formulas.worksheets, strict=True):
            shown.reset_dimensions()  # some programs state a sheet's size wrongly
            typed.reset_dimensions()
            rows = zip(shown.iter_rows(), typed.values, strict=True)
            yield shown.title, enumerate([list(map(_cell, *pair)) for pair in rows], start=1)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise FileError(f"{path} is damaged, or not a workbook ({error}). Save it again.") from None


def _cell(shown: Any, typed: object) -> Cell:
    if shown.value is None:
        # A formula that was never calculated must not pass for a blank.
        return "" if typed is None or shown.data_type == "str" else str(typed)
    return shown.value if type(shown.value) in (int, float) else str(shown.value).strip()


def _table(path: Path, titles: list[Cell], rows: Rows, separator: str | None) -> Table:
    headers = [_header(title) for title in titles]
    width = max(k for k, header in enumerate(headers, start=1) if header)
    kept = {}
    for line, row in rows:
        # Tables that were joined repeat their header.
        if row.count("") == len(row) or row[:width] == titles[:width]:
            continue
        # A note may stand beside the table. A number there is the tail of a split cell.
        spills = any(row[len(titles) :]) or any(str(cell)[:1].isdigit() for cell in row[width:])
        if len(row) < width or (separator and spills):
            raise InputError(
                f"{path}, line {line}: {len(row)} cells under {width} headers. Give every row one "
                "cell for each column; decimal commas need semicolons between the cells."
            )
        kept[line] = row[:width]
    if not kept:
        raise InputError(f"{path} has a header but no rows.")
    return Table(path, [str(title) for title in titles[:width]], headers[:width], kept, separator)
