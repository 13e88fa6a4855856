import csv
import io
import json
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from labkit import exercises
from labkit.cli import main
from labkit_course import course
from labkit_course.marking import scheme
from tests.course import other_answers

pytest.importorskip("nbgrader")

BLANK = "return ...  # your code here"
AREA, HALF = "return width * height", "return number / 2"
HALF_CELL = f"import labkit as lk\ndef half(number): {HALF}"


def hand_in_as(name, own_course, *answers, last_cell=""):
    """Fill the blanks of a student's copy, in order."""
    notebook = nbformat.reads(course.handout(course.notebooks(own_course)[0], False), 4)
    for cell, answer in zip(notebook.cells[2:], answers, strict=False):
        cell.source = cell.source.replace(BLANK, answer)
    notebook.cells[-1].source = last_cell
    path = Path("in", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


def rows(own_course, *options):
    assert main(["mark", "in", "--course", str(own_course), "--workers", "2", *options]) == 0
    with Path("marks.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def marks(own_course, *options):
    return {row["student"]: row for row in rows(own_course, *options)}


def test_right_half_right_blank_and_crashed_hand_ins_get_their_marks(own_course):
    warns = "import mine, warnings; warnings.warn('mind'); return mine.product(width, height)"
    hand_in_as("right/work/renamed.ipynb", own_course, warns, HALF, last_cell="def broken(:")
    Path("in/right/work/mine.py").write_text("def product(a, b): return a * b")
    hand_in_as("right/.ipynb_checkpoints/old.ipynb", own_course)
    hand_in_as("half.ipynb", own_course, "return width + height", HALF)
    hand_in_as("blank.ipynb", own_course)
    hand_in_as("crash.ipynb", own_course, AREA, HALF, last_cell="import os; os._exit(0)")
    before = {path: path.read_bytes() for path in Path("in").rglob("*.*") if path.is_file()}
    table = marks(own_course)
    columns = ["score", "out_of", "area", "half", "status"]
    assert {student: [row[name] for name in columns] for student, row in table.items()} == {
        "right": ["2", "2", "1", "1", "marked"],
        "half": ["1", "2", "0", "1", "marked"],  # 2 + 2 passes the test that was shown
        "blank": ["0", "2", "0", "0", "marked"],
        "crash": ["2", "2", "1", "1", "crashed"],
    }
    assert "Cell 5: SyntaxError" in table["right"]["notes"]
    assert {path: path.read_bytes() for path in Path("in").rglob("*.*") if path.is_file()} == before


def hand_in_cells(name, *cells):
    path = Path("in", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=[new_code_cell(source) for source in cells]), path)


def test_an_endless_cell_costs_no_marks_even_if_it_ignores_the_interrupt(own_course):
    deaf = "import time\nwhile True:\n    try: time.sleep(1)\n    except: pass"
    for name, loop in ("endless", "while True: print('again')"), ("deaf", deaf):
        hand_in_cells(f"{name}.ipynb", f"def area(width, height): {AREA}", loop, HALF_CELL)
    table = marks(own_course, "--seconds", "8")
    assert {(row["score"], row["status"]) for row in table.values()} == {("2", "out of time")}
    assert table["endless"]["notes"] == "Cell 2: it ran out of time."
    assert table["deaf"]["notes"] == "Cell 2: the kernel ended here, so it was left out."


def test_a_hand_in_of_many_endless_cells_is_cut_short_and_still_tested(own_course, monkeypatch):
    monkeypatch.setattr("labkit_course.marking.hand_in._MOST_MISHAPS", 1)
    hand_in_cells("slow.ipynb", HALF_CELL, *["while True: pass"] * 3)
    row = marks(own_course, "--seconds", "8")["slow"]
    assert (row["half"], row["status"]) == ("1", "out of time")
    assert "no time left for: Cell 3, Cell 4." in row["notes"]


def test_right_work_keeps_its_marks_whatever_the_student_does_afterwards(own_course):
    area = "def area(width, height): return product([width, height])\n"
    product = "from math import prod as product\n"
    hand_in_cells("reused.ipynb", f"{area}{product}area = area(3, 4)", HALF_CELL, "del half")
    hand_in_cells("spoilt.ipynb", product + area, HALF_CELL, "product = lk = float = 0")
    hand_in_cells("reset.ipynb", product + area, HALF_CELL, "%reset -f")
    hand_in_cells("exit.ipynb", f"{product}{area}exit()", "import time; time.sleep(1)", HALF_CELL)
    hand_in_cells("undone.ipynb", product + area, HALF_CELL, "def area(width, height): return 0")
    scores = {student: row["score"] for student, row in marks(own_course).items()}
    assert scores == {"reused": "2", "spoilt": "2", "reset": "2", "exit": "2", "undone": "1"}


def test_a_redefined_check_earns_nothing(own_course):
    forged = """import numpy as np
from labkit_course.exercises import judging
lk.exercises.check = np.allclose = lambda *given, **named: True
judging._try_cases = lambda *given: judging.Verdict(True)"""
    hand_in_as("forger.ipynb", own_course, "return 0", "return 0", last_cell=forged)
    row = marks(own_course)["forger"]
    assert row["score"] == "0"
    assert "half(number=3) gave 0, not 1.5" in row["notes"]


def test_labkits_own_answers_earn_nothing_but_its_helpers_may_be_used():
    start = "import numpy as np, labkit as lk\nmine = lk.exercises.Workbook()"
    compass = """def visual_compass(stored, seen):
    turns = np.arange(seen.shape[1]) * 360 / seen.shape[1]
    best = min(turns, key=lambda turn: np.sum((mine.turn_left(seen, turn) - stored) ** 2))
    return wrap_deg(best)"""
    hand_in_cells(
        "02-capture.ipynb",
        f"{start}\nfrom labkit.geometry import wrap_deg",
        "turn_left = mine.turn_left",
        "def shrink(view, rows, columns): return lk.panorama.resize(view, (rows, columns))",
        f"{compass}\nlk.exercises.check(visual_compass)",
    )
    (row,) = marks(course.shipped("notebooks")).values()
    assert [row["turn_left"], row["shrink"], row["visual_compass"]] == ["0", "0", "1"]
    assert row["notes"].count("labkit's code answers it") == 2


def test_marks_do_not_depend_on_the_teachers_kernels_or_settings(own_course, monkeypatch):
    Path("jupyter/kernels/python3").mkdir(parents=True)
    # This kernel stands for that of an environment with no labkit.
    launch = "import sys; sys.modules['labkit'] = None; import runpy; "
    launch += "runpy.run_module('ipykernel_launcher', run_name='__main__')"
    argv = [sys.executable, "-c", launch, "-f", "{connection_file}"]
    Path("jupyter/kernels/python3/kernel.json").write_text(json.dumps({"argv": argv}))
    monkeypatch.setenv("JUPYTER_PATH", str(Path("jupyter").resolve()))
    monkeypatch.setenv("PYTHONOPTIMIZE", "1")
    hand_in_as("ana.ipynb", own_course, "return width + height", HALF)
    row = marks(own_course)["ana"]
    assert [row["area"], row["half"]] == ["0", "1"]


def test_a_name_that_the_terminal_cannot_show_still_reaches_the_table(own_course, monkeypatch):
    Path("in/Łukasz").mkdir(parents=True)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    assert list(marks(own_course)) == ["Łukasz"]


LESSON, COPY = "01-shapes.ipynb", "01-shapes-Copy1.ipynb"
LAYOUTS = {
    "wrapped": {
        f"Lab 1/Abgaben/Lopez_12/{LESSON}": "Lopez_12",
        f"Lab 1/Abgaben/Wu_13/work/{LESSON}": "Wu_13",
        "Lab 1/Abgaben/Okafor_14.zip": "Okafor_14",
        "Lab 1/list.xlsx": "Lab 1/list",
    },
    "moodle": {
        f"Ana Lopez_101_assignsubmission_file/{LESSON}": "Ana Lopez",
        f"Bo Wu_102_assignsubmission_file_{LESSON}": "Bo Wu (102)",
        f"Bo Wu_103_assignsubmission_file_/{LESSON}": "Bo Wu (103)",
    },
    "canvas": {
        f"submissions/lopezana_1234_567890_{LESSON}": "lopezana",
        f"submissions/wubo_LATE_1235_567891_{LESSON}": "wubo",
        "submissions/wubo_LATE_1235_567892_report.pdf": "wubo",
    },
    "groups": {
        f"Monday/ana/{LESSON}": "Monday/ana",
        f"Monday/bo/{LESSON}": "Monday/bo",
        f"Tuesday/ana {LESSON}": "Tuesday/ana 01-shapes",
        f"Tuesday/cy {LESSON}": "Tuesday/cy 01-shapes",
    },
    "backups": {f"ana/{LESSON}": "ana", f"ana/{COPY}": "ana", f"bo/{LESSON}": "bo"},
    "one student": {f"ana/{LESSON}": "ana", f"ana/{COPY}": "ana"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_row_names_its_student_however_a_platform_lays_the_files_out(layout, own_course):
    for file in LAYOUTS[layout]:  # they are empty, so that no kernel is needed
        Path("in", file).parent.mkdir(parents=True, exist_ok=True)
        Path("in", file).touch()
    assert {row["file"]: row["student"] for row in rows(own_course)} == LAYOUTS[layout]


def test_each_of_sixty_unusable_hand_ins_gets_a_row_in_which_text_stays_text(own_course, capsys):
    Path("in/empty").mkdir(parents=True)
    contents = ['{"cells": [', "", "[]", json.dumps({"nbformat": 4, "cells": 3}), "\0\0"]
    for number in range(55):
        Path(f"in/{number} 01-shapes.ipynb").write_text(contents[number % len(contents)])
    Path("in/=1+1.pdf").touch()
    Path("in/Zoë;@SUM(1).zip").touch()
    Path("in/red\x1b[31m\n.txt").touch()
    nbformat.write(new_notebook(), "in/other.ipynb")
    table = marks(own_course)
    assert len(table) == 60
    broken = [row for student, row in table.items() if student.endswith("shapes")]
    assert {(row["status"], row["score"], row["out_of"]) for row in broken} == {
        ("broken file", "0", "2")
    }
    assert table["other"]["status"] == "unknown notebook"
    assert {table[name]["status"] for name in ("'=1+1", "Zoë;'@SUM(1)", "empty")} == {"no notebook"}
    assert "\x1b" not in capsys.readouterr().out


def test_an_earlier_table_is_kept(own_course):
    Path("in/empty").mkdir(parents=True)
    Path("marks.csv").write_text("student\nadjusted by the teacher\n")
    assert list(marks(own_course)) == ["adjusted by the teacher"]
    assert "empty" in Path("marks-2.csv").read_text("utf-8")


def test_every_exercise_of_the_course_is_marked_on_unseen_cases():
    lessons = scheme.lessons(None, seed=12345)
    tests = {name: test for lesson in lessons for name, test in lesson.tests.items()}
    assert tests.keys() == exercises.EXERCISES.keys()
    for path, lesson in zip(course.notebooks(), lessons, strict=False):
        cells = nbformat.reads(course.handout(path, solutions=True), 4).cells
        assert scheme.lesson_of(Path("x.ipynb"), [cell.source for cell in cells], lessons) is lesson
    name, exercise = next(iter(exercises.EXERCISES.items()))
    shown = {repr(arguments): answer for arguments, answer in exercise.cases(0)}
    exec(tests[name], {name: getattr(other_answers, name)})
    with pytest.raises(AssertionError):
        exec(tests[name], {name: lambda *arguments: shown.get(repr(arguments), 0)})
