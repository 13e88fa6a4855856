"""Panels about following a route."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from labkit import plots
from labkit.agents.following import ROUTE_LENGTHS, RunSettings
from labkit.agents.run import Run
from labkit.devices.simulated import SimulatedRig
from labkit.errors import InputError
from labkit.experiments.attempts import (
    Attempt,
    RouteMethod,
    attempt_route,
    conditions_and_options,
)
from labkit.experiments.fields import Replay, replay
from labkit.experiments.sites import Place, Site
from labkit.geometry import Floats, Polyline, Pose
from labkit.plots.maps import show_area
from labkit.plots.style import BLACK, GREEN, ORANGE, PINK, frame
from labkit.plots.views import steady_limits
from labkit.protocols import Familiarity
from labkit.recording import Recording
from labkit.route.guidance import Guidance
from labkit.route.scanning import Scan, Steering
from labkit.route.training import DEFAULT_METHOD, METHODS
from labkit.widgets.canvas import Canvas
from labkit.widgets.controls import button, choice, percent, slider, switch, time_of_day
from labkit.widgets.exporting import add_export
from labkit.widgets.panel import Panel, add_pin, add_player
from labkit.widgets.words import counted, pin_words, turn_words

_SPACING_M = 0.05  # the published distance between training views, and between scans
ENDINGS = {
    "goal": "arrived",
    "stopped elsewhere": "stopped short of the goal",
    "lost": "got lost",
    "out of bounds": "met an object or the edge",
    "step limit": "ran out of steps",
}
_FAINT = "#c8c8c8"
_CANDIDATE_ENDS = 40  # 780 lines to choose among
_WALK_NEIGHBOURS = 2  # along a walk, the view before and the view after
_SETS_START, _DRAWS_ROUTE = _CLICKS = "sets the start", "draws a route"


def following_panel(
    world: Place,
    route: str | ArrayLike = "main",
    method: RouteMethod = "paper",
    *,
    scan_deg: float = 60,
    steer: Steering | None = None,
    **fixed: Any,
) -> Panel:
    """Follow a route again for each scan range, step, start and occlusion.

    A run is given up at three times the length of the route and of the way to it.

    Parameters
    ----------
    world : World, Recording or Rig
        A simulated world, a recorded grid, or a rig of your own that is not a real machine.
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
    conditions, fixed = conditions_and_options(method, fixed)
    step_m = fixed.pop("step_m", None) or fixed.get("spacing_m", _SPACING_M)
    controls = {
        "scan_deg": slider("Scan range (±°)", scan_deg, 0, 180, 5),
        "step_m": slider("Step (m)", step_m, step_m / 2, 6 * step_m, step_m / 10),
        "left_m": slider("Start, to the left (m)", fixed.pop("left_m", 0), -0.5, 0.5, 0.05),
        "occlusion": percent("Occlusion (%)", conditions.occlusion),
        "moment": slider("Moment of the run (%)", 0, 0, 100, 2),
        "conditions": conditions,
    }
    compute = partial(attempt_route, world=world, route=route, method=method, steer=steer, **fixed)
    draw = partial(draw_attempt, note="Your rule steers." if steer else "")
    panel = Panel(compute, draw, run_canvas(), controls, ("moment",), grows=True)
    _grey_out_scanning(panel, method)
    return panel


