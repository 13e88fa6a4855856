"""Panels about finding one's place."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from PIL import Image

from labkit import corrupt, plots
from labkit.adapters import hands_off
from labkit.devices.conditions import Conditions, conditions_in, split_conditions
from labkit.experiments.place_queries import MapMethod, QueryResult, sight, track_walk
from labkit.experiments.scenes import Scene, named_scene
from labkit.experiments.sites import Place
from labkit.geometry import Bools
from labkit.panorama import turn
from labkit.place.mapping import METHODS
from labkit.plots.maps import discs, layout
from labkit.plots.style import BLUE, PINK, RED, frame, legend
from labkit.widgets.canvas import Canvas
from labkit.widgets.controls import button, choice, percent, slider, switch, time_of_day
from labkit.widgets.exporting import add_export
from labkit.widgets.panel import Panel, add_pin, add_player
from labkit.widgets.words import name_of, pin_words

_PARTLY_HIDDEN = Conditions(occlusion=0.3)
_NOTICEABLE = 0.02  # a difference between the share asked for and the share hidden
_REFUSALS = {
    "elsewhere": "it seems to be off the map",
    "too hidden": "too little shows",
    "ambiguous": "several places look like this",
    "frozen": "the view does not show the moves that odometry reports",
}


def localization_panel(scene: Scene | Place, method: MapMethod = "robust", **fixed: Any) -> Panel:
    """Show one query under occlusion, noise and rotation. Drag on the view to move the occluder.

    Parameters
    ----------
    scene : str, Scene, Recording, World or Rig
        See `lk.experiments.named_scene`. A rig may not be a real machine.
    method : str, class, function or map
        As for `lk.build_map`; or a finished map.
    **fixed
        Other arguments of `sight`, such as `occlusion`. Those that have a slider say where it
        starts. By default 30% of the view is hidden.

    Returns
    -------
    Panel
    """
    scene = scene_for(scene)
    conditions, options = split_conditions({"conditions": _PARTLY_HIDDEN} | fixed)
    view = {name: options.pop(name) for name in ("query", "rotation_deg") if name in options}
    controls = _view_controls(scene, conditions, **view)
    if method == "paper":
        controls["sectors"] = slider("Sectors fused", options.pop("sectors", 2), 1, 36)
    compute = partial(sight, scene=scene, method=method, **options)
    draw = partial(draw_result, name=name_of(method))
    panel = Panel(compute, draw, _canvas(), controls)
    panel.on_pointer(
        lambda name, x, _: panel.set(centre_deg=round(x)) if name == "view" else None, drag=True
    )
    return panel


def localization_workbench(
    scene: Scene | Place, method: MapMethod = "robust", **changes: Any
) -> Panel:
    """Try any method on any scene, with daylight, every occluder, a brush, pinning and export.

    Parameters
    ----------
    scene : str, Scene, Recording, World or Rig
        See `lk.experiments.named_scene`. A rig may not be a real machine.
    method : str, class, function or map
        As for `lk.build_map`; or a finished map. It joins the built-in methods in the menu.
    **changes
        The conditions at first, as for `localization_panel`.

    Returns
    -------
    Panel
    """
    scene = scene_for(scene)
    conditions = conditions_in({"conditions": _PARTLY_HIDDEN} | changes)
    controls = _view_controls(scene, conditions) | {
        "method": choice("Method", METHODS, method),
        "occluder": choice("Occluder", corrupt.OCCLUDERS, conditions.occluder),
        "drag": choice("A drag on the view", ("moves the block", "paints"), "moves the block"),
        "gain": slider("Exposure", conditions.gain, 0.3, 2, 0.1),
        "shade": percent("Shade behind (%)", conditions.shade, 0.8),
        "painted": conditions.painted,
        "pinned": None,
        "pinned_settings": None,
    }
    if scene.queries.elevation_deg is not None:
        controls["pitch_deg"] = slider("Tilt (° up)", conditions.pitch_deg, -10, 10)
    if scene.world:
        controls["daylight"] = time_of_day(conditions.daylight)
    compute, view_only = partial(sight, scene=scene), ("drag", "pinned", "pinned_settings")
    panel = Panel(compute, draw_result, _canvas(), controls, view_only)

    def dragged(name: str, left_deg: float, up: float) -> None:
        dab, painted = (5 * round(left_deg / 5), round(1 - up, 1)), panel.settings["painted"]
        if name == "view" and panel.settings["drag"] == "moves the block":
            panel.set(centre_deg=round(left_deg))
        elif name == "view" and dab not in painted:
            panel.set(painted=(*painted, dab))

    def growing_occlusion() -> Iterator[Image.Image]:
        for level in np.linspace(0, 0.95, 20):
            settings = {**panel.shown, "occlusion": level}
            yield panel.canvas.render(draw_result, panel.result_for(settings), settings)[0]

    panel.on_pointer(dragged, drag=True)
    add_player(panel, "query", 300)
    panel.add_tools(button("Wipe the paint", lambda: panel.set(painted=())))
    add_pin(panel)
    add_export(panel, _belief_table, growing_occlusion)
    return panel


def comparison_panel(
    scene: Scene | Place, methods: Sequence[MapMethod] = ("global", "paper", "robust")
) -> Panel:
    """Give several methods the same spoilt view.

    Parameters
    ----------
    scene : str, Scene, Recording, World or Rig
        As for `localization_panel`.
    methods : list
        Each as for `localization_panel`.

    Returns
    -------
    Panel
    """
    scene = scene_for(scene)
    maps = [f"map {k}" for k in range(len(methods))]

    def draw(canvas: Canvas, results: list[QueryResult], settings: Mapping[str, Any]) -> str:
        outline_cover(results[0].hidden, plots.panorama(results[0].view, canvas["view"]))
        sentences = []
        for name, method, result in zip(maps, methods, results, strict=True):
            draw_belief(canvas, name, result)
            frame(canvas[name], title=name_of(method))
            if legend := canvas[name].get_legend():
                legend.set_visible(name == maps[-1])
            sentences.append(f"{name_of(method)}: {verdict(result)}.")
        return " ".join(sentences)

    compute = partial(compare, scene=scene, methods=tuple(methods))
    canvas = Canvas([["view"] * len(maps), maps], 520, height_ratios=[1, 1.7])
    return Panel(compute, draw, canvas, _view_controls(scene, Conditions()))


def compare(scene: Scene, methods: Sequence[MapMethod], **settings: Any) -> list[QueryResult]:
    """Give several methods the same spoilt view. The settings are those of `sight`."""
    return [sight(scene, method, **settings) for method in methods]


def tracking_panel(scene: Scene | Place, method: MapMethod = "robust") -> Panel:
    """Play a walk through the Bayes filter.

    Parameters
    ----------
    scene, method
        As for `localization_panel`. The scene's queries are the walk.

    Returns
    -------
    Panel
    """
    scene = scene_for(scene)
    frames = len(scene.queries)

    def draw(canvas: Canvas, walk: list[QueryResult], settings: Mapping[str, Any]) -> str:
        now, carried_at = settings["frame"], settings["carried_at"]
        draw_belief(canvas, "map", walk[now])
        draw_query(walk[now], canvas["view"])
        draw_walk(walk, carried_at, canvas["walk"])
        canvas["walk"].axvline(now, color=RED)

        text = f"Frame {now}: {verdict(walk[now])}."
        if marks := [each.right for each in walk if each.on_map]:
            text += f" Right in {np.mean(marks):.0%} of the frames on the map."
        if carried_at and walk[carried_at].on_map:
            found = [k for k in range(carried_at, frames) if walk[k].right]
            outcome = f"found again at frame {found[0]}" if found else "never found again"
            text += f" Carried back at frame {carried_at}, and {outcome}."
        return text

    controls = {
        "occlusion": choice("Share hidden", (0.0, 0.5, 0.8, 0.9), 0.8),
        "occluder": choice("Occluder", corrupt.OCCLUDERS, "block"),
        "fixed": switch("Fixed to the camera"),
        "carried_at": choice("Carried back at frame", sorted({0, frames // 2}), 0, zero="never"),
        "frame": slider("Frame", 0, 0, frames - 1),
    }
    if np.isfinite(scene.stored.poses).all() and np.isfinite(scene.queries.poses).all():
        controls["odometry"] = switch("Use odometry")
    compute = partial(track_walk, scene=scene, method=method)
    canvas = Canvas([["map", "view"], ["map", "walk"]], 380, width_ratios=[1, 1.4])
    panel = Panel(compute, draw, canvas, controls, ("frame",))
    add_player(panel, "frame", 200)
    return panel


def scene_for(scene: Scene | Place) -> Scene:
    """A panel's scene. Making it may move a rig, but not a real one."""
    with hands_off():
        return named_scene(scene)


