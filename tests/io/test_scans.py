"""Textured and coloured meshes in each format, written by hand or by trimesh, and their faults."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

import labkit as lk
from labkit.io.meshes import parts
from labkit.io.meshes.obj import read_obj

GREYS = np.array([[51, 102], [153, 255]], dtype=np.uint8)
PICTURE = Image.fromarray(np.kron(GREYS, np.ones((32, 32), dtype=np.uint8))).convert("RGB")
# With y up: a wall of 2 × 2 m at z = −2, anticlockwise from its bottom left corner.
WALL = np.array([[0, 0, -2], [2, 0, -2], [2, 2, -2], [0, 2, -2]], dtype=np.float32)
UV = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], dtype=np.float32)
FACES = np.array([[0, 1, 2], [0, 2, 3]], dtype=np.uint32)
EYE = {"eye_height_m": 1.0, "elevation_deg": (60, -60), "shape": (120, 360)}


def write_obj(texture="a wall.png"):
    Path("site.mtl").write_text(f"newmtl paper\nKd 0 0 0\nmap_Kd -bm 0.5 -clamp on {texture}\n")
    lines = [f"v {x} {y} {z}" for x, y, z in WALL] + [f"vt {u} {v}" for u, v in UV]
    text = "\n".join(["mtllib site.mtl", *lines, "usemtl paper", "f 1/1 2/2 -2/-2 4/4/9"])
    Path("site.obj").write_text(text)
    return "site.obj"


def write_ply():
    header = "ply\nformat ascii 1.0\ncomment TextureFile a wall.png\nelement vertex 4\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz") + "element face 2\n"
    header += "property list uchar int vertex_indices\nproperty list uchar float texcoord\n"
    rows = [*WALL, *([3, *face, 6, *UV[face].ravel()] for face in FACES)]
    body = "".join(" ".join(f"{number:g}" for number in row) + "\n" for row in rows)
    Path("site.ply").write_text(f"{header}end_header\n{body}")
    return "site.ply"


def write_gltf(**changes):
    """glTF counts v from the top. The node moves a wall that is written at the origin."""
    arrays = WALL + np.float32([0, 0, 2]), UV * np.float32([1, -1]) + np.float32([0, 1]), FACES
    encoded = [base64.b64encode(each.tobytes()).decode() for each in arrays]
    kinds = [(5126, 4, "VEC3"), (5126, 4, "VEC2"), (5125, 6, "SCALAR")]
    primitive = {"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "indices": 2, "material": 0}
    header = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": f"data:application/octet-stream;base64,{each}"} for each in encoded],
        "bufferViews": [{"buffer": k, "byteLength": arrays[k].nbytes} for k in range(3)],
        "accessors": [
            {"bufferView": k, "componentType": code, "count": count, "type": kind}
            for k, (code, count, kind) in enumerate(kinds)
        ],
        "images": [{"uri": "a%20wall.png"}],
        "textures": [{"source": 0}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "meshes": [{"primitives": [primitive]}],
        "nodes": [{"name": "wall", "mesh": 0, "translation": [0, 0, -2]}],
        "scenes": [{"nodes": [0]}],
    }
    Path("site.gltf").write_text(json.dumps(header | changes))
    return "site.gltf"


def write_glb(**options):
    visual = trimesh.visual.TextureVisuals(uv=UV, image=PICTURE)
    trimesh.Trimesh(WALL, FACES, visual=visual, process=False).export("site.glb", **options)
    return "site.glb"


def write_draco():
    return write_glb(extension_draco=True)


def write_ktx2():
    PICTURE.save("a wall.jpg", quality=100)
    textures = [{"extensions": {"KHR_texture_basisu": {"source": 0}}}]
    return write_gltf(images=[{"uri": "a wall.ktx2", "mimeType": "image/ktx2"}], textures=textures)


def write_obj_from_another_disk():
    return write_obj(r"C:\scans\a wall.png")


@pytest.fixture(autouse=True)
def _picture(_in_a_scratch_folder):
    PICTURE.save("a wall.png")


def quarters(path):
    """The greys in the middle of the wall's four quarters."""
    view = lk.load_world(path, "y", **EYE).view(lk.Pose(1, 0, 90))
    return view[np.ix_([46, 74], [166, 194])]


@pytest.mark.parametrize(
    "write",
    [
        write_obj,
        write_ply,
        write_gltf,
        write_glb,
        write_draco,
        write_ktx2,
        write_obj_from_another_disk,
    ],
)
def test_a_texture_is_upright_and_unmirrored_in_every_format(write):
    assert quarters(write()) == pytest.approx(GREYS / 255, abs=0.005)


