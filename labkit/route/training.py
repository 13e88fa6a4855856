"""One call that trains any route model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from labkit.adapters import build, takes
from labkit.protocols import Familiarity
from labkit.recording import Recording, check_not_blank, first_views, joined
from labkit.route.classifier import train_boost
from labkit.route.eye import Eye
from labkit.route.infomax import train_infomax
from labkit.route.mushroom_body import train_mushroom_body
from labkit.route.paper import train_paper
from labkit.route.perfect_memory import train_perfect_memory, train_windowed_memory
from labkit.route.sector_memory.memory import train_sector_memory

Method = str | Callable[..., Familiarity]

DEFAULT_METHOD = "sector-memory"
METHODS: dict[str, Callable[..., Familiarity]] = {
    "sector-memory": train_sector_memory,
    "boost": train_boost,
    "paper": train_paper,
    "perfect-memory": train_perfect_memory,
    "windowed-memory": train_windowed_memory,
    "infomax": train_infomax,
    "mushroom-body": train_mushroom_body,
}


def train(
    recording: Recording | Sequence[Recording],
    method: Method | None = None,
    *,
    seed: int = 0,
    eye: Eye | None = None,
    **options: Any,
) -> Familiarity:
    """Learn a route from views that face the way to go.

    Parameters
    ----------
    recording : Recording or list of Recording
        The views along one route, in order. A list gives one memory of several routes. The
        panoramas are enough; the default method also uses poses and elevation if they are there.
    method : str, class or function, optional
        "sector-memory", "boost", "paper", "perfect-memory", "windowed-memory", "infomax" or
        "mushroom-body"; or your own, which is called as ``method(recording, **options)``. The
        default is "sector-memory", or "boost" if you give options of boosting.
    seed : int
        The seed of whatever is random. Your own method gets it if it has a parameter `seed`. In
        the same way it gets `route_starts`, the number of the first view of each route.
    eye : Eye, optional
        What the model sees of each panorama. By default the method chooses.
    **options
        The method's own options, such as `rounds` for boosting.

    Returns
    -------
    Familiarity
        A model for `scan`, `follow` and `save_model`.

    Examples
    --------
    >>> import labkit as lk
    >>> world = lk.worlds.arena()
    >>> recording = lk.capture_route(lk.SimulatedRig(world), world.routes["main"], spacing_m=0.2)
    >>> model = lk.train(recording)
    >>> round(lk.scan(model, lk.panorama.turn(recording.panoramas[5], left_deg=30)).turn_deg)
    -30
    """
    views = joined(recording)
    check_not_blank(views)
    if method is None:
        method = "boost" if any(takes(train_boost, name) for name in options) else DEFAULT_METHOD
    if eye is not None:
        options["eye"] = eye.spanning(views) if isinstance(eye, Eye) else eye
    offered = {"seed": seed, "route_starts": first_views(recording)}
    return build(method, METHODS, views, options, offered)
