import numpy as np
import pytest

import labkit as lk
from labkit.geometry import Rectangle
from labkit.panorama import azimuths_deg
from labkit.worlds import Mesh, World, column


def ray_cast(world, pose):
    """Every ray against every triangle, by solving for barycentric coordinates."""
    rows, columns = world.shape
    edges = np.linspace(*world.elevation_deg, rows + 1)
    image = np.empty(world.shape)
    a, b, c = world.mesh.triangles.transpose(1, 0, 2)
    for row, up in enumerate(np.radians(edges[:-1] + edges[1:]) / 2):
        for col, left in enumerate(np.radians(azimuths_deg(columns) + pose.heading_deg)):
            ray = np.array([np.cos(left), np.sin(left), np.tan(up)])
            system = np.stack([b - a, c - a, np.broadcast_to(-ray, a.shape)], axis=2)
            eye = np.array([*pose.xy_m, world.eye_height_m])
            u, v, t = np.linalg.solve(system, (eye - a)[..., None])[..., 0].T
            t[(u < 0) | (v < 0) | (u + v > 1) | (t <= 0)] = np.inf
            backdrop = world.sky_grey if up > 0 else world.ground_grey
            image[row, col] = world.mesh.greys[t.argmin()] if t.min() < np.inf else backdrop
    return image


@pytest.mark.parametrize("seed", range(4))
def test_the_renderer_agrees_with_brute_force_ray_casting(seed):
    rng = np.random.default_rng(seed)
    mesh = Mesh(rng.uniform([-2, -2, 0], [2, 2, 2], (12, 3, 3)), rng.random(12))
    eye = {"eye_height_m": 0.8, "elevation_deg": (80, -70), "shape": (14, 41)}
    world = World("shards", {"all": mesh}, Rectangle(-2, -2, 2, 2), **eye)
    pose = lk.Pose(*rng.uniform(-1, 1, 3) * [1, 1, 180])
    assert world.view(pose) == pytest.approx(ray_cast(world, pose), abs=1e-6)


def test_a_pole_on_the_left_shows_on_the_left():
    world = World("pole", {"pole": column(0, 1, 0.05, 2)}, Rectangle(-2, -2, 2, 2))
    assert np.flatnonzero(world.view(lk.Pose(0, 0, 0))[30] < 1).mean() == pytest.approx(89.5)


class NeverTurn:
    def scores(self, panorama, offsets_deg):
        return -np.abs(offsets_deg)


@pytest.mark.parametrize("seed", range(10))
def test_the_arena_hides_its_goal_and_defeats_an_agent_that_never_turns(seed):
    world = lk.worlds.arena(seed)
    route = world.routes["main"]
    start, flagged = lk.Pose(*route[0]), world.added("flag", column(*route[-1], 0.03, 0.3, 0.0))
    assert np.array_equal(flagged.view(start), world.view(start))
    assert all(world.bounds.allows(tuple(point)) for point in route)
    assert not lk.follow(lk.SimulatedRig(world), NeverTurn(), route).arrived


def test_one_seed_gives_one_world(arena, view):
    assert np.array_equal(lk.worlds.arena(0).view(lk.Pose(1.5, 1)), view)
    assert not np.array_equal(lk.worlds.arena(1).view(lk.Pose(1.5, 1)), view)


def test_the_hallway_has_41_reachable_places_in_three_modules():
    world = lk.worlds.hallway(3)
    assert np.bincount(world.modules).tolist() == [16, 9, 16]
    assert all(world.bounds.allows(tuple(place)) for place in world.places)


def test_editing_returns_a_changed_copy(arena, view):
    pose, centre = lk.Pose(1.5, 1), tuple(arena.objects["screen"].triangles.mean(axis=(0, 1))[:2])
    assert arena.without("screen").bounds.allows(centre)
    assert not arena.bounds.allows(centre)
    there = arena.moved("screen", 0.25, 0)
    assert not np.array_equal(there.view(pose), view)
    assert np.array_equal(there.moved("screen", -0.25, 0).view(pose), view)
    with pytest.raises(ValueError, match="screen"):
        arena.without("unicorn")
