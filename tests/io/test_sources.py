import io
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import labkit as lk
from labkit.io import source
from labkit.io.profile import save_lens
from labkit.io.ros_images import decode_image
from labkit.optics import MirrorRing
from labkit.panorama import turn, turn_between

HEADINGS = [100.0, 130, 160, -170, -140]  # turning left, across the seam
RING = MirrorRing(
    frame_px=(240, 200), centre_px=(120, 100), inner_px=30, outer_px=96, mirrored=True
)


@pytest.fixture(scope="module")
def strips(arena):
    return [np.uint8(255 * arena.view(lk.Pose(1.5, 1, h))) for h in HEADINGS]


def assert_turns_left(recording):
    views = recording.panoramas
    assert [turn_between(*views[k : k + 2]) for k in range(len(views) - 1)] == pytest.approx(
        [30] * 4, abs=2
    )


def write_video(path, frames):
    cv2 = pytest.importorskip("cv2")
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, frames[0].shape[::-1])
    for frame in frames:
        writer.write(np.dstack([frame] * 3))
    writer.release()


def write_database(folder, frames, headings, metadata):
    rows = ["X [mm], Y [mm], Z [mm], Heading [degrees], Filename"]
    for k, (frame, heading) in enumerate(zip(frames, headings, strict=True)):
        Image.fromarray(frame).save(folder / f"{k}.png")
        rows.append(f"0, {100 * k}, 0, {heading}, {k}.png")
    (folder / "database_entries.csv").write_text("\n".join(rows))
    (folder / "database_metadata.yaml").write_text(f"%YAML:1.0\n---\nmetadata: {{{metadata}}}")


def fisheyes(sphere):
    """Two 195° equidistant circles, drawn pixel by pixel from an equirectangular frame."""
    down, right = (np.indices((200, 200)) - 99.5) / 200 * np.radians(195)
    off_axis = np.hypot(down, right)
    ahead, aside, up = np.cos(off_axis), *(-np.sinc(off_axis / np.pi) * np.array([right, down]))
    rows = np.clip(90 - np.degrees(np.arcsin(up)), 0, 179).astype(int)
    columns = [
        (180 - np.degrees(np.arctan2(s * aside, s * ahead))).astype(int) % 360 for s in (1, -1)
    ]
    return np.hstack([sphere[rows, each] for each in columns])


@pytest.mark.parametrize("lens", ["strip", "ring", "equirectangular", "dual-fisheye"])
@pytest.mark.parametrize("container", ["folder", "video"])
def test_a_left_turn_comes_out_as_a_left_turn(strips, tmp_path, lens, container):
    spheres = [np.pad(strip, [(40, 70), (0, 0)], "edge") for strip in strips]
    rings = [np.uint8(255 * RING.wrap(strip)) for strip in strips]
    frames = {"strip": strips, "ring": rings, "equirectangular": spheres}.get(lens) or list(
        map(fisheyes, spheres)
    )
    if lens == "ring":
        save_lens(RING, lens := tmp_path / "rig.toml")
    if container == "video":
        write_video(tmp_path / "film.avi", frames)
    else:
        for k, frame in enumerate(frames):
            Image.fromarray(frame).save(tmp_path / f"{k}.png")
    assert_turns_left(
        lk.load_recording(tmp_path / ("film.avi" if container == "video" else ""), lens)
    )


def test_a_truncated_video_is_refused(strips, tmp_path):
    write_video(path := tmp_path / "film.avi", strips * 8)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(OSError, match=r"film\.avi is truncated"):
        lk.load_recording(path)


def test_a_long_video_is_narrowed_and_keeps_every_frame(strips, tmp_path, monkeypatch):
    write_video(tmp_path / "film.avi", strips)
    monkeypatch.setattr(source, "_COMFORTABLE_BYTES", 150_000)
    with pytest.warns(UserWarning, match="180 columns"):
        assert lk.load_recording(tmp_path / "film.avi").panoramas.shape == (5, 35, 180)


def test_a_databases_heading_convention_is_never_guessed(strips, tmp_path):
    compass = [90 - heading for heading in HEADINGS]
    write_database(tmp_path, strips, compass, "camera: {name: mine}")
    with pytest.raises(ValueError, match="heading convention"):
        lk.load_recording(tmp_path)
    with pytest.raises(ValueError, match="seem to be clockwise"):
        lk.load_recording(tmp_path, heading="anticlockwise")
    loaded = lk.load_recording(tmp_path, heading="compass")
    assert loaded.poses[:, 2].tolist() == HEADINGS
    assert_turns_left(loaded)


