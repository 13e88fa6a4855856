"""labkit beside other libraries, in one run on all cores: python benchmarks/speed.py"""

import os
import subprocess
import sys
import tempfile
from functools import partial

import cv2
import numpy as np
import pandas as pd
from common import main, once, typical_ms
from lightgbm import LGBMClassifier
from sklearn.ensemble import AdaBoostClassifier

import labkit as lk
from labkit.route.haar import HaarPool
from labkit.route.sampling import sample
from labkit_course.results.table import Table

# Each task yields its name, labkit's time in milliseconds, and that of its rival if it has one.


def boosting(walk):
    examples = sample(walk[:57], lk.Sampling(), lk.Eye(36, 7))
    x, y = np.ascontiguousarray(HaarPool.random((7, 36)).values(examples.views)), examples.labels
    assert x.shape == (171, 10_000)
    assert len(lk.boost.fit(x, y, rounds=100)) == 100
    ours_ms = typical_ms(lambda: lk.boost.fit(x, y, rounds=100), 15)
    stumps = LGBMClassifier(n_estimators=100, num_leaves=2, min_child_samples=1, verbose=-1)
    yield "Boosting, beside LightGBM's stumps", ours_ms, typical_ms(lambda: stumps.fit(x, y), 3)
    scikit_ms = 1e3 * once(AdaBoostClassifier(n_estimators=100).fit, x, y)
    yield "Boosting, beside scikit-learn's AdaBoost", ours_ms, scikit_ms


def perfect_memory():
    views = np.random.default_rng(0).integers(256, size=(500, 25, 90), dtype=np.uint8)
    memory = lk.train(lk.Recording(views), "perfect-memory", eye=lk.Eye(90, 25, normalise=False))
    query, offsets_deg = views[7], np.arange(90) * 4.0

    def opencv():
        turned = (np.roll(query, k, axis=1) for k in range(90))
        return [min(cv2.norm(each, view, cv2.NORM_L2SQR) for view in views) for each in turned]

    expected = -np.array(opencv()) / 255**2 / query.size
    assert np.allclose(memory.scores(query, offsets_deg), expected, atol=1e-4)
    ours_ms = typical_ms(lambda: memory.scores(query, offsets_deg), 30)
    yield "Perfect memory, beside a loop over OpenCV", ours_ms, typical_ms(opencv)


def everyday(arena, walk):
    scene = lk.experiments.woodland_scene()
    atlas, view = lk.build_map(scene.stored), walk.panoramas[9]
    tasks = {
        "Rendering the arena": partial(arena.view, lk.Pose(1.5, 1)),
        "Rendering Seville": partial(lk.datasets.seville().view, lk.Pose(6, 5)),
        "A scan by `paper`": partial(lk.scan, lk.train(walk, "paper"), view),
        "A scan by `boost`": partial(lk.scan, lk.train(walk, "boost"), view),
        "Locating among 41 places": partial(atlas.locate, scene.queries.panoramas[50]),
    }
    for name, work in tasks.items():
        yield name, typical_ms(work, 50), np.nan


def compiling():
    command = [sys.executable, "-c", "from labkit import doctor; doctor.compile_kernels()"]
    with tempfile.TemporaryDirectory() as cache:
        run = partial(subprocess.check_call, command, env={**os.environ, "NUMBA_CACHE_DIR": cache})
        first_s, later_s = once(run), once(run)
    yield "Compiling every kernel, once", 1e3 * (first_s - later_s), np.nan


def tables():
    arena = lk.worlds.arena()
    walk = lk.capture_route(lk.SimulatedRig(arena), arena.routes["main"])
    tasks = *boosting(walk), *perfect_memory(), *everyday(arena, walk), *compiling()
    rows = {name: {"labkit, ms": ours, "Ratio": theirs / ours} for name, ours, theirs in tasks}
    yield Table("How fast are the parts?", pd.DataFrame(rows).T, [1, 0], "Task")


if __name__ == "__main__":
    main(tables())
