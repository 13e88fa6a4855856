"""Running a trial over every combination of settings, here or on a cluster."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labkit.errors import InputError, check_count
from labkit.experiments.checkpoints import Checkpoint, Scores
from labkit.experiments.labels import labels
from labkit.experiments.workers import run_jobs
from labkit.io.files import as_path
from labkit.progress import aside, track

Trial = Callable[..., Mapping[str, float]]
MAX_TRIALS = 1_000_000  # the table of trials is held in memory
_REPEATS = ("route", "seed")
_STATISTICS = ("score", "mean", "low", "high", "n")
_TAIL = 0.025  # the chance that the truth lies beyond each end of a 95% interval


@dataclass(frozen=True, eq=False)
class Sweep:
    """The result of `sweep`.

    Attributes
    ----------
    trials : pandas.DataFrame
        A row for each trial: the labels of its settings, and then its scores. A number, a word or
        None is its own label. A class, a function or a world goes by its name; a closure or a
        `functools.partial` adds the numbers that it holds; and anything else is shown as it prints,
        shortened. Values that would share a label get their positions: `arena #1`, `arena #2`.
    settings : tuple of str
        The names of the settings that were swept.
    """

    trials: pd.DataFrame
    settings: tuple[str, ...]

    def __repr__(self) -> str:
        return self.summary().to_string(index=False)

    def _repr_html_(self) -> str:
        return self.summary().to_html(index=False, float_format="{:.3g}".format)

    def summary(self, over: str | Iterable[str] = _REPEATS) -> pd.DataFrame:
        """Average each score over the repeats of each setting.

        Parameters
        ----------
        over : str or iterable of str
            The settings that are only repeats. By default they are "route" and "seed".

        Returns
        -------
        pandas.DataFrame
            A row for each `score` under each combination of the other settings, with its `mean`,
            the `low` and `high` ends of its 95% interval, and the number of trials, `n`. Runs on
            one route are not independent, so more seeds never stand in for more routes. With no
            repeats, the ends are NaN. A setting that shares one of those five names gets a suffix,
            as in `n_setting`.
        """
        named = {over} if isinstance(over, str) else set(over)
        repeats = [name for name in self.settings if name in named]
        by = [name for name in self.settings if name not in repeats]
        scores = [name for name in self.trials.columns if name not in self.settings]
        groups = self.trials.groupby(by, sort=False, dropna=False) if by else [((), self.trials)]
        rows = [
            (*key, score, *_mean_and_interval(trials, score, repeats), len(trials))
            for score in scores
            for key, trials in groups
        ]
        headers = [f"{name}_setting" if name in _STATISTICS else name for name in by]
        return pd.DataFrame(rows, columns=[*headers, *_STATISTICS])


def sweep(
    trial: Trial,
    *,
    workers: int = 1,
    executor: Executor | None = None,
    checkpoint: str | Path | None = None,
    **settings: Any,
) -> Sweep:
    """Run a trial for every combination of settings.

    Parameters
    ----------
    trial : callable
        It takes the settings by name, and returns a dict of scores, each a number. A score may not
        have the name of a swept setting. Every trial runs, even if two settings are equal.
    workers : int
        How many processes to use on this computer, each with one thread. They end when this one
        does, even if it is killed.
    executor : concurrent.futures.Executor, optional
        Where to run the trials instead, such as a dask cluster's `client.get_executor()`.
    checkpoint : str or Path, optional
        A file that keeps finished trials, so that an interrupted sweep resumes. One of them runs
        again for each value of each setting but `seed`. If any scores differently, all do. One
        file can serve several sweeps in turn, and one that is not a checkpoint is never written to.
    **settings
        A list, a range or a 1-D array is swept. Anything else is passed to every trial as it is.

    Returns
    -------
    Sweep
        Its `trials` has a row for each trial, and its `summary()` averages over routes and seeds.

    Examples
    --------
    >>> import labkit as lk
    >>> def trial(gain, seed):
    ...     return {"height": gain * seed}
    >>> result = lk.experiments.sweep(trial, gain=[1, 10], seed=range(3))
    >>> result.summary()["mean"].tolist()
    [1.0, 10.0]
    """
    check_count("workers", workers, 1, 1024)
    swept = {name: values for name, values in settings.items() if _is_swept(values)}
    if not 0 < prod(map(len, swept.values())) <= MAX_TRIALS:
        raise InputError(f"A sweep needs from 1 to {MAX_TRIALS:,} trials; is a list empty?")
    fixed = {name: value for name, value in settings.items() if name not in swept}
    cases = _combinations(swept)
    rows = _combinations({name: labels(values) for name, values in swept.items()})

    def run(numbers: Iterable[int]) -> Iterator[tuple[int, Scores]]:
        jobs = {number: partial(trial, **fixed, **cases[number]) for number in numbers}
        with closing(run_jobs(jobs, workers, executor)) as finished:
            for number, result in track(finished, "Sweeping", len(jobs)):
                yield number, _as_scores(result, swept)

    if checkpoint is None:
        scores = dict(run(range(len(cases))))
    else:
        choices = swept | {name: [value] for name, value in fixed.items()}
        saved = Checkpoint(as_path(checkpoint), trial, choices)
        scores = _still_true(saved, dict(run(saved.samples())), len(cases))
        for number, new in run(k for k in range(len(cases)) if k not in scores):
            scores[number] = new
            saved.add(number, new)
    table = pd.DataFrame([row | scores[number] for number, row in enumerate(rows)])
    return Sweep(table, tuple(swept))


def _is_swept(values: object) -> bool:
    return isinstance(values, list | range) or (isinstance(values, np.ndarray) and values.ndim == 1)


def _combinations(choices: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _still_true(saved: Checkpoint, again: dict[int, Scores], trials: int) -> dict[int, Scores]:
    """All the saved scores, if those that were run `again` agree; or else only the new ones."""
    scores = saved.finished()
    if not all(saved.agrees(number, new) for number, new in again.items()):
        message = f"A saved trial now scores differently, so all {len(scores)} run again."
        warnings.warn(message, stacklevel=3)
        saved.forget()
        scores = again
        for number, new in again.items():
            saved.add(number, new)
    if again:
        print(
            f"{len(scores) - len(again)} of {trials} rows came from the checkpoint; "
            f"{len(again)} ran again to check it.",
            file=aside(),
        )
    return scores


def _as_scores(result: Mapping[str, float], swept: Iterable[str]) -> Scores:
    """Check what a trial returned."""
    try:
        scores = {name: float(value) for name, value in result.items()}
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            f'A trial must return a dict of numbers, like {{"error_m": 0.1}}, not {result!r:.99}.'
        ) from None
    if clashes := scores.keys() & swept:
        raise InputError(f"{min(clashes)} is both a setting and a score. Rename the score.")
    return scores


def _mean_and_interval(
    trials: pd.DataFrame, score: str, repeats: list[str]
) -> tuple[float, float, float]:
    """Student's t interval, in which each route counts once, and so does each seed."""
    from scipy.stats import t

    mean = float(trials[score].mean(skipna=False))
    counts = trials[repeats].nunique(dropna=False).loc[lambda count: count > 1]
    if counts.empty or not np.isfinite(mean):
        return mean, np.nan, np.nan

    # The mean is unsure because these routes were drawn, and because these seeds were. The two
    # variances add, and Welch and Satterthwaite's rule gives the degrees of freedom of their sum.
    means = [trials.groupby(name, sort=False, dropna=False)[score].mean() for name in counts.index]
    variances = np.array([each.var() / len(each) for each in means])
    margin = 0.0
    if variances.any():
        freedom = 1 / np.sum((variances / variances.sum()) ** 2 / (counts.to_numpy() - 1))
        margin = float(t.isf(_TAIL, freedom) * np.sqrt(variances.sum()))
    # A share of successes is mostly 0 or 1, even if each trial gives the mean of two or three runs.
    if not (trials[score].between(0, 1).all() and trials[score].isin([0, 1]).mean() > 0.5):
        return mean, mean - margin, mean + margin

    # Ten successes have no spread, yet ten routes can all miss a kind of route that fails. The
    # largest share that they may miss solves (1 − share)ⁿ = 2.5%, as in Clopper and Pearson's rule.
    routes = counts if len(counts) == 1 else counts.drop("seed", errors="ignore")
    missed = 1 - _TAIL ** (1 / routes.min())
    below, above = np.hypot(margin, [missed * mean, missed * (1 - mean)])
    return mean, max(mean - below, 0.0), min(mean + above, 1.0)
