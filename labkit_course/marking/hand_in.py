"""Marking one hand-in: nbgrader runs the student's cells, and then the hidden tests.

Unlike otter-grader, it can interrupt one endless cell and go on with the rest, with no Docker.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nbclient.exceptions import DeadKernelError
from nbformat.v4 import new_code_cell, new_notebook, new_output

from labkit.errors import FileError, InputError, import_extra
from labkit_course.course import Files, read_notebook
from labkit_course.marking.scheme import Lesson, lesson_of
from labkit_course.running import STARTUP_S, execute, scratch_folder

_CALL = "from labkit_course.marking.examiner import {0} as _{0}\n_{0}({1!r}, {2!r})"
_SET_UP = "Set-up"  # it loads labkit before the student's time begins
_MOST_MISHAPS = 5  # crashes, or interrupted cells, after which a hand-in is not waited for
_TIMED_OUT = "CellTimeoutError"  # what nbgrader notes in a cell that it interrupted
_DIED = DeadKernelError.__name__
_LONGEST_NOTE = 200  # characters of one error's message
_QUIET = logging.Logger(__name__, logging.CRITICAL)  # the table says what went wrong


@dataclass
class Marks:
    """`points` is 1 or 0 for each exercise of the lesson. `notes` say what went wrong."""

    status: str
    lesson: str = ""
    points: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def mark_hand_in(path: Path, scheme: Sequence[Lesson], files: Files, seconds: int) -> Marks:
    """Run a hand-in beside copies of `files`, allowing each cell `seconds`.

    If a cell ends the kernel, the hand-in is run again without that cell, up to four times.
    """
    try:
        cells = read_notebook(path).cells
    except (InputError, OSError) as error:
        named = lesson_of(path, [], scheme) or Lesson("", {}, frozenset())
        return Marks("broken file", named.name, dict.fromkeys(named.tests, 0), [str(error)])
    lesson = lesson_of(path, [cell.source for cell in cells], scheme)
    if lesson is None:
        return Marks("unknown notebook", notes=["It resembles no notebook of the course."])
    if not lesson.tests:
        return Marks("nothing to mark", lesson.name)
    # Only the code is taken, so a hand-in's saved outputs, tags and metadata count for nothing.
    code = {_SET_UP: _CALL.format("watch", list(lesson.tests), seconds)}
    code |= {f"Cell {n}": c.source for n, c in enumerate(cells, start=1) if c.cell_type == "code"}
    code |= {name: _CALL.format("examine", name, test) for name, test in lesson.tests.items()}

    marks = Marks("marked", lesson.name, dict.fromkeys(lesson.tests, 0))
    for _ in range(_MOST_MISHAPS):
        ran = _run(code, lesson, files, seconds)
        late = [place for place, errors in ran.items() if _TIMED_OUT in errors]
        died = [place for place, errors in ran.items() if _DIED in errors]
        if not died:
            break
        # A cell that ignores the interrupt ends the kernel, but only once the next has begun.
        culprit = (late or died)[0]
        marks.status = "out of time" if late else "crashed"
        marks.notes.append(f"{culprit}: the kernel ended here, so it was left out.")
        del code[culprit]

    for place, errors in ran.items():
        if place in late:
            marks.status = "out of time"
            marks.notes.append(f"{place}: it ran out of time.")
        elif errors:
            kind, message = errors.popitem()
            marks.notes.append(f"{place}: {kind}: {message[:_LONGEST_NOTE]}")
        elif place in marks.points:
            marks.points[place] = 1
    if skipped := [place for place in code if place not in ran]:
        marks.notes.append(f"There was no time left for: {', '.join(skipped)}.")
    return marks


def _run(
    code: dict[str, str], lesson: Lesson, files: Files, seconds: int
) -> dict[str, dict[str, str]]:
    """The errors of each cell that was begun, by its place. The kernel may die in the last."""
    cells = [new_code_cell(source, metadata={"place": place}) for place, source in code.items()]
    begun: list[Any] = []

    def begin_unless_late(cell: Any, **_: Any) -> None:
        interrupted = sum(_TIMED_OUT in _errors(each) for each in begun)
        if interrupted >= _MOST_MISHAPS and cell.metadata.place not in lesson.tests:
            cell.source = ""
        else:
            begun.append(cell)

    with scratch_folder(files) as folder:
        client = import_extra("nbgrader.preprocessors", "marking").Execute(
            log=_QUIET,
            timeout_func=lambda cell: STARTUP_S if cell.metadata.place == _SET_UP else seconds,
            on_cell_start=begin_unless_late,
            raise_on_iopub_timeout=False,
            shutdown_kernel="immediate",
        )
        client.nb = new_notebook(cells=cells)
        try:
            execute(client, folder)
        except DeadKernelError as error:
            begun[-1].outputs = [new_output("error", ename=_DIED, evalue=str(error))]
        except RuntimeError as error:
            raise FileError(f"A kernel did not start ({error}). Run `labkit doctor`.") from error
    return {cell.metadata.place: _errors(cell) for cell in begun}


def _errors(cell: Any) -> dict[str, str]:
    return {each.ename: each.evalue for each in cell.outputs if each.output_type == "error"}
