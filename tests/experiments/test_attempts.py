from dataclasses import replace

import numpy as np
import pytest

import labkit as lk
from labkit import experiments as ex


class Straight:
    def scores(self, panorama, offsets_deg):
        return -np.abs(offsets_deg)


@pytest.fixture(scope="module")
def grid(arena):
    return lk.capture_grid(lk.SimulatedRig(arena), spacing_m=0.2)


def attempt(world, method, **settings):
    return ex.attempt_route(world, method=method, spacing_m=0.3, max_steps=3, **settings)


def test_the_ant_protocol_counts_a_reset_at_a_corner(arena):
    line, corner = [(0, 0), (2, 0)], [(0, 0), (1.05, 0), (1.05, 2)]
    assert ex.ant_trial(line, Straight(), arena) == {"resets": 0, "unaided": 1}
    assert ex.ant_trial(corner, Straight(), arena) == {"resets": 1, "unaided": 0}


def test_the_ant_protocol_survives_walking_off_a_recorded_grid(grid, route):
    scores = ex.ant_trial(route, Straight(), world=grid)
    assert scores["resets"] > 0 == scores["unaided"]


def test_boosting_with_a_corridor_beats_the_paper_on_real_ants_routes(seville):
    routes = ["Ant1_Route2", "Ant3_Route2"]
    boost = ex.sweep(ex.ant_trial, route=routes, method="boost", corridor_m=0.2).trials
    paper = ex.sweep(ex.ant_trial, route=routes, method="paper").trials
    assert boost.resets.mean() <= 1 < paper.resets.mean()
    assert boost.unaided.mean() > 0.5 > paper.unaided.mean()


def test_an_edit_to_what_ones_own_method_calls_is_noticed(arena):
    helpers = {"columns": lambda: 36}

    def method(recording):
        return lk.train(recording, "perfect-memory", eye=lk.Eye(helpers["columns"]()))

    assert attempt(arena, method).model.eye.columns == 36
    helpers["columns"] = lambda: 18
    assert attempt(arena, method).model.eye.columns == 18


def test_a_class_that_spoils_its_recording_spoils_no_other_method(arena):
    class Vandal(Straight):
        def __init__(self, recording):
            self.mean_grey = recording.panoramas.mean()
            recording.panoramas[:] *= 0.5

    assert attempt(arena, Vandal).model.mean_grey == attempt(arena, Vandal).model.mean_grey


def test_a_change_to_one_attempts_model_does_not_reach_the_next(arena):
    first = attempt(arena, "perfect-memory")
    first.model.views[:] = 0
    assert np.array_equal(attempt(arena, "perfect-memory").run.poses, first.run.poses)


def test_a_grid_that_is_edited_in_place_is_learnt_again(grid, route):
    edited = grid[:]
    before = attempt(edited, "perfect-memory", route=route).model.views
    edited.panoramas[:] = edited.panoramas[:, ::-1]
    assert not np.allclose(attempt(edited, "perfect-memory", route=route).model.views, before)


def test_a_windowed_memory_gives_the_same_heading_errors_twice(walk):
    model = lk.train(walk, "windowed-memory")
    first, second = (ex.heading_errors(model, walk, walk[::3]) for _ in range(2))
    assert first.max() < 3
    assert np.array_equal(first, second)


def test_difference_curves_are_least_at_the_stored_pose(arena, view):
    turns_deg, differences = ex.rotational_difference(view, np.roll(view, 40, axis=1))
    assert turns_deg[differences.argmin()] == -40
    aside = ex.translational_difference(lk.SimulatedRig(arena), lk.Pose(1.5, 1), [0, 0.02, 0.1])
    assert 0 == aside[0] < aside[1] < aside[2]


def test_a_full_scan_points_further_from_the_route_than_the_limited_one(arena, route, paper_model):
    rig = lk.SimulatedRig(arena)
    assert ex.heading_field(rig, paper_model, route, 180, spacing_m=0.3).wrong_share > 0.05
    limited = ex.heading_field(rig, paper_model, route, 60, spacing_m=0.3)
    errors_deg = (limited.headings_deg - limited.route_headings_deg + 180) % 360 - 180
    assert np.nanmedian(np.abs(errors_deg)) < 25  # random arrows within ±60° would give 30°


def test_the_catchment_of_going_straight_is_the_strip_before_the_goal(arena):
    rig = lk.SimulatedRig(replace(arena, margin_m=None))
    area = ex.catchment(rig, Straight(), [(0, 1), (2.5, 1)], spacing_m=1, step_m=0.25)
    assert area.points_m[area.arrived].tolist() == [[0, 1], [1, 1], [2, 1]]
    assert area.area_m2 == 3
