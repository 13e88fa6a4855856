import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pooch
import pytest
from scipy.io import loadmat
from scipy.ndimage import uniform_filter1d

import labkit as lk
from labkit.datasets import download
from labkit.panorama import azimuths_deg, resize, turn_between


def test_the_seville_skyline_matches_the_authors_own_view(seville):
    theirs = loadmat(lk.datasets.fetch("seville") / "data/Seville2009_world/test_img.mat")[
        "test_img"
    ]
    their_skyline = (theirs[..., 2] <= 200).sum(axis=0)
    solid = seville.view(lk.Pose(6.30, 8.45, -1.3)) < 1
    ours = resize(solid, (19, 90)).sum(axis=0)[8:-8]
    print(f"skyline correlation {np.corrcoef(ours, their_skyline)[0, 1]:.3f}")
    assert np.corrcoef(ours, their_skyline)[0, 1] >= 0.85
    assert np.corrcoef(ours[::-1], their_skyline)[0, 1] < 0.3
    assert len(seville.routes) == 133


def test_woodland_headings_turn_as_its_images_do(woodland):
    training, repeat = woodland
    assert (len(training), len(repeat)) == (455, 102)
    pairs = [(k, k + 40) for k in range(20, 400, 20)]
    seen = [turn_between(*training.panoramas[[a, b]]) for a, b in pairs]
    tracked = [training.poses[b, 2] - training.poses[a, 2] for a, b in pairs]
    assert np.corrcoef(seen, tracked)[0, 1] > 0.8


def test_woodland_views_carry_the_times_of_the_robots_log(woodland):
    training, repeat = woodland
    assert training.times_s[:2].tolist() == [0.135302, 0.267582]
    assert (np.diff(repeat.times_s) > 0).all()


@pytest.mark.parametrize(("drive", "views"), [(4, 88), ("9", 144), ("a", 145), ("D", 131)])
def test_the_campus_flows_outward_from_the_centre_of_the_views(data, drive, views):
    data("campus")
    recording = lk.datasets.campus(drive)
    assert recording.panoramas.shape == (views, 86, 330)
    assert recording.elevation_deg is None
    above_ground = recording.panoramas[:, 10:60]
    detail = above_ground - uniform_filter1d(above_ground, 15, mode="wrap")
    shifts = np.arange(-14, 15)
    mismatch = [np.abs(np.roll(detail[1:], -s, axis=2) - detail[:-1]).mean(axis=1) for s in shifts]
    rightward_flow = shifts[uniform_filter1d(mismatch, 25, mode="wrap").argmin(axis=0)].mean(axis=0)
    # Driving toward azimuth f makes the rightward flow at azimuth a go as sin(f - a).
    azimuths = np.radians(azimuths_deg(330))
    forward = np.arctan2(rightward_flow @ np.cos(azimuths), -rightward_flow @ np.sin(azimuths))
    assert abs(np.degrees(forward)) < 10


def test_campus_matches_give_the_right_frames_or_none_off_the_map():
    matches = lk.datasets.campus_matches().set_index(["query_drive", "query_frame"])
    assert matches.loc["A", 62].tolist() == ["4", 19, (18, 19, 20)]
    assert (matches.best_frame.isna() == (matches.right_frames.map(len) == 0)).all()


def test_an_unknown_campus_drive_is_refused_with_the_choices():
    with pytest.raises(ValueError, match="'4', '9', 'A', 'D'"):
        lk.datasets.campus("B")


class Mirror(ThreadingHTTPServer):
    """A loopback source. It answers with the `refusals` first, and then with its `files`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MirrorHandler)
        self.files, self.refusals, self.requests = {}, [], 0


class MirrorHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        if self.server.refusals or self.path not in self.server.files:
            self.send_error(self.server.refusals.pop() if self.server.refusals else 404)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.files[self.path])


def files_of(name):
    folder = lk.datasets.fetch(name)
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(f"repository-commit/{name}", data)
    return content.getvalue()


@pytest.fixture(scope="module")
def originals(seville, woodland, data):
    data("scans")
    return {name: files_of(name) for name in ("seville", "woodland", "scans")}


@pytest.fixture
def mirror(originals, tmp_path, monkeypatch):
    """Every source moved to the loopback server, and an empty cache."""
    with Mirror() as server:
        for name, source in download.SOURCES.items():
            address = f"http://127.0.0.1:{server.server_port}/{name}{Path(source).suffix}"
            monkeypatch.setitem(download.SOURCES, name, address)
        server.files = {f"/seville/{name}": data for name, data in originals["seville"].items()}
        server.files["/woodland.zip"] = zipped(originals["woodland"] | {"paper.tex": b"unwanted"})
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
        monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda _: None))
        monkeypatch.setenv("LABKIT_DATA", str(tmp_path / "shared"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("LABKIT_OFFLINE")
        yield server
        server.shutdown()


def test_a_download_lands_in_the_cache_and_never_in_labkit_data(mirror, tmp_path):
    assert not lk.datasets.available("seville")
    assert lk.datasets.fetch("seville") == tmp_path / "cache/seville"
    assert lk.datasets.available("seville")
    assert not (tmp_path / "shared").exists()


def test_the_woodland_comes_in_one_request(mirror, tmp_path):
    assert len(lk.datasets.woodland("repeat")) == 102
    assert mirror.requests == 1
    assert not (tmp_path / "cache/woodland/paper.tex").exists()


def test_a_scan_is_downloaded_on_first_use(mirror, originals):
    mirror.files = {f"/scans/{name}": data for name, data in originals["scans"].items()}
    assert len(lk.datasets.courtyard().mesh.greys) == 51_547
    assert len(lk.datasets.house().mesh.greys) == 100_125
    assert mirror.requests == len(mirror.files)


def test_a_busy_server_is_tried_again_and_then_named(mirror):
    mirror.refusals = [429] * 6
    with pytest.raises(OSError, match="answered 429 Too Many Requests"):
        lk.datasets.fetch("seville")
    assert lk.datasets.fetch("seville").is_dir()


def test_a_damaged_download_is_refused(mirror):
    mirror.files["/seville/data/Seville2009_world/AntRoutes.mat"] = b"nonsense"
    with pytest.raises(OSError, match="wrong checksum"):
        lk.datasets.seville()


@pytest.mark.parametrize(
    ("served", "cause"),
    [
        (zipped({"scripts/robot_data/test_7.png": b"nonsense"}), "wrong checksum"),
        (b"<html>Please log in</html>", "not the archive"),
    ],
    ids=["damaged file", "login page"],
)
def test_nothing_unchecked_is_kept_from_an_archive(mirror, tmp_path, served, cause):
    mirror.files["/woodland.zip"] = served
    with pytest.raises(OSError, match=cause):
        lk.datasets.woodland()
    assert not list(tmp_path.rglob("*.png"))


def test_offline_it_says_what_to_fetch_and_where_to_put_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path)
    monkeypatch.delenv("LABKIT_DATA", raising=False)
    assert lk.optional(lk.datasets.woodland) is None
    said = capsys.readouterr().out
    assert "alife_outdoor_navigation_paper" in said
    assert str(tmp_path / "woodland") in said
