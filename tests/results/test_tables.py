"""The commands' tables, from trials that only pretend to run."""

import re
from itertools import product
from pathlib import Path

import pandas as pd
import pytest

import labkit as lk
from labkit.experiments.benchmarking import FLOORS, REPORTING
from labkit.experiments.comparison import SCORES as RUN_SCORES
from labkit_course.results import TABLES, following, homing, localization

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/results.md").read_text(encoding="utf-8")
CONDITIONS = [name for suite in following.SUITES.values() for name in suite]
MEMORIES = ["perfect-memory", "infomax", "mushroom-body"]
SCORES = {
    following.suite_trial: [*CONDITIONS, *(f"{name}, stopped" for name in CONDITIONS)],
    following.foreign_trial: ["Runs", 'Say "arrived"', 'Say "lost"', "steps"],
    following.campus_trial: [
        kind + view for kind in ("frames", "aligned frames") for view in ("", ", clear", ", hidden")
    ],
    following.turn_given_trial: [
        *("Campus", "Campus, half hidden", "Off the route", "Woodland", "Woodland, half hidden")
    ],
    following.woodland_trial: ["Median error"],
    following.starts_trial: ["From the route's own start", "Of ten starts"],
    following.wrong_way_trial: ["At ±45°, as published", "All round"],
    following.study_trial: [
        *(f"{memory}, {eye}" for memory in MEMORIES for eye in ("greys", "edges")),
        *("never turning", "random turns"),
    ],
    localization.pooled_trial: [
        *("right", "chance", "known", "refused", "right when known", "area", "calibration error")
    ],
    homing.go_to_trial: ["GoTo", "Homing", "dead reckoning", "chance"],
}
SCORES[localization.daylight_trial] = SCORES[localization.pooled_trial]
OTHER_SCORES = ["resets", "unaided", "right", "recovered", "error", "ahead", "pairs", "stopped"]


def tables(name, score=lambda **_: 1):
    """A command's tables by question, if every score of a trial is `score(**settings)`."""

    def measure(trial, **settings):
        names = SCORES.get(trial, OTHER_SCORES)
        pretend = lambda **case: dict.fromkeys(names, score(**case))  # noqa: E731
        return lk.experiments.sweep(pretend, **settings).trials

    def benchmark(methods, conditions, worlds=REPORTING["worlds"], teaching=None):
        names = [each if isinstance(each, str) else each[0] for each in worlds]
        cases = product([*methods, *FLOORS], names, conditions)
        rows = [dict(zip(["method", "world", "condition"], each, strict=True)) for each in cases]
        rows = [row | {"route": "main"} | dict.fromkeys(RUN_SCORES, score(**row)) for row in rows]
        return lk.experiments.Comparison(pd.DataFrame(rows))

    measure.benchmark = benchmark
    return {table.question: table for table in TABLES[name](measure)}


def words(markdown):
    """A table without its figures, and without the counts of frames in its header."""
    return re.sub(r"(?<=\| )-?[\d.]+(?= \|| (aligned )?frames)", "", markdown)


@pytest.mark.parametrize("name", TABLES)
def test_the_page_has_each_table_as_its_command_writes_it(name):
    assert f"`labkit results {name}`" in PAGE
    for question, table in tables(name).items():
        section = PAGE.split(f"### {question}\n")[1].split("\n#")[0]
        assert words(table.markdown()) in words(section)
        assert table.figures.notna().all(axis=None)


def test_every_table_on_the_page_has_a_command():
    scripts = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("benchmarks/*.py"))
    questions = [question for name in TABLES for question in tables(name)]
    questions += re.findall(r'Table\(\s*"(.+?)"', scripts)
    assert sorted(re.findall(r"^### (.+)", PAGE, re.MULTILINE)) == sorted(questions)
    assert PAGE.count("\n|---") == len(questions)


def test_each_figure_of_the_benchmark_stands_in_its_own_cell():
    def score(method, world, condition):
        return (method == "boost") / 2 + (condition == "noon") / 5 + (world == "house") * 0.11

    arrivals, _, sites = (table.figures for table in tables("daylight", score).values())
    boost = arrivals.loc["boost", ["morning", "noon", "all", "less compass"]]
    assert list(boost) == pytest.approx([0.51, 0.71, 0.56, 0.5])
    assert list(sites.loc["sector-memory"] - 0.2 / 3) == pytest.approx([0, 0.11, 0, 0])


def test_the_published_tables_average_each_method_over_its_seeds():
    def score(scene, seed, method=None, occlusion=0.0, sectors=0, ratio=0.0):
        return (seed + (scene == "woodland") + sectors) / 10 + occlusion + ratio

    covered, noisy, turned = (table.markdown() for table in tables("published", score).values())
    assert "| hallway, global | 0.10 | 0.50 | 0.90 |" in covered
    assert "| woodland, two sectors | 0.50 | 0.70 |" in noisy
    assert "| chance | 0.06 |" in turned


def test_each_figure_of_localization_stands_in_its_own_cell():
    def score(scene, method, occlusion=0.0, **_):
        return 10 * (scene == "campus D") + (method == "window") + occlusion

    right, refusals, calibration, changes, _ = tables("localization", score).values()
    assert right.figures.loc["window, 80%", "campus D"] == 11.8
    assert refusals.figures.loc["campus D", "Half hidden: kept"] == 10.5
    assert list(calibration.figures.loc["hallway"]) == [0, 0.5, 0.8, 0.9, 1.5]
    assert list(changes.figures.loc["woodland, 50% behind a band"]) == [0.5, 1.5, 0.5, 0.5]


def test_a_home_vectors_error_is_the_median_over_the_worlds():
    def score(seed=0, world=None, method=None, change=None, **_):
        return 1 + (seed == 9) * 100 + (world == "hallway") * 2 + (change == "half hidden") * 4

    errors = tables("homing", score)["How many degrees off is the home vector?"]
    assert "| hallway, descent | 3.0 | 3.0 | 7.0 |" in errors.markdown()
