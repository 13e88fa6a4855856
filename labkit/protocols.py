"""The shapes that join the parts. A class that fits one needs no base class and no registration.

Each protocol says what a class must have, and its docstring lists what it may have as well.
`adapters.py` fills in whatever is left out.

A model, a map or an agent is given views that are `lk.panorama.filled`, so it never meets NaN. If
it would rather leave unseen pixels out itself, its class says `leaves_out_unseen = True`.
"""

from dataclasses import dataclass, field
from typing import Literal, Protocol, get_args, runtime_checkable

from labkit.belief import Belief
from labkit.errors import check_choice, check_range
from labkit.geometry import Floats, Pose
from labkit.panorama import Image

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
    """A camera that can be moved. It may also have:

    - `bounds`, a `lk.geometry.Bounds`: the workspace and its keep-out zones. Capture and
      `navigate` keep to them.
    - `elevation_deg`: the elevations of its panoramas' top and bottom edges, in degrees.
    - `identity`: a dict of plain values, as JSON holds them, that is equal only for the same rig
      and lens. A capture is resumed only on the same one.
    - `travel_to(pose)`, which finds its own way round keep-out zones, as a real machine must. Such
      a rig is taken to be real: its captures are saved as they come, and no panel moves it.
    - `world`, a `World` whose routes, places and plan are used by trials and panels.
    """

    def move_to(self, pose: Pose, /) -> None:
        """Go straight to `pose`, and return once the camera stands still there."""

    def grab(self) -> Image:
        """Return the present panorama, of shape (rows, columns), with greys in [0, 1] or NaN."""


@runtime_checkable
class Familiarity(Protocol):
    """A memory of a route. It may also have:

    - `steer(offsets_deg, scores)`, which returns the left turn in degrees, or None if no direction
      is familiar. Without it, the best score wins.
    - `boundary`: the score that parts familiar views from unfamiliar ones. A scan's confidence is
      measured from it.
    - `reset()`, if it remembers its last queries. That is called at the start of each run.
    - `tracker(step_m)`, if it can keep track of where along the route it is. That returns a fresh
      `RouteTracker` for a run in steps of about `step_m` metres. A follower that is told
      `from_start=True` passes that on.
    - `own_scan(panorama, offsets_deg)`, which returns a whole `Scan`, if the scores alone do not
      settle the turn and the confidence.
    """

    def scores(self, panorama: Image, offsets_deg: Floats, /) -> Floats:
        """Return how familiar the view would be after each left turn; higher is more familiar.

        `panorama` has shape (rows, columns). The result has one score for each of `offsets_deg`.
        """


@runtime_checkable
class Localizer(Protocol):
    """A memory of places. It may also have:

    - `topology`: its places, in the order of a belief's probabilities, and which lie next to which.
    - `reset()`, if it remembers its last queries.
    - `locate_given(panorama, prior, trust)`, which returns the `Belief` about a view given what a
      `Tracker` expects. `prior` is the probability of each place, supposing that the camera is on
      the map, and `trust` is the probability that this prior is founded on the truth. Without it,
      the tracker multiplies the prior by the probabilities of `locate`.
    """

    def locate(self, panorama: Image, /) -> Belief:
        """Return the `Belief` about where a panorama, of shape (rows, columns), was taken."""


@runtime_checkable
class Agent(Protocol):
    """Whatever decides, view by view, how to move. It is never told its true pose.

    One that plans its way may also have `heed(bounds)`. That is called before each run, and shows
    it where the rig may go, though not where the rig is.
    """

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
