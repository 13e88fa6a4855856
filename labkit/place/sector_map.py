"""Localization by sectors, after Paletta, Frintrop and Hertzberg.

Section and equation numbers are those of "Robust Localization Using Context in Omnidirectional
Imaging". This is a reconstruction: the copy that it was built from had lost its equations and some
of its digits. The method has five steps, in the order of this file:

1. describe: cut the panorama into overlapping sectors, each a vector x of unit length (§3, §5);
2. project: shrink each to a point g = E (x − μ) in its module's eigenspace (§2);
3. likelihood: p(g | place, direction) is a Gaussian about the stored point (§4.1);
4. shift: looking k sectors further round moves the belief k sectors along (§4.2, equation 3);
5. multiply: the shifted belief times the next likelihood is the new belief (§4.2, equation 4).

A belief is a table over (place, direction), where the direction is the stored sector that the
camera's current sector shows. Tables hold logarithms, since 36 likelihoods multiplied together are
too small for a float.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from labkit.belief import Belief, Votes
from labkit.errors import InputError, check_count, check_range
from labkit.geometry import Floats
from labkit.panorama import Image, as_panorama, filled, is_blank, turned_views
from labkit.place.eigenspace import MAX_DIMENSIONS, Eigenspace, project_on_each, subsample
from labkit.place.sector_choice import choose_sectors
from labkit.place.sectors import centres_deg, cut, unit_norm
from labkit.place.topology import Topology
from labkit.progress import track
from labkit.recording import Recording
from labkit.tags import saved_as

_MOST_ROWS = 45  # the paper has 200, but ten dimensions keep none of that detail
_REPEAT_TURN_DEG = 2.5  # a quarter of a sector's step: the mean miss of a random heading
_LEAST_VARIANCE = 1e-9  # exact repeats would otherwise give a Gaussian of no width


@saved_as("sectors")
@dataclass(frozen=True)
class Sectors:
    """How a panorama is cut. The defaults are the paper's 36 sectors, 20° wide, every 10° (§5).

    Attributes
    ----------
    rows, columns : int
        The size to which the panorama is resampled.
    width, step : int
        A sector's width, and the way from one to the next, in those columns.
    """

    rows: int
    columns: int = 180
    width: int = 10
    step: int = 5

    def __len__(self) -> int:
        return self.columns // self.step

    @property
    def centres_deg(self) -> Floats:
        """Which way each sector looks, in degrees left of forward."""
        return centres_deg(self.columns, self.width, self.step)

    def describe(self, panorama: ArrayLike, left_deg: float = 0.0) -> Image:
        """Step 1. Return the vectors x / ‖x‖, (sectors, pixels), after a turn of `left_deg`."""
        image = filled(turned_views(panorama, [left_deg], (self.rows, self.columns))[0])
        return unit_norm(cut(image, self.width, self.step))


def build_sector_map(
    recording: Recording,
    *,
    sectors: int = 2,
    dimensions: int = 10,
    variance: float | None = None,
    repeats: Recording | None = None,
) -> SectorMap:
    """Step 2. Fit an eigenspace to each module, and project every stored sector into it.

    Parameters
    ----------
    recording : Recording
        One view of each place.
    sectors : int
        How many sectors to fuse. The paper fuses two.
    dimensions : int
        The size of each eigenspace. The paper's is ten.
    variance : float, optional
        σ² of the Gaussian about each stored point. By default it is measured from `repeats`.
    repeats : Recording, optional
        A second view of each place, at the same heading. By default the views themselves serve,
        turned by a quarter of a sector's step.

    Returns
    -------
    SectorMap
    """
    check_count("dimensions", dimensions, 1, MAX_DIMENSIONS)
    if repeats is not None and variance is not None:
        raise InputError("Give variance, or the repeats to measure it from, but not both.")
    if repeats is not None and len(repeats) != len(recording):
        raise InputError(f"repeats needs one view for each of the {len(recording)} places.")
    topology, views = Topology.of(recording), recording.panoramas
    layout = Sectors(rows=min(views.shape[1], _MOST_ROWS))

    spaces = []
    for places in topology.members():
        vectors = np.vstack([layout.describe(views[place]) for place in subsample(places)])
        spaces.append(Eigenspace.fit(vectors, dimensions))

    points, repeated_points = [], []
    for place in track(range(len(views)), "Mapping"):
        space = spaces[topology.modules[place]]
        points.append(space.project(layout.describe(views[place])))
        if repeats is None:
            repeated_points.append(space.project(layout.describe(views[place], _REPEAT_TURN_DEG)))
        else:
            repeated_points.append(space.project(layout.describe(repeats.panoramas[place])))

    if variance is None:
        scatter = np.subtract(repeated_points, points)
        variance = max(float(np.mean(scatter**2)), _LEAST_VARIANCE)
    return SectorMap(topology, layout, tuple(spaces), np.array(points), variance, sectors)


def log_likelihood(squared_distances: Floats, variance: float) -> Floats:
    """Step 3. p(g | place, direction) ∝ exp(−‖g − stored‖² / 2σ²), as logarithms.

    The last axis runs over the stored sectors, and comes back twice as long: between each two
    lies a direction whose likelihood is an equal mixture of their Gaussians.

    Examples
    --------
    The first of two stored sectors fits exactly, and the second is √2 standard deviations away.

    >>> np.exp(log_likelihood(np.array([0.0, 2.0]), variance=1)).round(2).tolist()
    [1.0, 0.68, 0.37, 0.68]
    """
    at_stored = -squared_distances / (2 * variance)
    at_next = np.roll(at_stored, -1, axis=-1)
    between = np.logaddexp(at_stored, at_next) - np.log(2)
    return np.stack([at_stored, between], axis=-1).reshape(*at_stored.shape[:-1], -1)


def shift(belief: Floats, directions: int) -> Floats:
    """Step 4. Look further round: what was believed of direction d holds for d + `directions`.

    Examples
    --------
    Each of two places keeps its own row, and the last direction wraps round to the first.

    >>> shift(np.array([[0.7, 0.1, 0.0], [0.0, 0.0, 0.2]]), 1).tolist()
    [[0.0, 0.7, 0.1], [0.2, 0.0, 0.0]]
    """
    return np.roll(belief, directions, axis=1)


def multiply(log_belief: Floats, log_likelihoods: Floats) -> Floats:
    """Step 5. Bayes' rule: the posterior is prior × likelihood, scaled to sum to 1.

    Examples
    --------
    The first place was four times as likely, but the second explains the sector twice as well.

    >>> prior, likelihood = np.array([[0.8], [0.2]]), np.array([[0.3], [0.6]])
    >>> np.exp(multiply(np.log(prior), np.log(likelihood))).round(2).tolist()
    [[0.67], [0.33]]
    """
    log_product = log_belief + log_likelihoods
    return np.asarray(log_product - logsumexp(log_product))


def fuse(log_likelihoods: Floats, order: Sequence[int]) -> list[Floats]:
    """Shift and multiply for each sector in `order`, starting from a uniform belief.

    `log_likelihoods` is (sectors, places, directions). The log belief after each sector is
    returned shifted back to where sector 0 looks, so that a direction is also a rotation.

    Examples
    --------
    Each of two sectors fits both places equally. Only at the first place do they lie side by
    side, in the order in which they were seen.

    >>> first = [[0.9, 0.1], [0.9, 0.1]]  # places down, and directions across
    >>> second = [[0.1, 0.9], [0.9, 0.1]]
    >>> beliefs = fuse(np.log([first, second]), order=[0, 1])
    >>> [np.exp(belief).sum(axis=1).round(2).tolist() for belief in beliefs]
    [[0.5, 0.5], [0.82, 0.18]]
    """
    sectors, places, directions = log_likelihoods.shape
    per_sector = directions // sectors
    belief: Floats = np.zeros((places, directions))
    beliefs, looking_at = [], 0
    for sector in order:
        belief = shift(belief, (sector - looking_at) * per_sector)
        belief = multiply(belief, log_likelihoods[sector])
        beliefs.append(shift(belief, -sector * per_sector))
        looking_at = sector
    return beliefs


@saved_as("sector-map")
@dataclass(frozen=True, eq=False)
class SectorMap:
    """A map in which each place is a closed curve in its module's eigenspace.

    Attributes
    ----------
    topology : Topology
        The places and their modules.
    layout : Sectors
        How a view is cut.
    spaces : tuple of Eigenspace
        One for each module.
    points : array of shape (places, sectors, dimensions)
        The stored sectors.
    variance : float
        σ² of the Gaussian about each point, in each dimension.
    sectors : int
        How many sectors are fused.
    """

    topology: Topology
    layout: Sectors
    spaces: tuple[Eigenspace, ...] = field(repr=False)
    points: Floats = field(repr=False)
    variance: float
    sectors: int

    def __post_init__(self) -> None:
        check_count("sectors", self.sectors, 1, len(self.layout))
        check_range("variance", self.variance, 1e-12)

    def log_likelihoods(self, panorama: ArrayLike) -> Floats:
        """Steps 1 to 3. Return log p(sector | place, direction): (sectors, places, directions)."""
        seen, left_out = project_on_each(self.spaces, self.layout.describe(panorama))
        squared_distances = np.empty((len(self.layout), *self.points.shape[:2]))
        for module, places in enumerate(self.topology.members()):
            g, stored = seen[module].astype(np.float64), self.points[places].astype(np.float64)
            # ‖g − stored‖² = ‖g‖² − 2 g·stored + ‖stored‖², for every pair at once.
            squared_g = (g**2).sum(axis=1) + left_out[module]
            products = np.tensordot(g, stored, axes=(1, 2))
            squared_stored = (stored**2).sum(axis=2)
            squared_distances[:, places] = squared_g[:, None, None] - 2 * products + squared_stored
        return log_likelihood(squared_distances, self.variance)

    def locate(self, panorama: ArrayLike) -> Belief:
        """Return the `Belief` from the most discriminating sectors of a (rows, columns) view.

        This method has no notion of what is hidden, and refuses only a blank view.
        """
        image = as_panorama(panorama)
        log_likelihoods = self.log_likelihoods(image)
        belief = fuse(log_likelihoods, choose_sectors(log_likelihoods, self.sectors))[-1]

        # One sector alone is a nearest-neighbour classifier. More are summed over directions,
        # p(place) = Σ p(place, direction), which is equation 5.
        by_place = belief.max(axis=1) if self.sectors == 1 else logsumexp(belief, axis=1)
        direction = belief[by_place.argmax()].argmax()
        each_alone = softmax(log_likelihoods.max(axis=2), axis=1)
        return self.topology.belief(
            softmax(by_place),
            rotation_deg=-direction * 360 / belief.shape[1],
            occluded=np.zeros(image.shape[1], dtype=bool),
            reason="too hidden" if is_blank(image) else None,
            votes=Votes(self.layout.centres_deg, each_alone.T),
        )

    def fusing(self, sectors: int) -> SectorMap:
        """Return the same map, fusing another number of `sectors`."""
        return replace(self, sectors=sectors)

    def pixel_noise(self, panorama: ArrayLike, ratio: float) -> float:
        """Return the pixel σ that scatters this view's sectors by `ratio` times the variance."""
        check_range("ratio", ratio, 0)
        image, layout = filled(as_panorama(panorama)), self.layout
        pooled = max(image.size / (layout.rows * layout.columns), 1)  # resampling averages noise
        squared_norm = np.mean(image**2) * layout.rows * layout.width
        return float(np.sqrt(ratio * self.variance * squared_norm * pooled))
