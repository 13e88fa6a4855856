"""What a benchmark found, and how sure that is.

Runs on one route share its luck, so they are not independent. Each route therefore counts once,
and an interval comes from the bootstrap: drawing as many routes again, at random, many times over.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from labkit.errors import check_choice
from labkit.geometry import Floats

SHARES = ["arrived", "stopped", "false_arrival", "collided"]
SCORES = [*SHARES, "off_route_m", "kb_per_m", "teach_s", "step_ms"]
_DRAWS = 4000
_TAIL = 0.025  # the chance that the truth lies beyond each end of a 95% interval


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `benchmark`. Distances are given here for its usual step of 10 cm.

    Attributes
    ----------
    runs : pandas.DataFrame
        A row for each run: its `method`, `world`, `route`, `condition` and `seed`; how it `ended`;
        and these scores.

        - `arrived`: it walked the route, and came within 30 cm of the goal.
        - `stopped`: it arrived, and itself said so while it was that near.
        - `false_arrival`: it said "arrived" anywhere else.
        - `collided`: before arriving, it tried a step into an obstacle or off the edge.
        - `off_route_m`: its mean distance from the route, until it arrived or the run ended.
        - `kb_per_m`: the size of what was learnt, pickled, for each metre of route.
        - `teach_s` and `step_ms`: the time to learn, and the median time to decide on a step.
    """

    runs: pd.DataFrame

    def __repr__(self) -> str:
        return self._means().to_string(float_format="{:.3g}".format)

    def _repr_html_(self) -> str:
        return self._means().to_html(float_format="{:.3g}".format)

    def summary(self, by: str | Sequence[str] = ()) -> pd.DataFrame:
        """Average each method's scores over the routes.

        Parameters
        ----------
        by : str or list of str
            Columns of `runs` to keep apart, such as "condition" or "world".

        Returns
        -------
        pandas.DataFrame
            A row for each `method`, each of those and each `score`, with its `mean`, the `low` and
            `high` ends of its 95% interval, and the number of `routes`. One route gives no ends.
        """
        return _with_intervals(self._per_route(by), paired=False)

    def differences(
        self, baseline: str = "compass replay", by: str | Sequence[str] = ()
    ) -> pd.DataFrame:
        """Subtract one method's scores from each other's, route by route, and average that.

        A route that is hard for both cancels out, so this shows a difference that two overlapping
        intervals would hide.

        Parameters
        ----------
        baseline : str
            The label of the method to subtract.
        by : str or list of str
            As for `summary`.

        Returns
        -------
        pandas.DataFrame
            As for `summary`. A difference is beyond doubt if its interval does not hold 0.
        """
        check_choice("baseline", baseline, self.runs["method"].unique().tolist())
        means = self._per_route(by)
        others = means.drop(baseline, level="method")
        theirs = means.xs(baseline, level="method").reindex(others.droplevel("method").index)
        return _with_intervals(others - theirs.to_numpy(), paired=True)

    def _per_route(self, by: str | Sequence[str]) -> pd.DataFrame:
        """The mean scores, by method, by each of `by`, and last by the route's number."""
        names = [by] if isinstance(by, str) else list(by)
        for name in names:
            check_choice("by", name, self.runs.columns.drop(["method", *SCORES]).tolist())
        numbers = self.runs.groupby(["world", "route"], sort=False).ngroup().rename("number")
        return self.runs.groupby(["method", *names, numbers], sort=False)[SCORES].mean()

    def _means(self) -> pd.DataFrame:
        return self._per_route(()).groupby("method", sort=False).mean()


def _with_intervals(per_route: pd.DataFrame, paired: bool) -> pd.DataFrame:
    keys, rows = list(per_route.index.names[:-1]), []
    for key, routes in per_route.reset_index().groupby(keys, sort=False):
        for score in SCORES:
            values = routes[score].to_numpy(dtype=float)
            # A difference may go either way, so its limits matter only if it shows no spread.
            is_limited = score in SHARES and not (paired and np.ptp(values))
            low, high = _interval(values, (-1 if paired else 0, 1) if is_limited else None)
            rows.append((*key, score, values.mean(), low, high, len(values)))
    return pd.DataFrame(rows, columns=[*keys, "score", "mean", "low", "high", "routes"])


def _interval(values: Floats, limits: tuple[float, float] | None) -> tuple[float, float]:
    """The 95% interval of the mean of some routes' values, which may be known to have `limits`."""
    from scipy.stats import norm, t

    count, mean = len(values), values.mean()
    if count < 2:
        return np.nan, np.nan
    means = np.random.default_rng(0).choice(values, (_DRAWS, count)).mean(axis=1)
    # With few routes the bootstrap is too sure. Its tails are taken further out, as Student's are.
    tail = norm.cdf(np.sqrt(count / (count - 1)) * t.ppf(_TAIL, count - 1))
    low, high = np.quantile(means, [tail, 1 - tail])
    if limits is None:
        return low, high
    # Routes that all agree have no spread, yet they may all have missed a kind of route that does
    # not. The largest share that they may miss solves (1 − share)ⁿ = 2.5%.
    missed = 1 - _TAIL ** (1 / count)
    least, most = limits
    return min(low, mean - missed * (mean - least)), max(high, mean + missed * (most - mean))
