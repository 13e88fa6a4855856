"""Putting a scene's queries to a localizer, under changed conditions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np

from labkit.adapters import AnyMap, is_built, reset
from labkit.belief import Belief
from labkit.devices.conditions import SEEDS, Conditions, split_conditions
from labkit.errors import InputError, check_count
from labkit.experiments.cache import remembered
from labkit.experiments.scenes import Scene, named_scene
from labkit.experiments.sites import Place
from labkit.geometry import Bools, Pose
from labkit.panorama import Image, turn
from labkit.place.mapping import Method, build_map
from labkit.place.sector_map import SectorMap
from labkit.place.tracking import Tracker
from labkit.progress import track
from labkit.protocols import Localizer
from labkit.worlds import Daylight

MapMethod = Method | Localizer

_ODOMETRY_ERROR = 0.1  # the standard deviation of each step, as a share of it


@dataclass(frozen=True, eq=False)
class QueryResult:
    """One query, as the localizer got it, and the answer.

    Attributes
    ----------
    scene : Scene
        Where it comes from.
    query : int
        Its number among the scene's queries.
    atlas : Localizer
        The map that answered.
    view : array of shape (rows, columns)
        The view after it was turned and spoilt.
    hidden : array of bool, of shape (rows, columns)
        The pixels that were really covered.
    belief : Belief
        The answer.
    """

    scene: Scene
    query: int
    atlas: Localizer
    view: Image
    hidden: Bools
    belief: Belief

    def __repr__(self) -> str:
        mark = "not marked" if self.right_places is None else "right" if self.right else "wrong"
        return f"QueryResult({self.belief!r}, {mark})"

    @property
    def right_places(self) -> Bools | None:
        """Which places would be right, or None if the scene cannot say."""
        return self.scene.right_places(self.query)

    @property
    def right(self) -> bool:
        """Whether the place answered is one of those."""
        return self.right_places is not None and bool(self.right_places[self.belief.place])

    @property
    def on_map(self) -> bool:
        """Whether any place would be right."""
        return self.scene.on_map(self.query)

    @property
    def error_m(self) -> float:
        """From the true position to the place answered; NaN where either is unknown."""
        true_m = self.scene.queries.poses[self.query, :2]
        return float(np.hypot(*(self.scene.stored.poses[self.belief.place, :2] - true_m)))


def sight(
    scene: Scene | Place,
    method: MapMethod = "robust",
    query: int = 0,
    *,
    rotation_deg: float = 0.0,
    seed: int = 0,
    **settings: Any,
) -> QueryResult:
    """Turn, tilt, relight, cover and add noise to one query, in that order, and locate it.

    Parameters
    ----------
    scene : str, Scene, Recording, World or Rig
        See `named_scene`.
    method : str, class, function or map
        As for `lk.build_map`; or a finished map.
    query : int
        Which of the scene's queries to locate.
    rotation_deg : float
        A left turn of the camera, in degrees.
    seed : int
        The seed of the occluder, the noise and the method.
    **settings
        `conditions`, or any field of `lk.Conditions`, such as `occlusion`, `centre_deg` or `noise`.
        The rest are the method's own options, such as `sectors` for "paper".

    Returns
    -------
    QueryResult
    """
    scene = named_scene(scene, seed)
    check_count("query", query, 0, len(scene.queries) - 1)
    scene, conditions, options = _prepared(scene, settings)
    atlas = map_of(scene, method, seed, **options)
    view, hidden = spoil(scene, query, conditions, seed, rotation_deg)
    return QueryResult(scene, query, atlas, view, hidden, AnyMap(atlas).locate(view))


def sight_all(
    scene: Scene | Place,
    method: MapMethod = "robust",
    seed: int = 0,
    *,
    order: Sequence[int] | None = None,
    rotation_deg: float | None = None,
    **settings: Any,
) -> list[QueryResult]:
    """Locate every query in order, each with its own random turn and occluder.

    Parameters
    ----------
    scene, method, seed
        As for `sight`.
    order : list of int, optional
        The queries to locate. By default, all in turn.
    rotation_deg : float, optional
        A left turn of the camera, in degrees, in place of the random ones.
    **settings
        As for `sight`.

    Returns
    -------
    list of QueryResult
    """
    scene = named_scene(scene, seed)
    queries = _checked_order(scene, order)
    scene, conditions, options = _prepared(scene, settings)
    atlas, results = map_of(scene, method, seed, **options), []
    draws = _covers_and_turns(seed, conditions.smudge, rotation_deg)
    for query in track(queries, "Locating"):
        view, hidden = spoil(scene, query, conditions, *next(draws))
        results.append(QueryResult(scene, query, atlas, view, hidden, AnyMap(atlas).locate(view)))
    return results


def track_walk(
    scene: Scene | Place,
    method: MapMethod = "robust",
    seed: int = 0,
    *,
    fixed: bool = False,
    odometry: bool = False,
    carried_at: int = 0,
    order: Sequence[int] | None = None,
    rotation_deg: float | None = None,
    **settings: Any,
) -> list[QueryResult]:
    """Put the queries through a `Tracker`, from a uniform start.

    Parameters
    ----------
    scene, method, seed
        As for `sight`.
    fixed : bool
        Whether the occluder stays put on the camera, which is mounted at one random turn.
        Otherwise both change in every frame. Figures always walk on from frame to frame.
    odometry : bool
        Whether the tracker is given the steps between the queries, with a 10% error.
    carried_at : int
        At this frame, carry the camera back to the start without telling the tracker.
    order : list of int, optional
        The queries to walk through, so as to hurry, wait or back up. By default, all in turn.
    rotation_deg, **settings
        As for `sight_all`.

    Returns
    -------
    list of QueryResult
    """
    scene = named_scene(scene, seed)
    queries = _checked_order(scene, order)
    check_count("carried_at", carried_at, 0, len(queries))
    if odometry and not np.isfinite(scene.queries.poses[queries]).all():
        raise InputError("Odometry needs queries that all have positions and headings.")
    queries = queries[:carried_at] + queries[: len(queries) - carried_at]

    scene, conditions, options = _prepared(scene, settings)
    atlas = map_of(scene, method, seed, **options)
    tracker = Tracker(atlas, topology=AnyMap(atlas).topology or scene.topology)
    fixed = fixed or conditions.smudge or conditions.occluder == "figures"
    draws = _covers_and_turns(seed, fixed, rotation_deg)
    poses, rng = scene.queries.poses[queries], np.random.default_rng([seed, 5])

    results, reckoned_m = [], np.zeros(2)
    for frame, query in enumerate(track(queries, "Tracking")):
        cover_seed, turn_deg = next(draws)
        walked_on = replace(conditions, frame=conditions.frame + frame)
        view, hidden = spoil(scene, query, walked_on, cover_seed, turn_deg)
        reading = None
        if odometry:
            if frame not in (0, carried_at):
                step_m = poses[frame, :2] - poses[frame - 1, :2]
                reckoned_m = reckoned_m + step_m * rng.normal(1, _ODOMETRY_ERROR, 2)
            reading = Pose(reckoned_m[0], reckoned_m[1], poses[frame, 2] + turn_deg)
        belief = tracker.update(view.copy(), reading)
        results.append(QueryResult(scene, query, atlas, view, hidden, belief))
    return results


def _prepared(scene: Scene, settings: dict[str, Any]) -> tuple[Scene, Conditions, dict[str, Any]]:
    """The scene, mapped by day if a daylight is asked for; the conditions; and the rest."""
    conditions, options = split_conditions(settings)
    return scene.by_day if conditions.daylight else scene, conditions, options


def spoil(
    scene: Scene, query: int, conditions: Conditions, cover_seed: int, rotation_deg: float
) -> tuple[Image, Bools]:
    """One query as `sight` gives it to the localizer, and the pixels that were covered."""
    rng = np.random.default_rng([cover_seed, query])
    view = scene.queries.panoramas[query]
    if conditions.daylight and scene.world:
        relit = replace(scene.world, daylight=Daylight.of(conditions.daylight))
        view = relit.view(Pose(*scene.queries.poses[query]))
        conditions = replace(conditions, daylight=None)
    turned = turn(view, rotation_deg)
    tilted = conditions.lean(turned, scene.queries.elevation_deg, rng)
    return conditions.spoil(tilted, 0.0, cover_seed, rng)


def map_of(scene: Scene, method: Any, seed: int = 0, /, **options: Any) -> Any:
    """Build the scene's map, unless `method` is one already."""
    if "sectors" in options and (method in ("paper", "sector") or isinstance(method, SectorMap)):
        sectors = options.pop("sectors")  # it changes nothing that is stored, so no map is rebuilt
        return map_of(scene, method, seed, **options).fusing(sectors)
    if not is_built(method):
        options = {"tolerance_m": scene.tolerance_m} | options
        if callable(method):  # no built-in method needs the seed, so one map serves every seed
            options["seed"] = seed
        method = remembered(build_map, scene.stored, method, **options)
    elif options:
        raise InputError(f"{method!r} is built already, so it takes no {sorted(options)}.")
    reset(method)
    return method


def _checked_order(scene: Scene, order: Sequence[int] | None) -> list[int]:
    queries = list(range(len(scene.queries)) if order is None else order)
    for query in queries:
        check_count("Each query in order", query, 0, len(scene.queries) - 1)
    return queries


def _covers_and_turns(
    seed: int, fixed: bool, rotation_deg: float | None
) -> Iterator[tuple[int, float]]:
    """For one view after another, the seed of its cover and its turn: new ones, unless `fixed`."""
    rng = np.random.default_rng([seed, 4])
    while True:
        cover_seed, turn_deg = int(rng.integers(SEEDS)), rng.uniform(-180, 180)
        drawn = cover_seed, turn_deg if rotation_deg is None else rotation_deg
        yield from repeat(drawn) if fixed else [drawn]
