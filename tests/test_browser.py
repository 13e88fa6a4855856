"""The panels in real JupyterLab, under a real mouse and keyboard. All share one notebook.

The tests may run in any order, so none changes a panel whose picture another compares.
"""

import re

import pytest

from benchmarks.browser import Lab, find_browser

SETUP = """import gc, hashlib, time, ipywidgets, labkit as lk
from pathlib import Path
arena = lk.worlds.arena()
hallway = lk.experiments.simulated_scene(lk.worlds.hallway())
digest = lambda panel: hashlib.sha256(panel.image.value).hexdigest()"""
CELLS = [
    SETUP,
    "following = lk.widgets.following_panel(arena)\nfollowing",
    "localization = lk.widgets.localization_panel(hallway)\nlocalization",
    "bench = lk.widgets.following_workbench(arena, method='perfect-memory', spacing_m=0.2)\nbench",
    "covered = lk.widgets.localization_panel(hallway)\ncovered",
    "broken = lk.widgets.following_panel(arena)\nbroken",
    "lk.widgets.feature_panel(arena.view(lk.Pose(1.5, 1.0)))",
]
FOLLOWING, LOCALIZATION, WORKBENCH, COVERED, BROKEN, FEATURE = range(6)
DIGEST_OF_IMAGE = """async (image) => {
    const bytes = await (await fetch(image.src)).arrayBuffer();
    const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', bytes));
    return [...digest].map(byte => byte.toString(16).padStart(2, '0')).join('');
}"""
WATCH_HEIGHT = """(image) => {
    image.heights = new Set();
    (function watch() { image.heights.add(image.clientHeight); requestAnimationFrame(watch) })();
}"""
BUSY_UNTIL_TOLD = """void jupyterapp.shell.currentWidget.sessionContext.session.kernel
    .requestExecute({code: `Path("busy").touch()\nwhile Path("busy").exists(): time.sleep(0.1)`})"""
COUNTS = """[gc.collect() * 0, len(ipywidgets.widgets.widget._instances),
    *(sum(type(o).__name__ == kind for o in gc.get_objects()) for kind in ("Figure", "Canvas"))]"""
TRIES = 900  # a fifth of a second apart


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    pytest.importorskip("playwright")
    if not find_browser():
        pytest.skip("needs chromium on PATH")
    with Lab(tmp_path_factory.mktemp("lab")) as running:
        running.page.set_default_timeout(180_000)
        running.run_cells("panels.ipynb", CELLS)
        running.panels().nth(FEATURE).get_by_text("Facing ahead").wait_for()
        yield running


def eventually(lab, condition):
    for _ in range(TRIES):
        if condition():
            return
        lab.page.wait_for_timeout(200)
    pytest.fail("It never came true.")


def slider(panel, label):
    return panel.locator(f".widget-slider:has-text('{label}')")


def drag(lab, panel, label, to_share):
    track = slider(panel, label).locator(".noUi-base")
    track.locator(".noUi-handle").hover()
    box = track.bounding_box()
    lab.page.mouse.down()
    lab.page.mouse.move(box["x"] + to_share * box["width"], box["y"] + box["height"] / 2, steps=20)
    lab.page.mouse.up()


def type_into(lab, panel, label, text):
    slider(panel, label).locator(".widget-readout").fill(text)
    lab.page.keyboard.press("Enter")


def spot(lab, panel, variable, axes, x, y):
    """Where on the page a point of some axes lies."""
    pixels = f"{variable}.wait().canvas[{axes!r}].transData.transform(({x}, {y})).tolist()"
    x_px, y_px = map(float, lab.ask(pixels).strip("[]").split(","))
    image = panel.locator("img.widget-image")
    image.hover()  # this scrolls to it, and waits until it holds still
    box = image.bounding_box()
    scale = box["width"] / image.evaluate("image => image.naturalWidth")
    return box["x"] + scale * x_px, box["y"] + box["height"] - scale * y_px


def press(panel, label):
    panel.get_by_role("button", name=label, exact=True).click()