@pytest.mark.parametrize("suffix", ["obj", "ply", "glb"])
def test_vertex_colours_are_blended_across_a_face(suffix):
    colours = [[0, 0, 0], [255, 255, 255], [255, 255, 255], [0, 0, 0]]
    trimesh.Trimesh(WALL, FACES, vertex_colors=colours).export(f"site.{suffix}")
    right = 0.5 + np.tan(np.radians(14.5))  # the share of the way across the wall
    left = 0.5 - np.tan(np.radians(13.5))
    assert quarters(f"site.{suffix}") == pytest.approx(np.array([[left, right]] * 2), abs=0.005)


@pytest.mark.parametrize("write", [write_obj, write_ply, write_gltf])
def test_a_missing_or_damaged_texture_is_named(write):
    picture = Path("a wall.png").read_bytes()
    for damaged in b"no picture", picture[:-100]:
        Path("a wall.png").write_bytes(damaged)
        with pytest.raises(OSError, match=r"(wall.png|A texture of site).* damaged"):
            lk.load_world(write(), "y")
    Path("a wall.png").unlink()
    with pytest.raises(OSError, match=r"wall\.png, which is missing"):
        lk.load_world(write(), "y")


def test_a_texture_outside_the_folder_is_not_read():
    Path("inner").mkdir()
    for name in write_obj("../a wall.png"), "site.mtl":
        Path(name).rename(f"inner/{name}")
    with pytest.raises(OSError, match="Put it in the same folder"):
        lk.load_world("inner/site.obj", "y")


@pytest.mark.parametrize(("write", "start"), [(write_glb, b"\x89PNG"), (write_draco, b"DRACO")])
def test_damage_inside_a_glb_is_not_passed_over(write, start):
    path = Path(write())
    path.write_bytes(path.read_bytes().replace(start, b"?" * len(start)))
    with pytest.raises(OSError, match="damaged"):
        lk.load_world(path)


@pytest.mark.parametrize("write", [write_ply, write_gltf, write_glb, write_draco])
def test_a_file_that_is_cut_short_anywhere_is_refused(write):
    path = Path(write())
    content = path.read_bytes()
    for length in range(0, len(content) - 4, 7):
        path.write_bytes(content[:length])
        with pytest.raises((OSError, ValueError), match=r"site\.\w+"):
            lk.load_world(path, "y")


@pytest.mark.parametrize("write", [write_obj, write_ply, write_gltf, write_glb])
@pytest.mark.parametrize("limit", ["MAX_TRIANGLES", "MAX_TEXELS", "MAX_FILE_MB"])
def test_a_file_past_a_limit_is_refused(write, limit, monkeypatch):
    monkeypatch.setattr(parts, limit, 1e-6)
    with pytest.raises(ValueError, match="limit"):
        lk.load_world(write(), "y")


def test_what_cannot_be_read_rightly_is_refused():
    with pytest.raises(ValueError, match="EXT_meshopt_compression"):
        lk.load_world(write_gltf(extensionsRequired=["EXT_meshopt_compression"]))
    trimesh.PointCloud(WALL).export("cloud.ply")
    with pytest.raises(ValueError, match="point cloud"):
        lk.load_world("cloud.ply", "z")
    with pytest.raises(ValueError, match="upward axis"):
        lk.load_world(write_ply())
    with pytest.raises(ValueError, match=r"'\.glb'"):
        lk.load_world("site.fbx")


def slab(x_m, y_m, z_m):
    return trimesh.creation.box(bounds=np.transpose([x_m, y_m, z_m]))


def flat(path, *floors_m):
    """Storeys of 6 × 4 m, each with a wall at x = 3 that has a doorway from y = 1.5 to 2.5."""
    slabs = []
    for z_m in floors_m:
        slabs += [
            slab((0, 6), (0, 4), (z_m - 0.2, z_m)),
            slab((0, 6), (0, 4), (z_m + 2.3, z_m + 2.4)),
        ]
        slabs += [slab((2.95, 3.05), y_m, (z_m, z_m + 2.3)) for y_m in [(0, 1.5), (2.5, 4)]]
    trimesh.util.concatenate(slabs).export(path)
    return path


