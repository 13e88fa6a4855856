"""The commands for a teacher: copies, handouts, marks and the site."""

import argparse
import secrets
import sys
from collections.abc import Callable

from labkit.errors import InputError
from labkit.io.files import as_path
from labkit.kernels import thread_count
from labkit_course import course

Arguments = argparse.Namespace
AddCommand = Callable[[Callable[[Arguments], object]], argparse.ArgumentParser]

_CELL_LIMIT_S = 60  # several times what the course's slowest cell takes on one core
_SEEDS = 1_000_000  # more than a student could prepare for, and short enough to type again


def add_commands(add: AddCommand) -> None:
    """Declare each command's arguments."""
    init, handouts, mark, site = add(_init), add(_handouts), add(_mark), add(_site)
    for command in init, handouts, site:
        command.add_argument("folder", type=as_path, help="where to put the result")
        command.add_argument("--solutions", action="store_true", help="with the exercises solved")
    init.add_argument("--source", action="store_true", help="with the markers, for you to edit")
    handouts.add_argument("notebooks", nargs="*", help="such as 01 05; by default, every lesson")
    mark.add_argument("folder", type=as_path, help="holds a notebook or a folder for each student")
    mark.add_argument("--out", type=as_path, default="marks.csv", help="by default, marks.csv")
    mark.add_argument("--seconds", type=int, default=_CELL_LIMIT_S, help="the limit for one cell")
    mark.add_argument("--seed", type=int, help="to repeat an earlier marking's hidden cases")
    site.add_argument("--strict", action="store_true", help="fail on any warning")
    for command in init, handouts, mark, site:
        command.add_argument("--course", type=as_path, help="your own folder of source notebooks")
    for command in handouts, mark, site:
        command.add_argument("--workers", type=int, default=thread_count(), help="kernels at once")


def _init(args: Arguments) -> None:
    """Copy the notebooks into a folder, never over a changed file."""
    for path in course.init(args.folder, args.solutions, course=args.course, source=args.source):
        _say(f"Kept {path}, which differs. Delete it to get a fresh copy.")
    _say(f"The notebooks are in {args.folder}.")


def _handouts(args: Arguments) -> None:
    """Run the notebooks, and save each as a web page to read or to print."""
    from labkit_course.handouts import make_handouts

    pages = make_handouts(args.folder, args.notebooks, args.solutions, args.course, args.workers)
    _say("\n".join(map(str, pages)))


def _mark(args: Arguments) -> None:
    """Mark hand-ins into a table. This RUNS the students' code, with all your rights."""
    from labkit_course.marking.gradebook import mark_all, save_table, unused_name

    if args.out.suffix.lower() != ".csv":
        raise InputError(
            f"The table is a CSV file, so --out must end in .csv, not {args.out.name}."
        )
    seed = 1 + secrets.randbelow(_SEEDS) if args.seed is None else args.seed
    print(f"Marking runs the students' code on this computer. Its cases are --seed {seed}.")
    table = mark_all(args.folder, args.course, args.seconds, seed, args.workers)
    out = unused_name(args.out)
    save_table(table, out)
    _say(table[["student", "lesson", "score", "out_of", "status"]].to_string(index=False))
    _say(f"Each exercise's mark, and what went wrong, is in {out}.")


def _site(args: Arguments) -> None:
    """Build the manual, the reference and the notebooks with their figures into a web site."""
    from labkit_course.site import build_site

    page = build_site(args.folder, args.solutions, args.course, args.workers, args.strict)
    _say(f"Open {page} in a browser.")


def _say(text: str) -> None:
    """Print names of people or files, with "?" for any letter that the terminal does not have."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding))
