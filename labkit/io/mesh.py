"""Worlds from Wavefront OBJ files.

trimesh (5.2) is not used for these, because it misreads them with no error: it counts a negative
vertex number from the end of the file, and it skips a vertex whose line is indented or has a tab.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import InputError, check_choice, check_range
from labkit.io.files import as_path, inside, read_text
from labkit.worlds import Mesh, World
from labkit.worlds.shapes import join

_PLAIN_GREY = 0.4  # for faces with no material: darker than the sky
_MARGIN_M = 1.0  # of open ground round the objects


def load_world(path: str | Path, up: str | None = None, scale: float = 1.0, **world: Any) -> World:
    """Read a world from a Wavefront OBJ file.

    Parameters
    ----------
    path : str or Path
        The file. Any material files that it names must lie in its folder.
    up : {"y", "z"}
        The file's upward axis. It must be given, because OBJ does not record it.
    scale : float
        Metres per unit of the file.
    **world
        Any other field of `World`, such as `eye_height_m`, `margin_m` or `routes`.

    Returns
    -------
    World
        Its objects are the file's `o` or `g` groups, in the greys of their materials' `Kd`.

    Examples
    --------
    >>> import labkit as lk
    >>> from pathlib import Path
    >>> _ = Path("sail.obj").write_text("o sail\\nv 1 0 0\\nv 1 1 0\\nv 1 0 2\\nf 1 2 3\\n")
    >>> list(lk.load_world("sail.obj", up="z").objects)
    ['sail']
    """
    path = as_path(path)
    check_choice(f'up, the upward axis of {path.name} (Blender exports "y"),', up, ("y", "z"))
    check_range("scale", scale, 1e-9)
    vertices: list[list[float]] = []
    faces: dict[str, list[tuple[list[int], float]]] = defaultdict(list)
    materials: dict[str, float] = {}
    name, material, grey = "mesh", "", _PLAIN_GREY
    for file, line, word, rest in _statements(path):
        try:
            if word == "v":
                x, y, z = map(float, rest.split()[:3])
                vertices.append([x, y, z] if up == "z" else [x, -z, y])
            elif word == "f":
                faces[name] += [(triangle, grey) for triangle in _fan(rest, len(vertices))]
            elif word in ("o", "g"):
                name = rest or name
            elif word == "newmtl":
                material = rest
            elif word == "kd":
                materials[material] = np.array(rest.split(), dtype=float).mean().clip(0, 1)
            elif word == "usemtl":
                grey = materials.get(rest, _PLAIN_GREY)
        except ValueError:
            raise InputError(f"{file}, line {line}: cannot read {word} {rest}.") from None
    points = np.array(vertices) * scale
    if not faces or not np.isfinite(points).all():
        raise InputError(f"{path} has no faces, or a vertex that is not finite.")
    objects = {
        name: Mesh(points[[face for face, _ in part]], np.array([g for _, g in part])).shaded()
        for name, part in faces.items()
    }
    workspace = join(list(objects.values())).footprint(margin_m=_MARGIN_M)
    return World(**{"name": path.stem, "objects": objects, "workspace": workspace, **world})


def _statements(path: Path) -> Iterator[tuple[Path, int, str, str]]:
    """Each line's file, number, first word and rest. A material file is read where it is named."""
    for line, text in enumerate(read_text(path).replace("\\\n", " ").splitlines(), start=1):
        if parts := text.partition("#")[0].split(maxsplit=1):
            word, rest = parts[0].lower(), "".join(parts[1:]).strip()
            if word == "mtllib" and path.suffix.lower() != ".mtl":
                yield from _statements(inside(path.parent, rest))
            yield path, line, word, rest


def _fan(face: str, count: int) -> list[list[int]]:
    """A face among `count` vertices, as triangles that share its first corner."""
    numbers = [int(corner.partition("/")[0]) for corner in face.split()]
    if len(numbers) < 3 or not all(1 <= abs(number) <= count for number in numbers):
        raise ValueError
    # OBJ counts vertices from 1, or back from the latest with negative numbers.
    corners = [number - 1 if number > 0 else count + number for number in numbers]
    return [[corners[0], *edge] for edge in pairwise(corners[1:])]
