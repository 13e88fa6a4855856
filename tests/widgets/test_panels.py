"""The panels of the lessons."""

import numpy as np
import pytest

import labkit as lk
from labkit import widgets
from labkit.io.profile import load_lens
from labkit.widgets.sectors import fusion_steps
from tests.widgets.acting import click, press


def test_calibration_sets_forward_by_a_click_and_saves_a_profile(view):
    ring = lk.optics.MirrorRing(
        frame_px=(320, 240),
        centre_px=(160, 120),
        inner_px=40,
        outer_px=110,
        forward_deg=90,
        mirrored=True,
    )
    panel = widgets.calibration_panel(ring.wrap(view), ring.wrap(lk.panorama.turn(view, 70)))
    press(click(panel, "raw", 80, 120), "Save profile")
    unwrapped = lk.panorama.resize(load_lens("my-rig.toml").unwrap(ring.wrap(view)), view.shape)
    assert np.abs(unwrapped - view).mean() < 0.05
    assert "Saved" in panel.status.value
    panel.set(inner_px=45)
    assert "Saved" not in panel.wait().status.value


def test_students_functions_drive_the_panels(arena, view, walk, hallway):
    assert "+0.250, computed by your" in widgets.feature_panel(view, lambda *_: 0.25).status.value
    assert not widgets.following_panel(arena, steer=lambda *_: 0).result.run.arrived
    stuck = widgets.training_panel(walk, lambda weights, *_: (1.0, weights)).result[0]
    assert len(set(stuck.stumps.features)) == 1
    ours = fusion_steps(hallway)[1]
    theirs = widgets.fusion_panel(hallway, lambda p, q: p * q / (p * q).sum())
    theirs.set(query=0)
    assert theirs.wait().result[1][:3] == pytest.approx(ours[:3], abs=1e-6)


def test_the_camera_follows_a_click_but_not_off_the_map(arena):
    panel = widgets.view_panel(arena, lk.Pose(1 / 3, 1, -0.2))
    assert panel.status.value == "The camera is at (0.33 m, 1.00 m), with a heading of 0°."
    assert np.array_equal(click(panel, "map", 1.5, 1.1).result, arena.view(lk.Pose(1.5, 1.1, -0.2)))
    assert click(panel, "map", 3.02, 1.0).settings["x_m"] == 1.5


def test_the_tracking_panel_says_that_a_camera_has_frozen():
    world = lk.worlds.hallway()
    stored = lk.capture_grid(lk.SimulatedRig(world), world.places[:10])
    frozen = lk.Recording(stored.panoramas[[0] * 10], stored.poses)
    panel = lk.widgets.tracking_panel(lk.experiments.Scene(stored, frozen))
    panel.set(odometry=True, occlusion=0.0, fixed=True, frame=9)
    assert "the view does not show the moves" in panel.wait().status.value
    panel.close()
