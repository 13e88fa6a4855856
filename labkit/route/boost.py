"""AdaBoost on any table of numbers. The algorithm itself is written out in `route/paper.py`."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_count
from labkit.route._stump_kernels import fast_stump_search
from labkit.route.features import as_feature_table
from labkit.route.paper import ROUNDS, Round, Stumps, adaboost, boosting_round

__all__ = ["Stumps", "boosting_round", "fit"]


def fit(
    features: ArrayLike,
    labels: ArrayLike,
    rounds: int = ROUNDS,
    *,
    tried: int | None = None,
    seed: int = 0,
    weights: ArrayLike | None = None,
    update: Round = boosting_round,
) -> Stumps:
    """Train a classifier by discrete AdaBoost, with decision stumps as its weak learners.

    Parameters
    ----------
    features : array of shape (examples, features)
    labels : array of shape (examples,)
        +1 or -1.
    rounds : int
        How many stumps to choose. Boosting ends early at a stump that makes no mistake.
    tried : int, optional
        Search only so many random features in each round. By default all are searched.
    seed : int
        Chooses the features that are tried.
    weights : array of shape (examples,), optional
        How much each example counts at the start. By default all count the same.
    update : callable
        Your own version of `boosting_round`.

    Returns
    -------
    Stumps
        Its `margin(features)` is positive for the class +1.

    References
    ----------
    Baddeley, Graham, Philippides and Husbands, "Route Learning Through Classification",
    section 2.1, after Freund and Schapire (1995).

    Examples
    --------
    No single threshold picks out the middle value, but three stumps together do.

    >>> import labkit as lk
    >>> features = [[1], [2], [3]]
    >>> stumps = lk.boost.fit(features, labels=[-1, 1, -1], rounds=3)
    >>> (stumps.margin(features) > 0).tolist()
    [False, True, False]
    """
    values = as_feature_table(features)
    examples = len(values)
    classes = np.asarray(labels)
    if classes.shape != (examples,):
        raise InputError(f"labels needs shape ({examples},), one per example, not {classes.shape}.")
    if set(classes.tolist()) != {-1, 1}:
        raise InputError("labels must all be +1 or -1, with both classes present.")
    given = np.ones(examples) if weights is None else np.asarray(weights, dtype=np.float64)
    if given.shape != (examples,) or not np.all((given > 0) & np.isfinite(given)):
        raise InputError(f"weights must be {examples} positive numbers, one per example.")
    if tried is not None:
        check_count("tried", tried, 1)

    classes, first_weights = classes.astype(np.float64), given / given.sum()
    with fast_stump_search(values, classes, tried, seed) as weak_learner:
        return adaboost(values, classes, first_weights, weak_learner, rounds, update)
