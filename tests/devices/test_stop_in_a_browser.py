"""Stop, in a plain `jupyter lab` and a real browser. The rig is watched through a file."""

import json

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_notebook

import labkit as lk
from benchmarks.browser import Lab, find_browser

# So that a busy computer halts nothing by itself, and each halt has the cause under test.
PATIENT = "import labkit.devices.device as device; device._SILENCE_TO_HALT_S = 600"

SLOW_GANTRY = f"""
import json, threading, time
from pathlib import Path
import labkit as lk
from labkit.devices.stand_ins import StandIn
{PATIENT}

machine = StandIn("gantry", lk.worlds.arena())
machine.tables["gantry"] |= dict(speed_m_s=0.001, timeout_s=60)
machine.tables["camera"]["timeout_s"] = 60
machine.tables["workspace"]["keep_out"] = []
rig = lk.open_rig(machine.profile)
rig.home()
machine.board.speedup = 1
buttons = lk.widgets.RigPanel(rig, dict(Creep=lambda: rig.move_to(lk.Pose(0.1, 0.1))))

def tell(board=machine.board):
    while board is machine.board:
        Path("state.new").write_text(json.dumps([board.state, str(buttons.error)]))
        Path("state.new").replace("state.json")
        time.sleep(0.05)

threading.Thread(target=tell, daemon=True).start()
buttons
"""
SLEEP = """
Path("asleep").touch()
while Path("asleep").exists():
    time.sleep(0.2)
"""
# The capture lingers at its fourth view until Stop is heard, however slow the browser is.
LINGER = f"""
import time
{PATIENT}
real_grab, grabs = gantry.grab, []

def grab():
    grabs.append(gantry.position_m())
    if len(grabs) == 4:
        Path("lingering").touch()
        while not gantry.stopped:
            time.sleep(0.05)
    return real_grab()

gantry.grab = grab
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    for module in "playwright", "serial", "cv2":
        pytest.importorskip(module)
    if not find_browser():
        pytest.skip("needs chromium on PATH")
    with Lab(tmp_path_factory.mktemp("plain-lab"), plain=True) as running:
        running.page.set_default_timeout(180_000)
        yield running


def open_notebook(lab, name, sources):
    notebook = new_notebook(cells=[new_code_cell(source) for source in sources])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, lab.folder / name)
    lab.open(name)


def press(lab, label):
    lab.page.locator(".jp-OutputArea").get_by_role("button", name=label, exact=True).click()


def begin(lab, command):
    """Give a command, and do not wait for its cells to end."""
    lab.page.evaluate("name => { jupyterapp.commands.execute(name) }", command)


def select_cell(lab, number):
    lab.page.evaluate("n => { jupyterapp.shell.currentWidget.content.activeCellIndex = n }", number)


def test_notebook_10_is_stopped_during_run_all_resumes_and_follows_the_route(lab, until, route):
    notebook = nbformat.read(lab.folder / "10-your-own.ipynb", as_version=4)
    sources = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    wanted = ("import labkit as lk", "arena = lk.worlds", "RigPanel(", "buttons.start(")
    cells = [next(source for source in sources if text in source) for text in wanted]
    cells = list(dict.fromkeys(cells))
    cells.insert(-1, LINGER)
    open_notebook(lab, "ten.ipynb", cells)

    begin(lab, "notebook:run-all-cells")
    until((lab.folder / "lingering").exists, 180)
    press(lab, "Stop")
    lab.page.locator(".widget-html").get_by_text("Capture was stopped. Press Capture").wait_for()
    lab.page.get_by_text("Traceback").wait_for()  # Run All has ended there
    assert lab.ask("len(grabs), list(buttons.results)") == "(4, ['Home'])"

    press(lab, "Capture")
    assert lab.ask("buttons.wait()") == "None"
    recording = lk.load_recording(next(lab.folder.glob("data/route-*")))
    visited_m = json.loads(lab.ask("[list(place) for place in grabs]"))
    assert np.allclose(visited_m, recording.poses[:, :2], atol=1e-3)  # each place once, in order

    press(lab, "Follow")
    assert lab.ask("buttons.wait() or buttons.results['Follow'].arrived") == "True"
    end_m = json.loads(lab.ask("list(gantry.position_m())"))
    assert np.hypot(*(end_m - route[-1])) <= 0.201
    lab.end_kernel()


def test_a_moving_gantry_halts_however_the_user_asks_or_leaves(lab, until):
    open_notebook(lab, "slow.ipynb", [SLOW_GANTRY, SLEEP])
    lab.command("notebook:run-cell")
    asleep = lab.folder / "asleep"

    def state():
        return json.loads((lab.folder / "state.json").read_text())

    def creep():
        press(lab, "Creep")
        until(lambda: state() == ["Run", "None"])

    def halts(saying="Creep was stopped"):
        until(lambda: state()[0] == "Idle" and saying in state()[1])

    def sleep():
        select_cell(lab, 1)
        begin(lab, "notebook:run-cell")
        until(asleep.exists)

    # Stop, while a cell sleeps.
    creep()
    sleep()
    press(lab, "Stop")
    halts()
    # A start that waits behind that cell is overruled by a later Stop.
    sent = "sum('G1' in line for line in machine.board.received)"
    press(lab, "Creep")
    press(lab, "Stop")
    asleep.unlink()
    assert lab.ask(f"buttons._await_idle() or {sent}") == "1"

    # The button that floats over the page.
    creep()
    lab.page.get_by_role("button", name="Stop the rig").click()
    halts()

    # The interrupt, with the kernel idle, and then with a cell running.
    creep()
    lab.command("notebook:interrupt-kernel")
    halts()
    creep()
    sleep()
    lab.command("notebook:interrupt-kernel")
    halts()

    # A reload.
    lab.command("docmanager:save")
    creep()
    lab.page.reload()
    halts()

    # The reloaded page says to run the cell again. That closes the old rig and its stand-in.
    lab.page.get_by_text("These controls need a running notebook").wait_for()
    lab.await_kernel()
    lab.ask("globals().update(old_rig=rig, old_board=machine.board)")
    lab.ask("rig.resume()")
    select_cell(lab, 0)
    lab.command("notebook:run-cell")
    assert "closed" in lab.ask("old_rig.move_to(lk.Pose(1, 1))")
    assert lab.ask("old_board.fileno(), rig.homed") == "(-1, True)"

    # A page that hangs.
    creep()
    lab.ask("setattr(device, '_SILENCE_TO_HALT_S', 1.5)")
    lab.page.evaluate("() => { const end = Date.now() + 4000; while (Date.now() < end); }")
    halts("does not answer")
    lab.end_kernel()


@pytest.mark.parametrize(
    "wait", ["time.sleep(0.2)", "await __import__('asyncio').sleep(0.2)"], ids=["sleep", "await"]
)
def test_after_stop_the_cells_that_were_waiting_move_nothing(lab, until, wait):
    waiting = SLEEP.replace("time.sleep(0.2)", wait)
    opening = SLOW_GANTRY.replace("rig.home()", "")
    starting = "lk.widgets.RigPanel(rig, dict(Home=rig.home)).start('Home').wait()"
    open_notebook(lab, f"queue-{len(wait)}.ipynb", [SLOW_GANTRY, waiting, opening, starting])
    lab.command("notebook:run-cell")
    press(lab, "Creep")
    for cell in 1, 2, 3:
        select_cell(lab, cell)
        begin(lab, "notebook:run-cell")
    until((lab.folder / "asleep").exists)
    lab.page.get_by_role("button", name="Stop the rig").click()
    until(lambda: "was stopped" in (lab.folder / "state.json").read_text())
    (lab.folder / "asleep").unlink()

    lab.page.get_by_text("Traceback").wait_for()
    assert lab.ask("'$H' in machine.board.received, rig.stopped") == "(False, True)"
    lab.end_kernel()


def test_a_rig_moves_though_the_page_paused_as_its_panel_appeared(lab, until):
    open_notebook(lab, "paused.ipynb", [SLOW_GANTRY])
    # anywidget makes a blob of a widget's script just before it loads it.
    lab.page.evaluate(
        """() => {
            const make = URL.createObjectURL;
            URL.createObjectURL = (blob) => {
                URL.createObjectURL = make;
                window.paused = true;
                const end = Date.now() + 2500;
                while (Date.now() < end);
                return make(blob);
            };
        }"""
    )
    lab.command("notebook:run-cell")
    lab.page.wait_for_function("window.paused")
    press(lab, "Creep")
    until(lambda: json.loads((lab.folder / "state.json").read_text()) == ["Run", "None"], 40)
    lab.end_kernel()
