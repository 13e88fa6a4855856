import subprocess
import sys

import numpy as np
import pytest

import labkit as lk
from labkit import corrupt
from labkit.panorama import as_panorama, resize, turn, turn_between, turned_views


def test_a_left_turn_is_a_positive_roll(view):
    assert turn(view, 40) == pytest.approx(np.roll(view, 40, axis=1), abs=1e-6)
    assert turn_between(view, np.roll(view, 40, axis=1)) == 40


def test_resampling_matches_a_brute_force_area_mean():
    rng = np.random.default_rng(0)
    for rows, columns, new_rows, new_columns in rng.integers(1, 14, (30, 4)):
        image, quarter = rng.random((rows, columns)), int(rng.integers(-9, 9))
        fine = np.kron(image, np.ones((new_rows, 4 * new_columns)))
        fine = np.roll(fine, quarter * new_columns, axis=1)
        expected = fine.reshape(new_rows, rows, new_columns, -1).mean(axis=(1, 3))
        got = turned_views(image, [quarter * 90 / columns], (new_rows, new_columns))[0]
        assert got == pytest.approx(expected, abs=1e-6)


def test_turning_before_shrinking_keeps_every_scan_direction_distinct(view):
    assert len(np.unique(turned_views(view, np.arange(-60, 61, 5), (7, 36)), axis=0)) == 25


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.zeros((4, 8, 3)), "grey"),
        (np.zeros((0, 8)), "grey"),
        ([[0, 1], [0]], "differ in size"),
        (np.full((4, 8), np.inf), "infinity"),
        (np.full((4, 8), 200.0), "scale it"),
    ],
)
def test_bad_pixels_are_refused_with_the_cause(pixels, cause):
    with pytest.raises(ValueError, match=cause):
        resize(pixels, (2, 2))


def test_eight_bit_greys_are_scaled():
    assert as_panorama(np.array([[0, 51, 255]], np.uint8))[0] == pytest.approx([0, 0.2, 1])


def test_a_recording_checks_its_poses(walk):
    with pytest.raises(ValueError, match="poses must have shape"):
        lk.Recording(walk.panoramas, walk.poses[1:])
    assert lk.Recording(walk.panoramas[:1], [(0, 0, 270)]).poses[0, 2] == -90


@pytest.mark.parametrize("kind", ["block", "four blocks", "band"])
@pytest.mark.parametrize("fraction", [0, 0.3, 0.8, 1])
def test_an_occluder_hides_its_share_and_nothing_else(view, kind, fraction):
    mask = corrupt.occluder(view.shape, fraction, kind, seed=3)
    covered = corrupt.occlude(view, fraction, kind, seed=3)
    assert mask.mean() == pytest.approx(fraction, abs=0.01)
    assert (covered != view).mean() == pytest.approx(fraction, abs=0.01)
    assert np.array_equal(covered[~mask], view[~mask])


def test_a_block_on_the_left_covers_the_left_of_the_image():
    assert corrupt.occluder((1, 8), 0.25, centre_deg=90)[0].nonzero()[0].tolist() == [1, 2]


def test_figures_walk_a_little_each_frame():
    now, soon, later = (corrupt.occluder((30, 360), 0.4, "figures", frame=k) for k in (0, 1, 20))
    assert 0 < np.mean(now != soon) < np.mean(now != later)


def test_noise_and_light_have_the_stated_size():
    grey = np.full((100, 360), 0.5)
    assert corrupt.add_noise(grey, 0.05).std() == pytest.approx(0.05, rel=0.02)
    assert corrupt.relight(grey, gain=1.5, shade=0.5)[0, [180, 0]] == pytest.approx(
        [0.75, 0.375], abs=1e-3
    )


def test_importing_labkit_loads_no_plotting_widget_or_device_library():
    heavy = {"matplotlib", "ipywidgets", "cv2", "serial", "roslibpy", "rosbags", "pandas"}
    code = f"import sys, labkit; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
