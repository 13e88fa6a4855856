"""The measured results of route following: first the tables, and then their trials.

Settings were chosen on each ant's first route, and on arenas from seed 100 up. So the tables use
the second routes, and the arenas from 0.
"""

from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

import labkit as lk
from labkit.geometry import Floats, Polyline, Rectangle
from labkit_course import course
from labkit_course.results.table import Measure, Table

DEFAULT, NEVER_TURNING = "sector-memory", "never turning"
PANORAMAS_ALONE = f"{DEFAULT}, panoramas alone"
RIVALS = ["boost", "paper", "perfect-memory", "windowed-memory", "infomax", "mushroom-body"]
SECOND_ROUTES = [f"Ant{ant}_Route2" for ant in range(1, 16)]
ARENAS = range(10)
CORRIDORS_M = {"one pass": 0.0, "corridor": 0.2}
SUITES = {
    "eight": lk.experiments.CONDITIONS,
    "harsh": {f"{deg}° up": lk.Conditions(pitch_deg=deg) for deg in (10, 20)}
    | {f"{share:.0%} hidden": lk.Conditions(occlusion=share) for share in (0.6, 0.75, 0.9)},
}
STEP_M = 0.1  # between views and between steps, as in the changed-world protocol

_seville = cache(lk.datasets.seville)


def following(measure: Measure) -> Iterator[Table]:
    """The changed-world protocol, other worlds, and real recordings."""
    methods = [DEFAULT, PANORAMAS_ALONE, *RIVALS, NEVER_TURNING]
    shares = _arrivals(measure, "eight", SECOND_ROUTES, methods, "one pass")
    shares["mean"] = shares.mean(axis=1)
    yield Table("How many runs arrive in a changed world?", shares)

    methods, means = [DEFAULT, *RIVALS[:4], NEVER_TURNING], {}
    for world, routes, capture in (
        ("Seville", SECOND_ROUTES, "corridor"),
        ("Arenas", ARENAS, "one pass"),
        ("Arenas", ARENAS, "corridor"),
    ):
        shares = _arrivals(measure, "eight", routes, methods, capture)
        means[f"{world}, {capture}"] = shares.mean(axis=1)
    yield Table("Does a corridor or an arena help?", pd.DataFrame(means))

    methods = [DEFAULT, "perfect-memory", NEVER_TURNING]
    shares = _arrivals(measure, "harsh", SECOND_ROUTES, methods, "one pass")
    yield Table("How far may the camera be pitched, or covered?", shares)

    trials = measure(foreign_trial, route=[*SECOND_ROUTES, *ARENAS], alike=[False, True])
    taught_in = np.where(trials.pop("route").isin(SECOND_ROUTES), "Seville", "An arena")
    put_down_in = np.where(trials.pop("alike"), "a look-alike", "an unlike world")
    totals = trials.groupby([taught_in, put_down_in], sort=False).sum()
    totals["Mean steps"] = totals.pop("steps") / totals["Runs"]
    yield Table("What does the default say in another world?", totals, 0, "Taught in, put down in")

    trials = measure(campus_trial, method=methods, map_drive=["4", "9", "A", "D"])
    totals, columns = trials.groupby("method", sort=False).sum(numeric_only=True), {}
    for kind in "aligned frames", "frames":
        for view in "clear", "hidden":
            name = f"{totals[kind].iloc[0]:.0f} {kind}, {view}"
            columns[name] = totals[f"{kind}, {view}"] / totals[kind]
    yield Table("How many campus frames are turned back to within 15°?", pd.DataFrame(columns))

    shares = measure(turn_given_trial, method=methods).set_index("method")
    yield Table("How many real views does a scan give a turn?", shares)

    trials = measure(woodland_trial, method=[DEFAULT, *RIVALS[:3], NEVER_TURNING])
    yield Table("How many degrees off is it in the woodland?", trials.set_index("method"), 1)


def _arrivals(
    measure: Measure, suite: str, routes: Sequence[str | int], methods: list[str], capture: str
) -> pd.DataFrame:
    """The share of runs that arrive, by method and condition; and the default's share of stops."""
    trials = measure(suite_trial, route=routes, method=methods, capture=capture, suite=suite)
    means = trials.groupby("method", sort=False).mean(numeric_only=True).T
    arrived = means.loc[list(SUITES[suite])]
    stopped = [means[DEFAULT][f"{name}, stopped"] for name in SUITES[suite]]
    arrived.insert(1, f"{DEFAULT}, stops by sight", stopped)
    return arrived.T


