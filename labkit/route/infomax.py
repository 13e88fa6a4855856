"""Infomax: one layer of weights that learns to respond weakly to views that it has seen.

After Baddeley, Graham, Husbands and Philippides (2012), "A Model of Ant Route Navigation Driven by
Scene Familiarity", PLoS Computational Biology 8(1). For a view x of N pixels:

    h = W x                                    each novelty unit's input
    novelty = Σ |h|
    ΔW = (rate / N) (W − (tanh h + h) hᵀ W)    after each training view
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from labkit.errors import InputError, check_count, check_range
from labkit.geometry import Floats
from labkit.panorama import Image
from labkit.progress import track
from labkit.recording import Recording
from labkit.route.eye import OPEN_EYE, Eye
from labkit.route.steering import SOFTNESS, SoftSteering
from labkit.tags import saved_as

COLUMNS, ROWS = 36, 10  # as the mushroom body sees; W grows with the square of the pixels
MAX_PIXELS = 10_000  # W then takes 400 MB
# The rule's step grows with |x|². At one fixed length, a rate suits any eye and any contrast.
_INPUT_LENGTH = 4.0
_DIVERGED = 1e6  # a healthy unit's input stays within a few times the input's length


def train_infomax(
    recording: Recording,
    *,
    seed: int,
    eye: Eye = OPEN_EYE,
    rate: float = 0.01,
    updates: int = 2000,
    softness: float = SOFTNESS,
) -> Infomax:
    """Learn a route's views, one at a time. This is `lk.train(recording, "infomax")`.

    Parameters
    ----------
    recording : Recording
        Views that face along the route.
    seed : int
        Chooses the first weights and the order of the views.
    eye : Eye
        What is seen. Left open, it has 36 × 10 pixels and sees edges. It may have 10,000 at most.
    rate : float
        The learning rate. One that is too high diverges, and that is reported.
    updates : int
        How many views are shown, shuffled and repeated. Each is shown at least once.
    softness : float
        See `SoftSteering`. At 0 the best score wins.

    Returns
    -------
    Infomax
    """
    check_range("rate", rate, 1e-9)
    check_count("updates", updates, 1)
    steer = SoftSteering(softness)
    eye = eye.fitted(recording, COLUMNS, ROWS, normalise="edges")
    inputs = _centred(np.concatenate([eye.views(view) for view in recording.panoramas]))
    count, pixels = inputs.shape
    check_count("The number of pixels in Infomax's eye", pixels, 2, MAX_PIXELS)
    gain = _INPUT_LENGTH / max(float(np.linalg.norm(inputs, axis=1).max()), 1e-9)

    rng = np.random.default_rng(seed)
    weights = rng.uniform(-0.5, 0.5, (pixels, pixels)).astype(np.float32)
    weights -= weights.mean(axis=1, keepdims=True)
    weights /= weights.std(axis=1, keepdims=True)
    for view in track(rng.permutation(max(updates, count)) % count, "Learning"):
        h = weights @ (gain * inputs[view])
        if not np.abs(h).max() < _DIVERGED:
            raise InputError(f"Infomax diverged at rate={rate:g}; try a tenth of that.")
        weights += rate / pixels * (weights - np.outer(np.tanh(h) + h, h @ weights))
    return Infomax(eye, gain * weights, steer)


@saved_as("infomax")
@dataclass(frozen=True, eq=False)
class Infomax:
    """A route, remembered in one square matrix however long it is.

    Attributes
    ----------
    eye : Eye
    weights : array of shape (units, pixels)
    steer : SoftSteering
    """

    eye: Eye
    weights: Floats = field(repr=False)
    steer: SoftSteering

    def scores(self, panorama: Image, offsets_deg: Floats) -> Floats:
        """Minus the novelty Σ|h| after each left turn. See `lk.Familiarity`."""
        h = _centred(self.eye.views(panorama, offsets_deg)) @ self.weights.T
        return np.asarray(-np.abs(h).sum(axis=1))


def _centred(views: Image) -> Floats:
    """Each view as one row of pixels, less their mean."""
    vectors = views.reshape(len(views), -1)
    return np.asarray(vectors - vectors.mean(axis=1, keepdims=True))
