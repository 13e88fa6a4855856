"""Maps, views to find on them, and which answers are right."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from labkit import datasets
from labkit.agents.capture import capture_grid, capture_poses, capture_route
from labkit.devices.conditions import ChangedRig, Conditions, conditions_in
from labkit.errors import InputError, check_choice, check_count, check_range
from labkit.experiments.cache import remembered
from labkit.experiments.sites import Place, Site
from labkit.geometry import Bools, Floats, Polyline
from labkit.io.files import as_path
from labkit.io.tables import read_table
from labkit.place.topology import Topology, find_stations
from labkit.recording import Recording
from labkit.worlds import World

# The drives that overlap, as (queries, map).
CAMPUS_PAIRS = (("A", "4"), ("4", "A"), ("D", "9"), ("9", "D"))
SCENES = ("hallway", "half hallway", "woodland", "half woodland", "campus")

# The woodland's tracked positions are themselves up to 0.3 m from the best pixel match.
_WOODLAND_TOLERANCE_M = 0.5
_WALK_STEP_M = 0.2
_QUERY, _RIGHT = "query_frame", "right_frames"  # the columns of a table of matches
_STEMS = "queryframe", "rightframe"  # as `read_table` reduces headers, singular or plural
_GRID_M = 0.5  # between the places of a world that has none of its own


@dataclass(frozen=True, eq=False)
class Scene:
    """A recording to map, and one of queries, with a way to mark the answers.

    Parameters
    ----------
    stored : Recording
        The views that make the map.
    queries : Recording
        The views to locate. Their poses serve only to mark the answers.
    tolerance_m : float, optional
        An answer this close to a query's position is right. By default it is the map's spacing.
    matches : dict, optional
        In place of positions: for each query's number, the numbers of the stored views that are
        right. A query with none is off the map, and one that is left out is not marked.
    world : World, optional
        Where both were rendered, if they were. A query can then be taken again in any `daylight`.
    """

    stored: Recording
    queries: Recording
    tolerance_m: float | None = None
    matches: Mapping[int, Sequence[int]] | None = None
    world: World | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.stored, Recording) and isinstance(self.queries, Recording)):
            raise InputError("A Scene needs two recordings: one to map, and one of queries.")
        if self.tolerance_m is not None:
            check_range("tolerance_m", self.tolerance_m, 0)
        if not (self.matches is None or isinstance(self.matches, Mapping)):
            raise InputError("matches must be a dict. For a table, use matched_scene.")
        for query, places in (self.matches or {}).items():
            check_count("A query frame in matches", query, 0, len(self.queries) - 1)
            for place in np.atleast_1d(places).tolist():
                check_count(f"A right frame for query {query}", place, 0, len(self.stored) - 1)

    @cached_property
    def topology(self) -> Topology:
        """The places of the map, with this scene's tolerance."""
        topology = Topology.of(self.stored)
        if self.tolerance_m is None:
            return topology
        return replace(topology, tolerance_m=self.tolerance_m)

    @cached_property
    def by_day(self) -> Scene:
        """The scene; or, if its world has no daylight, the same one in the morning."""
        if self.world is None or self.world.daylight:
            return self
        site = Site(self.world, by_day=True)
        stored = capture_poses(site.rig, self.stored.poses, self.stored.modules)
        return replace(self, stored=stored, world=site.world)

    def right_places(self, query: int) -> Bools | None:
        """Return which places are right for query number `query`, or None if that is unknown."""
        if self.matches is not None:
            if query not in self.matches:
                return None
            return np.isin(np.arange(len(self.stored)), self.matches[query])
        if not (self.queries.placed[query] and self.topology.metric):
            return None
        return self.topology.within_tolerance(self.queries.poses[query, :2])

    def on_map(self, query: int) -> bool:
        """Return whether any place is right for query number `query`."""
        right = self.right_places(query)
        return right is not None and bool(right.any())

    def mapping_only(self, places: slice) -> Scene:
        """Return the scene with only a slice of its `places`, so that some queries are off it."""
        kept, matches = np.arange(len(self.stored))[places], None
        if self.matches is not None:
            matches = {
                query: np.flatnonzero(np.isin(kept, right)).tolist()
                for query, right in self.matches.items()
            }
        return replace(self, stored=self.stored[kept], matches=matches)


