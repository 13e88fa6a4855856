"""Plots of homing, seen from above."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from labkit.experiments.home_fields import HomeField
from labkit.geometry import unit_vectors
from labkit.plots.maps import as_plan
from labkit.plots.style import BLUE, GREEN, RED, axes

_ARROW = 0.75  # an arrow's length, in spacings of the field


def home_field(result: HomeField, ax: Axes | None = None) -> Axes:
    """Draw an arrow for each home vector: blue within the catchment area, and red outside it.

    Parameters
    ----------
    result : HomeField
        From `lk.experiments.home_field`.
    ax : matplotlib.axes.Axes, optional
        Where to draw, such as over `lk.plots.world`. By default it is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = axes(ax)
    vectors(result, ax, np.where(result.returns, BLUE, RED))
    ax.plot([], [], ">", color=BLUE, markersize=5, label="leads home")
    ax.plot([], [], ">", color=RED, markersize=5, label="does not")
    ax.plot(*result.home_m, "*", color=GREEN, markersize=14, label="home", zorder=4)
    return as_plan(ax)


def vectors(result: HomeField, ax: Axes, colours: Any) -> None:
    """The arrows alone, in one colour or one each."""
    arrows_m = _ARROW * result.spacing_m * unit_vectors(result.headings_deg)
    ax.quiver(
        *result.points_m.T,
        *arrows_m.T,
        color=colours,
        angles="xy",
        scale_units="xy",
        scale=1,
        units="xy",
        width=0.08 * result.spacing_m,
        headwidth=4,
        pivot="middle",
        zorder=3,
    )
