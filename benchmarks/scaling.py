"""Time and peak memory as inputs grow, each in a fresh process: python benchmarks/scaling.py"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import once, peak_mb, seconds

import labkit as lk


def views(count):
    world = lk.worlds.arena()
    places = np.random.default_rng(0).uniform([0, 0], [3, 2], (count, 2))
    return lk.capture_grid(lk.SimulatedRig(world), places)


def train(method, count):
    recording = views(count)
    lk.train(recording[:3], method)
    return f"{once(lambda: lk.train(recording, method)):.2f} s"


def locate(method, count):
    recording, maps = views(count), []
    lk.build_map(recording[:3], method)
    build_s = once(lambda: maps.append(lk.build_map(recording, method)))
    query_s = seconds(lambda: maps[0].locate(recording.panoramas[1]))
    return f"build {build_s:.1f} s, query {1e3 * query_s:.1f} ms"


def video(_, count):
    import cv2

    ring = lk.optics.MirrorRing(
        frame_px=(1920, 1080), centre_px=(960, 540), inner_px=200, outer_px=530
    )
    frame = np.dstack([np.uint8(255 * ring.wrap(views(1).panoramas[0]))] * 3)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "film.mp4"
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 30, (1920, 1080))
        for _ in range(count):
            writer.write(frame)
        writer.release()
        return f"{once(lambda: lk.load_recording(path, ring)):.0f} s"


CASES = [
    *(("train", method, count) for method in ("paper", "boost") for count in (57, 570)),
    *(("locate", "paper", count) for count in (41, 410)),
    *(("locate", "robust", count) for count in (41, 410, 4000)),
    ("video", "HD", 18_000),
]

if __name__ == "__main__":
    if sys.argv[1:]:
        job, method, count = sys.argv[1:]
        print(
            f"{job} {method}, {count} views: {globals()[job](method, int(count))}, "
            f"{peak_mb():.0f} MB"
        )
    else:
        for case in CASES:
            subprocess.check_call([sys.executable, __file__, *map(str, case)])
