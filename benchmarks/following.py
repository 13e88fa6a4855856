"""What the default route model costs, beside the others: python benchmarks/following.py

Times are processor time, and the things compared take turns, so that other work affects all alike.
"""

import time
from functools import partial

import numpy as np
import pandas as pd
from common import main, once

import labkit as lk
from labkit.io.models import model_bytes
from labkit_course.results.table import Table

STEP_M = 0.1
cpu_seconds = partial(once, clock=time.process_time)


def steps(rig, route, model, pixels, conditions):
    """Walk just beside the route, timing each step and a scan of the same view."""
    agent, path = lk.agents.RouteFollower(model, step_m=STEP_M), lk.geometry.Polyline(route)
    camera, times_ms = lk.ChangedRig(rig, conditions), []
    for along_m in np.arange(0.03, path.length_m - 0.3, STEP_M):
        pose = path.pose_at(along_m, STEP_M).moved(left_m=0.02)
        camera.move_to(pose)
        view = camera.grab()
        step_s = cpu_seconds(agent.act, view, pose)
        times_ms.append([1e3 * step_s, 1e3 * cpu_seconds(lk.scan, pixels, view)])
    step_ms, scan_ms = np.mean(times_ms[1:], axis=0)
    return {"A step, ms": step_ms, "Ratio": step_ms / scan_ms, "The first step, ms": times_ms[0][0]}


def tables():
    world = lk.datasets.seville()
    rig, route = lk.SimulatedRig(world), world.routes["Ant1_Route2"]
    one_pass = lk.capture_route(rig, route, STEP_M)
    others = [lk.capture_route(rig, each, STEP_M) for each in list(world.routes.values())[20:44]]

    # The yardstick is the quickest perfect memory: plain greys, and the best score wins.
    pixels = lk.train(one_pass, "perfect-memory", eye=lk.Eye(normalise=False), softness=0)
    models, rows = {"One route": lk.train(one_pass), "25 routes": lk.train([one_pass, *others])}, {}
    for memory, model in models.items():
        steps(rig, route, model, pixels, lk.Conditions())  # compiles, and fills the caches
        for name in "clear", "hidden", "all":
            rows[memory, name] = steps(rig, route, model, pixels, lk.experiments.CONDITIONS[name])
    yield Table("What does a step cost?", pd.DataFrame(rows).T, [1, 1, 0], "Memory, condition")

    recordings = {"one pass": one_pass, "corridor": lk.capture_route(rig, route, STEP_M, 0.2)}
    length_m, rows = lk.geometry.Polyline(route).length_m, {}
    for method in "sector-memory", "boost":
        for capture, recording in recordings.items():
            size_kb = model_bytes(lk.train(recording, method)) / 1e3
            taken_s = np.median([cpu_seconds(lk.train, recording, method) for _ in range(3)])
            rows[method, capture] = {"Seconds": taken_s, "kB a metre": size_kb / length_m}
    yield Table("What does teaching cost?", pd.DataFrame(rows).T, [2, 0])


if __name__ == "__main__":
    main(tables())
