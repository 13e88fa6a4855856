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
    return _run(_ratios(mismatch), step)[0]


def states(mismatch: Floats, step: int) -> Floats:
    """Given one place and all sectors, the probabilities (sectors, state, stored columns)."""
    ratios = _ratios(mismatch[:, :, None])
    # The chain is reversible, so the backward pass is a forward pass the other way round.
    forward, backward = _run(ratios, step)[1], _run(ratios[:, ::-1].copy(), -step)[1][::-1]
    # Both passes include the sector's own prior and ratio, which must count only once.
    joint = forward * backward / (PRIOR[:, None] * ratios[:, :, 0].swapaxes(0, 1) + 1e-300)
    return np.asarray(joint / joint.sum(axis=(1, 2), keepdims=True))


def _ratios(mismatch: Floats) -> Floats:
    """Each sector's likelihood ratio in each state: (state, sectors, places, columns)."""
    ratios = np.ones((3, *mismatch.shape[1:]), dtype=np.float32)
    flat = np.ascontiguousarray(mismatch, dtype=np.float32).reshape(len(mismatch), -1)
    _combine_bands(flat, np.float32(BAND_SHOWS), ratios[CLEAR].ravel(), ratios[PARTLY].ravel())
    return ratios


def _run(ratios: Floats, step: int) -> tuple[Floats, Floats]:
    _, sectors, places, columns = ratios.shape
    gains, beliefs = np.empty((sectors, places)), np.empty((sectors, 3, columns))
    _forward(ratios, step % columns, PRIOR, SWITCH, SLIP, gains, beliefs)
    return np.log(gains).cumsum(axis=0), beliefs


@kernel
def _combine_bands(mismatch: Floats, shows: np.float32, clear: Floats, partly: Floats) -> None:
    one = np.float32(1)
    for band in range(len(mismatch)):
        for k in range(len(clear)):
            ratio = one / (mismatch[band, k] * mismatch[band, k])
            clear[k] *= ratio
            partly[k] *= shows * ratio + (one - shows)


@kernel
def _forward(
    ratios: Floats,
    step: int,
    prior: Floats,
    switch: float,
    slip: float,
    gains: Floats,
    beliefs: Floats,
) -> None:
    """Fill in how much each sector multiplies the evidence; and for a lone place, `beliefs`."""
    _, sectors, places, columns = ratios.shape
    belief = np.empty((3, columns))
    either = np.empty(columns)  # the belief, whatever the state
    ring = np.empty(2 * columns + 1)  # a belief twice over, so that shifts wrap round
    again, moved = ring[columns:], ring[columns - step - 1 :]
    for place in range(places):
        for state in range(3):
            for c in range(columns):
                belief[state, c], either[c] = prior[state] / columns, 1 / columns
        total = 1.0
        for sector in range(sectors):
            for state in range(3):
                keep, fresh = (1 - switch) / total, switch * prior[state] / total
                for c in range(columns):
                    again[c] = ring[c] = keep * belief[state, c] + fresh * either[c]
                again[columns] = ring[0]
                for c in range(columns):
                    slipped = (1 - 2 * slip) * moved[c + 1] + slip * (moved[c] + moved[c + 2])
                    belief[state, c] = slipped * ratios[state, sector, place, c]
                if places == 1:
                    for c in range(columns):
                        beliefs[sector, state, c] = belief[state, c]
            for c in range(columns):
                either[c] = belief[0, c] + belief[1, c] + belief[2, c]
            gains[sector, place] = total = either.sum()
