"""Plots seen from above, in metres and at true aspect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import CircleCollection, LineCollection, PolyCollection
from numpy.typing import ArrayLike

from labkit.agents.run import Run
from labkit.belief import Belief
from labkit.experiments.fields import Catchment, HeadingField
from labkit.experiments.home_fields import HomeField
from labkit.geometry import Floats, Rectangle, unit_vectors
from labkit.panorama import resize
from labkit.place.topology import Topology
from labkit.plots.style import BLACK, BLUE, COLOURS, GREEN, ORANGE, RED, axes, frame, legend
from labkit.recording import Recording
from labkit.worlds import World
from labkit.worlds.shapes import join

_WIDE_FIELD_M = 8  # a field this wide would dwarf a route
_ROUTE_MARGIN_M = np.array([1.6, 0.6])  # in x and y; a picture is wider than it is high
_GRID_MARGIN_M = 0.2
_FLOOR_WHITENED = 0.6  # so that it stands out, and paths show on it
_CERTAIN_AREA = 200  # of the disc for a probability of 1, in square points
_ARROW = 0.75  # a home vector's length, in spacings of the field
_CROSS: dict[str, Any] = {"markersize": 9, "markeredgewidth": 2}


def world(place: World | Recording, route: ArrayLike | None = None, ax: Axes | None = None) -> Axes:
    """Draw a world's objects and keep-out zones, or a recording's positions.

    A world that has a robot is shown as it looks from above, with the robot's floor made paler.

    Parameters
    ----------
    place : World or Recording
        What to draw.
    route : array of shape (points, 2), optional
        A route, in metres. It is dashed, with a star at its goal.
    ax : Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    Axes
    """
    ax = axes(ax, 7, 4.4)
    if isinstance(place, World):
        edge = np.array(place.workspace.corners())[[0, 1, 3, 2, 0]]
        ax.plot(*edge.T, color="#bbbbbb", linewidth=0.8, zorder=0)
        (_from_above if place.robot else _objects)(place, ax)
    else:
        ax.plot(*place.poses[:, :2].T, ".", color="#cccccc", markersize=3)
    if route is not None:
        points = np.asarray(route)
        ax.plot(*points.T, "--", color=BLACK, linewidth=1.2, label="route")
        ax.plot(*points[-1], "*", color=GREEN, markersize=14, label="goal")
    show_area(ax, place, route)
    return as_plan(ax)


def _objects(place: World, ax: Axes) -> None:
    mesh = join(list(place.objects.values()))
    zones = [np.array(zone.corners())[[0, 1, 3, 2]] for zone in place.bounds.keep_out]
    ax.add_collection(PolyCollection(zones, color="#dddddd"))
    greys = np.repeat(0.8 * mesh.greys[:, None], 3, axis=1)
    ax.add_collection(PolyCollection(list(mesh.triangles[..., :2]), color=greys, linewidth=0.5))


def _from_above(place: World, ax: Axes) -> None:
    area, greys = place.workspace, place.from_above()
    on_floor = resize(place.floor.free.T[::-1], greys.shape)
    greys = greys + _FLOOR_WHITENED * on_floor * (1 - greys)
    extent = area.x_min_m, area.x_max_m, area.y_min_m, area.y_max_m
    ax.imshow(greys, "gray", vmin=0, vmax=1, extent=extent, zorder=0)


def show_area(
    ax: Axes, place: World | Recording, route: ArrayLike | None, paths: Sequence[Floats] = ()
) -> None:
    """Set the limits to the whole place; or, in a wide field, to the route if no path leaves it."""
    if isinstance(place, World):
        area = place.workspace
    else:
        area = Rectangle.around(place.poses[place.placed, :2], _GRID_MARGIN_M)
    if route is not None and area.x_max_m - area.x_min_m > _WIDE_FIELD_M:
        points = np.asarray(route)
        near = Rectangle.around(np.vstack([points - _ROUTE_MARGIN_M, points + _ROUTE_MARGIN_M]))
        corners = [corner for path in paths for corner in Rectangle.around(path).corners()]
        if all(near.contains(*corner) for corner in corners):
            area = near
    frame(ax, xlim=(area.x_min_m, area.x_max_m), ylim=(area.y_min_m, area.y_max_m))


def poses(
    table: ArrayLike,
    ax: Axes | None = None,
    colour: str = BLUE,
    label: str = "views",
    size: float = 1,
) -> Axes:
    """Draw an arrow for each pose.

    Parameters
    ----------
    table : array of shape (poses, 3)
        Rows of x_m, y_m and heading_deg, such as a recording's `poses`.
    ax : Axes, optional
        Where to draw, such as over `world`.
    colour, label : str
        The arrows' colour, and their name in the legend.
    size : float
        How many times the usual size they are.

    Returns
    -------
    Axes
    """
    ax, (x_m, y_m, heading_deg) = axes(ax), np.reshape(table, (-1, 3)).T
    _arrows(ax, np.column_stack([x_m, y_m]), size * unit_vectors(heading_deg), colour, label, size)
    return as_plan(ax)


def run(
    result: Run, ax: Axes | None = None, colour: str | None = None, label: str | None = None
) -> Axes:
    """Draw a run's path: blue, or red and ending in a cross if it failed.

    The steps of a search are dotted orange.

    Parameters
    ----------
    result : Run
        The run. It may still be under way.
    ax : Axes, optional
        Where to draw, such as over `world`.
    colour, label : str, optional
        Another colour, and another name in the legend.

    Returns
    -------
    Axes
    """
    ax = axes(ax)
    failed = result.ended is not None and not result.arrived
    colour = colour or (RED if failed else BLUE)
    label = label or ("failed" if failed else "arrived" if result.arrived else "under way")
    ax.plot(*result.path_m.T, color=colour, label=label)
    ax.plot(*result.path_m[0], "o", color=colour, markersize=4)
    if failed:
        ax.plot(*result.path_m[-1], "x", color=colour, **_CROSS)
    if any(result.searching):
        ax.plot(*result.path_m[np.flatnonzero(result.searching)].T, ".", color=ORANGE, markersize=4)
    return as_plan(ax)


def field(result: HeadingField, ax: Axes | None = None) -> Axes:
    """Draw arrows that grow with their confidence. Red ones point over 90° from the route's way.

    Parameters
    ----------
    result : HeadingField
        From `lk.experiments.heading_field`.
    ax : Axes, optional
        Where to draw, such as over `world`.

    Returns
    -------
    Axes
    """
    ax = axes(ax)
    lengths = 1.6 * np.sqrt(result.confidences / max(result.confidences.max(), 1e-12))
    arrows = lengths[:, None] * unit_vectors(result.headings_deg)
    right = np.isfinite(result.headings_deg) & ~result.wrong
    for picked, colour, label in (right, BLUE, "right way"), (result.wrong, RED, "wrong way"):
        _arrows(ax, result.points_m[picked], arrows[picked], colour, label, 1)
    return as_plan(ax)


def catchment(result: Catchment, ax: Axes | None = None) -> Axes:
    """Mark the starts from which an agent arrives, and those from which it fails.

    Parameters
    ----------
    result : Catchment
        From `lk.experiments.catchment`.
    ax : Axes, optional
        Where to draw, such as over `world`.

    Returns
    -------
    Axes
    """
    ax = axes(ax)
    ax.plot(*result.points_m[result.arrived].T, "o", color=BLUE, label="arrives from here")
    ax.plot(*result.points_m[~result.arrived].T, "x", color=RED, label="fails from here")
    return as_plan(ax)


def home_field(result: HomeField, ax: Axes | None = None) -> Axes:
    """Draw an arrow for each home vector: blue within the catchment area, and red outside it.

    Parameters
    ----------
    result : HomeField
        From `lk.experiments.home_field`.
    ax : Axes, optional
        Where to draw, such as over `lk.plots.world`. By default it is a new figure.

    Returns
    -------
    Axes
    """
    ax = axes(ax)
    vectors(result, ax, np.where(result.returns, BLUE, RED))
    _name_arrows(ax, BLUE, "leads home")
    _name_arrows(ax, RED, "does not")
    ax.plot(*result.home_m, "*", color=GREEN, markersize=14, label="home", zorder=4)
    return as_plan(ax)


def vectors(result: HomeField, ax: Axes, colours: Any) -> None:
    """The arrows alone, in one colour or one each."""
    arrows_m = _ARROW * result.spacing_m * unit_vectors(result.headings_deg)
    shape = {"width": 0.08 * result.spacing_m, "headwidth": 4, "pivot": "middle"}
    _quiver(ax, result.points_m, arrows_m, "xy", color=colours, scale=1, **shape)


def topology(graph: Topology, ax: Axes | None = None) -> Axes:
    """Draw a map's places in their module's colour, and the edges between them.

    Parameters
    ----------
    graph : Topology
        A map's `topology`. Places with no positions are drawn round an arc.
    ax : Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    Axes
    """
    ax, points = axes(ax), layout(graph)
    alone = not ax.has_data()
    ax.add_collection(LineCollection(list(points[graph.edges]), color="#bbbbbb", linewidth=0.8))
    for module, places in enumerate(graph.members()):
        colour = COLOURS[(2 + module) % len(COLOURS)]
        label = f"module {module}" if 1 < len(graph.members()) <= len(COLOURS) else "places"
        ax.plot(*points[places].T, "s", color=colour, markersize=3, label=label)
    area = Rectangle.around(points, 0.15 * max(np.ptp(points, axis=0).max(), 1))
    if alone:
        ax.set(xlim=(area.x_min_m, area.x_max_m), ylim=(area.y_min_m, area.y_max_m))
    if not graph.metric:
        ax.set(xticks=[], yticks=[])
    return as_plan(ax, graph.metric)


def belief(
    result: Belief, graph: Topology, true_m: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a disc as large as each place's probability, and a ring at the answer.

    Parameters
    ----------
    result : Belief
        What a localizer answered.
    graph : Topology
        Its map's `topology`.
    true_m : (float, float), optional
        Where the camera really was, in metres. It is marked with a cross.
    ax : Axes, optional
        Where to draw, such as over `topology`.

    Returns
    -------
    Axes
    """
    ax, points = axes(ax), layout(graph)
    discs(ax, points, result.probabilities, facecolors=[(BLUE, 0.7)], linewidths=0, zorder=3)
    ax.plot([], [], "o", color=BLUE, alpha=0.7, label="belief")
    ax.plot(*points[result.place], "o", color=BLUE, fillstyle="none", markersize=20)
    if true_m is not None and graph.metric:
        ax.plot(*np.ravel(true_m), "x", color=RED, zorder=4, label="truth", **_CROSS)
    return as_plan(ax, graph.metric)


