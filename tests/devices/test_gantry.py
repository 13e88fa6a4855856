import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import labkit as lk
from labkit.devices.grbl import BoardSettings
from labkit.devices.opening import check_rig
from labkit.panorama import resize, turn_between

START, FAR = lk.Pose(0.35, 1), lk.Pose(0.55, 1.2)


@pytest.fixture
def rig(machine):
    with lk.open_rig(machine.profile) as gantry:
        gantry.home()
        gantry.travel_to(START)
        yield gantry


@pytest.fixture
def moving(machine, rig, meanwhile, until):
    machine.board.speedup = 0.05
    move = meanwhile(rig.move_to, FAR)
    until(lambda: machine.board.state == "Run")
    return move


def head_m(machine):
    return (machine.board.head_mm - machine.tables["gantry"]["origin_mm"]) / 1000


def moves(machine):
    return [line for line in machine.board.received if "X" in line or line == "$H"]


def test_capture_training_and_following_arrive_through_the_driver(machine, rig, route):
    recording = lk.capture_route(rig, route, spacing_m=0.1)
    assert lk.follow(rig, lk.train(recording), route, step_m=0.1).arrived
    assert np.hypot(*(head_m(machine) - route[-1])) <= 0.2


def test_a_view_is_from_after_the_move_and_turned_left_in_software(rig, arena):
    for pose in lk.Pose(0.5, 1.15, 50), lk.Pose(0.35, 1, -100):
        rig.move_to(pose)
        seen, true = resize(rig.grab(), arena.shape), arena.view(pose)
        assert turn_between(true, seen) == 0
        assert np.abs(seen - true).mean() < 0.04


@pytest.mark.parametrize("settings", [{13: 1}, {10: 0}, {13: 1, 10: 2}])
def test_inch_and_work_coordinate_reports_are_understood(machine, settings):
    machine.board.settings |= settings
    with lk.open_rig(machine.profile) as rig:
        rig.home()
        rig.travel_to(START)
        assert rig.position_m() == pytest.approx(START.xy_m, abs=1e-4)
    assert head_m(machine) == pytest.approx(START.xy_m)


def test_a_bad_move_is_refused_before_it_is_sent(machine, rig, route):
    sent = moves(machine)
    for pose, cause in (
        (lk.Pose(3.1, 1), "outside the workspace"),
        (lk.Pose(*route[-1]), "keep-out"),
    ):
        with pytest.raises(ValueError, match=cause):
            rig.move_to(pose)
    assert moves(machine) == sent
    assert sent[-1].endswith("F18000")  # the profile's 0.3 m/s


def test_it_does_not_move_until_homed(machine):
    with lk.open_rig(machine.profile) as rig, pytest.raises(OSError, match=r"home\(\)"):
        rig.move_to(START)
    assert moves(machine) == []


def test_stop_halts_keeps_the_position_and_holds_until_resumed(machine, rig, moving):
    rig.stop()
    with pytest.raises(OSError, match="stopped"):
        moving.result()
    assert machine.board.state == "Idle"
    assert rig.position_m() == pytest.approx(head_m(machine), abs=1e-5)
    assert head_m(machine)[0] < 0.5
    with pytest.raises(OSError, match="resume"):
        rig.move_to(START)
    rig.resume()
    rig.move_to(START)
    assert head_m(machine) == pytest.approx(START.xy_m)


def test_a_kernel_interrupt_halts(machine, rig, meanwhile, until):
    from _thread import interrupt_main

    machine.board.speedup = 0.05
    meanwhile(lambda: (until(lambda: machine.board.state == "Run"), interrupt_main()))
    with pytest.raises(KeyboardInterrupt):
        rig.move_to(FAR)
    assert machine.board.state == "Idle"
    assert head_m(machine)[0] < 0.5


