"""What a localizer concludes from a view."""

from dataclasses import dataclass

from labkit.geometry import Bools, Floats


@dataclass(frozen=True, eq=False)
class Belief:
    """Where a view was taken."""

    place: int
    probabilities: Floats
    rotation_deg: float
    occluded: Bools
    known: bool
