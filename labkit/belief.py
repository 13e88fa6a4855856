"""What a localizer concludes from a view."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from labkit.geometry import Bools, Floats

Reason = Literal["elsewhere", "too hidden", "ambiguous", "frozen"]


@dataclass(frozen=True, eq=False)
class Votes:
    """What each sector of a view says about the place.

    Attributes
    ----------
    centres_deg : array of shape (sectors,)
        Which way each sector looks, in degrees left of forward.
    support : array of shape (places, sectors)
        How strongly it speaks for each place, from 0 upward, in any unit.
    """

    centres_deg: Floats
    support: Floats


@dataclass(frozen=True, eq=False)
class Belief:
    """Where a view was taken. The best guess is filled in even when `known` is false.

    Attributes
    ----------
    place : int
        The likeliest view of the map's recording.
    probabilities : array of shape (places,)
        The probability of each place, supposing that the view is from the map. They sum to 1.
    rotation_deg : float
        The left turn from the stored view to this one, in [-180, 180).
    occluded : array of bool, of shape (columns,)
        Whether each column of the view seems hidden.
    known : bool
        Whether to trust the answer.
    reason : {"elsewhere", "too hidden", "ambiguous", "frozen"} or None
        Why not: the view is from off the map, too little of it shows, or it fits several places
        that look alike; or a `Tracker` finds that it does not show the moves that odometry reports.
        It is None when the view is known.
    confidence : float or None
        The probability that `place` is right, which is to say within the map's tolerance of the
        truth. The default method allows for being off the map.
    position_m : (float, float) or None
        x and y, which may lie between places; None if the place has no position.
    votes : Votes or None
        What each sector says, for a method that has sectors.
    """

    place: int
    probabilities: Floats
    rotation_deg: float
    occluded: Bools
    known: bool
    reason: Reason | None = None
    confidence: float | None = None
    position_m: tuple[float, float] | None = None
    votes: Votes | None = None

    def __repr__(self) -> str:
        sure = "" if self.confidence is None else f", confidence {self.confidence:.2f}"
        known = "known" if self.known else f"not known: {self.reason}"
        return f"Belief(place {self.place}, turned {self.rotation_deg:+z.1f}°{sure}, {known})"
