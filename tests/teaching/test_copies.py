import copy
import json
import shutil
from pathlib import Path

import nbformat
import pytest
from jupyter_server.serverapp import ServerApp
from nbformat.v4 import new_code_cell, new_notebook, new_output

from labkit.cli import main
from labkit_course import course
from labkit_course.saved_panels import WIDGET
from labkit_course.solutions import SOLUTION, regions, unsolved

ROOT = Path(__file__).parents[2]


def test_a_students_copy_holds_no_solution_hidden_test_or_output(own_course):
    assert main(["init", "class", "--course", str(own_course)]) == 0
    text = Path("class/01-shapes.ipynb").read_text()
    for secret in "width * height", "/ 2", "51", "Square!", "BEGIN", "begin":
        assert secret not in sources(text)
    assert "The answer" not in text
    assert text.count("    return ...  # your code here") == 2
    assert Path("class/hardware/gantry.toml").exists()


def sources(text):
    return "\n".join(cell.source for cell in nbformat.reads(text, 4).cells)


def test_labkits_own_solutions_are_all_left_out_and_its_source_copy_keeps_them():
    main(["init", "master", "--source"])
    main(["init", "class", "--course", "master"])
    main(["init", "direct"])
    for name, path in course.lessons_and_studies().items():
        assert (Path("master") / name).read_bytes() == path.read_bytes()
        assert (Path("class") / name).read_bytes() == (Path("direct") / name).read_bytes()
        parts = [part for cell in nbformat.read(path, 4).cells for part in regions(cell.source)]
        blanks = sources((Path("class") / name).read_text("utf-8")).count("...  # your code here")
        assert blanks == sum(part.kind == SOLUTION for part in parts)


def test_studies_are_copied_too(own_course):
    (own_course / "studies").mkdir()
    shutil.copy(own_course / "01-shapes.ipynb", own_course / "studies/1-more.ipynb")
    main(["init", "class", "--solutions", "--course", str(own_course)])
    text = Path("class/studies/1-more.ipynb").read_text()
    assert "width * height" in text
    assert "BEGIN" not in text


@pytest.mark.parametrize(
    "source",
    [
        "# BEGIN SOLUTION\nx = 1",
        "x = 1\n# END SOLUTION",
        "# BEGIN SOLUTION\n# BEGIN SOLUTION\n# END SOLUTION",
        "# BEGIN SOLUTION\nx = 1\n# END HIDDEN TESTS",
        "x = 1  # BEGIN SOLUTION",
        "# BEGIN_SOLUTION\nx = 1\n# END_SOLUTION",
    ],
)
def test_a_marker_that_would_leak_is_refused_before_anything_is_written(source, own_course, capsys):
    nbformat.write(new_notebook(cells=[new_code_cell(source)]), own_course / "02-slip.ipynb")
    assert main(["init", "class", "--course", str(own_course)]) == 1
    assert "02-slip.ipynb, cell 1" in capsys.readouterr().err
    assert not Path("class").exists()


def test_a_blank_outside_a_function_is_valid_python():
    cell = new_code_cell("# BEGIN SOLUTION\r\nx = 1\r\n# END SOLUTION\r\nprint(1)")
    assert unsolved(cell) == "...  # your code here\nprint(1)"


@pytest.mark.parametrize(("first_line", "kept"), [("import labkit as lk", False), ("1", True)])
def test_jupyter_saves_a_panel_as_its_picture_and_other_notebooks_as_they_are(first_line, kept):
    shown = {WIDGET: {"model_id": "1"}, "image/png": "AAAA", "text/plain": "Panel"}
    cell = new_code_cell(first_line, outputs=[new_output("display_data", shown)])
    settings = json.loads((ROOT / "jupyter-config/labkit.json").read_text())["ServerApp"]
    server = ServerApp(root_dir=str(Path.cwd()), **settings)
    server.init_event_logger()
    server.init_configurables()
    server.init_server_extensions()
    server.load_server_extensions()
    model = {"type": "notebook", "content": copy.deepcopy(new_notebook(cells=[cell]))}
    server.contents_manager.run_pre_save_hooks(model, "lesson.ipynb")
    nbformat.validate(model["content"])
    outputs = model["content"].cells[0].outputs
    assert outputs[0].data["image/png"] == "AAAA"
    assert (WIDGET in outputs[0].data) == kept
    assert ("Run All" in str(outputs)) != kept
