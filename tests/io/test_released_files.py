"""Files that earlier releases saved open whole.

labkit 0.1 wrote version-1/, and labkit 0.2 wrote version-2/, from simulated worlds. In each,
answers.json holds what that release answered to the views in queries.npy. Never write them again.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import labkit as lk

VERSION_1, VERSION_2 = (Path(__file__).with_name(f"version-{k}") for k in (1, 2))
ANSWERS = {
    folder / name: answers
    for folder in (VERSION_1, VERSION_2)
    for name, answers in json.loads((folder / "answers.json").read_text()).items()
}


class Skyline:
    """The user's own class of which own-class.npz holds the attributes."""

    def scores(self, panorama, offsets_deg):
        views = self.eye.views(panorama, offsets_deg)
        return -((views[:, None] - self.memory) ** 2).sum(axis=(2, 3)).min(axis=1)


def answer(model, query):
    if isinstance(model, lk.Localizer):
        belief = model.locate(query)
        return vars(belief) | {"occluded": belief.occluded.sum()}
    return vars(lk.scan(model, query, scan_deg=60, step_deg=20))


def check_as_right(given, expected):
    if expected.get("known"):
        assert given["place"] == expected["place"]
        assert given["rotation_deg"] == pytest.approx(expected["rotation_deg"], abs=4)
    # The old scan had steps of 20°, and gave a turn even where it had next to no evidence.
    if "turn_deg" in expected and expected["confidence"] > 50:
        assert given["turn_deg"] == pytest.approx(expected["turn_deg"], abs=10)


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("path", ANSWERS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_model_gives_the_answers_that_it_gave(path, saved_again):
    own_class = Skyline if path.stem == "own-class" else None
    model = lk.load_model(path, own_class)
    if saved_again:
        lk.save_model(model, "again.npz")
        model = lk.load_model("again.npz", own_class)
    for query, expected in zip(np.load(path.with_name("queries.npy")), ANSWERS[path], strict=True):
        given = answer(model, query)
        if "robust" in path.stem or "sector-memory" in path.stem:  # they see with today's eye
            check_as_right(given, expected)
            continue
        # On a blank view every place and direction ties, so rounding would pick among them.
        for part in expected if query.any() else {"known", "turn_deg"} & set(expected):
            if isinstance(expected[part], float | list):
                assert given[part] == pytest.approx(expected[part], rel=1e-3, abs=1e-3), part
            else:
                assert given[part] == expected[part], part


def test_a_users_own_attributes_come_back():
    model = lk.load_model(VERSION_2 / "own-class.npz", Skyline)
    assert (model.eye, model.notes) == (lk.Eye(36, 4), {"name": "mine", 3: (None, 1.5, True)})


def test_the_default_route_model_still_leads_to_the_end_of_its_route(arena):
    """It was taught the first metre of the arena's main route."""
    taught = lk.capture_route(lk.SimulatedRig(arena), arena.routes["main"], spacing_m=0.2).poses
    follower = lk.agents.RouteFollower(lk.load_model(VERSION_2 / "route-sector-memory.npz"))
    run = lk.navigate(lk.SimulatedRig(arena), follower, lk.Pose(*taught[0]))
    assert run.ended == "arrived"
    assert run.poses[-1, :2] == pytest.approx(taught[5, :2], abs=0.1)


def test_a_recording_in_format_1_opens_with_its_times_and_span_unknown():
    loaded = lk.load_recording(VERSION_1 / "recording")
    assert loaded.poses.tolist() == [[0.5, 1, 0], [1.5, 1, 90]]
    assert np.abs(loaded.panoramas[0, 0] - np.linspace(0, 1, 12)).max() < 1e-5
    assert (loaded.times_s, loaded.elevation_deg) == (None, None)


def test_a_recording_in_format_2_opens_with_its_times_modules_and_span():
    loaded = lk.load_recording(VERSION_2 / "recording")
    assert loaded.panoramas == pytest.approx(np.linspace(0, 1, 144).reshape(3, 4, 12), abs=1e-5)
    np.testing.assert_array_equal(loaded.poses, [[0, 0.5, 90], [1.25, -2, -45], [np.nan] * 3])
    assert (loaded.times_s.tolist(), loaded.modules.tolist()) == ([10, 10.5, 12], [0, 0, 2])
    assert loaded.elevation_deg == (50, -20)
