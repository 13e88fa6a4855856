"""Panels about seeing: a camera in a world, and an eye."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labkit import plots
from labkit.experiments.sites import Place, Site
from labkit.geometry import Pose
from labkit.optics import MirrorRing
from labkit.panorama import Image, as_panorama
from labkit.plots.style import RED, frame
from labkit.recording import Recording
from labkit.route.eye import Eye
from labkit.route.paper import COLUMNS
from labkit.widgets.canvas import Canvas
from labkit.widgets.controls import slider, switch
from labkit.widgets.panel import Panel
from labkit.widgets.words import counted

_RING = MirrorRing(frame_px=(240, 240), centre_px=(119.5, 119.5), inner_px=35, outer_px=118)
_NARROWEST_BAND_DEG = 10  # two rows at the slider's starting resolution


def view_panel(world: Place, pose: Pose) -> Panel:
    """Move a camera by slider or by dragging on the map, and see its mirror and its panorama.

    Parameters
    ----------
    world : World, Recording or Rig
        As for `following_panel`.
    pose : Pose
        Where the camera stands at first.

    Returns
    -------
    Panel
    """
    site = Site(world)

    def draw(canvas: Canvas, view: Image, settings: Mapping[str, Any]) -> str:
        here = Pose(**settings)
        canvas.keep("map", site, lambda ax: plots.world(site.plan(pose.xy_m), ax=ax))
        plots.poses([*here.xy_m, here.heading_deg], canvas["map"], RED, "camera", size=2.5)
        canvas["ring"].imshow(_RING.wrap(view), "gray", vmin=0, vmax=1)
        frame(canvas["ring"], xticks=[], yticks=[], xlabel="the mirror, with forward at the top")
        plots.panorama(view, canvas["view"])
        where = f"The camera is at ({here.x_m:z.2f} m, {here.y_m:z.2f} m)"
        warning = "" if site.bounds.allows(here.xy_m) else " No robot could stand there."
        return f"{where}, with a heading of {here.heading_deg:z.0f}°.{warning}"

    area = site.area(pose.xy_m)
    controls = {
        "x_m": slider("x (m)", pose.x_m, area.x_min_m, area.x_max_m, 0.01),
        "y_m": slider("y (m)", pose.y_m, area.y_min_m, area.y_max_m, 0.01),
        "heading_deg": slider("Heading (°)", pose.heading_deg, -180, 180, 5),
    }
    canvas = Canvas(
        [["map", "ring"], ["view", "view"]], 520, height_ratios=[2.2, 1], width_ratios=[1.7, 1]
    )
    panel = Panel(partial(look, world=world), draw, canvas, controls)

    def dragged(name: str, x_m: float, y_m: float) -> None:
        spot_m = round(x_m, 2), round(y_m, 2)
        if name == "map" and area.contains(*spot_m):
            panel.set(x_m=spot_m[0], y_m=spot_m[1])

    panel.on_pointer(dragged, drag=True)
    return panel


def look(world: Place, x_m: float, y_m: float, heading_deg: float) -> Image:
    """What the camera sees from there."""
    rig = Site(world).rig
    rig.move_to(Pose(x_m, y_m, heading_deg))
    return rig.grab()


def eye_panel(panorama: ArrayLike, span_deg: tuple[float, float] | None = None) -> Panel:
    """Show what is left of a panorama after an `Eye`.

    Parameters
    ----------
    panorama : array of shape (rows, columns)
        What the camera sees.
    span_deg : (float, float), optional
        The elevation of its top and its bottom. Given this, a slider lowers the eye's top.

    Returns
    -------
    Panel
    """
    image = as_panorama(panorama)

    def draw(canvas: Canvas, view: Image, settings: Mapping[str, Any]) -> str:
        canvas.keep("world", 0, lambda ax: plots.panorama(image, ax))
        plots.panorama(view, canvas["eye"], 360 * view.shape[1] / settings["columns"])
        canvas["world"].title.set_text("The panorama")
        canvas["eye"].title.set_text("What the eye keeps")
        numbers = counted(view.size, "number")
        return f"{view.shape[1]} × {view.shape[0]} = {numbers}, out of {image.size}."

    controls = {
        "columns": slider("Columns", 72, 12, 180, 6),
        "field_of_view_deg": slider("Field of view (°)", 360, 60, 360, 4),
        "acceptance_deg": slider("Acceptance angle (°)", 0, 0, 30),
        "equalise": switch("Equalise"),
        "sky_mask": switch("Sky mask"),
    }
    if span_deg is not None:
        top_deg, bottom_deg = span_deg
        lowest_top_deg = min(bottom_deg + _NARROWEST_BAND_DEG, top_deg)
        controls["top_deg"] = slider("Looks up to (°)", top_deg, lowest_top_deg, top_deg)
    compute = partial(see, panorama=panorama, span_deg=span_deg)
    return Panel(compute, draw, Canvas([["world"], ["eye"]], 390), controls)


def see(
    panorama: ArrayLike,
    span_deg: tuple[float, float] | None,
    top_deg: float | None = None,
    **eye: Any,
) -> Image:
    """What an `Eye` sees, from `top_deg` down if the panorama's span is known."""
    image = as_panorama(panorama)
    band_deg = None if span_deg is None or top_deg is None else (top_deg, span_deg[1])
    recording = Recording([image], elevation_deg=span_deg)
    fitted = Eye(elevation_deg=band_deg, **eye).fitted(recording, COLUMNS)
    return np.asarray(fitted.views(image)[0])
