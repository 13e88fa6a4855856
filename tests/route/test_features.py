import numpy as np
import pytest
from skimage.exposure import equalize_hist
from skimage.feature import haar_like_feature
from skimage.transform import integral_image

import labkit as lk
from labkit.route.eye import equalise
from labkit.route.features import GaborPool
from labkit.route.haar import PATTERNS, HaarPool
from labkit.route.sampling import sample, warp

VIEWS = np.random.default_rng(0).random((300, 8, 36), dtype=np.float32)


def test_haar_values_agree_with_scikit_image():
    pool = HaarPool.random((8, 36), 300)
    assert set(pool.kinds()) == set(PATTERNS)
    image, values = VIEWS[-1].astype(float), pool.values(VIEWS)[-1]
    for name, (_, top, left, height, width), value in zip(
        pool.kinds(), pool.table.tolist(), values, strict=True
    ):

        def summed(*cells, top=top, left=left, height=height, width=width):
            """scikit-image subtracts the first, third... rectangles from the others, as sums."""
            corners = [(top + i * height, left + j * width) for i, j in cells]
            boxes = np.empty(1, dtype=object)
            boxes[0] = [[(r, c), (r + height - 1, c + width - 1)] for r, c in corners]
            kind = np.array([{2: "type-2-x", 3: "type-3-x", 4: "type-4"}[len(cells)]], dtype=object)
            return haar_like_feature(integral_image(image), 0, 0, 36, 8, kind, boxes)[0] / (
                height * width
            )

        first = image[top : top + height, left : left + width].mean()
        expected = {
            "one": lambda: first,  # noqa: B023
            "two side by side": lambda: summed((0, 1), (0, 0)),
            "two stacked": lambda: summed((1, 0), (0, 0)),
            "three side by side": lambda: (summed((0, 0), (0, 1)) + summed((0, 2), (0, 1))) / 2,
            "three stacked": lambda: (summed((0, 0), (1, 0)) + summed((2, 0), (1, 0))) / 2,
            "four": lambda: summed((0, 1), (0, 0), (1, 0), (1, 1)) / 2,
        }[name]()
        assert value == pytest.approx(expected, abs=1e-6)


def test_haar_filters_draw_what_the_values_compute():
    pool = HaarPool.random((8, 36), 50, seed=1)
    assert pool.values(VIEWS) == pytest.approx(
        np.einsum("vrc,frc->vf", VIEWS, pool.filters()), abs=1e-6
    )


@pytest.mark.parametrize(
    "row", [[0, 7, 0, 2, 1], [3, 0, 30, 1, 3], [6, 0, 0, 1, 1], [0, -1, 0, 1, 1]]
)
def test_a_haar_feature_cannot_reach_outside_the_view(row):
    with pytest.raises(ValueError, match="Haar feature"):
        HaarPool(np.array([row]), (8, 36))


def test_a_gabor_filter_prefers_its_own_tilt_and_ignores_brightness():
    pool = GaborPool(np.array([[10, 10, 8, 0, 0], [10, 10, 8, 90, 0]], np.float32), (21, 21))
    upright = np.tile(0.5 + 0.5 * np.cos(2 * np.pi * (np.arange(21) - 10) / 8), (21, 1))
    values = pool.values(np.array([upright, upright.T, np.ones((21, 21))], np.float32))
    assert pool.kinds() == ["upright", "level"]
    assert values == pytest.approx(np.array([[0.23, 0], [0, 0.23], [0, 0]]), abs=0.02)


def test_equalisation_agrees_with_scikit_image(view):
    levels = (255 * view).astype(np.uint8)
    assert equalise(levels / 255) == pytest.approx(equalize_hist(levels), abs=1e-6)


def test_an_eye_keeps_its_field_of_view_and_elevations():
    image = np.random.default_rng(0).random((75, 360), dtype=np.float32)
    eye = lk.Eye(field_of_view_deg=296, elevation_deg=(30, 0), span_deg=(60, -15))
    assert eye.views(image)[0] == pytest.approx(image[30:60, 32:-32], abs=1e-6)


def test_the_acceptance_angle_is_the_width_at_half_height():
    line = np.zeros((75, 360))
    line[:, 0] = 1
    blurred = lk.Eye(acceptance_deg=11).views(line)[0, 40]
    assert np.sum(blurred > blurred.max() / 2) == 11


def test_a_sky_mask_keeps_only_the_skyline():
    assert lk.Eye(sky_mask=True).views([[0.9, 0.8], [0.85, 0.2], [0.1, 0.3]])[0].tolist() == [
        [1, 1],
        [1, 0],
        [0, 0],
    ]


def test_the_papers_examples_are_one_ahead_and_two_at_45_degrees(walk):
    examples = sample(walk, lk.Sampling(), lk.Eye(36, 7))
    assert examples.labels.tolist() == [1, -1, -1] * len(walk)
    noise_deg = examples.turns_deg - np.tile([0, 45, -45], len(walk))
    assert np.radians(noise_deg).std() == pytest.approx(0.1, abs=0.02)


def test_an_imagined_step_left_moves_what_is_ahead_to_the_right():
    ahead = np.zeros((1, 360), np.float32)
    ahead[0, 178:182] = 1
    moved_deg = np.flatnonzero(warp(ahead, 0, 0.3)[0]).mean() - 179.5
    assert moved_deg == pytest.approx(np.degrees(np.arctan(0.3)), abs=1)


def test_an_eye_takes_its_span_from_the_recording(walk, view):
    """The arena's 70 rows span a degree each, from 50° above the horizon."""
    eye = lk.train(walk, "paper", eye=lk.Eye(360, 30, elevation_deg=(30, 0)), rounds=1).eye
    assert eye.views(view)[0] == pytest.approx(view[20:50], abs=1e-6)


@pytest.mark.parametrize(
    ("span_deg", "eye", "cause"),
    [
        (None, lk.Eye(elevation_deg=(30, 0)), "is unknown"),
        ((50, -20), lk.Eye(elevation_deg=(55, 0)), "reaches outside"),
        ((50, -20), lk.Eye(span_deg=(60, -15)), "the recording spans"),
    ],
)
def test_an_elevation_span_is_never_assumed(walk, span_deg, eye, cause):
    with pytest.raises(ValueError, match=cause):
        lk.train(lk.Recording(walk.panoramas, elevation_deg=span_deg), "paper", eye=eye)


def test_blur_is_as_many_degrees_tall_as_it_is_wide():
    line = np.zeros((100, 360))
    line[50] = 1
    blurred = lk.Eye(acceptance_deg=10.5, span_deg=(25, -25)).views(line)[0, :, 0]
    assert np.sum(blurred > blurred.max() / 2) == 21
