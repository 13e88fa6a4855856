from labkit.plots.maps import vectors as vectors
