import numpy as np
import pytest

import labkit as lk
from labkit.devices.opening import check_rig
from labkit.devices.stand_ins import StandIn
from labkit.panorama import resize, turn_between

START, FAR = lk.Pose(0.35, 1), lk.Pose(0.55, 1.2)


@pytest.fixture
def machine(arena):
    pytest.importorskip("serial")
    pytest.importorskip("cv2")
    with StandIn("gantry", arena) as stand_in:
        stand_in.tables["gantry"]["timeout_s"] = stand_in.tables["camera"]["timeout_s"] = 2.0
        yield stand_in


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
    with pytest.raises(OSError, match="ALARM:1: a limit switch"):
        moving.result()
    with pytest.raises(OSError, match=r"home\(\)"):
        rig.move_to(START)
    machine.board.speedup = 20
    rig.home()
    rig.travel_to(START)
    assert head_m(machine) == pytest.approx(START.xy_m)


def test_a_silent_controller_times_out_and_is_halted(machine, moving):
    machine.board.silent = True
    with pytest.raises(OSError, match="waited"):
        moving.result()
    assert machine.board.state == "Idle"
    assert head_m(machine)[0] < 0.5


def test_after_an_unplugged_cable_nothing_is_sent_again(machine, rig, moving, until):
    until(lambda: machine.board.received[-1].startswith("G4"))
    sent = moves(machine)
    machine.board.unplug()
    with pytest.raises(OSError, match="link to GRBL is lost"):
        moving.result()
    with pytest.raises(OSError, match="link to GRBL is lost"):
        rig.home()
    assert moves(machine) == sent


@pytest.mark.parametrize("fault", ["frozen", "silent", "unplugged"])
def test_a_failed_camera_never_gives_an_old_frame(machine, rig, fault):
    setattr(machine.stream, fault, True)
    with pytest.raises(OSError, match="The camera"):
        rig.grab()  # one frame that was on its way may still be new
        rig.move_to(FAR)
        rig.grab()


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


def test_a_hand_carried_camera_says_where_to_stand_and_waits(machine, meanwhile, until):
    del machine.tables["gantry"]
    machine.tables["hand"] = {"timeout_s": 1}
    with lk.open_rig(machine.profile) as rig:
        panel = lk.widgets.RigPanel(
            rig, {"Capture": lambda: lk.capture_grid(rig, [(0.35, 1)], heading_deg=-30)}
        )
        instruction = panel.widget.children[1]
        panel.start("Capture")
        until(lambda: "x = 0.35 m, y = 1.00 m, facing 30° right" in instruction.value)
        assert not panel.results
        next(b for b in panel.widget.children[0].children if b.description == "I am there").click()
        panel.wait()
        assert len(panel.results["Capture"]) == 1
        with pytest.raises(OSError, match="Nobody pressed"):
            rig.move_to(START)
