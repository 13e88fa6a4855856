"""Turning a recording into examples of "on the route" and "off it"."""

from dataclasses import dataclass

import numpy as np

from labkit.errors import InputError, check_count, check_range
from labkit.geometry import Floats, Ints
from labkit.panorama import Image, azimuths_deg
from labkit.progress import track
from labkit.recording import Recording
from labkit.route.eye import Eye

# Both were chosen by trial, on each Seville ant's first route.
_STEP_ASIDE = 0.3  # the largest imagined step, as a share of the distance to what is seen
_TURN_BACK = 0.7  # radians of turn toward the route for each such unit stepped aside


@dataclass(frozen=True)
class Sampling:
    """Which views a classifier learns from. The defaults are the route paper's (section 2).

    Parameters
    ----------
    negatives_deg : sequence of float
        Each angle gives two negative views, turned that far to the left and to the right. The
        positive view faces ahead.
    noise_deg : float
        The standard deviation of the noise in every direction: 0.1 radians by default.
    spread : float
        More noise for negatives, as a share of their angle, so that they fill the gaps between.
    imagined : int
        Extra panoramas for each recorded one, warped as if taken a step away. Their positive
        views turn back toward the route.
    """

    negatives_deg: tuple[float, ...] = (45.0,)
    noise_deg: float = float(np.degrees(0.1))
    spread: float = 0.0
    imagined: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "negatives_deg", tuple(np.ravel(self.negatives_deg).tolist()))
        if not self.negatives_deg:
            raise InputError("negatives_deg needs at least one angle, such as (45,).")
        for angle_deg in self.negatives_deg:
            check_range("Each of negatives_deg", angle_deg, 1, 180)
        check_range("noise_deg", self.noise_deg, 0, 90)
        check_range("spread", self.spread, 0, 1)
        check_count("imagined", self.imagined, 0, 100)

    @property
    def directions_deg(self) -> Floats:
        """Straight ahead, then each negative to the left and to the right."""
        return np.append(0.0, np.outer(self.negatives_deg, [1, -1]))


@dataclass(frozen=True, eq=False)
class Examples:
    """Views (n, rows, columns), with the label of ±1 and the left turn of each."""

    views: Image
    labels: Ints
    turns_deg: Floats


def sample(recording: Recording, sampling: Sampling, eye: Eye, seed: int = 0) -> Examples:
    """One positive view and the negatives, from each recorded or imagined panorama."""
    rng = np.random.default_rng(seed)
    directions = sampling.directions_deg
    sigmas = sampling.noise_deg + sampling.spread * np.abs(directions)
    views, turns = [], []
    for panorama in track(recording.panoramas, "Sampling"):
        steps = rng.uniform(-_STEP_ASIDE, _STEP_ASIDE, (sampling.imagined, 2))
        for forward, left in [(0.0, 0.0), *steps]:
            seen = warp(panorama, forward, left) if forward or left else panorama
            back_to_route_deg = -np.degrees(_TURN_BACK * left)
            turns_deg = rng.normal(directions + back_to_route_deg, sigmas)
            turns.append(turns_deg)
            views.append(eye.views(seen, turns_deg))
    labels = np.tile(np.where(directions == 0, 1, -1), len(views))
    return Examples(np.concatenate(views), labels, np.concatenate(turns))


def warp(panorama: Image, forward: float, left: float) -> Image:
    """The view after a step, if all that is seen stood on a circle of radius one."""
    columns = panorama.shape[1]
    azimuths = np.radians(azimuths_deg(columns))
    # The sine rule, in the triangle of old position, new position and the thing seen.
    before = azimuths + np.arcsin(left * np.cos(azimuths) - forward * np.sin(azimuths))
    return panorama[:, np.floor((0.5 - before / (2 * np.pi)) * columns).astype(int) % columns]
