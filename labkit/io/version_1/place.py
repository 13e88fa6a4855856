"""Maps in format 1, with the constants that labkit 0.1 kept in its code."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from labkit.belief import Reason
from labkit.geometry import Floats, Ints
from labkit.panorama import is_blank
from labkit.place.cells import Cells
from labkit.place.eigenspace import Eigenspace
from labkit.place.likeness import CellMemory
from labkit.place.matcher import Matcher
from labkit.place.occlusion_chain import CLEAR, OcclusionChain
from labkit.place.robust_map import RobustMap
from labkit.place.sector_map import SectorMap, Sectors
from labkit.place.topology import Topology
from labkit.place.verdict import Match
from labkit.place.whole_map import GlobalMap, PixelMap
from labkit.tags import saved_as

_SOFTNESS = 0.05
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


def _topology(poses: Floats, modules: Ints, edges: Ints) -> Topology:
    stations = np.arange(len(modules))
    return Topology(poses, modules, edges, stations, tolerance_m=0.5, tolerance_stations=0)


def _sector_map(
    topology: Topology,
    rows: int,
    spaces: tuple[Eigenspace, ...],
    points: Floats,
    variance: float,
    sectors: int,
) -> SectorMap:
    layout = Sectors(rows, columns=180, width=10, step=5)
    return SectorMap(topology, layout, spaces, points, variance, sectors)


def _module(space: Eigenspace, table: Floats) -> tuple[Eigenspace, Floats]:
    return space, table


def _robust_map(
    topology: Topology,
    modules: tuple[tuple[Eigenspace, Floats], ...],
    contrast: float,
    spread: float,
    own_evidence: float,
    chance_evidence: float,
) -> RobustMap:
    """Each module's table is (bands, dimensions + 2, its places × columns)."""
    spaces, tables = zip(*modules, strict=True)
    bands, length, _ = tables[0].shape
    columns = np.empty((len(topology), bands, length, _COLUMNS), dtype=np.float32)
    for places, table in zip(topology.members(), tables, strict=True):
        columns[places] = np.moveaxis(table.reshape(bands, length, len(places), _COLUMNS), 2, 0)
    stride = 1 + 10 * (len(topology) // 25)

    cells = Cells(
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
    memory = CellMemory(
        spaces,
        topology.modules,
        columns,
        samples=tuple(table[..., ::stride].copy() for table in tables),
        scale=_SCALE * spread,
        floor=(1 + _STRANGE / _SCALE) ** -4,
        repetition=0.0,
        most_repeated=0.0,
        featureless_mismatch=1.5,
    )
    chain = OcclusionChain(prior=(0.4, 0.4, 0.2), switch=0.15, slip=0.05, band_shows=0.6)
    return RobustMap(
        topology,
        Matcher(cells, memory, chain, shortlist=None),
        EvidenceThresholds(own_evidence, chance_evidence),
        tilt_search=None,
        pull=0.25,
        least_evidence=5.0,
    )


MIGRATIONS: dict[str, Callable[..., object]] = {
    "RobustMap": _robust_map,
    "SectorMap": _sector_map,
    "GlobalMap": partial(GlobalMap, step_deg=6.0, softness=_SOFTNESS),
    "PixelMap": partial(PixelMap, softness=_SOFTNESS),
    "Topology": _topology,
    "Eigenspace": Eigenspace,
    "Module": _module,
}
