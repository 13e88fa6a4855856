import time

import numpy as np
import pytest

import labkit as lk
from labkit.devices.opening import check_rig
from labkit.devices.stand_ins import StandIn
from labkit.panorama import resize, turn_between

AHEAD = lk.Pose(0.55, 1.2, 45)


@pytest.fixture
def robot(arena):
    pytest.importorskip("roslibpy")
    with StandIn("ros", arena) as stand_in:
        yield stand_in


@pytest.fixture
def creeping(robot, meanwhile, until):
    """A rig in mid-move, on a base that would never stop by itself."""
    robot.base.stamped = False
    robot.tables["ros"] |= {"stamped": False, "speed_m_s": 0.02}
    with lk.open_rig(robot.profile) as rig:
        move = meanwhile(rig.move_to, AHEAD)
        until(lambda: any(forward for forward, _ in robot.base.commands))
        yield rig, move


def test_capture_training_and_following_arrive_through_the_driver(robot, route):
    with lk.open_rig(robot.profile) as rig:
        recording = lk.capture_route(rig, route, spacing_m=0.1)
        assert lk.follow(rig, lk.train(recording), route, step_m=0.1).arrived
    assert np.hypot(*(robot.base.pose.xy_m - route[-1])) <= 0.22


@pytest.mark.parametrize("images", [{}, {"compressed": False, "image_topic": "/image_raw"}])
def test_a_left_turn_is_seen_as_one_even_when_images_lag(robot, arena, images):
    robot.tables["ros"] |= images
    robot.base.image_delay_s = 0.5
    start = robot.base.pose
    with lk.open_rig(robot.profile) as rig:
        rig.grab()
        rig.move_to(start.turned(60))
        assert turn_between(arena.view(start), resize(rig.grab(), arena.shape)) == pytest.approx(
            60, abs=2
        )
    assert robot.base.pose.heading_deg == pytest.approx(start.heading_deg + 60, abs=6)


def test_a_bad_move_or_a_check_sends_nothing(robot, route):
    assert check_rig(robot.profile) == []
    with lk.open_rig(robot.profile) as rig, pytest.raises(ValueError, match="keep-out"):
        rig.move_to(lk.Pose(*route[-1]))
    assert robot.base.commands == []


@pytest.mark.parametrize(
    ("fault", "cause"), [("stop", "stopped"), ("silent", "fallen silent"), ("shove", "drifted")]
)
def test_any_trouble_ends_in_a_zero_command(robot, creeping, until, fault, cause):
    rig, move = creeping
    if fault == "stop":
        rig.stop()
    robot.base.silent = fault == "silent"
    while fault == "shove" and not move.done():
        robot.base.pose = lk.Pose(0.2, 1)
        time.sleep(0.01)
    with pytest.raises(OSError, match=cause):
        move.result()
    until(lambda: robot.base.commands[-1] == (0, 0))
    assert max(forward for forward, _ in robot.base.commands) == 0.02


def test_a_lost_link_is_never_reopened_to_replay_commands(robot, creeping):
    _, move = creeping
    robot.base.unplug()
    with pytest.raises(OSError, match="link to rosbridge is lost"):
        move.result()
    heard = len(robot.base.commands)
    time.sleep(4)  # roslibpy would have reconnected by now
    assert (robot.base.connections, len(robot.base.commands)) == (1, heard)


def test_the_wrong_twist_type_is_noticed(robot):
    robot.tables["ros"] |= {"stamped": False, "timeout_s": 1}
    with lk.open_rig(robot.profile) as rig, pytest.raises(OSError, match="stamped is"):
        rig.move_to(AHEAD)