def test_a_database_is_unwrapped_by_its_own_formula(tmp_path):
    frame = np.zeros((200, 300), np.uint8)
    radius, t = 200 * (0.1 + 0.25 * 0.3), np.radians(360 * 0.25 + 40)  # a quarter down and across
    y, x = round(0.5 * 200 + radius * np.cos(t)), round(0.4 * 300 - radius * np.sin(t))
    frame[y - 1 : y + 2, x - 1 : x + 2] = 255
    ring = "unwrapper: {centre: [0.4, 0.5], inner: 0.1, outer: 0.4, offsetDegrees: 40., flip: 0.}"
    write_database(tmp_path, [frame], [""], f"needsUnwrapping: 1., {ring}")
    lit = np.argwhere(lk.load_recording(tmp_path).panoramas[0] > 0.5)
    assert lit.mean(axis=0) == pytest.approx([90 / 4, 360 / 4], abs=1.5)


@pytest.mark.parametrize(
    ("name", "centre", "inner", "outer", "changes"),
    [
        ("pixpro_usb", (0.506944, 0.510417), 0.094, 0.49, {}),
        ("pixpro_wifi", (0.5, 0.524414), 0.0244141, 0.5, {}),
        ("webcam360", (0.454861, 0.204861), 0.0868056, 0.190972, {}),
        ("gazebo_panoramic_camera", (0.5, 0.5), 0, 0.5, {}),
        ("see3cam", (0.49375, 0.461111), 0.183333, 0.408333, {"flip": True, "offset_deg": -90}),
    ],
)
def test_a_panoramic_camera_is_unwrapped_unless_its_database_says_not(
    tmp_path, name, centre, inner, outer, changes
):
    down = 0.7 if changes.get("flip") else 0.3
    radius, t = (
        600 * (inner + down * (outer - inner)),
        np.radians(90 + changes.get("offset_deg", 0)),
    )
    y, x = round(600 * centre[1] + radius * np.cos(t)), round(800 * centre[0] - radius * np.sin(t))
    frame = np.zeros((600, 800), np.uint8)
    frame[y - 2 : y + 3, x - 2 : x + 3] = 255
    write_database(tmp_path, [frame], [""], f"camera: {{name: {name}, isPanoramic: 1.}}")
    lit = np.argwhere(lk.load_recording(tmp_path).panoramas[0] > 0.5)
    assert lit.mean(axis=0) == pytest.approx([0.3 * 90, 90], abs=1.5)


def test_an_export_into_the_present_folder_keeps_times_modules_and_span(strips):
    poses = [[0.0012 * k, 0.95, 0] for k in range(5)]
    saved = lk.Recording(strips, poses, [0, 0, 1, 1, 2], (50, -20), [0, 0.0012, 0.5, 1, 1.5])
    lk.export_bob(saved, ".")
    loaded = lk.load_recording(".")
    assert loaded.poses == pytest.approx(saved.poses)
    assert loaded.times_s == pytest.approx(saved.times_s)
    assert (loaded.modules.tolist(), loaded.elevation_deg) == ([0, 0, 1, 1, 2], (50, -20))
    with pytest.raises(OSError, match="already in use"):
        lk.export_bob(saved, ".")


def test_a_gantry_route_is_turned_to_face_the_way_it_went(strips, tmp_path):
    write_database(tmp_path, [strips[0]] * 3, [0] * 3, "type: route, camera: {name: gantry}")
    loaded = lk.load_recording(tmp_path)
    assert loaded.poses[:, 2].tolist() == [90] * 3
    assert loaded.panoramas[1] == pytest.approx(turn(strips[0], 90))


