"""The measured results of localization: one small table for each question."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from labkit.experiments.scenes import CAMPUS_PAIRS, named_scene
from labkit.experiments.sector_experiments import noise_trial, occlusion_trial, rotation_trial
from labkit.experiments.sweeps import sweep
from labkit_course.results.place_studies import pooled_trial, tilt_trial
from labkit_course.results.table import Table

_CAMPUS = [f"campus {queries}" for queries, _ in CAMPUS_PAIRS]
_CAMPUS_SEEDS, _SEEDS, _FEW_SEEDS = 2, 10, 3
_LEVELS = [0.0, 0.5, 0.8]
_METHODS = ["robust", "window", "pixels"]
_RIVALS = ["robust", "window"]  # in the woodland and the hallway, the best baseline under cover
_GAITS = ["as driven", "8 times as fast", "stop and go", "backing up"]


class _Trials:
    """Runs each trial once, however many tables show it. `how` is passed on to `sweep`."""

    def __init__(self, **how: Any) -> None:
        self._how = how
        self._done: dict[str, pd.Series[float]] = {}

    def run(self, trial: Callable[..., dict[str, float]], **settings: Any) -> "pd.Series[float]":
        key = f"{trial.__name__} {sorted(settings.items())}"
        if key not in self._done:
            self._done[key] = sweep(trial, **settings, **self._how).trials.iloc[0]
        return self._done[key]

    def scores(
        self, scene: str, method: str, occlusion: float, **settings: Any
    ) -> "pd.Series[float]":
        settings.setdefault("seeds", _CAMPUS_SEEDS if scene in _CAMPUS else _SEEDS)
        settings.setdefault("gait", "as driven")
        return self.run(pooled_trial, scene=scene, method=method, occlusion=occlusion, **settings)


def localization_tables(**how: Any) -> Iterator[Table]:
    """Every table of the default method. `how` holds `sweep`'s workers and checkpoint."""
    trials = _Trials(**how)
    yield _campus(trials)
    yield _ranking(trials)
    yield _occluders(trials)
    yield _refusals(trials)
    yield _calibration(trials)
    yield _dim(trials)
    yield _tilt(trials)
    yield _walks(trials)


def _campus(trials: _Trials) -> Table:
    rows = []
    for level in _LEVELS:
        for method in _METHODS:
            right = [trials.scores(scene, method, level)["right"] for scene in _CAMPUS]
            rows.append(_row(f"`{method}`, {level:.0%} hidden", right))
    rows.append(_row("Chance", [trials.scores(each, "robust", 0.0)["chance"] for each in _CAMPUS]))
    header = ["Right", *(f"{queries} on {stored}" for queries, stored in CAMPUS_PAIRS)]
    return Table("Does it find its place on another campus drive?", header, rows)


def _ranking(trials: _Trials) -> Table:
    levels, rows = [*_LEVELS, 0.9], []
    for scene in "woodland", "hallway":
        for method in _RIVALS:
            right = [trials.scores(scene, method, level)["right"] for level in levels]
            rows.append(_row(f"{scene}, `{method}`", right, digits=3))
        chance = trials.scores(scene, "robust", 0.0)["chance"]
        rows.append(_row(f"{scene}, chance", [chance] * len(levels), digits=3))
    return Table("How much of the view may be hidden?", _by_level("Right", levels), rows)


