import errno
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import labkit as lk
from labkit.io.files import replacing
from labkit.progress import reporting_to


def noise(views, seed, elevation_deg=None):
    rng = np.random.default_rng(seed)
    poses = rng.uniform(-9, 9, (views, 3))
    times_s = 1.7e9 + np.sort(rng.uniform(0, 99, views))
    return lk.Recording(rng.random((views, 4, 12)), poses, None, elevation_deg, times_s)


def assert_holds(folder, recording):
    loaded = lk.load_recording(folder)
    np.testing.assert_allclose(loaded.panoramas, recording.panoramas, atol=1e-5)
    np.testing.assert_array_equal(loaded.poses, recording.poses)


def fill_the_disk(patch, after):
    """Let `after` more files be written."""
    written = []

    def fsync(_):
        if len(written) == after:
            raise OSError(errno.ENOSPC, "No space left on device")
        written.append(1)

    patch.setattr(os, "fsync", fsync)


def test_the_span_and_the_times_are_saved_to_the_last_digit(tmp_path):
    saved = noise(3, 0, (50, -20))
    lk.save_recording(saved, tmp_path)
    marker = json.loads((tmp_path / "labkit.json").read_text())
    assert (marker["version"], marker["elevation_deg"]) == (3, [50, -20])
    table = np.genfromtxt(tmp_path / "poses.csv", delimiter=",", names=True)
    assert table["time_s"].tolist() == saved.times_s.tolist()


@pytest.mark.parametrize("files", range(6))
def test_a_full_disk_at_any_file_leaves_the_earlier_recording_whole(tmp_path, monkeypatch, files):
    lk.save_recording(noise(2, 0, (50, -20)), tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.glob("[!.]*")}
    fill_the_disk(monkeypatch, after=files)
    with pytest.raises(OSError, match="No space"):
        lk.save_recording(noise(3, 1, (10, -10)), tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.glob("[!.]*")} == before


@pytest.mark.filterwarnings("ignore:.*unfinished")
def test_an_interrupted_capture_survives_a_failed_save_over_itself(arena, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        fill_the_disk(patch, after=7)
        lk.capture_route(lk.SimulatedRig(arena), arena.routes["main"], folder=tmp_path)
    partial = lk.load_recording(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        fill_the_disk(patch, after=2)
        lk.save_recording(partial, tmp_path)
    assert_holds(tmp_path, partial)
    lk.save_recording(partial, tmp_path)
    assert_holds(tmp_path, partial)
    assert len(list(tmp_path.glob("*.png"))) == len(partial) > 1
    assert not (tmp_path / "unfinished.csv").exists()


def test_a_save_replaces_labkits_files_and_no_others(tmp_path):
    lk.save_recording(noise(3, 0), tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    lk.save_recording(noise(2, 1), tmp_path)
    assert_holds(tmp_path, noise(2, 1))
    assert len(list(tmp_path.glob("*.png"))) == 2
    assert (tmp_path / "notes.txt").read_text() == "mine"


def annotate(table):
    """Add a title, a column of notes and labels for the modules, as in a spreadsheet."""
    header, *rows = table.read_text().splitlines()
    rows = [f"{row.replace(',0,', ',lobby,')},note {k}" for k, row in enumerate(rows)]
    table.write_text("\n".join(["Day 2", f"{header},notes", *rows]))
    return table.read_text()


def test_saving_a_recording_back_leaves_its_notes_and_labels_in_place(tmp_path):
    lk.save_recording(noise(3, 0, (50, -20)), tmp_path)
    text = annotate(tmp_path / "poses.csv")
    lk.save_recording(lk.load_recording(tmp_path), tmp_path)
    assert (tmp_path / "poses.csv").read_text() == text
    assert_holds(tmp_path, noise(3, 0))


def test_an_edited_recording_is_kept_whole_when_another_replaces_it(tmp_path, capsys):
    lk.save_recording(noise(3, 0), tmp_path)
    text = annotate(tmp_path / "poses.csv")
    lk.save_recording(lk.load_recording(tmp_path)[:2], tmp_path)
    assert "earlier-1" in capsys.readouterr().out
    assert (tmp_path / "earlier-1" / "poses.csv").read_text() == text
    assert_holds(tmp_path / "earlier-1", noise(3, 0))
    assert_holds(tmp_path, noise(3, 0)[:2])
    lk.save_recording(noise(1, 1), tmp_path)
    assert not (tmp_path / "earlier-2").exists()


@pytest.mark.parametrize(
    "save",
    [
        "lk.save_model(Memory(), 'out/model.npz')",
        "lk.export_bob(lk.Recording([[[0.5] * 12] * 4]), 'out')",
    ],
)
def test_the_draft_of_a_killed_save_is_cleared_by_the_next(save):
    program = f"import labkit as lk\nclass Memory: pass\n{save}"
    kill = "import os\nos.fsync = lambda _: os._exit(9)\n"
    assert subprocess.run([sys.executable, "-c", kill + program]).returncode == 9
    drafts = [path for path in Path("out").iterdir() if path.suffix != ".lock"]
    subprocess.run([sys.executable, "-c", program], check=True)
    assert [draft.exists() for draft in drafts] == [False]


def test_of_two_writes_of_one_file_at_once_one_stands_whole(tmp_path):
    with replacing(tmp_path / "file") as first:
        first.write(b"first")
        with replacing(tmp_path / "file") as second:
            second.write(b"second")
    (file,) = tmp_path.iterdir()
    assert file.read_bytes() in (b"first", b"second")


def test_a_save_never_goes_over_the_users_own_images(tmp_path):
    Image.new("L", (40, 10)).save(tmp_path / "view_00000.png")
    with pytest.raises(OSError, match="did not save"):
        lk.save_recording(noise(1, 0), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["view_00000.png"]


def test_of_two_saves_at_once_one_wins_whole_and_one_is_refused(tmp_path):
    errors = []

    def second_save():
        try:
            lk.save_recording(noise(3, 1), tmp_path)
        except OSError as error:
            errors.append(str(error))

    def meanwhile(label, done, total):
        if done == 0:
            thread = threading.Thread(target=second_save)
            thread.start()
            thread.join()

    with reporting_to(meanwhile):
        lk.save_recording(noise(3, 0), tmp_path)
    assert_holds(tmp_path, noise(3, 0))
    assert "Another save or capture" in errors[0]


def test_a_tilde_means_the_home_folder_in_every_path_that_is_written(arena, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    lk.save_recording(noise(1, 0), "~/saved")
    lk.capture_grid(lk.SimulatedRig(arena), [(1, 1)], folder=Path("~/captured"))
    lk.experiments.sweep(lambda seed: {"y": 1}, seed=[0], checkpoint="~/swept")
    assert {"captured", "saved", "swept"} <= {path.name for path in tmp_path.iterdir()}
    assert not Path("~").exists()
