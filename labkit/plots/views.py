"""Plots whose x axis is the direction of view."""

from __future__ import annotations

from functools import cache

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike

from labkit.geometry import Bools, Floats, wrap_deg
from labkit.panorama import as_panorama, azimuths_deg
from labkit.plots._quick_image import QuickImage
from labkit.plots.style import BLUE, GREY, ORANGE, RED, axes, degrees_left, frame
from labkit.route.paper import PaperModel
from labkit.route.scanning import Scan

_LEVELS = 256  # of matplotlib's colour maps
_UNSEEN = 198, 219, 239, 255  # pale blue, which no grey can be taken for
_HEADROOM = 1.2  # so that the strongest weight is not the colour scale's near-black end


def panorama(image: ArrayLike, ax: Axes | None = None, width_deg: float = 360) -> Axes:
    """Draw a panorama, with forward in the middle and the camera's left on the left.

    Parameters
    ----------
    image : array of shape (rows, columns)
        The panorama. Unseen pixels are drawn pale blue.
    ax : Axes, optional
        Where to draw. By default it is a new figure.
    width_deg : float
        How much of the circle the image spans, in degrees.

    Returns
    -------
    Axes
    """
    ax = axes(ax, 8, 2.2)
    _strip(ax, as_panorama(image), "gray", width_deg)
    return ax


def occluded(columns: Bools, ax: Axes | None = None) -> Axes:
    """Hatch some columns of a `panorama`.

    Parameters
    ----------
    columns : array of bool, of shape (columns,)
        Which to hatch, such as a belief's `occluded`.
    ax : Axes, optional
        Those of the panorama.

    Returns
    -------
    Axes
    """
    ax = axes(ax, 8, 2.2)
    degrees_left(ax)
    edges = np.flatnonzero(np.diff(np.pad(columns, 1))).reshape(-1, 2)
    if len(edges):
        spans_deg = 180 - 360 * edges / len(columns)
        corners = [[(left, 0), (left, 1), (right, 1), (right, 0)] for left, right in spans_deg]
        outline = Path.make_compound_path_from_polys(np.array(corners))
        patch = PathPatch(outline, facecolor=(ORANGE, 0.3), edgecolor=ORANGE, hatch="//")
        patch.set_transform(ax.get_xaxis_transform())
        ax.add_artist(patch)
    return ax


def filters(model: PaperModel, ax: Axes | None = None, rounds: int | None = None) -> Axes:
    """Draw the α-weighted sum of a classifier's filters: blue wants light, and red wants dark.

    Parameters
    ----------
    model : PaperModel
        From ``lk.train(recording, "paper")``.
    ax : Axes, optional
        Where to draw. By default it is a new figure.
    rounds : int, optional
        How many of its stumps to sum. By default, all.

    Returns
    -------
    Axes
    """
    ax, stumps = axes(ax, 8, 2.2), model.stumps.first(rounds or len(model.stumps))
    shapes = model.pool.take(stumps.features).filters()
    shapes /= np.abs(shapes).max(axis=(1, 2), keepdims=True)
    total = np.tensordot(stumps.parities * stumps.alphas, shapes, axes=1)
    return weights(total, ax, model.eye.field_of_view_deg)


def weights(image: Floats, ax: Axes | None = None, width_deg: float = 360) -> Axes:
    """One filter: blue is positive and red negative."""
    ax, top = axes(ax, 8, 2.2), np.abs(image).max() * _HEADROOM
    _strip(ax, 0.5 + image / (2 * top), "RdBu", width_deg)
    return ax


def scan(result: Scan, ax: Axes | None = None, limits: tuple[float, float] | None = None) -> Axes:
    """Draw familiarity by direction, with a red line at the turn chosen.

    Parameters
    ----------
    result : Scan
        From `lk.scan`, or one of a run's `scans`.
    ax : Axes, optional
        Where to draw. By default it is a new figure.
    limits : (float, float), optional
        The bottom and the top of the familiarity axis.

    Returns
    -------
    Axes
    """
    ax = axes(ax, 8, 2.4)
    ax.plot(result.offsets_deg, result.scores, ".-", color=BLUE, markersize=4)
    if result.scores.max() > 0:
        ax.plot([180, -180], [0, 0], color=GREY, linewidth=0.8)
    if result.turn_deg is not None:
        ax.axvline(result.turn_deg, color=RED)
    degrees_left(ax, "turn (degrees left)")
    frame(ax, ylabel="familiarity", ylim=limits or steady_limits(result.scores))
    return ax


def votes(shares: Floats, centres_deg: Floats, ax: Axes | None = None) -> Axes:
    """Draw how each sector, taken alone, shares its vote among the places. Darker is more.

    Parameters
    ----------
    shares : array of shape (sectors, places)
        The votes, none negative.
    centres_deg : array of shape (sectors,)
        The direction of each sector, in degrees left of forward.
    ax : Axes, optional
        Where to draw. By default it is a new figure.

    Returns
    -------
    Axes
    """
    ax, places = axes(ax, 8, 2.4), shares.shape[1]
    nearest = np.abs(wrap_deg(azimuths_deg(180)[:, None] - centres_deg)).argmin(axis=1)
    image = np.sqrt(shares / shares.max())[nearest].T  # the root lets weak votes show
    _image(ax, image[::-1], "Blues", 360, (-0.5, places - 0.5))
    frame(ax, ylabel="place")
    return ax


def steady_limits(values: ArrayLike) -> tuple[float, float]:
    """Limits at a power of two, so that an axis holds still while the values change a little."""
    top = 2.0 ** np.ceil(np.log2(max(1.05 * np.abs(values).max(), 1e-6)))
    if np.max(values) <= 0:
        return -top, 0.0
    return (-top if np.min(values) < 0 else 0.0), top


def _strip(ax: Axes, shares: ArrayLike, colours: str, width_deg: float) -> None:
    _image(ax, shares, colours, width_deg, (0, 1))
    frame(ax, yticks=[])


def _image(
    ax: Axes, shares: ArrayLike, colours: str, width_deg: float, y_span: tuple[float, float]
) -> None:
    image = QuickImage(ax, extent=(width_deg / 2, -width_deg / 2, *y_span), interpolation="nearest")
    levels = np.nan_to_num(np.clip(_LEVELS * np.asarray(shares), 0, _LEVELS - 1), nan=_LEVELS)
    pixels = _colour_table(colours).take(levels.astype(np.uint16), axis=0)
    if np.ma.is_masked(shares):
        pixels[np.ma.asarray(shares).mask] = 0  # transparent
    image.set_data(pixels)
    ax.add_image(image)
    degrees_left(ax)
    frame(ax, ylim=y_span)


@cache
def _colour_table(name: str) -> np.ndarray:
    """RGBA bytes for each level, and then for NaN. A table is quicker than a colour map."""
    return np.vstack([colormaps[name](np.arange(_LEVELS), bytes=True), _UNSEEN]).astype(np.uint8)
