import tracemalloc

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image
from scipy.ndimage import map_coordinates

import labkit as lk
from labkit.io.images import read_still
from labkit.io.profile import load_lens, save_lens
from labkit.optics import DualFisheye, MirrorRing, Strip, ThetaS
from labkit.optics.seams import ends_meet
from labkit.panorama import azimuths_deg, resize


def write_greys(folder, names, **options):
    """Plain strips whose grey level is their place in `names`."""
    for grey, name in enumerate(names):
        Image.new("L", (40, 10), grey).save(folder / name, **options)


def greys(recording):
    return np.round(255 * recording.panoramas[:, 0, 0]).tolist()


def write_sphere(path, pixels, **properties):
    attributes = " ".join(f'GPano:{name}="{value}"' for name, value in properties.items())
    xmp = f'<rdf:Description GPano:ProjectionType="equirectangular" {attributes}/>'
    Image.fromarray(pixels).save(path, xmp=xmp.encode(), quality=95)


@pytest.mark.parametrize(
    "stems",
    [
        [str(1700000000 + k * 0.125) for k in range(20)],
        [f"cam_{round(k * 0.05, 2)}_left" for k in range(30)],
        ["run1.2", "run1.9", "run1.10", "run1.11", "run2.1"],
        ["at 9.5.9", "at 9.5.11", "at 9.12.1", "at 10.0.0"],
        ["shot", "shot (2)", "shot (10)"],
    ],
)
def test_numbers_in_names_are_ordered_by_value(tmp_path, stems):
    write_greys(tmp_path, [f"{stem}.png" for stem in stems])
    assert greys(lk.load_recording(tmp_path)) == list(range(len(stems)))


@pytest.mark.parametrize("name", ["b.heic", "b.DNG", "b.avif"])
def test_an_image_of_an_unreadable_kind_is_named(tmp_path, name):
    write_greys(tmp_path, ["a.png", "c.png"])
    (tmp_path / name).write_bytes(b"?")
    with pytest.warns(UserWarning, match=f"not read: {name}"):
        assert len(lk.load_recording(tmp_path)) == 2
    for image in tmp_path.glob("*.png"):
        image.unlink()
    with pytest.raises(OSError, match=rf"no images that labkit reads \({name}"):
        lk.load_recording(tmp_path)


