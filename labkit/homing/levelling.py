from labkit.homing.min_warping import level_and_search as level_and_search
