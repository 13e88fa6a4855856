"""How the world, the light and the robot have changed since training, and a rig that shows it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields, replace
from typing import Any

import numpy as np

from labkit import corrupt
from labkit.adapters import AnyRig
from labkit.devices.simulated import SimulatedRig
from labkit.errors import InputError, check_choice, check_count, check_range
from labkit.geometry import Bools, Floats, Pose, bearing_deg, unit_vectors, wrap_deg
from labkit.panorama import Image, tilt, turn
from labkit.protocols import Rig
from labkit.worlds.daylight import Daylight, Light
from labkit.worlds.shapes import crowd
from labkit.worlds.world import World

SEEDS = 2**31  # how many different occluders and crowds can be drawn
_STEEPEST_DEG = 90.0  # beyond this a camera would be upside down


@dataclass(frozen=True, kw_only=True, repr=False)
class Conditions:
    """A description of what has changed, for following, localization, homing, sweeps and panels.

    Wherever a trial, a panel or `follow` takes `conditions`, it also takes each field by name, and
    `sensor_noise` for `noise`. `ChangedRig` puts any rig under them.

    By default nothing has changed. `daylight`, `raised_m`, `moved_m` and `people` need a simulated
    world, since no picture shows what they would reveal. A tilt is rendered truly in a simulated
    world. Other views are warped, which needs their elevation span.

    `slip`, `scale_error` and `drift_deg_per_m` spoil the steps of a run, and the poses that
    `capture_route` records. They leave a single view as it is.

    Parameters
    ----------
    pitch_deg, roll_deg : float
        How far the camera's front, and its left side, are raised, in degrees.
    wobble_deg : float
        The standard deviation of a further pitch and roll, drawn afresh for each view.
    raised_m : float
        How far the camera is above its usual height, in metres.
    askew_deg : float
        How far the camera faces to the left of the way that the robot drives, in degrees.
    daylight : str, float, tuple or Daylight, optional
        A real sun and sky: the arguments of `World.in_daylight`, as a tuple; an hour from 6 to 18;
        or "morning", "noon", "evening" or "overcast". By default the world keeps its own light.
    gain : float
        The exposure. Each grey is multiplied by it.
    gamma : float
        The contrast. Each grey is raised to this power.
    shade : float
        A side light, which casts no shadows: how much darker the far side is, from 0 to 1.
    sun_deg : float
        The heading of that side light, anticlockwise from +x. It stays put as the camera turns.
    occlusion : float
        The share of each view that is covered by photographs, from 0 to 1.
    occluder : {"block", "four blocks", "band", "figures"}
        The shape of the cover; see `lk.corrupt.occluder`.
    smudge : bool
        Whether the cover stays put on the lens. Otherwise it is somewhere new in each view.
    centre_deg : float, optional
        Where the first block stands, in degrees left of forward. By default it is random.
    frame : int
        How many frames an occluder of figures has walked on.
    painted : array of shape (dabs, 2)
        More to hide, as dabs 20° wide at (degrees left, share of the way down).
    noise : float
        The standard deviation of the Gaussian noise that is added to each pixel.
    moved_m : float
        How far every object has been moved, each in a random direction, in metres.
    people : int
        How many people stand round the camera, in new spots for each view.
    slip : float
        The mean share of a step that is lost to spinning wheels, up to 0.5. Each step of a run
        loses between none and twice this, and odometry does not notice.
    scale_error : float
        How much too long odometry takes each distance to be. With 0.1, a metre counts as 1.1 m.
    drift_deg_per_m : float
        How far odometry's heading strays to the left of the true one, for each metre travelled.

    Examples
    --------
    >>> import labkit as lk
    >>> lk.Conditions(gain=0.5, wobble_deg=5)
    Conditions(wobble_deg=5, gain=0.5)
    """

    pitch_deg: float = 0.0
    roll_deg: float = 0.0
    wobble_deg: float = 0.0
    raised_m: float = 0.0
    askew_deg: float = 0.0
    daylight: Light | None = None
    gain: float = 1.0
    gamma: float = 1.0
    shade: float = 0.0
    sun_deg: float = 0.0
    occlusion: float = 0.0
    occluder: str = "block"
    smudge: bool = False
    centre_deg: float | None = None
    frame: int = 0
    painted: Any = ()
    noise: float = 0.0
    moved_m: float = 0.0
    people: int = 0
    slip: float = 0.0
    scale_error: float = 0.0
    drift_deg_per_m: float = 0.0

    def __post_init__(self) -> None:
        check_range("pitch_deg", self.pitch_deg, -_STEEPEST_DEG, _STEEPEST_DEG)
        check_range("roll_deg", self.roll_deg, -_STEEPEST_DEG, _STEEPEST_DEG)
        check_range("wobble_deg", self.wobble_deg, 0, _STEEPEST_DEG)
        check_range("raised_m", self.raised_m, -1e3, 1e3)
        check_range("gain", self.gain, 0)
        check_range("gamma", self.gamma, 0.1, 10)
        check_range("shade", self.shade, 0, 1)
        check_range("sun_deg", self.sun_deg, -360, 360)
        check_range("occlusion", self.occlusion, 0, 1)
        check_choice("occluder", self.occluder, corrupt.OCCLUDERS)
        check_range("noise", self.noise, 0)
        check_range("moved_m", self.moved_m, 0)
        check_count("people", self.people, 0, 100)
        check_range("askew_deg", self.askew_deg, -180, 180)
        check_range("slip", self.slip, 0, 0.5)
        check_range("scale_error", self.scale_error, -0.9, 9)
        check_range("drift_deg_per_m", self.drift_deg_per_m, -180, 180)
        if self.daylight is not None:
            object.__setattr__(self, "daylight", Daylight.of(self.daylight))
        dabs = np.reshape(self.painted, (-1, 2)).tolist()
        object.__setattr__(self, "painted", tuple(map(tuple, dabs)))  # so that it can be compared

    def __repr__(self) -> str:
        values = zip(fields(self), astuple(self), strict=True)  # a daylight too, as a plain tuple
        changed = [f"{each.name}={value!r}" for each, value in values if value != each.default]
        return f"Conditions({', '.join(changed)})"

    @property
    def tilted(self) -> bool:
        """Whether the camera ever leans."""
        return bool(self.pitch_deg or self.roll_deg or self.wobble_deg)

    def lean(
        self, view: Image, elevation_deg: tuple[float, float] | None, rng: np.random.Generator
    ) -> Image:
        """Warp a `view` that spans `elevation_deg` as a leaning camera would. `rng` wobbles it."""
        if self.raised_m or self.moved_m or self.people or self.daylight:
            raise InputError(
                "daylight, raised_m, moved_m and people need a simulated world, not pictures."
            )
        if not self.tilted:
            return view
        if elevation_deg is None:
            raise InputError(
                "These views cannot be tilted, since their elevation span is unknown. Give "
                "the rig, the recording or the lens its elevation_deg."
            )
        return tilt(view, elevation_deg, *self.draw_tilt_deg(rng))

    def draw_tilt_deg(self, rng: np.random.Generator) -> tuple[float, float]:
        """Return the pitch and the roll of one view, with a wobble that is drawn from `rng`."""
        if not self.wobble_deg:
            return self.pitch_deg, self.roll_deg
        drawn_deg = rng.normal((self.pitch_deg, self.roll_deg), self.wobble_deg)
        pitch_deg, roll_deg = np.clip(drawn_deg, -_STEEPEST_DEG, _STEEPEST_DEG)
        return pitch_deg, roll_deg

    def spoil(
        self, view: Image, heading_deg: float, cover_seed: int, rng: np.random.Generator
    ) -> tuple[Image, Bools]:
        """Turn askew, relight, cover and add noise to a view, in that order.

        Parameters
        ----------
        view : array of shape (rows, columns)
            The view as it was taken.
        heading_deg : float
            Which way it faces, which settles where in it the sun stands.
        cover_seed : int
            The seed of the cover's place and photographs.
        rng : numpy.random.Generator
            The source of the noise.

        Returns
        -------
        view : array of shape (rows, columns)
            The spoilt view.
        hidden : array of bool, of shape (rows, columns)
            The pixels that were covered.
        """
        if self.askew_deg:
            view = turn(view, self.askew_deg)
        if self.gain != 1 or self.gamma != 1 or self.shade:
            sun_left_deg = self.sun_deg - heading_deg - self.askew_deg
            view = corrupt.relight(view, self.gain, self.gamma, self.shade, sun_left_deg)
        hidden = np.zeros(view.shape, dtype=bool)
        if self.occlusion or self.painted:
            shape, share, kind = view.shape, self.occlusion, self.occluder
            hidden = corrupt.occluder(
                shape, share, kind, seed=cover_seed, frame=self.frame, centre_deg=self.centre_deg
            )
            if self.painted:
                hidden |= corrupt.dabs(view.shape, self.painted)
            view = corrupt.cover(view, hidden, cover_seed)
        if self.noise:
            view = corrupt.add_noise(view, self.noise, rng)
        return view, hidden


_FIELD_CALLED = {each.name: each.name for each in fields(Conditions)} | {"sensor_noise": "noise"}


def split_conditions(settings: Mapping[str, Any]) -> tuple[Conditions, dict[str, Any]]:
    """The `conditions` among some settings, with any fields that they name; and the rest."""
    if "noise" in settings and "sensor_noise" in settings:
        raise InputError("Give noise or sensor_noise, and not both: they are the same thing.")
    others = dict(settings)
    given = others.pop("conditions", None) or Conditions()
    changes = {field: others.pop(name) for name, field in _FIELD_CALLED.items() if name in others}
    return replace(given, **changes), others


def conditions_in(settings: Mapping[str, Any]) -> Conditions:
    """The same, for settings that must all be conditions."""
    for name in settings:
        check_choice("A setting's name", name, ["conditions", *_FIELD_CALLED])
    return split_conditions(settings)[0]


class ChangedRig(AnyRig):
    """Any rig under changed conditions. It changes each view, and each step of `navigate`.

    Parameters
    ----------
    rig : Rig
        A simulated camera, a recorded grid, a real machine or your own.
    conditions : Conditions
        What has changed.
    seed : int or numpy.random.Generator
        The source of the wobble, the occluders, the noise, the moves, the crowds and the slip.

    Attributes
    ----------
    hidden : array of bool, of shape (rows, columns)
        The pixels that were covered in the last view.

    Examples
    --------
    >>> import labkit as lk
    >>> rig = lk.ChangedRig(lk.SimulatedRig(lk.worlds.arena()), lk.Conditions(occlusion=0.25))
    >>> rig.move_to(lk.Pose(1.5, 1.0))
    >>> view = rig.grab()
    >>> float(rig.hidden.mean())
    0.25
    """

    def __init__(
        self, rig: Rig, conditions: Conditions, seed: int | np.random.Generator = 0
    ) -> None:
        super().__init__(rig)
        self.conditions = conditions
        self.hidden: Bools = np.zeros((0, 0), dtype=bool)
        self._rng = np.random.default_rng(seed)
        self._cover_seed: int | None = None
        self._rearranged: dict[World, World] = {}
        self._moves_m: dict[str, Floats] = {}

    @property
    def identity(self) -> dict[str, object]:
        """That of the rig, and the conditions."""
        return {**super().identity, "conditions": repr(self.conditions)}

    def stepped(self, pose: Pose, step_m: float) -> Pose:
        """Return where a step from `pose` really ends, if odometry counts it as `step_m` metres."""
        conditions = self.conditions
        lost = self._rng.uniform(0, 2 * conditions.slip) if conditions.slip else 0.0
        true_m = step_m * (1 - lost) / (1 + conditions.scale_error)
        return super().stepped(pose, true_m).turned(-conditions.drift_deg_per_m * abs(true_m))

    def reckoned(self, poses: Floats) -> Floats:
        """Return what odometry makes of a walk through `poses` (n, 3), from a true start."""
        conditions, poses = self.conditions, super().reckoned(poses)
        stretch = (1 + conditions.scale_error) / (1 - conditions.slip)
        if len(poses) < 2 or (stretch == 1 and not conditions.drift_deg_per_m):
            return poses
        legs_m = np.diff(poses[:, :2], axis=0)
        lengths_m = np.linalg.norm(legs_m, axis=1)
        drifts_deg = conditions.drift_deg_per_m * np.append(0, lengths_m.cumsum())
        legs_m = stretch * lengths_m[:, None] * unit_vectors(bearing_deg(legs_m) + drifts_deg[:-1])
        points_m = np.vstack([poses[0, :2], legs_m]).cumsum(axis=0)
        return np.column_stack([points_m, wrap_deg(poses[:, 2] + drifts_deg)])

    def grab(self) -> Image:
        """Return the present panorama, under the conditions."""
        conditions = self.conditions
        if isinstance(self.unwrapped, SimulatedRig):
            view = self._render(self.unwrapped)
        else:
            view = conditions.lean(super().grab(), self.elevation_deg, self._rng)
        if conditions.occlusion and (self._cover_seed is None or not conditions.smudge):
            self._cover_seed = int(self._rng.integers(SEEDS))
        cover_seed = self._cover_seed or 0
        view, self.hidden = conditions.spoil(view, self.pose.heading_deg, cover_seed, self._rng)
        return view

    def _render(self, camera: SimulatedRig) -> Image:
        """In a simulation a tilt or a crowd can be rendered truly: it is shown a changed world."""
        as_it_was, self.pose = camera.world, camera.pose
        camera.world = self._changed(as_it_was, self.pose)
        try:
            return super().grab()
        finally:
            camera.world = as_it_was

    def _changed(self, world: World, pose: Pose) -> World:
        """The world, with its camera, as it stands for one view from `pose`."""
        conditions = self.conditions
        if conditions.moved_m:
            if world not in self._rearranged:
                self._rearranged = {world: self._with_objects_moved(world)}
            world = self._rearranged[world]
        if conditions.daylight:
            world = replace(world, daylight=Daylight.of(conditions.daylight))
        if conditions.people:
            people = crowd(*pose.xy_m, conditions.people, int(self._rng.integers(SEEDS)))
            world = replace(world, scenery=world.scenery + people)
        if conditions.tilted or conditions.raised_m:
            height_m = world.eye_height_m + conditions.raised_m
            tilt_deg = tuple(np.add(world.tilt_deg, conditions.draw_tilt_deg(self._rng)))
            world = replace(world, eye_height_m=height_m, tilt_deg=tilt_deg)
        return world

    def _with_objects_moved(self, world: World) -> World:
        """Each object is moved once, and then stays where it is."""
        objects = {}
        for name, mesh in world.objects.items():
            if name not in self._moves_m:
                direction = unit_vectors(self._rng.uniform(-180, 180))
                self._moves_m[name] = self.conditions.moved_m * direction
            objects[name] = mesh.moved(*self._moves_m[name])
        return replace(world, objects=objects)
