"""Shadows, the sky, the camera and textures, in scenes that can be worked out by hand."""

import pickle
from dataclasses import replace

import numba
import numpy as np
import pytest

import labkit as lk
from labkit.geometry import Rectangle
from labkit.panorama import azimuths_deg, elevations_deg, resize
from labkit.worlds import Daylight, Mesh, World, block, rendering
from labkit.worlds.rays import Stage
from labkit.worlds.shapes import sheet

AREA = Rectangle(-5, -5, 5, 5)
EYE = {"eye_height_m": 1.0, "elevation_deg": (60, -60), "shape": (120, 360)}
FLOOR = sheet([-50, -50, 0], [100, 0, 0], [0, 100, 0], 0.4)
HERE = lk.Pose(0, 0)


@pytest.fixture(params=["rasteriser", "Embree"])
def _either_way(request, monkeypatch):
    monkeypatch.setattr(rendering, "_MOST_RASTERISED", -1 if request.param == "Embree" else 10**9)


def rays(world):
    up = np.radians(elevations_deg(world.shape[0], world.elevation_deg))[:, None]
    left = np.radians(azimuths_deg(world.shape[1]))
    return np.dstack([np.cos(up) * np.cos(left), np.cos(up) * np.sin(left), np.sin(up) + 0 * left])


def meets_box(origins, directions, low, high):
    """The slab test."""
    with np.errstate(divide="ignore"):
        ends = np.array([(low - origins) / directions, (high - origins) / directions])
    return np.maximum(ends.min(axis=0).max(axis=-1), 0) < ends.max(axis=0).min(axis=-1)


@pytest.mark.usefixtures("_either_way")
@pytest.mark.parametrize(("sun_deg", "height_deg"), [(0, 45), (70, 30), (-100, 20)])
def test_a_blocks_shadow_lies_where_geometry_says_and_is_as_dark(sun_deg, height_deg):
    world = World("block", {"block": block(2, 0.5, 1, 1.5)}, AREA, FLOOR, **EYE)
    view, ray = world.in_daylight(sun_deg, height_deg).view(HERE), rays(world)
    eye, box = np.array([0, 0, 1]), (np.array([1.5, 0, 0]), np.array([2.5, 1, 1.5]))
    heading, height = np.radians([sun_deg, height_deg])
    to_sun = np.array([np.cos(heading), np.sin(heading), np.tan(height)])
    floor = (ray[..., 2] < -0.1) & ~meets_box(eye, ray, *box)
    shadow = meets_box(eye - ray / ray[..., 2:], to_sun, *box)

    sunny, shaded = view[floor & ~shadow], view[floor & shadow]
    assert len(shaded) > 50
    assert sunny.mean() / shaded.mean() == pytest.approx(np.sqrt(1 + 5 * np.sin(height)), rel=0.02)
    halfway = (sunny.mean() + shaded.mean()) / 2
    assert (sunny < halfway).sum() + (shaded > halfway).sum() <= 2  # on the very edge


def test_a_wall_is_bright_only_while_the_sun_faces_it_and_a_roof_leaks_no_light():
    room = World("room", {"box": block(0, 0, 4, 2, 0.5)}, AREA, FLOOR, **EYE)
    inside = [room.in_daylight(sun_deg, 40).view(HERE) for sun_deg in (20, None)]
    assert np.abs(np.subtract(*inside)).max() < 0.08  # the two views' noise

    outside = lk.Pose(-4, 0)
    front, back = (room.in_daylight(sun_deg, 60).view(outside) for sun_deg in (180, 0))
    # A wall has 0.75 from the sky and the ground, and 5 cos 60° from the sun. The floor behind the
    # camera is sunny in both views, and so undoes the exposure.
    walls = [view[50:70, 170:190].mean() / view[100:, :20].mean() for view in (front, back)]
    assert walls[0] / walls[1] == pytest.approx(np.sqrt(3.25 / 0.75), rel=0.02)


