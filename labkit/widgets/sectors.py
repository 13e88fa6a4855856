"""Panels about the published localizer's parts: sectors, and their fusion."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from labkit import plots
from labkit.errors import InputError
from labkit.experiments.place_queries import QueryResult, map_of, sight
from labkit.experiments.scenes import Scene
from labkit.experiments.sites import Place
from labkit.geometry import Floats, wrap_deg
from labkit.panorama import Image, azimuths_deg
from labkit.place.sector_choice import aligned
from labkit.place.sector_map import SectorMap, Sectors, fuse
from labkit.plots.style import BLUE, RED, frame, legend
from labkit.recording import Recording
from labkit.widgets.canvas import Canvas
from labkit.widgets.controls import percent, slider
from labkit.widgets.localization import draw_belief, outline_cover, scene_for, verdict
from labkit.widgets.panel import Panel, add_player

_LAYOUT = Sectors(rows=1)  # only the directions of the paper's sectors are needed here
SECTORS = len(_LAYOUT)
MOST_DIMENSIONS = 40
_LEAST_LOG = -600  # e to this power is still a float


def sector_panel(recording: Recording) -> Panel:
    """Show one sector, what PCA keeps of it, and its place's closed curve in the eigenspace.

    Parameters
    ----------
    recording : Recording
        The places.

    Returns
    -------
    Panel
    """

    def draw(canvas: Canvas, result: Any, settings: Mapping[str, Any]) -> str:
        (sector, rebuilt, curves), place, k = result, settings["place"], settings["sector"]
        plots.panorama(recording.panoramas[place], canvas["view"])
        plots.occluded(_columns_of([k]), canvas["view"])
        for name, image in ("sector", sector), ("rebuilt", rebuilt):
            canvas[name].imshow(image, "gray", vmin=0, vmax=sector.max(), aspect=0.5)
            frame(canvas[name], xticks=[], yticks=[], xlabel=name)
        ax, top = canvas["space"], np.ceil(11 * np.nanmax(np.abs(curves))) / 10
        ax.plot(*curves.reshape(-1, 2).T, ".", color="#bbbbbb", markersize=3, label="its module")
        ax.plot(*curves[place, [*range(SECTORS), 0]].T, ".-", color=BLUE, label="this place")
        ax.plot(*curves[place, k], "o", color=RED, markersize=9, label="this sector")
        frame(ax, xlim=(-top, top), xlabel="first component")
        frame(ax, ylim=(-top, top), ylabel="second component")
        legend(ax)
        left_over = np.linalg.norm(sector - rebuilt)
        return (
            f"{sector.size} pixels become a vector of length {settings['dimensions']}, with an "
            f"error of {left_over:.1%}."
        )

    controls = {
        "place": slider("Place", 0, 0, len(recording) - 1),
        "sector": slider("Sector", 9, 0, SECTORS - 1),
        "dimensions": slider("Dimensions", 10, 1, MOST_DIMENSIONS),
    }
    mosaic = [["view"] * 3, ["sector", "rebuilt", "space"]]
    canvas = Canvas(mosaic, 460, height_ratios=[1, 1.5], width_ratios=[1, 1, 3])
    return Panel(partial(inspect_sector, recording=recording), draw, canvas, controls)


def inspect_sector(
    recording: Recording, place: int, sector: int, dimensions: int
) -> tuple[Image, Image, Floats]:
    """A sector, its likeness from so many dimensions, and the curves of its module's places."""
    atlas = map_of(Scene(recording, recording), "paper", dimensions=MOST_DIMENSIONS)
    module = atlas.topology.modules[place]
    space = replace(atlas.spaces[module], axes=atlas.spaces[module].axes[:dimensions])
    vector = atlas.layout.describe(recording.panoramas[place])[sector]
    rebuilt = space.restore(space.project(vector)).astype(np.float32)

    curves = atlas.points[..., :2].copy()
    curves[atlas.topology.modules != module] = np.nan
    return vector.reshape(atlas.layout.rows, -1), rebuilt.reshape(atlas.layout.rows, -1), curves


