from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import labkit as lk
from labkit.experiments import sweep
from labkit.experiments.sweeps import Sweep


def interval(trial, over=("route", "seed"), **settings):
    (row,) = sweep(trial, **settings).summary(over).itertuples()
    return row.low, row.high


@pytest.mark.parametrize("name", ["route", "world"])
@pytest.mark.parametrize("score", [lambda k: k % 2, lambda k: k**2, lambda k: 1])
def test_more_seeds_on_the_same_routes_leave_the_interval_as_it_was(name, score):
    def trial(seed, **where):
        return {"y": score(where[name])}

    one, two, fifty = (
        interval(trial, ("seed", name), seed=range(seeds), **{name: range(15)})
        for seeds in (1, 2, 50)
    )
    assert two == pytest.approx(one)
    assert fifty == pytest.approx(one)
    assert one[0] < one[1]


def test_more_routes_do_not_narrow_a_score_that_the_seed_decides():
    expected = stats.ttest_1samp([2, 3, 6, 11], 0).confidence_interval()
    found = interval(lambda route, seed: {"y": 2 + seed**2}, route=range(30), seed=range(4))
    assert found == pytest.approx(tuple(expected))


@pytest.mark.parametrize("successes", [0, 10])
def test_ten_equal_outcomes_have_the_exact_binomial_interval_in_table_and_plot(successes):
    expected = tuple(stats.binomtest(successes, 10).proportion_ci())
    result = sweep(lambda seed: {"arrived": seed < successes}, seed=range(10))
    assert tuple(result.summary().loc[0, ["low", "high"]]) == pytest.approx(expected)
    (whisker,) = lk.plots.sweep(result).collections[0].get_segments()
    assert tuple(whisker[:, 1]) == pytest.approx(expected)


@pytest.mark.parametrize("partial", [1 / 3, 0.5])
def test_one_partial_success_does_not_make_the_others_look_surer(partial):
    flawless = interval(lambda route: {"arrived": 1}, route=range(15))
    low, high = interval(lambda route: {"arrived": 1 if route else partial}, route=range(15))
    assert low < flawless[0] < high <= 1


def test_a_single_trial_has_no_interval():
    assert np.isnan(interval(lambda seed: {"y": 0.4}, seed=[0])).all()


@pytest.mark.parametrize("share", [0.02, 0.1, 0.3, 0.5, 0.85])
def test_a_share_of_ten_runs_is_covered_95_times_in_100(share):
    ends = [interval(lambda seed, k: {"y": seed < k}, seed=range(10), k=k) for k in range(11)]
    covered = [low <= share <= high for low, high in ends]
    assert stats.binom.pmf(range(11), 10, share) @ covered >= 0.95


def test_the_true_mean_is_covered_when_routes_and_seeds_both_matter():
    rng = np.random.default_rng(0)
    trials = pd.DataFrame(product(range(300), range(6), range(4)), columns=["lab", "route", "seed"])
    effects = rng.normal(size=(300, 6, 1)) + rng.normal(size=(300, 1, 4))
    trials["y"] = (effects + rng.normal(size=effects.shape)).ravel()
    summary = Sweep(trials, ("lab", "route", "seed")).summary()
    assert 0.93 <= ((summary.low < 0) & (summary.high > 0)).mean() < 1
