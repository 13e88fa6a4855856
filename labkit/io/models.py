"""Route models and maps as `.npz` files: arrays, and a JSON outline of how they fit together."""

import json
import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from labkit.corrupt import add_noise
from labkit.errors import FileError, InputError
from labkit.io.files import replacing
from labkit.place.eigenspace import Eigenspace
from labkit.place.robust_map import Module, RobustMap
from labkit.place.sector_map import SectorMap
from labkit.place.topology import Topology
from labkit.place.whole_map import GlobalMap, PixelMap
from labkit.protocols import reset
from labkit.route.boost import Stumps
from labkit.route.classifier import BoostModel, PaperModel
from labkit.route.eye import Eye
from labkit.route.gabor import GaborPool
from labkit.route.haar import HaarPool
from labkit.route.infomax import Infomax
from labkit.route.mushroom_body import MushroomBody
from labkit.route.perfect_memory import PerfectMemory, WindowedMemory
from labkit.route.scanning import scan

# The format is these classes' names and fields. Changing one needs a new version and a migration.
VERSION = 1
MAX_BYTES = 4e9
_MODELS = (
    *(BoostModel, PaperModel, PerfectMemory, WindowedMemory, Infomax, MushroomBody),
    *(RobustMap, SectorMap, GlobalMap, PixelMap),
)
_PARTS = (Eye, HaarPool, GaborPool, Stumps, Topology, Eigenspace, Module)
_CLASSES = {kind.__name__: kind for kind in (*_MODELS, *_PARTS)}


def save_model(model: object, path: str | Path) -> None:
    """Save one of labkit's own route models or maps, at exactly `path`."""
    if type(model) not in _MODELS:
        raise InputError(f"save_model stores labkit's own models and maps, not {type(model)}.")
    arrays: dict[str, Any] = {}
    outline = json.dumps(_outline(model, arrays))
    with replacing(Path(path)) as file:
        np.savez_compressed(file, version=VERSION, outline=outline, **arrays)


def load_model(path: str | Path) -> Any:
    """A saved route model or map. Nothing in the file is ever run as code."""
    if not Path(path).is_file():
        raise FileError(f"{path} does not exist, or is not a file. Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            too_big = sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES
        with np.load(path, allow_pickle=False) as arrays:
            newer = not too_big and int(arrays["version"]) > VERSION
            if not (too_big or newer):
                return _tried(_restored(json.loads(str(arrays["outline"])), arrays))
    except Exception as error:  # damage can surface anywhere from the zip to the first query
        raise InputError(f"{path} is damaged or not a labkit model. Train it again.") from error
    if too_big:
        raise InputError(f"{path} unpacks to over the limit of {MAX_BYTES / 1e9:g} GB.")
    raise InputError(f"{path} was saved by a newer labkit. Upgrade labkit to open it.")


def model_bytes(model: object) -> int:
    """The size of the arrays that one of labkit's own models consists of."""
    arrays: dict[str, np.ndarray] = {}
    _outline(model, arrays)
    return sum(array.nbytes for array in arrays.values())


def _outline(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name := f"array_{len(arrays)}"] = value
        return {"array": name}
    if isinstance(value, tuple | list):
        return [_outline(part, arrays) for part in value]
    if type(value) in _CLASSES.values():
        parts = {f.name: _outline(getattr(value, f.name), arrays) for f in fields(value) if f.init}
        return {"class": type(value).__name__, "fields": parts}
    return value.item() if isinstance(value, np.generic) else value


def _restored(outline: Any, arrays: Any) -> Any:
    if isinstance(outline, list):
        return tuple(_restored(part, arrays) for part in outline)
    if not isinstance(outline, dict):
        return outline
    if "array" in outline:
        array = arrays[outline["array"]]
        if np.isnan(array).any() and array.shape[1:] != (3,):  # only poses may be unknown
            raise ValueError("NaN in an array")
        return array
    parts = {name: _restored(part, arrays) for name, part in outline["fields"].items()}
    return _CLASSES[outline["class"]](**parts)


def _tried(model: Any) -> Any:
    """Parts that do not fit together should fail now, not in the middle of a run."""
    view = add_noise(np.full((12, 72), 0.5), 0.2)
    if not hasattr(model, "locate"):
        scan(model, view)
        reset(model)
    elif not np.isfinite(model.locate(view).probabilities).all():
        raise ValueError("the map gives no probabilities")
    return model
