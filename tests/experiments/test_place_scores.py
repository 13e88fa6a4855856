from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import labkit as lk
from labkit import experiments as ex
from labkit.experiments import place_scores
from labkit.experiments.place_queries import QueryResult
from labkit.experiments.scenes import matched_scene


def answered(scene, query, probabilities, known=True):
    belief = lk.Belief(int(np.argmax(probabilities)), np.array(probabilities), 0, None, known)
    return QueryResult(scene, query, None, None, None, belief)


def in_a_row(count):
    return lk.Recording(np.zeros((count, 2, 2)), [(x, 0, 0) for x in range(count)])


def test_place_scores_on_a_hand_worked_case():
    scene = ex.Scene(in_a_row(3), in_a_row(3), tolerance_m=0.5)
    answers = [
        (0, [0.95, 0.05, 0]),
        (1, [0.85, 0.15, 0]),
        (2, [0.25, 0, 0.75]),
        (1, [0, 0.75, 0.25]),
    ]
    results = [answered(scene, *each) for each in answers]
    precision, recall = place_scores.precision_recall(results)
    assert (precision.tolist(), recall.tolist()) == ([1, 0.5, 0.75], [0.25, 0.25, 0.75])
    scores = ex.scores(results)
    assert (scores["right"], scores["recall at full precision"]) == (0.75, 0.25)
    assert scores["chance"] == pytest.approx(1 / 3)
    assert scores["area"] == pytest.approx(0.25 + 0.5 * 0.75)
    assert scores["calibration error"] == pytest.approx((0.05 + 0.85 + 2 * 0.25) / 4)
    assert place_scores.confusion(results).tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 1]]


def test_recall_counts_a_right_place_among_the_likeliest_few():
    scene = ex.Scene(in_a_row(12), in_a_row(12), tolerance_m=0.5)
    falling = np.arange(12, 0, -1) / 78  # so the right place of query k has rank k + 1
    scores = ex.scores([answered(scene, query, falling) for query in (0, 4, 5, 9, 10)])
    assert [scores[f"recall@{n}"] for n in (1, 5, 10)] == [0.2, 0.4, 0.8]


def test_queries_off_the_map_count_toward_refusals_and_unmarked_ones_toward_nothing():
    scene = ex.Scene(in_a_row(2), in_a_row(5), matches={0: [0], 1: [1], 2: [], 3: []})
    known = [True, False, True, False, True]
    scores = ex.scores([answered(scene, k, [1, 0], each) for k, each in enumerate(known)])
    assert [scores[name] for name in ("right", "known", "refused", "right when known")] == [0.5] * 4


@pytest.mark.parametrize("scale", [0.1, 10])
def test_scores_do_not_depend_on_the_unit_of_the_positions(hallway, scale):
    def scaled(recording):
        return replace(recording, poses=recording.poses * [scale, scale, 1])

    scene = ex.Scene(scaled(hallway.stored), scaled(hallway.queries))
    assert scene.topology.tolerance_m == pytest.approx(0.5 * scale)
    usual, changed = (
        ex.scores(ex.track_walk(each, occlusion=0.7, odometry=True, order=range(12)))
        for each in (hallway, scene)
    )
    assert changed == pytest.approx(usual, abs=1e-6)


def test_a_set_tolerance_reaches_both_the_marking_and_the_confidence(hallway):
    strict, lax = (ex.sight(replace(hallway, tolerance_m=m), "sector", 3) for m in (0.001, 20))
    assert (strict.right, lax.right) == (False, True)
    assert strict.belief.confidence == pytest.approx(strict.belief.probabilities.max())
    assert lax.belief.confidence == pytest.approx(1)


@pytest.mark.parametrize(
    "text",
    [
        "query_frame,right_frames\n0,1 2 3\n2,\n",
        '\ufeffQuery frame;Right frames;Note\r\n0;"1, 2, 3";sun\r\n2;;\r\n',
        "query_frame\tright_frames\n0\t1 - 3\n2\t\n",
    ],
)
def test_a_table_of_matches_reads_as_people_save_it(text, tmp_path):
    (tmp_path / "matches.csv").write_text(text, encoding="utf-8", newline="")
    scene = matched_scene(in_a_row(4), in_a_row(3), tmp_path / "matches.csv")
    assert scene.matches == {0: [1, 2, 3], 2: []}


@pytest.mark.parametrize(
    ("rows", "message"),
    [([(0, "4")], "'4' is not among"), ([(0, "x")], "'x'"), ([(0, "1"), (0, "2")], "no other row")],
)
def test_a_wrong_table_of_matches_is_refused_by_its_row(rows, message):
    table = pd.DataFrame(rows, columns=["query_frame", "right_frames"])
    with pytest.raises(ValueError, match=message):
        matched_scene(in_a_row(4), in_a_row(3), table)


class Mine:
    def __init__(self, recording, seed=0, method_name="pixels"):
        self.inner, self.seed = lk.build_map(recording, method_name), seed
        recording.panoramas[:] = 0  # careless, and it must reach nobody else

    def locate(self, panorama):
        seen = self.inner.locate(panorama)
        panorama[:] = 0
        return lk.Belief(seen.place, seen.probabilities, seen.rotation_deg, seen.occluded, True)


def test_a_students_localizer_works_in_trials_tracking_and_panels(hallway):
    atlas = lk.build_map(hallway.stored, Mine, seed=7, method_name="global")
    assert (atlas.seed, type(atlas.inner).__name__) == (7, "GlobalMap")
    assert lk.Tracker(atlas).update(hallway.stored.panoramas[9].copy()).place == 9
    assert ex.place_trial(hallway, Mine)["right"] == ex.place_trial(hallway, "pixels")["right"]
    assert ex.occlusion_trial(Mine, 0.0, hallway)["right"] == 1
    panel = lk.widgets.localization_panel(hallway, Mine)
    assert "Mine: place" in panel.status.value
    assert panel.result.view.any()


def test_no_stale_or_shared_map_is_served(hallway):
    stored = hallway.stored[:6]
    scene, chosen = ex.Scene(stored, hallway.stored[:6]), ["pixels"]

    def method(recording):
        return lk.build_map(recording, chosen[0])

    assert type(ex.sight(scene, method).atlas).__name__ == "PixelMap"
    chosen[0] = "global"
    assert type(ex.sight(scene, method).atlas).__name__ == "GlobalMap"

    ex.sight(scene, "pixels").atlas.views[:] = 0
    assert ex.sight(scene, "pixels", 4).belief.place == 4
    stored.panoramas[:] = stored.panoramas[::-1].copy()
    assert ex.sight(scene, "pixels", 4).belief.place == 1


def test_conditions_and_their_keywords_spoil_a_view_alike(hallway):
    changes = {"occlusion": 0.4, "gain": 0.5, "noise": 0.05, "pitch_deg": 4}
    by_keyword = ex.sight(hallway, "pixels", **changes)
    together = ex.sight(hallway, "pixels", conditions=lk.Conditions(**changes))
    assert np.array_equal(by_keyword.view, together.view)
    assert by_keyword.hidden.mean() == pytest.approx(0.4, abs=0.01)
    with pytest.raises(ValueError, match="no option oclusion"):
        ex.sight(hallway, "pixels", oclusion=0.4)
