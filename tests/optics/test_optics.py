from dataclasses import replace

import numpy as np
import pytest

from labkit.io.images import read_still
from labkit.optics import (
    DualFisheye,
    Equirectangular,
    MirrorRing,
    Strip,
    find_ring,
    settle_handedness,
)
from labkit.panorama import azimuths_deg, resize, turn

RING = MirrorRing(frame_px=(640, 480), centre_px=(335, 228), inner_px=70, outer_px=220)


def spot_at(shape, row, column):
    frame = np.zeros(shape, np.float32)
    frame[row - 3 : row + 4, column - 3 : column + 4] = 1
    return frame


@pytest.mark.parametrize(
    ("lens", "frame", "left_deg"),
    [
        (RING, spot_at((480, 640), 228, 185), 90),
        (replace(RING, mirrored=True), spot_at((480, 640), 228, 185), -90),
        (replace(RING, forward_deg=90), spot_at((480, 640), 78, 335), -90),
        (Equirectangular(), spot_at((360, 720), 170, 180), 90),
        (Equirectangular(forward_deg=30), spot_at((360, 720), 170, 180), 60),
        (Strip(forward_deg=30, mirrored=True), spot_at((90, 720), 40, 180), -60),
        (DualFisheye(field_deg=180), spot_at((360, 720), 180, 90), 45),
        (DualFisheye(field_deg=180), spot_at((360, 720), 180, 630), 135),
    ],
)
def test_a_spot_unwraps_to_its_direction(lens, frame, left_deg):
    brightness = lens.unwrap(frame).sum(axis=0)
    assert np.average(azimuths_deg(360), weights=brightness) == pytest.approx(left_deg, abs=1)


@pytest.mark.parametrize(
    "changes", [{}, {"mirrored": True, "forward_deg": -50, "sky_inside": True}]
)
def test_unwrapping_undoes_wrapping(view, changes):
    ring = replace(RING, **changes)
    assert np.abs(resize(ring.unwrap(ring.wrap(view)), view.shape) - view).mean() < 0.02


def test_a_ring_refuses_frames_of_another_size():
    with pytest.raises(ValueError, match="calibrated on frames of"):
        RING.unwrap(np.zeros((720, 1280)))


@pytest.mark.parametrize("mirrored", [False, True])
def test_calibration_recovers_a_simulated_ring_and_its_handedness(view, mirrored):
    true = replace(RING, mirrored=mirrored)
    found = settle_handedness(
        find_ring(true.wrap(view)), true.wrap(view), true.wrap(turn(view, 80))
    )
    assert (*found.centre_px, found.inner_px, found.outer_px) == pytest.approx(
        (335, 228, 70, 220), abs=3
    )
    assert found.mirrored == mirrored
    with pytest.raises(ValueError, match="settles nothing"):
        settle_handedness(found, true.wrap(view), true.wrap(view))


@pytest.mark.parametrize("scale", [0.5, 0.75, 1.5])
def test_the_radii_are_found_whatever_the_view_and_size(walk, scale):
    size, centre = (round(640 * scale), round(480 * scale)), (333 * scale, 235 * scale)
    true = MirrorRing(frame_px=size, centre_px=centre, inner_px=80 * scale, outer_px=226 * scale)
    for view in walk.panoramas[::20]:
        found = find_ring(true.wrap(view))
        assert (found.inner_px, found.outer_px) == pytest.approx((80 * scale, 226 * scale), abs=4)


def test_the_ring_is_found_in_a_real_photograph(data):
    found = find_ring(read_still(data("mirror-camera/example.jpg")).pixels)
    assert np.hypot(*np.subtract(found.centre_px, (982, 554))) <= 20
    assert (found.inner_px, found.outer_px) == pytest.approx((235, 600), abs=40)
