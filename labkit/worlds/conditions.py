"""How the world, the light and the camera have changed since training."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import ArrayLike

from labkit import corrupt
from labkit.errors import InputError, check_choice, check_count, check_range
from labkit.geometry import Bools, Pose, unit_vectors
from labkit.panorama import Image, as_panorama, tilt
from labkit.worlds.shapes import crowd
from labkit.worlds.world import World

_SEEDS = 2**31  # how many different occluders and crowds can be drawn
_STEEPEST_DEG = 90.0  # beyond this a camera would be upside down


@dataclass(frozen=True, kw_only=True, repr=False)
class Conditions:
    """A description of what has changed, for following, localization, homing, sweeps and panels.

    By default nothing has. `raised_m`, `moved_m` and `people` need a simulated world, since no
    picture shows what they would reveal. A tilt is rendered truly in a simulated world. Other
    views are warped, which needs their elevation span.

    Parameters
    ----------
    pitch_deg, roll_deg : float
        How far the camera's front, and its left side, are raised, in degrees.
    wobble_deg : float
        The standard deviation of a further pitch and roll, drawn afresh for each view.
    raised_m : float
        How far the camera is above its usual height, in metres.
    gain : float
        The exposure. Each grey is multiplied by it.
    gamma : float
        The contrast. Each grey is raised to this power.
    shade : float
        How much darker the side away from the sun is, from 0 to 1.
    sun_deg : float
        The heading of the sun, anticlockwise from +x. It stays put as the camera turns.
    occlusion : float
        The share of each view that is covered by photographs, from 0 to 1.
    occluder : {"block", "four blocks", "band", "figures"}
        The shape of the cover; see `lk.corrupt.occluder`.
    smudge : bool
        Whether the cover stays put on the lens. Otherwise it is somewhere new in each view.
    noise : float
        The standard deviation of the Gaussian noise that is added to each pixel.
    moved_m : float
        How far every object has been moved, each in a random direction, in metres.
    people : int
        How many people stand round the camera, in new spots for each view.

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
    gain: float = 1.0
    gamma: float = 1.0
    shade: float = 0.0
    sun_deg: float = 0.0
    occlusion: float = 0.0
    occluder: str = "block"
    smudge: bool = False
    noise: float = 0.0
    moved_m: float = 0.0
    people: int = 0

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

    def __repr__(self) -> str:
        changed = [each.name for each in fields(self) if getattr(self, each.name) != each.default]
        return f"Conditions({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"

    @property
    def tilted(self) -> bool:
        """Whether the camera ever leans."""
        return bool(self.pitch_deg or self.roll_deg or self.wobble_deg)

    @property
    def needs_world(self) -> bool:
        """Whether the changes can be shown only by rendering a simulated world."""
        return bool(self.raised_m or self.moved_m or self.people)


class Viewer:
    """Makes one view after another under some conditions, drawing afresh whatever is random.

    Parameters
    ----------
    conditions : Conditions
        What has changed.
    seed : int or numpy.random.Generator
        The source of the wobble, the occluders, the noise, the moves and the crowds.

    Attributes
    ----------
    hidden : array of bool, of shape (rows, columns)
        The pixels that the occluder covered in the last view.
    """

    def __init__(self, conditions: Conditions, seed: int | np.random.Generator = 0) -> None:
        self.conditions = conditions
        self.hidden: Bools = np.zeros((0, 0), dtype=bool)
        self._rng = np.random.default_rng(seed)
        self._cover_seed: int | None = None
        self._rearranged: dict[World, World] = {}

    def render(self, world: World, pose: Pose) -> Image:
        """Return the panorama, of the world's shape, seen from `pose` in a simulated `world`."""
        return self.spoil(self.changed(world, pose).view(pose), pose.heading_deg)

    def changed(self, world: World, pose: Pose) -> World:
        """Return `world`, with its camera, as it stands for one view from `pose`."""
        conditions = self.conditions
        if conditions.moved_m:
            world = self._with_objects_moved(world)
        if conditions.people:
            people = crowd(*pose.xy_m, conditions.people, int(self._rng.integers(_SEEDS)))
            world = replace(world, scenery=world.scenery + people)
        if conditions.tilted or conditions.raised_m:
            height_m = world.eye_height_m + conditions.raised_m
            world = replace(world, eye_height_m=height_m, tilt_deg=self._draw_tilt_deg())
        return world

    def alter(
        self,
        panorama: ArrayLike,
        elevation_deg: tuple[float, float] | None = None,
        heading_deg: float = 0.0,
    ) -> Image:
        """Change a panorama that has already been taken.

        Parameters
        ----------
        panorama : array of shape (rows, columns)
            The view as it was taken.
        elevation_deg : (float, float), optional
            The elevations of its top and bottom edges. Only a tilt needs them.
        heading_deg : float
            Which way it faces, which settles where in it the sun stands.

        Returns
        -------
        array of shape (rows, columns)
            The view under these conditions.
        """
        if self.conditions.needs_world:
            raise InputError("raised_m, moved_m and people need a simulated world, not pictures.")
        view = as_panorama(panorama)
        if self.conditions.tilted:
            if elevation_deg is None:
                raise InputError(
                    "These views cannot be tilted, since their elevation span is unknown. Give "
                    "the recording or the lens its elevation_deg."
                )
            view = tilt(view, elevation_deg, *self._draw_tilt_deg())
        return self.spoil(view, heading_deg)

    def _draw_tilt_deg(self) -> tuple[float, float]:
        pitch_deg, roll_deg = self.conditions.pitch_deg, self.conditions.roll_deg
        if self.conditions.wobble_deg:
            drawn_deg = self._rng.normal((pitch_deg, roll_deg), self.conditions.wobble_deg)
            pitch_deg, roll_deg = np.clip(drawn_deg, -_STEEPEST_DEG, _STEEPEST_DEG)
        return pitch_deg, roll_deg

    def _with_objects_moved(self, world: World) -> World:
        """The objects are moved once, and then stay where they are."""
        if world not in self._rearranged:
            objects = {}
            for name, mesh in world.objects.items():
                direction = unit_vectors(self._rng.uniform(-180, 180))
                objects[name] = mesh.moved(*self.conditions.moved_m * direction)
            self._rearranged[world] = replace(world, objects=objects)
        return self._rearranged[world]

    def spoil(self, view: Image, heading_deg: float) -> Image:
        """Relight, cover and add noise to a `view` that faces `heading_deg`, in that order."""
        conditions = self.conditions
        if conditions.gain != 1 or conditions.gamma != 1 or conditions.shade:
            sun_left_deg = conditions.sun_deg - heading_deg
            view = corrupt.relight(
                view, conditions.gain, conditions.gamma, conditions.shade, sun_left_deg
            )
        self.hidden = np.zeros(view.shape, dtype=bool)
        if conditions.occlusion:
            if self._cover_seed is None or not conditions.smudge:
                self._cover_seed = int(self._rng.integers(_SEEDS))
            self.hidden = corrupt.occluder(
                view.shape, conditions.occlusion, conditions.occluder, seed=self._cover_seed
            )
            view = corrupt.cover(view, self.hidden, self._cover_seed)
        if conditions.noise:
            view = corrupt.add_noise(view, conditions.noise, self._rng)
        return view
