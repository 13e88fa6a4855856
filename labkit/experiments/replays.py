"""Testing a route model on a second recording, where nothing can be steered."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from labkit.adapters import reset
from labkit.geometry import Floats, wrap_deg
from labkit.panorama import Image, turn
from labkit.progress import track
from labkit.protocols import Familiarity
from labkit.recording import Recording
from labkit.route.eye import Eye
from labkit.route.perfect_memory import PerfectMemory
from labkit.route.scanning import Scan, scan, scan_offsets

_TEST_TURNS_DEG = (30, -30)  # half of the usual scan range, to either side


@dataclass(frozen=True, eq=False)
class Replay:
    """A turned frame, the model's scan of it, and the turn that best matches a training view."""

    view: Image
    scan: Scan
    match: Image
    match_turn_deg: float

    @property
    def error_deg(self) -> float:
        """No familiar direction counts as going straight on."""
        return abs(wrap_deg((self.scan.turn_deg or 0.0) - self.match_turn_deg))


def replay(
    model: Familiarity,
    training: Recording,
    repeat: Recording,
    frame: int = 0,
    turn_deg: float = 0.0,
    scan_deg: float = 60,
) -> Replay:
    """Turn one frame of a second recording, and see whether a model turns it back.

    Parameters
    ----------
    model : Familiarity
        A route model that was trained on `training`.
    training, repeat : Recording
        Two passes along one route.
    frame : int
        Which view of `repeat` to take.
    turn_deg : float
        How far to turn it left, in degrees.
    scan_deg : float
        How far the model looks to each side, in degrees.

    Returns
    -------
    Replay
        The model's scan, beside the best pixel match at full resolution and over all turns.
    """
    count, rows, columns = training.panoramas.shape
    memory = PerfectMemory(Eye(columns, rows), training.panoramas.reshape(count, -1))
    offsets_deg = scan_offsets(180, max(360 / columns, 1))
    differences = memory.differences(repeat.panoramas[frame], offsets_deg)
    offset, match = np.unravel_index(differences.argmin(), differences.shape)
    reset(model)  # an answer must not depend on which frames were asked about before
    view = turn(repeat.panoramas[frame], turn_deg)
    back_deg = wrap_deg(float(offsets_deg[offset]) - turn_deg)
    return Replay(view, scan(model, view, scan_deg), training.panoramas[match], back_deg)


def heading_errors(model: Familiarity, training: Recording, repeat: Recording) -> Floats:
    """Measure how well a model turns back each frame of a second recording, turned by ±30°.

    Parameters
    ----------
    model : Familiarity
        A route model that was trained on `training`.
    training, repeat : Recording
        Two passes along one route.

    Returns
    -------
    array of shape (2 × frames,)
        The degrees between the model's turn and that of the best pixel match.
    """
    errors_deg = []
    for frame in track(range(len(repeat)), "Replaying"):
        for turn_deg in _TEST_TURNS_DEG:
            errors_deg.append(replay(model, training, repeat, frame, turn_deg).error_deg)
    return np.array(errors_deg)
