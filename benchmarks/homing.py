"""A home vector, with the kernels and with NumPy in their place: python benchmarks/homing.py"""

from functools import partial
from unittest.mock import patch

import pandas as pd
from common import main, typical_ms

import labkit as lk
from labkit.homing import min_warping, plain_search
from labkit_course.results.table import Table


def tables():
    world, rows = lk.worlds.hallway(), {}
    snapshot, view = world.view(lk.Pose(2.0, 1.25)), world.view(lk.Pose(2.3, 1.0, 70))
    for name, options in ("By default", {}), ("`max_tilt_deg=0`", {"max_tilt_deg": 0}):
        work = partial(lk.home_vector, snapshot, view, world.elevation_deg, **options)
        ours_ms, answer = typical_ms(work, 25), work()
        with patch.object(min_warping, "_kernels", plain_search):
            plain_ms = typical_ms(work)
            assert abs(work().bearing_deg - answer.bearing_deg) < 0.05
        rows[name] = {"labkit, ms": ours_ms, "NumPy, ms": plain_ms, "Ratio": plain_ms / ours_ms}
    yield Table("How fast is a home vector?", pd.DataFrame(rows).T, 0, "Search")


if __name__ == "__main__":
    main(tables())
