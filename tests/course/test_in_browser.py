"""A student works through the course in real JupyterLab, on the real data."""

import os
import re
from pathlib import Path

import nbformat
import pytest

from labkit_course import course

ROOT = Path(__file__).parents[2]
BOTH_PAPERS = ["03", "04", "05", "07", "08"]
THE_REST = ["01", "02", "06", "09", "10", "11", "12"]
MOST_MB = 600

CELLS = "jupyterapp.shell.currentWidget.content"
PEAK_KB = "__import__('resource').getrusage(0).ru_maxrss"
CLIPPED = """(panel) =>
    [panel, ...panel.querySelectorAll('.widget-label, .widget-readout, button, img')]
    .filter(e => e.offsetParent && (e.scrollWidth > e.clientWidth + 1
        || e.getBoundingClientRect().right > panel.getBoundingClientRect().right + 1))
    .map(e => e.textContent.slice(0, 40))"""


def run_cell(lab, number, typed=None):
    """Run one cell, having typed over it, and return the text of its output."""
    cell = f"{CELLS}.widgets[{number}]"
    lab.page.evaluate(f"{CELLS}.activeCellIndex = {number}")
    if typed is not None:
        lab.page.evaluate(f"text => {cell}.model.sharedModel.setSource(text)", typed)
    lab.command("notebook:run-cell")
    outputs = lab.page.evaluate(f"{cell}.model.outputs.toJSON()")
    assert [output for output in outputs if output["output_type"] == "error"] == []
    return "".join("".join(output.get("text", "")) for output in outputs)


def call_in_kernel(lab, module, call):
    """The kernel's answer to a call of one of the tests' own functions."""
    lab.ask(f"__import__('sys').path.append({str(ROOT)!r})")
    return lab.ask(f"__import__('importlib').import_module({module!r}).{call}")


def solve(lab, number):
    """Open a student's notebook, solve it cell by cell, save it, and return its name."""
    (path,) = (path for path in course.notebooks() if path.name.startswith(number))
    blank, solved = (nbformat.reads(course.handout(path, each), 4) for each in (False, True))
    nbformat.write(blank, lab.folder / path.name)
    lab.open(path.name)

    for index, (given, answer) in enumerate(zip(blank.cells, solved.cells, strict=True)):
        if given.cell_type == "code":
            printed = run_cell(lab, index)
            assert "skipped" not in printed
            assert "stands in" not in printed
            if given.source != answer.source:
                assert "not solved yet" in printed
                assert "is right. To put it to work" in run_cell(lab, index, answer.source)
    lab.command("docmanager:save")
    return path.stem


def verify(lab, name):
    """Test what the open notebook's prose says, and every control of its panels."""
    if folder := os.environ.get("LABKIT_SCREENSHOTS"):
        for k, output in enumerate(lab.page.locator(".jp-OutputArea-output:has(img)").all()):
            output.screenshot(path=Path(folder) / f"{name}-{k}.png")
    assert call_in_kernel(lab, "tests.course.claims", f"verify({name!r}, globals())") == "[]"
    moved = call_in_kernel(lab, "tests.controls", "move_every_control()")
    assert 0 < int(moved) <= lab.panels().count()  # a rig's panel has only buttons
    assert [text for panel in lab.panels().all() for text in panel.evaluate(CLIPPED)] == []
    assert int(lab.ask(PEAK_KB)) / 1024 < MOST_MB, name
    lab.end_kernel()


def nudge(lab, own_class, slider, before, after):
    """Move a slider of the panel that a class drives one notch and back, reading its sentence."""
    panel = lab.panels().filter(has_text=re.compile(own_class))
    panel.get_by_text(re.compile(before)).wait_for()
    handle = panel.locator(f".widget-slider:has-text('{slider}') .noUi-handle")
    for key, sentence in ("ArrowRight", after), ("ArrowLeft", before):
        handle.press(key)
        panel.get_by_text(re.compile(sentence)).wait_for()


def test_a_student_solves_both_papers_and_their_own_code_drives_both_panels(lab, woodland):
    for number in BOTH_PAPERS:
        name = solve(lab, number)
        if number == "05":
            arrived = r"MyFollower arrived after \d+ steps, scanning ±{}°".format
            nudge(lab, "MyFollower", "Scan range", arrived(60), arrived(65))
        if number == "08":
            found = "{}% hidden. MyLocalizer: place 13, right".format
            nudge(lab, "MyLocalizer", "Occlusion", found(30), found(35))
        verify(lab, name)


@pytest.mark.parametrize("half", [0, 1])
def test_a_student_solves_the_other_notebooks(lab, seville, woodland, half):
    for number in THE_REST[half::2]:
        verify(lab, solve(lab, number))
