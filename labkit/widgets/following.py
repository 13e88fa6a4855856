"""Panels about following a route."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from labkit import plots
from labkit.errors import InputError
from labkit.experiments.attempts import Attempt, Environment, Learnt, attempt_route, route_points
from labkit.experiments.replays import Replay, replay
from labkit.geometry import Polyline, Pose
from labkit.lessons.runs import check_clear, first_route, generous_limit_m, try_route
from labkit.plots.style import GREEN, frame
from labkit.protocols import Familiarity
from labkit.recording import Recording
from labkit.route.scanning import Steering
from labkit.route.training import DEFAULT_METHOD, METHODS, Method
from labkit.widgets.canvas import Canvas
from labkit.widgets.controls import button, choice, percent, slider, switch
from labkit.widgets.exporting import add_export
from labkit.widgets.panel import Panel
from labkit.widgets.run_views import draw_attempt, run_canvas
from labkit.widgets.trainings import keeping_models
from labkit.widgets.words import turn_words
from labkit.widgets.workbench import add_pin, add_player

_SPACING_M = 0.05  # the published distance between training views, and between scans
_SETS_START, _DRAWS_ROUTE = _CLICKS = "sets the start", "draws a route"


def following_panel(
    world: Environment,
    route: str | ArrayLike = "main",
    method: Method | Learnt = "paper",
    *,
    scan_deg: float = 60,
    steer: Steering | None = None,
    **fixed: Any,
) -> Panel:
    """Follow a route again for each scan range, step, start and occlusion.

    Parameters
    ----------
    world : World or Recording
        A simulated world, or a recorded grid.
    route : str or array of shape (points, 2)
        The name of one of the world's routes, or points in metres.
    method : str, class, function, model or agent
        As for `lk.train`; or a model or an agent that is ready to run.
    scan_deg : float
        How far the agent looks to each side at first, in degrees.
    steer : function, optional
        Your own rule, as for `lk.follow`.
    **fixed
        Other arguments of `attempt_route`. Those that have a slider say where it starts.

    Returns
    -------
    Panel
        Its `result` is the `Attempt`.
    """
    step_m = fixed.pop("step_m", None) or fixed.get("spacing_m", _SPACING_M)
    controls = {
        "scan_deg": slider("Scan range (±°)", scan_deg, 0, 180, 5),
        "step_m": slider("Step (m)", step_m, step_m / 2, 6 * step_m, step_m / 10),
        "left_m": slider("Start, to the left (m)", fixed.pop("left_m", 0), -0.5, 0.5, 0.05),
        "occlusion": percent("Occlusion (%)", fixed.pop("occlusion", 0)),
        "moment": slider("Moment of the run (%)", 0, 0, 100, 2),
    }
    compute = partial(attempt_route, world=world, route=route, method=method, steer=steer, **fixed)
    draw = partial(draw_attempt, note="Your rule steers." if steer else "")
    shortcut = keeping_models(attempt_route)
    return Panel(compute, draw, run_canvas(), controls, ("moment",), grows=True, shortcut=shortcut)


def following_workbench(
    world: Environment,
    route: str | ArrayLike | None = None,
    method: Method | Learnt = DEFAULT_METHOD,
    spacing_m: float = _SPACING_M,
    **fixed: Any,
) -> Panel:
    """Try any method on any route, with noise, tilt, dim light, drawing, pinning and export.

    Parameters
    ----------
    world : World or Recording
        A simulated world, or a recording with poses.
    route : str or array of shape (points, 2), optional
        By default the world's first route, a recording's own path, or a line across a grid.
    method : str, class, function, model or agent
        As for `following_panel`. It joins the built-in methods in the menu.
    spacing_m : float
        The distance between training views, and the length of a step, in metres.
    **fixed
        Other arguments of `attempt_route`. Those that have a control say where it starts.

    Returns
    -------
    Panel
        Its `result` is the `Attempt`.
    """
    first = first_route(world) if route is None else route
    step_m = fixed.pop("step_m", None) or spacing_m
    max_steps = fixed.pop("max_steps", None)
    limit_m = max_steps * step_m if max_steps else generous_limit_m(world, first)
    controls = {
        "scan_deg": slider("Scan range (±°)", fixed.pop("scan_deg", 60), 0, 180, 5),
        "occlusion": percent("Occlusion (%)", fixed.pop("occlusion", 0)),
        "light": slider("Light (×)", fixed.pop("light", 1), 0.1, 1, 0.1),
        "tilt_deg": slider("Tilt (°)", fixed.pop("tilt_deg", 0), 0, 20),
        "method": choice("Method", METHODS, method),
        "corridor_m": choice("Corridor (±m)", (0.0, 0.1, 0.2), fixed.pop("corridor_m", 0.0)),
        "motor_noise_deg": slider("Motor noise (°)", fixed.pop("motor_noise_deg", 0), 0, 40),
        "sensor_noise": slider("Sensor noise (grey)", fixed.pop("sensor_noise", 0), 0, 0.5, 0.02),
        "left_m": slider("Start, to the left (m)", fixed.pop("left_m", 0), -0.5, 0.5, 0.05),
        "limit_m": slider("Give up after (m)", limit_m, min(limit_m, 1), math.ceil(4 * limit_m)),
        "click": choice("A click on the map", _CLICKS, _SETS_START),
        "search": switch("Search when lost", fixed.pop("search", False)),
        "moment": slider("Moment of the run (%)", 0, 0, 100, 2),
        "route": first,
        "start": fixed.pop("start", None),
        "sketch": (),
    }
    if world.elevation_deg is None:  # then a tilt cannot be shown
        controls.pop("tilt_deg").close()
    panel = Panel(
        partial(try_route, world=world, spacing_m=spacing_m, step_m=step_m, **fixed),
        draw_attempt,
        run_canvas(),
        controls | {"pinned": None, "pinned_settings": None},
        view_only=("moment", "click", "sketch", "pinned", "pinned_settings"),
        grows=True,
        shortcut=keeping_models(try_route),
    )
    add_player(panel, "moment")
    _add_drawing(panel, world)
    add_pin(panel)
    add_export(panel, _run_table, lambda: (panel.picture(moment=at) for at in range(0, 101, 2)))
    return panel


def replay_panel(model: Familiarity, training: Recording, repeat: Recording) -> Panel:
    """Show a model's scan of each frame of a second recording, beside the best pixel match.

    Parameters
    ----------
    model : Familiarity
        A route model.
    training : Recording
        What it was trained on.
    repeat : Recording
        Another pass along the same route.

    Returns
    -------
    Panel
    """
    controls = {
        "scan_deg": slider("Scan range (±°)", 60, 0, 180, 5),
        "frame": slider("Frame", len(repeat) // 2, 0, len(repeat) - 1),
        "turn_deg": slider("Turn it left by (°)", 30, -180, 180, 5),
    }
    compute = partial(replay, model=model, training=training, repeat=repeat)
    canvas = Canvas([["view", "match"], ["scan", "scan"]], 370, height_ratios=[1, 1.4])
    return Panel(compute, _draw_replay, canvas, controls)


def _add_drawing(panel: Panel, world: Environment) -> None:
    """Clicks on the map, which set the start or draw a route, and the buttons that go with them."""
    first = {name: panel.settings[name] for name in ("route", "start", "left_m", "sketch")}

    def clicked(name: str, x_m: float, y_m: float) -> None:
        point = round(x_m, 3), round(y_m, 3)
        if name == "map" and panel.settings["click"] == _DRAWS_ROUTE:
            sketch = (*panel.settings["sketch"], point)
            check_clear(world, sketch)
            panel.set(sketch=sketch)
        elif name == "map":
            route = Polyline(route_points(world, panel.settings["route"]))
            heading_deg = round(float(route.heading_at(route.nearest(point)[1])))
            panel.set(start=Pose(*point, heading_deg), left_m=0)

    def learn_sketch() -> None:
        sketch = panel.settings["sketch"]
        if len(set(sketch)) < 2:
            raise InputError(f'Choose "{_DRAWS_ROUTE}", and click at least two points on the map.')
        panel.set(route=sketch, sketch=(), start=None, click=_SETS_START)

    panel.on_pointer(clicked)
    panel.add_tools(
        button("Undo the last point", lambda: panel.set(sketch=panel.settings["sketch"][:-1])),
        button("Learn the drawn route", partial(panel.respond, learn_sketch)),
        button("Reset route and start", lambda: panel.set(**first)),
    )


def _draw_replay(canvas: Canvas, result: Replay, settings: Mapping[str, Any]) -> str:
    frame(plots.panorama(result.view, canvas["view"]), title="The frame, after your turn")
    frame(plots.panorama(result.match, canvas["match"]), title="The most alike training view")
    ax = plots.scan(result.scan, canvas["scan"])
    ax.axvline(result.match_turn_deg, color=GREEN, linestyle="--")
    frame(ax, title="Solid red: the model's turn. Dashed green: the best pixel match")
    words = turn_words(result.scan.turn_deg).capitalize()
    if result.scan.turn_deg is None:
        return f"{words}."
    return f"{words}, which is {result.error_deg:.0f}° from the best pixel match."


def _run_table(attempt: Attempt) -> pd.DataFrame:
    actions = [(each.turn_deg, each.step_m, each.status) for each in attempt.run.actions]
    poses = pd.DataFrame(attempt.run.poses, columns=["x_m", "y_m", "heading_deg"])
    return poses.join(pd.DataFrame(actions, columns=["turn_deg", "step_m", "status"]))
