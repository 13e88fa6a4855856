"""From a profile to a connected rig, and finding what is wrong with one."""

from pathlib import Path

from labkit.devices.camera import Camera, CameraSettings
from labkit.devices.device import Device, Workspace
from labkit.devices.gantry import Gantry, GantrySettings
from labkit.devices.hand_carried import HandCarried, HandSettings
from labkit.devices.ros_robot import RosRobot, RosSettings
from labkit.errors import InputError, check_choice
from labkit.geometry import Pose
from labkit.io.profile import build, load_lens, read_profile
from labkit.panorama import is_blank

_DRIVERS = ("gantry", "ros", "hand")


def open_rig(profile: str | Path) -> Gantry | RosRobot | HandCarried:
    """Connect to the rig that a TOML profile describes. Nothing moves. Close it when done."""
    path = Path(profile)
    tables = read_profile(path)
    for name in tables:
        check_choice(f"{path}: each table", name, (*_DRIVERS, "workspace", "camera", "lens"))
    if sum(driver in tables for driver in _DRIVERS) != 1:
        raise InputError(f"{path} needs exactly one of the tables [gantry], [ros] and [hand].")
    bounds, lens = build(Workspace, tables, "workspace", path).bounds(), load_lens(path)
    if "ros" in tables:
        return RosRobot(build(RosSettings, tables, "ros", path), bounds, lens)
    hand = build(HandSettings, tables, "hand", path)
    gantry = build(GantrySettings, tables, "gantry", path) if "gantry" in tables else None
    camera = Camera(build(CameraSettings, tables, "camera", path), lens)
    try:
        return (
            HandCarried(hand, bounds, camera) if gantry is None else Gantry(gantry, bounds, camera)
        )
    except BaseException:
        camera.close()
        raise


def check_rig(profile: str | Path, move: bool = False) -> list[str]:
    """What is wrong, if anything. Only with `move` does the rig home and make a 5 cm trial move."""
    problems = []
    try:
        with open_rig(profile) as rig:
            if isinstance(rig, Gantry):
                problems += rig.problems()
            if isinstance(rig, RosRobot) and not rig.bounds.allows(rig.odometry().xy_m):
                problems.append(
                    f"The robot is at {rig.odometry()}, out of bounds. Carry it inside."
                )
            if is_blank(rig.grab()):
                problems.append("The camera's view is blank. Check the lens cap and [lens].")
            if move and not problems:
                _trial_move(rig)
    except (ValueError, OSError) as error:
        problems.append(str(error))
    return problems


def _trial_move(rig: Device) -> None:
    rig.home()
    if (position_m := rig.position_m()) is not None:
        steps = (Pose(*position_m, heading_deg).moved(0.05) for heading_deg in range(0, 360, 45))
        step = next((each for each in steps if rig.bounds.allows(each.xy_m)), None)
        if step is None:
            raise InputError(f"The rig is at {position_m}, with no room in its workspace to move.")
        rig.move_to(step)
