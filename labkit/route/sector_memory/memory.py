"""The sector memory: how it is taught, and what it makes of a single view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from labkit.errors import InputError
from labkit.geometry import Floats
from labkit.panorama import Image, as_panorama
from labkit.recording import Recording
from labkit.route.eye import OPEN_EYE, Eye
from labkit.route.sector_memory.layout import Layout, lay_out
from labkit.route.sector_memory.matching import SEARCH_GRID, Matcher, StoredViews
from labkit.route.sector_memory.retina import Retina
from labkit.route.sector_memory.tracker import Levels, SectorTracker, scores_at
from labkit.route.steering import softmax_direction
from labkit.tags import saved_as

_INWARD_DEG = 30.0  # a lone view's turn toward the route, for each unit of sideways parallax
_SOFTNESS = 0.07  # a direction that scores this share less than the best has 1/e of its weight
_ONE_PEAK_DEG = 20.0  # between two peaks further apart than this lies the wrong way for both


@saved_as("sector-memory")
@dataclass(frozen=True, eq=False)
class SectorMemory:
    """A route remembered as views, each cut into sectors that are matched one by one.

    It bears changed light, a tilted camera and a partly hidden view. A query never changes it:
    what a run has seen so far is kept by its `tracker`.

    Parameters
    ----------
    stored : StoredViews
        The views.
    layout : Layout
        Where they lie.
    levels : Levels
        How much evidence is enough.
    seed : int
        The seed of its trackers.

    References
    ----------
    The sectors follow Paletta, Frintrop and Hertzberg, "Robust Localization Using Context in
    Omnidirectional Imaging"; the views that face the way to go follow Baddeley, Graham,
    Philippides and Husbands, "Route Learning Through Classification".
    """

    stored: StoredViews
    layout: Layout
    levels: Levels
    seed: int

    def __repr__(self) -> str:
        return f"SectorMemory({len(self.stored.images)} views)"

    @property
    def eye(self) -> Eye:
        """What the model sees of a panorama."""
        return self.stored.retina.eye

    @property
    def boundary(self) -> float:
        """The score below which no direction is familiar."""
        return self.levels.recognised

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
            The evidence, as a log likelihood ratio, that this is the way to go.
        """
        edges = self.stored.level_anywhere(self.stored.retina.image(as_panorama(panorama)))
        evidence = self.stored.search(edges, self.stored.shortlist(edges)[0]).max(axis=0)
        # Standing left of the route calls for the same turn as facing left of it.
        columns = evidence.shape[1]
        inward = np.rint(SEARCH_GRID[:, 1] * _INWARD_DEG * columns / 360).astype(int)
        turns = (np.arange(columns) - inward[:, None]) % columns
        by_turn = np.take_along_axis(evidence, turns, axis=1).max(axis=0)
        return scores_at(np.asarray(offsets_deg, dtype=np.float64), by_turn)

    def steer(self, offsets_deg: Floats, scores: Floats) -> float | None:
        """Choose a turn from a scan of one view.

        Parameters
        ----------
        offsets_deg, scores : arrays of shape (turns,)
            The left turns, in degrees, and their scores.

        Returns
        -------
        float or None
            A softmax-weighted mean round the best turn, or None if none is familiar.
        """
        best = scores.max()
        if best < self.boundary:
            return None
        return softmax_direction(offsets_deg, scores / best, _SOFTNESS, _ONE_PEAK_DEG)

    def tracker(self, step_m: float) -> SectorTracker:
        """Start a run. `lk.agents.RouteFollower` calls this.

        Parameters
        ----------
        step_m : float
            The usual length of a step, in metres.

        Returns
        -------
        SectorTracker
            A belief about where on the route the agent is, to be updated with each view.
        """
        return SectorTracker(self.stored, self.layout, self.levels, step_m, self.seed)


def train_sector_memory(
    recording: Recording, *, seed: int, eye: Eye = OPEN_EYE, route_starts: Sequence[int] = (0,)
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
    """
    bounds = [*route_starts, len(recording)]
    if bounds[0] != 0 or any(start >= end for start, end in pairwise(bounds)):
        raise InputError(f"route_starts must rise from 0 to below {len(recording)}.")
    if eye.normalise:
        raise InputError(
            "The sector memory takes out the light in its own way, so its eye cannot have "
            f"normalise={eye.normalise!r}. Leave that out, or choose another method."
        )
    eye = eye.fitted(recording, Retina.columns, Retina.rows)
    retina = Retina(eye, eye.elevation_deg or eye.span_deg)
    images = [np.rint(255 * retina.image(view)).astype(np.uint8) for view in recording.panoramas]
    every_view = StoredViews(retina, Matcher(), np.stack(images))
    layout, own_evidence = lay_out(every_view, recording.poses, bounds)
    stored = replace(every_view, images=every_view.images[layout.frames])
    return SectorMemory(stored, layout, Levels.given(own_evidence), seed)