def simulated_scene(
    world: Place,
    seed: int = 0,
    *,
    walk: bool = False,
    places: ArrayLike | None = None,
    **changes: Any,
) -> Scene:
    """Map a world's places, and take queries between them at random headings.

    Parameters
    ----------
    world : World, Recording or Rig
        Where to capture: a simulated world, a recorded grid or any rig.
    seed : int
        The seed of the queries' poses, and of the conditions.
    walk : bool
        Take the queries every 20 cm along the world's first route instead.
    places : array of shape (places, 2), optional
        What to map. By default it is the world's places, or else a 50 cm grid within the bounds.
    **changes
        What has changed when the queries are taken: `conditions`, or any field of `lk.Conditions`.
        In a simulated world they are rendered truly, so `people` hide the view as real objects do.

    Returns
    -------
    Scene
    """
    conditions = conditions_in(changes)
    site = Site(world, seed, by_day=bool(conditions.daylight))
    if places is None and len(site.world.places):
        stored = capture_grid(site.rig, site.world.places, site.world.modules)
    else:
        stored = capture_grid(site.rig, site.lattice(_GRID_M) if places is None else places)
    if walk:
        path = Polyline(site.route(next(iter(site.world.routes), "main")))
        along_m = np.arange(0, path.length_m, _WALK_STEP_M)
        poses = np.column_stack([path.point_at(along_m), path.heading_at(along_m)])
    else:
        poses = _scattered(stored.poses, Topology.of(stored).tolerance_m / 2, site, seed)
    return _captured(site, stored, poses, conditions, seed)


def route_scene(
    world: Place, route: str | ArrayLike, seed: int = 0, *, spacing_m: float = 0.1, **changes: Any
) -> Scene:
    """Map one of a world's routes, and take a query near each place at a random heading.

    Parameters
    ----------
    world : World, Recording or Rig
        Where to capture.
    route : str or array of shape (points, 2)
        The name of one of its routes, or points in metres.
    seed : int
        The seed of the queries' poses, and of the conditions.
    spacing_m : float
        The distance between places, in metres. A query lies up to half of it away, each way.
    **changes
        What has changed when the queries are taken, as for `simulated_scene`.

    Returns
    -------
    Scene
    """
    conditions = conditions_in(changes)
    site = Site(world, seed, by_day=bool(conditions.daylight))
    stored = capture_route(site.rig, site.route(route), spacing_m)
    poses = _scattered(stored.poses, spacing_m / 2, site, seed)
    return _captured(site, stored, poses, conditions, seed)


def _captured(
    site: Site, stored: Recording, poses: Floats, conditions: Conditions, seed: int
) -> Scene:
    """Take the queries. Only those with nothing changed could be taken again from the world."""
    queries = capture_poses(ChangedRig(site.rig, conditions, seed), poses)
    is_plain = isinstance(site.place, World) and conditions == Conditions()
    return Scene(stored, queries, world=site.world if is_plain else None)


def _scattered(poses: Floats, reach_m: float, site: Site, seed: int) -> Floats:
    """Each pose, shifted and turned at random; but not those that then lie out of bounds."""
    shifts = np.random.default_rng([seed, 2]).uniform(-1, 1, poses.shape) * [reach_m, reach_m, 180]
    return np.array([pose for pose in poses + shifts if site.bounds.allows((pose[0], pose[1]))])


def woodland_scene(seed: int = 0, places: int = 41) -> Scene:
    """Map the woodland's training pass, and take the whole repeat as queries.

    Parameters
    ----------
    seed : int
        It slides the places along, so that no result rests on where they happen to fall.
    places : int
        How many places to space evenly along the pass.

    Returns
    -------
    Scene
        An answer is right within 0.5 m.
    """
    training = remembered(datasets.woodland, "training")
    legs_m = np.linalg.norm(np.diff(training.poses[:, :2], axis=0), axis=1)
    along_m = np.append(0, legs_m.cumsum())
    slide = np.random.default_rng([seed, 3]).random()
    wanted_m = (np.arange(places) + slide) / places * along_m[-1]
    nearest = np.abs(along_m[:, None] - wanted_m).argmin(axis=0)
    return Scene(training[nearest], remembered(datasets.woodland, "repeat"), _WOODLAND_TOLERANCE_M)


def campus_scene(queries: str = "A", stored: str | None = None) -> Scene:
    """Map one campus drive, and take another, hours apart, as queries.

    Parameters
    ----------
    queries : {"A", "4", "D", "9"}
        The drive to locate. Much of it may be off the map.
    stored : str, optional
        The drive to map. By default it is the one that overlaps: A with 4, and D with 9.

    Returns
    -------
    Scene
        It is marked by the model-labelled table `lk.datasets.campus_matches()`.
    """
    queries, overlapping = str(queries).upper(), dict(CAMPUS_PAIRS)
    check_choice("queries", queries, overlapping)
    if stored is not None:
        check_choice("stored", str(stored).upper(), [overlapping[queries]])
    table = datasets.campus_matches()
    rows = table[table["query_drive"] == queries]
    matches = dict(zip(rows["query_frame"], rows["right_frames"], strict=True))
    return Scene(datasets.campus(overlapping[queries]), datasets.campus(queries), matches=matches)


