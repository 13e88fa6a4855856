"""The measured results of localization: first the tables, and then their trial."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import labkit as lk
from labkit_course.results.table import Measure, Table

CAMPUS = ["campus A", "campus 4", "campus D", "campus 9"]
WHOLE, HALVES = ["woodland", "hallway"], ["half woodland", "half hallway"]
METHODS = ["robust", "window", "pixels"]
LEANING = "leaning Seville"

# The routes of each site that can be lit, and how many metres apart their places are.
LIT_SITES: dict[str, tuple[list[tuple[str, str]], float]] = {
    "Seville": ([("seville", f"Ant{ant}_Route2") for ant in range(1, 6)], 0.1),
    "House": ([("house", route) for route in ("main", "between bedrooms")], 0.25),
    "Courtyard": ([("courtyard", route) for route in ("main", "to the gate")], 0.25),
    "Meadows": ([(f"meadow {seed}", "main") for seed in (0, 1)], 0.1),
    "Woods, yards, rooms": (
        [(f"{kind} {seed}", "main") for kind in ("wood", "yard", "rooms") for seed in (0, 1)],
        0.25,
    ),
}

_WOODLAND = {"scene": "woodland", "seeds": 5}
CHANGES: dict[str, dict[str, Any]] = {
    "woodland, 80% behind four blocks": {**_WOODLAND, "occlusion": 0.8, "occluder": "four blocks"},
    "woodland, 50% behind a band": {**_WOODLAND, "occlusion": 0.5, "occluder": "band"},
    "woodland, 90% behind figures": {**_WOODLAND, "occlusion": 0.9, "occluder": "figures"},
    "woodland, 50% hidden, side light": {**_WOODLAND, "occlusion": 0.5, "gain": 0.6, "shade": 0.4},
    "campus D, 50% hidden, exposure 0.3": {"scene": "campus D", "occlusion": 0.5, "gain": 0.3},
    "Seville, tilted 10°": {"scene": LEANING, "seeds": 3, "rotation_deg": 0},
}
WALKS: dict[str, dict[str, Any]] = {
    scene: {"scene": scene, "occlusion": 0.8} for scene in CAMPUS
} | {
    f"woodland, {gait}": {"scene": "woodland", "seeds": 3, "occlusion": 0.9, "gait": gait}
    for gait in ("as driven", "8 times as fast", "stop and go", "backing up")
}


def localization(measure: Measure) -> Iterator[Table]:
    """The default method, beside the best window of pixels and the whole view's pixels."""
    scenes, levels = [*CAMPUS, *WHOLE, *HALVES], [0.0, 0.5, 0.8, 0.9]
    trials = measure(pooled_trial, scene=scenes, occlusion=levels, method=METHODS)
    trials["hidden"] = trials["occlusion"].map("{:.0%}".format)

    right = trials.pivot_table("right", ["method", "hidden"], "scene", sort=False)
    right = right.set_axis(right.index.map(", ".join))
    right.loc["chance"] = trials.groupby("scene")["chance"].first()
    yield Table("Does it find its place?", right[[*CAMPUS, *WHOLE]], corner="Method, hidden")

    def scores(method: str, occlusion: float) -> pd.DataFrame:
        chosen = (trials["method"] == method) & (trials["occlusion"] == occlusion)
        return trials[chosen].set_index("scene")

    clear, half = scores("robust", 0), scores("robust", 0.5)
    columns = {
        "Refused": clear["refused"],
        "Kept": clear["known"],
        "Right if known": clear["right when known"],
        "Half hidden: refused": half["refused"],
        "Half hidden: kept": half["known"],
        "Average precision": clear["area"],
        "The same, pixels": scores("pixels", 0)["area"],
        "Chance": clear["chance"],
    }
    figures = pd.DataFrame(columns).drop(index=WHOLE)
    yield Table("Does it know when it is off the map?", figures, corner="Scene")

    columns = {
        f"{level:.0%} hidden": scores("robust", level)["calibration error"] for level in levels
    }
    columns["window, 50%"] = scores("window", 0.5)["calibration error"]
    yield Table("Is its confidence honest?", pd.DataFrame(columns), corner="Calibration error")

    yield _compare(measure, "Do other covers, light or tilt matter?", CHANGES, METHODS)
    yield _compare(
        measure, "Does a sequence of views help?", WALKS, ["tracker", "robust", "seqslam"]
    )


def _compare(
    measure: Measure, question: str, cases: dict[str, dict[str, Any]], methods: list[str]
) -> Table:
    """The share of right answers, with a row for each case and a column for each method."""
    rows = {}
    for name, settings in cases.items():
        trials = measure(pooled_trial, method=methods, **settings)
        rows[name] = [*trials["right"], trials["chance"][0]]
    return Table(question, pd.DataFrame(rows, [*methods, "chance"]).T, corner="Right")