@pytest.mark.parametrize("path", ["flat.glb", "flat.ply", "flat.obj"])
@pytest.mark.parametrize(
    ("floors_m", "asked_m", "found_m"),
    [([0], None, 0), ([-1.3], None, -1.3), ([-3, 0], None, 0), ([2, 5], None, 2), ([2, 5], 5, 5)],
)
def test_the_floor_is_found_and_routes_are_planned_on_it(path, floors_m, asked_m, found_m):
    world = lk.load_world(flat(path, *floors_m), "z", radius_m=0.2, floor_m=asked_m)
    assert world.mesh.triangles[..., 2].min() == pytest.approx(
        floors_m[0] - 0.2 - found_m, abs=1e-6
    )
    assert world.bounds.allows((1, 2), (5, 2))
    assert not world.bounds.allows((1, 1), (5, 1))
    assert not world.bounds.allows((-0.3, 1))
    assert lk.geometry.Polyline(world.routes["main"]).nearest((3, 2))[0] < 0.15
    assert {x_m > 3 for x_m, _ in world.places} == {True, False}


def test_a_robot_follows_a_planned_route_through_a_loaded_site():
    trimesh.Scene(
        [
            trimesh.Trimesh(
                mesh.triangles.reshape(-1, 3),
                np.arange(3 * len(mesh.greys)).reshape(-1, 3),
                face_colors=np.repeat((255 * mesh.greys[:, None]).astype(np.uint8), 3, axis=1),
            )
            for mesh in [lk.worlds.hallway().mesh]
        ]
    ).to_mesh().export("hall.ply")
    world = lk.load_world("hall.ply", "z", places=[(1, 1.25)])
    assert lk.experiments.route_trial(world, spacing_m=0.1)["arrived"]


def test_things_with_no_floor_stand_on_open_ground():
    (slab((0, 1), (0, 1), (0, 1)) + slab((5, 6), (4, 5), (0, 2))).export("boxes.ply")
    allows = lk.load_world("boxes.ply", "z").bounds.allows
    assert [allows(spot) for spot in [(3, 3), (-0.5, 0.5), (0.5, 0.5)]] == [True, True, False]


def test_the_roof_of_a_room_that_is_one_box_is_not_its_floor():
    slab((0, 6), (0, 5), (-1, 1.5)).export("room.ply")
    world = lk.load_world("room.ply", "z")
    assert world.mesh.triangles[..., 2].max() == 2.5
    assert [world.bounds.allows(spot) for spot in [(3, 3), (-0.5, 3)]] == [True, False]


def test_a_stray_scrap_far_off_does_not_hide_the_floor():
    site = trimesh.load_mesh(flat("flat.ply", 2)) + slab((90, 91), (90, 91), (-9, -8.5))
    site.export("stray.ply")
    world = lk.load_world("stray.ply", "z")
    assert world.mesh.triangles[..., 2].min() == pytest.approx(-11)
    assert not world.bounds.allows((1, 1), (5, 1))
    with pytest.raises(ValueError, match="no floor at floor_m=3"):
        lk.load_world("stray.ply", "z", floor_m=3)


def test_a_plain_obj_or_a_margin_means_no_robot():
    assert lk.load_world(flat("flat.obj", 0), "z").bounds.allows((1, 1), (5, 1))
    assert lk.load_world(flat("flat.glb", 0), "z", margin_m=None).robot is None
    with pytest.raises(ValueError, match="not both"):
        lk.load_world("flat.glb", "z", margin_m=0.1, radius_m=0.1)


def test_a_site_in_millimetres_is_told_to_check_its_scale():
    with pytest.raises(ValueError, match="Check the scale"):
        lk.load_world(flat("flat.glb", 0), "z", scale=1000)


def test_a_tile_of_a_real_scan_loads_by_itself(data):
    world = lk.load_world(data("scans/4chEbxQqARi/mesh_tiles/2/lod2_room3_chunk0.glb"))
    assert world.bounds.allows((7.5, -6.5))  # the living room
    assert not world.bounds.allows((9.5, -8.5))  # its sofa
    assert world.view(lk.Pose(7.5, -6.5)).std() > 0.1


def test_a_nearly_black_vertex_is_on_the_same_scale_as_the_rest_of_its_file():
    lines = ["v 1 -1 0 1 1 1", "v 1 1 0 1 1 1", "v 1 0 2 255 255 255", "f 1 2 3"]
    Path("site.obj").write_text("\n".join(lines))
    (part,) = read_obj(Path("site.obj"))
    assert part.tints == pytest.approx(np.array([[1, 1, 255]]) / 255)
