"""Pickling a user's own code whole, to tell when it has been edited, and to export it."""

import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from types import ModuleType

import cloudpickle

_OUR_PACKAGES = Path(__file__).resolve().parents[2].glob("labkit*/")
_LIBRARIES = (*_OUR_PACKAGES, Path(sysconfig.get_path("stdlib")).resolve())
_pickling = threading.Lock()  # cloudpickle has one register of modules for all threads


def pickled(value: object) -> bytes:
    """A value with any code of the user's that it needs, from a cell or from their files."""
    with _pickling, ExitStack() as stack:
        for module in _users_modules():
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(value))


def _users_modules() -> Iterator[ModuleType]:
    """Those that an exported script could not import from its own folder."""
    registered = cloudpickle.list_registry_pickle_by_value()
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        is_new = file and name == module.__name__ and name not in registered
        if is_new and not _is_library_file(file):
            yield module


@cache
def _is_library_file(file: str) -> bool:
    """Whether a file belongs to Python, to labkit or to an installed package."""
    installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return bool(installed) or any(map(Path(file).resolve().is_relative_to, _LIBRARIES))