def resets(measure: Measure) -> Iterator[Table]:
    """The Seville protocol of Ardin and colleagues, in clear views.

    Views and steps are 10 cm apart, and scans are ±60° in 5° steps, with no search. Not arriving
    within three route lengths adds five resets. The unaided runs start 0 and ±10 cm from the route,
    and must come within 20 cm of its end, never straying 1 m.
    """
    columns = {}
    for capture, corridor_m in CORRIDORS_M.items():
        ants = partial(
            measure, lk.experiments.ant_trial, route=SECOND_ROUTES, corridor_m=corridor_m
        )
        blind = ants(method="perfect-memory", scan_deg=0).assign(method=NEVER_TURNING)
        trials = pd.concat([ants(method=[DEFAULT, *RIVALS]), blind]).groupby("method", sort=False)
        for score in "resets", "unaided":
            columns[f"{capture}: {score}"] = trials[score].mean()
    yield Table("How often must an agent be put back?", pd.DataFrame(columns))


def published_route(measure: Measure) -> Iterator[Table]:
    """The route paper's own experiments."""
    trials = measure(starts_trial, method=["paper", NEVER_TURNING], seed=ARENAS)
    means = trials.drop(columns="seed").groupby("method", sort=False).mean()
    yield Table("Does the published method arrive?", means, [2, 1])

    shares = measure(wrong_way_trial, seed=ARENAS).drop(columns="seed").mean()
    shares["Chance"] = 0.5
    figures = shares.to_frame("Share over 90° off")
    yield Table("How many full scans point the wrong way?", figures, corner="Negatives")


def mushroom_body(measure: Measure) -> Iterator[Table]:
    """The first study's comparison of memories."""
    errors = measure(study_trial).mean().to_frame("Mean errors")
    yield Table("How do Ardin's memories compare?", errors, 1)


TABLES = {
    "following": following,
    "resets": resets,
    "published-route": published_route,
    "mushroom-body": mushroom_body,
}


def suite_trial(route: str | int, method: str, capture: str, suite: str) -> dict[str, float]:
    """Train once, and run the changed-world protocol under each condition of a suite.

    `route` names one of Seville's, or is the seed of an arena. Only the default under the eight
    conditions starts on both sides. Otherwise the side goes by the route's number.
    """
    world, route_m, number = _route(route)
    recording = lk.capture_route(lk.SimulatedRig(world), route_m, STEP_M, CORRIDORS_M[capture])
    trial = partial(lk.experiments.changed_world_trial, route_m, _taught(recording, method), world)
    starts_m = [0.1, -0.1]
    if method != DEFAULT or suite != "eight":
        starts_m = [starts_m[number % 2]]
    results = {}
    for name, conditions in SUITES[suite].items():
        scores = trial(conditions, starts_m=starts_m)
        results[name], results[f"{name}, stopped"] = scores["arrived"], scores["stopped"]
    return results


def foreign_trial(route: str | int, alike: bool) -> dict[str, float]:
    """Teach a route, and start from its first pose in other worlds, with nothing to bump into.

    Seville's look-alike is its mirror image, and its unlike world is an arena. An arena's
    look-alikes are the other nine, and its unlike world is the hallway.
    """
    world, route_m, _ = _route(route)
    model = lk.train(lk.capture_route(lk.SimulatedRig(world), route_m, STEP_M))
    agent = lk.agents.RouteFollower(model, step_m=STEP_M)
    if isinstance(route, str):
        others = [_mirrored(world) if alike else lk.worlds.arena(0)]
    elif alike:
        others = [lk.worlds.arena(seed) for seed in ARENAS if seed != route]
    else:
        others = [lk.worlds.hallway(0)]

    start, unbounded = Polyline(route_m).pose_at(0, STEP_M), Rectangle(-100, -100, 100, 100)
    runs = []
    for other in others:
        rig = lk.SimulatedRig(replace(other, workspace=unbounded, margin_m=None))
        # These steps are enough to walk the longest route and look round at its end.
        runs.append(lk.navigate(rig, agent, start, max_steps=120))
    return {
        "Runs": len(runs),
        'Say "arrived"': sum(run.ended == "arrived" for run in runs),
        'Say "lost"': sum(run.ended == "lost" for run in runs),
        "steps": sum(len(run.actions) for run in runs),
    }


def campus_trial(method: str, map_drive: str) -> dict[str, float]:
    """Count the other drive's frames that are turned back to within 15°, after a random turn.

    Only frames with a match on the map count. In some, one robot is turning on the spot, so the
    *aligned* frames, which face as their match does by pixel correlation, are also counted alone.
    """
    matches = lk.datasets.campus_matches().dropna()
    matches = matches[matches.map_drive == map_drive]
    stored, queries = lk.datasets.campus(map_drive), lk.datasets.campus(matches.query_drive.iloc[0])
    model, rng, rows = _taught(stored, method), np.random.default_rng(0), []
    for frame, match in zip(matches.query_frame, matches.best_frame, strict=True):
        turn_deg = rng.uniform(-30, 30)
        turned = lk.panorama.turn(queries.panoramas[frame], turn_deg)
        views = turned, lk.corrupt.occlude(turned, 0.5, seed=frame)
        errors_deg = [turn_deg + (lk.scan(model, view).turn_deg or 0.0) for view in views]
        apart_deg = lk.panorama.turn_between(queries.panoramas[frame], stored.panoramas[match])
        rows.append(np.abs([apart_deg, *errors_deg]) <= 15)
    aligned, clear, hidden = np.transpose(rows)
    return {
        "frames": len(rows),
        "frames, clear": clear.sum(),
        "frames, hidden": hidden.sum(),
        "aligned frames": aligned.sum(),
        "aligned frames, clear": (aligned & clear).sum(),
        "aligned frames, hidden": (aligned & hidden).sum(),
    }


