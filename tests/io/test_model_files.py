import numpy as np
import pytest

import labkit as lk


@pytest.fixture
def path(paper_model, tmp_path):
    lk.save_model(paper_model, tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewrite(path, **changes):
    with np.load(path) as arrays:
        content = {**arrays, **changes}
    np.savez(path, **content)


class Skyline:
    def __init__(self, recording, seed=0, rows=6):
        self.eye = lk.Eye(36, rows)
        self.memory = [self.eye.views(view)[0] for view in recording.panoramas]
        self.notes = {"seed": seed, 3: (None, np.float32(1.5))}

    def scores(self, panorama, offsets_deg):
        views = self.eye.views(panorama, offsets_deg)
        return -((views[:, None] - self.memory) ** 2).sum(axis=(2, 3)).min(axis=1)


def test_ones_own_class_gets_its_seed_and_options_and_is_saved_whole(walk, view):
    model = lk.train(walk, Skyline, seed=7, rows=4)
    lk.save_model(model, "mine.npz")
    loaded = lk.load_model("mine.npz", Skyline)
    assert (loaded.eye, loaded.notes) == (lk.Eye(36, 4), {"seed": 7, 3: (None, 1.5)})
    assert np.array_equal(lk.scan(loaded, view).scores, lk.scan(model, view).scores)
    with pytest.raises(ValueError, match="your own class, Skyline"):
        lk.load_model("mine.npz")
    with pytest.raises(ValueError, match=r"no option columns; its options are \['seed', 'rows'\]"):
        lk.train(walk, Skyline, columns=3)


def test_ones_own_class_may_keep_its_recording(walk):
    model = lk.train(walk[:2], Skyline)
    model.walk = lk.Recording(walk.panoramas[:2], None, [3, 4], (50, -20), [0.5, np.nan])
    lk.save_model(model, "mine.npz")
    np.testing.assert_equal(vars(lk.load_model("mine.npz", Skyline).walk), vars(model.walk))


class Table(dict):
    pass


class Slotted(Skyline):
    __slots__ = ("memory",)


@pytest.mark.parametrize(
    "make", [lambda _: Table(a=1), Slotted, lambda _: lk.Eye(), lambda walk: walk]
)
def test_what_could_not_be_opened_whole_is_refused_when_saving(walk, make):
    with pytest.raises(ValueError, match="cannot be saved"):
        lk.save_model(make(walk[:2]), "mine.npz")


def test_a_model_opens_only_as_the_class_that_it_was(walk, path):
    class Other:
        pass

    lk.save_model(lk.train(walk[:2], Skyline), "mine.npz")
    with pytest.raises(ValueError, match="your own class, Skyline"):
        lk.load_model("mine.npz", Other)
    with pytest.raises(ValueError, match="a model of labkit's"):
        lk.load_model(path, Skyline)


def test_an_attribute_that_cannot_be_saved_is_named(walk):
    model = lk.train(walk, Skyline)
    model.rule = max
    with pytest.raises(ValueError, match="'rule' holds a builtin_function"):
        lk.save_model(model, "mine.npz")


def test_a_file_holds_tags_and_no_name_of_a_class(path, paper_model):
    outline = str(np.load(path)["outline"])
    assert '"tag"' in outline
    assert type(paper_model).__name__ not in outline


def test_a_newer_model_says_to_upgrade(path):
    rewrite(path, version=4)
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


def test_a_name_that_only_starts_with_a_tilde_is_saved_and_opened_as_typed(walk, paper_model):
    lk.save_recording(walk[:2], "~draft-walk")
    lk.save_model(paper_model, "~draft.npz")
    assert len(lk.load_recording("~draft-walk")) == 2
    assert len(lk.load_model("~draft.npz").stumps) == len(paper_model.stumps)
