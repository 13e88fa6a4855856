"""A table of results, and how it is printed and written into a page."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class Table:
    """The answer to one question, with one figure in each cell."""

    question: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        """The question as a heading, and the table under it."""
        header, *rows = (f"| {' | '.join(row)} |" for row in (self.header, *self.rows))
        rule = "|---" * len(self.header) + "|"
        return "\n".join([f"### {self.question}", "", header, rule, *rows, ""])


def table_of(
    question: str, figures: pd.DataFrame, form: str = "{:.2f}", corner: str = "Method"
) -> Table:
    """A table of a data frame's figures, with its index in a first column headed `corner`."""
    rows = [[str(name), *map(form.format, row)] for name, row in figures.iterrows()]
    return Table(question, [corner, *figures.columns], rows)


def report(tables: Iterable[Table], into: Path | None = None) -> None:
    """Print each table as soon as it is measured, and write it `into` a page."""
    if into is not None and not into.is_file():  # say so before the minutes of measuring
        raise FileNotFoundError(f"There is no page {into} to write the tables into.")
    for table in tables:
        print(table.markdown(), flush=True)
        if into is not None:
            page = into.read_text(encoding="utf-8")
            into.write_text(_with_table(page, table), encoding="utf-8")


def _with_table(page: str, table: Table) -> str:
    """The page, with `table` in place of the first one under its question. Prose stays."""
    heading, rows = table.markdown().split("\n\n")
    prose, old_rows = r"(?:[^#|\n].*\n|\n)*", r"(?:\|.*\n?)+"
    found = re.search(rf"^{re.escape(heading)}\n{prose}({old_rows})", page, re.MULTILINE)
    if found is None:
        raise ValueError(f'The page has no table under "{heading}". Add both, and run this again.')
    return page[: found.start(1)] + rows + page[found.end(1) :]
