"""The default method: every sector votes, and any of them may be hidden.

It keeps the published method's sectors, and sees as the default follower does: `labkit.sight`
searches the stored views, and judges the match. Here that becomes a belief over places, with

    confidence = P(the view is from where it matches) × P(this place is right, if it is)
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from labkit.belief import Belief, Reason, Votes
from labkit.errors import check_count
from labkit.geometry import Floats
from labkit.panorama import as_panorama, azimuths_deg
from labkit.place.topology import Topology
from labkit.progress import track
from labkit.recording import Recording
from labkit.sight.confidence import SURE, judge
from labkit.sight.describing import Describer, small
from labkit.sight.matching import SECTOR_COLUMNS, SHARP, SOFT, likelihoods
from labkit.sight.store import Search, Store
from labkit.tags import saved_as

_SHORTLIST = 64
_MOST_EXPECTED = 10  # a tracker multiplies the odds by this at most, or it would outlive the map


@saved_as("robust-map")
@dataclass(frozen=True, eq=False)
class RobustMap:
    """A map that finds its place with much of the view hidden, and knows when it has not.

    Attributes
    ----------
    topology : Topology
        The places.
    store : Store
        One view of each.
    shortlist : int or None
        How many places, and how many stations, are matched in full. None matches them all.
    """

    topology: Topology
    store: Store
    shortlist: int | None

    leaves_out_unseen = True

    def __repr__(self) -> str:
        return f"RobustMap({len(self.topology)} places)"

    def locate(self, panorama: ArrayLike) -> Belief:
        """Find where a view was taken.

        Parameters
        ----------
        panorama : array of shape (rows, columns)
            A view of any size, at any heading and exposure.

        Returns
        -------
        Belief
        """
        return self.locate_given(panorama, self.topology.uniform(), trust=0.0)

    def locate_given(self, panorama: ArrayLike, prior: Floats, trust: float) -> Belief:
        """Find where a view was taken, given what was believed before it.

        Parameters
        ----------
        panorama : array of shape (rows, columns)
            A view of any size, at any heading and exposure.
        prior : array of shape (places,)
            The probability of each place, supposing that the camera is on the map.
        trust : float
            The probability that this prior is founded on the truth, from 0 to 1.

        Returns
        -------
        Belief
        """
        image, topology = as_panorama(panorama), self.topology
        expected = np.argsort(-prior)[: self.shortlist] if trust else None
        search = self.store.search(small(image), self.shortlist, topology.stations, expected)

        # Bayes' rule. A place that missed the shortlist is taken to have no evidence.
        evidence = np.zeros(len(topology))
        evidence[search.views] = search.by_view
        probabilities = prior * likelihoods(evidence, SHARP)
        probabilities /= probabilities.sum()

        rank = int(probabilities[search.views].argmax())
        match, near = search.match(rank), topology.near(search.views[rank])
        verdict = judge(search, match, rivals=~near[search.views])
        covered, here = verdict.covers > 1 / 2, verdict.here
        # Earlier views may stand in for what is hidden, but may not overrule what shows.
        likelier = trust * prior[near].sum() / topology.uniform()[near].sum() + (1 - trust)
        likelier = min(likelier, _MOST_EXPECTED if covered else 1)
        here = here * likelier / (here * likelier + 1 - here)

        share = min(probabilities[near].sum(), 1.0)
        reason: Reason = "too hidden" if covered else "ambiguous" if share < here else "elsewhere"
        belief = topology.belief(
            probabilities,
            match.fit.facing_deg,
            match.hidden(image.shape[1]),
            None if here * share >= SURE else reason,
            pull=likelihoods(evidence, SOFT),
            votes=_votes(search),
        )
        return replace(belief, confidence=float(here * share))


def _votes(search: Search) -> Votes:
    """The most that each sector of the new view gains at each place."""
    gains = search.gains[..., ::SECTOR_COLUMNS].max(axis=1)
    support = np.zeros((len(search.store), gains.shape[1]), dtype=np.float32)
    support[search.views] = np.maximum(gains, 0)
    return Votes(azimuths_deg(search.gains.shape[2])[::SECTOR_COLUMNS], support)


def build_robust_map(
    recording: Recording,
    *,
    describe: Describer | None = None,
    dimensions: int | None = None,
    shortlist: int | None = _SHORTLIST,
) -> RobustMap:
    """Store a small view of every place. A new recording needs no tuning.

    Parameters
    ----------
    recording : Recording
        One view of each place. Whatever is the same in all of them is left out.
    describe : function, optional
        A describer in place of labkit's learnt eye; see `lk.sight`.
    dimensions : int, optional
        Compare cells in an eigenspace of this size, if they have more numbers than that.
    shortlist : int or None
        How many places, and how many stations, are matched in full. None matches them all.

    Returns
    -------
    RobustMap
    """
    for name, count in ("dimensions", dimensions), ("shortlist", shortlist):
        if count is not None:
            check_count(name, count, 1)
    views = map(small, track(recording.panoramas, "Mapping"))
    store = Store.of(views, recording.elevation_deg, describe=describe, dimensions=dimensions)
    return RobustMap(Topology.of(recording), store.prepared(), shortlist)
