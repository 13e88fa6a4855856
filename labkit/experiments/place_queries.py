"""Putting a scene's queries to a localizer, under changed conditions."""

from __future__ import annotations

import copy
import inspect
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import joblib
import numpy as np
from numpy.typing import ArrayLike

from labkit import corrupt
from labkit.belief import Belief
from labkit.errors import InputError, check_count
from labkit.experiments.scenes import Scene, named_scene
from labkit.geometry import Bools, Pose
from labkit.panorama import Image, turn
from labkit.place.abilities import topology_of
from labkit.place.mapping import Method, build_map
from labkit.place.sector_map import SectorMap
from labkit.place.tracking import Tracker
from labkit.progress import track
from labkit.protocols import Localizer, reset
from labkit.recording import Recording
from labkit.worlds.conditions import Conditions, Viewer

MapMethod = Method | Localizer

_SEEDS = 2**31
_ODOMETRY_ERROR = 0.1  # the standard deviation of each step, as a share of it
_MAPS_KEPT = 8
_built_in_maps: dict[str, Localizer] = {}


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
    scene: Scene | Recording | str,
    method: MapMethod = "robust",
    query: int = 0,
    *,
    conditions: Conditions | None = None,
    rotation_deg: float = 0.0,
    centre_deg: float | None = None,
    painted: ArrayLike = (),
    frame: int = 0,
    seed: int = 0,
    **settings: Any,
) -> QueryResult:
    """Turn, tilt, relight, cover and add noise to one query, in that order, and locate it.

    Parameters
    ----------
    scene : Scene, Recording or str
        A recording is queried with its own views. The names are those of `place_trial`.
    method : str, class, function or map
        As for `lk.build_map`; or a finished map.
    query : int
        Which of the scene's queries to locate.
    conditions : Conditions, optional
        What has changed.
    rotation_deg : float
        A left turn of the camera, in degrees.
    centre_deg : float, optional
        Where a single block stands, in degrees left of forward. By default the seed decides.
    painted : array of shape (dabs, 2)
        More to hide, as dabs 20° wide at (degrees left, share of the way down).
    frame : int
        How far an occluder of figures has walked on.
    seed : int
        The seed of the occluder, the noise and the method.
    **settings
        Any field of `lk.Conditions`, such as `occlusion`, `occluder`, `noise`, `gain` or `shade`.
        The rest are the method's own options, such as `sectors` for "paper".

    Returns
    -------
    QueryResult
    """
    scene = named_scene(scene, seed)
    check_count("query", query, 0, len(scene.queries) - 1)
    conditions, options = split_settings(conditions, settings)
    atlas = map_of(scene, method, seed, **options)
    view, hidden = spoil(scene, query, conditions, seed, rotation_deg, centre_deg, painted, frame)
    return QueryResult(scene, query, atlas, view, hidden, atlas.locate(view.copy()))


def sight_all(
    scene: Scene | Recording | str,
    method: MapMethod = "robust",
    seed: int = 0,
    *,
    order: Sequence[int] | None = None,
    **settings: Any,
) -> list[QueryResult]:
    """Locate every query in order, each with its own random turn and occluder.

    Parameters
    ----------
    scene, method, seed
        As for `sight`.
    order : list of int, optional
        The queries to locate. By default, all in turn.
    **settings
        The other arguments of `sight`. Giving `rotation_deg` fixes the turn.

    Returns
    -------
    list of QueryResult
    """
    scene = named_scene(scene, seed)
    queries = _checked_order(scene, order)
    atlas, views = _prepare(scene, method, queries, seed, settings)
    return [
        QueryResult(scene, query, atlas, view, hidden, atlas.locate(view.copy()))
        for query, (view, hidden, _) in zip(track(queries, "Locating"), views, strict=True)
    ]


