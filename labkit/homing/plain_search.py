"""MinWarping's two phases in vectorised NumPy, straight from the equations in `min_warping`.

`_kernels` gives the same answers many times as fast. This version is there to be read, and for
the tests and the benchmark to compare the kernels with.
"""

import numpy as np
from numpy.typing import NDArray

from labkit.geometry import Ints
from labkit.panorama import Image

UNLIKE = 255  # distances are kept in bytes, and this is the greatest


def compare_columns(view: Image, snapshot: Image, faint: float) -> NDArray[np.uint8]:
    """Phase 1: the distance D[scale, i, j] from column i of the view to column j of the snapshot.

    `view` and `snapshot` are each (scales, bands, edges, columns).
    """
    a = view[:, :, :, :, None]
    b = snapshot[:, :, :, None, :]
    differences = np.abs(a - b).sum(axis=2)
    sizes = np.abs(a).sum(axis=2) + np.abs(b).sum(axis=2)
    band_distances = (differences + faint) / (sizes + faint)
    likeness = np.mean((1 - band_distances) ** 3, axis=1)
    return np.asarray(np.rint(UNLIKE * (1 - likeness)), dtype=np.uint8)


def sum_best_matches(distances: NDArray[np.uint8], scale_of: Ints) -> Ints:
    """Phase 2: the total distance [turn ψ, direction α] if each column takes its best match.

    Angles are counted in columns. `scale_of[x, y]` is the scale of a column that lies x from the
    direction of home and moves by y on the way there, or -1 if no column can do so.
    """
    columns = len(scale_of)
    turn = np.arange(columns)[:, None]
    direction = np.arange(columns)[None, :]
    twice_round = np.tile(distances, 2)
    totals = np.zeros((columns, columns), dtype=np.int32)
    for x in range(columns):
        y = np.flatnonzero(scale_of[x] >= 0)[:, None, None]
        i = (direction + x) % columns
        j = (i + turn) % columns + y
        totals += twice_round[scale_of[x, y], i, j].min(axis=0)
    return totals
