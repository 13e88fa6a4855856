"""Turning a recording into examples of "on the route" and "off it"."""

from dataclasses import dataclass

import numpy as np

from labkit.errors import InputError, check_count, check_range
from labkit.geometry import Floats, Ints
from labkit.panorama import Image, azimuths_deg
from labkit.progress import track
from labkit.recording import Recording
from labkit.route.eye import Eye

_STEP_ASIDE = 0.3  # the largest imagined step, as a share of the distance to what is seen
_TURN_BACK = 0.7  # radians of turn toward the route for each such unit stepped aside


@dataclass(frozen=True)
class Sampling:
    """Which views to learn from. The defaults are the paper's.

    negatives_deg: each gives two negative views, turned that far left and right.
    noise_deg: the standard deviation added to every direction.
    spread: more noise for negatives, as a share of their angle, so that they fill the gaps between.
    imagined: extra panoramas for each recorded one, warped as if taken a step away.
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
    """Views (n, rows, columns), with the label of ±1, left turn and panorama of each."""

    views: Image
    labels: Ints
    turns_deg: Floats
    sources: Ints


def sample(recording: Recording, sampling: Sampling, eye: Eye, seed: int = 0) -> Examples:
    """One positive view and the negatives, from each recorded or imagined panorama."""
    rng = np.random.default_rng(seed)
    directions = sampling.directions_deg
    sigmas = sampling.noise_deg + sampling.spread * np.abs(directions)
    views, turns = [], []
    for panorama in track(recording.panoramas, "Sampling"):
        steps = rng.uniform(-_STEP_ASIDE, _STEP_ASIDE, (sampling.imagined, 2))
        for forward, left in [(0.0, 0.0), *steps]:
            seen = imagine(panorama, forward, left) if forward or left else panorama
            turns.append(rng.normal(directions - np.degrees(_TURN_BACK * left), sigmas))
            views.append(eye.views(seen, turns[-1]))
    labels = np.tile(np.where(directions == 0, 1, -1), len(views))
    sources = np.repeat(np.arange(len(recording)), len(labels) // len(recording))
    return Examples(np.concatenate(views), labels, np.concatenate(turns), sources)


def imagine(panorama: Image, forward: float, left: float) -> Image:
    """The view after a step, if all that is seen stood on a circle of radius one."""
    columns = panorama.shape[1]
    azimuths = np.radians(azimuths_deg(columns))
    # The sine rule, in the triangle of old position, new position and the thing seen.
    before = azimuths + np.arcsin(left * np.cos(azimuths) - forward * np.sin(azimuths))
    return panorama[:, np.floor((0.5 - before / (2 * np.pi)) * columns).astype(int) % columns]
