"""Fit the probability that a view is from where it matches: python training/fit_confidence.py

It maps parts of generated worlds, and puts queries to them: from on the map, off it, and another
world, in any light and under any cover. It writes `labkit/sight/confidence.npz`, in about 13
minutes on two cores. Run it again whenever the eye or the matcher changes. It needs torch.
"""

from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import torch
from pairs import jumble, random_daylight, thicket
from scipy.ndimage import gaussian_filter, map_coordinates
from torch.nn.functional import binary_cross_entropy

import labkit as lk
from labkit.geometry import wrap_deg
from labkit.sight.confidence import WEIGHTS, measures
from labkit.sight.describing import SHAPE, small
from labkit.sight.matching import SHARP, TIE, likelihoods
from labkit.worlds import arena, hallway, meadow, rooms, wood, yard

# Worlds 0 and 1 are for reporting, 100 and 101 for tuning, and those from 1000 up teach the eye.
SEEDS = range(200, 1000)
QUERIES, FOREIGN, OWN = 42, 8, 8  # for each map
OCCLUSIONS = 0, 0, 0, 0, 0.3, 0.5, 0.5, 0.5, 0.65, 0.8, 0.8, 0.9, 0.9, 1
OCCLUDERS = *["block"] * 5, "four blocks", "band", "figures"
SHORTLISTS = 12, 64, 64  # a follower's, and a map's
NETWORKS, UNITS, DECAY = 4, 32, 4e-5
PRIOR = 1.25  # times the odds: in use, queries are on the map more often than these are


def overgrown(seed):
    """A meadow whose routes lead through the tussocks of another."""
    return replace(thicket(seed), routes=meadow(seed).routes)


KINDS = *[hallway] * 3, *[meadow, overgrown, wood, jumble] * 2, yard, rooms, arena


def random_scene(kind, seed, lit, rng):
    """A grid or a route in one world, with a query near each place."""
    world = kind(seed)
    world = replace(world, daylight=random_daylight(rng) if lit else None, shape=(64, 240))
    if kind in (hallway, jumble) or (kind in (wood, rooms) and rng.random() < 0.5):
        nearest = np.sort(np.argsort(np.hypot(*(world.places - world.places[0]).T))[:60])
        return lk.experiments.simulated_scene(world, seed, places=world.places[nearest])
    spacing_m = (0.1 if kind in (meadow, overgrown, arena) else 0.25) * rng.uniform(0.4, 1.5)
    scene = lk.experiments.route_scene(world, "main", seed, spacing_m=spacing_m)
    return replace(scene, tolerance_m=spacing_m * rng.uniform(1.01, 3))


def some_on_the_spot(scene, rng):
    """One query in six is moved to just beside a stored view, as if the scenery were far off."""
    poses, places_m = scene.queries.poses.copy(), scene.stored.poses[:, :2]
    for pose in poses[::6]:
        place_m = places_m[np.hypot(*(places_m - pose[:2]).T).argmin()]
        pose[:2] = place_m + rng.uniform(0, 0.3) * (pose[:2] - place_m)
    return replace(scene, queries=replace(scene.queries, poses=poses))