def following_workbench(
    world: Place,
    route: str | ArrayLike | None = None,
    method: RouteMethod = DEFAULT_METHOD,
    spacing_m: float | None = None,
    **fixed: Any,
) -> Panel:
    """Try any method on any route, with daylight, noise, tilt, drawing, pinning and export.

    Parameters
    ----------
    world : World, Recording or Rig
        As for `following_panel`; or a recorded walk with poses.
    route : str or array of shape (points, 2), optional
        By default the world's first route, a recording's own path, or a line across a grid.
    method : str, class, function, model or agent
        As for `following_panel`. It joins the built-in methods in the menu.
    spacing_m : float, optional
        The distance between training views, and the length of a step, in metres. By default it is
        0.05; or 0.1 in a world that has a robot, where routes are longer.
    **fixed
        Other arguments of `attempt_route`. Those that have a control say where it starts.

    Returns
    -------
    Panel
        Its `result` is the `Attempt`.
    """
    site = Site(world)
    if spacing_m is None:
        spacing_m = 2 * _SPACING_M if site.world.robot else _SPACING_M
    first = _first_route(site) if route is None else route
    if not isinstance(first, str):
        _check_clear(site, site.route(first))
    conditions, fixed = conditions_and_options(method, fixed)
    gain, pitch_deg, noise = conditions.gain, conditions.pitch_deg, conditions.noise
    step_m = fixed.pop("step_m", None) or spacing_m
    max_steps = fixed.pop("max_steps", None) or round(_generous_limit_m(site, first) / step_m)
    controls = {
        "scan_deg": slider("Scan range (±°)", fixed.pop("scan_deg", 60), 0, 180, 5),
        "occlusion": percent("Occlusion (%)", conditions.occlusion),
        "daylight": time_of_day(conditions.daylight),
        "gain": slider("Light (×)", gain, min(gain, 0.1), max(gain, 1), 0.1),
        "pitch_deg": slider("Tilt (°)", pitch_deg, min(pitch_deg, 0), max(pitch_deg, 20)),
        "method": choice("Method", METHODS, method),
        "corridor_m": choice("Corridor (±m)", (0.0, 0.1, 0.2), fixed.pop("corridor_m", 0.0)),
        "motor_noise_deg": slider("Motor noise (°)", fixed.pop("motor_noise_deg", 0), 0, 40),
        "noise": slider("Sensor noise (grey)", noise, 0, max(noise, 0.5), 0.02),
        "left_m": slider("Start, to the left (m)", fixed.pop("left_m", 0), -0.5, 0.5, 0.05),
        "max_steps": slider("Give up after (steps)", max_steps, 1, 4 * max_steps),
        "click": choice("A click on the map", _CLICKS, _SETS_START),
        "search": switch("Search when lost", fixed.pop("search", False)),
        "moment": slider("Moment of the run (%)", 0, 0, 100, 2),
        "route": first,
        "start": fixed.pop("start", None),
        "conditions": conditions,
        "sketch": (),
        "pinned": None,
        "pinned_settings": None,
    }
    if site.rig.elevation_deg is None:  # then a tilt cannot be shown
        controls.pop("pitch_deg").close()
    if not isinstance(site.rig.unwrapped, SimulatedRig):
        controls.pop("daylight").close()
    compute = partial(attempt_route, world=world, spacing_m=spacing_m, step_m=step_m, **fixed)
    view_only = "moment", "click", "sketch", "pinned", "pinned_settings"
    panel = Panel(compute, draw_attempt, run_canvas(), controls, view_only, grows=True)
    _grey_out_scanning(panel, method)
    panel.controls["method"].observe(lambda change: _grey_out_scanning(panel, change.new), "value")
    add_player(panel, "moment")
    _add_drawing(panel, site)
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


def _grey_out_scanning(panel: Panel, method: RouteMethod) -> None:
    """An agent makes its own moves, so the controls of a follower are put back and greyed out."""
    for name in {"scan_deg", "search"} & panel.controls.keys():
        panel.controls[name].disabled = hasattr(method, "act")
        if panel.controls[name].disabled:
            panel.set(**{name: getattr(RunSettings, name)})


