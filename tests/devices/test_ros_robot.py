import time
from dataclasses import replace

import numpy as np
import pytest

import labkit as lk
from labkit.devices.opening import check_rig
from labkit.panorama import resize, turn_between

AHEAD = lk.Pose(0.55, 1.2, 45)


@pytest.fixture
def creeping(robot, meanwhile, until):
    """A rig in mid-move, on a base that would never stop by itself."""
    robot.base.stamped = False
    robot.tables["ros"] |= {"stamped": False, "speed_m_s": 0.02}
    with lk.open_rig(robot.profile) as rig:
        move = meanwhile(rig.move_to, AHEAD)
        until(lambda: any(forward for forward, _ in robot.base.commands))
        yield rig, move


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


@pytest.mark.parametrize(("fault", "cause"), [("stop", "stopped"), ("shove", "drifted")])
def test_any_trouble_ends_in_a_zero_command(robot, creeping, fault, cause):
    rig, move = creeping
    if fault == "stop":
        rig.stop()
    while fault == "shove" and not move.done():
        robot.base.pose = lk.Pose(0.2, 1)
        time.sleep(0.01)
    with pytest.raises(OSError, match=cause):
        move.result()
    assert robot.base.velocity == (0, 0)
    assert max(forward for forward, _ in robot.base.commands) == 0.02


def test_a_lost_link_is_never_reopened_to_replay_commands(robot, creeping):
    rig, move = creeping
    robot.base.unplug()
    with pytest.raises(OSError, match="link to rosbridge is lost"):
        move.result()
    heard = len(robot.base.commands)
    time.sleep(4)  # roslibpy would have reconnected by now
    assert (robot.base.connections, len(robot.base.commands)) == (1, heard)
    with pytest.warns(UserWarning, match="may still be moving"):
        rig.close()


def test_the_wrong_twist_type_is_noticed(robot):
    robot.tables["ros"]["stamped"] = False
    with lk.open_rig(robot.profile) as rig, pytest.raises(OSError, match="stamped is"):
        rig.settings = replace(rig.settings, timeout_s=2)
        rig.move_to(AHEAD)


def test_the_robot_stands_still_before_the_link_closes_and_drops_its_queue(robot):
    robot.base.stamped = robot.tables["ros"]["stamped"] = False
    robot.tables["ros"] |= {"speed_m_s": 0.05, "turn_deg_s": 20, "gain": 2}
    robot.base.link.delay_to_robot_s = 0.1
    with lk.open_rig(robot.profile) as rig:
        rig.move_to(robot.base.pose.moved(0.03))
        assert robot.base.velocity == (0, 0)
    assert robot.base.velocity == (0, 0)
    assert check_rig(robot.profile, move=True) == []
    assert robot.base.velocity == (0, 0)


def test_leaving_in_mid_move_waits_for_the_halt(robot, creeping):
    rig, move = creeping
    robot.base.link.delay_to_robot_s = 0.4
    rig.close()
    assert robot.base.velocity == (0, 0)
    assert "stopped" in str(move.exception())


def test_heavy_images_on_a_narrow_link_do_not_delay_the_odometry(robot):
    noise = np.random.default_rng(0)
    robot.base.frame = lambda _: noise.integers(256, size=(240, 420), dtype=np.uint8)  # 100 kB
    robot.base.link.bits_per_s = 10e6
    robot.tables["ros"] |= {"compressed": False, "image_topic": "/image_raw", "speed_m_s": 0.2}
    target = robot.base.pose.moved(0.2)
    with lk.open_rig(robot.profile) as rig:
        rig.frame()
        rig.move_to(target)
        rig.frame()
        assert robot.base.pose.xy_m == pytest.approx(target.xy_m, abs=0.03)


@pytest.mark.parametrize("from_the_start", [False, True])
def test_nothing_moves_on_odometry_that_comes_steadily_but_late(robot, from_the_start):
    link = robot.base.link
    link.delay_from_robot_s = 1.0 if from_the_start else 0.0
    with lk.open_rig(robot.profile) as rig:
        rig.settings = replace(rig.settings, timeout_s=1)
        link.delay_from_robot_s = 1.0
        time.sleep(1.1)
        with pytest.raises(OSError, match="stamped over"):
            rig.move_to(AHEAD)
    assert robot.base.commands == []


def test_a_move_waits_at_rest_while_the_odometry_is_silent(robot, creeping, until):
    until(lambda: robot.base.velocity[0] > 0)
    robot.base.silent = True
    until(lambda: robot.base.velocity == (0, 0))
    robot.base.silent = False
    until(lambda: robot.base.velocity[0] > 0)


def test_a_frozen_image_with_new_stamps_is_refused(robot):
    frozen = robot.base.frame(robot.base.pose)
    robot.base.frame = lambda _: frozen
    with lk.open_rig(robot.profile) as rig:
        rig.grab()
        rig.move_to(robot.base.pose.turned(30))
        with pytest.raises(OSError, match="frozen"):
            rig.grab()