def mapped_in_part(scene, is_sparse, rng):
    """Often only one end is mapped, and now and then only a few places, near or far apart."""
    count, luck = len(scene.stored), rng.random()
    cut = round(count * rng.uniform(0.3, 0.7))
    parts = [slice(cut), slice(cut, count), slice(cut, cut + rng.integers(1, 5)), slice(count)]
    scene = replace(scene, tolerance_m=scene.topology.tolerance_m)
    if is_sparse:
        step = rng.integers(3, max(count // 2, 4))
        return scene.mapping_only(slice(cut % step, count, step))
    return scene.mapping_only(parts[np.searchsorted([0.33, 0.52, 0.63], luck)])


def random_body(rng):
    """A function that puts a robot's own body into a view, or leaves a part of it unseen.

    Most robots have neither.
    """
    kind = rng.choice(["none", "below", "above", "beside"], p=[0.8, 0.1, 0.03, 0.07])
    size = rng.uniform(0.1, 0.45)
    rows, columns = np.indices(SHAPE) / np.reshape(SHAPE, (2, 1, 1))
    masks = {
        "none": rows < 0,
        "below": 1 - rows < size,
        "above": rows < size,
        "beside": columns < size,
    }
    greys = lk.corrupt.collage(SHAPE, rng.integers(1000)) if rng.random() < 0.6 else np.nan
    return lambda view: np.where(masks[kind], greys, lk.panorama.resize(view, SHAPE))


def random_wind(rng):
    """A function that stirs a small view, as wind stirs leaves. Mostly there is no wind.

    Two real views of one spot are never as alike as two rendered ones.
    """
    strength = rng.choice([0, 0, rng.uniform(0.2, 1.2)])

    def stir(view):
        shifts = gaussian_filter(rng.normal(0, 3 * strength, (2, *SHAPE)), (0, 1, 1))
        moved = map_coordinates(view, np.indices(SHAPE) + shifts, order=1, mode="nearest")
        return (moved * rng.lognormal(0, 0.1 * strength, SHAPE)).clip(0, 1)

    return lambda view: stir(lk.panorama.resize(view, SHAPE))


def map_and_queries(seed, rng):
    """A map, and queries for it: each is a view, its pose, the right places, and what is hidden."""
    kind = KINDS[seed % len(KINDS)]
    lit = rng.random() < {hallway: 0.25, arena: 0.25, overgrown: 0.5}.get(kind, 0.8)
    whole_scene = some_on_the_spot(random_scene(kind, seed, lit, rng), rng)
    scene = mapped_in_part(whole_scene, is_sparse=seed % 9 == 0, rng=rng)
    other_world = replace(kind(seed + 10_000), daylight=scene.world.daylight)
    with_body, in_wind = random_body(rng), random_wind(rng)
    views = [with_body(in_wind(view)) for view in scene.stored.panoramas]
    atlas = lk.build_map(replace(scene.stored, panoramas=views), tolerance_m=scene.tolerance_m)

    # A tiny map would get hardly any queries of its own, so it is given more.
    on_map = [query for query in range(len(scene.queries)) if scene.on_map(query)]
    chosen, queries = rng.integers(len(scene.queries), size=QUERIES + FOREIGN), []
    if 0 < len(on_map) < len(scene.queries) / 4:
        chosen[::2] = rng.choice(on_map, len(chosen[::2]))
    for number, query in enumerate(chosen):
        conditions = lk.Conditions(
            daylight=random_daylight(rng) if lit and rng.random() < 0.6 else None,
            occlusion=rng.choice(OCCLUSIONS),
            occluder=rng.choice(OCCLUDERS),
            noise=rng.choice([0, 0.03]),
            wobble_deg=rng.choice([0, 0, 1, 4]),
        )
        # A mirror image is foreign too, and is made of the very things of this world.
        is_foreign = number >= QUERIES
        is_mirrored = is_foreign and number % 2 == 1
        world = other_world if is_foreign and not is_mirrored else scene.world
        rig = lk.ChangedRig(lk.SimulatedRig(world), conditions, rng)
        pose = lk.Pose(*scene.queries.poses[query])
        rig.move_to(pose)
        view = with_body(in_wind(rig.grab()[:, :: -1 if is_mirrored else 1]))
        queries.append(
            (view, pose, scene.right_places(query) & (not is_foreign), rig.hidden.mean())
        )

    # People also ask a map about its own views.
    for place in rng.integers(len(views), size=OWN):
        hidden, turn_deg = rng.choice([0, 0, 0.3, 0.6]), rng.choice([0, rng.uniform(-180, 180)])
        turned = with_body(in_wind(lk.panorama.turn(scene.stored.panoramas[place], turn_deg)))
        view = lk.corrupt.occlude(turned, hidden, seed=int(rng.integers(1000)))
        pose = lk.Pose(*scene.stored.poses[place]).turned(turn_deg)
        queries.append((view, pose, atlas.topology.near(place), hidden))
    return atlas, queries


def examples(seed):
    """The measures of each query's best match on one map, and what the truth was."""
    rng = np.random.default_rng(seed)
    atlas, queries = map_and_queries(seed, rng)
    store, topology, rows = atlas.store, atlas.topology, []
    for view, pose, right_places, hidden in queries:
        everywhere = store.search(small(view), rng.choice(SHORTLISTS), topology.stations)
        # A follower compares a view only with a few that it expects, rightly or not, and a far one.
        nearest = np.hypot(*(topology.poses[:, :2] - pose.xy_m).T).argmin()
        expected = nearest if rng.random() < 0.6 else rng.integers(len(topology))
        few = np.unique((expected + np.arange(-1, 2)).clip(0, len(topology) - 1))
        nearby = store.compare(everywhere.seen, everywhere.tilt, store.with_a_far_one(few))
        for search, rank in (everywhere, None), (nearby, nearby.by_view[:-1].argmax()):
            match = search.match(rank)
            near = topology.near(search.views[match.rank])[search.views]
            near[:-1] |= search is nearby
            weights = likelihoods(search.by_view, SHARP) * topology.uniform()[search.views]

            # Each stored view's best guess is right if both its place and its heading are.
            turns_deg = search.by_turn.argmax(axis=1) * 360 / SHAPE[1]
            errors_deg = wrap_deg(topology.poses[search.views, 2] + turns_deg - pose.heading_deg)
            right = right_places[search.views] & (np.abs(errors_deg) < 30)
            ties = search.by_view >= TIE * match.fit.evidence
            truth = {
                "right": right[match.rank],
                "right or tied": right[ties].any() if search is everywhere else right[match.rank],
                "covered": hidden > 0.4,
                "share": weights[near].sum() / weights.sum() if search is everywhere else 1,
            }
            rows.append(truth | measures(search, match, ~near))
    return rows


def fit_one(table, seed):
    """One network's weights, by maximum likelihood.

    A view is from `here` if its true pose fits best, or about as well. The place that is named is
    then right with the probability `share`.
    """
    numbers = torch.tensor(table.to_numpy(dtype=np.float32))
    (right, right_or_tied, covered, share), inputs = numbers[:, :4].T, numbers[:, 4:]
    means, spreads = inputs.mean(dim=0), inputs.std(dim=0) + 1e-6
    standard = (inputs - means) / spreads
    torch.manual_seed(seed)
    first, second = torch.nn.Linear(len(means), UNITS), torch.nn.Linear(UNITS, 2)
    parameters = [*first.parameters(), *second.parameters()]
    optimiser = torch.optim.LBFGS(parameters, max_iter=1000, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        here, covers = second(first(standard).tanh()).sigmoid().T
        total = binary_cross_entropy(here * share.clip(max=1), right)
        total += binary_cross_entropy(here, right_or_tied)
        total += binary_cross_entropy(covers, covered) / 4  # it matters less
        total += DECAY * (first.weight.square().sum() + second.weight.square().sum())
        total.backward()
        return total

    optimiser.step(loss)
    weights = {
        "first": (first.weight / spreads).T,
        "first_biases": first.bias - first.weight @ (means / spreads),
        "second": second.weight.T,
        "second_biases": second.bias + torch.tensor([PRIOR, 1]).log(),
    }
    return {name: each.detach().numpy() for name, each in weights.items()}


def fit(table):
    """The mean of a few networks, as one wide one. It is steadier on scenes unlike these."""
    parts = [fit_one(table, seed) for seed in range(NETWORKS)]
    return {
        "first": np.hstack([part["first"] for part in parts]),
        "first_biases": np.hstack([part["first_biases"] for part in parts]),
        "second": np.vstack([part["second"] for part in parts]) / NETWORKS,
        "second_biases": np.mean([part["second_biases"] for part in parts], axis=0),
    }


if __name__ == "__main__":
    maps = joblib.Parallel(n_jobs=-1)(map(joblib.delayed(examples), SEEDS))
    np.savez(WEIGHTS, **fit(pd.DataFrame([row for rows in maps for row in rows])))