def test_the_glare_is_centred_on_the_sun_and_stays_there_as_the_camera_turns():
    world = World("empty", {}, AREA, **EYE).in_daylight(50, 35)
    for heading_deg in 0, -100:
        rows, columns = np.nonzero(world.view(lk.Pose(3, 1, heading_deg)) == 1)
        assert azimuths_deg(360)[columns].mean() == pytest.approx(50 - heading_deg, abs=1)
        assert 59.5 - rows.mean() == pytest.approx(35, abs=1)


def test_an_overcast_sky_has_no_glare_and_casts_no_shadow():
    white = replace(FLOOR, greys=np.ones(2))
    view = (
        World("tower", {"it": block(0, 9, 1, 8)}, AREA, white, **EYE).in_daylight(None).view(HERE)
    )
    assert view.max() < 1
    assert view.mean() == pytest.approx(0.5, abs=0.001)
    assert view[75:].std() == pytest.approx(0.01, rel=0.05)  # only 2,500 photons' shot noise


def test_clouds_follow_their_seed_and_are_too_far_to_move():
    empty = World("empty", {}, AREA, **EYE)
    sky = lambda clouds, x_m: empty.in_daylight(None, 0, clouds).view(lk.Pose(x_m, 0))[:55]  # noqa: E731
    assert np.array_equal(sky(1, 0), sky(1, 0))
    assert 0.012 < (sky(1, 0) - sky(1, 4)).std() < 0.016  # two draws of noise
    assert (sky(1, 0) - sky(2, 0)).std() > 0.04


def test_the_ground_is_textured_only_in_daylight():
    empty = World("empty", {}, AREA, **EYE)
    assert np.ptp(empty.view(HERE)[70:]) == 0
    assert resize(empty.in_daylight(0, 60).view(HERE)[90:], (6, 72)).std() > 0.01


@pytest.mark.usefixtures("_either_way")
def test_a_texture_stands_upright_and_unmirrored_on_a_wall():
    picture = np.kron([[0.2, 0.4], [0.6, 1.0]], np.ones((32, 32)))
    wall = sheet([0, 2, 0], [2, 0, 0], [0, 0, 2], 1.0).textured(picture, size_m=2)
    view = World("wall", {"wall": wall}, AREA, **EYE).view(lk.Pose(1, 0, 90))
    assert view[np.ix_([46, 74], [166, 194])] == pytest.approx(np.array([[0.2, 0.4], [0.6, 1]]))
    assert wall.greys.mean() == pytest.approx(0.55, abs=0.1)


@pytest.mark.usefixtures("_either_way")
def test_far_texture_is_filtered_and_near_texture_is_sharp():
    squares = np.kron(np.indices((8, 8)).sum(axis=0) % 2, np.ones((16, 16)))
    floor = replace(FLOOR, greys=np.ones(2)).textured(squares, size_m=0.8)
    world = World("squares", {}, AREA, floor, **EYE)
    view = world.view(lk.Pose(0.03, 0.01, 7))
    assert view[62:66] == pytest.approx(0.5, abs=0.03)  # 10 to 23 m away, where a sample is 0 or 1
    assert view[110:].std() > 0.35
    # A real pixel takes the mean over its area, as that of 64 small ones does.
    fine = replace(world, shape=(960, 2880)).view(lk.Pose(0.03, 0.01, 7))
    assert np.abs(view - resize(fine, (120, 360)))[62:].mean() < 0.04


