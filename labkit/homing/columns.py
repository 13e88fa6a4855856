from labkit.homing.min_warping import Span as Span
