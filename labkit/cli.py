"""The `labkit` command.

Each command is a function. cyclopts reads its arguments from the signature, and its help from the
docstring. One that is named as "module:function" is imported only when it is wanted, so that
`labkit --help` is quick.
"""

import io
import math
import os
import sys
import time
import warnings
from pathlib import Path
from typing import Literal

from cyclopts import App, Parameter

import labkit as lk
from labkit_course import COMMANDS

app = App(
    "labkit",
    help="A Jupyter lab for navigation by panoramic vision.",
    default_parameter=Parameter(negative=()),  # --move needs no --no-move
    result_action="return_int_as_exit_code_else_zero",
)
rig = app.command(App("rig", help="Check a rig, or imitate one."))
for function, summary in COMMANDS.items():
    app.command(f"labkit_course.{function}", help=summary)
app.command("labkit.doctor:doctor", help="Say what is wrong with this installation.")


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit code. Bad input gets a sentence, and no traceback."""
    words = [_with_home(word) for word in (sys.argv[1:] if arguments is None else arguments)]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack a letter of someone's name
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(message, file=sys.stderr)
            return int(app(words))
    except (ValueError, OSError) as error:
        print(error, file=sys.stderr)
        return 1


def _with_home(word: str) -> str:
    """Put the home folder for a ~ that the shell has left, as in --out=~/marks.csv."""
    option, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
    return option + equals + os.path.expanduser(value)  # noqa: PTH111 - it leaves "~draft" alone


@app.command
def fetch(folder: Path | None = None, /) -> None:
    """Download the real data sets.

    Parameters
    ----------
    folder
        For use as LABKIT_DATA. By default, your own cache.
    """
    from labkit.datasets.download import SOURCES

    for name in SOURCES:
        print(lk.datasets.fetch(name, folder))


@app.command
def info(
    path: Path,
    /,
    *,
    lens: str | None = None,
    heading: str | None = None,
    image_topic: str | None = None,
    odometry_topic: str | None = None,
) -> None:
    """Describe a recording.

    The options are those of `lk.load_recording`.
    """
    recording = lk.load_recording(
        path, lens, heading=heading, image_topic=image_topic, odometry_topic=odometry_topic
    )
    count, rows, columns = recording.panoramas.shape
    print(f"{count} views of {columns} x {rows}, in {len(set(recording.modules))} module(s)")
    for name, values in zip(("x_m", "y_m", "heading_deg"), recording.poses.T, strict=True):
        known = [value for value in values if math.isfinite(value)]
        span = f", from {min(known):.3f} to {max(known):.3f}" if known else ""
        print(f"{name}: known for {len(known)}{span}")


@rig.command
def check(profile: Path, /, *, move: bool = False) -> int:
    """Report what is wrong with a rig. Nothing moves without --move.

    Parameters
    ----------
    profile
        The rig's TOML file.
    move
        Also home, and move 5 cm.
    """
    from labkit.devices.opening import check_rig

    problems = check_rig(profile, move)
    print("\n".join(problems) or "The rig answers, and nothing is wrong.")
    return 1 if problems else 0


@rig.command
def stand_in(kind: Literal["gantry", "ros"], /) -> None:
    """Imitate a device in the simulated arena, until Ctrl-C."""
    from labkit.devices.stand_ins import StandIn

    with StandIn(kind, lk.worlds.arena()) as machine:
        print(f"The stand-in's profile is {machine.profile}\nPress Ctrl-C to end it.", flush=True)
        while True:
            time.sleep(1)
