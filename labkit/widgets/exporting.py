"""Export: a folder with a panel's figure, table and animation, and a script that repeats them."""

import gzip
import pickle
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from labkit.errors import InputError
from labkit.progress import track
from labkit.widgets.controls import button
from labkit.widgets.notebook import import_line, keywords
from labkit.widgets.own_code import pickled
from labkit.widgets.panel import Panel

_FRAME_MS = 150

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
result = {compute}({arguments})

shown = dict({shown})
canvas = Canvas({canvas})
picture, sentence = canvas.render({draw}, result, shown)
picture.save(HERE / "repeated.png")
print(sentence)
'''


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

    compute, canvas = panel.compute.func, panel.canvas
    ratios = "".join(f", {name}={value}" for name, value in canvas.ratios.items())
    script = _SCRIPT.format(
        imports=f"{import_line(compute)}\n{import_line(panel.draw)}",
        arguments=keywords(panel.call(panel.shown).keywords, save),
        shown=keywords(panel.shown, save),
        loads="".join(f'{name} = load("{name}")\n' for name in names.values()),
        compute=compute.__name__,
        canvas=f"{canvas.mosaic}, {canvas.height_px}{ratios}",
        draw=panel.draw.__name__,
    )
    (folder / "repeat.py").write_text(script, encoding="utf-8")


def _pickle(argument: str, value: object, path: Path) -> None:
    try:
        path.write_bytes(gzip.compress(pickled(value), compresslevel=1))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"Nothing was exported: {argument} cannot be saved ({error}).") from error