def test_a_database_picks_frames_from_its_video(strips, tmp_path):
    write_video(tmp_path / "film.avi", [np.full_like(strips[0], 40 * k) for k in range(5)])
    (tmp_path / "database_entries.csv").write_text(
        "Frame,X [mm],Y [mm],Timestamp [ms]\n1,704051856.4661,0,20.5\n4,,0,320\n"
    )
    (tmp_path / "database_metadata.yaml").write_text("metadata: {videoFile: film.avi}")
    loaded = lk.load_recording(tmp_path)
    assert 255 * loaded.panoramas.mean(axis=(1, 2)) == pytest.approx([40, 160], abs=3)
    assert loaded.times_s == pytest.approx([0.0205, 0.32])
    np.testing.assert_allclose(loaded.poses[:, 0], [704051.8564661, np.nan], rtol=1e-15)


@pytest.mark.parametrize("kind", ["route", "grid"])
def test_an_exported_database_reads_back_and_opencv_reads_its_metadata(arena, tmp_path, kind):
    cv2 = pytest.importorskip("cv2")
    grid = lk.capture_grid(lk.SimulatedRig(arena), spacing_m=1, heading_deg=20)
    lk.export_bob(grid, tmp_path / "out", kind)
    loaded = lk.load_recording(tmp_path / "out")
    assert loaded.poses == pytest.approx(grid.poses)
    assert np.abs(loaded.panoramas - grid.panoramas).max() < 0.002
    storage = cv2.FileStorage(str(tmp_path / "out/database_metadata.yaml"), cv2.FILE_STORAGE_READ)
    assert storage.getNode("metadata").getNode("camera").getNode("resolution").at(0).real() == 360


def test_the_ant_world_specimens_face_as_seville_does(data, seville):
    route = lk.load_recording(data("image-databases/example_route"))
    assert route.panoramas.shape == (3, 150, 720)
    assert route.elevation_deg == (60, -15)
    assert route.poses[0] == pytest.approx([6.3, 8.45, -129.962])
    ours = replace(seville, shape=(150, 720)).view(lk.Pose(*route.poses[0])) == 1
    assert turn_between(ours - 0.5, route.panoramas[0]) == pytest.approx(0, abs=3)
    assert lk.load_recording(data("image-databases/example_grid")).poses[3].tolist() == [1, 1, 90]


@pytest.mark.parametrize("name", ["antworld-grid", "car-images", "car-video", "uav"])
def test_specimen_tables_read_as_far_as_their_missing_pictures(data, name):
    with pytest.raises(OSError, match="listed but missing"):
        lk.load_recording(data(f"image-databases/tables-only/{name}"), heading="unknown")


def write_bag(path, strips, compressed, topics=("/camera",), zstd=None, bayer=False):
    pytest.importorskip("rosbags")
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_typestore

    old = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if old else Stores.ROS2_HUMBLE)
    plugin = rosbag2.StoragePlugin.MCAP if "mcap" in path.name else rosbag2.StoragePlugin.SQLITE3

    def make(name, *args):
        return store.types[name.replace("/", "/msg/")](*args)

    def header(time_s):
        stamp = make("builtin_interfaces/Time", int(time_s), round(time_s % 1 * 1e9))
        return make("std_msgs/Header", *[0] * old, stamp, "")

    def odometry(time_s):
        half = np.radians(100 + 150 * (time_s - 10)) / 2
        turned = make("geometry_msgs/Quaternion", 0, 0, np.sin(half), np.cos(half))
        pose = make("geometry_msgs/Pose", make("geometry_msgs/Point", time_s, 2, 0), turned)
        still = make("geometry_msgs/Twist", *[make("geometry_msgs/Vector3", 0, 0, 0)] * 2)
        parts = [
            make(f"geometry_msgs/{n}WithCovariance", v, np.zeros(36))
            for n, v in (("Pose", pose), ("Twist", still))
        ]
        return make("nav_msgs/Odometry", header(time_s), "", *parts)

    def image(time_s, strip):
        if compressed:
            Image.fromarray(strip).save(buffer := io.BytesIO(), "png")
            return make(
                "sensor_msgs/CompressedImage",
                header(time_s),
                "png",
                np.frombuffer(buffer.getvalue(), np.uint8),
            )
        padded = np.pad(np.repeat(strip, 1 if bayer else 3, axis=1), [(0, 0), (0, 8)])
        return make(
            "sensor_msgs/Image",
            header(time_s),
            *strip.shape,
            "bayer_rggb8" if bayer else "bgr8",
            0,
            padded.shape[1],
            padded.ravel(),
        )

    streams = {
        topic: [image(10 + k / 5, strip) for k, strip in enumerate(strips)] for topic in topics
    }
    streams["/odom"] = [odometry(time_s) for time_s in np.arange(9.9, 11, 0.13)]
    bag = rosbag1.Writer(path) if old else rosbag2.Writer(path, version=9, storage_plugin=plugin)
    if zstd:
        bag.set_compression(rosbag2.CompressionMode[zstd], rosbag2.CompressionFormat.ZSTD)
    with bag:
        for topic, messages in streams.items():
            kind = messages[0].__msgtype__
            connection = bag.add_connection(topic, kind, typestore=store)
            for k, message in enumerate(messages):  # received long after they were stamped
                bag.write(
                    connection,
                    (50 + k) * 10**9,
                    (store.serialize_ros1 if old else store.serialize_cdr)(message, kind),
                )


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("name", ["one.bag", "sqlite", "mcap"])
def test_a_bags_images_are_matched_to_odometry_by_their_stamps(strips, tmp_path, name, compressed):
    write_bag(tmp_path / name, strips, compressed)
    loaded = lk.load_recording(tmp_path / name)
    assert loaded.poses == pytest.approx(
        np.column_stack([np.arange(10, 10.9, 0.2), [2] * 5, HEADINGS])
    )
    assert loaded.times_s == pytest.approx([10, 10.2, 10.4, 10.6, 10.8])
    assert_turns_left(loaded)


