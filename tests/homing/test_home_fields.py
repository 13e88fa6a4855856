from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import labkit as lk
from labkit.experiments.home_fields import HomeField
from labkit.geometry import Bounds, Rectangle, bearing_deg

HALLWAY = lk.worlds.hallway()


def perfect_field():
    points_m = np.array([xy for xy in product(range(-2, 3), repeat=2) if any(xy)]) / 2
    room = Bounds(Rectangle(-5, -5, 5, 5))
    return HomeField(np.zeros(2), points_m, bearing_deg(-points_m), np.ones(24), 0.5, room)


def test_true_vectors_all_lead_home_and_reversed_ones_never_do():
    field = perfect_field()
    assert (field.median_error_deg, field.return_ratio, field.catchment_m2) == (0, 1, 6)
    backward = replace(field, headings_deg=field.headings_deg + 180)
    assert (backward.median_error_deg, backward.return_ratio) == (180, 0)


def test_a_walk_does_not_pass_through_a_zone():
    field = perfect_field()
    walled = replace(field, bounds=Bounds(field.bounds.workspace, (Rectangle(0.7, -2, 0.8, 2),)))
    assert np.array_equal(walled.returns, field.points_m[:, 0] < 0.7)


def test_a_recorded_grid_gives_the_field_that_its_world_gives():
    simulated = lk.experiments.home_field(HALLWAY, (2, 1.25), 0.4, 0.2, max_tilt_deg=0)
    places = np.vstack([simulated.points_m, [(2, 1.25), (3, 1.25)]])
    grid = lk.capture_grid(lk.SimulatedRig(HALLWAY), places, heading_deg=70)
    recorded = lk.experiments.home_field(grid, (2.03, 1.22), 0.4, max_tilt_deg=0)
    assert np.array_equal(recorded.points_m, simulated.points_m)
    for field in simulated, recorded:
        assert len(field.points_m) == 12
        assert field.median_error_deg < 3
        assert field.catchment_m2 == pytest.approx(12 * 0.2**2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (((2, 0.3),), "keep-out zone"),
        (((2, 3),), "off the floor"),
        (((6.1, 4),), "off the floor"),
        (((2, 1), 0.05), "widen it"),
        (((2, 1), 50, 0.001), "widen spacing_m"),
        ((7,), "x and y"),
    ],
)
def test_a_field_that_cannot_be_made_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        lk.experiments.home_field(HALLWAY, *arguments)


def indoors(points_m):
    """Whether points lie within the hallway's two corridors or its lobby."""
    x, y = np.transpose(points_m)
    return ((y > 0.3) & (y < 2.2)) | ((x > 3.8) & ((y < 2.2) | (x < 5.7)))


def test_a_field_keeps_the_floor_round_a_corner_and_nothing_beyond_a_wall():
    field = lk.experiments.home_field(HALLWAY, (3.5, 1.9), 1, 0.4, method="landmark-vector")
    circle_m = [
        (3.5 + 0.4 * i, 1.9 + 0.4 * j)
        for i, j in product(range(-2, 3), repeat=2)
        if 0 < np.hypot(i, j) <= 2.5
    ]
    assert field.points_m == pytest.approx(np.array(circle_m)[indoors(circle_m)])


def test_the_fields_of_a_route_model_stay_indoors_too():
    rig, route = lk.SimulatedRig(HALLWAY), HALLWAY.routes["main"]
    model = lk.train(lk.capture_route(rig, route, spacing_m=2), "perfect-memory")
    for field in (
        lk.experiments.heading_field(rig, model, route, spacing_m=1.5),
        lk.experiments.catchment(rig, model, route, spacing_m=1.5, max_steps=1),
    ):
        assert len(field.points_m) > 4
        assert indoors(field.points_m).all()


def test_most_next_frames_of_a_real_drive_lie_straight_ahead(data):
    data("campus")
    views = lk.datasets.campus("D").panoramas[::-1]
    vectors = [lk.home_vector(*views[k : k + 2], (45, -45)) for k in range(0, len(views) - 1, 4)]
    assert np.mean([abs(vector.bearing_deg) < 20 for vector in vectors]) >= 0.8
