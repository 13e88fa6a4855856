"""The lab at work, with no browser: two figures, and the animation of the README."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

import labkit as lk

_FRAMES = 16  # of each half of the animation. More would take the file past a megabyte.
_FRAME_MS = 220
_PAUSE_FRAMES = 5  # at the end of each half
_CAPTION_PX, _FONT_PX = 40, 18


def demo(*, out: Path) -> None:
    """Write following.png, localization.png and tour.gif, and print what each shows.

    Parameters
    ----------
    out
        The folder for them.
    """
    out.mkdir(parents=True, exist_ok=True)
    _following().savefig(out / "following.png")
    _localization().savefig(out / "localization.png")
    first, *rest = _tour()
    first.save(out / "tour.gif", save_all=True, append_images=rest, duration=_FRAME_MS, loop=0)
    print(f"The figures are in {out}.")


def _following() -> Figure:
    world, starts_m = lk.worlds.arena(), (-0.2, -0.1, 0, 0.1, 0.2)
    runs = [lk.experiments.attempt_route(world, corridor_m=0.2, left_m=m).run for m in starts_m]
    print(f"Following: {sum(run.arrived for run in runs)} of {len(runs)} starts arrive.")

    figure = Figure((10, 3.3), layout="constrained")
    ax = figure.subplot_mosaic("ab;ac", width_ratios=[1.1, 1])
    lk.plots.world(world, world.routes["main"], ax["a"])
    for run in runs:
        lk.plots.run(run, ax["a"])
    ax["a"].set_title("Following a route from five starts")
    lk.plots.panorama(runs[0].views[0], ax["b"]).set_title("The view at one start, and its scan")
    lk.plots.scan(runs[0].scans[0], ax["c"])
    return figure


def _localization() -> Figure:
    scene = lk.experiments.simulated_scene(lk.worlds.hallway())
    right = lk.experiments.scores(lk.experiments.sight_all(scene, occlusion=0.5))["right"]
    print(f"Localization: {right:.0%} of half-hidden views are placed within 0.5 m.")

    seen = lk.experiments.sight(scene, query=20, occlusion=0.5, centre_deg=70)
    graph = lk.build_map(scene.stored, "pixels").topology  # every method's map has the same one
    match = lk.panorama.turn(scene.stored.panoramas[seen.belief.place], seen.belief.rotation_deg)
    figure = Figure((10, 3.3), layout="constrained")
    ax = figure.subplot_mosaic("ab;ac", width_ratios=[1, 1.3])
    lk.plots.topology(graph, ax["a"]).set_title("Finding the place")
    lk.plots.belief(seen.belief, graph, scene.queries.poses[seen.query, :2], ax["a"])
    lk.plots.panorama(seen.view, ax["b"]).set_title("The query, hatched where it seems hidden")
    lk.plots.occluded(seen.belief.occluded, ax["b"])
    lk.plots.panorama(match, ax["c"]).set_title("The stored view answered, turned to match")
    return figure


def _tour() -> list[Image.Image]:
    """A route followed half blind, and then a robot sent to a place."""
    if lk.datasets.available("seville"):
        world, route, spacing_m, whose = lk.datasets.seville(), "Ant1_Route1", 0.1, "a real ant's"
    else:
        world, route, spacing_m, whose = lk.worlds.arena(), "main", 0.05, "a"
    print(f"Animation: {whose} route with half the view hidden, and a robot sent to a place.")
    following = lk.widgets.following_workbench(world, route, spacing_m=spacing_m, occlusion=0.5)
    going = lk.widgets.go_to_panel(lk.worlds.hallway())
    half_blind = f"Following {whose} route by sight, with half of each view hidden"
    sent = "Sent to a place: it finds where it is, plans, and homes from view to view"
    return _film(following, 100, half_blind) + _film(going, 1, sent)


def _film(panel: lk.widgets.Panel, last_moment: float, caption: str) -> list[Image.Image]:
    """A panel's run from its start to its end, under a caption. The panel is then closed."""
    font = ImageFont.truetype(str(findfont("DejaVu Sans")), _FONT_PX)
    frames = []
    for moment in np.linspace(0, last_moment, _FRAMES):
        picture = panel.picture(moment=moment)
        page = Image.new("RGB", (picture.width, _CAPTION_PX + picture.height), "white")
        page.paste(picture, (0, _CAPTION_PX))
        ImageDraw.Draw(page).text((page.width / 2, _CAPTION_PX / 2), caption, "black", font, "mm")
        frames.append(page.quantize(method=Image.Quantize.FASTOCTREE))
    panel.close()
    return frames + frames[-1:] * _PAUSE_FRAMES