def _view_controls(
    scene: Scene, conditions: Conditions, query: int | None = None, rotation_deg: float = 0
) -> dict[str, Any]:
    on_map = [k for k in range(len(scene.queries)) if scene.on_map(k)]
    queries = on_map or range(len(scene.queries))
    query = queries[len(queries) // 3] if query is None else query
    centre_deg = 60 if conditions.centre_deg is None else conditions.centre_deg
    return {
        "conditions": conditions,
        "occlusion": percent("Occlusion (%)", conditions.occlusion),
        "centre_deg": slider("Block at (° left)", centre_deg, -180, 180),
        "rotation_deg": slider("Rotation (° left)", rotation_deg, -180, 180),
        "noise": slider("Noise (grey)", conditions.noise, 0, 0.5, 0.02),
        "query": slider("Query", query, 0, len(scene.queries) - 1),
    }


def _canvas() -> Canvas:
    return Canvas([["map", "view"], ["map", "match"], ["map", "votes"]], 440, width_ratios=[1, 1.5])


def _belief_table(result: QueryResult) -> pd.DataFrame:
    places = pd.DataFrame(result.scene.stored.poses[:, :2], columns=["x_m", "y_m"])
    return places.assign(probability=result.belief.probabilities).reset_index(names="place")


def verdict(result: QueryResult) -> str:
    """What the localizer said, and whether it was right, in words that agree with each other."""
    belief, mark = result.belief, ""
    if result.right_places is not None:
        mark = ", right" if result.right else ", wrong"
        if not result.on_map:
            mark += ", as the view is from off the map"
        elif np.isfinite(result.error_m):
            mark += f" ({result.error_m:.2f} m off)"
    if belief.confidence is not None:
        mark += f", confidence {belief.confidence:.0%}"
    if belief.known:
        return f"place {belief.place}{mark}"
    why = _REFUSALS.get(belief.reason or "", "it gives no reason")
    return f"not known, since {why}; its best guess is place {belief.place}{mark}"


def draw_result(
    canvas: Canvas, result: QueryResult, settings: Mapping[str, Any], name: str = ""
) -> str:
    """The belief on the map, the query, the view answered and the votes; and a sentence."""
    belief, pinned = result.belief, settings.get("pinned")
    draw_belief(canvas, "map", result, pinned)
    draw_query(result, canvas["view"])
    stored = result.scene.stored.panoramas[belief.place]
    plots.panorama(turn(stored, belief.rotation_deg), canvas["match"])
    canvas["match"].title.set_text("The stored view answered, turned to match")
    if belief.votes is None:
        canvas.hide("votes")
    else:
        support = belief.votes.support.T + np.finfo(float).tiny  # no vote at all is a blank picture
        plots.votes(support, belief.votes.centres_deg, canvas["votes"])
        canvas["votes"].title.set_text("Each sector's vote")

    turned = f"turned {belief.rotation_deg:+.0f}°" if round(belief.rotation_deg) else "not turned"
    answer = f"{name or name_of(settings['method'])}: {verdict(result)}, {turned}."
    note = f" {pin_words(settings)}: {verdict(pinned)}." if pinned else ""
    return f"{_hidden_words(result.hidden, settings)} {answer}{note}"


def _hidden_words(hidden: Bools, settings: Mapping[str, Any]) -> str:
    """How much of the view is hidden; and why, if that is not what the slider says."""
    asked, share = settings["occlusion"], hidden.mean()
    if abs(share - asked) < _NOTICEABLE:
        return f"{asked:.0%} hidden."
    if settings.get("occluder") == "figures" and share < asked:
        return (
            f"Side by side the figures would span {asked:.0%} of the view; with their overlaps and "
            f"gaps, it is {share:.0%} hidden."
        )
    return f"{share:.0%} hidden{', with the paint' if settings.get('painted') else ''}."


def draw_belief(
    canvas: Canvas, name: str, result: QueryResult, pinned: QueryResult | None = None
) -> None:
    """The belief and the truth, over the map's places."""
    topology, world = result.scene.topology, result.scene.world

    def scenery(ax: Axes) -> None:
        if world and world.robot:
            plots.world(world, ax=ax)
        plots.topology(topology, ax)

    canvas.keep(name, topology, scenery)
    if pinned:
        style = {"facecolors": "none", "edgecolors": PINK, "linewidths": 2, "zorder": 5}
        discs(canvas[name], layout(topology), pinned.belief.probabilities, **style)
        canvas[name].plot([], [], "o", color=PINK, fillstyle="none", label="pinned")
    if result.scene.matches is not None and result.on_map:
        xs, ys = layout(topology)[result.right_places].T
        canvas[name].plot(xs, ys, "x", color=RED, zorder=4, label="right places")
    plots.belief(
        result.belief, topology, result.scene.queries.poses[result.query, :2], canvas[name]
    )


def draw_query(result: QueryResult, ax: Axes) -> None:
    """The query, with what is really covered and what seems so, under a title that says which."""
    plots.occluded(result.belief.occluded, plots.panorama(result.view, ax))
    outline_cover(result.hidden, ax)
    parts = ["The query"]
    if result.hidden.any():
        parts.append("outlined: the cover")
    if result.belief.occluded.any():
        parts.append("hatched: not matched")
    ax.title.set_text("; ".join(parts))


def outline_cover(hidden: Bools, ax: Axes) -> None:
    """A line round the pixels that are really covered, over a `plots.panorama`."""
    rows, columns = hidden.shape
    padded = np.pad(hidden, 1)
    left_deg, up = 180 - np.arange(columns + 1) * 360 / columns, 1 - np.arange(rows + 1) / rows
    row, column = np.nonzero(np.diff(padded, axis=1)[1:-1])
    upright = [left_deg[column], left_deg[column]], [up[row], up[row + 1]]
    row, column = np.nonzero(np.diff(padded, axis=0)[:, 1:-1])
    level = [left_deg[column], left_deg[column + 1]], [up[row], up[row]]
    # One line, broken by NaN after each piece, draws far quicker than hundreds.
    pieces = np.concatenate([upright, level], axis=2)
    xs, ys = np.pad(pieces, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan).swapaxes(1, 2)
    ax.plot(xs.ravel(), ys.ravel(), color=BLUE, linewidth=2.5, scalex=False, scaley=False, zorder=4)


def draw_walk(walk: list[QueryResult], carried_at: int, ax: Axes) -> None:
    """The place answered in each frame, beside the right ones."""
    truth = [
        (number, place)
        for number, result in enumerate(walk)
        if result.right_places is not None
        for place in np.flatnonzero(result.right_places)
    ]
    ax.plot(*np.array(truth).reshape(-1, 2).T, "s", color="#cccccc", markersize=3, label="right")
    ax.plot([result.belief.place for result in walk], ".", color=BLUE, label="answered")
    if carried_at:
        ax.axvline(carried_at - 0.5, color=PINK, linestyle="--", label="carried back")
    places = len(walk[0].scene.stored)
    frame(ax, xlim=(-1, len(walk)), ylim=(-1, places), xlabel="frame", ylabel="place")
    legend(ax)
