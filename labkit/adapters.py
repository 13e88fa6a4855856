"""The one place where a user's own class meets labkit.

`protocols.py` says what a rig, a model, a map or an agent must have, and what it may have. Each is
wrapped here as it comes in. The wrapper checks the first and fills in the second, so the rest of
labkit can treat every one alike.
"""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from labkit.belief import Belief
from labkit.errors import InputError, check_choice
from labkit.geometry import Bounds, Floats, Pose
from labkit.panorama import Image, as_panorama, filled
from labkit.protocols import Action, Agent, Familiarity, Localizer, Rig
from labkit.recording import Recording

T = TypeVar("T")

_hands_off = ContextVar("hands_off", default=False)


class AnyRig:
    """A rig that has every ability which `lk.Rig` lists.

    As in Gymnasium, a subclass that overrides a method is a wrapper which fits any rig, and
    `unwrapped` is the rig beneath all the wrappers.
    """

    def __init__(self, rig: Rig) -> None:
        _require(rig, "rig", "move_to(pose)", "grab()")
        self._rig = rig
        self.unwrapped: Rig = getattr(rig, "unwrapped", rig)
        self.bounds: Bounds | None = getattr(rig, "bounds", None)
        self.elevation_deg: tuple[float, float] | None = getattr(rig, "elevation_deg", None)
        self.pose = Pose(0, 0)  # where it was last sent
        self.is_machine = hasattr(self.unwrapped, "travel_to")
        if self.is_machine:
            check_may_move()

    @property
    def identity(self) -> dict[str, object]:
        """What tells this rig from others. By default it is the name of its class."""
        return getattr(self._rig, "identity", {"class": type(self._rig).__qualname__})

    def move_to(self, pose: Pose) -> None:
        """Go straight to `pose`."""
        self._rig.move_to(pose)
        self.pose = pose

    def travel_to(self, pose: Pose) -> None:
        """Go to `pose`, round any keep-out zones if the rig knows how."""
        getattr(self._rig, "travel_to", self._rig.move_to)(pose)
        self.pose = pose

    def stepped(self, pose: Pose, step_m: float) -> Pose:
        """Return where a step of `step_m` from `pose` really ends. Conditions can spoil a step."""
        rig = self._rig
        return rig.stepped(pose, step_m) if isinstance(rig, AnyRig) else pose.moved(step_m)

    def reckoned(self, poses: Floats) -> Floats:
        """Return what odometry makes of a walk through `poses` (n, 3). Conditions can spoil it."""
        return self._rig.reckoned(poses) if isinstance(self._rig, AnyRig) else poses

    def grab(self) -> Image:
        """Return the present panorama."""
        return as_panorama(self._rig.grab(), "What the rig's grab() returned")


@contextmanager
def hands_off() -> Iterator[None]:
    """In this block no real machine may be moved. Panels do all their work in one."""
    token = _hands_off.set(True)
    try:
        yield
    finally:
        _hands_off.reset(token)


def check_may_move() -> None:
    """Refuse to go on with a real machine inside `hands_off`."""
    if _hands_off.get():
        raise InputError(
            "A slider never moves hardware, and a rig with travel_to is taken to be a real "
            "machine. Give the panel a recording from lk.capture_grid, or use a RigPanel."
        )


class AnyModel:
    """A route model that has every ability which `lk.Familiarity` lists, or else None for it."""

    def __init__(self, model: Familiarity) -> None:
        _require(model, "model", "scores(panorama, offsets_deg)")
        self.scores, self.sees = model.scores, _way_to_show(model)
        self.scan = getattr(model, "own_scan", None)
        self.steer = getattr(model, "steer", None)
        self.boundary: float | None = getattr(model, "boundary", None)
        self.tracker = getattr(model, "tracker", None)


def _way_to_show(thing: object) -> Callable[[Image], Image]:
    """Unseen pixels are `filled`, unless the class says that it leaves them out by itself."""
    return (lambda views: views) if getattr(thing, "leaves_out_unseen", False) else filled


class AnyMap:
    """A map that has every ability which `lk.Localizer` lists, or else None for it."""

    def __init__(self, atlas: Localizer) -> None:
        _require(atlas, "A map", "locate(panorama)")
        self._atlas = atlas
        self.sees = _way_to_show(atlas)
        self.locate_given: Callable[..., Belief] | None = getattr(atlas, "locate_given", None)
        topology = getattr(atlas, "topology", None)
        # A user's class may use the name for something of its own.
        self.topology: Any = topology if hasattr(topology, "stations") else None

    def locate(self, panorama: Image) -> Belief:
        """Ask the map about a copy of a view."""
        return self._atlas.locate(self.sees(panorama.copy()))

    def with_topology(self, topology: object) -> Localizer:
        """A copy of the map that has this topology, unless its class has no room for one."""
        name_is_taken = self.topology is None and hasattr(self._atlas, "topology")
        if topology is self.topology or name_is_taken or not hasattr(self._atlas, "__dict__"):
            return self._atlas
        atlas = copy.copy(self._atlas)
        object.__setattr__(atlas, "topology", topology)  # this works on a frozen dataclass too
        return atlas


class AnyAgent:
    """An agent that has every ability which `lk.Agent` lists, and whose answers are checked."""

    def __init__(self, agent: Agent) -> None:
        _require(agent, "agent", "reset()", "act(panorama, odometry)")
        self._agent, self._sees = agent, _way_to_show(agent)
        self.reset = agent.reset
        self.heed = getattr(agent, "heed", lambda bounds: None)

    def act(self, panorama: Image, odometry: Pose | None = None) -> Action:
        """Ask the agent what to do next."""
        action = self._agent.act(self._sees(panorama), odometry)
        if not isinstance(action, Action):
            raise InputError(f"The agent's act() must return an lk.Action, not {action!r}.")
        return action


def reset(model: object) -> None:
    """Start afresh, if a route model or a map remembers its last queries."""
    if callable(forget := getattr(model, "reset", None)):
        forget()


def is_built(method: object) -> bool:
    """Whether this is a finished model, map or agent, and not a way to make one."""
    return isinstance(method, Familiarity | Localizer | Agent) and not isinstance(method, type)


def build(
    method: str | Callable[..., T],
    built_in: Mapping[str, Callable[..., T]],
    recording: Recording,
    options: Mapping[str, Any],
    offered: Mapping[str, Any],
) -> T:
    """Call `method(recording, **options)`, with whichever of `offered` it has a parameter for.

    `method` is a name in `built_in`, or a user's own class or function. An option that it does not
    take is refused.
    """
    if callable(method):
        # A user's code may change the arrays that it is given, so it gets a copy of its own.
        make, recording = method, recording[:]
        recording.panoramas[:] = _way_to_show(method)(recording.panoramas)
    else:
        check_choice("method", method, built_in)
        make = built_in[method]
    _, *names = inspect.signature(make).parameters
    for name in options:
        if not takes(make, name):
            raise InputError(f"method={method!r} has no option {name}; its options are {names}.")
    wanted = {name: value for name, value in offered.items() if name in names}
    return make(recording, **{**wanted, **options})


def takes(make: Callable[..., object], option: str) -> bool:
    """Whether a class or a function can be called with this option."""
    parameters = inspect.signature(make).parameters.values()
    return any(each.name == option or each.kind is each.VAR_KEYWORD for each in parameters)


def _require(thing: object, name: str, *calls: str) -> None:
    if not all(callable(getattr(thing, call.partition("(")[0], None)) for call in calls):
        raise InputError(f"{name} needs {' and '.join(calls)}; got {thing!r}.")
