"""Marking a folder of hand-ins into one table."""

import os
import re
import unicodedata
from pathlib import Path

import pandas as pd

from labkit.errors import FileError, check_count, import_extra
from labkit.io.files import replacing
from labkit_course import course
from labkit_course.marking.hand_in import Marks, mark
from labkit_course.marking.scheme import lessons
from labkit_course.marking.students import owners, short_names
from labkit_course.running import in_parallel

COLUMNS = ["student", "file", "lesson", "score", "out_of", "status"]
_FORMULA_START = re.compile(r'(^|;)(?=[ "]*[=+\-@])')
_HIDDEN = re.compile(r"(^|/)(\.|__macosx\b|desktop\.ini$|thumbs\.db$)", re.IGNORECASE)
_NOTEBOOKS = "*.[iI][pP][yY][nN][bB]"
_NO_NOTEBOOK = Marks("no notebook", notes=["Only .ipynb files are marked. Unpack any archive."])
_LONGEST_CELL = 2000  # characters; a spreadsheet holds 32,767, and a reader far fewer
_DAY_S = 86_400


def mark_all(
    folder: Path, own_course: Path | None, seconds: int, seed: int, workers: int
) -> pd.DataFrame:
    """A row for each hand-in, with a column for each exercise. Nothing in `folder` is left out."""
    import_extra("nbgrader.preprocessors", "marking")
    check_count("seconds", seconds, 1, _DAY_S)
    check_count("seed", seed, 0)
    if not folder.is_dir() or not _visible(folder, "*"):
        raise FileError(f"{folder} holds no hand-ins. Name the folder that holds them.")
    scheme, profiles = lessons(own_course, seed), course.rig_profiles(own_course)

    def mark_one(file: Path) -> Marks:
        theirs = _code_in(folder / file.parent) if file.parent.name else {}
        return mark(folder / file, scheme, profiles | theirs, seconds)

    notebooks = _visible(folder, _NOTEBOOKS) + _visible(folder, f"*/**/{_NOTEBOOKS}")
    marked = dict(zip(notebooks, in_parallel(mark_one, notebooks, workers, "Marking"), strict=True))
    students = _students(folder, {file: marks.lesson for file, marks in marked.items()})
    all_marks = [marked.get(file, _NO_NOTEBOOK) for file in students]
    rows = []
    for (file, student), marks in zip(students.items(), all_marks, strict=True):
        totals = [sum(marks.points.values()), len(marks.points)] if marks.points else ["", ""]
        row = [student, file.as_posix(), marks.lesson, *totals, marks.status]
        rows.append([_one_line(str(cell)) for cell in [*row, " | ".join(marks.notes)]])
    table = pd.DataFrame(rows, columns=[*COLUMNS, "notes"])
    points = pd.DataFrame([marks.points for marks in all_marks], dtype=object)
    return table.join(points.fillna(""), rsuffix=" (exercise)")


def unused_name(path: Path) -> Path:
    """`path`, or marks-2.csv and so on, since a teacher may have edited the earlier table."""
    free, number = path, 1
    while free.exists():
        number += 1
        free = path.with_stem(f"{path.stem}-{number}")
    return free


def save_table(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV in which a spreadsheet finds no formula."""
    safe = table.map(_as_text).rename(columns=_as_text)
    with replacing(path) as file:
        file.write(safe.to_csv(index=False).encode("utf-8-sig"))  # so that Excel reads accents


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
