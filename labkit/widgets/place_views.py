"""The pictures and sentences that the panels about places share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from labkit import plots
from labkit.experiments.place_queries import QueryResult
from labkit.geometry import Bools
from labkit.panorama import turn
from labkit.plots.maps import discs, layout
from labkit.plots.style import BLUE, PINK, RED, frame, legend
from labkit.widgets.canvas import Canvas
from labkit.widgets.words import name_of, pin_words

_NOTICEABLE = 0.02  # a difference between the share asked for and the share hidden
_REFUSALS = {
    "elsewhere": "it seems to be off the map",
    "too hidden": "too little shows",
    "ambiguous": "several places look like this",
    "frozen": "the view does not show the moves that odometry reports",
}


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
    topology = result.scene.topology
    canvas.keep(name, topology, lambda ax: plots.topology(topology, ax))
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
