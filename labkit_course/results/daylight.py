"""The benchmark of route following under a real sun, and the tuning of its strongest floor."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

import labkit as lk
from labkit_course.results.following import DEFAULT, RIVALS, SECOND_ROUTES
from labkit_course.results.table import Measure, Table

COMPASS = "compass replay"
# The wheels and the floor differ between teaching and repeating, so their errors do not cancel.
TEACHING = lk.Conditions(daylight="morning", slip=0.05, scale_error=0.05, drift_deg_per_m=2)
FAULTS = {
    "slip 20%": lk.Conditions(daylight="morning", slip=0.2),
    "scale −10%": lk.Conditions(daylight="morning", scale_error=-0.1),
    "drift −5° a metre": lk.Conditions(daylight="morning", drift_deg_per_m=-5),
    "20° askew": lk.Conditions(daylight="morning", askew_deg=20),
}
OTHER_SETTINGS: dict[str, list[Any]] = {
    "turn_gain": [0.25, 1.0],
    "step_gain": [0.0, 0.2],
    "field_deg": [90, 360],
    "normalise": ["contrast"],
}
_HEADINGS = {
    "stopped": "Stopped",
    "false_arrival": "False arrivals",
    "collided": "Collided",
    "off_route_m": "Off route, m",
    "kb_per_m": "kB a metre",
    "teach_s": "Teaching, s",
    "step_ms": "A step, ms",
}
_SITES = {"seville": "Seville", "house": "House", "courtyard": "Courtyard"}


def daylight(measure: Measure) -> Iterator[Table]:
    """Every method on the reporting set."""
    result = measure.benchmark([DEFAULT, *RIVALS], **lk.experiments.REPORTING)
    runs = result.runs
    figures = _shares(runs, runs["condition"], "arrived")
    figures[["all", "low", "high"]] = _interval(result.summary())
    ahead = _interval(result.differences(COMPASS)).reindex(figures.index, fill_value=0)
    figures[["less compass", "its low", "its high"]] = ahead
    yield Table("How many runs arrive in another daylight?", figures)

    means = runs.groupby("method", sort=False)[list(_HEADINGS)].mean().rename(columns=_HEADINGS)
    yield Table("How do those runs end, and what do they cost?", means, [2, 2, 2, 2, 1, 2, 1])

    changed = runs[
        (runs["condition"] != "morning") & ~runs["method"].isin(RIVALS)
    ]  # they never stop
    sites = changed["world"].map(_SITES).fillna("Generated")
    yield Table("Where do they stop at the goal?", _shares(changed, sites, "stopped"))


def daylight_pairs(measure: Measure) -> Iterator[Table]:
    """Seville's reporting routes, taught in each daylight and followed in each of the others."""
    daylights = lk.experiments.REPORTING["conditions"]
    in_seville, parts = partial(measure.benchmark, worlds=[("seville", SECOND_ROUTES)]), {}
    for taught, teaching in daylights.items():
        others = {name: each for name, each in daylights.items() if name != taught}
        runs = in_seville([DEFAULT], conditions=others, teaching=teaching).runs
        parts[taught] = _shares(runs, runs["condition"], "stopped").T
        parts[taught]["False arrivals"] = _shares(runs, runs["condition"], "false_arrival").T[
            DEFAULT
        ]
    figures = pd.concat(parts)
    figures.loc[("any", "another"), :] = figures.mean()
    yield Table("Does it stop in every pair of daylights?", figures, corner="Taught, followed")


def imperfect_robot(measure: Measure) -> Iterator[Table]:
    """The default and the floors on the reporting set's routes, in unchanged light."""
    runs = measure.benchmark([DEFAULT], conditions=FAULTS, teaching=TEACHING).runs
    yield Table("Does an imperfect robot stop there?", _shares(runs, runs["condition"], "stopped"))


def floors(measure: Measure) -> Iterator[Table]:
    """Compass replay on the tuning set, as it is and with each setting changed in turn."""
    methods: dict[str, Any] = {"as it is": lk.agents.CompassReplay}
    for name, values in OTHER_SETTINGS.items():
        for value in values:
            methods[f"{name}={value}"] = partial(lk.agents.CompassReplay, **{name: value})
    runs = measure.benchmark(methods, **lk.experiments.TUNING).runs
    means = runs[runs["method"] != COMPASS].groupby("method", sort=False)[["stopped"]].mean()
    yield Table("Is compass replay well tuned?", means.rename(columns=_HEADINGS))


TABLES = {
    "daylight": daylight,
    "daylight-pairs": daylight_pairs,
    "imperfect-robot": imperfect_robot,
    "floors": floors,
}


def _shares(runs: pd.DataFrame, columns: "pd.Series[str]", score: str) -> pd.DataFrame:
    return runs.pivot_table(score, "method", columns, sort=False)


def _interval(summary: pd.DataFrame) -> pd.DataFrame:
    return summary[summary["score"] == "arrived"].set_index("method")[["mean", "low", "high"]]
