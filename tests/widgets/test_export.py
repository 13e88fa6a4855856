import os
import shutil
import subprocess
import sys
import threading
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from jupyterlab.labapp import LabApp
from PIL import Image

import labkit as lk
from labkit import widgets
from labkit.cli import main
from labkit.errors import InputError
from labkit.widgets import exporting
from tests.widgets.acting import click, pixels, press, tool

HELPERS = "def sharpen(scores):\n    return scores**3\n"
CELL = """
import numpy as np, labkit as lk
from my_helpers import sharpen
COLUMNS = 36

class Mine:
    def __init__(self, recording):
        self.eye = lk.Eye(COLUMNS, 8)
        self.views = np.array([self.eye.views(each)[0] for each in recording.panoramas])

    def scores(self, panorama, offsets_deg):
        gaps = ((self.eye.views(panorama, offsets_deg)[:, None] - self.views) ** 2).mean((2, 3))
        return sharpen(gaps.min() / gaps.min(axis=1).clip(1e-9) + 1e-3)
"""


def test_the_script_runs_in_the_labs_terminal_whichever_python_that_has(arena, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | {"PYTHONPATH": ""})
    monkeypatch.setattr(LabApp, "launch_instance", lambda options: None)
    main(["lab"])  # a terminal gets the environment that this leaves
    assert shutil.which("labkit", path=os.environ["PATH"].split(os.pathsep)[0])
    press(widgets.following_workbench(arena, method="perfect-memory"), "Export")
    without_labkit = [sys.executable, "-S", "repeat.py"]
    subprocess.run(without_labkit, cwd="exports/001", env=os.environ, check=True)
    assert Path("exports/001/repeated.png").exists()


def assert_repeats_alone(panel, tmp_path):
    """Move the export away, and run it in a new process from yet another folder."""
    folder = Path("exports/001").rename(tmp_path / "moved")
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
    printed = subprocess.check_output(
        [sys.executable, folder / "repeat.py"], cwd=tmp_path, env=environment, encoding="utf-8"
    )
    assert printed.strip() == unescape(panel.status.value.split("<br>")[0])
    for name in "figure.png", "repeated.png":
        assert np.array_equal(Image.open(folder / name), pixels(panel))
    assert Image.open(folder / "animation.gif").n_frames > 2
    return pd.read_csv(folder / "table.csv"), pd.read_csv(folder / "pinned.csv")


def test_a_run_of_ones_own_class_in_an_edited_world_repeats_alone(arena, tmp_path, monkeypatch):
    Path("my_helpers.py").write_text(HELPERS)
    monkeypatch.syspath_prepend(Path.cwd())
    exec(CELL, cell := {"__name__": "__main__"})
    world = arena.without(next(iter(arena.objects)))
    conditions = lk.Conditions(noise=0.02)
    panel = widgets.following_workbench(
        world, arena.routes["main"][:30], cell["Mine"], 0.1, conditions=conditions
    )
    pinned = press(panel, "Pin").result
    panel.set(scan_deg=40, moment=50)
    click(panel.wait(), "map", 0.4, 1.05)
    cell["COLUMNS"] = 72  # an edit, after which neither result on show could be made again
    press(panel, "Export")
    assert (pinned.model.eye.columns, panel.result.model.eye.columns) == (36, 72)
    monkeypatch.delitem(sys.modules, "my_helpers")

    table, pinned_table = assert_repeats_alone(panel, tmp_path)
    assert table.iloc[:, :3].to_numpy() == pytest.approx(panel.result.run.poses)
    assert pinned_table.iloc[:, :3].to_numpy() == pytest.approx(pinned.run.poses)


def test_a_painted_query_repeats_alone(hallway, tmp_path):
    panel = widgets.localization_workbench(hallway, "global")
    pinned = press(panel, "Pin").result
    panel.set(occlusion=0, drag="paints")
    hidden = click(panel.wait(), "view", 90, 0.8).result.hidden
    assert np.argwhere(hidden).mean(axis=0) == pytest.approx([20, 89.5], abs=1)
    press(panel, "Export")

    table, pinned_table = assert_repeats_alone(panel, tmp_path)
    assert table.probability.to_numpy() == pytest.approx(panel.result.belief.probabilities)
    assert pinned_table.probability.to_numpy() == pytest.approx(pinned.belief.probabilities)


class Fussy:
    """It fails in a narrow scan, and cannot be pickled."""

    def __init__(self):
        self.lock = threading.Lock()

    def scores(self, panorama, offsets_deg):
        assert len(offsets_deg) > 1
        return np.ones(len(offsets_deg))


def test_nothing_is_pinned_or_exported_from_an_error_and_no_half_export_is_left(arena):
    panel = widgets.following_workbench(arena, method=Fussy(), max_steps=3)
    with pytest.raises(InputError, match="method cannot be saved"):
        press(panel, "Export")
    panel.set(scan_deg=0)
    for label in "Export", "Pin":
        with pytest.raises(InputError, match="these settings give no result"):
            press(panel, label)
    assert not list(Path("exports").iterdir())


def test_two_panels_that_export_at_once_get_a_folder_each(arena, monkeypatch):
    both_writing = threading.Barrier(2, timeout=120)
    monkeypatch.setattr(exporting, "save_gif", lambda *_: both_writing.wait())
    panels = [
        widgets.following_workbench(arena, method="perfect-memory", spacing_m=0.2, max_steps=steps)
        for steps in (2, 3)
    ]
    for panel in panels:
        tool(panel, "Export").click()
    for panel in panels:
        folder = panel.wait().status.value.split()[-1].rstrip(".")
        assert len(pd.read_csv(f"{folder}/table.csv")) == len(panel.result.run.poses)