def _occluders(trials: _Trials) -> Table:
    cases: dict[str, tuple[float, dict[str, Any]]] = {
        "Four blocks, 80%": (0.8, {"occluder": "four blocks"}),
        "Band, 50%": (0.5, {"occluder": "band"}),
        "Figures, 90%": (0.9, {"occluder": "figures"}),
        "Block, 50%, in side light": (0.5, {"gain": 0.6, "shade": 0.4}),
    }
    rows = []
    for name, (level, settings) in cases.items():
        results = [
            trials.scores("woodland", method, level, seeds=_SEEDS // 2, **settings)
            for method in _RIVALS
        ]
        rows.append(_row(name, [*(each["right"] for each in results), results[0]["chance"]], 3))
    header = ["Right, in the woodland", *(f"`{method}`" for method in _RIVALS), "Chance"]
    return Table("Does the kind of cover matter?", header, rows)


def _refusals(trials: _Trials) -> Table:
    rows = []
    for scene in *_CAMPUS, "half woodland", "half hallway":
        clear, half = (trials.scores(scene, "robust", level) for level in (0.0, 0.5))
        baseline = trials.scores(scene, "pixels", 0.0)
        figures = [clear["refused"], clear["known"], half["known"], clear["right when known"]]
        rows.append(_row(scene, [*figures, clear["area"], baseline["area"], clear["chance"]]))
    header = ["Scene", "Off the map: refused", "On it: kept", "Half hidden: kept", "Right if known"]
    header += ["Average precision", "The same, `pixels`", "Chance"]
    return Table("Does it know when it is off the map?", header, rows)


def _calibration(trials: _Trials) -> Table:
    levels, rows = [*_LEVELS, 0.9], []
    for scene in *_CAMPUS, "woodland", "hallway", "half woodland", "half hallway":
        errors = [trials.scores(scene, "robust", level)["calibration error"] for level in levels]
        baseline = trials.scores(scene, "window", 0.5)["calibration error"]
        rows.append(_row(scene, [*errors, baseline]))
    header = [*_by_level("Calibration error", levels), "`window`, 50%"]
    return Table("Is its confidence honest?", header, rows)


def _dim(trials: _Trials) -> Table:
    rows = []
    for scene in "campus D", "half hallway":
        for gain in {}, {"gain": 0.3}:
            robust, window = (trials.scores(scene, method, 0.5, **gain) for method in _RIVALS)
            figures = [robust[name] for name in ("right", "known", "refused")]
            name = f"{scene}, × {gain.get('gain', 1)}"
            rows.append(_row(name, [*figures, window["right"], robust["chance"]]))
    header = ["Half hidden", "Right", "Kept", "Refused", "Right, `window`", "Chance"]
    return Table("Does the exposure matter?", header, rows)


def _tilt(trials: _Trials) -> Table:
    tilts_deg, rows = [5, 10], []
    for method in "robust", "pixels":
        results = [
            trials.run(tilt_trial, method=method, tilt_deg=each, seeds=_FEW_SEEDS)
            for each in tilts_deg
        ]
        rows.append(_row(f"`{method}`", [each["right"] for each in results]))
    rows.append(_row("Chance", [each["chance"] for each in results]))
    header = ["Right, in Seville", *(f"{each}°" for each in tilts_deg)]
    return Table("May the camera tilt?", header, rows)


def _walks(trials: _Trials) -> Table:
    cases = [(scene, "as driven", 0.8, _CAMPUS_SEEDS) for scene in _CAMPUS]
    cases += [("woodland", gait, 0.9, _FEW_SEEDS) for gait in _GAITS]
    rows = []
    for scene, gait, level, seeds in cases:
        tracker, single, seqslam = (
            trials.scores(scene, method, level, gait=gait, seeds=seeds)
            for method in ("tracker", "robust", "seqslam")
        )
        figures = [tracker["right"], single["right"], seqslam["right"], single["chance"]]
        rows.append(_row(f"{scene}, {level:.0%} hidden, {gait}", figures))
    header = ["Right", "`Tracker`", "Single views", "`seqslam`", "Chance"]
    return Table("Does a sequence of views help?", header, rows)


def published_tables(**how: Any) -> Iterator[Table]:
    """The sector paper's three experiments, on our reconstruction of its method."""
    common = {"scene": ["hallway", "woodland"], "seed": range(_FEW_SEEDS), **how}
    levels, ratios = [0.0, 0.2, 0.4, 0.6, 0.8], [0.03, 0.1, 0.3, 1, 3]
    one_place = 1 / len(named_scene("hallway").stored)  # the woodland's map is as large

    covered = sweep(
        occlusion_trial, method=["global", "sector", "paper"], occlusion=levels, **common
    )
    rows = _means(covered.trials, "method", "occlusion", "right", one_place)
    yield Table("Do sectors outlast whole panoramas?", _by_level("Right", levels), rows)

    noisy = sweep(noise_trial, sectors=[1, 2], ratio=ratios, **common)
    rows = _means(noisy.trials, "sectors", "ratio", "right", one_place)
    yield Table(
        "Do two sectors beat one in noise?", ["Right, at a ratio of", *map(str, ratios)], rows
    )

    turned = sweep(rotation_trial, method=["global", "paper"], occlusion=levels, **common)
    rows = _means(turned.trials, "method", "occlusion", "recovered", 20 / 360)
    yield Table("Is the rotation recovered?", _by_level("Within 10°", levels), rows)


def _means(
    trials: pd.DataFrame, row: str, column: str, score: str, chance: float
) -> list[list[str]]:
    means = trials.pivot_table(score, ["scene", row], column)
    rows = [
        _row(f"{scene}, `{row}={value!r}`", figures.tolist())
        for (scene, value), figures in zip(means.index, means.to_numpy(), strict=True)
    ]
    return [*rows, _row("Chance", [chance] * means.shape[1])]


def _row(name: str, figures: list[float], digits: int = 2) -> list[str]:
    return [name, *(f"{figure:.{digits}f}" for figure in figures)]


def _by_level(first: str, levels: list[float]) -> list[str]:
    return [first, *(f"{level:.0%} hidden" for level in levels)]


TABLES = {"localization": localization_tables, "published": published_tables}
