import re
from functools import partial

import numpy as np
import pytest

import labkit as lk
from labkit import widgets
from labkit.errors import InputError
from labkit.widgets.canvas import WIDTH_PX
from labkit.widgets.race import ranking
from tests.widgets.acting import click, legend_of, pixels, press

BIAS_DEG = 0
trainings = []


class Compass:
    """Always prefers one turn, which it settles on in training."""

    def __init__(self, recording, turn_deg=None):
        trainings.append(len(recording))
        self.turn_deg = preferred_turn() if turn_deg is None else turn_deg

    def scores(self, panorama, offsets_deg):
        return (np.asarray(offsets_deg) == self.turn_deg).astype(float)


def preferred_turn():
    return BIAS_DEG


def test_the_panel_shows_the_very_run_that_attempt_route_gives(arena):
    panel = widgets.following_panel(arena)
    expected = lk.experiments.attempt_route(arena, method="paper", scan_deg=0, occlusion=0.3)
    panel.set(scan_deg=0, occlusion=0.3)
    assert np.array_equal(panel.wait().result.run.poses, expected.run.poses)
    assert panel.result.run.actions[0].step_m == 0.05
    fresh = widgets.following_panel(arena, scan_deg=0, occlusion=0.3)
    assert np.array_equal(pixels(panel), pixels(fresh))


def test_a_starting_value_outside_a_sliders_range_is_refused(arena):
    with pytest.raises(ValueError, match="Scan range"):
        widgets.following_panel(arena, scan_deg=200)


@pytest.mark.parametrize("opening", [widgets.following_panel, widgets.following_workbench])
def test_ones_own_class_is_trained_once_for_each_edit(opening, arena, monkeypatch):
    trainings.clear()
    panel = opening(arena, method=Compass)
    assert panel.status.value.startswith("Compass ")
    for scan_deg in 50, 40:
        panel.set(scan_deg=scan_deg)
        panel.wait()
    assert len(trainings) == 1
    monkeypatch.setitem(globals(), "BIAS_DEG", 10)
    panel.set(scan_deg=30)
    assert panel.wait().result.run.actions[0].turn_deg == pytest.approx(10)
    assert len(trainings) == 2


def test_a_route_is_drawn_undone_and_never_led_through_an_object(arena):
    panel = widgets.following_workbench(arena, method="perfect-memory")
    assert "at least two points" in press(panel, "Learn the drawn route").status.value
    panel.set(click="draws a route")
    zone = arena.bounds.keep_out[0]
    first, second, third = arena.routes["main"][[0, 10, 20]]
    click(panel, "map", *first)
    assert "meet an object" in click(panel, "map", *np.mean(zone.corners(), axis=0)).status.value
    click(click(panel, "map", *second), "map", *third)
    press(press(panel, "Undo the last point"), "Learn the drawn route")
    assert panel.result.route_m == pytest.approx(np.array([first, second]), abs=1e-3)

    with pytest.raises(InputError, match="meet an object"):
        widgets.following_workbench(arena, zone.corners()[::3])
    assert len(press(panel, "Reset route and start").result.route_m) > 2


def test_a_far_start_has_the_steps_to_reach_a_short_route(arena):
    route = [(1.55, 1.0), (1.75, 1.0)]
    panel = widgets.following_workbench(arena, route, partial(Compass, turn_deg=0))
    assert click(panel, "map", 1.2, 1.0).result.run.arrived
    panel = widgets.following_workbench(arena, route, panel.result.model, max_steps=2)
    assert "at the limit of 0.1 m" in click(panel, "map", 1.2, 1.0).status.value


def test_a_pin_has_a_legend_and_says_how_its_settings_differ(arena):
    panel = widgets.following_workbench(arena, spacing_m=0.2, occlusion=0.5)
    pinned = press(panel, "Pin").result
    panel.set(gain=0.5, pitch_deg=10)
    assert panel.wait().shown["pinned"] is pinned
    assert "with gain=1, pitch_deg=0: arrived" in panel.status.value
    assert "pinned" in legend_of(panel)
    assert panel.result.run.views[0].mean() < 0.8 * pinned.run.views[0].mean()
    assert re.search("tilted by (9|10|11)°", panel.status.value)
    assert "pinned" not in legend_of(press(panel, "Unpin"))


def test_the_workbench_opens_on_a_recorded_walk_and_on_a_grid(arena, walk):
    along = widgets.following_workbench(walk, method="perfect-memory")
    assert np.array_equal(along.result.route_m, walk.poses[:, :2])
    places = [(1.2 + x / 10, 0.9 + y / 10) for x in range(10) for y in range(4)]
    allowed = [place for place in places if arena.bounds.allows(place)]
    grid = lk.capture_grid(lk.SimulatedRig(arena), allowed)
    across = widgets.following_workbench(grid, method="perfect-memory")
    assert len(across.result.route_m) == 2
    assert across.result.run.arrived
    with pytest.raises(InputError, match="pos"):
        widgets.following_workbench(lk.Recording(walk.panoramas))


def test_a_map_fills_its_box_at_true_aspect(arena):
    ax = widgets.following_panel(arena, method="perfect-memory", spacing_m=0.2).canvas["map"]
    (left, bottom), (right, top) = ax.transData.transform([(0, 0), (1, 1)])
    assert right - left == pytest.approx(top - bottom)
    assert ax.bbox.width > 0.44 * WIDTH_PX
    assert ax.get_tightbbox().x0 >= 0


def test_the_race_ranks_its_entrants_each_in_a_colour_of_its_own(arena):
    turns_deg = [60, 50, 40, 30, 20, 5, 0, 0, -60]
    entrants = [partial(Compass, turn_deg=turn_deg) for turn_deg in turns_deg]
    panel = widgets.race_panel(arena, [(1.2, 1.0), (2.0, 1.0)], entrants, spacing_m=0.1)
    ranks = ranking(panel.result)
    assert ranks.index[:3].tolist() == [6, 7, 5]  # straight on, twice; then the gentlest curve
    assert ranks["rank"][:3].tolist() == [1, 1, 3]
    assert ranks.covered[~ranks.arrived].is_monotonic_decreasing
    shown = re.findall(r"color: (#\w+)\">■</span> ([^<]+)", panel.status.value)
    assert [name for _, name in shown[:2]] == [f"Compass(turn_deg=0) {k}" for k in (1, 2)]
    assert len({colour for colour, _ in shown}) == len(entrants)

    trained = len(trainings)
    panel.set(left_m=0.1)
    assert panel.wait().result[6].run.path_m[0] == pytest.approx([1.2, 1.1])
    assert len(trainings) == trained


def test_in_seville_the_races_map_fills_the_picture_and_holds_every_path(seville):
    entrants = [partial(Compass, turn_deg=turn_deg) for turn_deg in (0, 5)]
    route = seville.routes["Ant1_Route1"][:200]
    panel = widgets.race_panel(seville, route, entrants, spacing_m=0.4, max_steps=12)
    ax = panel.canvas["map"]
    assert ax.bbox.width > 0.9 * WIDTH_PX
    assert all(ax.viewLim.contains(*xy) for each in panel.result for xy in each.run.path_m)
