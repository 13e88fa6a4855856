"""Time and peak memory as inputs grow, each in a fresh process: python benchmarks/scaling.py"""

import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from common import once

import labkit as lk

HD_PX = (1920, 1080)


def views(count):
    world = lk.worlds.arena()
    places = np.random.default_rng(0).uniform([0, 0], [3, 2], (count, 2))
    return lk.capture_grid(lk.SimulatedRig(world), places)


def show(task, took_s):
    units_per_mb = 1e6 if sys.platform == "darwin" else 1e3
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / units_per_mb
    print(f"{task}: {took_s:.2f} s, {peak_mb:.0f} MB", flush=True)


def learning(learn, method, count):
    recording = views(count)
    learn(recording[:3], method)  # compiles
    show(f"{learn.__name__}, {method}, {count} views", once(learn, recording, method))


def video(count):
    import cv2  # here, so that it adds nothing to the other cases' memory

    ring = lk.optics.MirrorRing(frame_px=HD_PX, centre_px=(960, 540), inner_px=200, outer_px=530)
    frame = np.dstack([np.uint8(255 * ring.wrap(views(1).panoramas[0]))] * 3)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "film.mp4"
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 30, HD_PX)
        for _ in range(count):
            writer.write(frame)
        writer.release()
        show(f"load_recording, {count} frames of HD video", once(lk.load_recording, path, ring))


CASES = [
    *((learning, lk.train, method, count) for method in ("paper", "boost") for count in (57, 570)),
    *((learning, lk.build_map, "paper", count) for count in (41, 410)),
    *((learning, lk.build_map, "robust", count) for count in (41, 410, 4000)),
    (video, 18_000),
]

if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for case in CASES:
            fresh.submit(*case).result()
