from labkit.place.topology import find_stations as find_stations
from labkit.place.topology import measure_spacing_m as measure_spacing_m
