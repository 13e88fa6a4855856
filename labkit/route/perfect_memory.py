"""Perfect memory: keep every view, and score by the least image difference to any of them.

As the heading changes, the difference from one stored view traces the *rotational image difference
function* (Zeil, Hofmann and Chahl 2003). Turning to its minimum is a *visual compass*.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from labkit.errors import check_count
from labkit.geometry import Floats
from labkit.panorama import Image
from labkit.recording import Recording
from labkit.route.eye import OPEN_EYE, Eye
from labkit.route.steering import SOFTNESS, SoftSteering
from labkit.tags import saved_as

COLUMNS = 72  # five degrees a pixel, as `boost` sees
_WINDOW_SHARE = 0.1  # of the recording, either way: the agent may slip, but not skip a bend
_LEAST_WINDOW = 3  # views; the match must be able to keep up with the agent


def train_perfect_memory(
    recording: Recording, *, eye: Eye = OPEN_EYE, softness: float = SOFTNESS
) -> PerfectMemory:
    """Store every view. This is `lk.train(recording, "perfect-memory")`.

    Parameters
    ----------
    recording : Recording
        Views that face along the route.
    eye : Eye
        What is seen. Left open, it has 5° a pixel and sees edges.
    softness : float
        See `SoftSteering`. At 0 the best score wins.

    Returns
    -------
    PerfectMemory
    """
    eye = eye.fitted(recording, COLUMNS, normalise="edges")
    views = np.stack([eye.views(panorama).ravel() for panorama in recording.panoramas])
    return PerfectMemory(eye, views, SoftSteering(softness))


@saved_as("perfect-memory")
@dataclass(frozen=True, eq=False)
class PerfectMemory:
    """Every view of a route.

    Attributes
    ----------
    eye : Eye
    views : array of shape (views, pixels)
    steer : SoftSteering
    """

    eye: Eye
    views: Image = field(repr=False)
    steer: SoftSteering = field(default_factory=SoftSteering)

    def scores(self, panorama: Image, offsets_deg: Floats) -> Floats:
        """Minus the least image difference after each left turn. See `lk.Familiarity`."""
        return np.asarray(-self.differences(panorama, offsets_deg).min(axis=1))

    def differences(
        self, panorama: Image, offsets_deg: Floats, among: slice = slice(None)
    ) -> Floats:
        """The image difference, mean((seen − stored)²), for every turn and stored view.

        Parameters
        ----------
        panorama : array of shape (rows, columns)
        offsets_deg : array of shape (turns,)
            Left turns.
        among : slice
            The stored views to compare with.

        Returns
        -------
        array of shape (turns, stored views)
        """
        seen = self.eye.views(panorama, offsets_deg).reshape(len(offsets_deg), -1)
        # Σ(a − b)² = Σa² + Σb² − 2Σab, and the last term for all pairs is one matrix product.
        squares = _sums_of_squares(seen)[:, None] + self._stored_squares[among]
        products = seen @ self.views[among].T
        return np.asarray(np.maximum(squares - 2 * products, 0) / seen.shape[1])

    @cached_property
    def _stored_squares(self) -> Floats:
        return _sums_of_squares(self.views)


def _sums_of_squares(rows: Image) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def train_windowed_memory(
    recording: Recording,
    *,
    eye: Eye = OPEN_EYE,
    window: int | None = None,
    softness: float = SOFTNESS,
) -> WindowedMemory:
    """Store every view, to be searched in order. This is `lk.train(recording, "windowed-memory")`.

    Parameters
    ----------
    recording, eye, softness
        As for `train_perfect_memory`.
    window : int, optional
        How many views either side of the last match are searched. By default it is a tenth of the
        recording.

    Returns
    -------
    WindowedMemory
    """
    if window is None:
        window = max(int(_WINDOW_SHARE * len(recording)), _LEAST_WINDOW)
    memory = train_perfect_memory(recording, eye=eye, softness=softness)
    return WindowedMemory(memory, window)


@saved_as("windowed-memory")
@dataclass(eq=False)
class WindowedMemory:
    """Perfect memory that searches only near its last match, so each query changes it.

    Attributes
    ----------
    memory : PerfectMemory
    window : int
        How many views either side of the last match are searched.
    last_match : int or None
        The stored view that fitted best at the last query.
    """

    memory: PerfectMemory
    window: int
    last_match: int | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        check_count("window", self.window, 1)

    def reset(self) -> None:
        """Forget the last match, so that the next query searches every view."""
        self.last_match = None

    def scores(self, panorama: Image, offsets_deg: Floats) -> Floats:
        """Minus the least image difference within the window. See `lk.Familiarity`."""
        among = slice(0, None)
        if self.last_match is not None:
            among = slice(max(self.last_match - self.window, 0), self.last_match + self.window + 1)
        differences = self.memory.differences(panorama, offsets_deg, among)
        self.last_match = among.start + int(differences.min(axis=0).argmin())
        return np.asarray(-differences.min(axis=1))

    def steer(self, offsets_deg: Floats, scores: Floats) -> float | None:
        """The turn that its perfect memory would choose from these scores."""
        return self.memory.steer(offsets_deg, scores)
