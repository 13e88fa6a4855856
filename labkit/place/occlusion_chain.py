"""Fusion of all sectors when any of them may be hidden.

Going round the panorama, each sector is clear, hidden or partly hidden, and tends to be as its
neighbour was. That is a hidden Markov model, and its forward algorithm sums over every possible
occluder without assuming a shape. A hidden sector has a likelihood ratio of 1: it neither votes nor
vetoes. The stored column that a sector matches is part of the state, and may slip by one between
sectors, because near things shift more than far ones when the camera stands a little elsewhere.
"""

from dataclasses import dataclass

import numpy as np

from labkit.geometry import Floats
from labkit.place import _kernels
from labkit.tags import saved_as

CLEAR, HIDDEN, PARTLY = 0, 1, 2


@saved_as("occlusion-chain")
@dataclass(frozen=True)
class OcclusionChain:
    """The probabilities of the hidden Markov model. The defaults were chosen by trial.

    Attributes
    ----------
    prior : (float, float, float)
        Of a sector's being clear, hidden and partly hidden.
    switch : float
        That a sector's state is drawn afresh from `prior`, and not copied from its neighbour.
    slip : float
        That the match slips by one column, each way.
    band_shows : float
        That one band of a partly hidden sector shows.
    """

    prior: tuple[float, float, float] = (0.4, 0.4, 0.2)
    switch: float = 0.25
    slip: float = 0.1
    band_shows: float = 0.6

    def sector_ratios(self, cell_ratios: Floats) -> Floats:
        """Combine ratios (bands, sectors, columns) into (sectors, state, columns)."""
        clear = cell_ratios.prod(axis=0)
        partly = (self.band_shows * cell_ratios + (1 - self.band_shows)).prod(axis=0)
        return np.stack([clear, np.ones_like(clear), partly], axis=1, dtype=np.float64)

    def forward(self, ratios: Floats, step: int) -> tuple[Floats, Floats]:
        """Run the forward algorithm for one place.

        Parameters
        ----------
        ratios : array of shape (sectors, state, columns)
            From `sector_ratios`.
        step : int
            The columns from one sector to the next.

        Returns
        -------
        gains : array of shape (sectors,)
            The factor by which each sector multiplies the place's likelihood ratio.
        beliefs : array of shape (sectors, state, columns)
            The probabilities of each sector's state and column, given the sectors up to it.
        """
        sectors, _, columns = ratios.shape
        prior = np.array(self.prior)[:, None]
        change_of_state = (1 - self.switch) * np.eye(3) + self.switch * prior
        advance = np.roll(np.eye(columns), step, axis=1)
        slipped = np.roll(advance, 1, axis=1) + np.roll(advance, -1, axis=1)
        change_of_column = (1 - 2 * self.slip) * advance + self.slip * slipped

        gains, beliefs = np.empty(sectors), np.empty(ratios.shape)
        belief = np.tile(prior / columns, columns)
        for sector in range(sectors):
            belief = change_of_state @ belief @ change_of_column  # predict
            belief *= ratios[sector]  # update
            gains[sector] = belief.sum()
            belief /= gains[sector]
            beliefs[sector] = belief
        return gains, beliefs

    def states(self, ratios: Floats, step: int) -> Floats:
        """Return the `beliefs` of `forward`, but given all sectors: forward-backward smoothing."""
        forward = self.forward(ratios, step)[1]
        # The chain is reversible, so the backward pass is a forward pass the other way round.
        backward = self.forward(ratios[::-1], -step)[1][::-1]
        # Both passes include the sector's own prior and ratio, which must count only once.
        joint = forward * backward / (np.array(self.prior)[:, None] * ratios)
        return np.asarray(joint / joint.sum(axis=(1, 2), keepdims=True))

    def log_gains(self, mismatch: Floats, step: int) -> Floats:
        """Return the logarithms of `forward`'s gains for many places at once: (places, sectors).

        `mismatch` is (places, bands, sectors, columns), and a cell's ratio is 1 / mismatch².
        """
        chances = np.array(self.prior), self.switch, self.slip, np.float32(self.band_shows)
        return np.asarray(np.log(_kernels.forward(mismatch, step, *chances)))