@pytest.mark.parametrize(
    ("k", "label", "share", "fresh"),
    [
        (FOLLOWING, "Scan range", 0, "following_panel(arena, scan_deg=0)"),
        (LOCALIZATION, "Occlusion", 0.8 / 0.95, "localization_panel(hallway, occlusion=0.8)"),
    ],
)
def test_after_a_fast_drag_the_picture_is_the_one_for_the_last_value(lab, k, label, share, fresh):
    panel = lab.panels().nth(k)
    image = panel.locator("img.widget-image")
    expected = lab.ask(f"digest(lk.widgets.{fresh})").strip("'")
    assert image.evaluate(DIGEST_OF_IMAGE) != expected
    image.evaluate(WATCH_HEIGHT)
    drag(lab, panel, label, 1)
    drag(lab, panel, label, share)
    variable = fresh.partition("_")[0]
    eventually(lab, lambda: lab.ask(f"digest({variable}.wait())").strip("'") == expected)
    panel.get_by_text(re.compile("steps, scanning ±0°|80% hidden")).wait_for()
    eventually(lab, lambda: image.evaluate(DIGEST_OF_IMAGE) == expected)
    assert image.evaluate("image => image.heights.size") == 1  # the picture never blinked out


def test_a_number_typed_into_a_per_cent_slider_is_per_cent(lab):
    panel = lab.panels().nth(COVERED)
    for typed in "50", "30%":
        type_into(lab, panel, "Occlusion", typed)
        panel.get_by_text(f"{typed[:2]}% hidden").wait_for()
    assert lab.ask("covered.shown['occlusion']") == "0.3"


def test_a_drag_on_the_picture_moves_the_occluder(lab):
    panel = lab.panels().nth(COVERED)
    lab.page.mouse.move(*spot(lab, panel, "covered", "view", 0, 0.5))
    end = spot(lab, panel, "covered", "view", -130, 0.5)
    lab.page.mouse.move(end[0] - 60, end[1])
    lab.page.mouse.down()
    lab.page.mouse.move(*end, steps=5)
    lab.page.mouse.up()
    eventually(lab, lambda: abs(int(lab.ask("covered.shown['centre_deg']")) + 130) <= 3)


def test_the_workbench_draws_pins_plays_and_exports_even_after_a_busy_cell(lab):
    panel = lab.panels().nth(WORKBENCH)
    press(panel, "Pin")
    panel.get_by_text("Pinned, in pink").wait_for()
    panel.get_by_label("A click on the map").select_option("draws a route")
    eventually(lab, lambda: "draws" in lab.ask("bench.shown['click']"))
    for count, x_m in enumerate([1.2, 1.9, 2.2], start=1):
        lab.page.mouse.click(*spot(lab, panel, "bench", "map", x_m, 1.0))
        eventually(lab, lambda count=count: lab.ask("len(bench.shown['sketch'])") == str(count))

    lab.page.evaluate(BUSY_UNTIL_TOLD)
    eventually(lab, (lab.folder / "busy").exists)
    for label in "Undo the last point", "Learn the drawn route", "Export":
        press(panel, label)
    (lab.folder / "busy").unlink()
    panel.get_by_text("repeat.py in exports/001").wait_for()
    assert re.search(r"route=\(\(1\.[12].*\), \(1\.[89][^(]*\)\),\n", export(lab))

    panel.locator(".widget-play button").first.click()
    eventually(lab, lambda: lab.ask("bench.shown['moment']") == "100")
    assert "repeat.py in exports/001" in panel.inner_text()


def export(lab):
    return (lab.folder / "exports/001/repeat.py").read_text(encoding="utf-8")


def test_running_a_cell_again_and_again_leaks_nothing(lab):
    before = lab.ask(COUNTS)
    lab.page.locator(".jp-CodeCell:has-text('feature_panel') .jp-InputPrompt").click()
    for _ in range(5):
        lab.command("notebook:run-cell")
    eventually(lab, lambda: lab.ask(COUNTS) == before)
    assert lab.panels().count() == len(CELLS) - 1


def test_an_error_is_shown_and_every_word_can_be_read_in_the_dark(lab):
    panel = lab.panels().nth(BROKEN)
    lab.ask("setattr(broken, 'draw', lambda *_: 1 / 0)")
    slider(panel, "Moment").locator(".noUi-handle").press("ArrowRight")
    panel.get_by_text("ZeroDivisionError").wait_for()

    lab.command("apputils:change-theme", {"theme": "JupyterLab Dark"})
    brightness = (
        "es => es.map(e => Math.max(...getComputedStyle(e).color.match(/\\d+/g).slice(0, 3)))"
    )
    texts = lab.panels().locator(".widget-label, .widget-readout, .widget-html-content, b")
    eventually(lab, lambda: min(texts.evaluate_all(brightness)) > 180)
