"""Panels about learning a route: examples, features and boosting."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labkit import plots
from labkit.agents.capture import route_poses
from labkit.experiments.sites import Place, Site
from labkit.geometry import Floats
from labkit.panorama import Image
from labkit.plots.style import BLUE, GREY, RED, degrees_left, frame, legend
from labkit.plots.views import steady_limits, weights
from labkit.recording import Recording
from labkit.route import boost
from labkit.route.eye import Eye
from labkit.route.haar import PATTERNS, HaarPool
from labkit.route.paper import COLUMNS, PaperModel, Round
from labkit.route.sampling import Examples, Sampling, sample
from labkit.route.scanning import scan_offsets
from labkit.widgets.canvas import Canvas
from labkit.widgets.controls import choice, slider, switch
from labkit.widgets.looking import look
from labkit.widgets.panel import Panel, add_player


def sampling_panel(world: Place, route: str | ArrayLike = "main") -> Panel:
    """Show where training views are taken, and which way they face, under each strategy.

    Parameters
    ----------
    world, route
        As for `following_panel`.

    Returns
    -------
    Panel
    """

    site = Site(world)
    route_m = site.route(route)

    def draw(canvas: Canvas, result: Any, settings: Mapping[str, Any]) -> str:
        poses, examples = result
        canvas.keep("map", site, lambda ax: plots.world(site.plan(route_m), route_m, ax))
        negatives = poses[:, None] + examples.turns_deg[1:, None] * [0, 0, 1]
        plots.poses(negatives, canvas["map"], RED, "negative", size=1.3)
        plots.poses(poses, canvas["map"], BLUE, "positive", size=2)
        for name, k in ("left", 1), ("ahead", 0), ("right", 2):
            plots.panorama(examples.views[k], canvas[name])
            label = "positive" if k == 0 else f"negative, {examples.turns_deg[k]:+.0f}°"
            canvas[name].title.set_text(label)
        return (
            f"{len(poses)} positive and {negatives[..., 0].size} negative views, at 20 cm spacing."
        )

    controls = {
        "negative_deg": slider("Negatives at (±°)", 45, 10, 85, 5),
        "backward": switch("Backward negatives too"),
        "weave_m": slider("Weave (m)", 0, 0, 0.15, 0.01),
        "corridor_m": slider("Corridor (±m)", 0, 0, 0.25, 0.05),
    }
    canvas = Canvas([["map"] * 3, ["left", "ahead", "right"]], 520, height_ratios=[5, 1])
    return Panel(partial(plan_sampling, world=world, route=route), draw, canvas, controls)


def plan_sampling(
    world: Place,
    route: str | ArrayLike,
    corridor_m: float,
    weave_m: float,
    negative_deg: float,
    backward: bool,
) -> tuple[Floats, Examples]:
    """Poses every 20 cm of a route, and the examples taken at the middle one."""
    poses = route_poses(Site(world).route(route), 0.2, corridor_m, weave_m=weave_m).reshape(-1, 3)
    sampling = Sampling((negative_deg, 180 - negative_deg)[: 1 + backward], noise_deg=0)
    middle = Recording([look(world, *poses[len(poses) // 2])])
    return poses, sample(middle, sampling, Eye().fitted(middle, COLUMNS))


def feature_panel(panorama: ArrayLike, own: Callable[..., float] | None = None) -> Panel:
    """Show one Haar feature on a view of 36 × 8 pixels, and its value as the camera turns.

    Parameters
    ----------
    panorama : array of shape (rows, columns)
        What the camera sees.
    own : function, optional
        Your own ``own(view, top, left, height, width)``, for the class "two side by side".

    Returns
    -------
    Panel
    """

    def draw(canvas: Canvas, result: Any, settings: Mapping[str, Any]) -> str:
        view, shape, turns_deg, values = result
        plots.panorama(view, canvas["view"])
        weights(np.ma.masked_equal(shape, 0), canvas["view"]).images[-1].set_alpha(0.6)
        canvas["view"].title.set_text("Blue counts up, red counts down")
        canvas["curve"].axhline(0, color=GREY, linewidth=0.8)
        canvas["curve"].plot(turns_deg, values, color=BLUE)
        now = values[len(values) // 2]
        canvas["curve"].plot(0, now, "o", color=RED)
        degrees_left(canvas["curve"], "turn (degrees left)")
        frame(canvas["curve"], ylim=steady_limits(values), ylabel="feature value")
        whose = "your function" if own and settings["kind"] == "two side by side" else "labkit"
        return f"Facing ahead, the value is {now:+z.3f}, computed by {whose}."

    controls = {
        "kind": choice("Class", PATTERNS, "two side by side"),
        "left": slider("Left (pixels)", 18, 0, 35),
        "top": slider("Top (pixels)", 1, 0, 7),
        "width": slider("Cell width (pixels)", 3, 1, 12),
        "height": slider("Cell height (pixels)", 4, 1, 8),
    }
    compute = partial(feature_response, panorama=panorama, own=own)
    return Panel(compute, draw, Canvas([["view"], ["curve"]], 400), controls)


def feature_response(
    panorama: ArrayLike,
    kind: str,
    top: int,
    left: int,
    height: int,
    width: int,
    own: Callable[[Image, int, int, int, int], float] | None = None,
) -> tuple[Image, Floats, Floats, Floats]:
    """An 8 × 36 view, one Haar feature's weights, turns all round, and its value after each.

    A feature that would reach outside the view is moved in. `own` replaces "two side by side".
    """
    turns_deg = scan_offsets(180, 5)
    views = Eye(36, 8).views(panorama, turns_deg)
    rows, columns = np.shape(PATTERNS[kind])
    height, width = min(height, 8 // rows), min(width, 36 // columns)
    box = min(top, 8 - rows * height), min(left, 36 - columns * width), height, width
    pool = HaarPool(np.array([[list(PATTERNS).index(kind), *box]]), (8, 36))
    values = pool.values(views)[:, 0]
    if own and kind == "two side by side":
        values = np.array([own(view, *box) for view in views])
    return views[len(views) // 2], pool.filters()[0], turns_deg, values


def training_panel(recording: Recording, update: Round | None = None) -> Panel:
    """Show AdaBoost round by round: each example's vote and weight, and the features chosen.

    Parameters
    ----------
    recording : Recording
        The views along a route.
    update : function, optional
        Your own ``update(weights, votes, labels)``, in place of `lk.boost.boosting_round`.

    Returns
    -------
    Panel
    """

    def draw(canvas: Canvas, result: Any, settings: Mapping[str, Any]) -> str:
        model, labels, all_weights, margins = result
        done, ax = min(settings["round"], len(margins)), canvas["margins"]
        shares = margins[done - 1] / model.stumps.alphas[:done].sum()
        sizes = 12 * len(labels) * all_weights[done - 1]
        ax.axhline(0, color=GREY, linewidth=0.8)
        for sign, colour, marker, name in (1, BLUE, "o", "on route"), (-1, RED, "v", "turned away"):
            picked = np.flatnonzero(labels == sign)
            style: dict[str, Any] = {"marker": marker, "alpha": 0.6, "linewidths": 0}
            ax.scatter(picked // 3, shares[picked], sizes[picked], colour, **style)
            ax.plot([], [], marker, color=colour, label=name)
        frame(ax, xlim=(-1, len(recording)), xlabel="view along the route")
        frame(ax, ylim=(-1.15, 1.15), ylabel="vote, Σαh / Σα")
        ax.title.set_text("Each example, as large as its weight in the next round")
        legend(ax)
        plots.filters(model, canvas["filters"], done)
        canvas["filters"].title.set_text(
            "The features chosen so far: blue wants light, red wants dark"
        )
        wrong = int(np.sum(shares * labels <= 0))
        whose = "your boosting round" if update else "labkit's boosting round"
        return f"After round {done}, with {whose}, it gets {wrong} of {len(labels)} examples wrong."

    compute = partial(boosting_history, recording=recording, update=update)
    canvas = Canvas([["margins"], ["filters"]], 460, height_ratios=[1.8, 1])
    panel = Panel(compute, draw, canvas, {"round": slider("Round", 1, 1, 60)}, view_only=("round",))
    add_player(panel, "round", 400)
    return panel


def boosting_history(
    recording: Recording, update: Round | None = None, rounds: int = 60
) -> tuple[PaperModel, Floats, Floats, Floats]:
    """The paper's model, the labels, and the weights and margins (rounds, examples)."""
    eye = Eye().fitted(recording, COLUMNS)
    examples = sample(recording, Sampling(), eye)
    pool = HaarPool.random(examples.views[0].shape)
    values, weights = pool.values(examples.views), []

    def watched(before: Floats, votes: Floats, labels: Floats) -> tuple[float, Floats]:
        alpha, after = (update or boost.boosting_round)(before.copy(), votes, labels)
        weights.append(np.asarray(after, dtype=np.float64))
        return alpha, weights[-1]

    stumps = boost.fit(values, examples.labels, rounds, update=watched)
    margins = [stumps.first(k + 1).margin(values) for k in range(len(stumps))]
    return (
        PaperModel(eye, pool, stumps),
        examples.labels * 1.0,
        np.array(weights),
        np.array(margins),
    )