def daylight_places(measure: Measure) -> Iterator[Table]:
    """Places that were mapped in the morning, sought at noon, in the evening and under cloud."""
    trials = measure(daylight_trial, site=list(LIT_SITES), method=METHODS)
    right = trials.pivot_table("right", "site", "method", sort=False)
    default = trials[trials["method"] == "robust"].set_index("site")
    columns = {
        "Right": default["right"],
        "Known": default["known"],
        "Right if known": default["right when known"],
        "Calibration error": default["calibration error"],
        "Right, window": right["window"],
        "Right, pixels": right["pixels"],
        "Chance": default["chance"],
    }
    yield Table("Does it find its place in another daylight?", pd.DataFrame(columns), corner="Site")


def published(measure: Measure) -> Iterator[Table]:
    """The sector paper's three experiments, on our reconstruction of its method."""
    repeat = partial(measure, scene=["hallway", "woodland"], seed=range(3))
    levels, one_place = [0.0, 0.4, 0.8], 1 / 41  # both maps have 41 places

    methods = ["global", "sector", "paper"]
    trials = repeat(lk.experiments.occlusion_trial, method=methods, occlusion=levels)
    right = _means(trials, "right", "occlusion", one_place).rename(columns="{:.0%} hidden".format)
    yield Table("Do sectors outlast whole panoramas?", right, corner="Right")

    trials = repeat(lk.experiments.noise_trial, sectors=[1, 2], ratio=[0.1, 0.3, 1.0, 3.0])
    trials["method"] = trials["sectors"].map({1: "one sector", 2: "two sectors"})
    right = _means(trials, "right", "ratio", one_place)
    yield Table("Do two sectors beat one in noise?", right, corner="Right, at a ratio of")

    trials = repeat(lk.experiments.rotation_trial, method=["global", "paper"], occlusion=levels)
    near = _means(trials, "recovered", "occlusion", 20 / 360).rename(columns="{:.0%} hidden".format)
    yield Table("Is the rotation recovered?", near, corner="Within 10°")


def _means(trials: pd.DataFrame, score: str, column: str, chance: float) -> pd.DataFrame:
    """A score's mean over the seeds, with a row for each scene and method, and one for chance."""
    means = trials.pivot_table(score, trials["scene"] + ", " + trials["method"], column, sort=False)
    means.loc["chance"] = chance
    return means


TABLES = {"localization": localization, "daylight-places": daylight_places, "published": published}


def pooled_trial(
    scene: str, method: str, seeds: int | None = None, gait: str = "as driven", **settings: Any
) -> dict[str, float]:
    """The scores of walks through a scene's queries. `method` may also be "tracker".

    A calibration error needs hundreds of answers, so the answers of several seeds are pooled first
    and scored afterwards. There are two by default on the campus, whose drives are long, and ten
    elsewhere. `settings` are those of `lk.experiments.sight_all`.
    """
    answers = []
    for seed in range(seeds or (2 if scene in CAMPUS else 10)):
        made = _leaning_scene(seed) if scene == LEANING else lk.experiments.named_scene(scene, seed)
        order = walking_order(len(made.queries), gait, seed)
        if method == "tracker":
            answers += lk.experiments.track_walk(made, "robust", seed, order=order, **settings)
        else:
            answers += lk.experiments.sight_all(made, method, seed, order=order, **settings)
    return lk.experiments.scores(answers)


def daylight_trial(site: str, method: str) -> dict[str, float]:
    """Map routes in the morning, and pool the answers to queries in the three other daylights.

    Each query lies up to half a spacing from a place, along each axis, and faces at random.
    """
    routes, spacing_m = LIT_SITES[site]
    answers = []
    for seed, (world, route) in enumerate(routes):
        for daylight in "noon", "evening", "overcast":
            scene = lk.experiments.route_scene(
                world, route, seed, spacing_m=spacing_m, daylight=daylight
            )
            answers += lk.experiments.sight_all(scene, method, seed)
    return lk.experiments.scores(answers)


def walking_order(frames: int, gait: str, seed: int) -> list[int]:
    """The frames of a drive, as they would come at another gait."""
    forward, turning_point = list(range(frames)), frames // 3 + 15
    orders: dict[str, list[int]] = {
        "as driven": forward,
        "8 times as fast": forward[seed % 8 :: 8],
        "stop and go": np.repeat(forward[seed % 5 :: 5], 5).tolist(),
        "backing up": forward[:turning_point] + forward[turning_point::-1],
    }
    return orders[gait]


def _leaning_scene(seed: int) -> lk.experiments.Scene:
    """An ant's first route, with places 10 cm apart, and queries rendered leaning 10° one way."""
    toward_deg = np.random.default_rng(seed).uniform(0, 360)
    pitch_deg, roll_deg = 10 * lk.geometry.unit_vectors(toward_deg)
    leaning = lk.Conditions(pitch_deg=pitch_deg, roll_deg=roll_deg)
    route = f"Ant{seed + 1}_Route1"
    return lk.experiments.route_scene(lk.datasets.seville(), route, seed, conditions=leaning)
