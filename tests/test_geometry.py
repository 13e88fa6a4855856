import numpy as np
import pytest

from labkit.geometry import (
    Bounds,
    Polyline,
    Pose,
    Rectangle,
    travel_headings_deg,
    wrap_deg,
    yaw_deg,
)


def test_angles_wrap_into_a_half_open_range():
    assert wrap_deg(np.array([180, -180, 190, 725.0])).tolist() == [-180, -180, -170, 5]
    assert wrap_deg(np.nextafter(-180, -181)) < 180


def test_left_of_north_is_west():
    assert Pose(1, 1, 90).moved(forward_m=2, left_m=1).xy_m == pytest.approx((0, 3))


def test_a_path_is_addressed_by_distance():
    path = Polyline([(0, 0), (3, 0), (3, 0), (3, 4)])
    assert path.length_m == 7
    assert path.pose_at(4) == Pose(3, 1, 90)
    assert path.pose_at(7).heading_deg == 90
    assert path.nearest((5, 2)) == (2, 5)


def test_travel_headings_outlast_jitter():
    jitter = np.random.default_rng(0).normal(0, 0.005, (200, 2))
    points = np.linspace((0, 0), (0, 2), 200) + jitter
    assert travel_headings_deg(points, 0.2) == pytest.approx(90, abs=5)


def test_yaw_agrees_with_scipy():
    from scipy.spatial.transform import Rotation

    turned = Rotation.from_euler("ZYX", [125, 10, -5], degrees=True)
    assert yaw_deg(*turned.as_quat()) == pytest.approx(125)


def test_meeting_a_zone_agrees_with_fine_sampling():
    zone = Rectangle(0.3, 0.4, 0.6, 0.5)
    for start, end in np.random.default_rng(0).random((200, 2, 2)):
        sampled = any(zone.contains(*point) for point in np.linspace(start, end, 2000))
        assert zone.meets(tuple(start), tuple(end)) == sampled


def test_a_detour_goes_round_the_open_end_of_a_wall():
    bounds = Bounds(Rectangle(0, 0, 3, 3), (Rectangle(1, 0, 2, 2),))
    corners = bounds.detour((0.5, 0.5), (2.5, 0.5))
    assert np.array(corners) == pytest.approx(np.array([(0.97, 2.03), (2.03, 2.03)]))
    with pytest.raises(ValueError, match="block every way"):
        Bounds(Rectangle(0, 0, 3, 2), bounds.keep_out).detour((0.5, 0.5), (2.5, 0.5))


@pytest.mark.parametrize("points", [[(0, 0)], [(1, 1), (1, 1)], [(0, 0), (np.nan, 1)], [1, 2, 3]])
def test_a_useless_route_is_refused(points):
    with pytest.raises(ValueError, match="route"):
        Polyline(points)
