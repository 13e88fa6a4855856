"""Each function draws one result on `ax=`, or on a new figure, and returns the axes."""

from labkit.plots.maps import belief, catchment, field, home_field, poses, run, topology, world
from labkit.plots.scores import census, confusion, precision_recall, reliability, sweep
from labkit.plots.views import filters, occluded, panorama, scan, votes

__all__ = [
    "belief", "catchment", "census", "confusion", "field", "filters", "home_field", "occluded",
    "panorama", "poses", "precision_recall", "reliability", "run", "scan", "sweep", "topology",
    "votes", "world",
]  # fmt: skip
