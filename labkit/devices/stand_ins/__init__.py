"""Strict imitations of devices, on loopback and in a simulated world, for tests and students.

`StandIn` puts the parts together into a whole rig, and writes the profile that connects to it.
"""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict, astuple
from pathlib import Path

import joblib
import numpy as np
import tomlkit

from labkit.devices.holders import Holder, make_way
from labkit.devices.opening import overlap
from labkit.devices.stand_ins.camera_stream import CameraStream
from labkit.devices.stand_ins.grbl_board import GrblBoard
from labkit.devices.stand_ins.ros_base import RosBase
from labkit.errors import check_choice
from labkit.geometry import Polyline, Pose
from labkit.io.profile import Tables
from labkit.optics import MirrorRing
from labkit.worlds import World

_MARGIN_MM = 200  # the switches lie well beyond the workspace, so homing ends clear of its objects
_SPEEDUP = 20
_PATIENCE = {"timeout_s": 10.0}  # it shares the computer with its driver, and with everything else
_NOISY_PX, _NOISE_GREYS = 8, 20  # a corner outside the ring, so that panoramas stay clean
# The mirror camera is off centre, turned and mirrored, so a profile must get all three right.
RING = MirrorRing(
    frame_px=(320, 240),
    centre_px=(164, 118),
    inner_px=40,
    outer_px=112,
    forward_deg=25,
    mirrored=True,
)


class StandIn(Holder):
    """An imitated rig on loopback, whose camera looks into a simulated world.

    Open it as you would a real one: `lk.open_rig(stand_in.profile)`. Its speeds and waits suit a
    simulation and would be unsafe on a machine. Running its notebook cell again closes it.

    Parameters
    ----------
    kind : {"gantry", "ros"}
        A gantry has a `board` and a camera `stream`, and a ROS robot has a `base`. Each of those
        can be given faults.
    world : World
        What it sees. Its workspace and objects become the profile's bounds.

    Attributes
    ----------
    tables : dict
        The profile's tables, each a dict of its keys. They may be edited before it is opened.
    board, stream, base
        The imitated controller, camera and robot: a `GrblBoard`, a `CameraStream`, a `RosBase`.
    world : World
        What the camera sees. Set it to change the scene; the keep-out zones stay as they are.
    render : callable
        `render(world, pose)` gives the camera's panorama. Set it to change the light.
    """

    def __init__(self, kind: str, world: World) -> None:
        check_choice("kind", kind, ("gantry", "ros"))
        make_way()
        self._parts = ExitStack()
        self.world, area = world, world.workspace
        self.render: Callable[[World, Pose], np.ndarray] = World.view
        self._rng = np.random.default_rng(0)
        self._last: tuple[object, np.ndarray] | None = None
        # This also compiles the renderer, before a driver is waiting on it.
        first_frame = self._clean_frame(Pose(0, 0))
        self.tables: Tables = self._gantry(world) if kind == "gantry" else self._robot(world)
        self.tables["workspace"] = {
            "x_m": (area.x_min_m, area.x_max_m),
            "y_m": (area.y_min_m, area.y_max_m),
            "keep_out": [astuple(zone) for zone in world.bounds.keep_out if overlap(zone, area)],
        }
        self.tables["lens"] = {"kind": "ring", **asdict(RING), "elevation_deg": world.elevation_deg}
        # Its ports differ from run to run, so the name is what lets a capture resume.
        self.tables[kind]["name"] = f"stand-in {joblib.hash(first_frame)}"
        self._folder = Path(self._parts.enter_context(tempfile.TemporaryDirectory()))
        super().__init__()

    @property
    def profile(self) -> Path:
        """A TOML file of the present `tables`."""
        path = self._folder / "stand-in.toml"
        path.write_text(tomlkit.dumps(self.tables), encoding="utf-8")
        return path

    def close(self) -> None:
        """Switch it off, and free its ports."""
        super().close()
        self._parts.close()

    def _clean_frame(self, pose: Pose) -> np.ndarray:
        """The camera's raw 8-bit frame. It is rendered again only when something has changed."""
        scene, last = (self.world, self.render, pose), self._last
        if last is None or last[0] != scene:
            last = scene, (255 * RING.wrap(self.render(self.world, pose))).astype(np.uint8)
            self._last = last
        return last[1]

    def _frame(self, pose: Pose) -> np.ndarray:
        """The frame with a little sensor noise, without which a driver takes it for frozen."""
        noisy = self._clean_frame(pose).copy()
        noisy[:_NOISY_PX, :_NOISY_PX] = self._rng.integers(_NOISE_GREYS, size=(_NOISY_PX,) * 2)
        return noisy

    def _gantry(self, world: World) -> Tables:
        low_mm, high_mm = 1000 * np.reshape(astuple(world.workspace), (2, 2))
        origin_mm = -high_mm - _MARGIN_MM
        x_mm, y_mm = high_mm - low_mm + 2 * _MARGIN_MM
        self.board = self._parts.enter_context(closing(GrblBoard((x_mm, y_mm), _SPEEDUP)))

        def frame() -> np.ndarray:
            return self._frame(Pose(*(self.board.head_mm - origin_mm) / 1000))

        self.stream = self._parts.enter_context(closing(CameraStream(frame)))
        gantry = {"port": self.board.url, "origin_mm": origin_mm.tolist(), "speed_m_s": 0.3}
        camera = {"source": self.stream.url, "frame_px": RING.frame_px, "settle_s": 0.02}
        return {"gantry": gantry | _PATIENCE, "camera": camera | _PATIENCE}

    def _robot(self, world: World) -> Tables:
        route = next(iter(world.routes.values()), None)
        start = Pose(0, 0) if route is None else Polyline(route).pose_at(0)
        self.base = self._parts.enter_context(closing(RosBase(start, self._frame)))
        link = {"host": "127.0.0.1", "port": self.base.port, "stamped": True}
        pace = {"speed_m_s": 1.0, "turn_deg_s": 720, "gain": 25, "rate_hz": 200, "settle_s": 0.01}
        return {"ros": link | pace | _PATIENCE}
