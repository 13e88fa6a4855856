"""Describing a view, so that it looks the same in another light.

A *describer* is a function from a small view to *cells*: for each of a few bands of height, and for
each column, a vector that says what is there. The default is a `LearntEye`, a small convolutional
network. It was shown pairs of views of generated worlds under different suns and lamps, and learnt
to give both the same cells. `training/learn_eye.py` is that lesson.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from scipy.special import expit

from labkit.errors import InputError
from labkit.panorama import Image, resize
from labkit.sight import _kernels
from labkit.tags import saved_as

Describer = Callable[[Image], Image]

SHAPE = 32, 120  # the rows and columns of a small view
SHIPPED = Path(__file__).with_name("eye.npz")
_DARK = 0.1  # this share of the mean grey is added before the logarithm, to quieten noisy shadows
_FAINT = 0.05  # an edge that is stronger than this counts only as its square root
TINY = np.float32(1e-6)  # keeps a black or a blank view from dividing by zero


def small(panorama: Image) -> Image:
    """A view at the size at which it is stored and compared, with its brightest pixel at one."""
    view = np.maximum(panorama if panorama.shape == SHAPE else resize(panorama, SHAPE), 0)
    return np.asarray(view / (np.fmax(view, 0).max() + TINY))


def lengths(vectors: Image) -> Image:
    """The lengths of some vectors (..., numbers). This is quicker than `np.linalg.norm`."""
    return np.asarray(np.sqrt(np.einsum("...n,...n->...", vectors, vectors)))


def edges(view: Image) -> Image:
    """How the logarithm of the grey changes rightward and downward.

    Exposure multiplies the greys, so it only adds to their logarithms, and differences are rid of
    it. Beside an unseen pixel there is no edge.

    Parameters
    ----------
    view : array of shape (rows, columns)
        Greys, or NaN.

    Returns
    -------
    array of shape (rows, columns, 2)
    """
    logs = np.log(view + _DARK * np.fmax(view, 0).mean() + TINY)
    return _kernels.softened_steps(logs.astype(np.float32), np.float32(_FAINT))


@saved_as("learnt-eye")
@dataclass(frozen=True, eq=False)
class LearntEye:
    """A describer that passes a view's `edges` through layers of learnt filters.

    Parameters
    ----------
    filters : tuple of arrays of shape (height, width, channels in, channels out)
        The weights of each layer. A layer whose filters have an even height halves the rows.
    biases : tuple of arrays of shape (channels out,)
        What each layer adds.

    Examples
    --------
    >>> import labkit as lk
    >>> view = lk.panorama.resize(lk.worlds.arena().view(lk.Pose(1.5, 1.0)), (32, 120))
    >>> lk.sight.load_eye()(view).shape
    (8, 120, 16)
    """

    filters: tuple[Image, ...] = field(repr=False)
    biases: tuple[Image, ...] = field(repr=False)

    def __call__(self, view: Image) -> Image:
        """Return the cells (bands, columns, numbers) of a small `view`."""
        responses = edges(view)
        for layer, (filters, biases) in enumerate(zip(self.filters, self.biases, strict=True)):
            if layer:
                np.maximum(responses, 0, out=responses)  # a unit passes on only what is positive
            height, width, _, channels = filters.shape
            patches = _kernels.patches(responses, height, width, 1 if height % 2 else 2)
            responses = patches @ filters.reshape(-1, channels)
            responses += biases
        # The first channel says how far a cell is to be heeded, and the others what is in it.
        heed, vectors = expit(responses[..., 0]), responses[..., 1:]
        return np.asarray(vectors * (heed / (lengths(vectors) + TINY))[..., None])


def load_eye(path: str | Path = SHIPPED) -> LearntEye:
    """Open an eye that `training/learn_eye.py` wrote.

    Parameters
    ----------
    path : str or Path
        The file. By default it is that of the eye that comes with labkit.

    Returns
    -------
    LearntEye
        Give it as `describe` to `lk.train` or `lk.build_map`. It is saved with the model.
    """
    try:
        with np.load(path) as arrays:
            layers = range(max(len(arrays) // 2, 1))
            filters = tuple(arrays[f"filters_{layer}"] for layer in layers)
            return LearntEye(filters, tuple(arrays[f"biases_{layer}"] for layer in layers))
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} is damaged, or is not an eye that learn_eye.py wrote.") from error


shipped_eye = cache(load_eye)


def plain_edges(view: Image) -> Image:
    """A describer that has learnt nothing: each cell is the `edges` in a patch of 4 × 5 pixels.

    Parameters
    ----------
    view : array of shape (rows, columns)
        A small view.

    Returns
    -------
    array of shape (rows / 4, columns, 40)
    """
    return np.asarray(_kernels.patches(edges(view), 4, 5, 4))
