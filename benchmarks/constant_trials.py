"""The trials of constants.py, on the tuning set: python benchmarks/constant_trials.py NAME

Each prints one figure. For all but the time, the size and the runs astray, more is better.
"""

import math
import sys
from dataclasses import replace
from functools import partial

import numpy as np
from common import typical_ms

import labkit as lk
from labkit.experiments import CONDITIONS, TUNING, named_scene, route_scene, sight_all
from labkit.geometry import Polyline
from labkit.io.models import model_bytes

ROUTES = [f"Ant{ant}_Route1" for ant in range(1, 16)]
OPPOSITE = TUNING["conditions"]["opposite"]


def share(score, answers):
    return lk.experiments.scores([each for some in answers for each in some])[score]


def hidden_places():
    """The share placed rightly, with 90% hidden."""
    scenes = ["campus A", "campus 4", "woodland", "hallway", "hallway", "hallway"]
    return share("right", (sight_all(s, seed=100 + k, occlusion=0.9) for k, s in enumerate(scenes)))


def seville_places(score, world=None, **changes):
    world = world or lk.datasets.seville()
    scenes = (route_scene(world, route, **changes) for route in ROUTES[:4])
    return share(score, map(sight_all, scenes))


def lit_places():
    """The share known, under the opposite sun."""
    world = replace(lk.datasets.seville(), daylight=TUNING["teaching"].daylight)
    return seville_places("known", world, conditions=OPPOSITE)


def dark_places():
    """The share of real views that are known, when they are dark and noisy."""
    scenes = ["campus A", "campus 4", "woodland"]
    return share("known", (sight_all(scene, gain=0.08, noise=0.02) for scene in scenes))


def verdicts():
    """In half-hidden half hallways, the share of answers that are known if and only if right."""
    answers = [sight_all("half hallway", seed=seed, occlusion=0.5) for seed in range(100, 115)]
    return np.mean([each.belief.known == each.right for some in answers for each in some])


def tracked():
    """The share of a tracker's answers that are known if and only if right, with 80% hidden."""
    walks = [lk.experiments.track_walk(s, occlusion=0.8) for s in ("campus A", "half woodland")]
    return np.mean([each.belief.known == each.right for walk in walks for each in walk])


def many_routes():
    rig, routes = lk.SimulatedRig(lk.datasets.seville()), lk.datasets.seville().routes
    return rig.world, lk.build_map([lk.capture_route(rig, routes[name], 0.1) for name in ROUTES])


def large_map():
    """The share placed rightly among the 1,200 views of 15 routes, with 60% hidden."""
    world, atlas = many_routes()
    poses, right = atlas.topology.poses, []
    for k, pose in enumerate(poses[::6]):
        view = world.view(lk.Pose(*pose).moved(0.03, 0.03).turned(k))
        found = poses[atlas.locate(lk.corrupt.occlude(view, 0.6, seed=k)).place]
        right.append(math.dist(found[:2], pose[:2]) < 0.15)
    return np.mean(right)


def query_ms():
    """The time of a query among those views."""
    world, atlas = many_routes()
    return typical_ms(partial(atlas.locate, world.view(lk.Pose(*atlas.topology.poses[40]))), 50)


def scans():
    """The share of single scans, half hidden and 5 cm beside a route, that are sure."""
    world, sure = lk.datasets.seville(), []
    for name in ROUTES[:4]:
        recording = lk.capture_route(lk.SimulatedRig(world), world.routes[name], 0.1)
        model = lk.train(recording)
        for k, pose in enumerate(recording.poses):
            view = lk.corrupt.occlude(world.view(lk.Pose(*pose).moved(0.05, 0.05)), 0.5, seed=k)
            sure.append(lk.scan(model, view).turn_deg is not None)
    return np.mean(sure)


def first_looks():
    """The number of runs in a thousand that take a start among grass for somewhere else."""
    world, astray = lk.datasets.seville(), []
    for name in ROUTES[:10]:
        recording = lk.capture_route(lk.SimulatedRig(world), world.routes[name], 0.1)
        model, start = lk.train(recording), lk.Pose(*recording.poses[0])
        for seed, left_m in enumerate(np.linspace(-0.15, 0.15, 100)):
            view = lk.corrupt.occlude(world.view(start.moved(left_m=left_m)), 0.6, seed=seed)
            astray.append(lk.agents.RouteFollower(model).act(view).evidence.frame > 10)
    return 1000 * np.mean(astray)


