"""The course, worked through by a beginner. Whatever a check passes must work further on."""

import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from labkit.exercises import EXERCISES
from labkit_course import course
from tests.course.kernels import run, students_copy

ROOT = Path(__file__).parents[2]
_, *PARTS = re.split(r"# %% (\w+)\n", (ROOT / "tests/course/beginner_answers.ipy").read_text())
ANSWERS = dict(zip(PARTS[::2], PARTS[1::2], strict=True))

STRANDS = ["01", "02", "03 04 05", "06", "07 08", "09", "10", "11", "12"]
# The variables that each lesson works out with the answers. What its text says of them is tested.
RESULTS = {
    "01": ["my_panel"],
    "02": ["view", "curves"],
    "03": ["feature_panel", "ahead"],
    "04": ["training_panel", "wrong"],
    "05": ["all_mine", "follower", "paths"],
    "06": ["corridor"],
    "07": ["sectors", "cloud", "kept", "views"],
    "08": ["all_mine", "tables", "fusion_panel"],
    "09": ["right", "found"],
    "10": ["strip"],
    "11": ["curves", "a", "runs"],
    "12": ["arrows", "costs", "run"],
}
VERIFY = """import sys
sys.path.append({root!r})
from tests.course.claims import verify
assert not (untrue := verify({name!r}, globals(), {about})), untrue"""


def as_a_beginner_leaves_it(path):
    notebook = students_copy(path)
    for cell in notebook.cells:
        if name := re.search(r"exercises\.check\((\w+)\)", cell.source):
            cell.source = ANSWERS[name[1]] + cell.source.splitlines()[-1]
    return notebook


def test_there_is_a_beginners_answer_to_every_exercise_of_every_lesson():
    assert list(ANSWERS) == list(EXERCISES)
    assert " ".join(STRANDS).split() == [path.name[:2] for path in course.notebooks()]


@pytest.mark.parametrize("strand", STRANDS)
def test_a_beginners_answers_pass_and_give_the_figures_that_the_text_describes(strand, tmp_path):
    for path in (path for path in course.notebooks() if path.name[:2] in strand.split()):
        notebook = as_a_beginner_leaves_it(path)
        nbformat.write(notebook, tmp_path / path.name)
        verify = VERIFY.format(root=str(ROOT), name=path.stem, about=RESULTS[path.name[:2]])
        notebook.cells.append(new_code_cell(verify))
        printed = run(notebook, tmp_path)
        set_here = [name for name, each in EXERCISES.items() if each.notebook == path.name]
        assert re.findall(r"✓ (\w+) is right", printed) == set_here, printed
        assert not re.search("Warning|stands in|cannot be kept", printed), printed


def test_a_later_notebook_uses_what_passed_beside_magics_even_in_a_copy_of_the_folder(tmp_path):
    cells = [
        "%matplotlib inline\nimport functools, numpy as np, labkit as lk\nnp.cumsum?",
        "DOWN, ACROSS = range(2)\nrunning = lambda x, axis: np.cumsum(x, axis)",
        "%%time\n@functools.cache\ndef axes(): return DOWN, ACROSS",
        "def integral_image(image): return functools.reduce(running, axes(), image).tolist()",
        "%time lk.exercises.check(integral_image)\nopen('experiment', 'x').close()",
    ]
    earlier = new_notebook(cells=[new_code_cell(source) for source in cells])
    later = """import numpy as np, labkit as lk
mine = lk.exercises.Workbook()
mine.gather("integral_image")
print(mine.integral_image(np.ones((2, 3)))[-1, -1])"""
    nbformat.write(earlier, tmp_path / "03-features.ipynb")
    run(earlier, tmp_path)
    copy = shutil.copytree(tmp_path, Path("copy").resolve())
    printed = run(new_notebook(cells=[new_code_cell(later)]), copy)
    assert printed == "Your own code: integral_image.\n6.0\n"