def turn_given_trial(method: str) -> dict[str, float]:
    """The share of another drive's frames to which `lk.scan` gives a turn, on and off route."""
    rows = []
    for name in "campus A", "campus 4", "campus D", "campus 9", "woodland":
        scene, site = lk.experiments.named_scene(name), name.split()[0].capitalize()
        model = _taught(scene.stored, method)
        for query in scene.matches or range(len(scene.queries)):
            view = scene.queries.panoramas[query]
            cases = {"Off the route": view}
            if scene.on_map(query):
                half_hidden = lk.corrupt.occlude(view, 0.5, seed=query)
                cases = {site: view, f"{site}, half hidden": half_hidden}
            rows.append({k: lk.scan(model, each).turn_deg is not None for k, each in cases.items()})
    return dict(pd.DataFrame(rows, dtype=float).mean().sort_index())


def woodland_trial(method: str) -> dict[str, float]:
    """The median error of the turn, in degrees, over the repeat's frames turned by ±30°."""
    training, repeat = lk.datasets.woodland("training"), lk.datasets.woodland("repeat")
    errors_deg = lk.experiments.heading_errors(_taught(training, method), training, repeat)
    return {"Median error": float(np.median(errors_deg))}


def starts_trial(method: str, seed: int) -> dict[str, float]:
    """The route paper's ten starts in one arena, 5 cm apart. The fifth is the route's own."""
    world, scan_deg = lk.worlds.arena(seed), 0 if method == NEVER_TURNING else 60
    attempt = partial(lk.experiments.attempt_route, world, "main", "paper", seed=seed)
    lefts_m = np.arange(4, -6, -1) * 0.05
    arrived = [attempt(left_m=left_m, scan_deg=scan_deg).run.arrived for left_m in lefts_m]
    return {"From the route's own start": arrived[4], "Of ten starts": sum(arrived)}


def wrong_way_trial(seed: int) -> dict[str, float]:
    """The share of an arena's full scans that point backward, for two choices of negatives."""
    world, route_m, _ = _route(seed)
    rig, shares = lk.SimulatedRig(world), {}
    recording = lk.capture_route(rig, route_m)
    samplings = {
        "At ±45°, as published": lk.Sampling(),
        "All round": lk.Sampling((45, 90, 135, 180)),
    }
    for name, sampling in samplings.items():
        model = lk.train(recording, "paper", seed=seed, sampling=sampling)
        shares[name] = lk.experiments.heading_field(rig, model, route_m).wrong_share
    return shares


def study_trial() -> dict[str, float]:
    """Each memory's mean errors in the first study, at full size.

    The notebook holds the protocol: each ant's second route, taught by one pass; a 296° eye of
    36 × 10 pixels; scans in 2° steps; and the best score wins.
    """
    _seville()  # without the data, the notebook would skip its work
    study = course.read_notebook(course.shipped("notebooks") / "studies/1-mushroom-body.ipynb")
    code = "\n".join(cell.source for cell in study.cells if cell.cell_type == "code")
    names: dict[str, Any] = {}
    with redirect_stdout(None):
        exec(code.replace("FULL_SIZE = False", "FULL_SIZE = True"), names)
    return dict(names["by_model"]["errors"].mean())


class _NeverTurning:
    """Chance: a model to which no direction is more familiar than another."""

    def scores(self, panorama: lk.panorama.Image, offsets_deg: Floats) -> Floats:
        return np.zeros(len(offsets_deg))


def _taught(recording: lk.Recording, method: str) -> lk.Familiarity:
    if method == NEVER_TURNING:
        return _NeverTurning()
    if method == PANORAMAS_ALONE:
        return lk.train(lk.Recording(recording.panoramas))
    return lk.train(recording, method)


def _route(route: str | int) -> tuple[lk.worlds.World, Floats, int]:
    """A route's world, its points and its number."""
    if isinstance(route, str):
        return _seville(), _seville().routes[route], list(_seville().routes).index(route)
    world = lk.worlds.arena(route)
    return world, world.routes["main"], route


def _mirrored(world: lk.worlds.World) -> lk.worlds.World:
    """Another field of the same grass: x and y change places."""
    objects = {
        name: replace(mesh, triangles=mesh.triangles[..., [1, 0, 2]])
        for name, mesh in world.objects.items()
    }
    return replace(world, objects=objects)
