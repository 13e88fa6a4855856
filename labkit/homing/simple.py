"""Two classic ways home that are far simpler than MinWarping, to compare it with.

Both need a compass. Here it is the visual compass: the turn at which the views differ least.
`estimate` aligns the views by it, and either way then gives the step home: forward and to the left,
as a share of the distance to what is seen.
"""

from collections.abc import Callable

import numpy as np

from labkit.geometry import Bools, Floats, bearing_deg, unit_vectors
from labkit.homing.min_warping import Span, peak_deg, showing
from labkit.panorama import Image, azimuths_deg, elevations_deg, filled, resize, turn

Way = Callable[[Floats, Floats, Bools, Span], Floats]  # as `descend`

SHAPE = (30, 180)
_BLUR_PIXELS = 4.0  # descent sees a move only while things shift by less than their blur


def descend(goal: Floats, here: Floats, shows: Bools, elevation_deg: Span) -> Floats:
    """Descent in image distance: go the way in which the view grows most like the snapshot.

    Zeil, Hofmann and Chahl (2003) moved the camera to find that way. Here the views after a
    small step forward and to the left are predicted, as if everything were equally far away.
    """
    from scipy.ndimage import gaussian_filter

    goal = gaussian_filter(goal, _BLUR_PIXELS, mode=("nearest", "wrap"))
    here = gaussian_filter(here, _BLUR_PIXELS, mode=("nearest", "wrap"))
    azimuth = np.radians(azimuths_deg(SHAPE[1]))
    elevation = np.radians(elevations_deg(SHAPE[0], elevation_deg))[:, None]
    between = (goal + here) / 2
    with_azimuth = np.gradient(between, azimuth, axis=1)
    with_elevation = np.gradient(between, elevation[:, 0], axis=0)

    # On a step, things stream away from its direction, and rise as they come nearer.
    changes = []
    for direction in 0, np.pi / 2:
        sideways = np.sin(azimuth - direction)
        upward = np.cos(azimuth - direction) * np.sin(elevation) * np.cos(elevation)
        changes.append(-(with_azimuth * sideways + with_elevation * upward)[:, shows].ravel())
    # This is the step that leaves the least squared difference.
    wanted = (goal - here)[:, shows].ravel()
    return np.asarray(np.linalg.lstsq(np.column_stack(changes), wanted)[0])


def landmark_vector(goal: Floats, here: Floats, shows: Bools, elevation_deg: Span) -> Floats:
    """The mean of unit vectors toward the landmarks, as seen from here less as seen from home.

    Landmarks crowd together on the side that the camera has moved away from, so the difference
    points home. Every edge that crosses the horizon is a landmark here, and counts by its contrast.
    """
    directions = unit_vectors(azimuths_deg(SHAPE[1]))
    horizon = np.abs(elevations_deg(SHAPE[0], elevation_deg)).argmin()
    averages = []
    for row in goal[horizon], here[horizon]:
        contrasts = np.abs(np.roll(row, 1) - np.roll(row, -1)) * shows
        averages.append(contrasts @ directions / max(contrasts.sum(), np.finfo(np.float32).tiny))
    # A ring of landmarks shifts the mean by half the step.
    return np.asarray(2 * (averages[1] - averages[0]))


def estimate(
    way: Way, snapshot: Image, view: Image, elevation_deg: Span, hidden: Bools | None
) -> tuple[float, float, float, float]:
    """Turn the snapshot to face as the view does, and ask `way` for the step between the two.

    Returns the bearing, the rotation, the confidence and the parallax of a `HomeVector`. The
    confidence is the square of the views' correlation.
    """
    shows, snapshot, view = showing(hidden, SHAPE[1]), filled(snapshot), filled(view)
    goal, here = resize(snapshot, SHAPE), resize(view, SHAPE)

    # Each row loses its mean, since sky above ground looks the same whichever way one faces.
    goal_pattern = goal - goal.mean(axis=1, keepdims=True)
    here_pattern = (here - here[:, shows].mean(axis=1, keepdims=True)) * shows
    spectrum = np.fft.rfft(here_pattern) * np.fft.rfft(goal_pattern).conj()
    products = np.fft.irfft(spectrum.sum(axis=0), SHAPE[1])
    sizes = float(np.linalg.norm(goal_pattern) * np.linalg.norm(here_pattern))
    correlation = float(np.clip(products.max() / sizes, 0, 1)) if sizes else 0.0

    rotation_deg = peak_deg(products)
    goal = resize(turn(snapshot, rotation_deg), SHAPE)
    step = way(_standardised(goal, shows), _standardised(here, shows), shows, elevation_deg)
    parallax_deg = np.degrees(np.linalg.norm(step)) * 2 / np.pi  # the mean of |sin| is 2 / π
    return float(bearing_deg(step)), rotation_deg, correlation**2, float(parallax_deg)


def _standardised(image: Image, shows: Bools) -> Floats:
    """The image with mean 0 and standard deviation 1 over the columns that show."""
    return np.asarray((image - image[:, shows].mean()) / (image[:, shows].std() or 1.0))
