"""A short animation of the lab: a route followed half blind, and a robot sent to a place."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from labkit import datasets
from labkit.experiments.attempts import Attempt, attempt_route
from labkit.widgets.exporting import save_gif
from labkit.widgets.homing import go_to_panel
from labkit.widgets.run_views import draw_attempt, run_canvas
from labkit.worlds import arena, hallway

T = TypeVar("T")

_FRAMES = 20  # of each half. More would take the file past a megabyte.
_FRAME_MS = 220
_PAUSE_FRAMES = 5  # at the end of each half
_CAPTION_PX, _FONT_PX = 40, 18
_SCAN_DEG = 60


def write_tour(path: Path, real: bool) -> None:
    """Write the GIF. With `real` the route is an ant's, from the Seville data."""
    halves = [list(_following(real)), list(_going())]
    frames = [frame for half in halves for frame in half + half[-1:] * _PAUSE_FRAMES]
    save_gif(frames, path, _FRAME_MS)


def _following(real: bool) -> Iterator[Image.Image]:
    if real:
        world, route, spacing_m, whose = datasets.seville(), "Ant1_Route1", 0.1, "a real ant's"
    else:
        world, route, spacing_m, whose = arena(), "main", 0.05, "a"
    so_far: list[Attempt] = []
    whole = attempt_route(
        world, route, spacing_m=spacing_m, scan_deg=_SCAN_DEG, occlusion=0.5, on_step=so_far.append
    )
    canvas, settings = run_canvas(), {"scan_deg": _SCAN_DEG, "moment": 100}
    canvas.render(draw_attempt, whole, settings)  # first, so that the axes suit the whole run
    for attempt in _some_of([*so_far, whole]):
        picture, _ = canvas.render(draw_attempt, attempt, settings)
        yield _captioned(
            picture, f"Following {whose} route by sight, with half of each view hidden"
        )


def _going() -> Iterator[Image.Image]:
    panel = go_to_panel(hallway())
    for moment in np.linspace(0, 1, _FRAMES):
        caption = "Sent to a place: it finds where it is, plans, and homes from view to view"
        yield _captioned(panel.picture(moment=moment), caption)
    panel.close()


def _some_of(steps: Sequence[T]) -> list[T]:
    return [steps[round(k)] for k in np.linspace(0, len(steps) - 1, _FRAMES)]


def _captioned(picture: Image.Image, caption: str) -> Image.Image:
    page = Image.new("RGB", (picture.width, _CAPTION_PX + picture.height), "white")
    page.paste(picture, (0, _CAPTION_PX))
    font = ImageFont.truetype(str(findfont("DejaVu Sans")), _FONT_PX)
    ImageDraw.Draw(page).text((page.width / 2, _CAPTION_PX / 2), caption, "black", font, "mm")
    return page
