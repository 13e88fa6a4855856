"""The usual scores of visual place recognition, from a list of answered queries."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from labkit.errors import InputError
from labkit.experiments.place_queries import MapMethod, QueryResult, sight_all
from labkit.experiments.scenes import Scene, named_scene
from labkit.geometry import Floats, Ints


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
    scene: str | Scene = "hallway", method: MapMethod = "robust", seed: int = 0, **settings: Any
) -> dict[str, float]:
    """Score a localizer on every query of a scene, as a trial for `sweep`.

    Parameters
    ----------
    scene : str or Scene
        "hallway" or "woodland", made from the seed; "half hallway" or "half woodland", with only
        the first half mapped; or "campus A", "campus 4", "campus D" or "campus 9", named for the
        drive that gives the queries. "campus" is the first of those.
    method : str, class, function or map
        As for `lk.build_map`; or a finished map.
    seed : int
        The seed of the scene, the turns, the occluders and the method.
    **settings
        The other arguments of `sight`, such as `occlusion` or `conditions`.

    Returns
    -------
    dict
        The `scores`.
    """
    return scores(sight_all(named_scene(scene, seed), method, seed, **settings))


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
