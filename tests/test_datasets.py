import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pooch
import pytest
from scipy.io import loadmat

import labkit as lk
from labkit.datasets import download
from labkit.panorama import resize, turn_between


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


@pytest.fixture
def mirror(seville, tmp_path, monkeypatch):
    """A loopback copy of the source, and an empty cache."""
    served = shutil.copytree(
        lk.datasets.fetch("seville"), tmp_path / "served", copy_function=shutil.copyfile
    )
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setitem(download.SOURCES, "seville", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("LABKIT_DATA", str(tmp_path / "shared"))
    monkeypatch.delenv("LABKIT_OFFLINE")
    yield served
    server.shutdown()
    server.server_close()


def test_a_download_lands_in_the_cache_and_never_in_labkit_data(mirror, tmp_path):
    assert not lk.datasets.available("seville")
    assert len(lk.datasets.seville().routes) == 133
    assert lk.datasets.fetch("seville") == tmp_path / "cache/seville"
    assert not (tmp_path / "shared").exists()


def test_a_damaged_download_is_refused(mirror):
    next(mirror.rglob("AntRoutes.mat")).write_bytes(b"nonsense")
    with pytest.raises(OSError, match="wrong checksum"):
        lk.datasets.seville()


def test_offline_it_says_what_to_fetch_and_where_to_put_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path)
    monkeypatch.delenv("LABKIT_DATA", raising=False)
    assert lk.optional(lk.datasets.woodland) is None
    said = capsys.readouterr().out
    assert "alife_outdoor_navigation_paper" in said
    assert str(tmp_path / "woodland") in said
