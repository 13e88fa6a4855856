"""The default method: every sector votes, and any of them may be hidden.

It keeps the published method's sectors, and changes the rest.

1. `likeness.Cells` cuts each sector into bands, and describes them whatever the exposure.
2. `Shortlist` picks the places of a large map that are worth matching in full.
3. `likeness` gives each pair of cells a likelihood ratio with heavy tails.
4. `occlusion_chain` fuses the sectors, summing over every way of being hidden.
5. `verdict` decides how far to believe the best place.
6. `TiltSearch` levels a view that was not believed, for a second try.

A `Matcher` does the first four steps, and `RobustMap.locate_given` puts all six together.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from labkit.belief import Belief, Votes
from labkit.errors import check_count
from labkit.geometry import Bools, Floats, Ints, bearing_deg, unit_vectors
from labkit.panorama import Image, as_panorama, resize, tilt
from labkit.place import _kernels
from labkit.place.eigenspace import Eigenspace, subsample
from labkit.place.likeness import CellMemory, Cells, memorise
from labkit.place.occlusion_chain import CLEAR, HIDDEN, PARTLY, OcclusionChain
from labkit.place.topology import Topology
from labkit.place.verdict import Calibration, Judge, Match
from labkit.progress import track
from labkit.recording import Recording
from labkit.tags import saved_as

# A quick first look at every place of a large map, to pick those worth matching in full.
#
# A whole sector becomes one short vector of unit length, so that a dot product says how alike two
# sectors are. A place scores its best unbroken run of alike sectors, at any rotation. An occluder
# ends a run but takes nothing from it.

_DIMENSIONS = 32
_WHITENING = 0.5  # 0 would let the few widest axes decide, and 1 would let noise
_BLOCK = 128  # places; their similarities then fit in the processor's cache
_TINY = np.float32(1e-6)  # keeps a blank sector, or an empty axis, from dividing by zero


@saved_as("shortlist")
@dataclass(frozen=True, eq=False)
class Shortlist:
    """The short vectors of every place.

    Attributes
    ----------
    space : Eigenspace
        From a sector's cells, end to end, to its short vector.
    vectors : array of shape (blocks, dimensions, sectors, places in a block)
        The stored sectors, which lie side by side with no overlap.
    length : int
        How many places to pick, and how many stations.
    widening : int
        How many times as long the second list is.
    step : int
        A query is cut at every this many columns.
    threshold, worst : float
        As in `_kernels.best_runs`.
    """

    space: Eigenspace
    vectors: Floats = field(repr=False)
    length: int
    widening: int = 4
    step: int = 2
    threshold: float = 0.3
    worst: float = -0.2

    def scores(self, cells: Cells, panorama: Image) -> Floats:
        """Return the best run of every place, and zeros for the rest of the last block."""
        seen = _short_vectors(self.space, cells.describe(panorama, self.step))
        _, dimensions, stored, places = self.vectors.shape
        similarity = np.empty((len(seen), stored, places), dtype=np.float32)
        limits = np.float32(self.threshold), np.float32(self.worst)
        scores = []
        for block in self.vectors:
            np.matmul(seen, block.reshape(dimensions, -1), out=similarity.reshape(len(seen), -1))
            scores.append(_kernels.best_runs(similarity, *limits))
        return np.concatenate(scores)

    def pick(self, cells: Cells, panorama: Image, stations: Ints) -> list[Ints]:
        """Return a short list of places, and a longer one for a view that it does not settle.

        Each holds the best places, and the best place of each of the best stations. The second
        half keeps a crowd of near-duplicates from pushing out every rival.
        """
        ranked = np.argsort(-self.scores(cells, panorama)[: len(stations)])
        one_per_station = ranked[np.sort(np.unique(stations[ranked], return_index=True)[1])]
        lengths = self.length, self.widening * self.length
        return [np.union1d(ranked[:length], one_per_station[:length]) for length in lengths]


def build_shortlist(views: Image, cells: Cells, length: int) -> Shortlist:
    """Fit a space to whole sectors, and store every view's in it."""
    probes = [cells.describe(views[k], cells.width) for k in subsample(np.arange(len(views)))]
    sectors = np.vstack([_end_to_end(probe) for probe in probes])
    space = Eigenspace.fit(sectors, _DIMENSIONS)
    spreads = space.project(sectors).std(axis=0) + _TINY
    space = Eigenspace(space.mean, space.axes / spreads[:, None] ** _WHITENING)

    blocks = math.ceil(len(views) / _BLOCK)
    shape = blocks, _DIMENSIONS, cells.columns // cells.width, _BLOCK
    vectors = np.zeros(shape, dtype=np.float32)
    for place, view in enumerate(track(views, "Indexing")):
        block, position = divmod(place, _BLOCK)
        vectors[block, :, :, position] = _short_vectors(space, cells.describe(view, cells.width)).T
    return Shortlist(space, vectors, length)


