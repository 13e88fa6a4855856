"""What a localizer concludes from a view."""

from dataclasses import dataclass
from typing import Literal

from labkit.geometry import Bools, Floats

Reason = Literal["elsewhere", "too hidden"]


@dataclass(frozen=True, eq=False)
class Belief:
    """Where a view was taken. Every field is set even when `known` is false.

    place: the likeliest view of the map's recording. probabilities: one for each place.
    rotation_deg: the left turn from that stored view to this one.
    occluded: for each column of the query, whether it seems hidden.
    known: false off the map, or when too little shows to tell; `reason` says which.
    confidence: the probability of being within 0.5 m of `place`, or at it if the map has no poses.
    position_m: x and y, which may lie between places; None if the map has no poses.
    """

    place: int
    probabilities: Floats
    rotation_deg: float
    occluded: Bools
    known: bool
    reason: Reason | None = None
    confidence: float | None = None
    position_m: tuple[float, float] | None = None

    def __repr__(self) -> str:
        sure = "" if self.confidence is None else f", confidence {self.confidence:.2f}"
        known = "known" if self.known else f"not known: {self.reason}"
        return f"Belief(place {self.place}, turned {self.rotation_deg:+.1f}°{sure}, {known})"
