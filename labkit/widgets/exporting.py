"""Export: a folder with a panel's figure, table and animation, and a script that repeats them."""

import gzip
import shutil
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cache, partial
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import pandas as pd
from PIL import Image

from labkit.errors import InputError
from labkit.progress import track
from labkit.widgets.controls import button
from labkit.widgets.panel import Panel
from labkit.widgets.repeating import import_line, keywords, source

_FRAME_MS = 150
_LIBRARIES = (Path(__file__).resolve().parents[1], Path(sysconfig.get_path("stdlib")).resolve())
_pickling = threading.Lock()  # cloudpickle has one register of modules for all threads
_SCRIPT = '''"""Repeat a panel's result, print it, and draw it in repeated.png: python repeat.py"""

import gzip
import os
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

# In JupyterLab's terminal, `python` may be another one than the lab's, which has labkit.
if not find_spec("labkit") and "LABKIT_PYTHON" in os.environ:
    sys.exit(subprocess.call([os.environ.pop("LABKIT_PYTHON"), *sys.argv]))

import labkit as lk
{imports}
from labkit.widgets.canvas import Canvas

HERE = Path(__file__).resolve().parent


def load(name):
    """Something that the panel was given. Like this script, such a file can run code."""
    with gzip.open(HERE / f"{{name}}.pickle.gz") as file:
        return pickle.load(file)


{loads}
given = dict({given})
settings = dict({settings})
result = {compute}(**given, **settings)

view = dict({view})
{pin}canvas = Canvas({canvas})
picture, sentence = canvas.render({draw}, result, settings | view)
picture.save(HERE / "repeated.png")
print(sentence)
'''
_PIN = """pinned_settings = settings | dict({changes})
pinned = {pinned}
view |= dict(pinned=pinned, pinned_settings=pinned_settings)
"""


def add_export(
    panel: Panel, table: Callable[[Any], pd.DataFrame], frames: Callable[[], Iterable[Image.Image]]
) -> None:
    """Add the button. The panel's `draw` must be a function that a script can import."""

    def export() -> str:
        if not panel.is_current:
            raise InputError("Nothing was exported, since these settings give no result.")
        panel.renew()
        folder = _new_folder(Path("exports"))
        try:
            _write_script(panel, folder)
            panel.picture().save(folder / "figure.png")
            table(panel.result).to_csv(folder / "table.csv", index=False)
            if panel.shown.get("pinned"):
                table(panel.shown["pinned"]).to_csv(folder / "pinned.csv", index=False)
            save_gif(track(frames(), "Animating"), folder / "animation.gif", _FRAME_MS)
        except BaseException:  # Cancel too: half an export is worse than none
            shutil.rmtree(folder)
            raise
        return f"Saved the figure, table, animation and repeat.py in {folder.as_posix()}."

    panel.add_tools(button("Export", partial(panel.refresh, export)))


def save_gif(frames: Iterable[Image.Image], path: Path, frame_ms: int) -> None:
    """Write pictures as an animation that loops."""
    first, *rest = (frame.quantize(method=Image.Quantize.FASTOCTREE) for frame in frames)
    first.save(path, save_all=True, append_images=rest, duration=frame_ms, loop=0)


def _new_folder(parent: Path) -> Path:
    """The first free number. Making the folder claims it, so two exports never share one."""
    parent.mkdir(exist_ok=True)
    for number in count(1):
        with suppress(FileExistsError):
            (parent / f"{number:03}").mkdir()
            break
    return parent / f"{number:03}"


def _write_script(panel: Panel, folder: Path) -> None:
    """Write repeat.py, and beside it whatever cannot be spelt out in Python."""
    names: dict[int, str] = {}

    def save(argument: str, value: object) -> str:
        if id(value) not in names:
            is_taken = argument in names.values()
            names[id(value)] = f"{argument}_{len(names)}" if is_taken else argument
            _pickle(argument, value, folder / f"{names[id(value)]}.pickle.gz")
        return names[id(value)]

    compute, canvas, settings = panel.compute.func, panel.canvas, panel.arguments(panel.shown)
    view = {name: panel.shown[name] for name in panel.view_only}
    pinned, pinned_settings = view.pop("pinned", None), view.pop("pinned_settings", None)
    pin = ""
    if pinned:
        changes = {
            name: then
            for name, then in pinned_settings.items()
            if source(name, then, save) != source(name, settings[name], save)
        }
        # A user's own code may have been edited since the pin, so its result is saved.
        is_built_in = isinstance(pinned_settings["method"], str)
        if is_built_in and not any(map(callable, panel.compute.keywords.values())):
            making = f"{compute.__name__}(**given, **pinned_settings)"
        else:
            making = save("earlier_result", pinned)
        pin = _PIN.format(changes=keywords(changes, save), pinned=making)
    ratios = "".join(f", {name}={value}" for name, value in canvas.ratios.items())
    script = _SCRIPT.format(
        imports=f"{import_line(compute)}\n{import_line(panel.draw)}",
        given=keywords(panel.compute.keywords, save),
        settings=keywords(settings, save),
        view=keywords(view, save),
        loads="".join(f'{name} = load("{name}")\n' for name in names.values()),
        compute=compute.__name__,
        pin=pin,
        canvas=f"{canvas.mosaic}, {canvas.height_px}{ratios}",
        draw=panel.draw.__name__,
    )
    (folder / "repeat.py").write_text(script, encoding="utf-8")


def pickled(value: object) -> bytes:
    """A value with any code of the user's that it needs, from a cell or from their files."""
    with _pickling, ExitStack() as stack:
        for module in _users_modules():
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(value))


def _pickle(argument: str, value: object, path: Path) -> None:
    try:
        path.write_bytes(gzip.compress(pickled(value), compresslevel=1))
    except (TypeError, cloudpickle.pickle.PicklingError) as error:
        raise InputError(f"Nothing was exported: {argument} cannot be saved ({error}).") from error


def _users_modules() -> Iterator[ModuleType]:
    """Those that the script could not import from its own folder."""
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
