"""Learn an eye: python training/learn_eye.py

The eye describes two views of one spot. Each sector of the first must then pick out its twin in the
second, from among all the columns of that view and of several others. That is a contrastive loss
(InfoNCE). Likeness is measured just as `labkit.sight.matching` will measure it.

With no arguments it learns from generated worlds, and writes the eye that comes with labkit. Run
`fit_confidence.py` after that. For an eye of your own, give it two recordings, in which views of
the same number are from about the same spot and face the same way:

    python training/learn_eye.py --pairs morning/ evening/ --into my-eye.npz

It needs torch, on which labkit does not depend.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from pairs import generated_views
from scipy.ndimage import gaussian_filter
from torch.nn.functional import interpolate, normalize, pad
from tqdm import trange

import labkit as lk
from labkit.sight.describing import SHAPE, SHIPPED, edges, small

CHANNELS = 2, 16, 32, 32, 17
SIZES = (4, 3), (4, 3), (3, 1), (1, 3)  # of each layer's filters; an even height halves the rows
WORLDS, SPOTS = 3, 4  # in a batch; other spots of the same world are the hard ones to tell apart
STEPS, RATE = 15_000, 0.01
STRIDE = 5  # columns between the sectors that must find their twins
SPARSE = 4  # of the other spots' columns, only one in so many is tried


class Network(torch.nn.Module):
    """The twin in torch of `lk.sight.LearntEye`."""

    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList()
        for channels, (height, width) in zip(pairwise(CHANNELS), SIZES, strict=True):
            stride = 1 if height % 2 else 2
            layer = torch.nn.Conv2d(*channels, (height, width), (stride, 1), ((height - 1) // 2, 0))
            torch.nn.init.kaiming_normal_(layer.weight)
            torch.nn.init.zeros_(layer.bias)
            self.layers.append(layer)
        self.log_sharpness = torch.nn.Parameter(torch.tensor(1.0))  # only the loss uses this

    def forward(self, views):
        """From edges (views, rows, columns, 2) to cells (views, bands, columns, numbers)."""
        reach = sum(width // 2 for _, width in SIZES)
        responses = pad(views, (0, 0, reach, reach, 0, 0), "circular").permute(0, 3, 1, 2)
        for number, layer in enumerate(self.layers):
            responses = layer(responses.relu() if number else responses)
        responses = responses.permute(0, 2, 3, 1)
        return responses[..., :1].sigmoid() * normalize(responses[..., 1:], dim=3)

    def save(self, path):
        """Write the file that `lk.sight.load_eye` reads."""
        arrays = {}
        for number, layer in enumerate(self.layers):
            arrays[f"filters_{number}"] = layer.weight.detach().permute(2, 3, 1, 0).numpy().copy()
            arrays[f"biases_{number}"] = layer.bias.detach().numpy()
        with Path(path).open("wb") as file:
            np.savez(file, **arrays)


def likeness(first, second):
    """Of every sector of `first` to every one of `second`, each (..., bands, sectors, numbers)."""
    return (first @ second.mT).relu().square().sum(dim=-3)


def contrastive_loss(first, second, sharpness):
    """How surprising it is, on average, that a sector's twin is where it truly is."""
    spots, _, columns, _ = first.shape
    sectors, rivals = first[:, :, ::STRIDE], first[:, :, ::SPARSE]
    common = likeness(first, rivals).mean(dim=2)
    common_second = likeness(second, second[:, :, ::SPARSE]).mean(dim=2)

    own = likeness(sectors, second) - common[:, ::STRIDE, None] - common_second[:, None]
    everywhere = likeness(torch.cat(list(sectors), dim=1), torch.cat(list(rivals), dim=1))
    others = everywhere.view(spots, -1, spots, rivals.shape[2]) - common[:, ::SPARSE]
    others = sharpness * (others - common[:, ::STRIDE, None, None]) + np.log(SPARSE)
    others = others.masked_fill(torch.eye(spots, dtype=bool)[:, None, :, None], -torch.inf)

    # A step shifts near things by a few columns, so the twin may be anywhere nearby.
    shifts = torch.arange(columns) - torch.arange(0, columns, STRIDE)[:, None]
    shifts = (shifts + columns // 2) % columns - columns // 2
    nearby = (-2 * torch.log1p(shifts**2 / 3)).log_softmax(dim=1)
    twin = (sharpness * own + nearby).logsumexp(dim=2)
    anything = torch.cat([sharpness * own, others.flatten(2)], dim=2).logsumexp(dim=2)
    return (anything - twin).mean()


def spoilt(view, occluder, rng):
    """The edges of a view that is partly covered, and taken by a worse camera."""
    view, (rows, columns) = view.copy(), SHAPE
    for _ in range(rng.choice([0, 1, 2, 3], p=[0.3, 0.25, 0.25, 0.2])):
        top = rng.choice([0, rng.integers(3 * rows // 4)])
        across = (rng.integers(columns) + np.arange(rng.integers(3, 20))) % columns
        view[top:, across] = np.nan if rng.random() < 0.15 else occluder[top:, across]
    view = gaussian_filter(view, rng.uniform(0, 0.55), mode=("nearest", "wrap"), radius=1)
    shading = interpolate(torch.randn(1, 1, 3, 10), SHAPE, mode="bicubic")[0, 0].numpy()
    view = view ** rng.lognormal(0, 0.35) * np.exp(rng.normal(0, 0.2) * shading)
    return edges((view + rng.normal(0, 0.015) * rng.normal(size=SHAPE)).clip(0, 1))


def batch(views, rng):
    """The edges of some spots' first views, and then of their second ones."""
    worlds, spots, looks = views.shape[:3]
    two_looks = rng.permutation(looks)[:2]
    pairs = [
        views[world, spot, two_looks]
        for world in rng.permutation(worlds)[:WORLDS]
        for spot in rng.permutation(spots)[:SPOTS]
    ]
    turned = np.roll(np.concatenate(np.swapaxes(pairs, 0, 1)), rng.integers(SHAPE[1]), axis=2)
    mirrored = turned[..., :: rng.choice([1, -1])] / np.float32(255)
    # An occluder is a piece of some other view, and may be upside down.
    others = views[rng.integers(worlds, size=len(turned)), rng.integers(spots), 0] / 255
    occluders = others[:, :: rng.choice([1, -1])]
    return torch.tensor(
        np.array([spoilt(*each, rng) for each in zip(mirrored, occluders, strict=True)])
    )


def learn(views, steps):
    """An eye, from small views (worlds, spots, looks, rows, columns) with greys from 0 to 255."""
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), Network()
    optimiser = torch.optim.AdamW(network.parameters(), RATE, betas=(0.9, 0.98), weight_decay=0.05)
    for step in trange(steps, desc="Learning"):
        # The rate climbs for a moment at first, and in the end falls to nothing.
        optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / 50, 1, 1.5 * (1 - step / steps))
        first, second = network(batch(views, rng)).chunk(2)
        optimiser.zero_grad()
        contrastive_loss(first, second, network.log_sharpness.exp()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
    return network


def own_views(paths):
    """Two recordings, as one world whose spots have two looks each."""
    first, second = (lk.load_recording(path).panoramas for path in paths)
    if len(first) != len(second):
        raise SystemExit(f"The recordings have {len(first)} and {len(second)} views. Pair them up.")
    return 255 * np.array([[list(map(small, pair)) for pair in zip(first, second, strict=True)]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", nargs=2, metavar="RECORDING")
    parser.add_argument("--into", help="the file to write")
    parser.add_argument("--steps", type=int, default=STEPS)
    options = parser.parse_args()
    if options.pairs and not options.into:
        parser.error("Say where your eye is to go, with --into.")
    views = own_views(options.pairs) if options.pairs else generated_views()
    learn(views, options.steps).save(options.into or SHIPPED)
