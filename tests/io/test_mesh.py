import numpy as np
import pytest

import labkit as lk

WALL = """mtllib wall.mtl
o north wall
v -1 0 -1
v 1 0 -1
v 1 2 -1  # y is up, and -z is north
v -1 2 -1
usemtl black
f 1/1/1 2//1 -2 -1
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "wall.mtl").write_text("newmtl black\nKd 0 0 0\n")
    (tmp_path / "wall.obj").write_text(WALL)
    return tmp_path / "wall.obj"


def test_a_wall_to_the_north_shows_on_the_left_when_facing_east(path):
    world = lk.load_world(path, up="y", eye_height_m=0.5)
    assert list(world.objects) == ["north wall"]
    assert np.flatnonzero(world.view(lk.Pose(0, 0, 0))[55] == 0).tolist() == list(range(45, 135))


def test_the_upward_axis_is_never_guessed(path):
    with pytest.raises(ValueError, match="upward axis"):
        lk.load_world(path)


@pytest.mark.parametrize("line", ["f 1 2 9", "f 1 2", "v 1 2", "v 1,5 0 0"])
def test_a_bad_line_is_named(path, line):
    path.write_text(WALL + line)
    with pytest.raises(ValueError, match="line 9"):
        lk.load_world(path, up="y")


def test_negative_numbers_count_back_from_each_face_however_lines_are_spaced(path):
    path.write_text(WALL + "g sail\n  v 5 0 0\nv\t6 0 0\nv 5 1 0\nf -3 -2 -1\n")
    objects = lk.load_world(path, up="z").objects
    assert objects["north wall"].triangles[0].tolist() == [[-1, 0, -1], [1, 0, -1], [1, 2, -1]]
    assert objects["sail"].triangles.tolist() == [[[5, 0, 0], [6, 0, 0], [5, 1, 0]]]
