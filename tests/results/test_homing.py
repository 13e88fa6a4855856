from labkit_course.results import homing as results
from labkit_course.results import homing_trials as trials


def test_the_default_beats_the_simple_methods_and_chance_between_whole_spheres():
    errors_deg = {
        method: trials.far_trial(method, seed=0, pairs=5)["error"]
        for method in ("min-warping", "descent", trials.CHANCE)
    }
    assert errors_deg["min-warping"] < 8 < min(errors_deg["descent"], errors_deg[trials.CHANCE])


def test_every_table_has_a_chance_row_and_a_figure_in_each_cell(monkeypatch):
    agents = ["GoTo", "Homing", "dead reckoning", trials.CHANCE]
    scores = dict.fromkeys(["error", "return ratio", "stopped", "ahead", *agents], 1) | {"pairs": 4}
    for name in "field", "far", "stopping", "go_to", "campus":
        monkeypatch.setattr(trials, f"{name}_trial", lambda **_: scores)
    tables = list(results.TABLES["homing"](workers=1, checkpoint=None))
    for table in tables:
        assert table.rows[-1][0] == trials.CHANCE
        assert all(len(row) == len(table.header) and "nan" not in row for row in table.rows)
    assert tables[-1].header[-1] == "all"
    assert tables[-1].rows[0][-1] == "0.25"
