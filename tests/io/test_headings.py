"""Headings that are clockwise, or in radians, are refused. True ones are not."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import labkit as lk

MISTAKES = [
    (np.negative, "clockwise, or"),
    (lambda deg: (90 - deg) % 360, "clockwise, or"),
    (np.radians, "be in radians"),
    (lambda deg: -np.radians(deg), "clockwise and in radians"),
]


def views_from(world, poses):
    return [world.view(lk.Pose(*pose)) for pose in poses]


@pytest.fixture(scope="module")
def bend(arena):
    """East for 1.5 m, and then north for 1 m, with a view every 25 cm."""
    poses = [(0.5 + k / 4, 0.5, 0) for k in range(6)] + [(2, 0.5 + k / 4, 90) for k in range(5)]
    return lk.Recording(views_from(arena, poses), poses)


def write_by_hand(folder, panoramas, **columns):
    names = [f"{k}.png" for k in range(len(panoramas))]
    for name, panorama in zip(names, panoramas, strict=True):
        Image.fromarray(np.uint8(255 * panorama)).save(folder / name)
    pd.DataFrame({"filename": names, **columns}).to_csv(folder / "poses.csv", index=False)


@pytest.mark.parametrize(("mistake", "cause"), MISTAKES)
def test_mistaken_headings_are_refused_on_a_route_with_one_bend(bend, tmp_path, mistake, cause):
    x, y, heading = bend.poses.T
    write_by_hand(tmp_path, bend.panoramas, x=x, y=y, heading=mistake(heading))
    with pytest.raises(ValueError, match=cause):
        lk.load_recording(tmp_path)


@pytest.mark.parametrize(("mistake", "cause"), MISTAKES)
def test_with_no_positions_the_images_show_the_mistake(arena, tmp_path, mistake, cause):
    poses = np.array([(1.5 + k / 200, 1, 0 if k < 5 else 90) for k in range(10)])
    write_by_hand(tmp_path, views_from(arena, poses), heading=mistake(poses[:, 2]))
    with pytest.raises(ValueError, match=f"as the images do.*{cause}"):
        lk.load_recording(tmp_path)


@pytest.mark.parametrize(
    "heading",
    [
        [0] * 6 + [90] * 5,
        [180] * 6 + [-90] * 5,  # driving backward
        [0, 1, -1, 2, 0, 1, -2, 0, 1, 2, -1],  # a camera that does not turn with the route
    ],
)
def test_true_headings_load_whichever_way_the_camera_faces(arena, bend, tmp_path, heading):
    x, y, _ = bend.poses.T
    views = views_from(arena, zip(x, y, heading, strict=True))
    write_by_hand(tmp_path, views, x=x, y=y, heading=heading)
    assert lk.load_recording(tmp_path).poses[:, 2] % 360 == pytest.approx(np.mod(heading, 360))


def test_a_saved_recording_opens_as_it_is_until_its_table_is_edited(bend, tmp_path):
    lk.save_recording(lk.Recording(bend.panoramas, bend.poses * [1, 1, -1]), tmp_path)
    assert lk.load_recording(tmp_path).poses[-1, 2] == -90
    table = pd.read_csv(tmp_path / "poses.csv")
    table.assign(heading_deg=np.radians(bend.poses[:, 2])).to_csv(tmp_path / "poses.csv")
    with pytest.raises(ValueError, match="in radians"):
        lk.load_recording(tmp_path)
