"""Worlds from Wavefront OBJ files."""

from __future__ import annotations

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
    name, grey = "mesh", _PLAIN_GREY
    for line, word, rest in _statements(path):
        try:
            if word == "v":
                x, y, z = map(float, rest.split()[:3])
                vertices.append([x, y, z] if up == "z" else [x, -z, y])
            elif word == "f":
                faces[name] += [(triangle, grey) for triangle in _fan(rest, len(vertices))]
        except ValueError:
            raise InputError(
                f"{path}, line {line}: {word} {rest} is not a vertex or a face."
            ) from None
        if word in ("o", "g") and rest:
            name = rest
        elif word == "mtllib":
            materials |= _materials(inside(path.parent, rest))
        elif word == "usemtl":
            grey = materials.get(rest, _PLAIN_GREY)
    points = np.array(vertices) * scale
    if not faces or not np.isfinite(points).all():
        raise InputError(f"{path} has no faces, or a vertex that is not finite.")
    objects = {
        name: Mesh(points[[face for face, _ in part]], np.array([g for _, g in part])).shaded()
        for name, part in faces.items()
    }
    workspace = join(list(objects.values())).footprint(margin_m=_MARGIN_M)
    return World(**{"name": path.stem, "objects": objects, "workspace": workspace, **world})


def _statements(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each line's number, its first word and the rest, without comments."""
    for line, text in enumerate(read_text(path).replace("\\\n", " ").splitlines(), start=1):
        if parts := text.partition("#")[0].split(maxsplit=1):
            yield line, parts[0].lower(), "".join(parts[1:]).strip()


def _fan(face: str, count: int) -> list[list[int]]:
    """A face among `count` vertices, as triangles that share its first corner."""
    numbers = [int(corner.partition("/")[0]) for corner in face.split()]
    if len(numbers) < 3 or not all(1 <= abs(number) <= count for number in numbers):
        raise ValueError
    # OBJ counts vertices from 1, or back from the latest with negative numbers.
    corners = [number - 1 if number > 0 else count + number for number in numbers]
    return [[corners[0], *edge] for edge in pairwise(corners[1:])]


def _materials(path: Path) -> dict[str, float]:
    greys, name = {}, ""
    for line, word, rest in _statements(path):
        if word == "newmtl":
            name = rest
        elif word == "kd":
            try:
                greys[name] = float(np.array(rest.split(), dtype=float).mean().clip(0, 1))
            except ValueError:
                raise InputError(f"{path}, line {line}: Kd needs red, green and blue.") from None
    return greys
