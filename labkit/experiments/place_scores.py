"""The usual scores of visual place recognition, and the trials that give them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from labkit.adapters import AnyMap
from labkit.corrupt import add_noise
from labkit.devices.conditions import SEEDS, Conditions
from labkit.errors import InputError
from labkit.experiments.place_queries import MapMethod, QueryResult, map_of, sight_all, spoil
from labkit.experiments.scenes import Scene, named_scene
from labkit.experiments.sites import Place
from labkit.geometry import Floats, Ints, wrap_deg

_SECTOR_STEP_DEG = 10


def scores(sightings: Sequence[QueryResult]) -> dict[str, float]:
    """Mark a list of answers. Queries that the scene cannot mark are left out.

    Parameters
    ----------
    sightings : list of QueryResult
        From `sight_all` or `track_walk`.

    Returns
    -------
    dict
        Over the queries on the map: "right"; "recall@1", "recall@5" and "recall@10", a right place
        among so many of the likeliest; "chance", what guessing would get right; and "known".
        Over all queries: "area", the average precision; "recall at full precision"; "calibration
        error", the mean gap between confidence and the share right, in ten bins; and "right when
        known". If any query is off the map: "refused", the share of those not called known.
        A share of no queries is NaN.
    """
    marked = _marked(sightings)
    on_map = [each for each in marked if each.on_map]
    ranks = np.array([_rank_of_first_right_place(each) for each in on_map])
    precision, recall = precision_recall(marked)
    bins = reliability(marked)
    result = {
        "right": _share([each.right for each in on_map]),
        **{f"recall@{n}": _share(ranks < n) for n in (1, 5, 10)},
        "area": float(np.diff(recall, prepend=0) @ precision),
        "recall at full precision": float(recall[precision == 1].max(initial=0)),
        "calibration error": float(np.average(abs(bins.right - bins.confidence), weights=bins.n)),
        "known": _share([each.belief.known for each in on_map]),
        "right when known": _share([each.right for each in marked if each.belief.known]),
        "chance": _share([_share(each.right_places) for each in on_map]),
    }
    if len(on_map) < len(marked):
        result["refused"] = _share([not each.belief.known for each in marked if not each.on_map])
    return result


def place_trial(
    scene: Scene | Place = "hallway", method: MapMethod = "robust", seed: int = 0, **settings: Any
) -> dict[str, float]:
    """Score a localizer on every query of a scene, as a trial for `sweep`.

    Parameters
    ----------
    scene : str, Scene, Recording, World or Rig
        See `named_scene`.
    method : str, class, function or map
        As for `lk.build_map`; or a finished map.
    seed : int
        The seed of the scene, the turns, the occluders and the method.
    **settings
        The other arguments of `sight_all`, such as `occlusion` or `conditions`.

    Returns
    -------
    dict
        The `scores`.
    """
    return scores(sight_all(scene, method, seed, **settings))


def precision_recall(results: Sequence[QueryResult]) -> tuple[Floats, Floats]:
    """Accept answers from the most confident down. Recall is over the queries on the map."""
    confidence, right = _confidence_and_rightness(results)
    order = np.argsort(-confidence, kind="stable")
    last_of_ties = np.diff(confidence[order], append=-1) != 0
    hits, accepted = right[order].cumsum()[last_of_ties], np.flatnonzero(last_of_ties) + 1
    on_map = sum(each.on_map for each in results)
    return hits / accepted, hits / max(on_map, 1)


def reliability(results: Sequence[QueryResult], bins: int = 10) -> pd.DataFrame:
    """For each band of confidence: its mean, the share of right answers, and their number."""
    confidence, right = _confidence_and_rightness(results)
    bands = np.minimum((confidence * bins).astype(int), bins - 1)
    grouped = pd.DataFrame({"confidence": confidence, "right": right}).groupby(bands)
    return grouped.mean().assign(n=grouped.size())


def confusion(results: Sequence[QueryResult]) -> Ints:
    """Counts (true place, place answered).

    The true place is the nearest one; with a table of matches, the middle one of those right.
    """
    marked = _marked(results)
    scene = marked[0].scene
    counts = np.zeros((len(scene.stored),) * 2, dtype=np.int64)
    for each in marked:
        if scene.matches is None:
            offsets_m = scene.stored.poses[:, :2] - scene.queries.poses[each.query, :2]
            counts[np.hypot(*offsets_m.T).argmin(), each.belief.place] += 1
        elif each.on_map:
            right = np.sort(np.atleast_1d(scene.matches[each.query]))
            counts[right[len(right) // 2], each.belief.place] += 1
    return counts


def _marked(results: Sequence[QueryResult]) -> list[QueryResult]:
    marked = [each for each in results if each.right_places is not None]
    if not marked:
        raise InputError(
            "Scores need at least one query, and positions for queries and places. Without "
            "positions, give a table of matching frames to matched_scene."
        )
    return marked


def _confidence_and_rightness(results: Sequence[QueryResult]) -> tuple[Floats, Floats]:
    marked = _marked(results)
    confidence = [_confidence(each) for each in marked]
    return np.array(confidence), np.array([each.right for each in marked], dtype=float)


def _confidence(result: QueryResult) -> float:
    belief = result.belief
    return belief.probabilities[belief.place] if belief.confidence is None else belief.confidence


def _rank_of_first_right_place(result: QueryResult) -> int:
    likeliest_first = np.argsort(-result.belief.probabilities, kind="stable")
    return int(np.asarray(result.right_places)[likeliest_first].argmax())


def _share(marks: ArrayLike | None) -> float:
    values = np.asarray(marks, dtype=float)
    return float(values.mean()) if values.size else np.nan


# The three experiments of Paletta, Frintrop and Hertzberg (§5), as trials for `sweep`.
#
# As in the paper, the queries are the stored views themselves, and only the very place is right.
# The method "paper" is a reconstruction.


def occlusion_trial(
    method: MapMethod, occlusion: float, scene: Scene | Place = "hallway", seed: int = 0
) -> dict[str, float]:
    """Experiment 1: locate stored views that are covered by pictures.

    Parameters
    ----------
    method : str, class, function or map
        As for `place_trial`. The paper compares "global" with "sector".
    occlusion : float
        The share of each view that is covered, from 0 to 1.
    scene : str, Scene, Recording, World or Rig
        As for `place_trial`. Only its stored views are used.
    seed : int
        The seed of the scene and the occluders.

    Returns
    -------
    dict
        "right", the share of views whose own place is answered.
    """
    itself = _against_itself(scene, seed)
    results = sight_all(itself, method, seed, occlusion=occlusion, rotation_deg=0)
    return {"right": float(np.mean([each.belief.place == each.query for each in results]))}


def noise_trial(
    sectors: int, ratio: float, scene: Scene | Place = "hallway", seed: int = 0
) -> dict[str, float]:
    """Experiment 2: locate stored views under Gaussian noise, by the published method.

    Parameters
    ----------
    sectors : int
        How many sectors to fuse. The paper compares one with two.
    ratio : float
        The variance of the noise in the eigenspace, as a multiple of the learnt variance.
    scene : str, Scene, Recording, World or Rig
        As for `place_trial`. Only its stored views are used.
    seed : int
        The seed of the scene and the noise.

    Returns
    -------
    dict
        "right", the share of views whose own place is answered.
    """
    itself, rng = _against_itself(scene, seed), np.random.default_rng(seed)
    atlas = map_of(itself, "paper", sectors=sectors)
    right = []
    for place, view in enumerate(itself.stored.panoramas):
        noisy = add_noise(view, atlas.pixel_noise(view, ratio), rng)
        right.append(atlas.locate(noisy).place == place)
    return {"right": float(np.mean(right))}


def rotation_trial(
    occlusion: float, method: MapMethod = "paper", scene: Scene | Place = "hallway", seed: int = 0
) -> dict[str, float]:
    """Experiment 3: recover the rotation of stored views that are turned at random and covered.

    Parameters
    ----------
    occlusion : float
        The share of each view that is covered, from 0 to 1.
    method : str, class, function or map
        As for `place_trial`.
    scene : str, Scene, Recording, World or Rig
        As for `place_trial`. Only its stored views are used.
    seed : int
        The seed of the scene, the turns and the occluders.

    Returns
    -------
    dict
        "recovered", the share of turns found to within a sector's step, 10°.
    """
    itself, rng = _against_itself(scene, seed), np.random.default_rng(seed)
    atlas, conditions = map_of(itself, method, seed), Conditions(occlusion=occlusion)
    errors_deg = []
    for query, turn_deg in enumerate(rng.uniform(-180, 180, len(itself.stored))):
        view, _ = spoil(itself, query, conditions, int(rng.integers(SEEDS)), turn_deg)
        errors_deg.append(abs(wrap_deg(AnyMap(atlas).locate(view).rotation_deg - turn_deg)))
    return {"recovered": float(np.mean(np.array(errors_deg) <= _SECTOR_STEP_DEG))}


def _against_itself(scene: Scene | Place, seed: int) -> Scene:
    stored = named_scene(scene, seed).stored
    return Scene(stored, stored)
