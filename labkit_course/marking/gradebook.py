"""Marking a folder of hand-ins into one table."""

import os
import re
import secrets
import unicodedata
from pathlib import Path

import pandas as pd

from labkit.errors import FileError, InputError, check_count, import_extra
from labkit.io import replacing
from labkit_course.course import rig_profiles
from labkit_course.marking.hand_in import Marks, mark_hand_in
from labkit_course.marking.scheme import lessons
from labkit_course.marking.students import owners, short_names
from labkit_course.running import in_parallel

_COLUMNS = ["student", "file", "lesson", "score", "out_of", "status", "notes"]
_FORMULA_START = re.compile(r'(^|;)(?=[ "]*[=+\-@])')
_HIDDEN = re.compile(r"(^|/)(\.|__macosx\b|desktop\.ini$|thumbs\.db$)", re.IGNORECASE)
_NOTEBOOKS = "*.[iI][pP][yY][nN][bB]"
_NO_NOTEBOOK = Marks("no notebook", notes=["Only .ipynb files are marked. Unpack any archive."])
_LONGEST_CELL = 2000  # characters; a spreadsheet holds 32,767, and a reader far fewer
_DAY_S = 86_400
_CELL_LIMIT_S = 60  # several times what the course's slowest cell takes on one core
_SEEDS = 1_000_000  # more than a student could prepare for, and short enough to type again


def mark(
    folder: Path,
    /,
    *,
    out: Path = Path("marks.csv"),
    seconds: int = _CELL_LIMIT_S,
    seed: int | None = None,
    course: Path | None = None,
    workers: int | None = None,
) -> None:
    """Mark hand-ins into a table. This RUNS the students' code, with all your rights.

    Parameters
    ----------
    folder
        It holds a notebook or a folder for each student. Nothing in it is left out, or changed.
        A student is named after the outermost folder or file that is theirs, without Moodle's or
        Canvas's numbers unless two share a name. The modules and notebooks beside a hand-in in
        its subfolder are copied with it.
    out
        The table. If that exists, the new one becomes marks-2.csv, and so on. Text that a
        spreadsheet would take for a formula gets an apostrophe in front.
    seconds
        The limit for one cell. After five cells have been interrupted, the rest are skipped, and
        what has been defined is tested.
    seed
        To repeat the hidden cases of an earlier marking, which printed its seed.
    course
        Your own folder of source notebooks.
    workers
        How many notebooks to run at once. By default, one for each core.
    """
    if out.suffix.lower() != ".csv":
        raise InputError(f"The table is a CSV file, so --out must end in .csv, not {out.name}.")
    seed = 1 + secrets.randbelow(_SEEDS) if seed is None else seed
    import_extra("nbgrader.preprocessors", "marking")
    check_count("seconds", seconds, 1, _DAY_S)
    check_count("seed", seed, 0)
    if not folder.is_dir() or not _visible(folder, "*"):
        raise FileError(f"{folder} holds no hand-ins. Name the folder that holds them.")
    print(f"Marking runs the students' code on this computer. Its cases are --seed {seed}.")
    scheme, profiles = lessons(course, seed), rig_profiles(course)

    def mark_one(file: Path) -> Marks:
        theirs = _code_in(folder / file.parent) if file.parent.name else {}
        return mark_hand_in(folder / file, scheme, profiles | theirs, seconds)

    notebooks = _visible(folder, _NOTEBOOKS) + _visible(folder, f"*/**/{_NOTEBOOKS}")
    marked = dict(zip(notebooks, in_parallel(mark_one, notebooks, workers, "Marking"), strict=True))
    table = _table(folder, marked)
    saved = _save(table, out)
    print(table[["student", "lesson", "score", "out_of", "status"]].to_string(index=False))
    print(f"Each exercise's mark, and what went wrong, is in {saved}.")


def _table(folder: Path, marked: dict[Path, Marks]) -> pd.DataFrame:
    """A row for each hand-in, with a column for each exercise."""
    students = _students(folder, {file: marks.lesson for file, marks in marked.items()})
    all_marks = [marked.get(file, _NO_NOTEBOOK) for file in students]
    rows = []
    for (file, student), marks in zip(students.items(), all_marks, strict=True):
        totals = [sum(marks.points.values()), len(marks.points)] if marks.points else ["", ""]
        row = [student, file.as_posix(), marks.lesson, *totals, marks.status]
        rows.append([_one_line(str(cell)) for cell in [*row, " | ".join(marks.notes)]])
    table = pd.DataFrame(rows, columns=_COLUMNS)
    points = pd.DataFrame([marks.points for marks in all_marks], dtype=object)
    return table.join(points.fillna(""), rsuffix=" (exercise)")


def _save(table: pd.DataFrame, wanted: Path) -> Path:
    """Write a CSV in which a spreadsheet finds no formula, and return its path."""
    path, number = wanted, 1
    while path.exists():  # a teacher may have edited the earlier table
        number += 1
        path = wanted.with_stem(f"{wanted.stem}-{number}")
    safe = table.map(_as_text).rename(columns=_as_text)
    with replacing(path) as file:
        file.write(safe.to_csv(index=False).encode("utf-8-sig"))  # so that Excel reads accents
    return path


def _students(folder: Path, lessons: dict[Path, str]) -> dict[Path, str]:
    """The student of each notebook, and of each file or folder that was handed in with none."""
    owned = owners(lessons)
    shared = {Path(), *(above for owner in owned.values() for above in owner.parents)}
    beside = [above / each for above in shared for each in _visible(folder / above, "*")]
    taken = shared | set(owned.values())
    # The folders round the whole class say nothing of who is who, unless the class is of one.
    wrapper = Path(os.path.commonpath([*owned.values()]) if len(set(owned.values())) > 1 else "")
    owned |= {path: path for path in beside if path not in taken}
    files, names = sorted(owned), []
    for owner in map(owned.__getitem__, files):
        name = owner if (folder / owner).is_dir() else owner.with_suffix("")
        names.append((name.relative_to(wrapper) if wrapper in name.parents else name).as_posix())
    return dict(zip(files, short_names(names), strict=True))


def _code_in(folder: Path) -> dict[Path, bytes]:
    """A student's modules and notebooks, on which the hand-in may build."""
    files = [*folder.glob("[!.]*.py"), *folder.glob("[!.]*.ipynb")]
    readable = [each for each in files if each.is_file() and os.access(each, os.R_OK)]
    return {Path(each.name): each.read_bytes() for each in readable}


def _visible(folder: Path, pattern: str) -> list[Path]:
    """What people put there, and not Jupyter's checkpoints or an operating system."""
    paths = [path.relative_to(folder) for path in folder.glob(pattern)]
    return [path for path in paths if not _HIDDEN.search(path.as_posix())]


def _one_line(text: str) -> str:
    """Students' text without line breaks, or the control codes that a terminal would obey."""
    shown = (" " if unicodedata.category(each) in ("Cc", "Cs") else each for each in text)
    return " ".join("".join(shown).split())[:_LONGEST_CELL]


def _as_text(cell: object) -> object:
    """A spreadsheet takes what follows an apostrophe as text. Some split a cell at ";" too."""
    return _FORMULA_START.sub(r"\1'", cell) if isinstance(cell, str) else cell
