"""What every kind of mesh file comes down to: parts, each in one material."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import PIL.Image

from labkit.errors import FileError, InputError
from labkit.geometry import Floats
from labkit.io.files import check_file, inside
from labkit.io.images import grey, naming_faults
from labkit.panorama import Shape
from labkit.worlds.shapes import Mesh, join, skinned
from labkit.worlds.textures import WHITE, Skin, Texture

MAX_FILE_MB, MAX_TRIANGLES, MAX_TEXELS = 500, 5_000_000, 1_000_000_000
PLAIN_GREY = 0.4  # for faces with no material: darker than the sky
_TO_Z_UP = {"y": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]), "z": np.eye(3)}


@dataclass(frozen=True)
class Part:
    """Some triangles (n, 3, 3) of the object `name`, as a file gives them.

    Each corner may have a grey, in `tints` (n, 3), and a point of the `picture`, in `uv` (n, 3, 2).
    With neither a picture nor tints, the part has the `grey` of its material.
    """

    name: str
    triangles: Floats
    grey: float = PLAIN_GREY
    tints: Floats | None = None
    picture: bytes | None = None
    uv: Floats | None = None


def as_objects(
    parts: Iterable[Part], up: str, scale: float, path: Path, enough: Shape | None = None
) -> dict[str, Mesh]:
    """The meshes that the parts of a file make, by name, with z up and in metres.

    A JPEG is halved as it is read, for as long as it is still large `enough`.
    """
    meshes: dict[str, list[Mesh]] = defaultdict(list)
    textures: dict[bytes, Texture] = {}  # the tiles of a scan share their pictures
    for part in parts:
        numbers = [each for each in (part.triangles, part.tints, part.uv) if each is not None]
        if not all(np.isfinite(each).all() for each in numbers):
            raise InputError(f"{path} has a vertex that is not finite, in {part.name}.")
        triangles = scale * part.triangles @ _TO_Z_UP[up]
        if part.picture is None and part.tints is None:
            # A scan has its light in its colours. Plain greys have none, and would show no edges.
            mesh = Mesh(triangles, np.full(len(triangles), part.grey)).shaded()
        else:
            if part.picture and part.picture not in textures:
                room = MAX_TEXELS - sum(texture.pixels.size for texture in textures.values())
                textures[part.picture] = _texture(
                    part.picture, room, enough, f"A texture of {path}"
                )
            tints = np.ones((len(triangles), 3)) if part.tints is None else part.tints.clip(0, 1)
            texture = textures[part.picture] if part.picture else WHITE
            mesh = skinned(triangles, Skin.of(tints, texture, 0.0 if part.uv is None else part.uv))
        meshes[part.name].append(mesh)
    if not meshes:
        raise InputError(f"{path} has no faces. If it is a point cloud, make a mesh of it first.")
    return {name: join(each) for name, each in meshes.items()}


def _texture(picture: bytes, most_texels: int, enough: Shape | None, name: str) -> Texture:
    with naming_faults(name), PIL.Image.open(io.BytesIO(picture)) as image:
        if image.width * image.height > most_texels:
            raise InputError(f"{name} takes it over the limit of {MAX_TEXELS:,} texels in all.")
        image.draft("L", enough)  # a JPEG's greys are read much faster than its colours
        pixels = grey(image, name)
    return Texture(pixels) if pixels.dtype == np.uint8 else Texture.of(pixels)


def beside(path: Path, name: str) -> Path:
    """The file that a mesh calls `name`. If that is a path on its maker's disk, its end serves."""
    for spelling in name, unquote(name), re.split(r"[/\\]", name)[-1]:
        with suppress(InputError, FileError):
            return inside(path.parent, spelling)
    raise FileError(f"{path} needs {name}, which is missing. Put it in the same folder.")


def content_of(path: Path) -> bytes:
    """The bytes of a file that is within the limit."""
    check_file(path)
    if not 0 < path.stat().st_size <= MAX_FILE_MB * 1e6:
        raise InputError(f"{path} is empty, or over the limit of {MAX_FILE_MB} MB.")
    return path.read_bytes()


def check_triangles(count: int, path: Path) -> None:
    """Refuse a file that has too many triangles."""
    if count > MAX_TRIANGLES:
        raise InputError(
            f"{path} has {count:,} triangles, and the limit is {MAX_TRIANGLES:,}. Decimate it."
        )
