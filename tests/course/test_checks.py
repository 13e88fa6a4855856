import ast
import itertools
from functools import cache, partial
from pathlib import Path

import nbformat
import numpy as np
import pytest

from labkit import exercises
from labkit.exercises import EXERCISES
from labkit_course import course
from labkit_course.exercises import answers
from tests.course import other_answers
from tests.course.wrong_answers import SLIPS

EACH_EXERCISE = pytest.mark.parametrize("name", EXERCISES)


@pytest.fixture(autouse=True)
def _nothing_checked_yet():
    answers.checked.clear()


@cache
def sources(solved=True):
    """The text of each exercise's function, and the name of its notebook."""
    found = {}
    for path in course.notebooks():
        for cell in nbformat.reads(course.handout(path, solved), 4).cells:
            if cell.cell_type == "code" and "exercises.check(" in cell.source:
                function, *_ = ast.parse(cell.source).body
                found[function.name] = ast.get_source_segment(cell.source, function), path.name
    return found


def written(name, text=None):
    """An exercise as a student has it: among the other solutions, and perhaps changed."""
    namespace = {"np": np, "combinations": itertools.combinations}
    exec("\n".join(source for source, _ in sources().values()), namespace)
    exec(text or "", namespace)
    return namespace[name]


def test_the_notebooks_set_exactly_the_exercises_that_are_known():
    set_in = {name: notebook for name, (_, notebook) in sources().items()}
    assert list(set_in.items()) == [(name, each.notebook) for name, each in EXERCISES.items()]


@EACH_EXERCISE
def test_the_solution_and_a_differently_written_one_pass_on_seen_and_unseen_cases(name):
    for function, seed in itertools.product([written(name), getattr(other_answers, name)], [0, 91]):
        assert exercises.judge(function, seed).message == ""


@EACH_EXERCISE
def test_five_or_more_slips_are_each_caught_with_the_hint_that_fits(name):
    solution, _ = sources()[name]
    signature, body = solution.split('"""\n', 1)
    assert len(SLIPS[name]) >= 5
    for old, new, words in SLIPS[name]:
        assert old in body
        slipped = written(name, signature + '"""\n' + body.replace(old, new))
        verdict = exercises.judge(slipped)
        assert (verdict.right, verdict.solved) == (False, True), new
        assert words in verdict.message.partition("Hint:")[2], new
        if not words:  # a slip that is not known must not be taken for one that is
            assert not any(hint in verdict.message for hint in EXERCISES[name].mistakes), new


@EACH_EXERCISE
def test_a_blank_is_called_unsolved(name, capsys):
    assert exercises.check(written(name, sources(solved=False)[name][0])) is None
    assert "not solved yet" in capsys.readouterr().out


def test_answers_learnt_by_heart_fail_on_another_seed():
    by_heart = {repr(given): answer for given, answer in EXERCISES["tolerant"].cases()}

    def tolerant(ratios, hidden):
        return by_heart.get(repr((ratios, hidden)), ratios)

    assert exercises.judge(tolerant).right
    assert not exercises.judge(tolerant, seed=1).right


@pytest.mark.parametrize("answer", [None, "text", {}, [[1], [1, 2]], (1, 2, 3), np.nan, object()])
@pytest.mark.parametrize("name", ["difference", "fit_eigenspace", "best_threshold", "shortest_way"])
def test_an_answer_of_any_form_gets_a_verdict_and_no_exception(name, answer):
    verdict = exercises.judge(lambda *_: answer, exercise=EXERCISES[name])
    assert not verdict.right
    assert "Hint:" in verdict.message


def test_a_crash_is_reported_with_the_case_that_caused_it(capsys):
    exercises.check(written("stump", "def stump(values, threshold, parity): return 1 / 0"))
    said = capsys.readouterr().out
    assert "stump(values=[1, 2, 3], threshold=2, parity=-1) raised ZeroDivisionError" in said


def test_a_students_print_shows_once_for_the_case_that_failed(capsys):
    exercises.check(written("difference", "def difference(a, b): print('a is', a)"))
    said = capsys.readouterr().out
    assert said.count("a is") == 1
    assert "it printed:\na is [[0.2 0.8]]" in said


def test_a_wrong_answer_that_is_no_plain_function_gets_a_verdict_too():
    assert "gave 1, not" in exercises.judge(partial(lambda *_: 1), 0, EXERCISES["steer"]).message


def test_a_renamed_function_is_told_to_keep_its_name(capsys):
    assert exercises.check(written("stomp", "def stomp(): pass")) is None
    assert "no exercise has this name" in capsys.readouterr().out


def test_an_exercise_that_calls_an_unsolved_one_says_which_to_solve_first():
    verdict = exercises.judge(written("haar_feature", sources(solved=False)["rectangle_mean"][0]))
    assert "builds on rectangle_mean" in verdict.message


def test_solving_an_exercise_says_how_to_bring_it_into_the_panels(capsys):
    exercises.check(written("steer", sources(solved=False)["steer"][0]))
    assert exercises.check(written("steer"))(np.array([0, 10]), np.array([1.0, 3])) == 7.5
    assert "Run Selected Cell and All Below" in capsys.readouterr().out


def test_a_teacher_gives_cases_in_the_notebook(capsys):
    assert exercises.check(max, cases=[((2, 3), 3), (("a", "b"), "b")]) is max
    assert exercises.check(min, cases=[((2, 3), 3)], hint="The larger.") is None
    assert capsys.readouterr().out.endswith("gave 2, not 3.\n  Hint: The larger.\n")