def _first_route(site: Site) -> str | Floats:
    """A route to begin with: the first named one, a recorded walk, or a long straight line."""
    if site.world.routes:
        return next(iter(site.world.routes))
    if site.grid:
        points_m = site.grid.poses[:, :2]
        legs = pairwise(map(tuple, points_m))
        if _is_walk(points_m) and all(site.bounds.allows(*leg) for leg in legs):
            return points_m
    elif site.rig.bounds:
        points_m = site.lattice(np.ptp(site.bounds.workspace.corners(), axis=0).min() / 10)
    else:
        raise InputError("This rig has no bounds. Give route as points (k, 2), in metres.")
    # Ends near the middle leave the agent room to sway.
    distances_m = np.linalg.norm(points_m - points_m.mean(axis=0), axis=1)
    inner_m = points_m[distances_m <= np.median(distances_m)]
    ends = map(tuple, inner_m[:: math.ceil(len(inner_m) / _CANDIDATE_ENDS)])
    for line in sorted(combinations(ends, 2), key=lambda line: -math.dist(*line)):
        if site.bounds.allows(*line):
            return np.array(line)
    raise InputError("No straight route fits here. Give route as points (k, 2), in metres.")


def _is_walk(points_m: Floats) -> bool:
    """Whether positions lie along a line, and do not fill an area as a grid's do."""
    distinct_m = np.unique(points_m, axis=0)
    tree = KDTree(distinct_m)
    spacing_m = np.median(tree.query(distinct_m, k=2)[0][:, 1])
    neighbours = tree.query_ball_point(distinct_m, 1.5 * spacing_m, return_length=True) - 1
    return len(distinct_m) > 1 and bool(np.median(neighbours) <= _WALK_NEIGHBOURS)


def _check_clear(site: Site, points_m: ArrayLike) -> None:
    """Refuse a route that no rig could walk. It may be a single point so far."""
    points = [(x_m, y_m) for x_m, y_m in np.asarray(points_m).tolist()]
    for start_m, end_m in pairwise([points[0], *points]):
        if not site.bounds.allows(start_m, end_m):
            obstacle = "a gap in the recording" if site.grid else "an object"
            raise InputError(
                f"A route cannot go to ({end_m[0]:.2f}, {end_m[1]:.2f}) that way: it would meet "
                f"{obstacle}, or leave the map."
            )


def _generous_limit_m(site: Site, route: str | ArrayLike) -> int:
    """Enough to come from the farthest corner and walk the route, three times over."""
    route_m = site.route(route)
    across_m = math.hypot(*np.ptp(site.area(route_m).corners(), axis=0))
    return math.ceil(ROUTE_LENGTHS * (across_m + Polyline(route_m).length_m))


def _add_drawing(panel: Panel, site: Site) -> None:
    """Clicks on the map, which set the start or draw a route, and the buttons that go with them."""
    first = {name: panel.settings[name] for name in ("route", "start", "left_m", "sketch")}

    def clicked(name: str, x_m: float, y_m: float) -> None:
        point = round(x_m, 3), round(y_m, 3)
        if name == "map" and panel.settings["click"] == _DRAWS_ROUTE:
            sketch = (*panel.settings["sketch"], point)
            _check_clear(site, sketch)
            panel.set(sketch=sketch)
        elif name == "map":
            route = Polyline(site.route(panel.settings["route"]))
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


def run_canvas() -> Canvas:
    """A map, and beside it a view above its scan."""
    mosaic = [["map", "view"], ["map", "scan"]]
    return Canvas(mosaic, 400, width_ratios=[1.2, 1], height_ratios=[1, 1.3])


def draw_attempt(
    canvas: Canvas, attempt: Attempt, settings: Mapping[str, Any], note: str = ""
) -> str:
    """The path, and the view and scan at one moment: the newest, while the run is under way."""
    run, last = attempt.run, len(attempt.run.actions) - 1
    step = last if run.ended is None else round(settings["moment"] / 100 * last)
    looked = run.actions[step].evidence if run.actions else None
    _draw_map(canvas, attempt, settings, step, looked)
    if not isinstance(looked, Scan):
        canvas.hide("scan")
    if not run.actions:
        canvas.hide("view")
        return "The start lies in an object, or off the map."

    plots.panorama(run.views[step], canvas["view"])
    frame(canvas["view"], title="The view at the white dot")
    sentences = [_outcome(attempt, settings["scan_deg"])]
    if isinstance(looked, Scan):
        plots.scan(looked, canvas["scan"], _scan_limits(run, canvas["scan"]))
        sentences.append(f"At step {step}, {turn_words(looked.turn_deg)}.")
    else:
        sentences.append("This agent does not scan.")
    if isinstance(looked, Guidance):
        plots.occluded(looked.hidden, canvas["view"])
        sentences.append(_belief_words(looked))
    if note:
        sentences.append(note)
    if pinned := settings.get("pinned"):
        sentences.append(f"{pin_words(settings)}: {_ending(pinned.run)}.")
    return " ".join(sentences)