def _end_to_end(cell_vectors: Floats) -> Floats:
    """From (bands, sectors, length) to (sectors, bands × length)."""
    return np.hstack(list(cell_vectors))


def _short_vectors(space: Eigenspace, cell_vectors: Floats) -> Floats:
    points = space.project(_end_to_end(cell_vectors))
    return np.asarray(points / (np.linalg.norm(points, axis=1, keepdims=True) + _TINY))


# From a view to the evidence for each place: describe, shortlist, compare cells, fuse sectors.

_PLACES_AT_ONCE = 4  # their mismatches then fit in the processor's cache


@dataclass(frozen=True, eq=False)
class Comparison:
    """One view, matched in full against some places.

    Attributes
    ----------
    places : array of shape (candidates,)
        The places, in rising order.
    log_gains : array of shape (candidates, sectors)
        What each sector adds to each one's log likelihood ratio.
    rows, featureless, typicality
        The view's cells, as `CellMemory` takes and gives them.
    """

    places: Ints
    log_gains: Floats
    rows: Floats
    featureless: Bools
    typicality: Floats

    @property
    def evidence(self) -> Floats:
        """Each candidate's log likelihood ratio."""
        return np.asarray(self.log_gains.sum(axis=1))


@saved_as("matcher")
@dataclass(frozen=True, eq=False)
class Matcher:
    """The parts of the robust method that weigh a view. A small map has no `shortlist`."""

    cells: Cells
    memory: CellMemory
    chain: OcclusionChain
    shortlist: Shortlist | None

    def candidates(self, image: Image, stations: Ints) -> list[Ints]:
        """Return ever longer lists of the places that are worth matching in full."""
        if self.shortlist is None:
            return [np.arange(len(stations))]
        return self.shortlist.pick(self.cells, image, stations)

    def compare(self, image: Image, places: Ints) -> Comparison:
        """Match a view against `places`, at every rotation and with every way of being hidden."""
        featureless = self.cells.featureless(image)
        vectors = self.cells.describe(image, self.cells.step)
        rows, typicality = self.memory.rows(vectors, featureless)
        log_gains = []
        for first in range(0, len(places), _PLACES_AT_ONCE):
            mismatch = self.memory.mismatch(rows, places[first : first + _PLACES_AT_ONCE])
            log_gains.append(self.chain.log_gains(mismatch, self.cells.step))
        return Comparison(places, np.vstack(log_gains), rows, featureless, typicality)

    def explain(self, comparison: Comparison, place: int) -> tuple[Floats, Floats]:
        """Return each cell's log ratio, and the chain's `states`, supposing that `place` is it."""
        ratios = 1 / self.memory.mismatch(comparison.rows, np.array([place]))[0] ** 2
        states = self.chain.states(self.chain.sector_ratios(ratios), self.cells.step)
        return np.log(ratios), states


# Levelling the view of a tilted camera, by trying tilts against the likeliest places.