def test_an_alarm_in_mid_move_needs_homing_again(machine, rig, moving):
    machine.board.alarm(1)
    with pytest.raises(OSError, match=r"^GRBL says ALARM:1: a limit switch was hit"):
        moving.result()  # though the board drops the first reset
    with pytest.raises(OSError, match=r"home\(\)"):
        rig.move_to(START)
    machine.board.speedup = 20
    rig.home()
    rig.travel_to(START)
    assert head_m(machine) == pytest.approx(START.xy_m)


def test_a_silent_controller_is_halted_and_not_taken_to_stand_still(machine, rig, moving, until):
    rig._grbl.timeout_s = 0.5
    machine.board.silent = True
    with pytest.raises(OSError, match=r"may still be moving.*does not answer"):
        moving.result()
    until(lambda: machine.board.state != "Run" and machine.board.speed_mm_s == 0)
    assert head_m(machine)[0] < 0.5
    with pytest.warns(UserWarning, match="may still be moving"):
        rig.close()


def test_after_an_unplugged_cable_nothing_is_sent_again(machine, rig, moving, until):
    until(lambda: machine.board.received[-1].startswith("G4"))
    sent = moves(machine)
    machine.board.unplug()
    with pytest.raises(OSError, match="link to GRBL is lost"):
        moving.result()
    with pytest.raises(OSError, match="link to GRBL is lost"):
        rig.home()
    assert moves(machine) == sent
    with pytest.warns(UserWarning, match="may still be moving"):
        rig.close()


def test_checking_moves_nothing_unless_asked(machine):
    assert check_rig(machine.profile) == []
    assert moves(machine) == []
    machine.board.settings |= {22: 0, 130: 500}
    assert ["$22" in p or "$130" in p for p in check_rig(machine.profile, move=True)] == [
        True,
        True,
    ]
    assert moves(machine) == []
    machine.board.settings |= {22: 1, 130: 3400}
    machine.tables["workspace"] = {"x_m": [0, 3.2], "y_m": [0, 2.2]}
    assert check_rig(machine.profile, move=True) == []
    assert len(moves(machine)) == 2


def test_a_check_enters_the_workspace_from_the_switches_and_moves_5_cm(machine, arena):
    said = []
    assert check_rig(machine.profile, move=True, say=said.append) == []
    corner_m = arena.workspace.x_max_m, arena.workspace.y_max_m
    assert arena.bounds.allows(tuple(head_m(machine).round(6)))
    assert np.hypot(*(head_m(machine) - corner_m)) == pytest.approx(0.05)
    assert "It moved 5 cm" in said[-1]


def test_a_grblhal_board_is_driven(machine):
    machine.board.hal = True
    assert check_rig(machine.profile, move=True) == []
    assert len(moves(machine)) == 3


def test_a_check_reports_the_braking_distance(machine):
    machine.board.settings |= {120: 10, 121: 10}
    machine.tables["gantry"]["speed_m_s"] = 0.05
    said = []
    assert check_rig(machine.profile, say=said.append) == []
    assert "up to 125 mm, in 5.0 s" in said[1]  # 50² / (2 × 10), and 50 / 10


def test_slow_acceleration_lengthens_the_waits_for_a_move_and_a_stop(machine, meanwhile, until):
    board = machine.board
    board.settings |= {120: 10, 121: 10}
    board.head_mm = np.array([-5.0, -5.0])
    machine.tables["gantry"] |= {"origin_mm": [-3001, -2001], "timeout_s": 2, "speed_m_s": 0.05}
    machine.tables["workspace"] = {"x_m": [0, 3], "y_m": [0, 2]}
    with lk.open_rig(machine.profile) as rig:
        rig.home()
        board.speedup = 1
        rig.move_to(lk.Pose(2.98, 2))  # 2.8 s, though 0.4 s at full speed
        move = meanwhile(rig.move_to, lk.Pose(0, 2))
        until(lambda: board.speed_mm_s > 25)  # 2.5 s from rest
        rig.stop()
        with pytest.raises(OSError, match="was stopped"):
            move.result()
        assert rig.position_m() == pytest.approx(head_m(machine), abs=1e-5)


