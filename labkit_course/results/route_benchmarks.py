"""The trials behind the measured results of route following. Each trains once, and runs often."""

from dataclasses import replace
from functools import partial

import numpy as np

from labkit import corrupt, datasets
from labkit.agents.capture import capture_route
from labkit.agents.loop import navigate
from labkit.agents.route_follower import RouteFollower
from labkit.devices.simulated import SimulatedRig
from labkit.experiments import changed_world
from labkit.experiments.attempts import attempt_route, named_world
from labkit.experiments.changed_world import CONDITIONS, STARTS_M, STEP_M
from labkit.experiments.fields import heading_field
from labkit.experiments.replays import heading_errors
from labkit.geometry import Floats, Polyline, Rectangle
from labkit.panorama import Image, turn, turn_between
from labkit.protocols import Familiarity
from labkit.recording import Recording
from labkit.route.sampling import Sampling
from labkit.route.scanning import scan
from labkit.route.training import DEFAULT_METHOD, train
from labkit.worlds import World, arena, hallway
from labkit.worlds.conditions import Conditions

NEVER_TURNING = "never turning"
PANORAMAS_ALONE = f"{DEFAULT_METHOD}, panoramas alone"
ARENAS = range(10)
SUITES = {
    "eight": CONDITIONS,
    "clear": {"clear": CONDITIONS["clear"]},
    "tilt": {f"{deg}°": Conditions(pitch_deg=deg) for deg in (5, 10, 15, 20)},
    "occlusion": {f"{share:.0%}": Conditions(occlusion=share) for share in (0.3, 0.6, 0.75, 0.9)},
}
PAPER_STARTS_M = np.arange(4, -6, -1) * 0.05  # ten, from the left; the fifth is the route's own

_TURN_DEG, _TOLERANCE_DEG = 30.0, 15.0  # of the campus test
_FOREIGN_STEPS = 120  # enough to walk the longest route and look round at its end
_UNBOUNDED = Rectangle(-100, -100, 100, 100)


class NeverTurning:
    """Chance: a model to which no direction is more familiar than another."""

    def scores(self, panorama: Image, offsets_deg: Floats) -> Floats:
        return np.zeros(len(offsets_deg))


def suite_trial(route: str | int, method: str, corridor_m: float, suite: str) -> dict[str, float]:
    """The changed-world protocol under each condition of a suite.

    `route` names one of Seville's, or is the seed of an arena. Only the default under the eight
    conditions starts on both sides. Otherwise the side goes by the route's place in the list.
    """
    world, route_m, number = _route(route)
    rig = SimulatedRig(world)
    model = _taught(capture_route(rig, route_m, STEP_M, corridor_m), method)
    both_sides = method == DEFAULT_METHOD and suite == "eight"
    starts_m = STARTS_M if both_sides else [STARTS_M[number % 2]]
    results = {}
    for name, conditions in SUITES[suite].items():
        scores = changed_world.score(rig, model, route_m, conditions, starts_m=starts_m)
        results[name], results[f"{name}, stopped"] = scores["arrived"], scores["stopped"]
    return results


def foreign_trial(route: str | int) -> dict[str, float]:
    """Teach a route, and start from its first pose in other worlds, with nothing to bump into."""
    world, route_m, _ = _route(route)
    model = train(capture_route(SimulatedRig(world), route_m, STEP_M))
    agent = RouteFollower(model, step_m=STEP_M)
    start = Polyline(route_m).pose_at(0, STEP_M)
    if isinstance(route, str):
        others = {"unlike": [arena(0)], "alike": [_mirrored(world)]}
    else:
        others = {"unlike": [hallway(0)], "alike": [arena(k) for k in ARENAS if k != route]}

    results = {}
    for kind, worlds in others.items():
        rigs = [SimulatedRig(replace(w, workspace=_UNBOUNDED, margin_m=None)) for w in worlds]
        runs = [navigate(rig, agent, start, _FOREIGN_STEPS) for rig in rigs]
        results[f"{kind} runs"] = float(len(runs))
        results[f"{kind} steps"] = float(sum(len(run.actions) for run in runs))
        for ending in "arrived", "lost":
            results[f"{kind} {ending}"] = float(sum(run.ended == ending for run in runs))
    return results


