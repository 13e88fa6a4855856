"""The marked regions of a teacher's notebook, and the copies that are made from it.

A region lies between `# BEGIN SOLUTION` and `# END SOLUTION`, or between `# BEGIN HIDDEN TESTS` and
`# END HIDDEN TESTS`. In a Markdown cell the markers are comments: `<!-- BEGIN SOLUTION -->`.
"""

import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

from labkit.errors import InputError

SOLUTION, HIDDEN_TESTS = "SOLUTION", "HIDDEN TESTS"
_MARKER = re.compile(
    r"(?P<indent>\s*)(?:#+|<!--)\s*(?P<edge>BEGIN|END)\s+(?P<kind>SOLUTION|HIDDEN\s+TEST)S?\b"
    r"[\s:]*(?P<name>.*?)\s*(?:-->)?\s*",
    re.IGNORECASE,
)
_MISPLACED_MARKER = re.compile(r"(BEGIN|END)[ _-]*(SOLUTION|HIDDEN)")
_RETURN = re.compile(r"^\s*return\b", re.MULTILINE)


@dataclass
class Region:
    """Consecutive lines of a cell. `kind` is SOLUTION, HIDDEN_TESTS, or None if unmarked."""

    kind: str | None = None
    name: str = ""
    indent: str = ""
    lines: list[str] = field(default_factory=list)

    @property
    def code(self) -> str:
        """The lines as a program of their own."""
        return textwrap.dedent("\n".join(self.lines))


def regions(source: str) -> list[Region]:
    """Cut a cell at its markers. A marker that does not pair up is refused: it would leak."""
    found = [Region()]
    for line in source.split("\n"):
        marker = _MARKER.fullmatch(line)
        if marker is None:
            if _MISPLACED_MARKER.search(line):
                raise InputError(f"Write {line.strip()!r} as a line such as '# BEGIN SOLUTION'.")
            found[-1].lines.append(line)
            continue
        kind = SOLUTION if marker["kind"].upper() == SOLUTION else HIDDEN_TESTS
        begins = marker["edge"].upper() == "BEGIN"
        if found[-1].kind != (None if begins else kind):
            raise InputError(f"The marker {line.strip()!r} has no partner, or is inside another.")
        found.append(Region(kind, marker["name"], marker["indent"]) if begins else Region())
    if found[-1].kind is not None:
        raise InputError(f"BEGIN {found[-1].kind} has no END {found[-1].kind} in its cell.")
    return found


def solved(cell: Any) -> str:
    """A cell's text with the markers gone, and everything between them kept."""
    return "\n".join(line for region in regions(cell.source) for line in region.lines)


def unsolved(cell: Any) -> str:
    """A cell's text with a blank for each solution, and no hidden tests."""
    lines = []
    for region in regions(cell.source):
        if region.kind is None:
            lines += region.lines
        elif region.kind == SOLUTION:
            lines.append(region.indent + _blank(region, cell.cell_type))
    return "\n".join(lines)


def _blank(solution: Region, cell_type: str) -> str:
    if cell_type != "code":
        return "*Your answer here.*"
    returns = solution.indent and _RETURN.search(solution.code)
    return "return ...  # your code here" if returns else "...  # your code here"