def test_the_wait_for_homing_covers_the_farthest_corner():
    stock = {24: 25, 25: 500, 27: 1, 110: 500, 111: 500, 120: 10, 121: 10, 130: 1200, 131: 800}
    one_axis_after_the_other_s = (1200 + 800) / 500 * 60
    board = BoardSettings([f"${number}={value}" for number, value in stock.items()])
    assert board.homing_s() > one_axis_after_the_other_s


@pytest.mark.parametrize(
    ("zero_at_home", "settings", "right_mm", "wrong_mm"),
    [
        (True, {23: 3, 20: 0}, [0, 0], [-800, -600]),
        (True, {23: 1, 20: 0}, [0, -600], [0, 0]),
        (False, {23: 3, 21: 1, 27: 5}, [-845, -645], [-848, -648]),
        (False, {21: 1}, [-801, -601], [-800, -600]),
    ],
)
def test_travel_is_what_the_board_reports(machine, zero_at_home, settings, right_mm, wrong_mm):
    machine.board.zero_at_home = zero_at_home
    machine.board.settings |= {130: 850, 131: 650} | settings
    machine.tables["workspace"] = {"x_m": [0, 0.8], "y_m": [0, 0.6]}
    machine.tables["gantry"]["origin_mm"] = wrong_mm
    with (
        lk.open_rig(machine.profile) as rig,
        pytest.raises(OSError, match="beyond the safe travel"),
    ):
        rig.home()
    assert moves(machine) == []
    machine.tables["gantry"]["origin_mm"] = right_mm
    with lk.open_rig(machine.profile) as rig:
        rig.home()
        for corner_m in (0, 0), (0.8, 0.6):
            rig.move_to(lk.Pose(*corner_m))
            assert machine.board.head_mm == pytest.approx(np.multiply(1000, corner_m) + right_mm)


def test_homing_that_ends_in_an_unexpected_place_does_not_count(machine):
    with lk.open_rig(machine.profile) as rig:
        machine.board.settings[23] = 3  # it now homes to the far corner from the one it reported
        with pytest.raises(OSError, match="its travel is unknown"):
            rig.home()
        assert not rig.homed


def test_opening_a_rig_again_closes_the_old_one(machine, rig):
    with lk.open_rig(machine.profile) as again:
        again.home()
        assert again.identity == rig.identity
    with pytest.raises(OSError, match="closed"):
        rig.move_to(START)


def test_another_lens_origin_or_address_is_another_identity(machine, arena):
    def identity():
        with lk.open_rig(machine.profile) as rig:
            assert rig.elevation_deg == arena.elevation_deg
            return json.dumps(rig.identity)

    seen = [identity()]
    for table, change in (
        ("lens", {"forward_deg": 0}),
        ("gantry", {"origin_mm": [-3100, -2100]}),
        ("gantry", {"name": ""}),
    ):
        machine.tables[table] |= change
        seen.append(identity())
    assert len(set(seen)) == 4
    assert "127.0.0.1" not in seen[-1]


def test_a_profile_is_found_under_a_tilde(machine, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(machine.profile.parent))
    assert check_rig(f"~/{machine.profile.name}") == []


def test_a_script_that_ends_in_mid_move_halts_the_gantry_first(machine, until):
    machine.tables["gantry"]["speed_m_s"] = 0.001
    machine.tables["workspace"]["keep_out"] = []
    script = (
        "import sys, threading, labkit as lk; rig = lk.open_rig(sys.argv[1]); rig.home(); "
        "threading.Thread(target=rig.move_to, args=[lk.Pose(0, 0)], daemon=True).start(); "
        "sys.stdin.read()"
    )
    package = Path(lk.__file__).parents[1]
    command = [sys.executable, "-c", script, machine.profile]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=package):
        until(lambda: machine.board.state == "Run")
    until(lambda: machine.board.state == "Idle")
    assert head_m(machine)[0] > 1
