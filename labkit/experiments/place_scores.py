"""The usual scores of visual place recognition, from a list of sightings."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from labkit.errors import InputError, check_choice
from labkit.experiments.scenes import Scene, simulated_scene, woodland_scene
from labkit.experiments.sightings import MapMethod, Sighting, sight_all
from labkit.geometry import Floats, Ints, wrap_deg
from labkit.panorama import resize, turn, turn_between
from labkit.place.topology import NEAR_M
from labkit.worlds import hallway


def scores(sightings: Sequence[Sighting]) -> dict[str, float]:
    """An answer is right within 0.5 m. Recall@n counts a right place among the n likeliest."""
    precision, recall = precision_recall(sightings)
    ranked = [
        each.gaps_m[np.argsort(-each.belief.probabilities, kind="stable")] for each in sightings
    ]
    bins = reliability(sightings)
    return {
        "right": float(np.mean([each.right for each in sightings])),
        **{
            f"recall@{n}": float(np.mean([(r[:n] <= NEAR_M).any() for r in ranked]))
            for n in (1, 5, 10)
        },
        "area": float(np.diff(recall, prepend=0) @ precision),
        "recall at full precision": float(recall[precision == 1].max(initial=0)),
        "calibration error": float(np.average(abs(bins.right - bins.confidence), weights=bins.n)),
        "known": float(np.mean([each.belief.known for each in sightings])),
    }


def precision_recall(sightings: Sequence[Sighting]) -> tuple[Floats, Floats]:
    """Accept answers from the most confident down. Recall is over the queries on the map."""
    confidence, right = _marks(sightings)
    order = np.argsort(-confidence, kind="stable")
    last_of_ties = np.diff(confidence[order], append=-1) != 0
    hits, accepted = right[order].cumsum()[last_of_ties], np.flatnonzero(last_of_ties) + 1
    on_map = sum(bool((each.gaps_m <= NEAR_M).any()) for each in sightings)
    return hits / accepted, hits / max(on_map, 1)


def reliability(sightings: Sequence[Sighting], bins: int = 10) -> pd.DataFrame:
    """For each band of confidence: its mean, the share of right answers, and their number."""
    confidence, right = _marks(sightings)
    bands = np.minimum((confidence * bins).astype(int), bins - 1)
    grouped = pd.DataFrame({"confidence": confidence, "right": right}).groupby(bands)
    return grouped.mean().assign(n=grouped.size())


def confusion(sightings: Sequence[Sighting]) -> Ints:
    """Counts (nearest place to the truth, place answered)."""
    _marks(sightings)
    counts = np.zeros((len(sightings[0].scene.stored),) * 2, dtype=np.int64)
    for each in sightings:
        counts[np.nanargmin(each.gaps_m), each.belief.place] += 1
    return counts


def mask_agreement(sighting: Sighting) -> float:
    """The share of columns rightly called hidden or clear."""
    return float(np.mean(sighting.belief.occluded == (sighting.hidden.mean(axis=0) > 0.5)))


def rotation_error_deg(sighting: Sighting, rotation_deg: float) -> float:
    """Against the best pixel match of the clean query, so turned, to the place answered."""
    stored = sighting.scene.stored.panoramas[sighting.belief.place]
    clean = turn(sighting.scene.queries.panoramas[sighting.query], rotation_deg)
    shape = len(stored), 360
    matched_deg = turn_between(resize(stored, shape), resize(clean, shape))
    return abs(wrap_deg(sighting.belief.rotation_deg - matched_deg))


def place_trial(
    scene: str | Scene = "hallway", method: MapMethod = "robust", seed: int = 0, **settings: Any
) -> dict[str, float]:
    """For `sweep`: the scores of `sight_all`. A scene given by name is made from the seed."""
    return scores(sight_all(named_scene(scene, seed), method, seed, **settings))


def named_scene(scene: str | Scene, seed: int) -> Scene:
    if isinstance(scene, Scene):
        return scene
    check_choice("scene", scene, ("hallway", "woodland"))
    return _scene(scene, seed)


@lru_cache(maxsize=4)
def _scene(name: str, seed: int) -> Scene:
    return woodland_scene(seed) if name == "woodland" else simulated_scene(hallway(seed), seed)


def _marks(sightings: Sequence[Sighting]) -> tuple[Floats, Floats]:
    if not sightings or any(np.isnan(each.error_m) for each in sightings):
        raise InputError("Scores need at least one query, and positions for queries and places.")
    beliefs = [each.belief for each in sightings]
    confidence = [
        b.probabilities[b.place] if b.confidence is None else b.confidence for b in beliefs
    ]
    return np.array(confidence), np.array([each.right for each in sightings], dtype=float)
