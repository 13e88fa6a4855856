"""The shapes that join the parts. A class that fits one needs no base class and no registration.

`Rig`, `Familiarity`, `Localizer` and `Agent` say what a class must have. The small protocols after
each say what it may have as well; labkit uses those abilities wherever it finds them.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, Protocol, get_args, runtime_checkable

from labkit.belief import Belief
from labkit.errors import check_choice, check_range
from labkit.geometry import Bounds, Floats, Pose
from labkit.panorama import Image

# What an agent decides to do next.

Status = Literal["going", "searching", "arrived", "lost"]


@dataclass(frozen=True)
class Action:
    """Turn on the spot, and then step straight ahead.

    Parameters
    ----------
    turn_deg : float
        The turn, in degrees. Left is positive.
    step_m : float
        The step, in metres. A negative step goes backward.
    status : {"going", "searching", "arrived", "lost"}
        How the agent thinks that it is doing. "arrived" and "lost" end the run, with no move.
    evidence : object, optional
        What the decision rests on, such as a `Scan`. A `Run` keeps it for plots and panels.
    """

    turn_deg: float = 0.0
    step_m: float = 0.0
    status: Status = "going"
    evidence: object = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        for name in "turn_deg", "step_m":
            check_range(name, getattr(self, name), -1e9, 1e9)
            object.__setattr__(self, name, float(getattr(self, name)))
        check_choice("status", self.status, get_args(Status))


class Rig(Protocol):
    """A camera that can be moved.

    It may also fit `HasBounds`, `HasElevation`, `HasIdentity` and `Travels`.
    """

    def move_to(self, pose: Pose, /) -> None:
        """Go straight to `pose`, and return once the camera stands still there."""

    def grab(self) -> Image:
        """Return the present panorama, of shape (rows, columns), with greys in [0, 1]."""


@runtime_checkable
class HasBounds(Protocol):
    """A rig that may not go everywhere. Capture and `navigate` keep to its bounds."""

    @property
    def bounds(self) -> Bounds | None:
        """The workspace and its keep-out zones."""


@runtime_checkable
class HasElevation(Protocol):
    """A rig that knows how far up and down its panoramas look."""

    @property
    def elevation_deg(self) -> tuple[float, float] | None:
        """The elevations of the top and bottom edges, in degrees."""


@runtime_checkable
class HasIdentity(Protocol):
    """A rig that can be told from others, so that a capture is resumed only on the same one."""

    @property
    def identity(self) -> dict[str, object]:
        """Plain values, as JSON holds them, that are equal only for the same rig and lens."""


@runtime_checkable
class Travels(Protocol):
    """A rig that can find its own way round keep-out zones, as a real machine must."""

    def travel_to(self, pose: Pose, /) -> None:
        """Go to `pose` by any allowed way."""


@runtime_checkable
class Familiarity(Protocol):
    """A memory of a route. It may also fit `Steers`, `HasBoundary` and `Resets`."""

    def scores(self, panorama: Image, offsets_deg: Floats, /) -> Floats:
        """Return how familiar the view would be after each left turn; higher is more familiar.

        `panorama` has shape (rows, columns). The result has one score for each of `offsets_deg`.
        """


@runtime_checkable
class Steers(Protocol):
    """A route model with a steering rule of its own. Without one, the best score wins."""

    def steer(self, offsets_deg: Floats, scores: Floats, /) -> float | None:
        """Return the left turn in degrees, or None if no direction is familiar."""


@runtime_checkable
class HasBoundary(Protocol):
    """A route model that classifies. A scan's confidence is measured from its boundary."""

    @property
    def boundary(self) -> float:
        """The score that parts familiar views from unfamiliar ones."""


@runtime_checkable
class Resets(Protocol):
    """A route model or a map that remembers its last queries."""

    def reset(self) -> None:
        """Forget them. This is called at the start of each run."""


@runtime_checkable
class Localizer(Protocol):
    """A memory of places."""

    def locate(self, panorama: Image, /) -> Belief:
        """Return the `Belief` about where a panorama, of shape (rows, columns), was taken."""


@runtime_checkable
class Agent(Protocol):
    """Whatever decides, view by view, how to move. It is never told its true pose."""

    def reset(self) -> None:
        """Forget the last run."""

    def act(self, panorama: Image, odometry: Pose | None = None, /) -> Action:
        """Decide what to do next.

        Parameters
        ----------
        panorama : array of shape (rows, columns)
            What the camera sees.
        odometry : Pose, optional
            The robot's own reckoning of where it is, from any origin. Without it, the agent
            assumes that its last action was carried out, more or less.

        Returns
        -------
        Action
            The turn and the step to make, and whether the run is over.
        """


@runtime_checkable
class HeedsBounds(Protocol):
    """An agent that plans its way, and so is shown the floor plan, though not its place on it."""

    def heed(self, bounds: Bounds, /) -> None:
        """Take note of where the rig may go. This is called before each run."""


def bounds_of(rig: Rig) -> Bounds | None:
    """The bounds of a rig, or None if it may go anywhere."""
    return rig.bounds if isinstance(rig, HasBounds) else None


def elevation_of(rig: Rig) -> tuple[float, float] | None:
    """The elevation span of a rig's panoramas, or None if it is unknown."""
    return rig.elevation_deg if isinstance(rig, HasElevation) else None


def travel(rig: Rig, pose: Pose) -> None:
    """Go to `pose`, round any keep-out zones if the rig knows how."""
    if isinstance(rig, Travels):
        rig.travel_to(pose)
    else:
        rig.move_to(pose)


def reset(model: object) -> None:
    """Start a run afresh, if the model remembers its last queries."""
    if isinstance(model, Resets):
        model.reset()
