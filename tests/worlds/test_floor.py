"""Where a robot can go, in rooms that can be worked out by hand, and in the generated worlds."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial import KDTree

import labkit as lk
from labkit.experiments.sites import Site
from labkit.geometry import Polyline, Rectangle
from labkit.worlds import Mesh, Robot, World, block, column
from labkit.worlds.shapes import join, sheet

KINDS = lk.worlds.meadow, lk.worlds.wood, lk.worlds.yard, lk.worlds.rooms


def two_rooms(robot, **things):
    """6 × 4 m, with a wall of no thickness at x = 3, whose doorway is from y = 1.7 to 2.3."""
    walls = [sheet([3, y_m, 0], [0, 1.7, 0], [0, 0, 2], 0.5) for y_m in (0, 2.3)]
    things = {"floor": sheet([0, 0, 0], [6, 0, 0], [0, 4, 0], 0.5), "wall": join(walls)} | things
    return World("rooms", things, Rectangle(-1, -1, 7, 5), robot=robot, ground_m=-1)


def walkable(world, route_m):
    return all(world.bounds.allows(*leg) for leg in pairwise(map(tuple, route_m)))


def test_a_wall_stops_the_robot_a_radius_away_and_the_doorway_lets_it_through():
    allows = two_rooms(Robot(0.2)).bounds.allows
    assert allows((1, 2), (5, 2))
    assert not allows((1, 1), (5, 1))
    assert (allows((2.69, 1)), allows((2.81, 1))) == (True, False)
    assert (allows((0.31, 1)), allows((0.14, 1))) == (True, False)  # the floor's edge


def test_a_doorway_that_is_too_narrow_leaves_the_room_in_which_the_routes_are():
    for here, there in ((1, 2), (5, 2)), ((5, 2), (1, 2)):
        bounds = replace(two_rooms(Robot(0.31)), places=np.array([here])).bounds
        assert (bounds.allows(here), bounds.allows(there)) == (True, False)
    parted = replace(two_rooms(Robot(0.31)), places=np.array([(1, 2), (5, 2)]))
    assert all(walkable(parted, route_m) for route_m in parted.planned().routes.values())
    with pytest.raises(ValueError, match="block every way"):
        parted.floor.route([(1, 2), (5, 2)])


@pytest.mark.parametrize(("height_m", "passes"), [(0.6, True), (0.8, False)])
def test_a_low_robot_goes_under_a_table(height_m, passes):
    top = sheet([1, 0.5, 0.7], [1, 0, 0], [0, 1, 0], 0.5)
    assert two_rooms(Robot(0.15, height_m), top=top).bounds.allows((0.5, 1), (2.5, 1)) == passes


@pytest.mark.parametrize(
    ("thing", "passes"),
    [
        (block(1.5, 1, 1, 0.08), True),  # a rug
        (block(1.5, 1, 1, 0.12), False),  # a step
        (column(1.5, 1, 0.001, 1), False),  # a wire, far thinner than a cell
        (block(1.5, 1, 1.6, 2), False),  # a cupboard, with floor inside it
    ],
)
def test_what_stands_higher_than_a_bump_stops_it(thing, passes):
    assert two_rooms(Robot(0.15, 0.5), thing=thing).bounds.allows((1.5, 1)) == passes


def test_a_hole_stops_it_but_a_crack_does_not():
    for gap_m, passes in (0.05, True), (0.3, False):
        halves = [sheet([x_m, 0, 0], [1.5, 0, 0], [0, 4, 0], 0.5) for x_m in (0, 1.5 + gap_m)]
        world = two_rooms(Robot(), floor=join(halves))
        assert world.bounds.allows((1, 1), (2.5, 1)) == passes


def test_the_floor_follows_an_edit():
    world = two_rooms(Robot()).added("crate", block(1, 1, 0.4, 1))
    assert not world.bounds.allows((1, 1))
    assert world.moved("crate", dy_m=2).bounds.allows((1, 1))


@pytest.mark.parametrize("seed", range(5))
def test_free_spots_are_a_radius_from_every_point_that_could_touch_the_robot(seed):
    rng = np.random.default_rng(seed)
    shards = rng.uniform([0, 0, -0.2], [6, 4, 1], (12, 1, 3)) + rng.normal(0, 0.3, (12, 3, 3))
    spots = rng.uniform([0.4, 0.4], [5.6, 3.6], (600, 2))
    world = World("shards", {"all": Mesh(shards, np.ones(12))}, Rectangle(0, 0, 6, 4))
    world = replace(world, robot=Robot(0.2, 0.5), places=spots)
    points = (rng.dirichlet(np.ones(3) / 2, 20_000) @ shards).reshape(-1, 3)
    gaps_m = KDTree(points[(points[:, 2] > 0.1) & (points[:, 2] < 0.5), :2]).query(spots)[0]
    free = np.array([world.bounds.allows(tuple(spot)) for spot in spots])
    assert gaps_m[free].min() > 0.18  # a cell's diagonal is a little longer than its side
    assert gaps_m[~free].max() < 0.33


def test_a_planned_route_goes_through_the_middle_of_the_doorway():
    world = two_rooms(Robot(0.2))
    route_m = world.floor.route([(1, 0.8), (5, 0.8)])
    assert route_m[[0, -1]] == pytest.approx(np.array([(1, 0.8), (5, 0.8)]))
    assert Polyline(route_m).nearest((3, 2))[0] < 0.06
    assert Polyline(route_m).length_m < 1.25 * 2 * np.hypot(2, 1.2)
    assert walkable(world, route_m)
    assert walkable(world, [(1, 1), *world.bounds.detour((1, 1), (5, 1)), (5, 1)])
    with pytest.raises(ValueError, match=r"cannot stand at \(3, 1\)"):
        world.floor.route([(1, 1), (3, 1)])


def test_a_run_ends_at_a_wall():
    class Onward:
        def reset(self):
            pass

        def act(self, panorama, odometry):
            return lk.Action(step_m=0.7)  # enough to leap the wall and the room beside it

    run = lk.navigate(lk.SimulatedRig(two_rooms(Robot())), Onward(), lk.Pose(1.95, 1))
    assert (run.ended, run.path_m[-1, 0]) == ("out of bounds", pytest.approx(2.65))


def test_the_map_shows_the_world_from_above_with_no_ceiling():
    roof = sheet([0, 0, 2], [6, 0, 0], [0, 4, 0], 0.9)
    mat = sheet([0, 3, 0.01], [1, 0, 0], [0, 1, 0], 0.0)
    world = two_rooms(Robot(), roof=roof, mat=mat)
    rows, columns = np.nonzero(world.from_above() == 0)
    assert (columns.mean() / 75 - 1, 5 - rows.mean() / 75) == pytest.approx((0.5, 3.5), abs=0.02)
    assert world.from_above().max() == 0.5
    assert lk.plots.world(world).images[0].get_extent() == [-1, 7, -1, 5]


def test_a_world_with_no_robot_or_no_room_says_so(arena):
    with pytest.raises(ValueError, match="has no robot"):
        arena.planned()
    with pytest.raises(ValueError, match="has room for Robot"):
        two_rooms(Robot(3)).planned()


@pytest.mark.parametrize("make", KINDS)
@pytest.mark.parametrize("seed", [0, 100, 12345])
def test_a_generated_world_has_long_clear_routes_and_is_a_function_of_its_seed(make, seed):
    world = make(seed)
    assert len(world.routes) == 4
    assert Polyline(world.routes["main"]).length_m > 5
    assert all(walkable(world, route_m) for route_m in world.routes.values())
    assert len(world.places) > 10
    assert all(world.bounds.allows(tuple(place)) for place in world.places)
    pose = lk.Pose(*world.places[0])
    assert np.array_equal(world.view(pose), Site(world.name).world.view(pose))
    assert not np.array_equal(world.view(pose), make(seed + 1).view(pose))


@pytest.mark.parametrize("load", [lk.datasets.house, lk.datasets.courtyard])
def test_the_scans_routes_and_places_are_on_their_floors(load):
    world = load()
    assert len(world.routes) == 6
    assert all(walkable(world, route_m) for route_m in world.routes.values())
    # Independently of the grid: no corner at the robot's height comes within its radius.
    corners, robot = world.mesh.triangles.reshape(-1, 3), world.robot
    in_the_way = corners[(corners[:, 2] > robot.height_m / 5) & (corners[:, 2] < robot.height_m)]
    spots_m = np.vstack([world.places, *world.routes.values()])
    assert KDTree(in_the_way[:, :2]).query(spots_m)[0].min() > robot.radius_m
    assert len(world.places) > 100
    assert world.view(lk.Pose(*world.places[50])).std() > 0.05


def test_the_houses_sunken_room_and_its_beds_are_not_floor():
    allows = lk.datasets.house().bounds.allows
    assert [allows(spot) for spot in [(7.5, -6.5), (0.7, -2.2), (13.7, -7.7)]] == [
        True,
        False,
        False,
    ]
