"""The way to the spot where a snapshot was taken, from a single view."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_choice, check_range
from labkit.geometry import Bools
from labkit.homing import simple
from labkit.homing.min_warping import STEEPEST_DEG, Span, level_and_search, usable_span
from labkit.panorama import Image, as_elevation_span, as_panorama, is_blank

METHODS = ("min-warping", "descent", "landmark-vector")
MAX_TILT_DEG = 15.0  # by default; three times the usual wobble on rough ground
STEEPEST_TILT_DEG = 45.0  # beyond this, little of a panorama is left to level
_LEAST_SHOWING = 0.05  # the share of a view's columns below which there is nothing to go by


@dataclass(frozen=True)
class HomeVector:
    """Which way home lies. Two views give a direction, but no distance in metres.

    Attributes
    ----------
    bearing_deg : float
        The left turn that faces the snapshot's spot, in [-180, 180). At the spot it is arbitrary.
    rotation_deg : float
        The left turn from the snapshot's heading to the view's, in [-180, 180).
    confidence : float
        From 0, when the views share nothing, to 1. It is a score, and not a probability. Most
        pairs of unrelated views get less than 0.1.
    parallax_deg : float
        How far things have shifted between the views, on average, once the turn is undone. It
        falls to about a degree at the spot.
    """

    bearing_deg: float
    rotation_deg: float
    confidence: float
    parallax_deg: float

    def __repr__(self) -> str:
        return (
            f"HomeVector(bearing {self.bearing_deg:+.0f}°, turned {self.rotation_deg:+.0f}°, "
            f"parallax {self.parallax_deg:.0f}°, confidence {self.confidence:.2f})"
        )


def home_vector(
    snapshot: ArrayLike,
    panorama: ArrayLike,
    elevation_deg: tuple[float, float] | None = None,
    method: str = "min-warping",
    *,
    hidden: ArrayLike | None = None,
    max_tilt_deg: float = MAX_TILT_DEG,
) -> HomeVector:
    """Find the direction from the present view to the spot where a snapshot was taken.

    The two may face any way and differ in size, but must be taken from about the same height.

    Parameters
    ----------
    snapshot : array of shape (rows, columns)
        The view from home.
    panorama : array of shape (rows, columns)
        The view from here.
    elevation_deg : (float, float)
        How far above the horizon the top and bottom edges of both views look, such as
        ``recording.elevation_deg``, or (90, -90) for a whole 360° photograph. It is
        never assumed.
    method : {"min-warping", "descent", "landmark-vector"}
        MinWarping [1]_, descent in image distance [2]_, or the average landmark vector.
    hidden : array of bool, of shape (columns,), optional
        Columns of `panorama` to leave out, such as a mast or a `Belief`'s `occluded`. MinWarping
        also copes with occluders of which it is not told.
    max_tilt_deg : float
        How far the camera may lean between the views. MinWarping searches for the tilt, and
        0 is two or three times as fast on a rig that is known to stay level. The other methods
        take every view to be level, and refuse any other limit than 0 or the default.

    Returns
    -------
    HomeVector
        The bearing of home, the turn between the views, and how far to trust them.

    Raises
    ------
    ValueError
        If a view is blank or wholly hidden, or if the elevation span is unknown.

    References
    ----------
    .. [1] Möller, Horst and Fleer (2014), doi:10.3390/robotics3010022.
    .. [2] Zeil, Hofmann and Chahl (2003), doi:10.1364/josaa.20.000450.

    Examples
    --------
    >>> import labkit as lk
    >>> world = lk.worlds.hallway()
    >>> snapshot = world.view(lk.Pose(2.0, 1.5, 40))
    >>> view = world.view(lk.Pose(2.0, 1.0, 0))  # home is half a metre to the left
    >>> vector = lk.home_vector(snapshot, view, world.elevation_deg)
    >>> round(vector.bearing_deg, -1), round(vector.rotation_deg, -1)
    (90.0, -40.0)
    """
    check_choice("method", method, METHODS)
    check_range("max_tilt_deg", max_tilt_deg, 0, STEEPEST_TILT_DEG)
    if method != "min-warping" and max_tilt_deg not in (0, MAX_TILT_DEG):
        raise InputError(f"Only min-warping searches for a tilt; {method} takes no max_tilt_deg.")
    goal = as_landmark_view(snapshot, "snapshot")
    view = as_landmark_view(panorama, "panorama")
    mask = None if hidden is None else _as_mask(hidden, view)
    span = as_homing_span(elevation_deg)
    if method != "min-warping":
        way = simple.descend if method == "descent" else simple.landmark_vector
        return HomeVector(*simple.estimate(way, goal, view, span, mask))

    warping = level_and_search(goal, view, span, mask, max_tilt_deg)
    return HomeVector(
        warping.bearing_deg(), warping.rotation_deg(), warping.confidence(), warping.parallax_deg()
    )


def as_landmark_view(pixels: ArrayLike, name: str) -> Image:
    """Check a panorama, and refuse one that has nothing to steer by."""
    image = as_panorama(pixels, name)
    if is_blank(image):
        raise InputError(
            f"{name} is blank: it looks the same in every direction, so it cannot show the way. "
            "Check the lens cap and the exposure."
        )
    return image


def as_homing_span(elevation_deg: tuple[float, float] | None) -> Span:
    """Check that the elevation span is known, and that it reaches near enough to the horizon."""
    if elevation_deg is None:
        raise InputError(
            "Homing must know where the horizon lies. Give elevation_deg, the angles of the "
            "views' top and bottom edges: (90, -90) for a whole 360° photograph, for example."
        )
    span = as_elevation_span(elevation_deg)
    top_deg, bottom_deg = usable_span(span)
    if top_deg <= bottom_deg:
        raise InputError(
            f"Homing uses what lies within {STEEPEST_DEG:g}° of the horizon, and views with "
            f"elevation_deg={span} show none of that."
        )
    return span


def _as_mask(hidden: ArrayLike, view: Image) -> Bools:
    mask = np.asarray(hidden)
    if mask.dtype != bool or mask.shape != view.shape[1:]:
        raise InputError(
            f"hidden must be True or False for each of the panorama's {view.shape[1]} columns, "
            f"not {mask.dtype} of shape {mask.shape}."
        )
    if np.mean(~mask) < _LEAST_SHOWING:
        raise InputError("hidden covers nearly every column, so nothing is left to show the way.")
    return mask
