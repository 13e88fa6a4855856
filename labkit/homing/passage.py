from labkit.homing.min_warping import CLOSE_DEG as CLOSE_DEG
from labkit.homing.min_warping import looks_open as looks_open
