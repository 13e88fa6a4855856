"""What every agent does to be safe: it moves only while its view shows that it moves."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import replace

from numpy.typing import ArrayLike

from labkit.adapters import AnyAgent
from labkit.geometry import Bounds, Pose, wrap_deg
from labkit.liveness import Liveness
from labkit.panorama import Image, as_panorama, turn
from labkit.protocols import Action, Agent

_STILL_VIEWS = 3  # after so many views that show no move, it tries a turn on the spot
_TRIAL_TURN_DEG = 20.0  # well above motor noise, and plain to see at any resolution
_LOOKS = 4  # how often it looks for that turn in the view, before it says "lost"


class Watchful(ABC):
    """The base of labkit's agents. It keeps their odometry, and does not let them drive blind.

    A view that stays the same may be frozen or covered, or may show only far scenery. A turn on
    the spot tells which, because a live view turns too, however far away things are.
    """

    leaves_out_unseen = True

    def reset(self) -> None:
        """Forget the last run."""
        self._liveness = Liveness()
        self._last_action, self._last_odometry = Action(), Pose(0, 0, 0)
        self._meant = Pose(0, 0, 0)  # where its moves should have taken it
        self._aside_deg = 0.0  # the trial turn, until it has been turned back
        self._looks = 0

    def act(self, panorama: ArrayLike, odometry: Pose | None = None) -> Action:
        """Decide on the next turn and step.

        If its moves stop showing in the view, the agent stands, is "searching" for a few views,
        and then says "lost". Nor does it say "arrived" on such a view.

        Parameters
        ----------
        panorama : array of shape (rows, columns)
            What the camera sees.
        odometry : Pose, optional
            The robot's own reckoning of where it is, from any origin. Without it, the agent
            assumes that its last action was carried out.

        Returns
        -------
        Action
            The turn and the step to make, the status, and the `evidence` for them.
        """
        view, last = as_panorama(panorama), self._last_action
        here = odometry or self._last_odometry.turned(last.turn_deg).moved(last.step_m)
        # A step of a search may rightly have been refused, at a wall. Any other should be made.
        made_m = math.copysign(math.dist(here.xy_m, self._last_odometry.xy_m), last.step_m)
        step_m = made_m if last.status == "searching" and last.step_m else last.step_m
        self._meant = self._meant.turned(last.turn_deg).moved(step_m)
        self._liveness.see(view, self._meant)

        if self._aside_deg:  # the decision is made as if there had been no trial turn
            wanted = self._decide(turn(view, -self._aside_deg), here.turned(-self._aside_deg))
        else:
            wanted = self._decide(view, here)
        self._last_action, self._last_odometry = self._if_safe(wanted), here
        return self._last_action

    @abstractmethod
    def _decide(self, view: Image, here: Pose) -> Action:
        """What the agent would do, given this view and its odometry."""

    def _if_safe(self, wanted: Action) -> Action:
        """The action that is wanted, or else one that goes nowhere."""
        if wanted.status == "lost":
            return wanted
        if self._liveness.stuck:
            return Action(status="lost", evidence=wanted.evidence)

        unshown = self._liveness.unshown
        if self._aside_deg and unshown:
            self._looks += 1
            return Action(0, 0, "searching" if self._looks < _LOOKS else "lost", wanted.evidence)
        if unshown == _STILL_VIEWS and not wanted.step_m and wanted.turn_deg >= _TRIAL_TURN_DEG:
            return wanted  # its own turn on the spot is as good a trial
        if unshown >= _STILL_VIEWS or (unshown and wanted.status == "arrived"):
            self._aside_deg, self._looks = _TRIAL_TURN_DEG, 0
            return Action(_TRIAL_TURN_DEG, 0, "searching", wanted.evidence)
        if self._aside_deg and wanted.status != "arrived":
            wanted = replace(wanted, turn_deg=wrap_deg(wanted.turn_deg - self._aside_deg))
            self._aside_deg = 0.0
        return wanted


class Watched(Watchful):
    """A user's own agent, under the same watch."""

    def __init__(self, agent: Agent) -> None:
        self._agent = AnyAgent(agent)

    def heed(self, bounds: Bounds) -> None:
        self._agent.heed(bounds)

    def reset(self) -> None:
        super().reset()
        self._agent.reset()

    def _decide(self, view: Image, here: Pose) -> Action:
        return self._agent.act(view, here)
