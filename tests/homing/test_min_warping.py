import math

import numpy as np
import pytest

from labkit.homing import _kernels, plain_search
from labkit.homing.min_warping import COARSE, FINE, Resolution, edges, peak_deg, scale_table

ODD = Resolution(columns=22, rows=8, scales=5)


@pytest.mark.parametrize("resolution", [ODD, COARSE, FINE])
def test_the_kernels_agree_with_numpy(resolution):
    rng = np.random.default_rng(resolution.columns)
    images = rng.random((2, 30, resolution.columns), dtype=np.float32)
    images[0, :, :5] = 0.5
    view, snapshot = (edges(image, (50, -30), resolution) for image in images)

    distances = plain_search.compare_columns(view, snapshot, 0.06)
    gaps = _kernels.compare_columns(view, snapshot, 0.06).astype(int) - distances
    assert np.abs(gaps).max() <= 1  # sums in another order may round the other way
    assert np.mean(gaps != 0) < 1e-3

    table = scale_table(resolution)
    totals = _kernels.sum_best_matches(distances, table)
    assert np.array_equal(totals, plain_search.sum_best_matches(distances, table))


def test_a_columns_distance_is_as_worked_by_hand():
    # The first band has d = 2 / 4, and the second d = 0, so D = 1 - (1/8 + 1) / 2 = 7/16.
    view = np.array([[1, 1, 0, 0], [2, 0, 0, 0]], dtype=np.float32).reshape(1, 2, 4, 1)
    snapshot = np.array([[1, 0, 1, 0], [2, 0, 0, 0]], dtype=np.float32).reshape(1, 2, 4, 1)
    assert _kernels.compare_columns(view, snapshot, 0.0).item() == round(255 * 7 / 16)


def test_the_scale_table_holds_what_real_landmarks_do():
    table, step_deg = scale_table(FINE), 360 / FINE.columns
    rng = np.random.default_rng(0)
    for x_m, y_m in rng.uniform([-2, 1], [3, 3], (50, 2)):  # home is at (1, 0)
        for side in 1, -1:
            here_deg = math.degrees(math.atan2(side * y_m, x_m))
            there_deg = math.degrees(math.atan2(side * y_m, x_m - 1))
            scale = table[round(here_deg / step_deg), round((there_deg - here_deg) / step_deg)]
            nearer = math.hypot(x_m, y_m) / math.hypot(x_m - 1, y_m)
            assert FINE.magnifications[scale] == pytest.approx(nearer, rel=0.2)
    assert table[10, -3] == table[-10, 3] == -1  # nothing moves toward the direction of travel


def test_magnifying_puts_an_edge_where_a_nearer_camera_sees_it():
    resolution = Resolution(columns=4, rows=64, scales=3, most_magnified=2)
    image = np.zeros((130, 4), dtype=np.float32)
    image[:60] = 1  # half a degree a row, so the edge is 20° up
    upward = edges(image, (50, -15), resolution).reshape(3, 64, 2, 4)[:, :, 0, 0]
    found_deg = 49 - upward.argmax(axis=1)
    assert found_deg.tolist() == [20, 20, round(math.degrees(math.atan(2 * math.tan(0.349))))]


@pytest.mark.parametrize("angle_deg", [-179.0, -3.0, 0.0, 47.0])
def test_a_peak_is_found_between_samples(angle_deg):
    scores = np.cos(np.radians(np.arange(0, 360, 10) - angle_deg))
    assert peak_deg(scores) == pytest.approx(angle_deg, abs=0.05)