def track_walk(
    scene: Scene | Recording | str,
    method: MapMethod = "robust",
    seed: int = 0,
    *,
    fixed: bool = False,
    odometry: bool = False,
    carried_at: int = 0,
    order: Sequence[int] | None = None,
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
    **settings
        The other arguments of `sight`.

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

    atlas, views = _prepare(scene, method, queries, seed, settings, fixed, walking=True)
    tracker = Tracker(atlas, topology=topology_of(atlas) or scene.topology)
    poses, rng = scene.queries.poses[queries], np.random.default_rng([seed, 5])
    results, reckoned_m = [], np.zeros(2)
    for frame, (view, hidden, turn_deg) in enumerate(track(views, "Tracking", len(queries))):
        reading = None
        if odometry:
            if frame not in (0, carried_at):
                step_m = poses[frame, :2] - poses[frame - 1, :2]
                reckoned_m = reckoned_m + step_m * rng.normal(1, _ODOMETRY_ERROR, 2)
            reading = Pose(reckoned_m[0], reckoned_m[1], poses[frame, 2] + turn_deg)
        belief = tracker.update(view.copy(), reading)
        results.append(QueryResult(scene, queries[frame], atlas, view, hidden, belief))
    return results


def spoil(
    scene: Scene,
    query: int,
    conditions: Conditions,
    seed: int,
    rotation_deg: float = 0.0,
    centre_deg: float | None = None,
    painted: ArrayLike = (),
    frame: int = 0,
) -> tuple[Image, Bools]:
    """One query as `sight` gives it to the localizer, and the pixels that were covered."""
    rng = np.random.default_rng([seed, query])
    view = turn(scene.queries.panoramas[query], rotation_deg)
    # The cover is put on here, and not by the viewer, since it can be placed and painted.
    viewer = Viewer(replace(conditions, occlusion=0.0, noise=0.0), rng)
    view = viewer.alter(view, scene.queries.elevation_deg)
    share, kind = conditions.occlusion, conditions.occluder
    hidden = corrupt.occluder(
        view.shape, share, kind, seed=seed, frame=frame, centre_deg=centre_deg
    )
    hidden |= corrupt.dabs(view.shape, painted)
    if hidden.any():
        view = corrupt.cover(view, hidden, seed)
    if conditions.noise:
        view = corrupt.add_noise(view, conditions.noise, rng)
    return view, hidden


def split_settings(
    conditions: Conditions | None, settings: dict[str, Any]
) -> tuple[Conditions, dict[str, Any]]:
    """The conditions with any of their fields that `settings` gives, and the other settings."""
    names = {each.name for each in fields(Conditions)}
    changes = {name: value for name, value in settings.items() if name in names}
    others = {name: value for name, value in settings.items() if name not in names}
    return replace(conditions or Conditions(), **changes), others


def map_of(scene: Scene, method: MapMethod, seed: int = 0, **options: Any) -> Localizer:
    """Build the scene's map, unless `method` is one already."""
    if isinstance(method, SectorMap) and "sectors" in options:
        method = method.fusing(options.pop("sectors"))  # this changes nothing that is stored
    if isinstance(method, Localizer) and not isinstance(method, type):
        if options:
            raise InputError(f"{method!r} is built already, so it takes no {sorted(options)}.")
        reset(method)
        return method
    options = {"tolerance_m": scene.tolerance_m} | options
    if isinstance(method, str) and not any(map(callable, options.values())):
        return _built_in_map(scene, method, options)
    # A user's code may do something else each time, so it is always run.
    return build_map(scene.stored, method, seed=seed, **options)  # type: ignore[no-any-return]


def _built_in_map(scene: Scene, method: str, options: dict[str, Any]) -> Localizer:
    """A copy of a recent map of the very same pixels, poses and options, or else a new one."""
    stored = scene.stored
    pixels = zlib.crc32(stored.panoramas.data), stored.panoramas.shape  # quick enough for a slider
    key = joblib.hash((pixels, stored.poses, stored.modules, stored.elevation_deg, method, options))
    atlas = _built_in_maps.pop(key, None) or build_map(stored, method, **options)
    _built_in_maps[key] = atlas
    for oldest in list(_built_in_maps)[:-_MAPS_KEPT]:
        _built_in_maps.pop(oldest, None)
    return copy.deepcopy(atlas)


def _checked_order(scene: Scene, order: Sequence[int] | None) -> list[int]:
    queries = list(range(len(scene.queries)) if order is None else order)
    for query in queries:
        check_count("Each query in order", query, 0, len(scene.queries) - 1)
    return queries


def _prepare(
    scene: Scene,
    method: MapMethod,
    queries: Sequence[int],
    seed: int,
    settings: dict[str, Any],
    fixed: bool = False,
    walking: bool = False,
) -> tuple[Localizer, Iterator[tuple[Image, Bools, float]]]:
    """The map, and for each query its spoilt view, its covered pixels and its turn."""
    conditions, others = split_settings(settings.pop("conditions", None), settings)
    placing = {
        name: others.pop(name) for name in inspect.signature(spoil).parameters & others.keys()
    }
    fixed = fixed or conditions.smudge or (walking and conditions.occluder == "figures")

    def views() -> Iterator[tuple[Image, Bools, float]]:
        rng = np.random.default_rng([seed, 4])
        for frame, query in enumerate(queries):
            if frame == 0 or not fixed:
                cover_seed, turn_deg = int(rng.integers(_SEEDS)), rng.uniform(-180, 180)
            how: dict[str, Any] = {"rotation_deg": turn_deg, "frame": frame if walking else 0}
            how |= placing
            yield *spoil(scene, query, conditions, cover_seed, **how), how["rotation_deg"]

    return map_of(scene, method, seed, **others), views()
