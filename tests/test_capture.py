import time
import tracemalloc

import numpy as np
import pytest

import labkit as lk
from labkit.geometry import Bounds, Rectangle

LINE = [(0.1, 0.5), (0.9, 0.5)]


class Robot:
    """A rig whose views are all one grey, and which fails after so many of them."""

    elevation_deg = (40, -10)

    def __init__(self, grey=0.2, lens="ring", views=np.inf, keep_out=(), shape=(4, 12)):
        self.grey, self.views, self.shape, self.moves = grey, views, shape, []
        self.identity = {"lens": lens, "frame_px": (640, 480)}
        self.bounds = Bounds(Rectangle(0, 0, 1, 1), tuple(Rectangle(*zone) for zone in keep_out))

    def move_to(self, pose):
        self.moves.append(pose)

    travel_to = move_to

    def grab(self):
        if len(self.moves) > self.views:
            raise KeyboardInterrupt
        return np.full(self.shape, self.grey)


def greys(recording):
    return recording.panoramas[:, 0, 0].astype(float).round(2).tolist()


@pytest.fixture
def unfinished(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        lk.capture_route(Robot(views=2), LINE, 0.2, folder=tmp_path)
    return tmp_path


def test_the_same_rig_resumes_and_the_earlier_views_keep_their_times(unfinished):
    rig, resumed_at_s = Robot(grey=0.8), time.time()
    recording = lk.capture_route(rig, LINE, 0.2, folder=unfinished)
    assert greys(recording) == greys(lk.load_recording(unfinished)) == [0.2, 0.2, 0.8, 0.8, 0.8]
    assert len(rig.moves) == 3
    assert (recording.times_s[:2] <= resumed_at_s).all()
    assert (recording.times_s[2:] >= resumed_at_s).all()
    assert recording.elevation_deg == (40, -10)


def test_notes_on_an_unfinished_capture_outlast_its_resuming(unfinished):
    table = unfinished / "unfinished.csv"
    header, *rows = table.read_text().splitlines()
    table.write_text("\n".join([f"{header},notes", *(f"{row},windy" for row in rows)]))
    lk.capture_route(Robot(), LINE, 0.2, folder=unfinished)
    assert "windy" in (unfinished / "earlier-1/unfinished.csv").read_text()


def test_another_lens_may_not_resume(unfinished):
    rig = Robot(lens="fisheye")
    with pytest.raises(OSError, match=r"another rig or lens .*differ in lens"):
        lk.capture_route(rig, LINE, 0.2, folder=unfinished)
    assert rig.moves == []


def test_views_of_another_size_are_not_mixed_in(unfinished):
    with pytest.raises(ValueError, match="one camera and lens"):
        lk.capture_route(Robot(shape=(4, 16)), LINE, 0.2, folder=unfinished)
    assert len(list(unfinished.glob("*.png"))) == 2


def test_another_simulated_world_may_not_resume(arena, tmp_path):
    lk.capture_route(lk.SimulatedRig(arena), LINE, 0.4, folder=tmp_path)
    (tmp_path / "poses.csv").rename(tmp_path / "unfinished.csv")
    with pytest.raises(OSError, match="another rig"):
        lk.capture_route(lk.SimulatedRig(arena.moved("screen", 0.1)), LINE, 0.4, folder=tmp_path)
    assert len(lk.capture_route(lk.SimulatedRig(arena), LINE, 0.4, folder=tmp_path)) == 3


def test_a_finished_folder_is_captured_afresh_and_its_views_are_kept(tmp_path, capsys):
    for grey in 0.2, 0.4, 0.6:
        recording = lk.capture_route(Robot(grey), LINE, 0.8, folder=tmp_path)
        assert greys(recording) == greys(lk.load_recording(tmp_path)) == [grey, grey]
    assert greys(lk.load_recording(tmp_path / "earlier-1")) == [0.2, 0.2]
    assert greys(lk.load_recording(tmp_path / "earlier-2")) == [0.4, 0.4]
    assert "earlier-2" in capsys.readouterr().out


def test_a_capture_that_takes_no_view_leaves_a_finished_folder_alone(tmp_path):
    lk.capture_route(Robot(), LINE, 0.8, folder=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        lk.capture_route(Robot(views=0), LINE, 0.8, folder=tmp_path)
    assert greys(lk.load_recording(tmp_path)) == [0.2, 0.2]
    assert not (tmp_path / "earlier-1").exists()


@pytest.mark.parametrize(
    ("zone", "capture", "cause"),
    [
        ((0.6, 0.4, 0.8, 0.6), lambda rig: lk.capture_route(rig, LINE), "meets a keep-out"),
        ((0.61, 0.4, 0.62, 0.6), lambda rig: lk.capture_route(rig, LINE, 0.2), "meets a keep-out"),
        ((0.6, 0.4, 0.8, 0.6), lambda rig: lk.capture_route(rig, LINE, 0.1, 0.2), "meets a keep"),
        ((0, 0.55, 1, 1), lambda rig: lk.capture_route(rig, LINE, weave_m=0.1), "in a keep-out"),
        ((0, 0, 0, 0), lambda rig: lk.capture_route(rig, [*LINE, (1.5, 0.5)]), "outside the work"),
        ((0.8, 0.4, 1, 0.6), lambda rig: lk.capture_grid(rig, LINE), "in a keep-out"),
        ((0.4, 0, 0.6, 1), lambda rig: lk.capture_grid(rig, LINE), "block every way"),
        ((0, 0, 0, 0), lambda rig: lk.capture_grid(rig, np.ones((100_001, 2))), "100,000"),
        ((0, 0, 0, 0), lambda rig: lk.capture_grid(rig, spacing_m=0.001), "100,000"),
    ],
)
def test_a_plan_that_cannot_be_finished_is_refused_before_any_move(zone, capture, cause):
    rig = Robot(keep_out=[zone])
    with pytest.raises(ValueError, match=cause):
        capture(rig)
    assert rig.moves == []


def test_more_pixels_than_the_limit_are_refused_at_the_first_view():
    rig = Robot(shape=(1000, 4000), views=1)
    with pytest.raises(ValueError, match="limit of 4 GB"):
        lk.capture_route(rig, LINE, 0.001)


def test_a_capture_holds_its_views_only_once(arena):
    rig = lk.SimulatedRig(arena)
    lk.capture_route(rig, LINE, 0.8)  # compiles the renderer
    tracemalloc.start()
    recording = lk.capture_route(rig, LINE, 0.01)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * recording.panoramas.nbytes


def test_a_simulated_capture_has_its_own_clock(arena):
    recording = lk.capture_route(lk.SimulatedRig(arena), LINE, 0.4)
    assert recording.times_s.tolist() == [0, 1, 2]
    assert recording.elevation_deg == arena.elevation_deg
