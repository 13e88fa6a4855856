"""Fusion of all sectors when any of them may be hidden.

Going round the panorama, each sector is clear, hidden, or partly hidden, and tends to be as its
neighbour was. That is a hidden Markov chain, and its forward recursion sums over every possible
occluder without assuming a shape. A hidden sector has likelihood ratio 1: it neither votes nor
vetoes. The stored column that a sector matches is part of the state, and may slip by one between
sectors, because near things shift more than far ones when the camera stands a little elsewhere.
"""

import numpy as np

from labkit.geometry import Floats
from labkit.kernels import kernel

CLEAR, HIDDEN, PARTLY = 0, 1, 2
PRIOR = np.array([0.4, 0.4, 0.2])
SWITCH = 0.15  # the chance that a sector's state is drawn afresh from PRIOR
SLIP = 0.05  # the chance of slipping one column, each way
BAND_SHOWS = 0.6  # the chance that one band of a partly hidden sector shows


def log_evidence(mismatch: Floats, step: int) -> Floats:
    """The log likelihood ratio of each place after each sector: (sectors, places).

    mismatch: (bands, sectors, places, stored columns); a cell's likelihood ratio is 1 / mismatch².
    step: the columns from one sector to the next.
    """
    return _run(mismatch, step)[0]


def states(mismatch: Floats, step: int) -> Floats:
    """Given one place and all sectors, the probabilities (sectors, state, stored columns)."""
    _, _, forward = _run(mismatch[:, :, None], step)
    # The chain is reversible, so the backward pass is a forward pass the other way round.
    _, after, _ = _run(mismatch[:, ::-1, None], -step)
    joint = forward * after[::-1] / PRIOR[:, None]
    return np.asarray(joint / joint.sum(axis=(1, 2), keepdims=True))


def _run(mismatch: Floats, step: int) -> tuple[Floats, Floats, Floats]:
    _, sectors, places, columns = mismatch.shape
    gains = np.empty((sectors, places))
    predicted, updated = np.empty((2, sectors, 3, columns))
    table = np.ascontiguousarray(mismatch, dtype=np.float32)
    _forward(table, step % columns, PRIOR, SWITCH, SLIP, BAND_SHOWS, gains, predicted, updated)
    return np.log(gains).cumsum(axis=0), predicted, updated


@kernel
def _forward(
    mismatch: Floats,
    step: int,
    prior: Floats,
    switch: float,
    slip: float,
    shows: float,
    gains: Floats,
    predicted: Floats,
    updated: Floats,
) -> None:
    """Fill `gains` for every place, leaving the last place's beliefs in the other two."""
    bands, sectors, places, columns = mismatch.shape
    ratio = np.ones((3, columns), dtype=np.float32)
    ring = np.empty((3, 2 * columns + 2))  # the last belief twice over, so that shifts wrap
    either = np.empty(2 * columns + 2)
    one, shown, unseen = np.float32(1), np.float32(shows), np.float32(1 - shows)
    for place in range(places):
        for state in range(3):
            for c in range(columns):
                ring[state, c] = prior[state] / columns
        scale = 1.0
        for sector in range(sectors):
            clear, partly = ratio[CLEAR], ratio[PARTLY]
            for c in range(columns):
                clear[c] = partly[c] = one
            for band in range(bands):
                cells = mismatch[band, sector, place]
                for c in range(columns):
                    cell = one / (cells[c] * cells[c])
                    clear[c] *= cell
                    partly[c] *= shown * cell + unseen
            for c in range(columns):
                either[c] = ring[0, c] + ring[1, c] + ring[2, c]
            for state in range(3):
                belief, prediction = ring[state], predicted[sector, state]
                keep, fresh = scale * (1 - switch), scale * switch * prior[state]
                again, result, evidence = belief[columns:], updated[sector, state], ratio[state]
                for c in range(columns):
                    again[c] = belief[c] = keep * belief[c] + fresh * either[c]
                belief[2 * columns] = belief[0]
                moved = belief[columns - step - 1 :]
                for c in range(columns):
                    prediction[c] = (1 - 2 * slip) * moved[c + 1] + slip * (moved[c] + moved[c + 2])
                for c in range(columns):
                    belief[c] = result[c] = prediction[c] * evidence[c]
            total = 0.0
            for c in range(columns):
                total += ring[0, c] + ring[1, c] + ring[2, c]
            gains[sector, place], scale = total, 1 / total