def test_the_workbook_uses_an_answer_only_while_it_is_right():
    mine, solution = exercises.Workbook(), written("tolerant")
    assert mine.tolerant is EXERCISES["tolerant"].reference
    assert exercises.check(solution) is mine.tolerant is not EXERCISES["tolerant"].reference
    exercises.check(written("tolerant", "def tolerant(ratios, hidden): return ratios"))
    assert mine.tolerant is EXERCISES["tolerant"].reference


def in_a_fresh_kernel():
    answers.checked.clear()
    return exercises.Workbook()


def test_a_later_notebook_gets_an_answer_only_if_it_passed_its_last_check(capsys):
    for name in "integral_image", "rectangle_mean":
        exercises.check(written(name))
    exercises.check(written("rectangle_mean", "def rectangle_mean(*box): return 0"))
    capsys.readouterr()

    mine = in_a_fresh_kernel()
    assert not mine.gather("integral_image", "rectangle_mean", "stump")
    assert mine.integral_image is not EXERCISES["integral_image"].reference
    assert mine.rectangle_mean is EXERCISES["rectangle_mean"].reference
    assert capsys.readouterr().out.splitlines()[:2] == [
        "Your own code: integral_image.",
        "labkit stands in for: rectangle_mean (03-features.ipynb), stump (04-training.ipynb).",
    ]


def test_labkit_stands_in_for_an_answer_whose_kept_copy_is_damaged():
    exercises.check(written("stump"))
    (kept,) = Path().glob(".*/stump.*")
    kept.write_bytes(kept.read_bytes()[:100])
    assert not in_a_fresh_kernel().gather("stump")


def test_an_answer_that_cannot_be_kept_says_so_and_still_works(capsys):
    text = (
        "LOCK = __import__('threading').Lock()\ndef tolerant(r, h): return LOCK and r + h - h * r"
    )
    assert exercises.check(written("tolerant", text))(np.array([0.0]), 0.25) == [0.25]
    assert "cannot be kept for later notebooks" in capsys.readouterr().out


def test_an_answer_goes_on_working_when_its_helpers_name_is_reused():
    solution = written("tolerant", "ONE = 1\ndef tolerant(r, h): return (ONE - h) * r + h")
    passed = exercises.check(solution)
    solution.__globals__["ONE"] = "something else"
    assert passed(np.array([3.0]), 0.5) == [2]


def test_an_answer_that_only_calls_its_own_stand_in_is_called_unsolved(capsys):
    def tolerant(ratios, hidden):
        return exercises.Workbook().tolerant(ratios, hidden)

    assert exercises.check(tolerant) is None
    assert "not solved yet" in capsys.readouterr().out


def repacked(value, container):
    """The same numbers, with every array, list or tuple made into `container`."""
    return container(repacked(part, container) for part in value) if np.iterable(value) else value


def form_of(value):
    if isinstance(value, tuple | list):
        return type(value), [form_of(part) for part in value]
    return (np.ndarray, value.shape) if np.ndim(value) else "a number"


@EACH_EXERCISE
@pytest.mark.parametrize("container", [list, tuple])
def test_an_answer_that_passes_returns_arrays_where_the_reference_does(name, container):
    solution = written(name)

    def answer(*arguments):
        return repacked(solution(*arguments), container)

    answer.__name__ = name
    passed = exercises.check(answer)
    for arguments, expected in EXERCISES[name].cases(seed=5)[:8]:
        assert form_of(passed(*arguments)) == form_of(expected)


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("fuse", "sum(np.roll(t, -2 * k, 1) for t, k in zip(a[a1], a1))"),  # a list only
        ("fuse", "sum(np.roll(a[k], -2 * k, 1) for k in a1 + [])"),
        ("tolerant", "[float((1 - a1) * ratio + a1) for ratio in a]"),  # one row only
        ("fit_eigenspace", "a.mean(0), np.linalg.svd(a - a.mean(0)).Vh[:a1].squeeze()"),
    ],
)
def test_an_answer_that_fails_on_the_arguments_of_later_cells_does_not_pass(name, body):
    assert not exercises.judge(written(name, f"def {name}(a, a1): return {body}")).right


def test_a_scan_that_asks_about_one_offset_at_a_time_is_refused_as_a_real_model_would():
    text = """def scan(model, panorama, scan_deg, step_deg):
    offsets = np.arange(-scan_deg, scan_deg + 1, step_deg)
    return steer(offsets, np.array([model.scores(panorama, each) for each in offsets])) or 0"""
    assert "all the offsets at once" in exercises.judge(written("scan", text)).message


@pytest.mark.parametrize(
    ("vote", "hint"),
    [
        ("np.where(v[:, j] >= t, p, -p)", "is not above it"),
        ("p * np.sign(v[:, j] - t)", "must always vote"),
    ],
)
def test_a_margin_that_votes_wrongly_at_the_threshold_is_caught(vote, hint):
    margin = written("margin", f"def margin(v, s): return sum(a * {vote} for j, t, p, a in s)")
    assert all(hint in exercises.judge(margin, seed).message for seed in range(5))


def test_source_names_the_file_and_the_line_and_shows_the_code_as_text():
    page = exercises.source("route.paper.stump_votes").data
    line = int(page.partition("labkit/route/paper.py</code>, line ")[2].partition("<")[0])
    file = Path(exercises.__file__).parent / "route/paper.py"
    assert file.read_text(encoding="utf-8").splitlines()[line - 1].startswith("def stump_votes(")
    assert "&gt; threshold" in page
