"""The tables of docs/results.md, and the trials behind them.

Each subject has a module. Its `TABLES` leads from the name of a command to a function, which is
given a `Measure` to run its trials with, and yields each `Table`.
"""

from pathlib import Path

import numba

from labkit.errors import check_choice
from labkit_course.results import daylight, following, homing, localization
from labkit_course.results.table import Measure, report

TABLES = {**daylight.TABLES, **following.TABLES, **localization.TABLES, **homing.TABLES}


def results(
    name: str | None = None,
    *,
    workers: int | None = None,
    checkpoint: Path | None = None,
    into: Path | None = None,
) -> None:
    """Measure tables of results, as Markdown. It needs the real data, and minutes.

    Parameters
    ----------
    name
        Which results. Leave it out for a list.
    workers
        How many processes to use. By default, one for each core, or `NUMBA_NUM_THREADS`.
    checkpoint
        A file that keeps finished trials, to resume from. The benchmark keeps none.
    into
        A page, such as docs/results.md. Each table replaces the one under the same heading there.
    """
    if name is None:
        print(f"Name one of: {', '.join(TABLES)}.")
        return
    check_choice("The name of the results", name, TABLES)
    if workers is None:
        workers = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    report(TABLES[name](Measure(workers, checkpoint)), into)
