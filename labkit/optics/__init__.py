"""From a camera's raw frame to a panorama.

A lens says where in the frame each direction lands, and its `unwrap` makes the panorama. Give one
to `lk.load_recording`, or describe it in the [lens] table of a rig profile.

Examples
--------
A mirror camera sees the arena as a ring. Its lens is found from one frame, and unwraps it.

>>> import labkit as lk
>>> camera = lk.optics.MirrorRing(
...     frame_px=(320, 240), centre_px=(160, 120), inner_px=40, outer_px=110
... )
>>> frame = camera.wrap(lk.worlds.arena().view(lk.Pose(1.5, 1, 0)))
>>> lk.optics.find_ring(frame).unwrap(frame).shape
(90, 360)
"""

from labkit.optics.lenses import Lens, Strip
from labkit.optics.ring import MirrorRing, find_ring, settle_handedness
from labkit.optics.spheres import DualFisheye, Equirectangular, ThetaS

# Each kind of lens, by its name in a profile.
LENSES: dict[str, type[Lens]] = {
    "strip": Strip,
    "equirectangular": Equirectangular,
    "dual-fisheye": DualFisheye,
    "theta-s": ThetaS,
    "ring": MirrorRing,
}

__all__ = [
    "DualFisheye",
    "Equirectangular",
    "Lens",
    "MirrorRing",
    "Strip",
    "ThetaS",
    "find_ring",
    "settle_handedness",
]