@saved_as("tilt-search")
@dataclass(frozen=True)
class TiltSearch:
    """A hill climb over pitch and roll.

    Attributes
    ----------
    elevation_deg : (float, float)
        The elevations of the top and the bottom of a view.
    steps_deg : tuple of float
        Each round tries a ring of tilts this far from the best so far.
    directions : int
        How many tilts make a ring.
    contenders : int
        How many of the likeliest places each tilt is tried against.
    least_gain, least_share : float
        A tilt is believed only if it adds this much evidence, and this share of what there was.
        One of several tries will gain a little by luck.
    """

    elevation_deg: tuple[float, float]
    steps_deg: tuple[float, ...] = (5.0, 2.5)
    directions: int = 6
    contenders: int = 8
    least_gain: float = 8.0
    least_share: float = 0.15

    def level(self, image: Image, matcher: Matcher, as_it_is: Comparison) -> Image | None:
        """Return the levelled view, or None if no tilt clearly beats the view `as_it_is`."""
        evidence = as_it_is.evidence.max()
        contenders = as_it_is.places[np.argsort(-as_it_is.evidence)][: self.contenders]
        # Finer rows lose less to interpolation.
        small = resize(image, (2 * matcher.cells.rows, matcher.cells.columns))
        ring = unit_vectors(np.arange(self.directions) * 360 / self.directions)
        to_beat = evidence + self.least_gain + self.least_share * abs(evidence)
        best_view, best_tilt_deg = None, np.zeros(2)
        for step_deg in self.steps_deg:
            for tilt_deg in best_tilt_deg + step_deg * ring:
                view = tilt(small, self.elevation_deg, *tilt_deg)
                tried = matcher.compare(view, contenders).evidence.max()
                if tried > to_beat:
                    best_view, best_tilt_deg, to_beat = view, tilt_deg, tried
            if best_view is None:
                break
        return best_view


# The map.

_PROBES = 16  # how many of its own views a map is calibrated on
_UNTYPICAL_PERCENT = 10  # of the map's own sectors fall below the level called typical
_EXPECTED_PLACES = 16  # a tracker's likeliest places are matched in full, shortlisted or not
_SHORTLISTS_IN_A_SMALL_MAP = 3  # up to this size, a shortlist would save next to nothing


