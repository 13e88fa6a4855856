"""Plots of scores."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from labkit.errors import check_choice
from labkit.experiments import place_scores
from labkit.experiments.place_queries import QueryResult
from labkit.experiments.sweeps import Sweep
from labkit.plots.style import BLUE, COLOURS, GREY, axes, frame, legend

_MARKERS = "osD^vPXh"  # one more than the colours, so that no two of 56 lines look the same
_WHOLE_DISC_PT2 = 300  # the area of a disc that stands for every answer


def sweep(
    result: Sweep, score: str | None = None, x: str | None = None, ax: Axes | None = None
) -> Axes:
    """Plot a score's mean and 95% interval against one setting, with a line for each other choice.

    Parameters
    ----------
    result : Sweep
        What `lk.experiments.sweep` returned.
    score : str, optional
        The score to plot. By default it is the first.
    x : str, optional
        The setting for the x axis. By default it is the last that is not a route or a seed.
    ax : Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    summary = result.summary()
    settings = list(summary.columns[: summary.columns.get_loc("score")])
    if not settings:
        summary, settings = summary.assign(trials="all"), ["trials"]
    score = score or summary["score"].iloc[0]
    check_choice("score", score, list(summary["score"].unique()))
    x = x or settings[-1]
    check_choice("x", x, settings)
    summary = summary[summary["score"] == score]
    others = [name for name in settings if name != x]

    ax = axes(ax, 7, 3.2)
    positions = summary[x]
    numeric = pd.api.types.is_numeric_dtype(positions) and not positions.isna().any()
    if not numeric:
        codes, names = pd.factorize(positions.map(str))
        positions = pd.Series(codes, index=summary.index)
        ax.set_xticks(range(len(names)), names, parse_math=False)
    groups = summary.groupby(others, sort=False, dropna=False) if others else [((), summary)]
    lines = {}
    for k, (choices, rows) in enumerate(groups):
        lines[_line_label(others, choices)] = ax.errorbar(
            positions[rows.index],
            rows["mean"],
            np.abs(rows[["low", "high"]].to_numpy().T - rows["mean"].to_numpy()),
            marker=_MARKERS[k % len(_MARKERS)],
            linestyle="-" if numeric else "none",
            color=COLOURS[k % len(COLOURS)],
            capsize=3,
        )
    frame(ax, xlabel=x, ylabel=score)
    if len(lines) > 1:
        legend(ax, lines)
    return ax


def _line_label(settings: Sequence[str], choices: Sequence[object]) -> str:
    """A word speaks for itself, but a number needs its setting's name."""
    pairs = zip(settings, choices, strict=True)
    return ", ".join(each if isinstance(each, str) else f"{name}={each}" for name, each in pairs)


def precision_recall(
    sightings: Sequence[QueryResult], ax: Axes | None = None, label: str | None = None
) -> Axes:
    """Plot precision against recall, as less and less confident answers are accepted.

    Parameters
    ----------
    sightings : sequence of QueryResult
        A localizer's answers, each with the truth.
    ax : Axes, optional
        Where to draw. By default a new figure is made.
    label : str, optional
        The curve's name in the legend.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    ax, (precision, recall) = axes(ax, 5, 3.2), place_scores.precision_recall(sightings)
    colour = COLOURS[len(ax.lines) % len(COLOURS)]
    ax.step(np.append(0, recall), np.append(precision[0], precision), color=colour, label=label)
    ax.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    legend(ax)
    return ax


def reliability(sightings: Sequence[QueryResult], ax: Axes | None = None) -> Axes:
    """Plot a reliability diagram: how often answers of each confidence are right.

    Honest confidence lies on the diagonal. A disc's area is its share of the answers.

    Parameters
    ----------
    sightings : sequence of QueryResult
        A localizer's answers, each with the truth.
    ax : Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    ax, bins = axes(ax, 3.6, 3.4), place_scores.reliability(sightings)
    ax.plot([0, 1], [0, 1], ":", color=GREY)
    areas = _WHOLE_DISC_PT2 * bins.n / bins.n.sum()
    ax.scatter(bins.confidence, bins.right, s=areas, color=BLUE, clip_on=False)
    ax.set(xlabel="confidence", ylabel="share right", xlim=(0, 1), ylim=(0, 1), aspect="equal")
    return ax


def confusion(sightings: Sequence[QueryResult], ax: Axes | None = None) -> Axes:
    """Plot a confusion matrix: how often each place is answered, for queries near each place.

    Parameters
    ----------
    sightings : sequence of QueryResult
        A localizer's answers, each with the truth.
    ax : Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    ax = axes(ax, 4.2, 3.4)
    image = ax.imshow(place_scores.confusion(sightings), "Blues", origin="lower")
    ax.figure.colorbar(image, ax=ax, label="queries", ticks=MaxNLocator(integer=True), shrink=0.8)
    ax.set(xlabel="place answered", ylabel="nearest place")
    return ax


def census(table: pd.DataFrame, aspect: str = "shape", ax: Axes | None = None) -> Axes:
    """Plot each kind of filter's mean share of the vote, with its standard deviation over seeds.

    Parameters
    ----------
    table : pandas.DataFrame
        What `lk.experiments.filter_census` returned.
    aspect : str
        What to sort the filters by: one of the values in the table's `aspect` column.
    ax : Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    check_choice("aspect", aspect, list(table["aspect"].unique()))
    ax, rows = axes(ax, 7, 3), table[table["aspect"] == aspect]
    shares = rows.pivot_table("share", ["world", "seed"], "kind", fill_value=0, sort=False)
    worlds = shares.groupby("world", sort=False)
    means, spreads = worlds.mean().T, worlds.std().T
    means.plot.barh(ax=ax, xerr=spreads, color=list(COLOURS), legend=False, width=0.8)
    frame(ax, xlabel="share of the vote", ylabel=aspect)
    legend(ax)
    return ax