def fusion_panel(
    scene: Scene | Place, update: Callable[[Floats, Floats], Floats] | None = None
) -> Panel:
    """Show the published fusion (a reconstruction), one sector at a time from left to right.

    Parameters
    ----------
    scene : str, Scene, Recording, World or Rig
        As for `localization_panel`.
    update : function, optional
        Your own ``update(prior, likelihood)``, on tables (places, directions), in place of
        labkit's.

    Returns
    -------
    Panel
    """
    scene = scene_for(scene)

    def draw(canvas: Canvas, steps: Any, settings: Mapping[str, Any]) -> str:
        (result, beliefs), count = steps, settings["fused"]
        table = beliefs[count - 1]
        belief = scene.topology.belief(table.sum(axis=1), 0.0, result.belief.occluded)
        so_far = replace(result, belief=belief)
        draw_belief(canvas, "map", so_far)
        ax = plots.occluded(_columns_of(range(count)), plots.panorama(result.view, canvas["view"]))
        outline_cover(result.hidden, ax)
        covered = "; outlined: the cover" if result.hidden.any() else ""
        ax.title.set_text(f"Hatched: the sectors fused{covered}")
        turns_deg = -np.arange(table.shape[1]) * 360 / table.shape[1]
        ax = plots.votes(table.T, turns_deg, canvas["table"])
        ax.title.set_text("Belief over place and rotation")

        whose = "your update" if update else "labkit's update"
        text = f"After {count} of {SECTORS} sectors, with {whose}: {verdict(so_far)}."
        return text + _veto(so_far, beliefs[:count])

    controls = {
        "fused": slider("Sectors fused", 1, 1, SECTORS),
        "occlusion": percent("Occlusion (%)", 0),
        "query": slider("Query", len(scene.queries) // 3, 0, len(scene.queries) - 1),
        "rotation_deg": slider("Rotation (° left)", 0, -180, 180, 5),
    }
    compute = partial(fusion_steps, scene=scene, update=update)
    canvas = Canvas(
        [["map", "view"], ["map", "table"]], 380, width_ratios=[1, 1.4], height_ratios=[1, 1.4]
    )
    panel = Panel(compute, draw, canvas, controls, view_only=("fused",))
    add_player(panel, "fused", 400)
    return panel


def fusion_steps(
    scene: Scene,
    update: Callable[[Floats, Floats], Floats] | None = None,
    occlusion: float = 0.0,
    **settings: Any,
) -> tuple[QueryResult, Floats]:
    """The published fusion from left to right: the belief (places, directions) after each sector.

    `update(prior, likelihood)` works on plain probabilities, so likelihoods get a tiny floor. The
    block stands against the right edge, so that the clear sectors are fused first.
    """
    settings.setdefault("centre_deg", -180 + 180 * occlusion)
    result = sight(scene, "paper", occlusion=occlusion, **settings)
    assert isinstance(result.atlas, SectorMap)
    logs = result.atlas.log_likelihoods(result.view)
    if update is None:
        return result, np.exp(fuse(logs, range(len(logs))))

    belief, beliefs = np.full(logs[0].shape, 1 / logs[0].size), []
    for log_likelihood in aligned(logs):
        likelihood = np.exp(np.maximum(log_likelihood - log_likelihood.max(), _LEAST_LOG))
        belief = np.asarray(update(belief.copy(), likelihood))
        if belief.shape != likelihood.shape:
            raise InputError(f"update must return a table of shape {likelihood.shape}.")
        beliefs.append(belief)
    return result, np.array(beliefs)


def _veto(result: QueryResult, beliefs: Floats) -> str:
    """A sentence, if the answer was right until a covered sector overturned it."""
    if result.right or result.right_places is None:
        return ""
    was_right = np.flatnonzero(result.right_places[beliefs.sum(axis=2).argmax(axis=1)])
    if not len(was_right):
        return ""
    overturning = was_right[-1] + 1
    if not result.hidden[:, _columns_of([overturning], result.hidden.shape[1])].any():
        return ""
    return f" It was right until covered sector {overturning + 1} vetoed the true place."


def _columns_of(sectors: Iterable[int], columns: int = 360) -> np.ndarray:
    gaps_deg = wrap_deg(azimuths_deg(columns)[:, None] - _LAYOUT.centres_deg[list(sectors)])
    half_width_deg = 180 * _LAYOUT.width / _LAYOUT.columns
    return np.asarray((np.abs(gaps_deg) < half_width_deg).any(axis=1))
