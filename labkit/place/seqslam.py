from labkit.place.whole_map import build_seqslam as build_seqslam
