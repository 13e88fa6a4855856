"""Finding what is wrong with an installation."""

import importlib
import os
import tempfile
from collections.abc import Iterator
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from jupyter_core.paths import jupyter_path

import labkit as lk
from labkit.datasets.download import SOURCES

Finding = tuple[str, str]  # "ok", "note" or "problem", and what to say
_REINSTALL = "Install labkit again in a new environment (with start.py: delete .venv)."
# Libraries that labkit imports only when it needs them, so that a broken one would show late.
_FOR_SHOWING = "ipyevents", "jupyterlab", "matplotlib.figure"
_FOR_WORKING = "loky", "networkx", "pandas", "pooch", "skimage", "trimesh", "yaml"
_EXTRAS = {
    "video": "cv2",
    "bags": "rosbags",
    "gantry": "serial",
    "ros": "roslibpy",
    "cluster": "distributed",
    "marking": "nbgrader",
    "site": "myst_nb",
}


def doctor() -> int:
    """Say what is wrong with this installation, and compile the kernels."""
    problems = False
    for check in _libraries, _jupyter, _kernels, _files:
        try:
            findings = list(check())
        except Exception as error:  # the point is to name any failure, and to go on
            findings = [("problem", f"{type(error).__name__}: {error}. {_REINSTALL}")]
        for level, text in findings:
            print(f"{level:8}{text}")
            problems |= level == "problem"
    return int(problems)


def compile_kernels() -> None:
    """Use every kernel once, with every type that the notebooks give it."""
    world = lk.worlds.arena()
    rig, route = lk.SimulatedRig(world), world.routes["main"]
    recording = lk.capture_route(rig, route, spacing_m=0.2)
    first, second = recording.panoramas[:2]

    for features in "haar", "gabor":
        lk.scan(lk.train(recording, "boost", rounds=2, pool_size=20, features=features), first)
    lk.boost.fit([[0.0], [1.0]], [-1, 1])
    changed = lk.Conditions(pitch_deg=5, occlusion=0.5)
    for views in recording, lk.Recording(recording.panoramas):  # with poses, and without
        lk.follow(rig, lk.train(views), route, conditions=changed, max_steps=4)
    lk.build_map(recording).locate(second)
    lk.home_vector(first, second, world.elevation_deg)
    rooms = lk.worlds.rooms()
    lk.optional(lambda: (rooms.view(lk.Pose(1, 1)), rooms.from_above()))


def _libraries() -> Iterator[Finding]:
    for module in _FOR_SHOWING + _FOR_WORKING:
        importlib.import_module(module)
    yield "ok", "The libraries load."
    opencvs = {each.name for each in distributions() if (each.name or "").startswith("opencv")}
    if len(opencvs) > 1:
        yield "problem", f"{sorted(opencvs)} clash. Uninstall all, then add opencv-python-headless."
    if absent := [extra for extra, module in _EXTRAS.items() if not find_spec(module)]:
        yield "note", f"Optional extras not installed: {', '.join(absent)}. See docs/install.md."


def _jupyter() -> Iterator[Finding]:
    for extension in "@jupyter-widgets/jupyterlab-manager", "ipyevents", "anywidget":
        if any((Path(root) / extension).is_dir() for root in jupyter_path("labextensions")):
            yield "ok", f"JupyterLab has the extension {extension}."
        else:
            yield "problem", f"JupyterLab lacks {extension}, so panels will not show. {_REINSTALL}"


def _kernels() -> Iterator[Finding]:
    compile_kernels()
    yield "ok", f"The kernels are compiled, and use up to {lk.kernels.thread_count()} threads."


def _files() -> Iterator[Finding]:
    try:
        tempfile.TemporaryFile(dir=".").close()
    except OSError:
        yield "note", f"{Path.cwd()} is read-only. Run `labkit lab` in a folder of your own."
    shared = os.environ.get("LABKIT_DATA")
    if shared and not lk.io.as_path(shared).is_dir():
        yield "problem", f"LABKIT_DATA is {shared}, which is not a folder. Correct it or unset it."
    for name in SOURCES:
        if lk.datasets.available(name):
            yield "ok", f"The {name} data is here."
        else:
            yield "note", f"The {name} data is absent or damaged. `labkit fetch` downloads it."
