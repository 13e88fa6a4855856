from pathlib import Path

import numpy as np
import pytest

import labkit as lk

VERSION_1 = Path(__file__).with_name("version-1")


@pytest.fixture
def path(paper_model, tmp_path):
    lk.save_model(paper_model, tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, **changes):
    with np.load(path) as arrays:
        content = {**arrays, **changes}
    np.savez(path, **content)


@pytest.mark.parametrize("name", sorted(path.name for path in VERSION_1.glob("*.npz")))
def test_models_saved_in_version_1_still_know_their_view(name):
    """Each was made from the same two small views; this is the first of them, turned 30° left."""
    model, view = (
        lk.load_model(VERSION_1 / name),
        np.roll(np.load(VERSION_1 / "view.npy"), 6, axis=1),
    )
    if hasattr(model, "locate"):
        assert (model.locate(view).place, round(model.locate(view).rotation_deg, -1)) == (0, 30)
    else:
        assert lk.scan(model, view).turn_deg == pytest.approx(-30, abs=10)


def test_a_newer_model_says_to_upgrade(path):
    rewrite(path, version=2)
    with pytest.raises(ValueError, match="newer labkit"):
        lk.load_model(path)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(path.read_bytes()[:500]),
        lambda path: path.write_text("hello"),
        lambda path: np.savez(path, weights=np.ones(3)),
        lambda path: rewrite(path, array_0=np.full((90, 5), 3000, np.int16)),
        lambda path: rewrite(path, array_1=np.full(100, 5000)),
        lambda path: rewrite(path, array_2=np.full(100, np.nan)),
        lambda path: rewrite(path, array_2=np.array([print], dtype=object)),
    ],
)
def test_a_damaged_model_is_refused_by_name(path, spoil):
    spoil(path)
    with pytest.raises(ValueError, match=r"model\.npz is damaged"):
        lk.load_model(path)


def test_an_interrupted_save_leaves_the_earlier_model_whole(path, paper_model, monkeypatch):
    def fail(file, **_):
        file.write(b"half")
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr(np, "savez_compressed", fail)
    with pytest.raises(KeyboardInterrupt):
        lk.save_model(paper_model, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
