from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import labkit as lk
from labkit.io.profile import load_lens, read_profile, save_lens
from labkit.optics import DualFisheye, MirrorRing, Strip, ThetaS

RING = MirrorRing(
    frame_px=(320, 240),
    centre_px=(160.25, 120),
    inner_px=43.5,
    outer_px=104,
    forward_deg=33,
    mirrored=True,
    sky_inside=True,
    elevation_deg=(50, -20),
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rig.toml"


def test_each_lens_comes_back_as_it_was_saved_over_the_last(path):
    for lens in RING, ThetaS(), DualFisheye(), lk.optics.Equirectangular(pitch_deg=3), Strip():
        save_lens(lens, path)
        assert load_lens(path) == lens


@pytest.mark.parametrize("text", ['lens = {kind = "strip"}', 'lens.kind = "strip"', "[lens]"])
def test_a_lens_is_saved_however_its_table_is_written(path, text):
    path.write_text(text)
    save_lens(RING, path)
    assert load_lens(path) == RING


def test_a_damaged_profile_is_not_written_over(path):
    path.write_text("[camera")
    with pytest.raises(ValueError, match="not valid TOML"):
        save_lens(RING, path)
    assert path.read_text() == "[camera"


def test_saving_a_lens_keeps_every_comment(path):
    path.write_text(
        '# Bench 2\n[Lens]  # new mirror\n# by eye\nkind = "strip"\nForward_deg = 5  # the door\n\n'
        "# The webcam\n[camera]\nsource = 0\n"
    )
    save_lens(RING, path)
    assert load_lens(path) == RING
    assert read_profile(path)["camera"] == {"source": 0}
    for comment in "# Bench 2", "# new mirror", "# by eye", "# the door", "# The webcam\n[camera]":
        assert comment in path.read_text()


def test_the_calibration_panel_starts_from_the_saved_lens_and_saves_it_unchanged(path, view):
    save_lens(RING, path)
    panel = lk.widgets.calibration_panel(RING.wrap(view), profile=path)
    assert panel.result[0] == RING
    panel.set(inner_px=50)
    panel.tools.children[-1].click()
    panel.wait()
    assert load_lens(path) == replace(RING, inner_px=50)


def test_the_calibration_panel_takes_a_photograph_or_a_rig(tmp_path, view):
    frame = np.uint8(255 * RING.wrap(view))
    on_its_side = Image.Exif()
    on_its_side[0x0112] = 6
    Image.fromarray(np.rot90(frame)).convert("P").save(tmp_path / "raw.png", exif=on_its_side)

    class Rig:
        def frame(self):
            return frame

    for raw in tmp_path / "raw.png", Rig():
        assert lk.widgets.calibration_panel(raw).result[0] == lk.optics.find_ring(frame)


def test_a_profile_reads_in_any_case(path):
    path.write_text('[LENS]\nKind = "Strip"\nForward_Deg = 5')
    assert load_lens(path) == lk.optics.Strip(forward_deg=5)
