"""What the scans cost to render and to load: python benchmarks/worlds.py"""

import time
from unittest.mock import patch

import nbformat
import numba
import numpy as np
import pandas as pd
from common import main, once
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from nbclient import NotebookClient

import labkit as lk
from labkit_course.results.table import Table

PEAK_MB = "print(int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1e3)"


def two_sets_of_rays(scene, world, pose):
    """Embree's own work for a view: a ray for each pixel, and one to the sun from each hit."""
    rows, columns = world.shape
    up = np.radians(lk.panorama.elevations_deg(rows, world.elevation_deg))[:, None]
    left = np.radians(pose.heading_deg + lk.panorama.azimuths_deg(columns))
    parts = np.cos(up) * np.cos(left), np.cos(up) * np.sin(left), np.sin(up) + 0 * left
    rays = np.dstack(parts).reshape(-1, 3).astype(np.float32)
    eyes = np.tile(np.float32([*pose.xy_m, world.eye_height_m]), (len(rays), 1))
    met = scene.run(eyes, rays, output=True)
    hit = met["primID"] >= 0
    points = eyes[hit] + rays[hit] * met["tfar"][hit, None] + np.float32([0, 0, 0.03])
    to_sun = np.tile(world.daylight.to_sun, (len(points), 1))
    return lambda: (scene.run(eyes, rays), scene.run(points, to_sun, query="OCCLUDED"))


def rendering(world, threads):
    """The two take turns, at places all over the world, so that other work affects both alike."""
    scene, times_s = EmbreeScene(), []
    TriangleMesh(scene, world.mesh.triangles.astype(np.float32))
    with patch.object(numba.config, "NUMBA_NUM_THREADS", threads):
        for x_m, y_m in world.places:
            pose = lk.Pose(x_m, y_m)
            times_s.append([once(world.view, pose), once(two_sets_of_rays(scene, world, pose))])
    ours_ms, theirs_ms = 1e3 * np.median(times_s, axis=0)
    return {"labkit, ms": ours_ms, "embreex, ms": theirs_ms, "Ratio": ours_ms / theirs_ms}


def opening(code):
    """Start a kernel, and run one cell in it."""
    cells = [nbformat.v4.new_code_cell(each) for each in (f"import labkit as lk\n{code}", PEAK_MB)]
    began_s = time.perf_counter()
    NotebookClient(nbformat.v4.new_notebook(cells=cells)).execute()
    return {"Seconds": time.perf_counter() - began_s, "MB": float(cells[1].outputs[0].text)}


def tables():
    rows = {}
    for load in lk.datasets.courtyard, lk.datasets.house:
        world = load().in_daylight(sun_deg=40, sun_height_deg=35)
        rows[world.name, "two threads"] = rendering(world, 2)
        rows[world.name, "one thread"] = rendering(world, 1)
    yield Table("What does a lit view cost?", pd.DataFrame(rows).T, [1, 1, 2], "World")

    rows = {}
    for world in "worlds.arena()", "datasets.house()", "datasets.courtyard()":
        workbench = opening(f"lk.widgets.following_workbench(lk.{world}, daylight='noon')")
        picture = opening(f"lk.plots.panorama(lk.{world}.view(lk.Pose(4, -3)))")
        rows[f"`{world}`"] = [*picture.values(), *workbench.values()]
    columns = ["A view, s", "A view, MB", "The workbench, s", "The workbench, MB"]
    figures = pd.DataFrame.from_dict(rows, orient="index", columns=columns)
    yield Table("How soon does a notebook show a scan?", figures, [1, 0, 1, 0], "World")


if __name__ == "__main__":
    main(tables())
