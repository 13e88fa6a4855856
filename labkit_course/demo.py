"""Both jobs, with no browser."""

from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from labkit import datasets, plots
from labkit.experiments import attempt_route, scores, sight, sight_all, simulated_scene
from labkit.panorama import turn
from labkit.place.topology import Topology
from labkit.worlds import arena, hallway
from labkit_course.tour import write_tour


def demo(folder: Path) -> Iterator[str]:
    """Write following.png, localization.png and tour.gif, and yield a summary."""
    folder.mkdir(parents=True, exist_ok=True)
    world = arena()
    runs = [attempt_route(world, corridor_m=0.2, left_m=m).run for m in (-0.2, -0.1, 0, 0.1, 0.2)]
    figure = Figure((10, 3.3), layout="constrained")
    ax = figure.subplot_mosaic("ab;ac", width_ratios=[1.1, 1])
    plots.world(world, world.routes["main"], ax["a"]).set_title(
        "Following a route from five starts"
    )
    for run in runs:
        plots.run(run, ax["a"])
    plots.panorama(runs[0].views[0], ax["b"]).set_title("The view at one start, and its scan")
    plots.scan(runs[0].scans[0], ax["c"])
    figure.savefig(folder / "following.png")
    yield f"Following: {sum(run.arrived for run in runs)} of {len(runs)} starts arrive."

    scene = simulated_scene(hallway())
    seen, graph = sight(scene, query=20, occlusion=0.5, centre_deg=70), Topology.of(scene.stored)
    figure = Figure((10, 3.3), layout="constrained")
    ax = figure.subplot_mosaic("ab;ac", width_ratios=[1, 1.3])
    plots.topology(graph, ax["a"]).set_title("Finding the place")
    plots.belief(seen.belief, graph, scene.queries.poses[seen.query, :2], ax["a"])
    plots.panorama(seen.view, ax["b"]).set_title("The query, hatched where it seems hidden")
    plots.occluded(seen.belief.occluded, ax["b"])
    match = turn(scene.stored.panoramas[seen.belief.place], seen.belief.rotation_deg)
    plots.panorama(match, ax["c"]).set_title("The stored view answered, turned to match")
    figure.savefig(folder / "localization.png")
    right = scores(sight_all(scene, occlusion=0.5))["right"]
    yield f"Localization: {right:.0%} of half-hidden views are placed within 0.5 m."

    real = datasets.available("seville")
    write_tour(folder / "tour.gif", real)
    where = "an ant's route in Seville" if real else "the arena's route"
    yield f"Animation: {where} with half the view hidden, and a robot sent to a place."
    yield f"The figures are in {folder}."
