"""The probability that a view is from where it matches.

Some stored view always fits best, even for a view from another world. So a match is measured in
fifteen ways, and a small network turns those `measures` into a probability. No weight of it was
chosen: `training/fit_confidence.py` fits them all, to queries on and off the maps of generated
worlds. Being `SURE` by this one probability is what stands behind a localizer's `known`, and behind
a follower's `sure`, "arrived" and "lost".
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from labkit.geometry import Bools, Floats, wrap_deg
from labkit.sight.describing import TINY
from labkit.sight.matching import CHANCE, EDGE_COST, Match
from labkit.sight.store import Search

SURE = 0.7
_OTHER_TURN_DEG = 45.0  # a turn this far from the best is another answer, and not a part of it
WEIGHTS = Path(__file__).with_name("confidence.npz")


@dataclass(frozen=True)
class Verdict:
    """The probabilities that a view is from `here`, and that something `covers` much of it."""

    here: float
    covers: float


def judge(search: Search, match: Match, rivals: Bools) -> Verdict:
    """Judge one `match` of a `search`, some of whose other views may be its `rivals`."""
    if not match.fit.evidence > 0:  # nothing shows at all
        return Verdict(here=0.0, covers=1.0)
    weights = _weights()
    inputs = np.array(list(measures(search, match, rivals).values()))
    units = np.tanh(inputs @ weights["first"] + weights["first_biases"])
    return Verdict(*expit(units @ weights["second"] + weights["second_biases"]).tolist())


def measures(search: Search, match: Match, rivals: Bools) -> dict[str, float]:
    """What is weighed. Sums scatter in proportion to their roots, so the roots are given."""
    stored, seen, clear = match.stored, match.seen.vectors[:, match.columns], match.clear
    # Each of these is (bands, sectors).
    products = np.einsum("bsn,bsn->bs", stored.vectors, seen)
    stored_detail = np.einsum("bsn,bsn->bs", stored.vectors, stored.vectors)
    seen_detail = np.einsum("bsn,bsn->bs", seen, seen)
    likeness = np.maximum(products, 0) ** 2
    usual = search.store.vocabulary.likeness(seen)

    perfect = np.maximum(stored_detail**2 - CHANCE * stored.commonness**2, 0).mean(axis=0)
    by_turn = search.by_turn[match.rank]
    turns_deg = wrap_deg(np.arange(len(by_turn)) * 360 / len(by_turn) - match.fit.facing_deg)
    rival_gains = search.gains[rivals].max(axis=(0, 1), initial=0)[match.columns]
    sums = {
        "evidence": match.fit.evidence,
        # A true match beats other turns, other places, and what look-alikes reach in this world.
        # It is about as good as the match between one stored view and the next.
        "at other turns": by_turn[np.abs(turns_deg) > _OTHER_TURN_DEG].max(),
        "for a middling rival": np.median(search.by_view[rivals]) if rivals.any() else 0.0,
        "for a mirror image": search.store.look_alike,
        "for the next view": search.store.next_door,
        "beyond any rival": np.maximum(match.gains - rival_gains, 0) @ clear if rivals.any() else 0,
        # It matches what is rare, and leaves little that this world could explain better.
        "beyond the usual": np.maximum(likeness - usual, 0).mean(axis=0) @ clear,
        "short of the usual": np.maximum(usual - likeness, 0).mean(axis=0).sum(),
        "misfit": ((np.sqrt(stored_detail * seen_detail) - products) ** 2).mean(axis=0) @ clear,
    }
    return {name: float(np.sqrt(max(total, 0))) for name, total in sums.items()} | {
        "share that is clear": float(clear.mean()),
        "share of a perfect fit": float(match.gains @ clear / (perfect @ clear + EDGE_COST)),
        # An occluder is foreign, where a look-alike is made of the things of this world.
        "share that is usual": float(usual.sum() / ((seen_detail**2).sum() + TINY)),
        "sameness all round": float(np.linalg.norm(seen.mean(axis=1), axis=1).mean()),
        "parallax": match.fit.parallax,
        "smallness of the store": 1 / len(search.store),
    }


@cache
def _weights() -> dict[str, Floats]:
    with np.load(WEIGHTS) as arrays:
        return dict(arrays)
