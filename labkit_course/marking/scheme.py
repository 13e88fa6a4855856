"""What each lesson asks for, and the hidden test of each of its exercises."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from IPython.core.inputtransformer2 import TransformerManager

from labkit.errors import InputError
from labkit_course import course
from labkit_course.solutions import HIDDEN_TESTS, regions, unsolved

_DEFINITION = re.compile(r"^(?:def|class) (\w+)", re.MULTILINE)
# A test imports this afresh, since the student's own `lk.exercises.check` could be anything.
_IMPORT = "from labkit_course.marking.examiner import require as _require"


@dataclass(frozen=True)
class Lesson:
    """`tests` holds, for each exercise, code that raises unless the exercise is solved."""

    name: str
    tests: dict[str, str]
    cells: frozenset[str]  # as they were handed out


def lessons(own_course: Path | None, seed: int) -> list[Lesson]:
    """The marking scheme of every notebook in a course."""
    return [_lesson(path, seed) for path in course.lessons_and_studies(own_course).values()]


def lesson_of(path: Path, cells: Sequence[str], scheme: Sequence[Lesson]) -> Lesson | None:
    """The lesson that a hand-in was made from. Students rename files, so its content decides."""
    defined = set(_DEFINITION.findall("\n".join(cells)))

    def likeness(lesson: Lesson) -> tuple[int, bool]:
        shared = len(lesson.cells.intersection(cells)) + len(defined.intersection(lesson.tests))
        return shared, lesson.name.lower() in path.stem.lower()

    best = max(scheme, key=likeness)
    return best if any(likeness(best)) else None


def _lesson(path: Path, seed: int) -> Lesson:
    cells = course.read_source(path).cells
    tests: defaultdict[str, str] = defaultdict(str)
    last_defined = ""
    for cell in cells:
        if cell.cell_type != "code":
            continue
        for name, test in _checks(unsolved(cell), seed):
            tests[name] += test
        for region in regions(cell.source):
            if region.kind != HIDDEN_TESTS:
                last_defined = [last_defined, *_DEFINITION.findall("\n".join(region.lines))][-1]
            elif region.name or last_defined:
                tests[region.name or last_defined] += f"{region.code}\n"
            else:
                raise InputError(f"{path}: name the exercise, as in '# BEGIN HIDDEN TESTS area'.")
    return Lesson(path.stem, dict(tests), frozenset(unsolved(cell) for cell in cells) - {""})


def _checks(source: str, seed: int) -> Iterator[tuple[str, str]]:
    """The name and a test of each exercise that a cell passes to `lk.exercises.check`."""
    if "check(" not in source:
        return
    try:
        tree = ast.parse(TransformerManager().transform_cell(source))  # it may hold %magics
    except SyntaxError as error:
        raise InputError(f"A cell of the course is not valid Python: {error}") from None
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("exercises.check"):
            name = ast.unparse(call.args[0] if call.args else call.keywords[0].value)
            given = ", ".join(map(ast.unparse, [*call.args, *call.keywords]))
            yield name, f"{_IMPORT}\n_require({name!r}, {seed}, {given})\n"
