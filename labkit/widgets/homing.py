"""Panels about going somewhere: home to a snapshot, and to any place on a map."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from labkit import plots
from labkit.adapters import hands_off
from labkit.agents.capture import capture_grid
from labkit.agents.go_to import Progress
from labkit.agents.run import Run
from labkit.devices.conditions import conditions_in
from labkit.devices.simulated import SimulatedRig
from labkit.errors import InputError
from labkit.experiments.home_fields import HomeField, home_field, journey
from labkit.experiments.sites import Place, Site
from labkit.geometry import Floats, Polyline, Pose
from labkit.homing.vector import MAX_TILT_DEG, METHODS
from labkit.place.mapping import build_map
from labkit.place.topology import Topology
from labkit.plots.maps import vectors
from labkit.plots.style import BLACK, BLUE, GREEN, GREY, ORANGE, RED, frame
from labkit.recording import Recording
from labkit.widgets.canvas import Canvas
from labkit.widgets.controls import choice, percent, slider, switch
from labkit.widgets.panel import Panel
from labkit.widgets.words import counted
from labkit.worlds import World

_RINGS = 4  # points from home to the rim: about fifty in all, which a slider can keep up with
_GRID_M = 0.3  # the spacing of the map in a world that has no places of its own
_MOST_PLACES = 400  # a larger world needs a recording, since mapping it all would take minutes
_STEP_M = 0.15  # longer than the agent's own, so that a journey takes fewer views


def homing_panel(
    place: Place,
    home_m: tuple[float, float] | None = None,
    method: str = "min-warping",
    *,
    radius_m: float = 0.8,
    **changes: Any,
) -> Panel:
    """Show the field of home vectors round a spot. Click on the plan to move home.

    Parameters
    ----------
    place : World, Recording or Rig
        As for `lk.experiments.home_field`. A rig may not be a real machine.
    home_m : (float, float), optional
        Where home is at first. By default it is in the middle of the first route or of the grid.
    method : str
        The first choice of method; see `lk.home_vector`.
    radius_m : float
        How far the field reaches at first, in metres.
    **changes
        `conditions`, or any field of `lk.Conditions`, such as `occlusion`. Those that have a slider
        say where it starts.

    Returns
    -------
    Panel
        Its `result` is the `HomeField`.
    """
    site, conditions = Site(place), conditions_in(changes)
    home_m = _middle_of(site) if home_m is None else home_m
    controls = {
        "conditions": conditions,
        "occlusion": percent("Occlusion (%)", conditions.occlusion, 0.9),
        "method": choice("Method", METHODS, method),
        "pitch_deg": slider("Tilt (°)", conditions.pitch_deg, 0, 12),
        "levelling": switch("Search for the tilt"),
        "shade": percent("Shade on one side (%)", conditions.shade, 0.8),
        "radius_m": slider("Radius (m)", radius_m, radius_m / 4, 3 * radius_m, radius_m / 4),
        "home_m": home_m,
    }
    canvas = Canvas([["map", "errors"]], 420, width_ratios=[1.6, 1])
    compute = partial(field_around, place=place)
    panel = Panel(compute, partial(_draw_field, site.plan(home_m)), canvas, controls, grows=True)

    def clicked(name: str, x_m: float, y_m: float) -> None:
        spot_m = round(x_m, 2), round(y_m, 2)
        if name == "map":
            site.check_on_floor("Home", spot_m)
            panel.set(home_m=spot_m)

    panel.on_pointer(clicked)
    return panel


def field_around(
    place: Place, radius_m: float, method: str, levelling: bool, **settings: Any
) -> HomeField:
    """A small `home_field`, with or without the search for a tilt."""
    if levelling and method != "min-warping":
        raise InputError(f"Only min-warping can search for the tilt, and {method} cannot.")
    settings["spacing_m"] = None if Site(place).grid else radius_m / _RINGS
    settings["max_tilt_deg"] = MAX_TILT_DEG if levelling else 0
    return home_field(place, radius_m=radius_m, method=method, **settings)


def go_to_panel(
    place: Place, recording: Recording | None = None, goal: int | None = None, **changes: Any
) -> Panel:
    """Watch `GoTo` find itself, plan and go. Click on the plan to choose the goal or the start.

    Parameters
    ----------
    place : World, Recording or Rig
        Where the robot moves: a simulated world, a recorded grid, or a rig that is no real machine.
    recording : Recording, optional
        The views of its map, with positions. By default they are the world's places, or a grid.
    goal : int, optional
        The first goal. By default it is the view two thirds of the way through the recording.
    **changes
        `conditions`, or any field of `lk.Conditions`, such as `occlusion`. Those that have a slider
        say where it starts.

    Returns
    -------
    Panel
        Its `result` is the `Run`.
    """
    site, conditions = Site(place), conditions_in(changes)
    views = recording or site.grid or _mapped(site)
    if not np.isfinite(views.poses).all():
        raise InputError("The panel draws the map from above, so every view needs a pose.")
    topology, positions_m = Topology.of(views), views.poses[:, :2]
    controls = {
        "conditions": conditions,
        "occlusion": percent("Occlusion (%)", conditions.occlusion, 0.9),
        "moment": percent("Show the run up to (%)", 1, 1),
        "click": choice("A click moves", ("the goal", "the start"), "the goal"),
        "carried_back_after": choice("Carried back after step", (0, 10, 20), 0, zero="never"),
        "goal": 2 * len(views) // 3 if goal is None else goal,
        "start": Pose(*views.poses[len(views) // 6]).turned(135),
    }
    if isinstance(site.rig.unwrapped, SimulatedRig):
        controls["people"] = slider("People standing round", conditions.people, 0, 12)
    atlas = build_map(views)
    panel = Panel(
        partial(journey, place=place, recording=views, atlas=atlas, step_m=_STEP_M, max_tilt_deg=0),
        partial(_draw_journey, site.plan(positions_m), views, topology),
        Canvas([["map", "view"], ["map", "target"]], 400, width_ratios=[1.25, 1]),
        controls,
        view_only=("moment", "click"),
        grows=True,
    )

    def clicked(name: str, x_m: float, y_m: float) -> None:
        if name == "map" and panel.settings["click"] == "the goal":
            panel.set(goal=int(np.linalg.norm(positions_m - (x_m, y_m), axis=1).argmin()))
        elif name == "map":
            spot_m = round(x_m, 2), round(y_m, 2)
            site.check_on_floor("The start", spot_m)
            panel.set(start=Pose(*spot_m, panel.settings["start"].heading_deg))

    panel.on_pointer(clicked)
    return panel


def _middle_of(site: Site) -> tuple[float, float]:
    if site.grid:
        x_m, y_m = np.mean(site.grid.poses[:, :2], axis=0)
    elif site.world.routes:
        route = Polyline(next(iter(site.world.routes.values())))
        x_m, y_m = route.point_at(route.length_m / 2)
    else:
        x_m, y_m = np.mean(site.bounds.workspace.corners(), axis=0)
    return round(float(x_m), 2), round(float(y_m), 2)


@hands_off()
def _mapped(site: Site) -> Recording:
    if len(site.world.places):
        return capture_grid(site.rig, site.world.places, site.world.modules)
    if np.ptp(site.bounds.workspace.corners(), axis=0).prod() > _MOST_PLACES * _GRID_M**2:
        raise InputError("This place is too large to map whole; pass a recording of part of it.")
    return capture_grid(site.rig, site.lattice(_GRID_M))


def _draw_field(
    place: World | Recording, canvas: Canvas, field: HomeField, settings: Mapping[str, Any]
) -> str:
    canvas.keep("map", place, lambda ax: plots.world(place, ax=ax))
    reach_m = 1.3 * settings["radius_m"]
    x_m, y_m = field.home_m
    frame(canvas["map"], xlim=(x_m - reach_m, x_m + reach_m), ylim=(y_m - reach_m, y_m + reach_m))
    if "previous" in settings:  # which points lead home is not known until the last has its vector
        vectors(field, canvas["map"], GREY)
        done = np.isfinite(field.headings_deg).sum()
        return f"Working out the vectors: {done} of {len(field.points_m)}."

    plots.home_field(field, canvas["map"])
    ax, distances_m = canvas["errors"], np.linalg.norm(field.points_m - field.home_m, axis=1)
    ax.scatter(distances_m, field.errors_deg, 14, np.where(field.returns, BLUE, RED))
    ax.axhline(90, color=GREY, linestyle=":")
    ax.text(0.03 * reach_m, 92, "chance", color=GREY)
    frame(ax, xlabel="distance from home (m)", ylabel="error of the vector (°)")
    frame(ax, yticks=range(0, 181, 45), xlim=(0, reach_m), ylim=(-3, 183))
    return (
        f"The median error is {field.median_error_deg:.0f}°. The vectors lead home from "
        f"{field.return_ratio:.0%} of the points, a catchment area of {field.catchment_m2:.2f} m²."
    )


def _draw_journey(
    place: World | Recording,
    views: Recording,
    topology: Topology,
    canvas: Canvas,
    run: Run,
    settings: Mapping[str, Any],
) -> str:
    canvas.keep("map", place, lambda ax: _draw_map(place, topology, ax))
    ax, goal_m = canvas["map"], views.poses[settings["goal"], :2]
    ax.plot(*goal_m, "*", color=GREEN, markersize=16, zorder=2, label="goal")
    if not run.actions:
        canvas.hide("view")
        canvas.hide("target")
        return "The start lies off the recorded grid. Click somewhere else."

    moment = 1 if run.ended is None else settings["moment"]
    step = round(moment * (len(run.actions) - 1))
    progress = run.actions[step].evidence
    assert isinstance(progress, Progress)
    ax.plot(*_last_plan_m(run, step, views).T, color=ORANGE, linewidth=5, alpha=0.6, label="plan")
    ax.plot(*_broken_at_jumps(run.path_m[: step + 1]).T, color=BLACK, linewidth=1.3, label="path")
    plots.belief(progress.belief, topology, run.path_m[step], ax)

    plots.occluded(progress.belief.occluded, plots.panorama(run.views[step], canvas["view"]))
    target = progress.plan[0] if progress.plan else settings["goal"]
    plots.panorama(views.panoramas[target], canvas["target"])
    if progress.vector is not None:
        canvas["view"].axvline(progress.vector.bearing_deg, color=RED, linewidth=2)
    frame(canvas["view"], title="The view, with the home vector in red")
    frame(canvas["target"], title="The snapshot that it steers for")

    said = f"At step {step} it believes that it is at place {progress.belief.place}."
    if run.ended is None:
        return said
    miss_cm = 100 * np.linalg.norm(run.path_m[-1] - goal_m)
    steps = counted(len(run.poses) - 1, "step")
    return f'{said} The run ends as "{run.ended}" after {steps}, {miss_cm:.0f} cm from the goal.'


def _draw_map(place: World | Recording, topology: Topology, ax: Axes) -> None:
    plots.world(place, ax=ax)
    for ends_m in topology.poses[topology.edges, :2]:
        ax.plot(*ends_m.T, color="#cccccc", linewidth=0.6, zorder=0)


def _last_plan_m(run: Run, step: int, views: Recording) -> Floats:
    """The whole of the plan that is being followed at a step, from the place where it was made."""
    plan: tuple[int, ...] = ()
    for action in run.actions[: step + 1]:
        assert isinstance(action.evidence, Progress)
        ahead = action.evidence.plan
        if ahead != plan[len(plan) - len(ahead) :]:
            plan = ahead
    return views.poses[list(plan), :2]


def _broken_at_jumps(path_m: Floats) -> Floats:
    """A path with a gap wherever the robot was carried."""
    jumps = np.linalg.norm(np.diff(path_m, axis=0), axis=1) > 2 * _STEP_M
    return np.insert(path_m, np.flatnonzero(jumps) + 1, np.nan, axis=0)
