"""From slider to picture, in real JupyterLab: python benchmarks/latency.py"""

import os
import tempfile
import time
from pathlib import Path
from statistics import median

import nbformat
from browser import Lab
from common import cold

SETUP = """import ipywidgets, labkit as lk, matplotlib.pyplot as plt
arena, ex, w = lk.worlds.arena(), lk.experiments, lk.widgets
hallway = ex.simulated_scene(lk.worlds.hallway())"""
INTERACT = """@ipywidgets.interact(scan_deg=ipywidgets.IntSlider(60, 0, 180, 5,
description="Scan range"))
def redraw(scan_deg):
    run = ex.attempt_route(arena, method="paper", step_m=0.1, scan_deg=scan_deg).run
    _, ax = plt.subplot_mosaic("ab;ac", figsize=(10, 4.05), dpi=84, layout="constrained")
    lk.plots.run(run, lk.plots.world(arena, arena.routes["main"], ax["a"]))
    lk.plots.panorama(run.views[0], ax["b"])
    lk.plots.scan(run.scans[0], ax["c"])
    plt.show()"""
CASES = {
    "arena, scan range": ("w.following_panel(arena)", "Scan range"),
    "the same with interact": (INTERACT, "Scan range"),
    "arena workbench, scan range": ("w.following_workbench(arena)", "Scan range"),
    "hallway, occlusion": ("w.localization_panel(hallway)", "Occlusion"),
    "hallway, three methods": ("w.comparison_panel(hallway)", "Occlusion"),
    "woodland, occlusion": ("w.localization_workbench(ex.woodland_scene())", "Occlusion"),
    "Seville, scan range": (
        "w.following_panel(lk.datasets.seville(), 'Ant1_Route1', spacing_m=0.1)",
        "Scan range",
    ),
}
# From a key press on the slider until a new picture has loaded.
ONE_STEP = """(handle, key) => new Promise(resolve => {
    const began = performance.now();
    handle.closest('.jp-OutputArea').addEventListener(
        'load', () => resolve(performance.now() - began), {capture: true, once: true});
    handle.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
})"""


def first_picture(lab, when):
    lab.open("01-tour.ipynb")
    began = time.perf_counter()
    lab.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    times = []
    for pictures in ".jp-RenderedImage img", "img.widget-image":
        lab.page.wait_for_selector(pictures, state="attached")
        times.append(time.perf_counter() - began)
    print(f"tour, {when}: first picture {times[0]:.1f} s, first panel {times[1]:.1f} s")
    lab.end_kernel()


def sliders(lab):
    cells = [nbformat.v4.new_code_cell(code) for code in (SETUP, *(c for c, _ in CASES.values()))]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), lab.folder / "b.ipynb")
    lab.open("b.ipynb")
    lab.command("notebook:run-all-cells")
    medians = []
    for k, (name, (_, label)) in enumerate(CASES.items(), start=1):
        handle = (
            lab.page.locator(".jp-CodeCell")
            .nth(k)
            .locator(f".widget-slider:has-text('{label}') .noUi-handle")
        )
        handle.scroll_into_view_if_needed()
        times_ms = []
        for key in ["ArrowRight"] * 11 + ["ArrowLeft"] * 11:
            times_ms.append(handle.evaluate(ONE_STEP, key))
            lab.page.wait_for_timeout(150)
        medians.append(median(times_ms))
        print(f"{name}: median {medians[-1]:.0f} ms, worst {max(times_ms):.0f} ms")
    print(f"interact takes {medians[1] / medians[0]:.1f} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(cold(Path(folder) / "cache"))
        with Lab(Path(folder)) as lab:
            first_picture(lab, "compiling")
            first_picture(lab, "compiled")
            sliders(lab)
