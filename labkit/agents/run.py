"""The record of one run, and how far its path lies from another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from labkit.geometry import Floats, Polyline
from labkit.protocols import Action
from labkit.route.scanning import Scan

Ending = Literal[
    "goal", "arrived", "stopped elsewhere", "lost", "strayed", "out of bounds", "step limit"
]

_SAMPLES = 300  # points on each path: one every 3 cm of an ant's route


@dataclass(frozen=True, eq=False)
class Run:
    """What happened: at ``poses[k]`` the agent saw ``views[k]`` and decided on ``actions[k]``.

    Attributes
    ----------
    poses : array of shape (steps + 1, 3)
        The true x_m, y_m and heading_deg, from the start to the end.
    views : tuple of arrays of shape (rows, columns)
        What the agent saw, kept in 8 bits; or, if some of it is unseen, as 16-bit floats. It may
        not have looked from the last pose.
    actions : tuple of Action
        What it decided, one for each view.
    ended : str or None
        Why the run ended, or None while it is still under way.

        - "goal": the referee saw it reach the goal.
        - "arrived" or "lost": the agent said so itself.
        - "stopped elsewhere": the agent said "arrived", and the referee disagreed.
        - "strayed": the referee saw it go too far astray.
        - "out of bounds": its next step would have left the rig's bounds.
        - "step limit": it had used all its steps.
    deciding_s : tuple of float
        How many seconds the agent took over each action.
    """

    poses: Floats
    views: tuple[np.ndarray, ...]
    actions: tuple[Action, ...]
    ended: Ending | None
    deciding_s: tuple[float, ...] = ()

    def __repr__(self) -> str:
        return f"Run({len(self.poses) - 1} steps, ended={self.ended!r})"

    @property
    def arrived(self) -> bool:
        """Whether it arrived: by the referee's word if there was one, and else by its own."""
        return self.ended in ("goal", "arrived")

    @property
    def path_m(self) -> Floats:
        """The positions, of shape (steps + 1, 2), in metres."""
        return self.poses[:, :2]

    @property
    def scans(self) -> tuple[Scan, ...]:
        """The scan behind each action. An agent that does not scan has none."""
        return tuple(each.evidence for each in self.actions if isinstance(each.evidence, Scan))

    @property
    def searching(self) -> tuple[bool, ...]:
        """Whether each action was part of a search."""
        return tuple(each.status == "searching" for each in self.actions)


@dataclass(frozen=True)
class PathComparison:
    """How far a path lies from a reference, and how long it is beside it.

    Attributes
    ----------
    mean_m, max_m : float
        The mean and the greatest distance from the path to the nearest point of the reference.
    frechet_m : float
        The shortest lead that joins two walkers, one on each path, who never step back.
    length_ratio : float
        The path's length over the reference's.
    """

    mean_m: float
    max_m: float
    frechet_m: float
    length_ratio: float


def compare_paths(path_m: ArrayLike, reference_m: ArrayLike) -> PathComparison:
    """Compare two paths, such as a run's and a real ant's.

    Parameters
    ----------
    path_m, reference_m : arrays of shape (points, 2)
        The paths, in metres. They may have different numbers of points.

    Returns
    -------
    PathComparison
        The mean, greatest and Fréchet distances, and the ratio of the lengths.

    Examples
    --------
    >>> import labkit as lk
    >>> round(lk.compare_paths([(0, 0.3), (2, 0.3)], [(0, 0), (2, 0)]).frechet_m, 3)
    0.3
    """
    path, reference = Polyline(path_m, "path_m"), Polyline(reference_m, "reference_m")
    ours = path.point_at(np.linspace(0, path.length_m, _SAMPLES))
    theirs = reference.point_at(np.linspace(0, reference.length_m, _SAMPLES))
    gaps_m = [reference.nearest(point)[0] for point in ours]
    return PathComparison(
        mean_m=float(np.mean(gaps_m)),
        max_m=max(gaps_m),
        frechet_m=_frechet_distance(ours, theirs),
        length_ratio=path.length_m / reference.length_m,
    )


def _frechet_distance(ours: Floats, theirs: Floats) -> float:
    """lead[i, j] is the shortest lead that gets the walkers over their first i and j points."""
    lead = np.full((len(ours) + 1, len(theirs) + 1), np.inf)
    lead[0, 0] = 0
    for (i, j), apart in np.ndenumerate(np.linalg.norm(ours[:, None] - theirs, axis=2)):
        lead[i + 1, j + 1] = max(apart, min(lead[i, j], lead[i + 1, j], lead[i, j + 1]))
    return float(lead[-1, -1])
