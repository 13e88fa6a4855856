"""From a camera's raw frame to a panorama."""

from labkit.optics.calibration import find_ring, settle_handedness
from labkit.optics.lenses import DualFisheye, Equirectangular, Lens, MirrorRing, Strip

__all__ = [
    "DualFisheye",
    "Equirectangular",
    "Lens",
    "MirrorRing",
    "Strip",
    "find_ring",
    "settle_handedness",
]
