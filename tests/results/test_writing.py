from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from labkit.cli import main
from labkit_course.results import TABLES, results
from labkit_course.results.table import Table

PAGE = """# Results

### What are the squares? (Twice)

| x | y |
|---|---|
| 0 | 0 |

### What are the squares?

Prose before, at ±5°.

| old |
|---|
| 1 |

Prose after.
"""
SQUARES = "| x | y |\n|---|---|\n| 2 | 4.0 |\n| 3 | 9.0 |\n"


@pytest.fixture(autouse=True)
def _squares(monkeypatch):
    def squares(measure):
        trials = measure(lambda x: {"y": x * x}, x=[2, 3])
        yield Table("What are the squares?", trials.set_index("x"), 1, corner="x")

    monkeypatch.setitem(TABLES, "squares", squares)


def test_each_column_has_its_own_decimals_and_a_missing_figure_is_left_out():
    figures = pd.DataFrame({("a", "b"): {"x": 1.26, "y": 1.26, "z": np.nan}}).T
    assert Table("Why?", figures, [0, 1, 1]).markdown().endswith("| a, b | 1 | 1.3 |  |\n")


def test_with_no_name_the_names_are_listed(capsys):
    results()
    assert "following, resets, published-route" in capsys.readouterr().out


def test_a_wrong_name_is_told_the_right_ones():
    with pytest.raises(ValueError, match="'squares'"):
        results("cubes")


def test_the_command_prints_the_tables_and_keeps_their_trials(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert main(["results", "squares", "--workers", "1", "--checkpoint=~/saved"]) == 0
    assert capsys.readouterr().out == f"### What are the squares?\n\n{SQUARES}\n"
    assert (tmp_path / "saved").exists()


def test_a_table_replaces_the_one_under_its_heading_and_nothing_else():
    page = Path("page.md")
    page.write_text(PAGE, encoding="utf-8")
    for _ in range(2):
        assert main(["results", "squares", "--workers", "1", "--into", "page.md"]) == 0
        assert page.read_text(encoding="utf-8") == PAGE.replace("| old |\n|---|\n| 1 |\n", SQUARES)


@pytest.mark.parametrize("text", ["", "### What are the squares?\n\n### Another\n\n| a |\n|---|\n"])
def test_a_table_with_no_place_is_printed_and_the_page_is_left_alone(text, capsys):
    page = Path("page.md")
    page.write_text(text)
    with pytest.raises(ValueError, match="no table under"):
        results("squares", workers=1, into=page)
    assert SQUARES in capsys.readouterr().out
    assert page.read_text() == text


def test_a_missing_page_is_refused_before_anything_is_measured():
    with pytest.raises(OSError, match="no page"):
        results("squares", workers=1, checkpoint=Path("saved"), into=Path("missing.md"))
    assert not Path("saved").exists()
