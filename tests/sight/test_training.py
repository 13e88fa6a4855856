"""The scripts that learn the eye and fit the confidence, and the list of chosen numbers."""

import ast
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import labkit as lk
from labkit.sight import confidence

ROOT = Path(__file__).parents[2]


@pytest.fixture
def script(monkeypatch):
    """Import one of the scripts, as it imports its neighbours."""
    pytest.importorskip("torch")
    monkeypatch.syspath_prepend(ROOT / "training")
    return __import__


def test_an_eye_sees_in_numpy_as_it_did_in_torch(script, view):
    network, small = script("learn_eye").Network(), lk.panorama.resize(view, (32, 120))
    network.save("eye.npz")
    expected = network(script("torch").tensor(lk.sight.edges(small))[None])[0].detach().numpy()
    assert lk.sight.load_eye("eye.npz")(small) == pytest.approx(expected, abs=1e-3)


def test_an_eye_learns_from_ones_own_pairs_what_plain_edges_cannot_do(script, hallway):
    """The second recording is a negative of the first."""
    first = hallway.stored
    lk.save_recording(first, "first")
    lk.save_recording(lk.Recording(1 - first.panoramas), "second")
    options = ["--pairs", "first", "second", "--into", "mine.npz", "--steps", "200"]
    subprocess.run([sys.executable, script("learn_eye").__file__, *options], check=True)

    def share_right(atlas):
        return np.mean(
            [atlas.locate(1 - view).place == k for k, view in enumerate(first.panoramas)]
        )

    lk.save_model(lk.build_map(first, describe=lk.sight.load_eye("mine.npz")), "map.npz")
    assert share_right(lk.load_model("map.npz")) > 0.9
    assert share_right(lk.build_map(first, describe=lk.sight.plain_edges)) < 0.5


def test_the_eye_is_small_and_never_saw_a_world_that_it_is_judged_on(script):
    eye = lk.sight.load_eye()
    assert sum(each.size for each in eye.filters + eye.biases) <= 50_000
    assert min(*script("pairs").SEEDS, *script("fit_confidence").SEEDS) >= 200


def test_the_fit_gives_weights_that_tell_right_matches_from_wrong(script, monkeypatch):
    fitting = script("fit_confidence")
    monkeypatch.setattr(fitting, "NETWORKS", 2)
    table = pd.DataFrame(fitting.examples(210))
    weights, inputs = fitting.fit(table), table.iloc[:, 4:].to_numpy()
    assert weights["first"].shape[0] == np.load(confidence.WEIGHTS)["first"].shape[0]
    units = np.tanh(inputs @ weights["first"] + weights["first_biases"])
    says_here = (units @ weights["second"] + weights["second_biases"])[:, 0] > 0
    assert 0.1 < says_here.mean() < 0.9
    assert np.mean(says_here == table["right or tied"]) > 0.95


def test_every_chosen_number_has_its_trial_and_there_are_few(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    changes, package = __import__("constants").CHANGES, ROOT / "labkit"
    files = [*package.glob("sight/*.py"), *package.glob("route/sector_memory/*.py")]
    not_chosen = {"TINY", "BANDS", "LEVEL", "_THIN_SPAN", "_COLUMN_DEG", "_LINK_GRID"}
    count = 0
    for file in [*files, package / "place/robust_map.py"]:
        chosen = set()
        for line in ast.parse(file.read_text(encoding="utf-8")).body:
            values = [getattr(node, "value", None) for node in ast.walk(line)]
            numbers = {value for value in values if type(value) in (int, float)}
            if isinstance(line, ast.Assign) and numbers and line.targets[0].id not in not_chosen:
                chosen.add(line.targets[0].id)
                count += len(numbers)
        tried = changes.get(file.relative_to(package).as_posix(), [])
        assert chosen == {name for name, _, _ in tried}
    assert count <= 60
