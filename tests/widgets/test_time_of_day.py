import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import labkit as lk


@pytest.fixture(scope="module")
def yard():
    return lk.worlds.yard()


def test_the_following_workbench_shows_the_hour_and_keeps_its_model(yard):
    panel = lk.widgets.following_workbench(yard, spacing_m=0.2, max_steps=3)
    taught = panel.result
    panel.controls["daylight"].value = "16:30"
    later = panel.wait().result
    expected = replace(yard, daylight=16.5)
    assert (
        np.abs(later.run.views[0] / 255 - expected.view(lk.Pose(*later.run.poses[0]))).max() < 0.003
    )
    assert later.model is taught.model

    namespace = {"world": yard}
    exec(panel.code(), namespace)
    assert np.array_equal(namespace["result"].run.poses, later.run.poses)
    panel.set(daylight=None)
    assert np.array_equal(panel.wait().result.run.views[0], taught.run.views[0])
    with pytest.raises(ValueError, match="half hour"):
        panel.set(daylight=3)


def test_the_localization_workbench_takes_the_query_again_and_exports_it():
    hallway = lk.worlds.hallway()
    panel = lk.widgets.localization_workbench(hallway, occlusion=0, daylight="noon")
    assert panel.controls["daylight"].value == "as given"
    panel.set(daylight="overcast")
    result = panel.wait().result
    scene, pose = result.scene, lk.Pose(*result.scene.queries.poses[result.query])
    assert result.view == pytest.approx(hallway.in_daylight(None, 0, 3).view(pose), abs=1e-5)
    morning = hallway.in_daylight(-30, 30).view(lk.Pose(*scene.stored.poses[0]))
    assert np.array_equal(scene.stored.panoramas[0], morning)

    next(each for each in panel.tools.children if each.description == "Export").click()
    panel.wait()
    subprocess.run([sys.executable, "exports/001/repeat.py"], check=True)
    assert Path("exports/001/repeated.png").exists()


def test_pictures_get_no_slider_for_the_time_of_day(walk):
    assert "daylight" not in lk.widgets.following_workbench(walk, spacing_m=0.1).controls
    assert "daylight" not in lk.widgets.localization_workbench(walk).controls