def named_scene(scene: Scene | Place, seed: int = 0) -> Scene:
    """Make the scene that a trial or a panel about places uses for its argument `scene`.

    Parameters
    ----------
    scene : str, Scene, Recording, World or Rig
        "hallway" or "woodland"; "half hallway" or "half woodland", with only the first half
        mapped; or "campus A", "campus 4", "campus D" or "campus 9", named for the drive that gives
        the queries. "campus" is the first of those. A recording is queried with its own views, and
        a world or a rig gives its `simulated_scene`.
    seed : int
        The seed of the scene, if it has one.

    Returns
    -------
    Scene
    """
    if isinstance(scene, Scene):
        return scene
    if isinstance(scene, Recording):
        return _against_itself(scene)
    if not isinstance(scene, str):
        return simulated_scene(scene, seed)
    check_choice("scene", scene, [*SCENES, *(f"campus {drive}" for drive, _ in CAMPUS_PAIRS)])
    if scene.startswith("campus"):
        return campus_scene(scene.removeprefix("campus").strip() or "A")
    if scene.endswith("woodland"):
        whole = woodland_scene(seed)
    else:
        whole = remembered(simulated_scene, "hallway", seed)
    return whole.mapping_only(slice(len(whole.stored) // 2)) if scene.startswith("half") else whole


def _against_itself(recording: Recording) -> Scene:
    if recording.placed.all():
        return Scene(recording, recording)
    stations = find_stations(recording.panoramas)
    matches = {view: np.flatnonzero(stations == own).tolist() for view, own in enumerate(stations)}
    return Scene(recording, recording, matches=matches)


def matched_scene(stored: Recording, queries: Recording, table: str | Path | pd.DataFrame) -> Scene:
    """Make a scene of your own two passes, marked by a table of matching frames.

    Parameters
    ----------
    stored, queries : Recording
        The pass to map, and the pass to locate.
    table : str, Path or pandas.DataFrame
        A CSV file, a workbook or a data frame, with the columns `query_frame` and `right_frames`.
        Frames count from 0. The right frames are listed as in "6 7 8" or "6-8". A blank cell
        means off the map, and a query with no row is not marked.

    Returns
    -------
    Scene
    """
    if isinstance(table, pd.DataFrame):
        if not {_QUERY, _RIGHT} <= set(table.columns):
            raise InputError(f"table needs the columns {_QUERY} and {_RIGHT}.")
        source, rows = "table, row", zip(table.index, table[_QUERY], table[_RIGHT], strict=True)
    else:
        read = read_table(as_path(table), ["queryframe", "queryframes"])
        headers = [next((h for h in read.headers if h.startswith(name)), None) for name in _STEMS]
        if None in headers:
            raise InputError(f"{read.path} needs the columns {_QUERY} and {_RIGHT}.")
        columns = [read.cells(str(header)) for header in headers]
        source, rows = f"{read.path}, line", zip(read.rows, *columns, strict=True)

    matches: dict[int, list[int]] = {}
    for label, query_cell, right_cell in rows:
        where = f"{source} {label}"
        frames = _frames(query_cell, len(queries), where)
        if len(frames) != 1 or frames[0] in matches:
            raise InputError(
                f"{where}: each row needs one {_QUERY}, which no other row has. Keep the rows of "
                "one pair of passes."
            )
        matches[frames[0]] = _frames(right_cell, len(stored), where)
    return Scene(stored, queries, matches=matches)


def _frames(cell: Any, count: int, where: str) -> list[int]:
    """The frame numbers in a cell, which holds a number, a list, text or nothing."""
    text = " ".join(str(part) for part in np.atleast_1d(cell) if not pd.isna(part))
    frames: list[int] = []
    for item in re.findall(r"[^\s,;()\[\]]+", re.sub(r"\s*[-–]\s*", "-", text)):
        found = re.fullmatch(r"(\d{1,9})(?:\.0)?(?:-(\d{1,9}))?", item)
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, -1)
        if not first <= last < count:
            raise InputError(f"{where}: {item!r} is not among the frames 0 to {count - 1}.")
        frames += range(first, last + 1)
    return frames