def draw_plan(canvas: Canvas, attempt: Attempt, paths: Sequence[Floats]) -> Axes:
    """The world and the route, with room for these paths."""
    world, route_m = attempt.world, attempt.route_m
    canvas.keep("map", route_m.tobytes(), lambda ax: plots.world(world, route_m, ax))
    show_area(canvas["map"], world, route_m, paths)
    return canvas["map"]


def _draw_map(
    canvas: Canvas, attempt: Attempt, settings: Mapping[str, Any], step: int, looked: object
) -> None:
    run, pinned = attempt.run, settings.get("pinned")
    ax = draw_plan(canvas, attempt, [run.path_m, *([pinned.run.path_m] if pinned else [])])
    if previous := settings.get("previous"):
        ax.plot(*previous.run.path_m.T, color=_FAINT, zorder=1.5)
    if pinned:
        ax.plot(*pinned.run.path_m.T, color=PINK, linewidth=4, alpha=0.7, label="pinned")
    if sketch := settings.get("sketch"):
        ax.plot(*np.transpose(sketch), "o:", color=GREEN)
    if isinstance(looked, Guidance):
        route = Polyline(attempt.route_m)
        believed_m = route.point_at(looked.progress * route.length_m)
        ax.plot(*believed_m, "D", color=ORANGE, markersize=9, label="its belief")
    plots.run(run, ax, label="_run")  # the underscore keeps it out of the legend
    ax.plot(*run.path_m[max(step, 0)], "o", color=BLACK, markerfacecolor="white", markersize=7)


def _scan_limits(run: Run, ax: Axes) -> tuple[float, float]:
    """The same for a whole run. While it grows, they stay as they are if its scans fit."""
    scores = np.concatenate([each.scores for each in run.scans])
    bottom, top = ax.get_ylim()
    if run.ended is None and bottom <= scores.min() and scores.max() <= top:
        return bottom, top
    return steady_limits(scores)


def _outcome(attempt: Attempt, scan_deg: float) -> str:
    """How the run ended. A user's own model is named."""
    kind, ending = type(attempt.model), _ending(attempt.run)
    if not kind.__module__.startswith("labkit."):
        ending = f"{kind.__name__} {ending}"
    scanning = f", scanning ±{scan_deg:g}°" if attempt.run.scans else ""
    return f"{ending[0].upper()}{ending[1:]}{scanning}."


def _ending(run: Run) -> str:
    steps = counted(len(run.poses) - 1, "step")
    if run.ended is None:
        return f"has walked {steps} so far"
    if run.ended == "step limit":
        walked_m = sum(action.step_m for action in run.actions)
        return f"was given up at the limit of {walked_m:.1f} m, after {steps}"
    return f"{ENDINGS[run.ended]} after {steps}"


def _belief_words(looked: Guidance) -> str:
    words = f"It believes that it is {looked.progress:.0%} along the route"
    if looked.tilt_deg is not None and round(np.hypot(*looked.tilt_deg)):
        words += f", and tilted by {np.hypot(*looked.tilt_deg):.0f}°"
    if looked.doubt and looked.turn_deg is not None:
        words += "; it steers by odometry alone"
    if looked.hidden.any():
        words += f". It ignores the {looked.hidden.mean():.0%} of the view that is hatched"
    return f"{words}."
