"""From slider to picture, in real JupyterLab: python benchmarks/latency.py"""

import os
import tempfile
from pathlib import Path
from statistics import median

import pandas as pd
from browser import Lab
from common import main

import labkit as lk
from labkit_course.results.table import Table

SETUP = """import ipywidgets, labkit as lk, matplotlib.pyplot as plt
arena, ex, w = lk.worlds.arena(), lk.experiments, lk.widgets
hallway = ex.simulated_scene(lk.worlds.hallway())"""
# Each does the panel's work, with the same model kept, and draws a new figure of the same size.
ARENA_INTERACT = """model = ex.attempt_route(arena, method="paper").model
@ipywidgets.interact(scan_deg=ipywidgets.IntSlider(60, 0, 180, 5, description="Scan range"))
def follow(scan_deg):
    run = ex.attempt_route(arena, method=model, scan_deg=scan_deg).run
    _, ax = plt.subplot_mosaic("ab;ac", figsize=(10, 4.76), dpi=84, layout="constrained")
    lk.plots.run(run, lk.plots.world(arena, arena.routes["main"], ax["a"]))
    lk.plots.panorama(run.views[0], ax["b"])
    lk.plots.scan(run.scans[0], ax["c"])
    plt.show()"""
HALLWAY_INTERACT = """atlas = lk.build_map(hallway.stored)
@ipywidgets.interact(hidden=ipywidgets.IntSlider(30, 0, 95, 5, description="Occlusion"))
def locate(hidden):
    seen = ex.sight(hallway, atlas, 13, occlusion=hidden / 100, centre_deg=60)
    belief, true_m = seen.belief, hallway.queries.poses[13, :2]
    _, ax = plt.subplot_mosaic("ab;ac;ad", figsize=(10, 5.24), dpi=84, layout="constrained")
    lk.plots.belief(belief, atlas.topology, true_m, lk.plots.topology(atlas.topology, ax["a"]))
    lk.plots.occluded(belief.occluded, lk.plots.panorama(seen.view, ax["b"]))
    match = lk.panorama.turn(hallway.stored.panoramas[belief.place], belief.rotation_deg)
    lk.plots.panorama(match, ax["c"])
    lk.plots.votes(belief.votes.support.T, belief.votes.centres_deg, ax["d"])
    plt.show()"""
ANT = "lk.datasets.seville(), 'Ant1_Route1', 'sector-memory', spacing_m=0.1"
# For each case: its cell, and its slider.
CASES = {
    "Arena, `interact`": (ARENA_INTERACT, "Scan range"),
    "Arena": ("w.following_panel(arena)", "Scan range"),
    "Arena workbench": ("w.following_workbench(arena)", "Scan range"),
    "Hallway, `interact`": (HALLWAY_INTERACT, "Occlusion"),
    "Hallway": ("w.localization_panel(hallway)", "Occlusion"),
    "Hallway, three methods": ("w.comparison_panel(hallway)", "Occlusion"),
    "Seville": (f"w.following_panel({ANT})", "Scan range"),
}
# A scan is large, so each of these has a kernel of its own.
SCANS = {
    "Courtyard, following by the hour": "w.following_workbench(lk.datasets.courtyard())",
    "House, locating by the hour": "w.localization_workbench(lk.datasets.house())",
}
PRESSES = 11  # each to a value that has not been shown before

# From a key press on the slider until the first new picture has loaded, and until the last has.
ONE_PRESS = """(handle) => new Promise(resolve => {
    const output = handle.closest('.jp-OutputArea'), began = performance.now(), loads = [];
    const note = () => loads.push(performance.now() - began);
    output.addEventListener('load', note, true);
    handle.dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowRight', bubbles: true}));
    const watch = setInterval(() => {
        const quiet = performance.now() - began - loads.at(-1) > 200;
        if (quiet && !output.textContent.includes('so far')) {
            clearInterval(watch);
            output.removeEventListener('load', note, true);
            resolve([loads[0], loads.at(-1)]);
        }
    }, 100);
})"""


def press(cell, label):
    """Move a cell's slider, and time its pictures."""
    cell.locator("img").scroll_into_view_if_needed()
    handle = cell.locator(f".widget-slider:has-text('{label}') .noUi-handle")
    firsts_ms, lasts_ms = zip(*(handle.evaluate(ONE_PRESS) for _ in range(PRESSES)), strict=True)
    return median(firsts_ms), median(lasts_ms)


def tables():
    for name in "seville", "scans":
        lk.datasets.fetch(name)  # say now if it is missing, and not from inside the browser
    os.environ.pop("MPLBACKEND", None)  # `interact` needs Jupyter's own
    figures = pd.DataFrame(columns=["First, ms", "Last, ms"])
    with tempfile.TemporaryDirectory() as folder, Lab(Path(folder)) as lab:
        lab.run_cells("latency.ipynb", [SETUP, *(source for source, _ in CASES.values())])
        for k, (name, (_, label)) in enumerate(CASES.items(), start=1):
            figures.loc[name] = press(lab.page.locator(".jp-CodeCell").nth(k), label)
        peak_kb = int(lab.ask("__import__('resource').getrusage(0).ru_maxrss"))
        for k, (name, source) in enumerate(SCANS.items()):
            lab.run_cells(f"scan-{k}.ipynb", [SETUP, source])
            figures.loc[name] = press(lab.page.locator(".jp-CodeCell").nth(1), "Time of day")
    first_ms = figures["First, ms"]
    ratios = {
        name: first_ms[f"{name}, `interact`"] / first_ms[name] for name in ("Arena", "Hallway")
    }
    figures["`interact` ÷ first"] = pd.Series(ratios)
    yield Table("How soon does a picture follow its slider?", figures, [0, 0, 1], "Panel")
    print(f"With all but the scans open, the kernel peaked at {peak_kb // 1000} MB.")


if __name__ == "__main__":
    main(tables())
