"""The parts of a Wavefront OBJ file.

trimesh (5.2) is not used for these, because it misreads them with no error: it counts a negative
vertex number from the end of the file, it skips a vertex whose line is indented or has a tab, and
it reads only the first file of materials.
"""

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from labkit.errors import InputError
from labkit.io.files import read_text
from labkit.io.images import LUMA
from labkit.io.meshes.parts import PLAIN_GREY, Part, beside, check_triangles, content_of

# The options that may stand before a texture's name, such as "-bm 0.5" or "-clamp on".
_OPTIONS = re.compile(r"^(-[a-z]+(\s+([-+.\d]+|on|off)(?=\s))+\s+)*")


def read_obj(path: Path) -> Iterator[Part]:
    """One part for each material of each `o` or `g` group."""
    # Rows of x, y, z and grey; and rows of u and v, the first of which stands for "none given".
    vertices, uvs = array("d"), array("d", [0, 0])
    corners: dict[tuple[str, str], array[int]] = defaultdict(lambda: array("q"))
    greys: dict[str, float] = {}
    pictures: dict[str, tuple[Path, str]] = {}
    name = "mesh"
    defined = used = ""  # materials
    for file, line, word, rest in _statements(path):
        try:
            if word == "v":
                x, y, z, *colour = map(float, rest.split())
                vertices.extend((x, y, z, _grey(colour)))
            elif word == "vt":
                u, v, *_ = *map(float, rest.split()), 0.0
                uvs.extend((u, v))
            elif word == "f":
                corners[name, used].extend(_fan(rest, len(vertices) // 4, len(uvs) // 2 - 1))
            elif word in ("o", "g"):
                name = rest or name
            elif word == "newmtl":
                defined = rest
            elif word == "kd":
                greys[defined] = np.array(rest.split(), dtype=float).mean().clip(0, 1)
            elif word == "map_kd":
                pictures[defined] = file, _OPTIONS.sub("", rest)
            elif word == "usemtl":
                used = rest
        except ValueError:
            raise InputError(f"{file}, line {line}: cannot read {word} {rest}.") from None

    check_triangles(sum(map(len, corners.values())) // 6, path)
    worn = {material for _, material in corners} & pictures.keys()
    contents = {material: content_of(beside(*pictures[material])) for material in worn}
    table = np.frombuffer(vertices).reshape(-1, 4)
    if (table[:, 3] > 1.001).any():  # some programs count colours up to 255
        table[:, 3] /= 255
    for (name, material), numbers in corners.items():
        vertex, uv = np.reshape(numbers, (-1, 3, 2)).transpose(2, 0, 1)
        points = table[vertex]
        tints = points[..., 3] if np.isfinite(points[..., 3]).all() else None
        # A corner with no point of the texture gets the first row, as its number is 0.
        on_texture = np.frombuffer(uvs).reshape(-1, 2)[uv]
        grey = greys.get(material, PLAIN_GREY)
        yield Part(name, points[..., :3], grey, tints, contents.get(material), on_texture)


def _statements(path: Path) -> Iterator[tuple[Path, int, str, str]]:
    """Each line's file, number, first word and rest. A material file is read where it is named."""
    for line, text in enumerate(read_text(path).replace("\\\n", " ").splitlines(), start=1):
        if parts := text.partition("#")[0].split(maxsplit=1):
            word, rest = parts[0].lower(), "".join(parts[1:]).strip()
            if word == "mtllib" and path.suffix.lower() != ".mtl":
                yield from _statements(beside(path, rest))
            yield path, line, word, rest


def _grey(colour: list[float]) -> float:
    """The grey of a vertex, or NaN if it has none."""
    if len(colour) < 3:
        return math.nan
    return sum(share * value for share, value in zip(LUMA, colour, strict=False))


def _fan(face: str, vertices: int, uvs: int) -> Iterator[int]:
    """A face as triangles that share its first corner: for each corner, its vertex and its uv."""
    corners = []
    for corner in face.split():
        vertex, uv, *_ = *corner.split("/"), ""
        corners.append((_number(vertex, vertices) - 1, _number(uv, uvs) if uv and uvs else 0))
    if len(corners) < 3:
        raise ValueError
    for second, third in pairwise(corners[1:]):
        yield from (*corners[0], *second, *third)


def _number(text: str, count: int) -> int:
    """OBJ counts from 1, or back from the latest of `count` with negative numbers."""
    number = int(text)
    if not 1 <= abs(number) <= count:
        raise ValueError
    return number if number > 0 else count + 1 + number
