"""The three experiments of Paletta, Frintrop and Hertzberg, as trials for `sweep`.

As in the paper, the queries are the stored views themselves, and only the very place is right.
"""

import numpy as np

from labkit.corrupt import add_noise
from labkit.experiments.place_scores import named_scene
from labkit.experiments.scenes import Scene
from labkit.experiments.sightings import map_of, sight, sight_all
from labkit.geometry import wrap_deg
from labkit.place.sector_map import SectorMap


def occlusion_trial(
    method: str, occlusion: float, scene: str | Scene = "hallway", seed: int = 0
) -> dict[str, float]:
    """Experiment 1: stored views covered by pictures."""
    seen = sight_all(
        _against_itself(scene, seed), method, seed, occlusion=occlusion, rotation_deg=0
    )
    return {"right": float(np.mean([each.belief.place == each.query for each in seen]))}


def noise_trial(
    sectors: int, ratio: float, scene: str | Scene = "hallway", seed: int = 0
) -> dict[str, float]:
    """Experiment 2: Gaussian noise of `ratio` times the learned variance."""
    stored, rng = named_scene(scene, seed).stored, np.random.default_rng(seed)
    atlas = map_of(stored, "paper")
    assert isinstance(atlas, SectorMap)
    noisy = (add_noise(view, atlas.pixel_noise(view, ratio), rng) for view in stored.panoramas)
    places = [atlas.fusing(sectors).locate(view).place for view in noisy]
    return {"right": float(np.mean(places == np.arange(len(stored))))}


def rotation_trial(
    occlusion: float, method: str = "paper", scene: str | Scene = "hallway", seed: int = 0
) -> dict[str, float]:
    """Experiment 3: the share of random turns recovered to within a sector's step, 10°."""
    itself, rng, errors_deg = _against_itself(scene, seed), np.random.default_rng(seed), []
    for query, turn_deg in enumerate(rng.uniform(-180, 180, len(itself.stored))):
        cover = int(rng.integers(2**31))
        seen = sight(itself, method, query, occlusion=occlusion, rotation_deg=turn_deg, seed=cover)
        errors_deg.append(abs(wrap_deg(seen.belief.rotation_deg - turn_deg)))
    return {"recovered": float(np.mean(np.array(errors_deg) <= 10))}


def _against_itself(scene: str | Scene, seed: int) -> Scene:
    stored = named_scene(scene, seed).stored
    return Scene(stored, stored)
