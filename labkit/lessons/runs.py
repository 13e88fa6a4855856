"""The computations behind the panels in which an agent walks a route."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from labkit.agents.following import ROUTE_LENGTHS
from labkit.agents.walks import grid_within
from labkit.errors import InputError
from labkit.experiments.attempts import (
    Attempt,
    Environment,
    Learnt,
    attempt_route,
    rig_in,
    route_points,
)
from labkit.geometry import Floats, Polyline
from labkit.route.training import Method
from labkit.worlds import World
from labkit.worlds.conditions import Conditions

NEAR_M = 0.2  # a path this near the route is on it, as in the Seville protocol
_ROUTE_SAMPLES = 200  # so that the share covered is good to half a per cent
_CANDIDATE_ENDS = 40  # 780 lines to choose among
_WALK_NEIGHBOURS = 2  # along a walk, the view before and the view after


def try_route(
    world: Environment,
    route: str | ArrayLike,
    method: Method | Learnt | None,
    *,
    step_m: float,
    limit_m: float,
    tilt_deg: float = 0.0,
    light: float = 1.0,
    conditions: Conditions | None = None,
    **settings: Any,
) -> Attempt:
    """`attempt_route`, with the camera's front raised, the light dimmed and a limit in metres."""
    if not isinstance(route, str):
        check_clear(world, route_points(world, route))
    given = conditions or Conditions()
    changed = replace(given, pitch_deg=given.pitch_deg + tilt_deg, gain=given.gain * light)
    max_steps = max(1, round(limit_m / step_m))
    return attempt_route(
        world, route, method, step_m=step_m, max_steps=max_steps, conditions=changed, **settings
    )


def check_clear(world: Environment, points_m: ArrayLike) -> None:
    """Refuse a route that no rig could walk. It may be a single point so far."""
    bounds = rig_in(world).bounds
    points = [(x_m, y_m) for x_m, y_m in np.asarray(points_m).tolist()]
    for start_m, end_m in pairwise([points[0], *points]):
        if not bounds.allows(start_m, end_m):
            obstacle = "an object" if isinstance(world, World) else "a gap in the recording"
            raise InputError(
                f"A route cannot go to ({end_m[0]:.2f}, {end_m[1]:.2f}) that way: it would meet "
                f"{obstacle}, or leave the map."
            )


def generous_limit_m(world: Environment, route: str | ArrayLike) -> int:
    """Enough to come from the farthest corner and walk the route, three times over."""
    across_m = math.hypot(*np.ptp(rig_in(world).bounds.workspace.corners(), axis=0))
    return math.ceil(ROUTE_LENGTHS * (across_m + Polyline(route_points(world, route)).length_m))


def first_route(world: Environment) -> str | Floats:
    """A route to begin with: the first named one, a recorded walk, or a long straight line."""
    bounds = rig_in(world).bounds
    if isinstance(world, World) and world.routes:
        return next(iter(world.routes))
    if isinstance(world, World):
        width_m = np.ptp(world.workspace.corners(), axis=0).min()
        points_m = grid_within(bounds, width_m / 10)
    else:
        points_m = world.poses[world.placed, :2]
        legs = pairwise(map(tuple, points_m))
        if _is_walk(points_m) and all(bounds.allows(*leg) for leg in legs):
            return points_m

    # Ends near the middle leave the agent room to sway.
    distances_m = np.linalg.norm(points_m - points_m.mean(axis=0), axis=1)
    inner_m = points_m[distances_m <= np.median(distances_m)]
    ends = map(tuple, inner_m[:: math.ceil(len(inner_m) / _CANDIDATE_ENDS)])
    for line in sorted(combinations(ends, 2), key=lambda line: -math.dist(*line)):
        if bounds.allows(*line):
            return np.array(line)
    raise InputError("No straight route fits here. Give route as points (k, 2), in metres.")


def _is_walk(points_m: Floats) -> bool:
    """Whether positions lie along a line, and do not fill an area as a grid's do."""
    distinct_m = np.unique(points_m, axis=0)
    tree = KDTree(distinct_m)
    spacing_m = np.median(tree.query(distinct_m, k=2)[0][:, 1])
    neighbours = tree.query_ball_point(distinct_m, 1.5 * spacing_m, return_length=True) - 1
    return len(distinct_m) > 1 and bool(np.median(neighbours) <= _WALK_NEIGHBOURS)


def race(
    world: Environment,
    route: str | ArrayLike,
    methods: Sequence[Method | Learnt],
    on_step: Callable[[list[Attempt]], object] | None = None,
    attempt: Callable[..., Attempt] = attempt_route,
    **settings: Any,
) -> list[Attempt]:
    """Give each method the same `attempt`. `on_step` gets the attempts so far."""
    finished: list[Attempt] = []

    def report(so_far: Attempt) -> None:
        if on_step is not None:
            on_step([*finished, so_far])

    for method in methods:
        finished.append(
            attempt(world=world, route=route, method=method, on_step=report, **settings)
        )
    return finished


def ranking(attempts: Sequence[Attempt]) -> pd.DataFrame:
    """A row for each attempt, best first, indexed by its position among `attempts`.

    Those that arrive are ranked by their mean distance from the route. The rest follow, by the
    share of the route that they came within 20 cm of. Equal runs share a rank.
    """
    rows = [_score(attempt) for attempt in attempts]
    merits = [
        (not row["arrived"], 0 if row["arrived"] else -row["covered"], row["off_route_m"])
        for row in rows
    ]
    table = pd.DataFrame(rows)
    table.insert(0, "rank", [sorted(merits).index(merit) + 1 for merit in merits])
    return table.sort_values("rank", kind="stable")


def _score(attempt: Attempt) -> dict[str, Any]:
    run, route = attempt.run, Polyline(attempt.route_m)
    samples_m = [route.point_at(at_m) for at_m in np.linspace(0, route.length_m, _ROUTE_SAMPLES)]
    return {
        "arrived": run.arrived,
        "ended": run.ended,
        "steps": len(run.poses) - 1,
        "covered": np.mean(KDTree(run.path_m).query(samples_m)[0] <= NEAR_M),
        "off_route_m": np.mean([route.nearest(point)[0] for point in run.path_m]),
    }
