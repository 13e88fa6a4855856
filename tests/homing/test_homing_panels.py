import math

import pytest

import labkit as lk
from labkit.widgets.canvas import WIDTH_PX

HALLWAY = lk.worlds.hallway()


def click(panel, x_m, y_m):
    """Send the panel what a browser sends for a click at this spot of its plan."""
    x_px, y_px = panel.canvas["map"].transData.transform((x_m, y_m))
    event = {"type": "mousedown", "buttons": 1, "boundingRectWidth": WIDTH_PX}
    event |= {"relativeX": x_px, "relativeY": panel.canvas.figure.bbox.height - y_px}
    panel.pointer._dom_handlers(event)
    panel.wait()


def occlusion_slider(panel):
    (slider,) = [each for each in panel.controls.values() if "Occlusion" in each.description]
    return slider


def test_the_field_follows_a_click_and_the_occlusion_slider():
    panel = lk.widgets.homing_panel(HALLWAY, (2.0, 1.25), radius_m=0.4).wait()
    assert panel.result.return_ratio == 1
    click(panel, 2.3, 1.1)
    assert panel.result.home_m == pytest.approx([2.3, 1.1])
    clear_deg = panel.result.median_error_deg
    occlusion_slider(panel).value = 80
    assert panel.wait().result.median_error_deg > 2 * clear_deg
    panel.close()


def test_home_may_stand_by_a_wall_but_not_beyond_it():
    panel = lk.widgets.homing_panel(HALLWAY, (2.0, 2.0), "landmark-vector").wait()
    assert panel.result.points_m[:, 1].max() < 2.2
    click(panel, 2.0, 2.6)
    assert panel.result.home_m == pytest.approx([2.0, 2.0])
    assert "off the floor" in panel.status.value
    panel.close()


def test_a_click_chooses_the_goal_and_the_robot_goes_there():
    recording = lk.capture_grid(lk.SimulatedRig(HALLWAY), HALLWAY.places[:8])
    panel = lk.widgets.go_to_panel(HALLWAY, recording, goal=3).wait()
    click(panel, 1.55, 0.9)
    occlusion_slider(panel).value = 30
    assert math.dist(panel.wait().result.path_m[-1], (1.5, 1.0)) < 0.1
    assert "arrived" in panel.status.value

    panel.set(click="the start")
    panel.wait()
    click(panel, 1.0, 0.3)
    assert "keep-out zone" in panel.status.value
    click(panel, 1.0, 3.0)
    assert "off the floor" in panel.status.value
    panel.close()
