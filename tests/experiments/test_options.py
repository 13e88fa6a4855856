import pytest

import labkit as lk
from labkit import experiments as ex
from labkit.route.eye import Lighting


@pytest.fixture(scope="module")
def scene(walk):
    return ex.Scene(walk[:4], walk[:2])


@pytest.mark.parametrize("method", ["robust", "global", "pixels", "seqslam"])
def test_sectors_are_refused_by_a_method_that_fuses_none(scene, method):
    for given in method, lk.build_map(scene.stored, method):
        with pytest.raises(ValueError, match="sectors"):
            ex.place_trial(scene, given, sectors=99)


@pytest.mark.parametrize("method", ["paper", "sector"])
def test_sectors_reach_a_method_that_fuses_them(scene, method):
    for given in method, lk.build_map(scene.stored, method):
        assert ex.sight(scene, given, sectors=5).atlas.sectors == 5


def test_a_map_refuses_an_option_that_another_leaves_idle(scene):
    with pytest.raises(ValueError, match="not both"):
        lk.build_map(scene.stored, "paper", variance=0.1, repeats=scene.stored)
    with pytest.raises(ValueError, match="your own describe"):
        lk.build_map(scene.stored, "descriptor", turns=8)


@pytest.mark.parametrize(
    ("method", "eye", "message"),
    [
        (None, lk.Eye(normalise="edges"), "normalise='edges'"),
        (None, lk.Eye(normalise=True), "normalise='contrast'"),
        (None, lk.Eye(lighting=Lighting(window_deg=90)), "lighting"),
        ("perfect-memory", lk.Eye(equalise=True, sky_mask=True), "equalise or sky_mask"),
    ],
)
def test_a_model_refuses_an_eye_that_it_would_not_obey(walk, method, eye, message):
    with pytest.raises(ValueError, match=message):
        lk.train(walk[:3], method, eye=eye)


@pytest.mark.parametrize("option", ["corridor_m", "weave_m"])
def test_a_trained_model_refuses_a_way_to_capture(paper_model, option):
    with pytest.raises(ValueError, match=option):
        ex.route_trial(method=paper_model, **{option: 0.1})


@pytest.mark.parametrize("method", ["descent", "landmark-vector"])
def test_a_simple_homing_method_refuses_a_tilt_to_search_for(arena, view, method):
    with pytest.raises(ValueError, match="max_tilt_deg"):
        lk.home_vector(view, view, arena.elevation_deg, method, max_tilt_deg=5)
    panel = lk.widgets.homing_panel(arena, method=method, radius_m=0.2)
    panel.set(levelling=True)
    with pytest.raises(ValueError, match="Only min-warping"):
        panel.wait()


def test_the_eye_panel_says_that_a_mask_cannot_be_equalised(view):
    panel = lk.widgets.eye_panel(view)
    panel.set(equalise=True, sky_mask=True)
    with pytest.raises(ValueError, match="equalise or sky_mask"):
        panel.wait()