def test_only_what_might_hold_views_or_poses_gets_a_warning(tmp_path):
    write_greys(tmp_path, ["a.png"])
    for name in "a.dng", "README.txt", "Thumbs.db", "a.csv", "groundtruth.txt":
        (tmp_path / name).write_bytes(b"?")
    with pytest.warns(UserWarning, match=r"not read: a\.csv, groundtruth\.txt\. "):
        lk.load_recording(tmp_path)


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (np.full((10, 40), 0.25, np.float64), {}),
        (np.full((10, 40), 0.25, np.float16), {}),
        (np.full((10, 40, 3), 0.25, np.float32), {"photometric": "rgb"}),
        (np.full((3, 10, 40), 0.25), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.full((40, 10), 0.25), {"extratags": [(274, "H", 1, 6)]}),
        (np.full((10, 40), 16384, np.uint16), {"byteorder": ">"}),
        (np.full((10, 40, 3), 16384, np.uint16), {"photometric": "rgb"}),
    ],
)
def test_tiffs_with_a_known_white_are_read(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    assert lk.load_recording(tmp_path).panoramas == pytest.approx(np.full((1, 10, 40), 0.25), 0.01)


@pytest.mark.parametrize("kind", [np.int32, np.uint32, np.int16, np.float32])
def test_a_tiff_whose_white_is_unknown_is_named(tmp_path, kind):
    tifffile.imwrite(tmp_path / "a.tif", np.full((10, 40), 200, kind))
    with pytest.raises(ValueError, match=r"a\.tif.* (white is unknown|scale it to)"):
        lk.load_recording(tmp_path)


@pytest.mark.parametrize("kind", [np.uint8, np.float32])
@pytest.mark.parametrize("widths", [(40, 8), (8, 40), (40, 20, 10)])
def test_a_tiffs_thumbnails_are_no_frames(tmp_path, kind, widths):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for width in widths:
            pixels = np.full((width // 4, width), width == 40, kind)
            tiff.write(pixels, subfiletype=int(width < 40), photometric="minisblack")
    for path in tmp_path, tmp_path / "a.tif":
        panoramas = lk.load_recording(path).panoramas
        assert (panoramas.shape, panoramas.all()) == ((1, 10, 40), True)


@pytest.mark.filterwarnings("error")
def test_a_sphere_of_120_megapixels_loads_and_leaves_pillows_limit_alone(tmp_path):
    write_sphere(tmp_path / "a.jpg", np.full((7760, 15520), 51, np.uint8))
    assert lk.load_recording(tmp_path / "a.jpg").panoramas == pytest.approx(0.2, abs=0.005)
    with pytest.raises(Image.DecompressionBombWarning):
        Image.open(tmp_path / "a.jpg")


def test_an_insp_is_read_as_the_jpeg_that_it_is_unless_it_has_been_exported(tmp_path):
    write_greys(tmp_path, ["a.insp", "b.insp"], format="jpeg")
    with (tmp_path / "a.insp").open("ab") as file:
        file.write(bytes(46) + b"8db42d694ccc418790edff439fe026bf")  # as Insta360 ends its files
    assert greys(lk.load_recording(tmp_path / "a.insp", "strip")) == [0]
    Image.new("L", (40, 10), 7).save(tmp_path / "b.jpg", quality=100)
    assert greys(lk.load_recording(tmp_path, "strip")) == [0, 7]


def test_a_lone_panorama_with_an_edge_at_its_seam_is_taken_for_one(tmp_path):
    walls = np.repeat(np.uint8([[40, 200, 90, 180]]), 90, axis=1).repeat(60, axis=0)
    Image.fromarray(walls).save(tmp_path / "room.png")
    assert lk.load_recording(tmp_path / "room.png").panoramas[0] == pytest.approx(walls / 255)


def test_a_lens_reads_a_palette_image_by_its_colours():
    image = Image.new("P", (80, 40), 0)
    image.putpalette([204, 204, 204])
    for lens in Strip(), lk.optics.Equirectangular():
        assert lens.unwrap(image) == pytest.approx(0.8, abs=1e-5)


@pytest.mark.parametrize("name", ["walk.gif", "walk.png"])
def test_an_animation_gives_every_frame_and_its_time(tmp_path, name):
    first, *rest = (Image.new("L", (40, 10), grey) for grey in (0, 50, 100))
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=[100, 300, 100])
    for loaded in lk.load_recording(tmp_path / name), lk.load_recording(tmp_path):
        assert greys(loaded) == [0, 50, 100]
        assert loaded.times_s == pytest.approx([0, 0.1, 0.4])
        assert loaded.elevation_deg is None


def test_photographs_are_timed_by_exif_and_a_wrong_order_is_told(tmp_path):
    def photograph(name, second):
        exif = Image.Exif()
        tags = exif[ExifTags.IFD.Exif] = {}
        tags[ExifTags.Base.DateTimeOriginal] = f"1970:01:01 01:00:{second:02}"
        tags[ExifTags.Base.SubsecTimeOriginal] = "25"
        tags[ExifTags.Base.OffsetTimeOriginal] = "+01:00"
        write_greys(tmp_path, [name], exif=exif)

    photograph("IMG_9998.JPG", 1)
    photograph("IMG_9999.JPG", 2)
    assert lk.load_recording(tmp_path).times_s.tolist() == [1.25, 2.25]
    photograph("IMG_0001.JPG", 3)
    with pytest.warns(UserWarning, match="taken in another order"):
        lk.load_recording(tmp_path)


@pytest.mark.parametrize("bars", [0, 30])
def test_a_forward_cameras_frames_are_refused(data, tmp_path, bars):
    sphere = read_still(data("cameras/R0014760.JPG")).pixels
    down, right = np.mgrid[-94:94, -310:310]  # a pinhole camera of 90°
    rows = (0.5 + np.arctan2(down, np.hypot(right, 310)) / np.pi) * sphere.shape[0]
    for yaw_deg in range(60, 85, 5):
        columns = (yaw_deg + np.degrees(np.arctan2(right, 310))) / 360 * sphere.shape[1]
        frame = np.pad(map_coordinates(sphere, [rows, columns], order=0), [(0, 0), (bars, bars)])
        Image.fromarray(frame).save(tmp_path / f"{yaw_deg}.png")
    with pytest.raises(ValueError, match=r"ends .* do not meet"):
        lk.load_recording(tmp_path)
    assert len(lk.load_recording(tmp_path, "strip")) == 5


def test_every_real_strip_is_taken_for_one_even_alone(data):
    with pytest.warns(UserWarning, match="4 animations"):
        campus = lk.load_recording(data("campus/gifs"))
    assert np.bincount(campus.modules).tolist() == [88, 144, 145, 131]
    assert all(ends_meet(view[None]) for view in campus.panoramas)
    for path in data("woodland/scripts/robot_data").glob("*.png"):
        assert lk.load_recording(path).panoramas.shape == (1, 25, 120)


def test_a_real_photo_sphere_loads_by_its_xmp(data):
    loaded = lk.load_recording(data("cameras/R0014760.JPG"))
    sphere = read_still(data("cameras/R0014760.JPG")).pixels
    assert loaded.elevation_deg == (60, -30)
    assert np.abs(loaded.panoramas[0] - resize(sphere, (180, 360))[30:120]).mean() < 0.005


@pytest.mark.parametrize(("pitch_deg", "roll_deg"), [(15, 0), (0, 15)])
def test_a_leaning_photo_sphere_is_levelled(tmp_path, pitch_deg, roll_deg):
    # Nose up, the horizon sinks ahead. Right side down, it rises on the right.
    left = np.radians(azimuths_deg(720))
    slope = -np.tan(np.radians(pitch_deg)) * np.cos(left) - np.tan(np.radians(roll_deg)) * np.sin(
        left
    )
    sky = np.linspace(89.75, -89.75, 360)[:, None] > np.degrees(np.arctan(slope))
    path = tmp_path / "lean.jpg"
    write_sphere(path, np.uint8(255 * sky), PosePitchDegrees=pitch_deg, PoseRollDegrees=roll_deg)
    for lens in None, "equirectangular":
        sky_rows = lk.load_recording(path, lens).panoramas[0].sum(axis=0)
        assert sky_rows == pytest.approx(60, abs=1)


def test_a_stated_lean_of_zero_outranks_the_tags(tmp_path):
    sky = np.repeat(np.uint8([[255], [0]]), 180, axis=0).repeat(720, axis=1)
    write_sphere(path := tmp_path / "level.jpg", sky, PosePitchDegrees=15, PoseRollDegrees=-10)
    loaded = lk.load_recording(path, lk.optics.Equirectangular(pitch_deg=0, roll_deg=0))
    assert loaded.panoramas[0].sum(axis=0) == pytest.approx(60, abs=1)


def test_a_cropped_photo_sphere_keeps_its_elevations_and_a_partial_one_is_refused(tmp_path):
    pixels = np.zeros((160, 720), np.uint8)
    pixels[:80] = 255  # from 40° down to the horizon
    sizes = {"CroppedAreaImageWidthPixels": 720, "CroppedAreaImageHeightPixels": 160}
    write_sphere(path := tmp_path / "a.jpg", pixels, CroppedAreaTopPixels=100, **sizes)
    loaded = lk.load_recording(path)
    assert loaded.elevation_deg == (40, -30)
    assert loaded.panoramas[0].sum(axis=0) == pytest.approx(40, abs=0.5)
    with pytest.raises(ValueError, match="reaches only from 40°"):
        lk.load_recording(path, elevation_deg=(60, 0))
    write_sphere(path, pixels, FullPanoWidthPixels=1440, **sizes)
    with pytest.raises(ValueError, match="spans 180°"):
        lk.load_recording(path)


def test_elevation_deg_chooses_a_spheres_band_and_only_describes_a_strip(tmp_path):
    Image.new("L", (360, 180)).save(path := tmp_path / "a.png")
    sphere = lk.load_recording(path, "equirectangular", elevation_deg=(20, -10))
    strip = lk.load_recording(path, "strip", elevation_deg=(20, -10))
    assert (sphere.panoramas.shape, strip.panoramas.shape) == ((1, 30, 360), (1, 180, 360))
    assert sphere.elevation_deg == strip.elevation_deg == (20, -10)
    assert lk.load_recording(path, Strip(elevation_deg=(5, -5))).elevation_deg == (5, -5)


def test_a_real_theta_s_frame_comes_out_upright_and_joined(data):
    path = data("cameras/theta-s-raw.jpg")
    sphere = lk.load_recording(path, "dual-fisheye", elevation_deg=(90, -90)).panoramas[0]
    assert sphere[:10].mean() > 0.7  # the ceiling lamp
    assert sphere[120:140].std() < 0.2 < sphere[60:80].std()  # the bare worktop, and the kitchen
    steps = np.abs(np.diff(sphere[30:120], axis=1)).mean(axis=0)
    assert max(steps[89], steps[269]) < np.quantile(steps, 0.95)  # where the circles meet
    preset = lk.load_recording(path, "theta-s", elevation_deg=(90, -90)).panoramas[0]
    np.testing.assert_array_equal(sphere, preset)


@pytest.mark.parametrize(
    ("name", "lens"),
    [
        ("cameras/theta-s-raw.jpg", DualFisheye(radius=0.25)),
        ("cameras/theta-s-raw.jpg", ThetaS(turns_deg=(90, 90))),
        ("cameras/theta-s-raw.jpg", ThetaS(radius=0.19)),
        ("mirror-camera/example.jpg", DualFisheye()),
    ],
)
def test_circles_that_do_not_join_up_are_refused(data, name, lens):
    with pytest.raises(ValueError, match="do not join up"):
        lk.load_recording(data(name), lens)


@pytest.mark.parametrize("scale", [1, 2, 3])
def test_unwrapping_averages_fine_stripes_away(scale):
    stripes = np.tile(np.uint8([[255, 0], [255, 0]]), (400 * scale, 400 * scale))
    size, middle = 800 * scale, 400 * scale
    ring = MirrorRing(
        frame_px=(size, size), centre_px=(middle, middle), inner_px=200, outer_px=middle - 9
    )
    for lens in ring, lk.optics.Equirectangular():
        assert np.abs(lens.unwrap(stripes, 90) - 0.5).max() < 0.06


def test_too_many_views_are_refused_before_their_files_are_sought(tmp_path):
    Image.new("L", (360, 70)).save(tmp_path / "0.png")
    (tmp_path / "poses.csv").write_text("filename\n" + "".join(f"{k}.png\n" for k in range(50_000)))
    with pytest.raises(ValueError, match=r"50,000 views .* over the limit of 4 GB"):
        lk.load_recording(tmp_path)


def test_reading_holds_the_panoramas_only_once(tmp_path):
    for k in range(40):
        Image.new("L", (720, 280), k).save(tmp_path / f"{k}.bmp")
    lk.load_recording(tmp_path / "0.bmp")  # imports and compiles what reading needs
    tracemalloc.start()
    size = lk.load_recording(tmp_path).panoramas.nbytes
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * size


def test_every_path_may_begin_with_a_tilde(tmp_path, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "track.csv").write_text("x,y\n0,0\n1,0\n")
    (tmp_path / "sail.obj").write_text("v 1 0 0\nv 1 1 0\nv 1 0 2\nf 1 2 3\n")
    save_lens(Strip(mirrored=True), "~/rig.toml")
    lk.export_bob(lk.Recording(np.zeros((1, 10, 40))), "~/out")
    assert (tmp_path / "out").is_dir()
    assert load_lens("~/rig.toml").mirrored
    assert len(lk.load_recording("~/out", "~/rig.toml")) == 1
    assert len(lk.load_track("~/track.csv")) == 2
    assert len(lk.load_world("~/sail.obj", up="z").objects) == 1
