"""Views of generated worlds for an eye to learn from: one spot, seen three times.

Each time the sun, the clouds and the lamps are others, and the camera has stepped and leant a
little.
"""

from dataclasses import replace

import joblib
import numpy as np

import labkit as lk
from labkit.sight.describing import SHAPE

SEEDS = range(1000, 1540)  # one for each world
SPOTS, LOOKS = 32, 3


def jumble(seed):
    """Clumps of panels, from leaves to walls. They have the many kinds of edge of a real scene."""
    rng = np.random.default_rng([seed, 7])
    size = np.exp(rng.uniform(np.log(0.008), np.log(0.08)))  # as a share of a panel's distance
    count, clumps = min(round(2.5 / size**2) + 200, 9000), rng.integers(15, 100)
    away_m = np.exp(rng.uniform(np.log(3), np.log(20), (clumps, 1)))
    rises = rng.uniform(0, rng.uniform(0.4, 1.3), clumps) ** 1.5
    middles = np.c_[lk.geometry.unit_vectors(rng.uniform(0, 360, clumps)), rises]
    clump = rng.integers(clumps, size=count)
    centres_m = away_m[clump] * rng.normal(middles[clump], rng.uniform(0.05, 0.2))

    across, up = (
        size * away_m[clump] * rng.lognormal(0, 0.5, (count, 1)) * rng.normal(size=(2, count, 3))
    )
    upright = rng.random(count) < rng.random()
    across[upright, 2], up[upright, :2] = 0, 0
    halves = [np.stack([across - up, up - across, side * (across + up)], 1) for side in (1, -1)]
    triangles = np.vstack([centres_m[:, None] + half for half in halves])
    greys = rng.uniform(0.15, rng.uniform(0.25, 1), count)
    area, places_m = lk.geometry.Rectangle(-2, -2, 2, 2), rng.uniform(-1.5, 1.5, (SPOTS, 2))
    panels = lk.worlds.Mesh(triangles, np.tile(greys, 2))
    return lk.worlds.World("jumble", {}, area, panels, places=places_m, eye_height_m=1.0)


def thicket(seed):
    """Two meadows in one, whose places lie anywhere: also deep in the grass."""
    first, second = lk.worlds.meadow(seed), lk.worlds.meadow(seed + len(SEEDS))
    objects = first.objects | {f"other {name}": mesh for name, mesh in second.objects.items()}
    places_m = np.random.default_rng(seed).uniform(1, 9, (SPOTS, 2))
    return replace(first, objects=objects, routes={}, places=places_m)


# Each kind of world, the size of a step in it in metres, and how often it has daylight, and a lamp.
KINDS = [
    (lk.worlds.meadow, 0.025, 0.85, 0.0),
    (thicket, 0.04, 0.9, 0.0),
    (lk.worlds.wood, 0.12, 0.85, 0.1),
    (lk.worlds.yard, 0.14, 0.85, 0.1),
    (lk.worlds.rooms, 0.08, 0.85, 0.7),
    (lk.worlds.hallway, 0.12, 0.5, 0.7),
    (lk.worlds.arena, 0.03, 0.5, 0.1),
    (jumble, 0.2, 0.85, 0.1),
    (jumble, 0.3, 0.5, 0.0),
]


def random_daylight(rng):
    """Any sun, or one time in four an overcast sky. Its clouds are not the benchmark's."""
    sun_deg = None if rng.random() < 0.25 else rng.uniform(-180, 180)
    return lk.worlds.Daylight(sun_deg, rng.uniform(8, 75), int(rng.integers(200, 10_000)))


def views_of_world(seed):
    """Small views in 8 bits: (spots, looks, rows, columns)."""
    rng = np.random.default_rng(seed)
    make, step_m, lit_share, lamp_share = KINDS[seed % len(KINDS)]
    world, lit = make(seed), rng.random() < lit_share
    on_the_ground = make in (lk.worlds.meadow, thicket)
    span_deg = rng.uniform(35, 65), -rng.uniform(10, 25 if on_the_ground else 50)
    height_m = np.exp(rng.uniform(-4.6, -1.9)) if on_the_ground else world.eye_height_m
    world = replace(world, shape=(64, 240), elevation_deg=span_deg, eye_height_m=height_m)

    # Every spot is seen under the same few skies. So a sky may match where the place does not, and
    # never matches where the place does: clouds and shadows mislead an eye that heeds them.
    skies = [random_daylight(rng) for _ in range(LOOKS)]

    def look(spot, reach_m, sky):
        lamp_m = *rng.normal(spot.xy_m, 1.2), rng.uniform(1.2, 2.3)
        daylight = replace(sky, lamps_m=[lamp_m] if rng.random() < lamp_share else [])
        pose = spot.moved(*rng.normal(0, reach_m, 2)).turned(rng.uniform(-1, 1))
        view = replace(world, daylight=daylight if lit else None).view(pose, *rng.normal(size=2))
        return lk.panorama.resize(view, SHAPE)

    points_m, views = np.vstack([world.places, *world.routes.values()]), []
    while len(views) < SPOTS:
        spot = lk.Pose(*rng.normal(rng.choice(points_m), 3 * step_m), rng.uniform(-180, 180))
        if world.bounds.allows(spot.xy_m):
            reach_m = step_m * rng.random()
            views.append([look(spot, reach_m, sky) for sky in skies])
    return np.rint(255 * np.array(views)).astype(np.uint8)


def generated_views():
    """The views of every world: (worlds, spots, looks, rows, columns)."""
    return np.array(joblib.Parallel(n_jobs=-1)(map(joblib.delayed(views_of_world), SEEDS)))
