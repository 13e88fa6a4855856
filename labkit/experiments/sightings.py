"""From a scene and some settings to a belief, with maps remembered between calls."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labkit import corrupt
from labkit.belief import Belief
from labkit.errors import check_count
from labkit.experiments.scenes import Scene
from labkit.geometry import Bools, Floats, Pose
from labkit.panorama import Image, turn
from labkit.place.mapping import build_map
from labkit.place.sector_map import SectorMap
from labkit.place.topology import NEAR_M, Topology
from labkit.place.tracking import Tracker
from labkit.progress import track
from labkit.protocols import Localizer
from labkit.recording import Recording

MapMethod = str | Callable[[Recording], Localizer] | Localizer


@dataclass(frozen=True, eq=False)
class Sighting:
    """A query as the localizer got it, the pixels that were really hidden, and the answer."""

    scene: Scene
    query: int
    atlas: Localizer
    view: Image
    hidden: Bools
    belief: Belief

    def __repr__(self) -> str:
        return f"Sighting({self.belief!r}, {self.error_m:.2f} m off)"

    @property
    def gaps_m(self) -> Floats:
        """From the true position to each place; NaN where either is unknown."""
        true_m = self.scene.queries.poses[self.query, :2]
        return np.asarray(np.linalg.norm(self.scene.stored.poses[:, :2] - true_m, axis=1))

    @property
    def error_m(self) -> float:
        return float(self.gaps_m[self.belief.place])

    @property
    def right(self) -> bool:
        return self.error_m <= NEAR_M


def sight(
    scene: Scene,
    method: MapMethod = "robust",
    query: int = 0,
    *,
    occlusion: float = 0.0,
    occluder: str = "block",
    centre_deg: float | None = None,
    painted: ArrayLike = (),
    rotation_deg: float = 0.0,
    noise: float = 0.0,
    gain: float = 1.0,
    shade: float = 0.0,
    sectors: int | None = None,
    seed: int = 0,
    frame: int = 0,
    tracker: Callable[[Image], Belief] | None = None,
) -> Sighting:
    """Turn, relight, cover and add noise to one query, in that order, and locate it.

    method: a name for `build_map`, your own class that takes a recording, or a finished map.
    painted: more to hide, as dabs 20° wide at (degrees left, share of the way down).
    sectors: how many the published method fuses. The other arguments are those of `corrupt`.
    """
    check_count("query", query, 0, len(scene.queries) - 1)
    atlas = map_of(scene.stored, method)
    if sectors is not None and isinstance(atlas, SectorMap) and method != "sector":
        atlas = atlas.fusing(sectors)
    view = turn(scene.queries.panoramas[query], rotation_deg)
    if gain != 1 or shade:
        view = corrupt.relight(view, gain, shade=shade)
    hidden = corrupt.occluder(
        view.shape, occlusion, occluder, seed=seed, frame=frame, centre_deg=centre_deg
    )
    hidden |= corrupt.dabs(view.shape, painted)
    if hidden.any():
        view = corrupt.cover(view, hidden, seed)
    if noise:
        view = corrupt.add_noise(view, noise, seed)
    return Sighting(scene, query, atlas, view, hidden, (tracker or atlas.locate)(view))


def sight_all(
    scene: Scene, method: MapMethod = "robust", seed: int = 0, **settings: Any
) -> list[Sighting]:
    """Every query, each with its own occluder and, unless `rotation_deg` is given, its own turn."""
    rng = np.random.default_rng([seed, 4])
    return [
        sight(scene, method, query, **_chance(rng) | settings)
        for query in track(range(len(scene.queries)), "Locating")
    ]


def track_walk(
    scene: Scene,
    method: MapMethod = "robust",
    seed: int = 0,
    *,
    fixed: bool = False,
    odometry: bool = False,
    carried_at: int = 0,
    **settings: Any,
) -> list[Sighting]:
    """The queries in order through a `Tracker`, from a uniform start.

    fixed: the occluder stays put on the camera, which is mounted at one random turn. Otherwise
        both change every frame. Figures always walk on from frame to frame.
    odometry: give the tracker the steps between the queries, with a 10% error.
    carried_at: at this frame, carry the camera back to the start without telling the tracker.
    """
    rng = np.random.default_rng([seed, 4])
    tracker = Tracker(map_of(scene.stored, method), topology=Topology.of(scene.stored))
    count, mounted = len(scene.queries), _chance(rng)
    order = [*range(carried_at), *range(count - carried_at)]
    sightings, reckoned_m = [], np.zeros(2)
    for frame, query in enumerate(track(order, "Tracking")):
        chance = mounted if fixed or settings.get("occluder") == "figures" else _chance(rng)
        reading = None
        if odometry:
            here, before = scene.queries.poses[[query, max(query - 1, 0)]]
            reckoned_m = reckoned_m + (here - before)[:2] * rng.normal(1, 0.1, 2)
            reading = Pose(
                reckoned_m[0], reckoned_m[1], here[2] + (chance | settings)["rotation_deg"]
            )
        update = partial(tracker.update, odometry=reading)
        sightings.append(
            sight(scene, method, query, frame=frame, tracker=update, **chance | settings)
        )
    return sightings


def map_of(stored: Recording, method: MapMethod) -> Localizer:
    """Build a map, or recall it from a recent call with the same arguments."""
    if isinstance(method, str | type) or not hasattr(method, "locate"):
        return _built(stored, method)
    return method


@lru_cache(maxsize=8)
def _built(stored: Recording, method: str | Callable[[Recording], Localizer]) -> Localizer:
    return build_map(stored, method) if isinstance(method, str) else method(stored)


def _chance(rng: np.random.Generator) -> dict[str, Any]:
    return {"seed": int(rng.integers(2**31)), "rotation_deg": rng.uniform(-180, 180)}