def discs(ax: Axes, points: Floats, probabilities: Floats, **style: Any) -> None:
    """A disc at each point, whose area is its probability. It is quicker than `scatter`."""
    areas = _CERTAIN_AREA * probabilities
    circles = CircleCollection(areas, offsets=points, offset_transform=ax.transData, **style)
    ax.add_collection(circles, autolim=False)


def layout(graph: Topology) -> Floats:
    """Where to draw each place: at its position, or round an arc if positions are lacking."""
    return graph.poses[:, :2] if graph.metric else unit_vectors(np.linspace(240, -60, len(graph)))


def _arrows(ax: Axes, points: Floats, arrows: Floats, colour: str, label: str, size: float) -> None:
    """Arrows whose size on the page does not depend on the map's scale."""
    _quiver(ax, points, arrows, "inches", color=colour, scale=7, width=0.013 * size)
    _name_arrows(ax, colour, label)


def _quiver(ax: Axes, points: Floats, arrows: Floats, units: Any, **style: Any) -> None:
    ax.quiver(*points.T, *arrows.T, angles="xy", units=units, scale_units=units, zorder=3, **style)


def _name_arrows(ax: Axes, colour: str, label: str) -> None:
    """A legend cannot show a quiver, so an empty line stands for it."""
    ax.plot([], [], ">", color=colour, markersize=5, label=label)


def as_plan(ax: Axes, metric: bool = True) -> Axes:
    """Finish a plot seen from above: true aspect, axes in metres if `metric`, and a legend."""
    ax.set_aspect("equal")
    if metric:
        frame(ax, xlabel="x (m)", ylabel="y (m)")
    legend(ax)
    return ax
