"""Query time on large maps: python benchmarks/localization.py

The places lie on a 7 cm grid in Seville's field site, and the queries between them. Every time is
processor time, so set OPENBLAS_NUM_THREADS=1 to read it as the time on one core.
"""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
from common import main

import labkit as lk
from labkit.io.models import model_bytes
from labkit.panorama import resize
from labkit_course.results.table import Table

SPACING_M, QUERIES = 0.07, 40
SHAPE, PIXEL_SHAPE = (36, 120), (24, 120)
MOST_PLACES_TO_SEARCH = 4000  # beyond this the exhaustive search takes minutes


def scene_of(world, places):
    side = int(np.ceil(np.sqrt(places)))
    grid_m = SPACING_M * np.column_stack(np.divmod(np.arange(places), side))
    stored = np.column_stack([grid_m + 5 - grid_m.mean(axis=0), np.zeros(places)])
    rng = np.random.default_rng(0)
    shifts = rng.uniform(-1, 1, (QUERIES, 3)) * [SPACING_M / 2, SPACING_M / 2, 180]
    queries = rng.choice(stored, QUERIES) + shifts

    def record(poses):
        views = [resize(world.view(lk.Pose(*pose)), SHAPE) for pose in poses]
        return lk.Recording(views, poses, elevation_deg=world.elevation_deg)

    return lk.experiments.Scene(record(stored), record(queries), tolerance_m=1.5 * SPACING_M)


class OneProduct:
    """The exhaustive pixel match at 120 turns, as one matrix product."""

    def __init__(self, recording):
        self.views = np.stack([resize(view, PIXEL_SHAPE).ravel() for view in recording.panoramas])
        self.half_squares = (self.views**2).sum(axis=1) / 2

    def locate(self, panorama):
        image = resize(panorama, PIXEL_SHAPE)
        turned = np.stack([np.roll(image, k, axis=1).ravel() for k in range(PIXEL_SHAPE[1])])
        place = int(((self.views @ turned.T).max(axis=1) - self.half_squares).argmax())
        return lk.Belief(place, np.eye(1, len(self.views), place)[0], 0.0, None, known=True)


def measure(scene, atlas, occlusion):
    """The mean time of a query in milliseconds, the share of right answers, and the answers."""
    views = [
        lk.corrupt.occlude(view, occlusion, seed=k)
        for k, view in enumerate(scene.queries.panoramas)
    ]
    atlas.locate(views[0])
    began = time.process_time()
    places = np.array([atlas.locate(view).place for view in views])
    time_ms = 1e3 * (time.process_time() - began) / len(views)
    right = np.mean([scene.right_places(k)[place] for k, place in enumerate(places)])
    return time_ms, right, places


def tables(sizes=(4000, 20_000)):
    world, queries, costs = lk.datasets.seville(), {}, {}
    for places in sizes:
        scene, began = scene_of(world, places), time.process_time()
        atlas = lk.build_map(scene.stored, tolerance_m=scene.tolerance_m)
        build_s, size_kb = time.process_time() - began, model_bytes(atlas) / 1e3
        costs[places] = {"Seconds": build_s, "kB a place": size_kb / places}
        pixels = OneProduct(scene.stored)
        exhaustive = replace(atlas, shortlist=None)
        for occlusion in 0.0, 0.5, 0.8:
            pixels_ms, pixels_right, _ = measure(scene, pixels, occlusion)
            time_ms, right, answers = measure(scene, atlas, occlusion)
            row = {"Time, ms": time_ms, "Ratio to pixels": time_ms / pixels_ms}
            row |= {"Right": right, "Right, pixels": pixels_right}
            if places <= MOST_PLACES_TO_SEARCH:
                _, row["Right, exhaustive"], its_answers = measure(scene, exhaustive, occlusion)
                row["The same answer"] = np.mean(answers == its_answers)
            queries[f"{places}, {occlusion:.0%}"] = row
    figures = pd.DataFrame(queries).T
    yield Table("How fast is a large map?", figures, [0, 2, 2, 2, 2, 2], "Places, hidden")
    yield Table("What does building it cost?", pd.DataFrame(costs).T, 0, "Places")


if __name__ == "__main__":
    main(tables())
