"""The measured results of route following."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from labkit import datasets
from labkit.experiments.attempts import ant_trial
from labkit.experiments.changed_world import CONDITIONS
from labkit.experiments.sweeps import sweep
from labkit.route.training import DEFAULT_METHOD, METHODS
from labkit_course.results import route_benchmarks as trials
from labkit_course.results.route_benchmarks import ARENAS, NEVER_TURNING, PANORAMAS_ALONE, SUITES
from labkit_course.results.table import Table, table_of

Routes = Sequence[str] | range

_SECOND_ROUTES = [f"Ant{ant}_Route2" for ant in range(1, 16)]  # the first ones were tuned on
_CAPTURES = {"one pass": 0.0, "corridor": 0.2}
_RIVALS = [DEFAULT_METHOD, "perfect-memory", NEVER_TURNING]  # for the smaller tables


def following(**how: Any) -> Iterator[Table]:
    """The changed-world protocol. `how` holds `sweep`'s workers and checkpoint."""
    for place, routes in ("Seville", _SECOND_ROUTES), ("ten arenas", ARENAS):
        for capture in _CAPTURES:
            yield _changed_world(place, routes, capture, how)
    yield _curve("tilt", "How many arrive when the camera is pitched up?", how)
    yield _curve("occlusion", "How many arrive as more of the view is hidden?", how)
    yield _all_routes(how)
    yield _stopping(how)
    yield _foreign_ground(how)
    yield _campus(how)
    yield _woodland(how)


def resets(**how: Any) -> Iterator[Table]:
    """The Seville protocol of Ardin and colleagues, in clear views."""
    columns: dict[str, pd.Series[float]] = {}
    for capture, corridor_m in _CAPTURES.items():
        run = partial(sweep, ant_trial, route=_SECOND_ROUTES, corridor_m=corridor_m, **how)
        blind = run(method="perfect-memory", scan_deg=0).trials.assign(method=NEVER_TURNING)
        runs = pd.concat([run(method=list(METHODS)).trials, blind]).groupby("method", sort=False)
        columns |= {f"{capture}: {score}": runs[score].mean() for score in ("resets", "unaided")}
    yield table_of("How often must an agent be put back on an ant's route?", pd.DataFrame(columns))


def published_route(**how: Any) -> Iterator[Table]:
    """The route paper's own experiments, in ten arenas."""
    means = sweep(trials.published_trial, seed=ARENAS, **how).trials.mean()
    yield Table(
        "Does the published method arrive in the arena?",
        ["Method", "From the route's own start", "Of ten displaced starts"],
        [
            [name, f"{means[f'{name} own']:.2f}", f"{means[f'{name} displaced']:.1f}"]
            for name in ("paper", NEVER_TURNING)
        ],
    )
    wrong = pd.Series({"At ±45°, as published": means["forward"], "All round": means["backward"]})
    shares = wrong.to_frame("Share over 90° from the route's heading")
    yield table_of("How many of its full scans point the wrong way?", shares, corner="Negatives")


TABLES = {"following": following, "resets": resets, "published-route": published_route}


def _means(
    routes: Routes, methods: list[str], capture: str, suite: str, how: dict[str, Any]
) -> pd.DataFrame:
    """Each method's mean scores over the routes."""
    settings = {"route": routes, "method": methods, "corridor_m": _CAPTURES[capture], **how}
    runs = sweep(trials.suite_trial, suite=suite, **settings).trials
    return runs.groupby("method", sort=False).mean(numeric_only=True)


def _changed_world(place: str, routes: Routes, capture: str, how: dict[str, Any]) -> Table:
    methods = [*METHODS, NEVER_TURNING]
    if capture == "one pass":
        methods.insert(1, PANORAMAS_ALONE)
    arrived = _means(routes, methods, capture, "eight", how)[list(CONDITIONS)]
    question = f"How many runs arrive in a changed world? ({place}, {capture})"
    return table_of(question, arrived.assign(mean=arrived.mean(axis=1)))


def _curve(suite: str, question: str, how: dict[str, Any]) -> Table:
    means = _means(_SECOND_ROUTES, _RIVALS, "one pass", suite, how)
    return table_of(f"{question} (Seville, one pass)", means[list(SUITES[suite])])


def _all_routes(how: dict[str, Any]) -> Table:
    routes = list(datasets.seville().routes)
    means = {capture: _means(routes, _RIVALS, capture, "clear", how) for capture in _CAPTURES}
    columns = {f"Arrive, {capture}": each["clear"] for capture, each in means.items()}
    columns |= {f"Stop, {capture}": each["clear, stopped"] for capture, each in means.items()}
    question = f"How many of all {len(routes)} routes are followed in clear views?"
    return table_of(question, pd.DataFrame(columns))


def _stopping(how: dict[str, Any]) -> Table:
    rows = {}
    for place, routes in ("Seville", _SECOND_ROUTES), ("Ten arenas", ARENAS):
        means = _means(routes, [DEFAULT_METHOD], "one pass", "eight", how).iloc[0]
        rows[place] = {name: means[f"{name}, stopped"] for name in CONDITIONS}
    question = "How many runs does the default end by sight, within 30 cm of the goal? (One pass)"
    return table_of(question, pd.DataFrame(rows).T, corner="World")


def _foreign_ground(how: dict[str, Any]) -> Table:
    settings = [
        ("Seville", _SECOND_ROUTES, {"unlike": "an arena", "alike": "Seville, mirrored"}),
        ("An arena", ARENAS, {"unlike": "the hallway", "alike": "each other arena"}),
    ]
    rows = []
    for taught, routes, others in settings:
        totals = sweep(trials.foreign_trial, route=routes, **how).trials.sum(numeric_only=True)
        for kind, other in others.items():
            counts = [totals[f"{kind} {score}"] for score in ("runs", "arrived", "lost")]
            steps = totals[f"{kind} steps"] / counts[0]
            rows.append([taught, other, *(f"{figure:.0f}" for figure in (*counts, steps))])
    header = ["Taught in", "Put down in", "Runs", 'Say "arrived"', 'Say "lost"', "Mean steps"]
    return Table("What does the default say in another world?", header, rows)


def _campus(how: dict[str, Any]) -> Table:
    result = sweep(trials.campus_trial, method=_RIVALS, map_drive=["4", "9", "A", "D"], **how)
    totals, columns = result.trials.groupby("method", sort=False).sum(numeric_only=True), {}
    for kind, view in product(("aligned ", ""), ("clear", "hidden")):
        frames = totals[f"{kind}frames"]
        columns[f"{frames.iloc[0]:.0f} {kind}frames, {view}"] = totals[f"{kind}{view}"] / frames
    return table_of("How many campus frames are turned back to within 15°?", pd.DataFrame(columns))


def _woodland(how: dict[str, Any]) -> Table:
    methods = [DEFAULT_METHOD, "boost", "paper", "perfect-memory", NEVER_TURNING]
    runs = sweep(trials.woodland_trial, method=methods, **how).trials.set_index("method")
    errors_deg = runs["error_deg"].to_frame("Median error")
    return table_of("How far off is the turn in the woodland?", errors_deg, "{:.1f}°")
