"""The sector memory: how it is taught, and what it makes of a single view."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from labkit.errors import InputError
from labkit.geometry import Floats
from labkit.panorama import Image, as_panorama
from labkit.recording import Recording
from labkit.route.eye import OPEN_EYE, Eye
from labkit.route.scanning import Scan
from labkit.route.sector_memory.layout import Layout, lay_out
from labkit.route.sector_memory.sighting import look_everywhere
from labkit.route.sector_memory.tracker import SectorTracker, turn_to_route_deg
from labkit.sight.describing import SHAPE, Describer, small
from labkit.sight.store import Store
from labkit.tags import saved_as


@saved_as("sector-memory")
@dataclass(frozen=True, eq=False)
class SectorMemory:
    """A route remembered as views, each cut into sectors that are matched one by one.

    It bears changed light, a tilted camera and a partly hidden view. A query never changes it:
    what a run has seen so far is kept by its `tracker`.

    Parameters
    ----------
    eye : Eye
        What it sees of a panorama.
    store : Store
        The views.
    layout : Layout
        Where they lie.
    seed : int
        The seed of its trackers.

    References
    ----------
    The sectors follow Paletta, Frintrop and Hertzberg, "Robust Localization Using Context in
    Omnidirectional Imaging"; the views that face the way to go follow Baddeley, Graham,
    Philippides and Husbands, "Route Learning Through Classification".
    """

    eye: Eye
    store: Store
    layout: Layout
    seed: int

    leaves_out_unseen = True

    def __repr__(self) -> str:
        return f"SectorMemory({len(self.store)} views)"

    def scores(self, panorama: Image, offsets_deg: Floats) -> Floats:
        """How familiar one view, from anywhere along the route, would be after each left turn.

        Parameters
        ----------
        panorama : array of shape (rows, columns)
            What the camera sees.
        offsets_deg : array of shape (turns,)
            The left turns, in degrees.

        Returns
        -------
        array of shape (turns,)
            The evidence that the camera would then face as a stored view does.
        """
        return self.own_scan(as_panorama(panorama), np.asarray(offsets_deg, dtype=float)).scores

    def own_scan(self, panorama: Image, offsets_deg: Floats) -> Scan:
        """Scan one view from anywhere along the route. `lk.scan` calls this.

        Parameters
        ----------
        panorama, offsets_deg
            As for `scores`.

        Returns
        -------
        Scan
            Its `confidence` is the probability that the view is from the route. Unless it is sure
            of that, there is no turn.
        """
        sighting = look_everywhere(self.store, self.layout, small(self.eye.whole(panorama)))
        # One scan cannot know the stride, so it aims at a point about as far off as the scenery.
        turn_deg = turn_to_route_deg(sighting.fit.left, sighting.fit.facing_deg, stride=1.0)
        limit_deg = float(np.abs(offsets_deg).max())
        within_deg = min(max(turn_deg, -limit_deg), limit_deg) if sighting.is_sure else None
        return Scan(offsets_deg, sighting.scores_at(offsets_deg), sighting.here, within_deg)

    def tracker(self, step_m: float, from_start: bool = False) -> SectorTracker:
        """Start a run. `lk.agents.RouteFollower` calls this.

        Parameters
        ----------
        step_m : float
            The usual length of a step, in metres.
        from_start : bool
            Whether the run is known to begin at the start of a route.

        Returns
        -------
        SectorTracker
            A belief about where on the route the agent is, to be updated with each view.
        """
        return SectorTracker(self.eye, self.store, self.layout, self.seed, step_m, from_start)


def train_sector_memory(
    recording: Recording,
    *,
    seed: int,
    eye: Eye = OPEN_EYE,
    describe: Describer | None = None,
    route_starts: Sequence[int] = (0,),
) -> SectorMemory:
    """Store the distinct views of a recording, and lay them out as a path.

    This is `lk.train(recording)`. What it does depends on what the recording has.

    - Panoramas in order are enough. Views taken standing still are dropped, and the turns and steps
      between the rest are measured by sight. The tracker learns the scale, so the speed may vary.
      A sharp turn inside a bush cannot be measured, and a changed view may lose the route there.
    - Poses give the path's shape, which carries the agent through bushes and hidden moments. Poses
      that disagree with the pictures, such as a mirrored log, are ignored.
    - With `elevation_deg`, a tilt is undone as a true rotation. Without it, columns only slide.
    - Of a corridor, every lane is kept if there are poses, and otherwise the middle one.
    - Of several routes, each has its own start and end, and the agent follows the one that it
      finds itself on. `route_starts` holds the first frame of each.

    Whatever is the same in all the views is left out. `describe` is a describer in
    place of labkit's learnt eye; see `lk.sight`.
    """
    bounds = [*route_starts, len(recording)]
    if bounds[0] != 0 or any(start >= end for start, end in pairwise(bounds)):
        raise InputError(f"route_starts must rise from 0 to below {len(recording)}.")
    if eye.normalise:
        raise InputError(
            "The sector memory takes out the light in its own way, so its eye cannot have "
            f"normalise={eye.normalise!r}. Leave that out, or choose another method."
        )
    eye = eye.fitted(recording, columns=SHAPE[1], rows=SHAPE[0])
    views = [small(eye.whole(view)) for view in recording.panoramas]
    every_view = Store.of(views, eye.elevation_deg or eye.span_deg, describe=describe)
    layout = lay_out(every_view, recording.poses, bounds)
    return SectorMemory(eye, every_view.only(layout.frames).prepared(), layout, seed)
