"""One call that builds any map."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from labkit.adapters import AnyMap, build
from labkit.errors import InputError, check_count
from labkit.place.robust_map import build_robust_map
from labkit.place.sector_map import build_sector_map
from labkit.place.topology import Topology, find_edges
from labkit.place.whole_map import (
    build_descriptor_map,
    build_global_map,
    build_pixel_map,
    build_seqslam,
    build_window_map,
)
from labkit.protocols import Localizer
from labkit.recording import Recording, check_not_blank, joined

Method = str | Callable[..., Localizer]

METHODS: dict[str, Callable[..., Localizer]] = {
    "robust": build_robust_map,
    "paper": build_sector_map,
    "sector": partial(build_sector_map, sectors=1),
    "global": build_global_map,
    "pixels": build_pixel_map,
    "window": build_window_map,
    "descriptor": build_descriptor_map,
    "seqslam": build_seqslam,
}
MAX_PLACES = 20_000  # the default method then takes about 700 MB


def build_map(
    recording: Recording | Sequence[Recording],
    method: Method = "robust",
    *,
    modules: int | None = None,
    tolerance_m: float | None = None,
    seed: int = 0,
    **options: Any,
) -> Any:
    """Build a map in which every view of a recording is a place.

    Parameters
    ----------
    recording : Recording or list of Recording
        The views. Positions are optional. With its elevation span, the default method also copes
        with a tilted camera. The drives of a list are joined only where their positions meet.
    method : str, class or function
        "robust"; "paper", a reconstruction of the published method, or that paper's baselines
        "sector" and "global"; the baselines "pixels", "window", "descriptor" and "seqslam"; or
        your own, which is called as ``method(recording, **options)``.
    modules : int, optional
        Split the recording into this many stretches, in place of its own modules.
    tolerance_m : float, optional
        How close to the truth an answer must be to count as right, in metres. A belief's
        confidence is the probability of that. By default it is the map's spacing.
    seed : int
        Your own method gets it if it has a parameter `seed`. No built-in one needs it.
    **options
        The method's own options, such as `sectors` for "paper" or `describe` for "descriptor".

    Returns
    -------
    Localizer
        A map, with `locate(panorama)` and `topology`. Your own is given a `topology` if it has
        none.

    References
    ----------
    Paletta, Frintrop and Hertzberg, "Robust Localization Using Context in Omnidirectional Imaging".

    Examples
    --------
    >>> import labkit as lk
    >>> world = lk.worlds.hallway()
    >>> recording = lk.capture_grid(lk.SimulatedRig(world), world.places[:8])
    >>> belief = lk.build_map(recording).locate(lk.corrupt.occlude(recording.panoramas[5], 0.5))
    >>> belief.place, belief.known
    (5, True)
    """
    views = joined(recording)
    if len(views) > MAX_PLACES:
        raise InputError(f"A map holds {MAX_PLACES:,} places at most; thin it: recording[::5].")
    check_not_blank(views)
    if modules is not None:
        check_count("modules", modules, 1, len(views))
        views = replace(views, modules=np.arange(len(views)) * modules // len(views))

    atlas = AnyMap(build(method, METHODS, views, options, {"seed": seed}))
    topology = atlas.topology or Topology.of(views)
    # A method sees the drives as one recording. Edges of its own making are left as they are.
    if not isinstance(recording, Recording) and np.array_equal(topology.edges, find_edges(views)):
        topology = replace(topology, edges=find_edges(views, set(accumulate(map(len, recording)))))
    if tolerance_m is not None:
        topology = replace(topology, tolerance_m=tolerance_m)
    return atlas.with_topology(topology)
