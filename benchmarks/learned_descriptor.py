"""DINOv2-small's class token as a baseline on the campus: python benchmarks/learned_descriptor.py

It needs `pip install torch transformers`, on which labkit does not depend, and downloads the model.
"""

import pandas as pd
import torch
from common import main
from transformers import AutoModel

import labkit as lk
from labkit_course.results.table import Table

SHAPE = (84, 336)  # about the drives' own size, in whole patches of 14 pixels
MEAN, DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]

network = AutoModel.from_pretrained("facebook/dinov2-small").eval()


@torch.no_grad()
def class_token(panorama):
    grey = torch.from_numpy(lk.panorama.resize(panorama, SHAPE))
    return network(((grey - MEAN) / DEVIATION)[None]).pooler_output[0].numpy()


def tables():
    figures = pd.DataFrame()
    for name in "campus A", "campus 4", "campus D", "campus 9":
        scene = lk.experiments.named_scene(name)
        atlas = lk.build_map(scene.stored, "descriptor", describe=class_token)
        on_map = [query for query in scene.matches if scene.on_map(query)]
        for occlusion in 0.0, 0.5, 0.8:
            scores = lk.experiments.place_trial(scene, atlas, occlusion=occlusion, order=on_map)
            figures.loc[f"{occlusion:.0%} hidden", name] = scores["right"]
        figures.loc["chance", name] = scores["chance"]
    yield Table("Does DINOv2-small find its place?", figures, corner="Right")


if __name__ == "__main__":
    main(tables())
