import pytest

import labkit as lk
from labkit.devices.camera import CameraSettings
from labkit.devices.gantry import GantrySettings
from labkit.devices.opening import Workspace
from labkit.io.profile import build, load_lens, read_profile, save_lens
from labkit.optics import MirrorRing
from labkit_course import course

HARDWARE = course.shipped("hardware")


@pytest.mark.parametrize(
    ("name", "missing"), [("gantry", "port"), ("ros", "host"), ("hand-carried", "source")]
)
def test_shipped_profiles_name_no_device_until_the_user_does(name, missing):
    with pytest.raises(ValueError, match=rf"{name}\.toml, \[\w+\]: .*missing.*{missing}"):
        lk.open_rig(HARDWARE / f"{name}.toml")


def test_the_shipped_gantry_profile_is_whole_once_its_addresses_are_filled_in(tmp_path):
    text = (
        (HARDWARE / "gantry.toml")
        .read_text()
        .replace("# port", "port")
        .replace("# source", "source")
    )
    (path := tmp_path / "rig.toml").write_text(text)
    assert build(GantrySettings, read_profile(path), "gantry", path).speed_m_s == 0.05
    assert (
        build(CameraSettings, read_profile(path), "camera", path).frame_px
        == load_lens(path).frame_px
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("keepout = [[0, 0, 1, 1]]", "not 'keepout'"),
        ("keep_out = [0, 0, 1, 1]", r"got `int`.*keep_out"),
        ("keep_out = [[1, 1, 0, 0]]", "minimum"),
        ("keep_out = [[0, 0, nan, 1]]", "minimum"),
        ("keep_out = [[1000, 800, 1400, 1200]]", "outside the workspace"),
        ("keep_out = [[0, 0, 400, 300]]", "covers the whole"),
        ("keep_out = [[0, 1, 40, 30]]", "far beyond"),
        ("keep_out = [[1, 1, 2, inf]]", "far beyond"),
        ("keep_out = [[1, 1, 2, 2]]\nKeep_Out = []", "twice"),
        ("keep_out = ", "not valid TOML"),
    ],
)
def test_a_mistyped_zone_is_never_ignored(tmp_path, line, cause):
    text = f"[hand]\n[workspace]\nx_m = [0, 3]\ny_m = [0, 2]\n{line}"
    (path := tmp_path / "rig.toml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        lk.open_rig(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[ros]\nhost = "127.0.0.1"\nstamped = 1', r"\[ros\]: Expected `bool`.*stamped"),
        ('[ros]\nhost = "127.0.0.1"\nstamped = true\nspeed_m_s = nan', r"\[ros\]: speed_m_s must"),
        ("[hand]\nreview_s = true", r"\[hand\]: Expected `float`.*review_s"),
        ("[ros]\n[camera]", "not 'camera'"),  # a robot has its own, so this would be ignored
        ("[hand]\n[Workspace]", "twice"),
        ("[hand]\n[ros]", "exactly one"),
        ("speed_m_s = 0.1\n[hand]", "needs a heading"),
    ],
)
def test_a_fault_in_a_profile_is_named_with_its_file(tmp_path, text, cause):
    rest = '[workspace]\nx_m = [0, 3]\ny_m = [0, 2]\n[lens]\nkind = "strip"'
    (path := tmp_path / "rig.toml").write_text(f"{text}\n{rest}")
    with pytest.raises(ValueError, match=rf"rig\.toml.*{cause}"):
        lk.open_rig(path)


def test_a_zone_may_overhang_the_workspace():
    bounds = Workspace((0, 3), (0, 2), ((2.5, -1, 4, 1),)).bounds()
    assert (bounds.allows((2.4, 0)), bounds.allows((2.6, 0))) == (True, False)


def test_saving_a_lens_keeps_the_rest_of_the_profile(tmp_path):
    rest = "[workspace]  # mine\nkeep_out = [\n  [0, 0, 1, 1],\n]\n"
    (path := tmp_path / "rig.toml").write_text('[lens]\nkind = "strip"\n\n' + rest)
    ring = MirrorRing(
        frame_px=(64, 48), centre_px=(30.5, 20), inner_px=5, outer_px=20, mirrored=True
    )
    save_lens(ring, path)
    assert load_lens(path) == ring
    assert rest in path.read_text()