@pytest.mark.parametrize("seed", range(3))
def test_embree_sees_what_the_rasteriser_does(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    mesh = Mesh(rng.uniform([-3, -3, -1], [3, 3, 3], (30, 3, 3)), rng.random(30))
    world, pose = World("shards", {"all": mesh}, AREA, **EYE), lk.Pose(*rng.uniform(-1, 1, 3))
    rasterised = world.view(pose)
    monkeypatch.setattr(rendering, "_MOST_RASTERISED", 0)
    assert (np.abs(world.view(pose) - rasterised) > 1e-6).sum() <= 3


@pytest.mark.usefixtures("_either_way")
def test_a_site_in_a_maps_coordinates_looks_the_same():
    mesh = (block(2, 0.5, 1, 1.5) + FLOOR).textured(np.random.default_rng(0).random((16, 16)))
    near, far = (
        World("site", {"all": mesh.moved(x_m, y_m)}, AREA, **EYE).in_daylight(30).view(pose)
        for x_m, y_m, pose in [(0, 0, HERE), (5e5, 4e6, lk.Pose(5e5, 4e6))]
    )
    assert (near - far).std() < 0.016  # two draws of noise


def test_a_view_is_the_same_on_any_number_of_threads_and_after_pickling(monkeypatch):
    world, views = lk.worlds.yard(3), []
    for threads in 1, 2, 3:
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        views.append(world.view(lk.Pose(3, 3, 10)))
    views.append(pickle.loads(pickle.dumps(world)).view(lk.Pose(3, 3, 10)))
    assert all(np.array_equal(view, views[0]) for view in views)


@pytest.mark.parametrize(
    "light", [(40, 25, 2), {"sun_deg": 40, "sun_height_deg": 25, "clouds": 2}, Daylight(40, 25, 2)]
)
def test_the_condition_shows_what_the_copy_does(arena, light):
    conditions = lk.Conditions(daylight=light)
    rig = lk.ChangedRig(lk.SimulatedRig(arena), eval(f"lk.{conditions!r}"))
    rig.move_to(lk.Pose(1.5, 1, 30))
    assert np.array_equal(rig.grab(), arena.in_daylight(40, 25, 2).view(lk.Pose(1.5, 1, 30)))
    assert arena.daylight is None


def test_the_sun_rises_in_the_east_and_sets_in_the_west():
    assert Daylight.of(6).to_sun == pytest.approx([1, 0, 0])
    assert Daylight.of(12).to_sun == pytest.approx([0, -0.5, 0.866], abs=1e-3)
    assert Daylight.of(18).to_sun == pytest.approx([-1, 0, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("light", "cause"),
    [("dusk", "'evening'"), (90, "hour"), ((0, -5), "sun_height_deg"), ((0, 5, 0.5), "clouds")],
)
def test_an_impossible_daylight_is_refused(light, cause):
    with pytest.raises(ValueError, match=cause):
        lk.Conditions(daylight=light)


def test_pictures_cannot_be_given_another_daylight(walk):
    with pytest.raises(ValueError, match="simulated world"):
        lk.experiments.sight(walk, daylight="noon")


def test_a_capture_in_one_daylight_is_not_resumed_in_another(arena):
    worlds = arena, arena.in_daylight(0), arena.in_daylight(90)
    assert len({lk.SimulatedRig(world).identity["world"] for world in worlds}) == 3


def test_a_lamp_lights_what_it_can_reach_by_the_inverse_square():
    shelf = sheet([-9, 0.5, 1.5], [18, 0, 0], [0, 9, 0], 0.4)  # it shades the floor beyond y = 2
    ceiling = sheet([-9, -9, 3], [18, 0, 0], [0, 18, 0], 0.4)  # it is behind the lamp
    stage = Stage(FLOOR + shelf + ceiling, ground_m=0, ground_grey=0.5)
    above = np.array([[0, 0, 1], [2, 0, 1], [0, 3, 1]], dtype=float)
    down = np.tile(np.float32([0, 0, -1]), (3, 1))
    unlit, lit = (
        stage.seen(above, down, 0.01, Daylight(None, lamps_m=lamps)) for lamps in ([], [(0, 0, 2)])
    )
    as_suns = (lit - unlit) / (5 * 0.4**2)
    assert as_suns == pytest.approx([1 / 4, np.sqrt(0.5) / 8, 0], abs=0.003)
