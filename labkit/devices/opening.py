"""From a profile to a connected rig within its bounds, and finding what is wrong with one."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from labkit.devices.camera import Camera, CameraSettings
from labkit.devices.device import Device, on_failure
from labkit.devices.gantry import Gantry, GantrySettings
from labkit.devices.hand_carried import HandCarried, HandSettings
from labkit.devices.holders import make_way
from labkit.devices.ros_robot import RosRobot, RosSettings
from labkit.errors import InputError, check_choice
from labkit.geometry import Bounds, Pose, Rectangle
from labkit.io.files import as_path
from labkit.io.profile import build, load_lens, read_profile
from labkit.panorama import is_blank

_DRIVERS = ("gantry", "ros", "hand")
_TRIAL_M = 0.05  # long enough to check with a ruler
_SPOTS_A_SIDE = 41  # of the grid on which a start for the trial move is sought
# A zone may overhang the workspace by the workspace's longer side, and always by this much.
# One typed in centimetres or millimetres reaches much farther.
_OVERHANG_M = 1.0


@dataclass(frozen=True)
class Workspace:
    """A profile's [workspace].

    Parameters
    ----------
    x_m, y_m : (float, float)
        The least and greatest x and y, in metres.
    keep_out : sequence of (x_min, y_min, x_max, y_max)
        Zones that the rig must not enter, in metres. One that misses the workspace, covers it or
        reaches far beyond it is refused as mistyped.
    """

    x_m: tuple[float, float]
    y_m: tuple[float, float]
    keep_out: tuple[tuple[float, float, float, float], ...] = ()

    def __post_init__(self) -> None:
        if not np.isfinite([self.x_m, self.y_m]).all():
            raise InputError("x_m and y_m must be finite numbers of metres.")
        bounds = self.bounds()
        for numbers, zone in zip(self.keep_out, bounds.keep_out, strict=True):
            if fault := _fault(zone, bounds.workspace):
                raise InputError(
                    f"The keep-out zone {list(numbers)} {fault}. Write it as "
                    "[x_min, y_min, x_max, y_max], in metres."
                )

    def bounds(self) -> Bounds:
        """Return the workspace and its zones as rectangles."""
        area = Rectangle(self.x_m[0], self.y_m[0], self.x_m[1], self.y_m[1])
        return Bounds(area, tuple(Rectangle(*zone) for zone in self.keep_out))


def overlap(first: Rectangle, second: Rectangle) -> bool:
    """Whether two rectangles share any point."""
    in_x = first.x_min_m <= second.x_max_m and second.x_min_m <= first.x_max_m
    return in_x and first.y_min_m <= second.y_max_m and second.y_min_m <= first.y_max_m


def _fault(zone: Rectangle, area: Rectangle) -> str | None:
    """Why a zone cannot be what its writer meant."""
    corners_m = np.array(area.corners())
    reach = Rectangle.around(corners_m, max(_OVERHANG_M, *np.ptp(corners_m, axis=0)))
    if not overlap(zone, area):
        return "lies outside the workspace, so it would guard nothing"
    if all(zone.contains(*corner) for corner in corners_m):
        return "covers the whole workspace"
    if not all(reach.contains(*corner) for corner in zone.corners()):
        return "reaches far beyond the workspace"
    return None


def open_rig(profile: str | Path) -> Gantry | RosRobot | HandCarried:
    """Connect to the rig that a profile describes. Nothing moves.

    A rig that this program already has open on the same port or camera is closed first, and so is
    one that an earlier run of the same notebook cell opened.

    Parameters
    ----------
    profile : str or Path
        A TOML file with [workspace], [lens], and one of [gantry], [ros] and [hand]. A gantry and a
        hand-carried rig also need [camera]. The folder hardware/ has an example of each.

    Returns
    -------
    Gantry, RosRobot or HandCarried
        A rig that works wherever `SimulatedRig` does. Use it in a `with` block, or `close` it.

    Examples
    --------
    A stand-in imitates a gantry, and writes the profile that connects to it.

    >>> import labkit as lk
    >>> from labkit.devices.stand_ins import StandIn
    >>> with StandIn("gantry", lk.worlds.arena()) as machine, lk.open_rig(machine.profile) as rig:
    ...     rig.home()
    ...     rig.travel_to(lk.Pose(0.35, 1.0, 45))
    ...     print([round(metres, 3) for metres in rig.position_m()])
    [0.35, 1.0]
    """
    path = as_path(profile)
    tables = read_profile(path)
    drivers = [name for name in _DRIVERS if name in tables]
    if len(drivers) != 1:
        raise InputError(f"{path} needs exactly one of the tables [gantry], [ros] and [hand].")
    parts = ("workspace", "lens") if "ros" in tables else ("workspace", "lens", "camera")
    for name in tables:
        check_choice(f"{path}: each table", name, (*drivers, *parts))
    bounds, lens = build(Workspace, tables, "workspace", path).bounds(), load_lens(path)

    rig: Gantry | RosRobot | HandCarried
    if "ros" in tables:
        ros = build(RosSettings, tables, "ros", path)
        addresses = {f"{ros.host}:{ros.port}{ros.velocity_topic}"}
        make_way(addresses)
        rig = RosRobot(ros, bounds, lens)
    else:
        hand = build(HandSettings, tables, "hand", path)
        gantry = build(GantrySettings, tables, "gantry", path) if "gantry" in tables else None
        camera_settings = build(CameraSettings, tables, "camera", path)
        addresses = {str(camera_settings.source)} | ({gantry.port} if gantry else set())
        make_way(addresses)
        camera = Camera(camera_settings, lens)
        with on_failure(camera.close):
            rig = Gantry(gantry, bounds, camera) if gantry else HandCarried(hand, bounds, camera)
    rig.addresses = addresses
    return rig


def check_rig(
    profile: str | Path, move: bool = False, say: Callable[[str], object] = print
) -> list[str]:
    """Find what is wrong with a rig.

    Parameters
    ----------
    profile : str or Path
        As for `open_rig`.
    move : bool
        Whether to home it, go to the nearest free spot of its workspace, and move 5 cm.
    say : callable
        It is given each thing worth knowing that is no fault, such as the braking distance.

    Returns
    -------
    list of str
        A sentence for each problem.
    """
    problems = []
    try:
        with open_rig(profile) as rig:
            if isinstance(rig, Gantry):
                problems += rig.problems()
                for fact in rig.facts():
                    say(fact)
            if isinstance(rig, RosRobot) and not rig.bounds.allows(rig.position_m()):
                problems.append(
                    f"By its odometry the robot is at {rig.odometry()}, out of bounds. Drive it "
                    "inside, or restart its base at the workspace's origin."
                )
            frame = rig.frame()
            if is_blank(rig.lens.unwrap(frame)):
                problems.append("The camera's view is blank. Check the lens cap and [lens].")
            else:
                rig.lens.check_fits(frame)
            if move and not problems:
                _trial_move(rig, say)
    except (ValueError, OSError) as error:
        problems.append(str(error))
    return problems


def _trial_move(rig: Device, say: Callable[[str], object]) -> None:
    """Move 5 cm. Homing may end outside the workspace, and the rig then enters it first."""
    rig.home()
    position_m = rig.position_m()
    if position_m is None:
        return
    area = rig.bounds.workspace
    xs_m = np.linspace(area.x_min_m, area.x_max_m, _SPOTS_A_SIDE).tolist()
    ys_m = np.linspace(area.y_min_m, area.y_max_m, _SPOTS_A_SIDE).tolist()
    spots_m = sorted(product(xs_m, ys_m), key=lambda spot_m: math.dist(spot_m, position_m))
    for spot_m, heading_deg in product([position_m, *spots_m], (0, 90, 180, -90)):
        start = Pose(spot_m[0], spot_m[1], heading_deg)
        end = start.moved(_TRIAL_M)
        if rig.bounds.allows(start.xy_m, end.xy_m):
            if spot_m != position_m:
                rig.travel_to(start)
            rig.move_to(end)
            say(f"It moved {100 * _TRIAL_M:g} cm, from {start} to {end}.")
            return
    raise InputError(f"The workspace has no room for a move of {100 * _TRIAL_M:g} cm.")
