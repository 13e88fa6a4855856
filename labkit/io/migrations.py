"""Reading the models of formats 1 and 2.

Format 1 named classes, and left their constants in the code. Each of its migrations takes the
fields of one such class, adds the constants that labkit 0.1 used, and builds today's part from
them. Format 2 is today's, but for the two default methods, whose views move into a `Store`. The
numbers here stay as they are when a method is retuned. Parts are named by their tags, which belong
to the file format, so the classes themselves are free to move.
"""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

# Importing the methods is what makes their tags known.
import labkit.place.mapping
import labkit.route.training  # noqa: F401
from labkit.geometry import Floats, Ints
from labkit.panorama import Image, azimuths_deg
from labkit.place.eigenspace import Eigenspace
from labkit.place.topology import Topology
from labkit.sight.describing import small
from labkit.sight.store import Store
from labkit.tags import CLASS_OF_TAG

_SHORTLIST = 64
_WIDTH = 6  # of a robust map's cells, in columns
_LONGEST_PATTERN = 0.97  # squared; a pattern of full length would have had endless contrast


def _part(tag: str, **fields: Any) -> Any:
    return CLASS_OF_TAG[tag](**fields)


def _topology(poses: Floats, modules: Ints, edges: Ints) -> Topology:
    stations = np.arange(len(modules))
    return Topology(poses, modules, edges, stations, tolerance_m=0.5, tolerance_stations=0)


def _sector_map(rows: int, **fields: Any) -> Any:
    layout = _part("sectors", rows=rows, columns=180, width=10, step=5)
    return _part("sector-map", layout=layout, **fields)


def _picture(columns: Floats, space: Eigenspace, cells: Any) -> Image:
    """The view that one place of an old robust map stands for, but for its exposure.

    Such a map holds no pictures. For each band and each column it has a cell's point g in a
    `space`, as a multiple of (−2g, ‖g‖², 1). The cell was its pattern at nearly unit length, the
    logarithm of its mean grey, and how that changed from band to band. Undoing those steps gives
    the cell's pixels, and each pixel is in six cells.
    """
    vectors = space.restore(np.moveaxis(columns[:, :-2] / (-2 * columns[:, -1:]), 2, 0))
    count, bands, _ = vectors.shape
    patterns = vectors[..., :-2]
    squares = np.minimum((patterns**2).sum(axis=2, keepdims=True), _LONGEST_PATTERN)
    patterns = patterns * cells.contrast * np.sqrt(patterns.shape[2] / (1 - squares))
    patterns = patterns.reshape(count, bands, -1, _WIDTH)
    # A share of each level stripe had been taken out.
    patterns += patterns.mean(axis=3, keepdims=True) * (1 / (1 - cells.level_discount) - 1)

    each_band = np.eye(bands)
    measured = np.vstack([cells.brightness * each_band, cells.slope * np.gradient(each_band)[0]])
    logs = np.linalg.lstsq(measured, np.vstack([vectors[..., -2].T, vectors[..., -1].T]))[0]
    greys = (patterns + np.exp(logs.T)[..., None, None] - cells.contrast / 2).reshape(
        count, -1, _WIDTH
    )
    picture = np.mean([np.roll(greys[..., k].T, k, axis=1) for k in range(_WIDTH)], axis=0)
    return small(np.clip(picture / picture.max(), 0, 1))


def _robust_map_1(topology: Topology, modules: tuple[Any, ...], contrast: float, **_: float) -> Any:
    """Each module is an eigenspace and a table of (bands, dimensions + 2, its places × columns)."""
    cells = SimpleNamespace(contrast=contrast, level_discount=0.0, brightness=0.3, slope=0.6)
    pictures = {}
    for places, (space, table) in zip(topology.members(), modules, strict=True):
        for place, columns in zip(places, np.split(table, len(places), axis=2), strict=True):
            pictures[place] = _picture(columns, space, cells)
    store = Store.of([pictures[place] for place in range(len(topology))], None)
    return _part("robust-map", topology=topology, store=store, shortlist=_SHORTLIST)


def _robust_map_2(topology: Topology, matcher: Any, tilt_search: Any, **_: object) -> Any:
    spaces = [matcher.memory.spaces[number] for number in matcher.memory.space_of]
    pictures = map(partial(_picture, cells=matcher.cells), matcher.memory.columns, spaces)
    store = Store.of(pictures, tilt_search and tilt_search.elevation_deg)
    shortlist = matcher.shortlist and max(matcher.shortlist.length, _SHORTLIST)
    return _part("robust-map", topology=topology, store=store, shortlist=shortlist)


def _sector_memory(stored: Any, layout: Any, seed: int, **_: object) -> Any:
    eye, images = stored.retina.eye, stored.images / np.float32(255)
    images[..., np.abs(azimuths_deg(images.shape[2])) > eye.field_of_view_deg / 2] = np.nan
    store = Store.of(images, stored.retina.elevation_deg)
    return _part("sector-memory", eye=eye, store=store, layout=layout, seed=seed)


_BEST_SCORE_WINS = _part("soft-steering", softness=0.0)

# By the name that format 1 gave to each class.
FORMAT_1: dict[str, Callable[..., object]] = {
    "BoostModel": partial(
        _part,
        "boost-classifier",
        boundary=-0.2,
        unfamiliar=-0.33,
        clearly_familiar=0.3,
        softness=0.11,
        doubt_gain=0.5,
        most_doubt=0.4,
        peak_deg=90.0,
        scan_edge=0.8,
        wide_scan_deg=150.0,
    ),
    "PaperModel": partial(_part, "paper-classifier", boundary=0.0),
    "PerfectMemory": partial(_part, "perfect-memory", steer=_BEST_SCORE_WINS),
    "WindowedMemory": partial(_part, "windowed-memory"),
    "Infomax": partial(_part, "infomax", steer=_BEST_SCORE_WINS),
    "MushroomBody": partial(
        _part, "mushroom-body", steer=_BEST_SCORE_WINS, neighbourhood=5, least_contrast=0.05
    ),
    "Eye": partial(_part, "eye", normalise=False),
    "HaarPool": partial(_part, "haar-pool"),
    "GaborPool": partial(_part, "gabor-pool", falloff=3.0),
    "Stumps": partial(_part, "stumps"),
    "RobustMap": _robust_map_1,
    "SectorMap": _sector_map,
    "GlobalMap": partial(_part, "global-map", step_deg=6.0, softness=0.05),
    "PixelMap": partial(_part, "pixel-map", softness=0.05),
    "Topology": _topology,
    "Eigenspace": partial(_part, "eigenspace"),
    "Module": lambda space, table: (space, table),
}

# By tag. Their old parts have tags that are no longer known, and are read as plain attributes.
FORMAT_2: dict[str, Any] = {
    "robust-map": _robust_map_2,
    "sector-memory": _sector_memory,
}
