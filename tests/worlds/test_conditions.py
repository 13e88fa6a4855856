from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import labkit as lk
from labkit.geometry import Rectangle
from labkit.worlds import Mesh, World, column

PLAIN = World("plain", {}, Rectangle(-5, -5, 5, 5), elevation_deg=(45, -45), shape=(90, 360))
HERE = lk.Pose(1.5, 1.0, 30)


class OwnRig:
    """It gives pictures and nothing more, so its views can only be warped."""

    def __init__(self, world, knows_its_span=True):
        self._world = world
        self.elevation_deg = world.elevation_deg if knows_its_span else None

    def move_to(self, pose):
        self._pose = pose

    def grab(self):
        return self._world.view(self._pose)


def under(rig, **changes):
    return lk.ChangedRig(rig, lk.Conditions(**changes))


def seen(rig, pose=HERE):
    rig.move_to(pose)
    return rig.grab()


def horizon_deg(view):
    """The elevation of the horizon ahead, to the left, behind and to the right."""
    ground_rows = ((1 - view[:, [180, 90, 0, 270]]) / 0.5).sum(axis=0)
    return ground_rows - 45


@pytest.mark.parametrize(
    ("tilt", "expected_deg"),
    [({"pitch_deg": 10}, [-10, 0, 10, 0]), ({"roll_deg": 20}, [0, -20, 0, 20])],
)
def test_raising_one_side_of_the_camera_lowers_the_horizon_there(tilt, expected_deg):
    for rig in lk.SimulatedRig(PLAIN), OwnRig(PLAIN):
        view = seen(under(rig, **tilt))
        assert horizon_deg(view) == pytest.approx(expected_deg, abs=0.5)


def test_a_tilted_camera_sees_what_a_level_one_sees_in_a_tilted_world():
    """The post's top is out of a level camera's view, so only true rendering shows it."""
    post = column(1, 0.2, 0.3, 1.6, grey=0.1).moved(dz_m=10)
    aloft = replace(PLAIN, objects={"post": post}, eye_height_m=10.2, ground_grey=1.0)
    eye = np.array([0, 0, aloft.eye_height_m])
    camera = Rotation.from_euler("YX", [-20, 15], degrees=True).as_matrix()
    leaning = Mesh((post.triangles - eye) @ camera + eye, post.greys)
    expected = replace(aloft, objects={"post": leaning}).view(lk.Pose(0, 0))

    rendered, warped = (
        seen(under(rig, pitch_deg=20, roll_deg=15), lk.Pose(0, 0))
        for rig in (lk.SimulatedRig(aloft), OwnRig(aloft))
    )
    assert np.abs(rendered - expected).mean() < 0.003 < np.abs(warped - expected).mean()


@pytest.mark.parametrize("kind", [lk.SimulatedRig, OwnRig])
def test_the_sun_stays_put_as_the_camera_turns(kind):
    rig = under(kind(PLAIN), shade=0.7, sun_deg=90)
    facing_sun, facing_away = (seen(rig, lk.Pose(0, 0, h))[0] for h in (90, -90))
    assert (facing_sun[180], facing_away[180]) == pytest.approx((1, 0.3), abs=0.01)


@pytest.mark.parametrize("smudge", [False, True])
def test_only_a_smudge_stays_where_it_is(arena, smudge):
    rig = under(OwnRig(arena), occlusion=0.4, smudge=smudge)
    first, second = seen(rig), seen(rig)
    assert np.array_equal(first, second) == smudge
    assert rig.hidden.mean() == pytest.approx(0.4)
    assert np.array_equal(second[~rig.hidden], arena.view(HERE)[~rig.hidden])


def test_a_block_stands_where_it_is_put_for_a_rig_as_for_a_query(arena, walk):
    conditions = lk.Conditions(occlusion=0.25, centre_deg=90)
    rig = lk.ChangedRig(OwnRig(arena), conditions)
    seen(rig)
    assert np.flatnonzero(rig.hidden[0]).tolist() == list(range(45, 135))
    query = lk.experiments.sight(walk[:3], "pixels", conditions=conditions)
    assert np.array_equal(query.hidden, rig.hidden)


def test_objects_are_moved_once_and_people_for_each_view(arena):
    rig = lk.SimulatedRig(arena)
    moved, crowded = under(rig, moved_m=0.1), under(rig, people=3)
    assert np.array_equal(seen(moved), seen(moved))
    assert not np.array_equal(seen(moved), seen(rig))
    assert not np.array_equal(seen(crowded), seen(crowded))
    assert np.array_equal(seen(rig), arena.view(HERE))


def test_a_raised_camera_sees_what_a_taller_one_does(arena):
    taller = replace(arena, eye_height_m=arena.eye_height_m + 0.05)
    assert np.array_equal(seen(under(lk.SimulatedRig(arena), raised_m=0.05)), taller.view(HERE))


def test_wrappers_add_up(arena):
    rig = under(under(lk.SimulatedRig(arena), pitch_deg=4, gain=0.5), pitch_deg=6, gain=0.5)
    assert seen(rig) == pytest.approx(arena.view(HERE, pitch_deg=10) / 4)
    assert rig.bounds == arena.bounds


@pytest.mark.parametrize(
    ("change", "cause"), [({"pitch_deg": 5}, "span is unknown"), ({"raised_m": 1}, "simulated")]
)
def test_what_a_picture_cannot_show_is_refused(arena, change, cause):
    with pytest.raises(ValueError, match=cause):
        seen(under(OwnRig(arena, knows_its_span=False), **change))
