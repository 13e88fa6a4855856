"""Leaving out what never changes as the camera moves, such as the robot's own body.

It would match everywhere, in any world, and always at no turn. Its greys may follow the light and
the exposure, so it is known by its edges.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from labkit.geometry import Bools
from labkit.panorama import Image, filled, resize
from labkit.sight.describing import edges, small

FEWEST_VIEWS = 6  # in fewer, scenery may have stayed the same by chance
_MOST_VIEWS = 100
_LEAST_CHANGE = 0.08  # as a share of the mean change over the whole view
_PATCH = 3  # pixels a side: views are blurred over so many, so that noise is no change


def unchanging(views: Sequence[Image] | Image) -> Bools:
    """Which pixels (rows, columns) of the first of some panoramas show the same thing in them all.

    If the camera has not moved, nothing changes less than the rest does, and so none is named.
    """
    from scipy.ndimage import maximum_filter, uniform_filter  # slow to import

    if len(views) < FEWEST_VIEWS:
        return np.zeros(views[0].shape, dtype=bool)
    mean_nearby = partial(uniform_filter, size=_PATCH, mode=("nearest", "wrap"))
    sample = views[:: len(views) // _MOST_VIEWS + 1]
    each_view = [edges(mean_nearby(filled(small(view.astype(np.float32))))) for view in sample]
    changes = mean_nearby(np.var(each_view, axis=0).sum(axis=2))
    still = changes < _LEAST_CHANGE * changes.mean()
    # Near the thing's outline, the changes behind it have been blurred in. So it is widened again.
    widened = maximum_filter(still, 2 * _PATCH - 1, mode=("nearest", "wrap"))
    return resize(widened, views[0].shape) > 1 / 2


def without_the_unchanging(views: Image) -> Image:
    """Some panoramas, in which whatever is `unchanging` is unseen."""
    return np.where(unchanging(views), np.nan, views)
