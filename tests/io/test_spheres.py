"""What is one whole sphere loads as one, and what only resembles one is refused by its cause."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import labkit as lk
from labkit.panorama import resize

V1_BOX = b"uuid" + bytes.fromhex("ffcc8263f8554a938814587a02521fdd")
V1_TAGS = {
    "Spherical": "true",
    "Stitched": "true",
    "StitchingSoftware": "a test",
    "ProjectionType": "equirectangular",
}


@pytest.fixture(scope="module")
def eyes():
    """Two whole spheres, from 6 cm apart."""
    world = replace(lk.worlds.hallway(0), shape=(180, 360), elevation_deg=(90, -90))
    return [np.uint8(255 * world.view(lk.Pose(1.5, y_m, 0))) for y_m in (1.03, 0.97)]


@pytest.fixture
def ffmpeg():
    """Run ffmpeg in the present folder, and return the name of the file that it wrote."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg on PATH")

    def run(*arguments):
        words = [
            word for each in arguments for word in (each.split() if type(each) is str else [each])
        ]
        subprocess.run(["ffmpeg", "-v", "error", "-y", *words], check=True)
        return Path(words[-1])

    return run


@pytest.fixture
def tagged(ffmpeg, eyes):
    """Make a 16:9 video of a sphere with the tags of V1, which end its track's header."""
    pytest.importorskip("cv2")

    def make(**more):
        Image.fromarray(eyes[0]).save("sphere.png")
        path = ffmpeg("-i sphere.png -vf scale=640:360 -crf 5 -pix_fmt yuv420p v1.mp4")
        tags = (f"<GSpherical:{k}>{v}</GSpherical:{k}>" for k, v in (V1_TAGS | more).items())
        box = V1_BOX + f"<rdf:SphericalVideo>{''.join(tags)}</rdf:SphericalVideo>".encode()
        box = (4 + len(box)).to_bytes(4) + box
        data = bytearray(path.read_bytes())
        for name in b"moov", b"trak":
            at = data.rindex(name) - 4
            length = int.from_bytes(data[at : at + 4])
            data[at : at + 4] = (length + len(box)).to_bytes(4)
        data[at + length : at + length] = box
        path.write_bytes(data)
        return path

    return make


def in_form(ffmpeg, path, form):
    """The same video, with its tags as ffmpeg writes them in V2."""
    return path if form == "v1.mp4" else ffmpeg("-i", path, f"-c copy -strict unofficial {form}")


@pytest.mark.parametrize("form", ["v1.mp4", "v2.mp4", "v2.mkv"])
def test_a_video_tagged_as_a_sphere_needs_no_lens(tagged, ffmpeg, eyes, form):
    path = in_form(ffmpeg, tagged(StereoMode="mono"), form)
    for lens in None, "equirectangular":
        loaded = lk.load_recording(path, lens)
        assert loaded.elevation_deg == (60, -30)
        assert np.abs(loaded.panoramas[0] - eyes[0][30:120] / 255).mean() < 0.02


@pytest.mark.parametrize("form", ["v1.mp4", "v2.mp4", "v2.mkv"])
@pytest.mark.parametrize("mode", ["top-bottom", "left-right"])
def test_a_video_tagged_as_stereo_is_refused(tagged, ffmpeg, form, mode):
    with pytest.raises(ValueError, match="tagged as stereo"):
        lk.load_recording(in_form(ffmpeg, tagged(StereoMode=mode), form), "equirectangular")


@pytest.mark.parametrize("form", ["other.mp4", "other.mkv"])
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"equi", b"cbmp", "tagged as a cube map"),
        (b"prhd" + bytes(10), b"prhd" + bytes(9) + b"\x0f", "tagged as a sphere that leans"),
        (b"equi" + bytes(17), b"equi" + bytes(12) + b"\x40\0\0\0\x40", "not 2:1"),  # 180° wide
    ],
)
def test_a_video_tagged_as_another_projection_is_refused(tagged, ffmpeg, form, old, new, cause):
    path = in_form(ffmpeg, tagged(), "v2.mp4")
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(ValueError, match=cause):
        lk.load_recording(in_form(ffmpeg, path, form), "equirectangular")


@pytest.mark.parametrize(
    ("stack", "size", "lens", "cause"),
    [
        (np.vstack, (360, 360), "equirectangular", "not 2:1, like a stereo pair"),
        (np.vstack, (360, 180), "equirectangular", "halves are alike"),
        (np.hstack, (360, 180), "equirectangular", "halves are alike"),
        (np.hstack, (720, 180), None, "halves are alike"),
    ],
)
def test_an_untagged_stereo_pair_is_refused(eyes, stack, size, lens, cause):
    Image.fromarray(stack(eyes)).resize(size).save("pair.png")
    with pytest.raises(ValueError, match=cause):
        lk.load_recording("pair.png", lens)


def test_a_band_of_a_sphere_is_refused_until_its_span_is_stated(eyes):
    Image.fromarray(eyes[0][45:135]).save("band.png")
    with pytest.raises(ValueError, match="360 × 90, not 2:1"):
        lk.load_recording("band.png", "equirectangular")
    lens = lk.optics.Equirectangular(frame_elevation_deg=(45, -45), elevation_deg=(30, -30))
    loaded = lk.load_recording("band.png", lens).panoramas[0]
    assert np.abs(loaded - eyes[0][60:120] / 255).mean() < 0.02


@pytest.mark.parametrize(
    ("projection", "cause"),
    [
        ("eac:w=600:h=400", "not 2:1, like .* a cube map"),
        ("eac:w=720:h=360", "ends do not meet"),
        ("flat:h_fov=90:v_fov=59:w=640:h=360", "not 2:1"),
        ("flat:h_fov=90:v_fov=53:w=720:h=360", "forward camera"),
    ],
)
def test_other_projections_of_a_real_scene_are_no_spheres(data, ffmpeg, projection, cause):
    path = ffmpeg(
        "-i", data("cameras/R0014760.JPG"), f"-vf scale=1440:720,v360=e:{projection} a.png"
    )
    with pytest.raises(ValueError, match=cause):
        lk.load_recording(path, "equirectangular")


def test_two_real_fisheye_circles_are_no_sphere(data):
    with Image.open(data("cameras/theta-s-raw.jpg")) as frame:
        frame.crop((0, 0, frame.width, frame.width // 2)).save("circles.jpg")
    with pytest.raises(ValueError, match="two circles"):
        lk.load_recording("circles.jpg", "equirectangular")


def test_a_real_sphere_with_no_tags_loads_wherever_its_seam_lies(data):
    with Image.open(data("cameras/R0014760.JPG")) as photograph:
        sphere = np.asarray(photograph.convert("L").resize((720, 360)))
    for shift in range(0, 720, 60):
        turned = np.roll(sphere, shift, axis=1)
        Image.fromarray(turned).save("sphere.png")
        loaded = lk.load_recording("sphere.png", "equirectangular").panoramas[0]
        assert np.abs(loaded - resize(turned, (180, 360))[30:120]).mean() < 0.01


@pytest.mark.parametrize("size", [(4096, 1344), (2272, 736)])
def test_the_three_cube_faces_of_a_gopro_max_are_no_strip(size):
    Image.new("L", size, 100).save("track.png")
    with pytest.raises(ValueError, match="cube faces that a GoPro Max"):
        lk.load_recording("track.png")