def body():
    """With a noisy body in view, the share of pixels that are rightly kept or left out."""
    overlaps, where = [], np.s_[-10:, :]
    for scene in named_scene("hallway", 100), named_scene("campus A"), named_scene("woodland"):
        views = np.array([lk.panorama.resize(view, (32, 120)) for view in scene.stored.panoramas])
        truth = np.zeros((32, 120), dtype=bool)
        for seed, view in enumerate(views):
            view[where], truth[where] = lk.corrupt.collage((32, 120), 3)[where], True
            view[:] = lk.corrupt.add_noise(view, 0.01, seed)
        for some in views, views[:3]:  # three views are too few to tell, and should lose nothing
            found = np.isnan(lk.sight.without_the_unchanging(some)[0])
            overlaps.append(np.mean(found == (truth & (len(some) > 3))))
    return np.mean(overlaps)


def stops(conditions, method="sector-memory", teaching=None):
    """The share of runs that stop at the goal."""
    worlds = [("seville", ROUTES)]
    result = lk.experiments.benchmark([method], worlds, conditions, teaching=teaching, floors=False)
    return result.runs["stopped"].mean()


def without_poses(recording):
    return lk.train(lk.Recording(recording.panoramas))


def arena_runs(capture):
    """The share of ten arenas in which a route, as `capture` teaches it, is followed to its end."""
    stopped = []
    for seed in range(100, 110):
        world = replace(lk.worlds.arena(seed), margin_m=None)
        rig, path = lk.SimulatedRig(world), Polyline(world.routes["main"])
        agent = lk.agents.RouteFollower(lk.train(capture(rig, path)), step_m=0.1)
        start = path.pose_at(0).moved(left_m=0.1)
        run = lk.navigate(rig, agent, start, 100, motor_noise_deg=5, seed=seed)
        stopped.append(
            run.ended == "arrived" and math.dist(run.path_m[-1], path.points_m[-1]) < 0.2
        )
    return np.mean(stopped)


def middle_lane():
    """Of corridors that are taught without poses, the share of kept views that lie on the route."""
    rig, on_route = lk.SimulatedRig(lk.datasets.seville()), []
    for name in ROUTES[:8]:
        path = Polyline(rig.world.routes[name])
        recording = lk.capture_route(rig, path.points_m, 0.1, 0.2)
        kept = recording.poses[without_poses(recording).layout.frames]
        on_route += [path.nearest(pose[:2])[0] < 0.05 for pose in kept]
    return np.mean(on_route)


def stop_and_go(rig, path):
    along_m = np.cumsum(np.resize([0] * 8 + [0.01] * 8 + [0.07] * 4 + [0.15] * 3, 120))
    views = [rig.world.view(path.pose_at(min(each, path.length_m))) for each in along_m]
    return lk.Recording([lk.corrupt.add_noise(view, 0.02, k) for k, view in enumerate(views)])


def wrong_poses(rig, path):
    recording = lk.capture_route(rig, path.points_m, 0.1)
    return replace(recording, poses=np.add(recording.poses, (0, 0, 90)))


def route_kb():
    """The size of a route of 8 m, in kB."""
    rig = lk.SimulatedRig(lk.datasets.seville())
    return model_bytes(lk.train(lk.capture_route(rig, rig.world.routes[ROUTES[0]], 0.1))) / 1e3


FAULTS = [lk.Conditions(slip=0.3), lk.Conditions(scale_error=-0.2)]
HARSH = [CONDITIONS["smudge"], CONDITIONS["all"], lk.Conditions(occlusion=0.6)]
TRIALS = {
    "hidden places": hidden_places,
    "lit places": lit_places,
    "leaning places": partial(seville_places, "known", pitch_deg=12, roll_deg=-9),
    "dark places": dark_places,
    "sure places": partial(seville_places, "right when known", occlusion=0.9),
    "verdicts": verdicts,
    "tracked places": tracked,
    "large map": large_map,
    "scans": scans,
    "first looks, astray": first_looks,
    "body": body,
    "lit runs": partial(stops, [OPPOSITE], teaching=TUNING["teaching"]),
    "harsh runs": partial(stops, HARSH),
    "bad wheels": partial(stops, FAULTS),
    "askew": partial(stops, [lk.Conditions(askew_deg=deg) for deg in (-20, 20)]),
    "no poses": partial(stops, [CONDITIONS["hidden"], CONDITIONS["all"]], without_poses),
    "middle lane": middle_lane,
    "stop and go": partial(arena_runs, stop_and_go),
    "wrong poses": partial(arena_runs, wrong_poses),
    "a route, kB": route_kb,
    "a query, ms": query_ms,
}

if __name__ == "__main__":
    print(TRIALS[sys.argv[1]]())
