"""The record of one run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from labkit.geometry import Floats
from labkit.protocols import Action
from labkit.route.scanning import Scan

Ending = Literal[
    "goal", "arrived", "stopped elsewhere", "lost", "strayed", "out of bounds", "step limit"
]


@dataclass(frozen=True, eq=False)
class Run:
    """What happened: at ``poses[k]`` the agent saw ``views[k]`` and decided on ``actions[k]``.

    Attributes
    ----------
    poses : array of shape (steps + 1, 3)
        The true x_m, y_m and heading_deg, from the start to the end.
    views : tuple of arrays of shape (rows, columns)
        What the agent saw, kept in 8 bits. It may not have looked from the last pose.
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
    """

    poses: Floats
    views: tuple[np.ndarray, ...]
    actions: tuple[Action, ...]
    ended: Ending | None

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