@pytest.mark.parametrize(("name", "mode"), [("db", "FILE"), ("db", "MESSAGE"), ("mcap", "FILE")])
def test_a_compressed_bag_loads_by_its_folder_or_its_file(strips, tmp_path, name, mode):
    write_bag(tmp_path / name, strips, False, zstd=mode)
    (file,) = (tmp_path / name).glob(f"{name}*")
    assert_turns_left(lk.load_recording(tmp_path / name))
    assert_turns_left(lk.load_recording(file))


@pytest.mark.parametrize(("name", "mode"), [("db", None), ("mcap", None), ("mcap", "FILE")])
def test_a_bag_whose_metadata_names_no_storage_loads(strips, tmp_path, name, mode):
    write_bag(tmp_path / name, strips, False, zstd=mode)
    metadata = tmp_path / name / "metadata.yaml"
    metadata.write_text(re.sub(r"(storage_identifier:) \w+", r'\1 ""', metadata.read_text()))
    assert_turns_left(lk.load_recording(tmp_path / name))


def test_a_bayer_bag_of_a_flat_wall_is_flat(tmp_path):
    mosaic = np.tile(np.uint8([[180, 110], [110, 28]]), (100, 120))
    write_bag(tmp_path / "wall.bag", [mosaic] * 2, False, bayer=True)
    for lens in RING, "strip":
        assert lk.load_recording(tmp_path / "wall.bag", lens).panoramas == pytest.approx(
            107 / 255, abs=1e-3
        )


def test_a_bag_that_is_ambiguous_or_damaged_is_refused(strips, tmp_path):
    write_bag(path := tmp_path / "two.bag", strips, False, ("/left", "/right"))
    with pytest.raises(ValueError, match="image_topic to one of"):
        lk.load_recording(path)
    assert len(lk.load_recording(path, image_topic="/left")) == 5
    shutil.copy(path, cut := tmp_path / "cut.bag")
    cut.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(OSError, match=r"cut\.bag is truncated"):
        lk.load_recording(cut)


@pytest.mark.parametrize(
    ("encoding", "big", "data", "grey"),
    [
        ("rgb8", 0, b"\xff\0\0", 0.299),
        ("bgr8", 0, b"\xff\0\0", 0.114),
        ("8UC3", 0, b"\xff\0\0", 0.114),
        ("bgra8", 0, b"\0\0\xff\xff", 0.299),
        ("yuv422", 0, b"\x80\x33", 0.2),
        ("yuv422_yuy2", 0, b"\x33\x80", 0.2),
        ("mono16", 0, b"\0\x80", 0.5),
        ("mono16", 1, b"\x80\0", 0.5),
    ],
)
def test_ros_encodings_become_greys(encoding, big, data, grey):
    fields = {"encoding": encoding, "height": 1, "width": 1, "step": len(data), "is_bigendian": big}
    assert decode_image(data, fields, "x")[0, 0] == pytest.approx(grey, abs=1e-4)
