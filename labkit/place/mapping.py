"""One call that builds any map."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from labkit.errors import InputError, check_choice, check_count, check_options
from labkit.place.robust_map import RobustMap, build_robust_map
from labkit.place.sector_map import SectorMap, build_sector_map
from labkit.place.whole_map import GlobalMap, PixelMap, build_global_map, build_pixel_map
from labkit.recording import Recording, check_not_blank, joined

Atlas = RobustMap | SectorMap | GlobalMap | PixelMap

METHODS: dict[str, Callable[..., Atlas]] = {
    "robust": build_robust_map,
    "paper": build_sector_map,
    "sector": partial(build_sector_map, sectors=1),
    "global": build_global_map,
    "pixels": build_pixel_map,
}
MAX_PLACES = 20_000


def build_map(
    recording: Recording | Sequence[Recording],
    method: str = "robust",
    *,
    modules: int | None = None,
    **options: Any,
) -> Atlas:
    """A map in which every view of `recording` is a place.

    modules: split the recording into this many stretches, in place of its own modules.
    options: the keyword arguments of the method's own function, such as `sectors` for "paper".
    """
    check_choice("method", method, METHODS)
    check_options(method, options, METHODS[method])
    views = joined(recording)
    if len(views) > MAX_PLACES:
        raise InputError(f"A map holds {MAX_PLACES:,} places at most; thin it: recording[::5].")
    check_not_blank(views)
    if modules is not None:
        check_count("modules", modules, 1, len(views))
        views = Recording(
            views.panoramas, views.poses, np.arange(len(views)) * modules // len(views)
        )
    return METHODS[method](views, **options)
