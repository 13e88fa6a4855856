"""Reading models in format 1, which named classes and left their constants in the code.

Each migration takes the fields of one such class, adds the constants that labkit 0.1 used, and
builds today's part from them. The numbers here stay as they are when a method is retuned. Parts are
named by their tags, which belong to the file format, so the classes themselves are free to move.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

# Importing the methods is what makes their tags known.
import labkit.place.mapping
import labkit.route.training  # noqa: F401
from labkit.belief import Reason
from labkit.geometry import Floats, Ints
from labkit.panorama import is_blank
from labkit.place.occlusion_chain import CLEAR
from labkit.place.topology import Topology
from labkit.place.verdict import Match
from labkit.tags import CLASS_OF_TAG, saved_as

_SCALE, _STRANGE = 0.15, 1.1  # as shares of a map's `spread`
_COLUMNS = 120


@saved_as("evidence-thresholds")
@dataclass(frozen=True)
class EvidenceThresholds:
    """The `Judge` of a robust map in format 1.

    Such a map holds two levels of evidence, and not the views that `verdict.Calibration` is
    measured on. So it goes on deciding by those levels, and its confidence ignores them.
    """

    own_evidence: float
    chance_evidence: float
    good_fit: float = 0.32  # of `own_evidence`: what the clear part must reach, cell for cell
    ample: float = 0.15  # of `own_evidence`: enough in all, whatever the fit
    most_evidence: float = 10.0

    def temperature(self, best_evidence: float) -> float:
        """What to divide the evidence by, so that it levels off at `most_evidence`."""
        return max(best_evidence / self.most_evidence, 1)

    def judge(self, match: Match) -> tuple[float, Reason | None]:
        """The confidence, and why the view is not known."""
        bands, sectors, _ = match.log_ratios.shape
        clear, anyhow = match.states[:, CLEAR], match.states.sum(axis=1)
        in_clear_sectors = (clear * match.log_ratios).sum() / max(clear.sum(), 1.0) * sectors
        in_best_band = (anyhow * match.log_ratios).sum(axis=(1, 2)).max() * bands
        fits_well = max(in_clear_sectors, in_best_band) >= self.good_fit * self.own_evidence
        ample = match.evidence > self.ample * self.own_evidence

        if is_blank(match.image):
            return match.share, "too hidden"
        if match.evidence > self.chance_evidence and (fits_well or ample):
            return match.share, None
        covered = match.featureless.mean() > 1 / 2 or (fits_well and match.evidence > 0)
        return match.share, "too hidden" if covered else "elsewhere"


def _part(tag: str, **fields: Any) -> Any:
    return CLASS_OF_TAG[tag](**fields)


def _topology(poses: Floats, modules: Ints, edges: Ints) -> Topology:
    stations = np.arange(len(modules))
    return Topology(poses, modules, edges, stations, tolerance_m=0.5, tolerance_stations=0)


def _sector_map(rows: int, **fields: Any) -> Any:
    layout = _part("sectors", rows=rows, columns=180, width=10, step=5)
    return _part("sector-map", layout=layout, **fields)


def _robust_map(
    topology: Topology, modules: tuple[Any, ...], contrast: float, spread: float, **levels: float
) -> Any:
    """Each module is an eigenspace and a table of (bands, dimensions + 2, its places × columns)."""
    spaces, tables = zip(*modules, strict=True)
    bands, length, _ = tables[0].shape
    columns = np.empty((len(topology), bands, length, _COLUMNS), dtype=np.float32)
    for places, table in zip(topology.members(), tables, strict=True):
        columns[places] = np.moveaxis(table.reshape(bands, length, len(places), _COLUMNS), 2, 0)
    stride = 1 + 10 * (len(topology) // 25)

    cells = _part(
        "cells",
        rows=24,
        columns=_COLUMNS,
        bands=6,
        width=6,
        step=3,
        blur=0.1,
        relative=False,
        contrast=contrast,
        level_discount=0.0,
        brightness=0.3,
        slope=0.6,
        flat=0.15,
    )
    memory = _part(
        "cell-memory",
        spaces=spaces,
        space_of=topology.modules,
        columns=columns,
        samples=tuple(table[..., ::stride].copy() for table in tables),
        scale=_SCALE * spread,
        floor=(1 + _STRANGE / _SCALE) ** -4,
        repetition=0.0,
        most_repeated=0.0,
        featureless_mismatch=1.5,
    )
    chain = _part("occlusion-chain", prior=(0.4, 0.4, 0.2), switch=0.15, slip=0.05, band_shows=0.6)
    return _part(
        "robust-map",
        topology=topology,
        matcher=_part("matcher", cells=cells, memory=memory, chain=chain, shortlist=None),
        judge=EvidenceThresholds(**levels),
        tilt_search=None,
        pull=0.25,
        least_evidence=5.0,
    )


_BEST_SCORE_WINS = _part("soft-steering", softness=0.0)

# By the name that format 1 gave to each class.
MIGRATIONS: dict[str, Callable[..., object]] = {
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
    "RobustMap": _robust_map,
    "SectorMap": _sector_map,
    "GlobalMap": partial(_part, "global-map", step_deg=6.0, softness=0.05),
    "PixelMap": partial(_part, "pixel-map", softness=0.05),
    "Topology": _topology,
    "Eigenspace": partial(_part, "eigenspace"),
    "Module": lambda space, table: (space, table),
}
