"""A table of results, and how it is printed and written into a page."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import labkit as lk


@dataclass(frozen=True)
class Measure:
    """How trials are run: on how many `workers`, and with what `checkpoint`."""

    workers: int = 1
    checkpoint: Path | None = None

    def __call__(self, trial: Callable[..., Any], **settings: Any) -> pd.DataFrame:
        """Sweep a trial over its settings, and give a row for each trial."""
        how: dict[str, Any] = {"workers": self.workers, "checkpoint": self.checkpoint}
        return lk.experiments.sweep(trial, **how, **settings).trials

    def benchmark(self, methods: Any, **settings: Any) -> "lk.experiments.Comparison":
        """Run the benchmark. Its times never repeat, so it has no use for a checkpoint."""
        return lk.experiments.benchmark(methods, workers=self.workers, **settings)


@dataclass(frozen=True)
class Table:
    """The answer to one question, with one figure in each cell.

    The index of `figures` names the rows, in a first column headed `corner`. `decimals` is one
    number for the whole table, or one for each column. NaN leaves a cell empty.
    """

    question: str
    figures: pd.DataFrame
    decimals: int | list[int] = 2
    corner: str = "Method"

    def markdown(self) -> str:
        """The table, without its question."""
        decimals = np.broadcast_to(self.decimals, len(self.figures.columns))
        lines = [_line([self.corner, *self.figures.columns]), "|---" * (len(decimals) + 1) + "|\n"]
        for name, row in self.figures.iterrows():
            label = ", ".join(name) if isinstance(name, tuple) else name
            cells = [
                "" if np.isnan(x) else f"{x:.{n}f}" for x, n in zip(row, decimals, strict=True)
            ]
            lines.append(_line([label, *cells]))
        return "".join(lines)


def report(tables: Iterable[Table], into: Path | None = None) -> None:
    """Print each table as soon as it is measured, and write it `into` a page."""
    if into is not None and not into.is_file():  # say so before the minutes of measuring
        raise FileNotFoundError(f"There is no page {into} to write the tables into.")
    for table in tables:
        print(f"### {table.question}\n\n{table.markdown()}", flush=True)
        if into is not None:
            page = into.read_text(encoding="utf-8")
            into.write_text(_with_table(page, table), encoding="utf-8")


def _line(cells: list[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |\n"


def _with_table(page: str, table: Table) -> str:
    """The page, with `table` in place of the first one under its question. Prose stays."""
    prose, rows = r"(?:[^#|\n].*\n|\n)*", r"(?:\|.*\n?)+"
    found = re.search(rf"^### {re.escape(table.question)}\n{prose}({rows})", page, re.MULTILINE)
    if found is None:
        raise ValueError(f'The page has no table under "### {table.question}". Add both.')
    return page[: found.start(1)] + table.markdown() + page[found.end(1) :]
