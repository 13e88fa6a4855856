"""Three describers in the same matcher: python benchmarks/learned_descriptor.py

It needs `pip install torch transformers`, on which labkit does not depend, and downloads
DINOv2-small.
"""

from functools import partial

import numpy as np
import pandas as pd
import torch
from common import main, typical_ms
from torch.nn.functional import interpolate
from transformers import AutoModel

import labkit as lk
from labkit.sight.describing import SHAPE
from labkit_course.results.table import Table

QUERIES = 40  # from each scene
PATCHES, PATCH_PIXELS = (8, 40), 14  # a patch for each band and each sector
MEAN, DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]

# Later layers mix in the whole view, so that their patches change with a turn or an occluder. The
# third did best among 24 choices of layer, centring and whitening, on two scenes of the tuning set.
network = AutoModel.from_pretrained("facebook/dinov2-small", num_hidden_layers=3).eval()


@torch.no_grad()
def patch_features(view):
    """DINOv2's features of a small view, with a vector for each band and each column."""
    size = [PATCH_PIXELS * count for count in PATCHES]
    grey = interpolate(torch.from_numpy(view)[None, None], size, mode="bicubic")
    tokens = network((grey - MEAN) / DEVIATION, output_hidden_states=True).hidden_states[-1]
    patches = tokens[:, 1:].unflatten(1, PATCHES)
    cells = interpolate(patches.permute(0, 3, 1, 2), (PATCHES[0], SHAPE[1]), mode="bilinear")
    return cells[0].permute(1, 2, 0).numpy()


def dino_for(recording):
    """A feature also tells where its patch lies. So the mean at each position is taken out."""
    sample = recording.panoramas[:: len(recording) // 20 + 1]
    turned = [lk.panorama.turn(view, 137 * k) for k, view in enumerate(sample)]
    usual = np.mean([patch_features(lk.panorama.resize(view, SHAPE)) for view in turned], axis=0)

    def describe(view):
        cells = patch_features(view) - usual
        return cells / np.linalg.norm(cells, axis=2, keepdims=True)

    return describe


def cases():
    """Each has a name, a scene, and the share of each query that is hidden."""
    evening = partial(lk.experiments.route_scene, daylight="evening")
    yield "Seville, evening", evening("seville", "Ant1_Route2", spacing_m=0.1), 0.0
    yield "Meadow, evening", evening("meadow 0", "main", spacing_m=0.1), 0.0
    yield "Courtyard, evening", evening("courtyard", "main", spacing_m=0.25), 0.0
    for name in "campus D", "campus 9", "woodland":
        for occlusion in 0.0, 0.8:
            yield f"{name}, {occlusion:.0%} hidden", lk.experiments.named_scene(name), occlusion


def tables():
    rows = {}
    for name, scene, occlusion in cases():
        describers = {
            "The learnt eye": lk.sight.load_eye(),
            "Plain edges": lk.sight.plain_edges,
            "DINOv2 patches": dino_for(scene.stored),
        }
        build = partial(lk.build_map, scene.stored, tolerance_m=scene.tolerance_m)
        maps = {label: build(describe=each) for label, each in describers.items()}
        maps["Pixels"] = build("pixels")

        on_map = [
            query for query in scene.matches or range(len(scene.queries)) if scene.on_map(query)
        ]
        queries = np.random.default_rng(0).permutation(on_map)[:QUERIES].tolist()
        trial = partial(lk.experiments.place_trial, scene, occlusion=occlusion, order=queries)
        scores = {label: trial(atlas) for label, atlas in maps.items()}
        rows[name] = {label: each["right"] for label, each in scores.items()}
        rows[name]["Chance"] = scores["Pixels"]["chance"]

    view = lk.panorama.resize(scene.queries.panoramas[0], SHAPE)
    times_ms = {label: typical_ms(partial(each, view)) for label, each in describers.items()}
    rows["Describing a view, ms"] = times_ms
    yield Table("Does the learnt eye beat other describers?", pd.DataFrame(rows).T, corner="Right")


if __name__ == "__main__":
    main(tables())
