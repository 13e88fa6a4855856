"""The trials behind the tables of localization results, each pooled over several seeds.

A calibration error needs hundreds of answers, so answers are pooled first and scored afterwards.
"""

from typing import Any

import numpy as np

from labkit import datasets
from labkit.experiments.place_queries import QueryResult, sight_all, track_walk
from labkit.experiments.place_scores import scores
from labkit.experiments.scenes import named_scene, route_scene
from labkit.geometry import unit_vectors
from labkit.worlds.conditions import Conditions

_WAIT, _BACK_UP = 5, 15  # frames


def pooled_trial(
    scene: str, method: str, seeds: int, gait: str, **settings: Any
) -> dict[str, float]:
    """The scores of a walk through the queries. `method` may also be "tracker"."""
    results: list[QueryResult] = []
    for seed in range(seeds):
        made = named_scene(scene, seed)
        order = walking_order(len(made.queries), gait, seed)
        if method == "tracker":
            results += track_walk(made, "robust", seed, order=order, **settings)
        else:
            results += sight_all(made, method, seed, order=order, **settings)
    return scores(results)


def walking_order(frames: int, gait: str, seed: int) -> list[int]:
    """The frames of a drive, as they would come at another gait."""
    forward, third = list(range(frames)), frames // 3
    orders: dict[str, list[int]] = {
        "as driven": forward,
        "8 times as fast": forward[seed % 8 :: 8],
        "stop and go": np.repeat(forward[seed % _WAIT :: _WAIT], _WAIT).tolist(),
        "backing up": forward[: third + _BACK_UP] + forward[third + _BACK_UP :: -1],
    }
    return orders[gait]


def tilt_trial(method: str, tilt_deg: float, seeds: int) -> dict[str, float]:
    """The scores along the first route of each of `seeds` ants, each leaning its own way."""
    world = datasets.seville()
    results: list[QueryResult] = []
    for seed in range(seeds):
        pitch_deg, roll_deg = tilt_deg * unit_vectors(np.random.default_rng(seed).uniform(0, 360))
        leaning = Conditions(pitch_deg=pitch_deg, roll_deg=roll_deg)
        scene = route_scene(world, f"Ant{seed + 1}_Route1", seed, conditions=leaning)
        results += sight_all(scene, method, seed, rotation_deg=0)
    return scores(results)
