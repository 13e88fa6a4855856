"""A table of results, and how it is printed."""

from collections.abc import Sequence
from dataclasses import dataclass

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
