"""Route models and maps as `.npz` files: arrays, and a JSON outline of how they fit together.

The outline names each part by its tag (see `tags.saved_as`), and never by its class.
"""

import json
import zipfile
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from labkit.adapters import reset
from labkit.corrupt import collage
from labkit.errors import InputError
from labkit.io.files import as_path, check_file, replacing
from labkit.io.migrations import FORMAT_1, FORMAT_2  # and so every method, with its tag
from labkit.protocols import Familiarity, Localizer
from labkit.route.scanning import scan
from labkit.tags import CLASS_OF_TAG

VERSION = 3
MAX_BYTES = 4e9
_MAY_BE_UNKNOWN = ("panoramas", "poses", "times_s")
_TRIAL_SHAPE = (12, 72)  # of the view with which a model is tried out on loading

Arrays = dict[str, Any]


def save_model(model: object, path: str | Path) -> None:
    """Save a route model or a map, whether labkit's or your own.

    Of a class of your own, the attributes are saved, and no code. They may be arrays, numbers,
    strings, None, recordings, labkit's own models and eyes, and lists, tuples and dicts of those.

    Parameters
    ----------
    model : Familiarity, Localizer or Agent
        What to save.
    path : str or Path
        The file to write, under exactly this name. An earlier file there is replaced only once
        the new one is whole.

    Examples
    --------
    >>> import labkit as lk
    >>> view = lk.worlds.arena().view(lk.Pose(1.5, 1.0))
    >>> lk.save_model(lk.train(lk.Recording([view]), "perfect-memory"), "memory.npz")
    """
    arrays: Arrays = {}
    outline = json.dumps(_outline_of_model(model, arrays))
    with replacing(as_path(path)) as file:
        np.savez_compressed(file, version=VERSION, outline=outline, **arrays)


def load_model(path: str | Path, own_class: type | None = None) -> Any:
    """Open a saved route model or map. Nothing in the file is ever run as code.

    Parameters
    ----------
    path : str or Path
        A file that `save_model` wrote, in this or any earlier version of labkit.
    own_class : class, optional
        Needed for a model of your own class, and must have that class's name. It is given its
        saved attributes back, and its ``__init__`` is not called.

    Returns
    -------
    Familiarity, Localizer or Agent
        A model that gives the answers that it gave when it was saved. The two default methods keep
        their views, and see them with today's eye.

    Examples
    --------
    >>> import labkit as lk
    >>> view = lk.worlds.arena().view(lk.Pose(1.5, 1.0))
    >>> lk.save_model(lk.train(lk.Recording([view]), "perfect-memory"), "memory.npz")
    >>> round(lk.scan(lk.load_model("memory.npz"), lk.panorama.turn(view, 30)).turn_deg)
    -30
    """
    path = as_path(path)
    check_file(path)
    try:
        return _read(path, own_class)
    except _RefusedError as refusal:
        raise InputError(f"{path} {refusal}") from None
    except Exception as error:  # damage can surface anywhere from the zip to the first query
        raise InputError(f"{path} is damaged or not a labkit model. Train it again.") from error


def model_bytes(model: object) -> int:
    """The size of the arrays that a model consists of."""
    arrays: Arrays = {}
    _outline_of_model(model, arrays)
    return sum(array.nbytes for array in arrays.values())


class _RefusedError(Exception):
    """The file is not damaged, but cannot be opened for the reason given."""


def _outline_of_model(model: object, arrays: Arrays) -> Any:
    is_ours = type(model) in CLASS_OF_TAG.values()
    if is_ours and isinstance(model, Familiarity | Localizer):
        return _outline(model, arrays, "model")
    # A subclass of dict, list or array, or a class with slots, holds more than `vars` shows.
    plain = type(model).__new__ is object.__new__ and not getattr(model, "__slots__", ())
    if is_ours or not plain or not hasattr(model, "__dict__"):
        raise InputError(
            f"This {type(model).__name__} cannot be saved. save_model needs a trained model or a "
            "map. A class of your own must keep all that it knows in ordinary attributes."
        )
    attributes = {name: _outline(value, arrays, name) for name, value in vars(model).items()}
    return {"own class": type(model).__name__, "attributes": attributes}


def _outline(value: Any, arrays: Arrays, name: str) -> Any:
    """Describe `value` in JSON's terms, and move the arrays in it to `arrays`."""
    if type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
        key = f"array_{len(arrays)}"
        arrays[key] = value
        return {"array": key}
    if isinstance(value, np.generic):
        return _outline(value.item(), arrays, name)
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is tuple:
        return [_outline(part, arrays, name) for part in value]
    if type(value) is list:
        return {"list": _outline(tuple(value), arrays, name)}
    if type(value) is dict:
        return {"dict": _outline(tuple(value.items()), arrays, name)}
    for tag, kind in CLASS_OF_TAG.items():
        if type(value) is kind:
            names = [each.name for each in fields(kind) if each.init]
            parts = {each: _outline(getattr(value, each), arrays, each) for each in names}
            return {"tag": tag, "fields": parts}
    raise InputError(
        f"The model's {name!r} holds a {type(value).__name__}, which cannot be saved. Keep what it "
        "has learnt in arrays, numbers and strings."
    )


def _read(path: Path, own_class: type | None) -> Any:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise _RefusedError(f"unpacks to over the limit of {MAX_BYTES / 1e9:g} GB.")
    with np.load(path, allow_pickle=False) as arrays:
        if int(arrays["version"]) > VERSION:
            raise _RefusedError("was saved by a newer labkit. Upgrade labkit to open it.")
        outline = json.loads(str(arrays["outline"]))
        saved_class = outline.get("own class")
        if saved_class != getattr(own_class, "__name__", None):
            whose = f"your own class, {saved_class}" if saved_class else "labkit's"
            raise _RefusedError(f"holds a model of {whose}. Set own_class to {saved_class}.")
        if own_class is None:
            model = _restore(outline, arrays)
            _try_out(model)
            return model
        own: Any = object.__new__(own_class)
        for name, part in outline["attributes"].items():
            object.__setattr__(own, name, _restore(part, arrays))
        return own


def _restore(outline: Any, arrays: Any) -> Any:
    """The inverse of `_outline`."""
    if isinstance(outline, list):
        return tuple(_restore(part, arrays) for part in outline)
    if not isinstance(outline, dict):
        return outline
    if "array" in outline:
        return arrays[outline["array"]]
    if "list" in outline:
        return list(_restore(outline["list"], arrays))
    if "dict" in outline:
        return dict(_restore(outline["dict"], arrays))

    parts = {name: _restore(part, arrays) for name, part in outline["fields"].items()}
    for name, part in parts.items():
        if isinstance(part, np.ndarray) and name not in _MAY_BE_UNKNOWN and np.isnan(part).any():
            raise ValueError(f"{name} holds NaN.")
    if "class" in outline:
        return FORMAT_1[outline["class"]](**parts)
    if arrays["version"] == 2:
        return (CLASS_OF_TAG | FORMAT_2).get(outline["tag"], SimpleNamespace)(**parts)
    return CLASS_OF_TAG[outline["tag"]](**parts)


def _try_out(model: Familiarity | Localizer) -> None:
    """Parts that do not fit together should fail now, and not in the middle of a run."""
    view = collage(_TRIAL_SHAPE)
    if isinstance(model, Localizer):
        if not np.isfinite(model.locate(view).probabilities).all():
            raise ValueError("The map gives no probabilities.")
    else:
        scan(model, view)
    reset(model)
