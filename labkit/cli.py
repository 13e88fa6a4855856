"""labkit: a Jupyter lab for navigation by panoramic vision."""

import argparse
import importlib
import os
import pkgutil
import sys
import sysconfig
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import labkit as lk
from labkit import doctor
from labkit.datasets.download import SOURCES
from labkit.devices.opening import check_rig
from labkit.errors import check_choice
from labkit.io.files import as_path
from labkit.kernels import thread_count
from labkit_course import course, results, teaching_commands
from labkit_course.results.table import Table

Arguments = argparse.Namespace


def main(arguments: list[str] | None = None) -> int:
    parser = _parser()
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["lab"]:
        arguments = _join_jupyters_options(arguments)
    args, for_jupyter = parser.parse_known_args(arguments)
    if for_jupyter and args.run is not _lab:
        parser.error(f"unrecognized arguments: {' '.join(for_jupyter)}")
    args.for_jupyter = for_jupyter
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(message, file=sys.stderr)
            return int(args.run(args) or 0)
    except (ValueError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _join_jupyters_options(arguments: list[str]) -> list[str]:
    """Rewrite `--port 8941` as `--port=8941`, so that the value is not taken for the folder."""
    from jupyterlab.labapp import LabApp

    take_no_value = {"h", "help", *LabApp.flags}
    joined = arguments[:1]
    for word in arguments[1:]:
        option = joined[-1]
        wants_value = option.startswith("-") and "=" not in option
        if wants_value and option.lstrip("-") not in take_no_value and not word.startswith("-"):
            joined[-1] = f"{option}={word}"
        else:
            joined.append(word)
    return joined


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("labkit", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(run: Callable[[Arguments], object], under: Any = commands) -> argparse.ArgumentParser:
        name = run.__name__.strip("_").replace("_", "-")
        command: argparse.ArgumentParser = under.add_parser(
            name, help=run.__doc__, description=run.__doc__, allow_abbrev=run is not _lab
        )
        command.set_defaults(run=run)
        return command

    lab = add(_lab)
    lab.add_argument("folder", nargs="?", type=as_path, help="by default, my-lab")
    # start.py keeps my-lab beside itself, wherever it is run from.
    lab.add_argument("--default-folder", default="my-lab", type=as_path, help=argparse.SUPPRESS)
    teaching_commands.add_commands(add)
    add(_demo).add_argument("--out", type=as_path, required=True)
    add(_doctor)
    add(_fetch).add_argument("folder", nargs="?", type=as_path, help="for use as LABKIT_DATA")
    info = add(_info)
    info.add_argument("path", type=as_path)
    for option in "--lens", "--heading", "--image-topic", "--odometry-topic":
        info.add_argument(option, help="as for lk.load_recording")
    measure = add(_results)
    measure.add_argument("name", nargs="?", help="which results; leave it out for a list")
    measure.add_argument("--workers", type=int, default=thread_count())
    measure.add_argument("--checkpoint", type=as_path, help="a file to resume from")
    rig = commands.add_parser("rig", help="Check a rig, or imitate one.").add_subparsers(
        required=True
    )
    check = add(_check, rig)
    check.add_argument("profile", type=as_path)
    check.add_argument("--move", action="store_true", help="also home, and move 5 cm")
    add(_stand_in, rig).add_argument("kind", choices=["gantry", "ros"])
    return parser


def _lab(args: Arguments) -> None:
    """Copy the notebooks where needed, and open JupyterLab. Other options go to JupyterLab."""
    from jupyterlab.labapp import LabApp

    folder = args.folder or args.default_folder
    course.init(folder)
    # The lab's matrices are small: more threads gain little, and crawl on a busy computer.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Otherwise glibc keeps what each thread has freed, and a kernel grows by hundreds of MB.
    os.environ.setdefault("MALLOC_ARENA_MAX", "1")
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", "3000000")
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", "8000000")
    # JupyterLab's terminals should find this Python. A shell's own start-up may rewrite PATH, so an
    # exported script also looks at LABKIT_PYTHON.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    os.environ["LABKIT_PYTHON"] = sys.executable
    first = course.notebooks()[0].name
    where = [
        f"--ServerApp.root_dir={folder.resolve()}",
        f"--LabApp.default_url=/lab/tree/{first}",
    ]
    LabApp.launch_instance([*where, *args.for_jupyter])  # type: ignore[no-untyped-call]


def _demo(args: Arguments) -> None:
    """Follow a route and find a place, with no browser."""
    from labkit_course.demo import demo

    for line in demo(args.out):
        print(line)


def _doctor(_: Arguments) -> bool:
    """Say what is wrong with this installation, and compile the kernels."""
    problems = False
    for level, text in doctor.examine():
        print(f"{level:8}{text}")
        problems |= level == "problem"
    return problems


def _fetch(args: Arguments) -> None:
    """Download the real data sets."""
    for name in SOURCES:
        print(lk.datasets.fetch(name, args.folder))


def _info(args: Arguments) -> None:
    """Describe a recording."""
    topics = {"image_topic": args.image_topic, "odometry_topic": args.odometry_topic}
    recording = lk.load_recording(args.path, args.lens, heading=args.heading, **topics)
    count, rows, columns = recording.panoramas.shape
    print(f"{count} views of {columns} x {rows}, in {len(set(recording.modules))} module(s)")
    for name, values in zip(("x_m", "y_m", "heading_deg"), recording.poses.T, strict=True):
        known = values[np.isfinite(values)]
        span = f", from {known.min():.3f} to {known.max():.3f}" if len(known) else ""
        print(f"{name}: known for {len(known)}{span}")


def _results(args: Arguments) -> None:
    """Measure tables of results, as Markdown. It needs the real data, and minutes."""
    tables = _tables_of_results()
    if args.name is None:
        print(f"Name one of: {', '.join(tables)}.")
        return
    check_choice("The name of the results", args.name, tables)
    for table in tables[args.name](workers=args.workers, checkpoint=args.checkpoint):
        print(table.markdown(), flush=True)


def _tables_of_results() -> dict[str, Callable[..., Iterator[Table]]]:
    """Everything that the modules of app/results/ offer in their `TABLES`."""
    tables = {}
    for found in pkgutil.iter_modules(results.__path__, f"{results.__name__}."):
        tables.update(vars(importlib.import_module(found.name)).get("TABLES", {}))
    return tables


def _check(args: Arguments) -> bool:
    """Report what is wrong with a rig. Nothing moves without --move."""
    problems = check_rig(args.profile, args.move)
    print("\n".join(problems) or "The rig answers, and nothing is wrong.")
    return bool(problems)


def _stand_in(args: Arguments) -> None:
    """Imitate a device in the simulated arena, until Ctrl-C."""
    from labkit.devices.stand_ins import StandIn

    with StandIn(args.kind, lk.worlds.arena()) as stand_in:
        print(f"The stand-in's profile is {stand_in.profile}\nPress Ctrl-C to end it.", flush=True)
        while True:
            time.sleep(1)
