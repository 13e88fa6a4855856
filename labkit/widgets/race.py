"""The panel in which several route models race."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from labkit.errors import InputError
from labkit.experiments.attempts import Attempt, RouteMethod, attempt_route
from labkit.experiments.route_protocols import NEAR_M
from labkit.experiments.sites import Place
from labkit.geometry import Polyline
from labkit.plots.style import BLACK, COLOURS, legend
from labkit.widgets.canvas import Canvas
from labkit.widgets.controls import Html, choice, slider
from labkit.widgets.following import ENDINGS, draw_plan
from labkit.widgets.panel import Panel, add_player
from labkit.widgets.words import name_of

_ROUTE_SAMPLES = 200  # so that the share covered is good to half a per cent
# Black is the route's. Four of Paul Tol's muted colours follow: indigo, wine, olive and teal.
_PALETTE = [*(c for c in COLOURS if c != BLACK), "#332288", "#882255", "#999933", "#44AA99"]
_DASHES = ("-", "-", "-", (0, (4, 1)), (0, (1, 1)))  # for readers who cannot tell them all apart
_HEADINGS = ("Rank", "Entrant", "Outcome", "Steps", "Route covered", "Mean distance from it")


def race_panel(
    world: Place, route: str | ArrayLike, methods: Sequence[RouteMethod], **fixed: Any
) -> Panel:
    """Train several models on the same recording, walk them side by side, and rank them.

    Those that arrive are ranked by their mean distance from the route. The rest follow, by the
    share of the route that they came within 20 cm of. One route is one trial: to compare methods,
    use `lk.experiments.sweep`.

    Parameters
    ----------
    world : World, Recording or Rig
        As for `following_panel`.
    route : str or array of shape (points, 2)
        The name of one of the world's routes, or points in metres.
    methods : list
        The entrants, each as for `following_panel`.
    **fixed
        Other arguments of `attempt_route`. Those that have a control say where it starts.

    Returns
    -------
    Panel
        Its `result` is a list of `Attempt`, in the order of `methods`.
    """
    if isinstance(methods, str) or len(methods) == 0:
        raise InputError('methods must list the entrants, such as ["paper", "boost"].')
    starts_m = (-0.2, -0.1, 0.0, 0.1, 0.2)
    controls = {
        "corridor_m": choice("Corridor (±m)", (0.0, 0.2), fixed.pop("corridor_m", 0.0)),
        "left_m": choice("Start, to the left (m)", starts_m, fixed.pop("left_m", 0.0)),
        "moment": slider("Moment of the race (%)", 100, 0, 100, 2),
    }
    # Playing the race redraws it many times, and need not rank it each time.
    rank = lru_cache(maxsize=1)(ranking)
    compute = partial(race, world=world, route=route, methods=tuple(methods), **fixed)
    draw = partial(_draw_race, _names(methods), rank)
    panel = Panel(compute, draw, Canvas([["map"]], 560), controls, ("moment",), grows=True)
    add_player(panel, "moment")
    return panel


def race(
    world: Place,
    route: str | ArrayLike,
    methods: Sequence[RouteMethod],
    on_step: Callable[[list[Attempt]], object] | None = None,
    **settings: Any,
) -> list[Attempt]:
    """Give each method the same `attempt_route`. `on_step` gets the attempts so far."""
    finished: list[Attempt] = []

    def report(so_far: Attempt) -> None:
        if on_step is not None:
            on_step([*finished, so_far])

    for method in methods:
        finished.append(attempt_route(world, route, method, on_step=report, **settings))
    return finished


def ranking(attempts: Sequence[Attempt]) -> pd.DataFrame:
    """A row for each attempt, best first, indexed by its position among `attempts`.

    Those that arrive are ranked by their mean distance from the route. The rest follow, by the
    share of the route that they came within 20 cm of. Equal runs share a rank.
    """
    rows = [_score(attempt) for attempt in attempts]
    merits = [
        (not row["arrived"], 0 if row["arrived"] else -row["covered"], row["off_route_m"])
        for row in rows
    ]
    table = pd.DataFrame(rows)
    table.insert(0, "rank", [sorted(merits).index(merit) + 1 for merit in merits])
    return table.sort_values("rank", kind="stable")


def _score(attempt: Attempt) -> dict[str, Any]:
    run, route = attempt.run, Polyline(attempt.route_m)
    samples_m = route.point_at(np.linspace(0, route.length_m, _ROUTE_SAMPLES))
    return {
        "arrived": run.arrived,
        "ended": run.ended,
        "steps": len(run.poses) - 1,
        "covered": np.mean(KDTree(run.path_m).query(samples_m)[0] <= NEAR_M),
        "off_route_m": attempt.off_route_m,
    }


def _names(methods: Sequence[object]) -> list[str]:
    """Entrants of one name are numbered."""
    names = [name_of(method) for method in methods]
    return [
        f"{name} {names[: k + 1].count(name)}" if names.count(name) > 1 else name
        for k, name in enumerate(names)
    ]


def _colours(count: int) -> list[str]:
    if count <= len(_PALETTE):
        return _PALETTE[:count]
    return [to_hex(colour) for colour in colormaps["turbo"](np.linspace(0, 1, count))]


def _draw_race(
    names: list[str],
    rank: Any,
    canvas: Canvas,
    attempts: list[Attempt],
    settings: Mapping[str, Any],
) -> str:
    ax = draw_plan(canvas, attempts[0], [each.run.path_m for each in attempts])
    under_way = attempts[-1].run.ended is None
    longest = max(len(each.run.poses) for each in attempts)
    steps = longest if under_way else round(settings["moment"] / 100 * longest)
    colours = _colours(len(names))
    widths = np.linspace(3, 1.2, len(names))  # so that a path shows from under a later one
    lines = {}
    for k, name in enumerate(names):
        run = attempts[k].run if k < len(attempts) else None
        path_m = run.path_m[: steps + 1] if run else np.empty((0, 2))
        style: dict[str, Any] = {"color": colours[k], "linestyle": _DASHES[k // 2 % len(_DASHES)]}
        (lines[name],) = ax.plot(*path_m.T, linewidth=widths[k], **style)
        failed = run and run.ended and not run.arrived and len(path_m) == len(run.poses)
        ax.plot(*path_m[-1:].T, "X" if failed else "o", color=colours[k], markersize=8, zorder=3)
    legend(ax, lines)
    if under_way:
        return f"{names[len(attempts) - 1]} is walking: entrant {len(attempts)} of {len(names)}."
    return _table(rank(tuple(attempts)), names, colours)


def _table(ranks: pd.DataFrame, names: list[str], colours: list[str]) -> Html:
    rows = ["".join(_cell("th", heading) for heading in _HEADINGS)]
    for k, row in zip(ranks.index, ranks.to_dict("records"), strict=True):
        entrant = f'<span style="color: {colours[k]}">■</span> {escape(names[k])}'
        cells = [row["rank"], entrant, ENDINGS[row["ended"]], row["steps"]]
        cells += [f"{row['covered']:.0%}", f"{100 * row['off_route_m']:.1f} cm"]
        rows.append("".join(_cell("td", cell) for cell in cells))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return Html(f'<table style="line-height: 1.5">{body}</table>')


def _cell(tag: str, content: object) -> str:
    return f'<{tag} style="text-align: left; padding-right: 1.5em">{content}</{tag}>'