@saved_as("robust-map")
@dataclass(frozen=True, eq=False)
class RobustMap:
    """A map that finds its place with much of the view hidden, and knows when it has not.

    Attributes
    ----------
    topology : Topology
        The places.
    matcher : Matcher
        It gives the evidence for each.
    judge : Judge
        It decides how far to believe the best.
    tilt_search : TiltSearch or None
        None where the elevation span is unknown.
    pull, least_evidence : float
        A neighbour draws the position toward it 1/e as hard as the best place does, if it falls
        short by this share of the best evidence, or of this least.
    """

    topology: Topology
    matcher: Matcher
    judge: Judge
    tilt_search: TiltSearch | None
    pull: float = 0.25
    least_evidence: float = 5.0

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
        image = as_panorama(panorama)
        belief, comparison = self._search(image, image, prior, trust)
        if belief.known or self.tilt_search is None:
            return belief
        levelled = self.tilt_search.level(image, self.matcher, comparison)
        if levelled is None:
            return belief
        return self._search(image, levelled, prior, trust)[0]

    def _search(
        self, image: Image, levelled: Image, prior: Floats, trust: float
    ) -> tuple[Belief, Comparison]:
        """Match against ever more places, until the view is known or no list is left."""
        for places in self.matcher.candidates(levelled, self.topology.stations):
            if trust > 0:
                places = np.union1d(places, np.argsort(-prior)[:_EXPECTED_PLACES])
            comparison = self.matcher.compare(levelled, places)
            belief = self._believe(image, comparison, prior, trust)
            if belief.known:
                break
        return belief, comparison

    def _believe(self, image: Image, comparison: Comparison, prior: Floats, trust: float) -> Belief:
        # A place that missed the shortlist is taken to be no better than the worst on it.
        evidence = np.full(len(self.topology), comparison.evidence.min())
        evidence[comparison.places] = comparison.evidence
        best = float(evidence.max())
        probabilities = softmax(evidence / self.judge.temperature(best) + np.log(prior))

        place = int(probabilities.argmax())
        near = self.topology.near(place)
        log_ratios, states = self.matcher.explain(comparison, place)
        expected = prior[near].sum() / self.topology.uniform()[near].sum()
        others = comparison.places[~near[comparison.places]]
        station_starts = np.unique(self.topology.stations[others], return_index=True)[1]
        match = Match(
            image,
            float(evidence[place]),
            rivals=np.maximum.reduceat(evidence[others], station_starts),  # each station's best
            share=min(float(probabilities[near].sum()), 1.0),
            expected=float(trust * expected + (1 - trust)),
            log_ratios=log_ratios,
            states=states,
            featureless=comparison.featureless,
            typicality=comparison.typicality,
        )
        confidence, reason = self.judge.judge(match)

        cells = self.matcher.cells
        support = np.zeros((len(evidence), len(states)), dtype=np.float32)
        support[comparison.places] = np.maximum(comparison.log_gains, 0)
        belief = self.topology.belief(
            probabilities,
            rotation_deg=self._rotation_deg(states),
            occluded=cells.by_column(states[:, HIDDEN].sum(axis=1), image.shape[1]) > 0.5,
            reason=reason,
            pull=np.exp((evidence - best) / (self.pull * max(best, self.least_evidence))),
            votes=Votes(cells.centres_deg, support),
        )
        return replace(belief, confidence=confidence)

    def _rotation_deg(self, states: Floats) -> float:
        """The mean of the turns that the sectors which show would each have, as directions."""
        sectors, _, columns = states.shape
        turns = self.matcher.cells.step * np.arange(sectors)[:, None] - np.arange(columns)
        showing = states[:, CLEAR] + states[:, PARTLY]
        return float(bearing_deg(np.tensordot(showing, unit_vectors(turns * 360 / columns))))


def build_robust_map(
    recording: Recording, *, dimensions: int = 22, shortlist: int | None = 64
) -> RobustMap:
    """Store every view's cells, and calibrate the confidence on the views themselves.

    A new recording needs no tuning. The scale of likeness, how common each cell is, what is typical
    of this world, and how much evidence a look-alike can reach are all measured on these views.
    The other constants are the same for every map.

    Parameters
    ----------
    recording : Recording
        One view of each place.
    dimensions : int
        The size of the eigenspace in which cells are compared.
    shortlist : int or None
        How many places, and how many stations, are matched in full at first; four times as many
        are if that leaves the view unknown. None matches them all, and so does a map with up to
        three times this many places.

    Returns
    -------
    RobustMap
    """
    cells, topology, views = Cells(), Topology.of(recording), recording.panoramas
    check_count("dimensions", dimensions, 1, cells.length)
    first_look = None
    if shortlist is not None:
        check_count("shortlist", shortlist, 1)
        if len(views) > _SHORTLISTS_IN_A_SMALL_MAP * shortlist:
            first_look = build_shortlist(views, cells, shortlist)
    memory = memorise(views, topology, cells, dimensions)
    matcher = Matcher(cells, memory, OcclusionChain(), first_look)

    mirrored_evidence, typicality = [], []
    for place in subsample(topology.first_of_each_station(), _PROBES):
        mirrored = np.ascontiguousarray(views[place, :, ::-1])
        comparison = matcher.compare(mirrored, matcher.candidates(mirrored, topology.stations)[0])
        mirrored_evidence.append(comparison.evidence.max())
        typicality.append(comparison.typicality)
    judge = Calibration.of(
        look_alike=float(np.median(mirrored_evidence)),
        typical=float(np.percentile(typicality, _UNTYPICAL_PERCENT)),
        stations=len(topology.first_of_each_station()),
    )

    span_deg = recording.elevation_deg
    return RobustMap(topology, matcher, judge, None if span_deg is None else TiltSearch(span_deg))
