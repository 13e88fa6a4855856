import numpy as np
import pytest

import labkit as lk
from labkit.experiments.sites import reachable
from labkit.geometry import Bounds, Rectangle


def by_lines_of_sight(bounds, start_m, points_m):
    """A shortest way bends only at corners, so try every straight line from one to another."""
    zones = [Rectangle.around(np.array(zone.corners()), 1e-6) for zone in bounds.keep_out]
    corners_m = {corner for zone in zones for corner in zone.corners()}
    reached_m = [tuple(start_m)]
    for spot in reached_m:
        in_sight = {corner for corner in corners_m if bounds.allows(spot, corner)}
        reached_m += in_sight
        corners_m -= in_sight
    return [p for p in points_m.tolist() if any(bounds.allows(s, tuple(p)) for s in reached_m)]


def test_the_floor_of_random_mazes_is_what_lines_of_sight_reach():
    rng, walled_off = np.random.default_rng(0), 0
    for _ in range(30):
        # Whole numbers make walls that abut, touch at a corner or have no thickness.
        lows, sizes = rng.integers(-1, 10, (14, 2)), rng.permuted([[0, 6], [1, 4]] * 7, axis=1)
        zones = tuple(Rectangle(*box) for box in np.hstack([lows, lows + sizes]).tolist())
        bounds, points_m = Bounds(Rectangle(0, 0, 10, 10), zones), rng.integers(-1, 22, (60, 2)) / 2
        start_m = rng.uniform(0, 10, 2)
        found_m = reachable(bounds, [start_m], points_m).tolist()
        assert found_m == by_lines_of_sight(bounds, start_m, points_m)
        walled_off += 0 < len(found_m) < sum(bounds.allows(tuple(p)) for p in points_m)
    assert walled_off >= 10


def test_a_journey_that_starts_outside_the_building_is_refused():
    world = lk.worlds.hallway(0)
    recording = lk.capture_grid(lk.SimulatedRig(world), world.places[:4])
    with pytest.raises(ValueError, match="off the floor"):
        lk.experiments.journey(world, recording, 0, lk.Pose(1.0, 3.0))
