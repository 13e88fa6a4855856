"""A stack of panoramas and where each was taken."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError
from labkit.geometry import Floats, Ints, wrap_deg
from labkit.panorama import Image, as_elevation_span, as_panorama, is_blank, resize
from labkit.tags import saved_as


@saved_as("recording")
@dataclass(frozen=True, eq=False, init=False)
class Recording:
    """Views of a route or of a set of places. Index or slice it to get another recording.

    Parameters
    ----------
    panoramas : array of shape (views, rows, columns)
        Greys in [0, 1], or in 8 or 16 bits. NaN stands for a pixel that the camera does not see.
    poses : array of shape (views, 3), optional
        x_m, y_m and the heading of the centre column in degrees. NaN stands for unknown.
    modules : array of shape (views,), optional
        The part of a topological map that each view belongs to. By default all are 0.
    elevation_deg : (float, float), optional
        How far above the horizon the top and the bottom edge of each panorama look, such as
        (60, -15). It stays None where it is unknown, and is never assumed.
    times_s : array of shape (views,), optional
        When each view was taken, in seconds from any origin. It stays None where no time is
        known; NaN stands for a single unknown time.

    Examples
    --------
    >>> import labkit as lk
    >>> world = lk.worlds.arena()
    >>> lk.Recording([world.view(lk.Pose(x_m, 1.0)) for x_m in (0.3, 0.4, 0.5)])[:2]
    Recording(2 views of 360 × 70, 0 with positions)
    """

    panoramas: Image
    poses: Floats
    modules: Ints
    elevation_deg: tuple[float, float] | None
    times_s: Floats | None

    def __init__(
        self,
        panoramas: ArrayLike,
        poses: ArrayLike | None = None,
        modules: ArrayLike | None = None,
        elevation_deg: tuple[float, float] | None = None,
        times_s: ArrayLike | None = None,
    ) -> None:
        views = as_panorama(panoramas, "panoramas", ndim=3)
        count = len(views)
        table = np.full((count, 3), np.nan) if poses is None else np.array(poses, dtype=np.float64)
        if table.shape != (count, 3):
            raise InputError(
                f"poses must have shape ({count}, 3), one row of x_m, y_m and heading_deg for "
                f"each panorama, not {table.shape}."
            )
        if np.isinf(table).any():
            raise InputError("poses holds infinity; write NaN where a value is unknown.")
        outside = (table[:, 2] < -180) | (table[:, 2] >= 180)
        table[outside, 2] = wrap_deg(table[outside, 2])
        labels = np.zeros(count, dtype=np.int64) if modules is None else np.array(modules)
        if labels.shape != (count,) or labels.dtype.kind not in "iu":
            raise InputError(f"modules must be {count} whole numbers, one for each panorama.")
        times = None if times_s is None else np.array(times_s, dtype=np.float64)
        if times is not None and (times.shape != (count,) or np.isinf(times).any()):
            raise InputError(f"times_s must be {count} times in seconds, one for each panorama.")
        span = None if elevation_deg is None else as_elevation_span(elevation_deg)
        object.__setattr__(self, "elevation_deg", span)
        object.__setattr__(self, "times_s", times)
        object.__setattr__(self, "panoramas", views)
        object.__setattr__(self, "poses", table)
        object.__setattr__(self, "modules", labels)

    def __len__(self) -> int:
        return len(self.panoramas)

    def __getitem__(self, views: slice | ArrayLike) -> Recording:
        """The views picked by an index, a slice, a list of indices or a mask."""
        picked = np.atleast_1d(np.arange(len(self))[views])  # type: ignore[index]
        return Recording(
            self.panoramas[picked],
            self.poses[picked],
            self.modules[picked],
            self.elevation_deg,
            None if self.times_s is None else self.times_s[picked],
        )

    def __repr__(self) -> str:
        count, rows, columns = self.panoramas.shape
        return f"Recording({count} views of {columns} × {rows}, {self.placed.sum()} with positions)"

    @property
    def placed(self) -> np.ndarray:
        """Which views have a known position."""
        return np.asarray(np.isfinite(self.poses[:, :2]).all(axis=1))


def check_not_blank(recording: Recording) -> None:
    if all(is_blank(view) for view in recording.panoramas):
        raise InputError("Every view in recording is blank. Check the lens cap and the exposure.")


def joined(recordings: Recording | Sequence[Recording]) -> Recording:
    """One recording, as it is; or several, end to end, resampled to the size of the first."""
    if isinstance(recordings, Recording):
        return recordings
    parts = recordings if isinstance(recordings, Sequence) else []
    if not parts or not all(isinstance(part, Recording) for part in parts):
        raise InputError("recording must be an lk.Recording(panoramas, poses), or a list of them.")
    spans = {part.elevation_deg for part in parts}
    if len(spans - {None}) > 1:
        raise InputError(
            f"The recordings span different elevations, {sorted(filter(None, spans))}, so their "
            "rows do not correspond. Read them all with the same lens."
        )
    times_s = [part.times_s for part in parts if part.times_s is not None]
    shape = parts[0].panoramas[0].shape
    return Recording(
        [resize(view, shape) for part in parts for view in part.panoramas],
        np.concatenate([part.poses for part in parts]),
        np.concatenate([part.modules for part in parts]),
        elevation_deg=None if None in spans else parts[0].elevation_deg,
        times_s=np.concatenate(times_s) if len(times_s) == len(parts) else None,
    )


def first_views(recordings: Recording | Sequence[Recording]) -> list[int]:
    """Where each recording begins, once they are `joined`."""
    parts = [recordings] if isinstance(recordings, Recording) else recordings
    return [0, *accumulate(len(part) for part in parts[:-1])]
