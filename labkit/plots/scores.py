"""Plots of scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from labkit.errors import check_choice
from labkit.experiments import place_scores
from labkit.experiments.sightings import Sighting
from labkit.experiments.sweeps import Sweep
from labkit.plots.style import BLUE, COLOURS, GREY, axes, legend

_MARKERS = "osD^vPX"


def sweep(
    result: Sweep, score: str | None = None, x: str | None = None, ax: Axes | None = None
) -> Axes:
    """A score's mean and 95% interval against the setting `x`, with a line for each other choice.

    By default, the first score against the last setting.
    """
    ax, summary = axes(ax, 7, 3.2), result.summary().assign(trials="all")
    score = score or summary["score"].iloc[0]
    check_choice("score", score, list(summary["score"].unique()))
    settings = [name for name in result.settings if name in summary] or ["trials"]
    x = x or settings[-1]
    check_choice("x", x, settings)
    others = [name for name in settings if name != x] or ["trials"]
    numeric = pd.api.types.is_numeric_dtype(summary[x])
    groups = summary[summary["score"] == score].groupby(others, sort=False, dropna=False)
    for k, (key, rows) in enumerate(groups):
        label = ", ".join(
            v if isinstance(v, str) else f"{n}={v}" for n, v in zip(others, key, strict=True)
        )
        ax.errorbar(
            rows[x] if numeric else rows[x].astype(str),
            rows["mean"],
            np.abs(rows[["low", "high"]].to_numpy().T - rows["mean"].to_numpy()),
            fmt=_MARKERS[k % len(_MARKERS)] + "-" * numeric,
            color=COLOURS[k % len(COLOURS)],
            capsize=3,
            label=label if groups.ngroups > 1 else None,
        )
    ax.set(xlabel=x, ylabel=score)
    legend(ax)
    return ax


def precision_recall(
    sightings: Sequence[Sighting], ax: Axes | None = None, label: str | None = None
) -> Axes:
    ax, (precision, recall) = axes(ax, 5, 3.2), place_scores.precision_recall(sightings)
    colour = COLOURS[len(ax.lines) % len(COLOURS)]
    ax.step(np.append(0, recall), np.append(precision[0], precision), color=colour, label=label)
    ax.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    legend(ax)
    return ax


def reliability(sightings: Sequence[Sighting], ax: Axes | None = None) -> Axes:
    """Honest confidence lies on the diagonal. A disc's area is its share of the answers."""
    ax, bins = axes(ax, 3.6, 3.4), place_scores.reliability(sightings)
    ax.plot([0, 1], [0, 1], ":", color=GREY)
    ax.scatter(
        bins.confidence, bins.right, s=300 * bins.n / bins.n.sum(), color=BLUE, clip_on=False
    )
    ax.set(xlabel="confidence", ylabel="share right", xlim=(0, 1), ylim=(0, 1), aspect="equal")
    return ax


def confusion(sightings: Sequence[Sighting], ax: Axes | None = None) -> Axes:
    ax = axes(ax, 4.2, 3.4)
    image = ax.imshow(place_scores.confusion(sightings), "Blues", origin="lower")
    ax.figure.colorbar(image, ax=ax, label="queries", ticks=MaxNLocator(integer=True), shrink=0.8)
    ax.set(xlabel="place answered", ylabel="nearest place")
    return ax


def census(table: pd.DataFrame, aspect: str = "shape", ax: Axes | None = None) -> Axes:
    """Bars of a `filter_census`: the mean share of the vote, with whiskers over the seeds."""
    check_choice("aspect", aspect, list(table["aspect"].unique()))
    ax, rows = axes(ax, 7, 3), table[table["aspect"] == aspect]
    shares = rows.pivot_table("share", ["world", "seed"], "kind", fill_value=0, sort=False)
    worlds = shares.groupby("world", sort=False)
    worlds.mean().T.plot.barh(
        ax=ax, xerr=worlds.std().T, color=list(COLOURS), legend=False, width=0.8
    )
    ax.set(xlabel="share of the vote", ylabel=aspect)
    legend(ax)
    return ax
