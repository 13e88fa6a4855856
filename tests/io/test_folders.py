import json

import numpy as np
import pytest
from PIL import Image

import labkit as lk

CLEAN = "filename,x_m,y_m,heading_deg\nimg9.png,1.5,-2,90\nimg10.png,0.25,,-45.5\n"
POSES = np.array([[1.5, -2, 90], [0.25, np.nan, -45.5]])


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "mes vues é"
    path.mkdir()
    for name, grey in ("img9.png", 51), ("img10.png", 102):
        Image.new("L", (40, 10), grey).save(path / name)
    return path


def with_table(folder, text):
    (folder / "poses.csv").write_bytes(text.encode())
    return folder


@pytest.mark.parametrize("shape", [(3, 70, 360), (2, 30, 30), (1, 5, 900)])
def test_a_recording_comes_back_as_it_was_saved(tmp_path, shape):
    rng = np.random.default_rng(0)
    poses = rng.uniform(-170, 170, (shape[0], 3)) * [4e6, 1e-9, 1]
    poses[0, 2] = np.nan
    saved = lk.Recording(rng.random(shape), poses, np.arange(shape[0]) - 1)
    lk.save_recording(saved, tmp_path)
    loaded = lk.load_recording(tmp_path)
    assert np.abs(loaded.panoramas - saved.panoramas).max() < 1e-5
    np.testing.assert_array_equal(loaded.poses, saved.poses)
    np.testing.assert_array_equal(loaded.modules, saved.modules)


def test_a_newer_recording_is_refused(walk, tmp_path):
    lk.save_recording(walk[:1], tmp_path)
    (tmp_path / "labkit.json").write_text(json.dumps({"version": 4}))
    with pytest.raises(ValueError, match="newer labkit"):
        lk.load_recording(tmp_path)


def test_images_of_every_usual_kind_read_in_natural_order(folder):
    Image.new("RGBA", (40, 10), (153, 153, 153, 255)).save(folder / "img11.PNG")
    Image.new("L", (40, 10), 204).convert("P").save(folder / "img12.png")
    Image.fromarray(np.full((10, 40), 65535, np.uint16)).save(folder / "img13.png")
    on_its_side = Image.Exif()
    on_its_side[0x0112] = 6
    Image.new("RGB", (10, 40)).save(folder / "IMG14.JPG", exif=on_its_side)
    for litter in "._img9.png", "Thumbs.db":
        (folder / litter).write_bytes(b"\0")
    (folder / ".ipynb_checkpoints").mkdir()
    loaded = lk.load_recording(folder)
    assert loaded.panoramas.mean(axis=(1, 2)) == pytest.approx([0.2, 0.4, 0.6, 0.8, 1, 0], abs=1e-6)
    assert np.isnan(loaded.poses).all()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
        "My walk, day 2\n,,,\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("filename,x_m,y_m,heading_deg", 'File Name,"X (m)",Y_M,Heading [degrees]'),
        "y_cm,note,X [mm],heading,filename\n−200,a,1500,90°,img9.png\nNA,,2.5E2,-45.5,./img10.png",
    ],
)
def test_tables_as_people_save_them_read_like_a_clean_one(folder, text):
    np.testing.assert_allclose(lk.load_recording(with_table(folder, text)).poses, POSES)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1.5", "1,5", "line 2: 5 cells"),
        ("1.5", '"1,500"', "line 2: '1,500'"),
        ("1.5", "one", "line 2: 'one'"),
        (",,-45.5", "", "line 3: 2 cells"),
        ("heading_deg", "yaw", "unclear whether"),
        ("x_m", "x_px", "unclear whether"),
        ("filename", "picture", "no header row"),
        ("img9", "img8", "img8.png is listed but missing"),
        ("img9", "img10", "2 times"),
        ("img10.png", "Total", "Total is listed but missing"),
        ("img9", "../img9", "leads out"),
        ("img9", "..\\img9", "leads out"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(folder, old, new, cause):
    with pytest.raises((ValueError, OSError), match=cause):
        lk.load_recording(with_table(folder, CLEAN.replace(old, new)))


def test_nothing_in_a_folder_is_dropped_silently(folder):
    (folder / "walk.csv").write_text(CLEAN)
    with pytest.warns(UserWarning, match=r"not read: walk\.csv.* called poses\.csv"):
        lk.load_recording(folder)
    (folder / "walk.csv").unlink()
    with pytest.warns(UserWarning, match="img10.png"):
        lk.load_recording(with_table(folder, CLEAN.partition("img10")[0]))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:50]), "img10.png is truncated"),
        (
            lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"),
            "img10.png is a Git LFS",
        ),
        (lambda path: Image.new("L", (44, 10)).save(path), "img10.png is 44 × 10"),
        (lambda path: path.write_bytes(b"P5 30000 20000 255 "), "img10.png is over the limit"),
    ],
)
def test_a_bad_image_is_named(folder, spoil, cause):
    spoil(folder / "img10.png")
    with pytest.raises((ValueError, OSError), match=cause):
        lk.load_recording(folder)


@pytest.mark.parametrize("size", [(64, 64), (192, 108), (128, 64)])
def test_a_frame_that_may_be_a_raw_ring_is_never_taken_for_a_panorama(tmp_path, size):
    Image.new("L", size).save(tmp_path / "frame.png")
    with pytest.raises(ValueError, match="raw mirror ring"):
        lk.load_recording(tmp_path)
    assert lk.load_recording(tmp_path, "strip").panoramas.shape == (1, *size[::-1])


@pytest.mark.parametrize("twin", ["img9.jpg", "IMG9.TIF"])
def test_a_picture_that_is_there_in_two_kinds_is_named(folder, twin):
    Image.new("L", (40, 10), 51).save(folder / twin)
    with pytest.raises(ValueError, match=rf"{twin}, img9\.png"):
        lk.load_recording(folder)


def test_a_sensors_log_beside_the_images_is_named_and_passed_over(folder):
    (folder / "imu.csv").write_text("t,ax,ay\n0,0.1,9.8\n")
    with pytest.warns(UserWarning, match=r"not read: imu\.csv"):
        assert len(lk.load_recording(folder)) == 2


def test_a_track_is_read_in_metres(tmp_path):
    (path := tmp_path / "ant.csv").write_text("Ant 7\nX (cm);Y (cm)\n0;0\n150,5;-20\n")
    assert lk.load_track(path) == pytest.approx(np.array([[0, 0], [1.505, -0.2]]))
    path.write_text("x,y\n0,0\n1,\n")
    with pytest.raises(ValueError, match="line 3"):
        lk.load_track(path)


@pytest.mark.parametrize("option", ["heading", "image_topic", "odometry_topic"])
def test_an_option_for_another_kind_of_source_is_refused(folder, option):
    with pytest.raises(ValueError, match=option):
        lk.load_recording(folder, **{option: "compass"})
