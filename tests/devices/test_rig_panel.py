import threading
import time
from pathlib import Path

import pytest

import labkit as lk
from labkit.progress import reporting_to, track


def press(panel, label):
    next(each for each in panel.widget.children[0].children if each.description == label).click()


@pytest.fixture
def carried(machine):
    del machine.tables["gantry"]
    machine.tables["hand"] = {"timeout_s": 60, "review_s": 0.3}
    with lk.open_rig(machine.profile) as rig:
        yield rig


def capture_by_hand(rig, places):
    """A panel that is capturing, and a list of all that it has told the person."""
    panel = lk.widgets.RigPanel(rig, {"Go": lambda: lk.capture_grid(rig, places, heading_deg=-30)})
    said = []
    panel.widget.children[1].observe(lambda change: said.append(change.new[4:-5]), "value")
    return panel, said


def test_a_second_press_does_not_take_the_next_places_picture(carried, until):
    panel, said = capture_by_hand(carried, [(0.35, 1), (0.35, 1.5)])
    carried.show = lambda _: press(panel, "I am there")  # the second press
    panel.start("Go")
    until(lambda: said)
    press(panel, "I am there")
    until(lambda: "y = 1.50 m" in said[-1])
    time.sleep(0.5)
    assert said == [
        "Stand at x = 0.35 m, y = 1.00 m, facing 30° right of +x.",
        "Hold still…",
        "Taken. Press Retake if the picture is spoilt.",
        "Kept.",
        "Stand at x = 0.35 m, y = 1.50 m, facing 30° right of +x.",
    ]
    press(panel, "I am there")
    panel.wait()
    assert len(panel.results["Go"]) == 2


def test_a_retake_replaces_the_picture(machine, carried, until):
    panel, said = capture_by_hand(carried, [(0.35, 1)])
    show, shown = carried.show, []

    def reject_the_first(panorama):
        show(panorama)
        shown.append(panorama)
        if len(shown) == 1:
            machine.render = lambda world, pose: world.view(pose) / 2
            press(panel, "Retake")

    carried.show = reject_the_first
    panel.start("Go")
    for asked in 1, 2:
        until(lambda asked=asked: sum("Stand at" in text for text in said) == asked)
        press(panel, "I am there")
    panel.wait()
    kept = panel.results["Go"].panoramas[0]
    assert kept.mean() == pytest.approx(shown[0].mean() / 2, abs=0.01)
    assert bytes(panel.widget.children[3].value).startswith(b"\x89PNG")


def test_stop_during_the_review_says_that_the_picture_is_discarded(carried, until):
    panel, said = capture_by_hand(carried, [(0.35, 1)])
    carried.show = lambda _: press(panel, "Stop")
    panel.start("Go")
    until(lambda: said)
    press(panel, "I am there")
    with pytest.raises(OSError, match="was stopped"):
        panel.wait()
    assert said[-1] == "Stopped. That picture is discarded."
    assert panel.widget.children[3].layout.display == "none"


def test_a_stopped_capture_goes_on_where_it_was_and_counts_from_there(carried, until):
    panel, said = capture_by_hand(carried, [(0.35, y_m) for y_m in (1, 1.2, 1.4)])
    press(panel, "Go")
    for asked in "y = 1.00", "y = 1.20":
        until(lambda asked=asked: said and asked in said[-1])
        press(panel, "I am there")
    until(lambda: "y = 1.40" in said[-1])
    press(panel, "Stop")
    with pytest.raises(OSError, match="was stopped"):
        panel.wait()

    press(panel, "Go")
    until(lambda: "Stand at" in said[-1])
    assert ("y = 1.40" in said[-1], panel.status.value) == (True, "Capturing: 2 of 3")
    press(panel, "Retake")
    assert said[-1].startswith("There is no picture to retake")
    assert "y = 1.40" in said[-1]
    press(panel, "I am there")
    panel.wait()
    assert len(panel.results["Go"]) == 3
    assert len(list(Path("data").iterdir())) == 1


@pytest.mark.parametrize("lift", [lambda panel: press(panel, "Home"), lambda p: p.rig.resume()])
def test_after_stop_no_rig_moves_until_a_person_says_so(machine, lift):
    with lk.open_rig(machine.profile) as first:
        press(lk.widgets.RigPanel(first, {}), "Stop")
    with lk.open_rig(machine.profile) as rig:  # as when Run All reaches the rig's cell
        panel = lk.widgets.RigPanel(rig, {"Home": rig.home})
        for move in rig.home, lambda: panel.start("Home").wait():
            with pytest.raises(OSError, match="was stopped"):
                move()
        assert "$H" not in machine.board.received
        lift(panel)
        panel._await_idle()
        panel.start("Home").wait()
        assert rig.homed


def test_a_person_who_never_comes_is_not_waited_for(machine):
    del machine.tables["gantry"]
    machine.tables["hand"] = {"timeout_s": 0.05}
    with lk.open_rig(machine.profile) as rig, pytest.raises(OSError, match="Nobody pressed"):
        rig.move_to(lk.Pose(0.35, 1))


def test_stop_ends_work_that_moves_nothing_and_names_the_button_to_press(carried):
    training = threading.Event()

    def train():
        for _ in track(range(60_000), "Boosting"):
            training.set()
            time.sleep(0.001)

    panel = lk.widgets.RigPanel(carried, {"Follow": train}).start("Follow")
    training.wait()
    press(panel, "Stop")
    with pytest.raises(OSError, match=r"Follow was stopped\. Press Follow"):
        panel.wait()
    assert "resume()" not in panel.status.value
    assert not panel.widget.children[0].children[0].disabled


def test_a_move_waits_until_its_stop_button_can_be_heard(machine, meanwhile):
    silence_s = [2.0]
    with lk.open_rig(machine.profile) as rig, rig.supervised(lambda: silence_s[0]):
        homing = meanwhile(rig.home)
        time.sleep(0.5)
        assert "$H" not in machine.board.received
        silence_s[0] = 0.0
        homing.result()
        assert rig.homed


def test_progress_is_reported_at_most_ten_times_a_second_however_many_loops_there_are():
    heard = []
    began_s = time.monotonic()
    with reporting_to(lambda *report: heard.append(report)):
        for _ in range(2000):
            list(track(range(2), "Boosting"))
    assert heard[0] == ("Boosting", 0, 2)
    assert len(heard) <= 1 + 10 * (time.monotonic() - began_s)
