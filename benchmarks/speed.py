"""labkit beside other libraries, in one run on all cores: python benchmarks/speed.py"""

import subprocess
import sys
import tempfile
from functools import partial

import cv2
import numpy as np
from common import cold, once, seconds
from lightgbm import LGBMClassifier
from sklearn.ensemble import AdaBoostClassifier

import labkit as lk
from labkit.place.mapping import METHODS
from labkit.route.haar import HaarPool
from labkit.route.sampling import sample


def boosting(walk):
    examples = sample(walk[:57], lk.Sampling(), lk.Eye(36, 7))
    x, y = np.ascontiguousarray(HaarPool.random((7, 36)).values(examples.views)), examples.labels
    assert x.shape == (171, 10_000)
    assert len(lk.boost.fit(x, y, rounds=100)) == 100
    ours = seconds(lambda: lk.boost.fit(x, y, rounds=100), 15)
    stumps = LGBMClassifier(n_estimators=100, num_leaves=2, min_child_samples=1, verbose=-1)
    light = seconds(lambda: stumps.fit(x, y), 3)
    scikit = once(lambda: AdaBoostClassifier(n_estimators=100).fit(x, y))
    print(f"boost.fit, 171 x 10,000, 100 rounds: {1e3 * ours:.0f} ms")
    print(f"  LightGBM stumps {light:.2f} s: {light / ours:.1f} times as long")
    print(f"  scikit-learn AdaBoost {scikit:.1f} s: {scikit / ours:.0f} times as long")


def perfect_memory():
    views = np.random.default_rng(0).integers(256, size=(500, 25, 90), dtype=np.uint8)
    memory = lk.train(lk.Recording(views), "perfect-memory", eye=lk.Eye(90, 25, normalise=False))
    query, offsets_deg = views[7], np.arange(90) * 4.0

    def opencv():
        turned = (np.roll(query, k, axis=1) for k in range(90))
        return [min(cv2.norm(each, view, cv2.NORM_L2SQR) for view in views) for each in turned]

    expected = -np.array(opencv()) / 255**2 / query.size
    assert np.allclose(memory.scores(query, offsets_deg), expected, atol=1e-4)
    ours, theirs = seconds(lambda: memory.scores(query, offsets_deg), 30), seconds(opencv)
    print(f"perfect memory, 500 views, 90 turns: {1e3 * ours:.1f} ms")
    print(f"  OpenCV loop {1e3 * theirs:.0f} ms: {theirs / ours:.1f} times as long")


def everyday(arena, walk):
    seville = lk.datasets.seville()
    for world, pose in (arena, lk.Pose(1.5, 1)), (seville, lk.Pose(6, 5)):
        print(f"render {world.name}: {1e3 * seconds(partial(world.view, pose), 50):.2f} ms")
    corridor = lk.capture_route(lk.SimulatedRig(seville), seville.routes["Ant1_Route1"], 0.1, 0.2)
    print(
        f"train the default on a Seville corridor: {seconds(lambda: lk.train(corridor), 3):.2f} s"
    )
    for method in "boost", "paper":
        scan = partial(lk.scan, lk.train(walk, method), walk.panoramas[9])
        print(f"scan, {method}: {1e3 * seconds(scan, 50):.2f} ms")
    scene = lk.experiments.woodland_scene()
    for method in METHODS:
        locate = partial(lk.build_map(scene.stored, method).locate, scene.queries.panoramas[50])
        print(f"locate among 41 places, {method}: {1e3 * seconds(locate, 100):.1f} ms")


def compiling():
    command = [sys.executable, "-c", "from labkit import doctor; doctor.compile_kernels()"]
    with tempfile.TemporaryDirectory() as cache:
        first, later = (once(lambda: subprocess.check_call(command, env=cold(cache))) for _ in "12")
    print(f"compiling every kernel, once: {first - later:.1f} s")


if __name__ == "__main__":
    arena = lk.worlds.arena()
    walk = lk.capture_route(lk.SimulatedRig(arena), arena.routes["main"])
    boosting(walk)
    perfect_memory()
    everyday(arena, walk)
    compiling()