def campus_trial(method: str, map_drive: str) -> dict[str, float]:
    """Count the other drive's frames that are turned back, after a random turn.

    Only frames with a match on the map count. In some, one robot is turning on the spot, so the
    frames that face as their match does are also counted on their own.
    """
    matches = datasets.campus_matches().dropna()
    matches = matches[matches.map_drive == map_drive]
    stored, queries = datasets.campus(map_drive), datasets.campus(matches.query_drive.iloc[0])
    model, rng = _taught(stored, method), np.random.default_rng(0)
    rows = []
    for frame, match in zip(matches.query_frame, matches.best_frame, strict=True):
        turn_deg = rng.uniform(-_TURN_DEG, _TURN_DEG)
        turned = turn(queries.panoramas[frame], turn_deg)
        views = turned, corrupt.occlude(turned, 0.5, seed=frame)
        errors_deg = [turn_deg + (scan(model, view).turn_deg or 0.0) for view in views]
        apart_deg = turn_between(queries.panoramas[frame], stored.panoramas[match])
        rows.append(np.abs([apart_deg, *errors_deg]) <= _TOLERANCE_DEG)
    aligned, clear, hidden = np.transpose(rows)
    return {
        "frames": len(rows),
        "clear": clear.sum(),
        "hidden": hidden.sum(),
        "aligned frames": aligned.sum(),
        "aligned clear": (aligned & clear).sum(),
        "aligned hidden": (aligned & hidden).sum(),
    }


def woodland_trial(method: str) -> dict[str, float]:
    """The median error of the turn, over the repeat's frames turned by ±30°."""
    training, repeat = datasets.woodland("training"), datasets.woodland("repeat")
    errors_deg = heading_errors(_taught(training, method), training, repeat)
    return {"error_deg": float(np.median(errors_deg))}


def published_trial(seed: int) -> dict[str, float]:
    """The route paper's experiments in one arena: displaced starts, and wrong-way arrows."""
    world = arena(seed)
    route_m, rig = world.routes["main"], SimulatedRig(world)
    results = {}
    for name, scan_deg in ("paper", 60), (NEVER_TURNING, 0):
        attempt = partial(attempt_route, world, "main", "paper", seed=seed, scan_deg=scan_deg)
        arrived = [attempt(left_m=left_m).run.arrived for left_m in PAPER_STARTS_M]
        results[f"{name} own"], results[f"{name} displaced"] = float(arrived[4]), sum(arrived)
    recording = capture_route(rig, route_m)
    for name, sampling in ("forward", Sampling()), ("backward", Sampling((45, 90, 135, 180))):
        model = train(recording, "paper", seed=seed, sampling=sampling)
        results[name] = heading_field(rig, model, route_m).wrong_share
    return results


def _route(route: str | int) -> tuple[World, Floats, int]:
    """A route's world, its points and its number."""
    if not isinstance(route, str):
        world = arena(route)
        return world, world.routes["main"], route
    seville = named_world("seville")
    assert isinstance(seville, World)
    return seville, seville.routes[route], list(seville.routes).index(route)


def _taught(recording: Recording, method: str) -> Familiarity:
    if method == NEVER_TURNING:
        return NeverTurning()
    if method == PANORAMAS_ALONE:
        return train(Recording(recording.panoramas))
    return train(recording, method)


def _mirrored(world: World) -> World:
    """Another field of the same grass: x and y change places."""
    objects = {
        name: replace(mesh, triangles=mesh.triangles[..., [1, 0, 2]])
        for name, mesh in world.objects.items()
    }
    return replace(world, objects=objects)
