"""Tables as people save them: any usual separator, a title above, blank rows, any header case."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from labkit.errors import FileError, InputError
from labkit.io.files import MAX_TEXT_MB, check_file, read_text

Cell = str | float  # only a workbook holds numbers as such
Rows = Iterable[tuple[int, list[Cell]]]  # each with the number of its first line

_SEPARATORS = ",;\t|"
_WORKBOOKS = {".xlsx", ".xlsm"}
_MOST_TITLE_LINES = 100
# Signs that stand for units, and so must not vanish from a header as punctuation does.
_UNIT_SIGNS = str.maketrans(
    {"μ": "u", "°": "deg", "%": "percent", "?": "unknown", "\ufffd": "unknown", "″": "in"}
)


@dataclass(frozen=True)
class Table:
    """The cells under a row of headers."""

    path: Path
    titles: list[str]  # the headers as they are written, such as "X [mm]"
    headers: list[str]  # and reduced to lower-case letters and digits, such as "xmm"
    rows: dict[int, list[Cell]]  # by line number
    separator: str | None  # None for a workbook

    def cells(self, header: str) -> list[Cell]:
        """The column under a reduced header."""
        if self.headers.count(header) > 1:
            raise InputError(f"{self.path} has two columns called {header}. Remove one.")
        column = self.headers.index(header)
        return [row[column] for row in self.rows.values()]

    def text(self, header: str) -> list[str]:
        """The column under a reduced header, as text."""
        return [str(cell) for cell in self.cells(header)]

    def title(self, header: str) -> str:
        """A reduced header as the file writes it."""
        return self.titles[self.headers.index(header)]


def read_table(path: Path, one_of: Collection[str]) -> Table:
    """The table under the first line that has one of these (reduced) headers."""
    read = _read_workbook if path.suffix.lower() in _WORKBOOKS else _read_delimited
    table = read(path, set(one_of))
    if table is None:
        raise InputError(
            f"{path} has no header row with a column called {' or '.join(list(one_of)[:3])}. Add "
            "one, with commas, semicolons or tabs between the columns, in a .csv or an .xlsx."
        )
    return table


def _reduced(header: Cell) -> str:
    text = unicodedata.normalize("NFKC", str(header).translate(_UNIT_SIGNS).replace("º", "deg"))
    text = re.sub(r"""[(\[]\s*"\s*[)\]]""", "in", text.casefold().translate(_UNIT_SIGNS))
    text = re.sub(r"""[(\[]\s*'\s*[)\]]""", "ft", text)
    return "".join(letter for letter in text if letter.isalnum())


def _read_delimited(path: Path, one_of: set[str]) -> Table | None:
    lines = io.StringIO(read_text(path)).readlines()
    try:
        for above, line in enumerate(lines[:_MOST_TITLE_LINES]):
            for separator in _SEPARATORS:
                titles = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                wrong_separator = len(titles) == 1 and any(each in line for each in _SEPARATORS)
                if not wrong_separator and one_of & {_reduced(title) for title in titles}:
                    rows = _split(path, lines, above + 1, separator, sum(map(bool, titles)))
                    return _table(path, titles, rows, separator)
    except csv.Error as error:
        raise InputError(f"{path} is not a readable table: {error}.") from None
    return None


def _split(path: Path, lines: list[str], start: int, separator: str, width: int) -> Rows:
    """The rows from `lines[start]` on. A quoted cell may span lines, but may not swallow rows."""
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    line = start + 1
    unclosed = "a quotation mark, or a ditto mark, runs on into the next rows. Close or remove it."
    try:
        for row in reader:
            # A row has width - 1 separators, so lines that have twice as many are two rows.
            text = separator.join(row)
            if "\n" in text and text.count(separator) >= 2 * (width - 1):
                raise InputError(f"{path}, line {line}: {unclosed}")
            yield line, [cell.strip() for cell in row]
            line = start + reader.line_num + 1
    except csv.Error:  # the cell outgrew the reader's limit
        raise InputError(f"{path}, line {line}: {unclosed}") from None


def _read_workbook(path: Path, one_of: set[str]) -> Table | None:
    found = {}
    for name, rows in _sheets(path):
        numbered = enumerate(rows, start=1)
        for _, row in islice(numbered, _MOST_TITLE_LINES):
            if one_of & {_reduced(cell) for cell in row}:
                padded = ((line, each + [""] * (len(row) - len(each))) for line, each in numbered)
                found[name] = _table(path, [str(cell) for cell in row], padded, None)
                break
    if len(found) > 1:
        raise InputError(f"{path} has such a table on each of the sheets {list(found)}. Keep one.")
    return next(iter(found.values()), None)


def _sheets(path: Path) -> Iterator[tuple[str, list[list[Cell]]]]:
    """The name and the rows of each sheet. A formula gives the value that was saved with it."""
    import openpyxl

    check_file(path)
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked_bytes = sum(part.file_size for part in archive.infolist())
        if unpacked_bytes > MAX_TEXT_MB * 1e6:
            raise InputError(f"{path} unpacks to over the limit of {MAX_TEXT_MB} MB. Split it.")
        values, formulas = (
            openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=only)
            for only in (True, False)
        )
        for shown, typed in zip(values.worksheets, formulas.worksheets, strict=True):
            shown.reset_dimensions()  # some programs state a sheet's size wrongly
            typed.reset_dimensions()
            rows = zip(shown.iter_rows(), typed.values, strict=True)
            yield shown.title, [list(map(_cell, *pair)) for pair in rows]
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise FileError(f"{path} is damaged, or not a workbook ({error}). Save it again.") from None


def _cell(shown: Any, typed: object) -> Cell:
    if shown.value is None:
        # A formula that was never calculated must not pass for a blank.
        return "" if typed is None or shown.data_type == "str" else str(typed)
    return shown.value if type(shown.value) in (int, float) else str(shown.value).strip()


def _table(path: Path, titles: list[str], rows: Rows, separator: str | None) -> Table:
    titles = [title.strip() for title in titles]
    headers = [_reduced(title) for title in titles]
    width = max(k for k, header in enumerate(headers, start=1) if header)
    kept: dict[int, list[Cell]] = {}
    for line, row in rows:
        texts = [str(cell) for cell in row]
        if not any(texts) or texts == titles:  # tables that were joined repeat their header
            continue
        # A note may stand beside the table. A number there is the tail of a split cell.
        beside = texts[width:] if separator else []
        spills = any(beside[len(titles) - width :]) or any(cell[:1].isdigit() for cell in beside)
        if len(row) < width or spills:
            raise InputError(
                f"{path}, line {line}: {len(row)} cells under {width} headers. Give every row one "
                "cell for each column; decimal commas need semicolons between the cells."
            )
        kept[line] = row[:width]
    if not kept:
        raise InputError(f"{path} has a header but no rows.")
    return Table(path, titles[:width], headers[:width], kept, separator)
