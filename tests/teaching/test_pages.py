import re
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_notebook

from labkit.cli import main
from labkit_course import course
from labkit_course.handouts import with_figures


def test_a_handout_has_the_figures_and_no_solution_or_widget(own_course):
    assert main(["handouts", "out", "1", "--course", str(own_course)]) == 0
    page = BeautifulSoup(Path("out/01-shapes.html").read_text("utf-8"), "html.parser").body
    assert len(page.find_all("img", src=re.compile("^data:image/png"))) == 1
    assert page.get_text().count("your code here") == 2
    for unwanted in "width * height", "== 51", "Square!", "is right", "Button(description='Go'":
        assert unwanted not in page.get_text()
    assert "widget-view" not in str(page)


@pytest.mark.parametrize("solutions", [False, True])
def test_labkits_source_is_printed_only_with_the_solutions(own_course, solutions):
    (path,) = course.notebooks(own_course)
    fold = 'import labkit as lk\nlk.exercises.source("route.paper.boosting_round")'
    nbformat.write(new_notebook(cells=[new_code_cell(fold)]), path)
    printed = nbformat.writes(with_figures(Path(path.name), solutions, own_course))
    assert ("def boosting_round" in printed) == solutions


def test_a_notebook_that_fails_is_named_with_its_error(own_course):
    (path,) = course.notebooks(own_course)
    notebook = nbformat.read(path, 4)
    notebook.cells[1].source = "1 / 0"
    nbformat.write(notebook, path)
    with pytest.raises(ValueError, match=r"(?s)01-shapes.ipynb does not run.*ZeroDivisionError"):
        with_figures(Path(path.name), False, own_course)


def test_a_handout_that_is_not_in_the_course_is_refused_with_the_choices(capsys):
    assert main(["handouts", "out", "99"]) == 1
    assert "01-tour.ipynb" in capsys.readouterr().err


def test_the_site_never_goes_over_other_files(capsys):
    pytest.importorskip("myst_nb")
    Path("mine/notebooks").mkdir(parents=True)
    assert main(["site", "mine"]) == 1
    assert "not a built site" in capsys.readouterr().err
