"""Recursive Bayesian fusion of sectors (Paletta, Frintrop and Hertzberg).

A belief is a table of logarithms over (place, direction): the direction is the stored sector that
the camera's current sector shows.
"""

from collections.abc import Sequence

import numpy as np

from labkit.geometry import Floats


def probabilities(logs: Floats) -> Floats:
    """Logarithms of unnormalised weights, as probabilities along the last axis."""
    weights = np.exp(logs - logs.max(axis=-1, keepdims=True), dtype=np.float64)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def log_sum(logs: Floats) -> Floats:
    """log Σ exp along the last axis, without underflow."""
    top = logs.max(axis=-1)
    return np.asarray(top + np.log(np.exp(logs - top[..., None]).sum(axis=-1)))


def update(log_belief: Floats, shift: int, log_likelihood: Floats) -> Floats:
    """Look `shift` directions further round: the belief shifts, and meets the next likelihood."""
    joint = np.roll(log_belief, shift, axis=1) + log_likelihood
    return np.asarray(joint - log_sum(joint.ravel()))


def fuse(log_likelihoods: Floats, order: Sequence[int]) -> list[Floats]:
    """The belief after each sector in `order`, all shifted back to where sector 0 looks.

    log_likelihoods: (sectors, places, directions), with a whole number of directions per sector.
    """
    sectors, places, directions = log_likelihoods.shape
    per_sector = directions // sectors
    belief: Floats = np.zeros((places, directions))
    beliefs, looking = [], 0
    for sector in order:
        belief = update(belief, (sector - looking) * per_sector, log_likelihoods[sector])
        beliefs.append(np.roll(belief, -sector * per_sector, axis=1))
        looking = sector
    return beliefs


def aligned(log_likelihoods: Floats) -> Floats:
    """Every sector's table shifted back to where sector 0 looks, so that they simply add."""
    sectors, _, directions = log_likelihoods.shape
    shifts = -np.arange(sectors) * (directions // sectors)
    return np.stack([np.roll(*each, axis=1) for each in zip(log_likelihoods, shifts, strict=True)])


def most_telling(log_joints: Floats) -> int:
    """Of candidates (candidates, places), the one whose best place both fits well and stands out.

    Standing out alone is no guide: far out in a Gaussian's tail, any rubbish has a clear winner.
    """
    fit = log_joints.max(axis=1)
    return int((fit + (fit - log_sum(log_joints))).argmax())


def choose_sectors(log_likelihoods: Floats, count: int) -> list[int]:
    """The most telling sector; or the best of all pairs, and then more, one at a time."""
    sectors, logs = len(log_likelihoods), aligned(log_likelihoods)
    if count == 1:
        return [most_telling(logs.max(axis=2))]
    # Summing a pair's product over directions is a dot product, so all pairs are one matmul.
    peaks = logs.max(axis=2)
    scaled = np.exp(np.maximum(logs - peaks[..., None], -300), dtype=np.float64).swapaxes(0, 1)
    first, second = np.triu_indices(sectors, k=1)
    sums = (scaled @ scaled.swapaxes(1, 2))[:, first, second].T
    pair = most_telling(np.log(sums) + peaks[first] + peaks[second])
    chosen = [int(first[pair]), int(second[pair])]
    while len(chosen) < count:
        rest = [sector for sector in range(sectors) if sector not in chosen]
        # With every sector wanted there is nothing to choose.
        best = (
            0 if count == sectors else most_telling(log_sum(logs[rest] + logs[chosen].sum(axis=0)))
        )
        chosen.append(rest[best])
    return chosen
