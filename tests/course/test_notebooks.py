import re

import nbformat
import pytest

from labkit_course import course
from tests.course.claims import CLAIMS
from tests.course.kernels import run, students_copy

NOTEBOOKS = pytest.mark.parametrize("path", course.notebooks(), ids=lambda path: path.stem)


def test_there_are_at_most_twelve_lessons_and_each_has_its_claims_tested():
    assert sorted(CLAIMS) == [path.stem for path in course.notebooks()]
    assert len(CLAIMS) <= 12


@NOTEBOOKS
def test_a_notebook_is_stored_clean_and_has_every_part_of_a_lesson(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert "widgets" not in notebook.metadata
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)

    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert len(prose.split()) > 1200
    assert prose.count("**Predict.**") == prose.count("<summary>Answer</summary>") > 0
    assert re.findall("^## (.*)", prose, re.MULTILINE)[-2:] == [
        "Further reading",
        "An open problem",
    ]


@NOTEBOOKS
def test_the_student_copy_runs_alone_unsolved_and_with_no_data(path, tmp_path):
    notebook = students_copy(path)
    printed = run(notebook, tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    exercises = sum("exercises.check(" in cell.source for cell in notebook.cells)
    assert printed.count("not solved yet") == exercises > 0
    assert "Warning" not in printed
    assert any("image/png" in output.get("data", {}) for output in outputs)
