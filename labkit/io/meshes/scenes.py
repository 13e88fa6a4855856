"""The parts of a glTF, GLB or PLY file, through trimesh.

trimesh passes over what it cannot read, with no error, and a site would then be silently grey or
misshapen. So a file's header is checked before trimesh has it, and the result afterwards.
"""

import io
import json
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from labkit.errors import FileError, InputError
from labkit.geometry import Floats, Ints
from labkit.io.images import LUMA, naming_faults
from labkit.io.meshes.parts import PLAIN_GREY, Part, beside, check_triangles, content_of

_GLB_START = struct.Struct("<4sIII4s")  # "glTF", the version, two lengths and "JSON"
_EXTENSIONS = "draco_mesh_compression", "materials_unlit", "texture_basisu", "texture_webp"
_TEXTURED = "textured"  # the name that is given to each material that must have a picture


def read_scene(path: Path) -> Iterator[Part]:
    """One part for each mesh of the file, wherever the file's scene puts it."""
    import trimesh

    content, files, faces = content_of(path), _Files(path), 0
    try:
        if path.suffix.lower() == ".ply":
            kind, faces = "ply", _faces_in_ply(content, path)
        else:
            kind, content = _readable_gltf(content, path)
        scene = trimesh.load_scene(io.BytesIO(content), kind, files, process=False)  # type: ignore[arg-type]
        placed = [(str(node), *scene.graph[node]) for node in scene.graph.nodes_geometry]
        meshes = [(name, where, scene.geometry[key]) for name, where, key in placed]
        meshes = [each for each in meshes if isinstance(each[2], trimesh.Trimesh)]
        count = sum(len(mesh.faces) for *_, mesh in meshes)
        check_triangles(count, path)
        if files.faults or count < faces:
            raise files.faults[0] if files.faults else ValueError("some faces are missing")
        for name, where, mesh in meshes:
            if not np.ptp(mesh.vertices) or mesh.faces.min() < 0:  # zeros stand for a failed read
                raise ValueError(f"the vertices of {name} cannot be read")
            corners = mesh.faces[:, ::-1] if np.linalg.det(where) < 0 else mesh.faces  # if mirrored
            triangles = trimesh.transform_points(mesh.vertices, where)[corners]
            yield _part(path.stem if kind == "ply" else name, triangles, corners, mesh.visual, path)
    except (InputError, FileError):
        raise
    except Exception as error:  # trimesh raises whatever its parsing happens to trip over
        raise FileError(f"{path} is truncated or damaged: {error!r}") from error


def _part(name: str, triangles: Floats, corners: Ints, visual: Any, path: Path) -> Part:
    """Triangles as they look in trimesh's `visual`. `corners` has the numbers of their vertices."""
    material = getattr(visual, "material", None)
    if material is None:
        if visual.kind == "face":
            return Part(name, triangles, tints=_greys(visual.face_colors)[:, None].repeat(3, 1))
        tints = _greys(visual.vertex_colors)[corners] if visual.kind else None
        return Part(name, triangles, tints=tints)

    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    # Pillow has not decoded the picture yet, and still holds its bytes.
    picture = file.getvalue() if (file := getattr(image, "fp", None)) else None
    if picture is None and material.name == _TEXTURED:
        raise FileError(f"A texture of {path} is damaged, or is not a JPEG, a PNG or a WebP.")
    colours = visual.vertex_attributes.data.get("color")
    tints = None if colours is None else _greys(colours)[corners]
    colour = getattr(material, "baseColorFactor", None)
    grey = PLAIN_GREY if colour is None else float(_greys(colour))
    uv = None if visual.uv is None else visual.uv[corners]
    return Part(name, triangles, grey, tints, picture, uv)


def _greys(colours: np.ndarray) -> Floats:
    """The greys in [0, 1] of some colours (..., 3 or 4), which may be floats or whole numbers."""
    white = 1 if colours.dtype.kind == "f" else np.iinfo(colours.dtype).max
    return np.asarray((colours[..., :3] @ LUMA / white).clip(0, 1))


class _Files:
    """Gives trimesh the files that a mesh names, and keeps the faults that trimesh would ignore."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.faults: list[Exception] = []

    def get(self, name: str) -> bytes:
        try:
            file = beside(self._path, name)
            if file.suffix.lower() in PIL.Image.registered_extensions():
                with naming_faults(file):
                    PIL.Image.open(file).close()
            return content_of(file)
        except (InputError, FileError) as fault:
            self.faults.append(fault)
            raise

    __getitem__ = get


def _faces_in_ply(content: bytes, path: Path) -> int:
    header = content.partition(b"end_header")[0]
    if header.lower().count(b"texturefile") > 1:
        raise InputError(f"{path} has several textures. Export it as GLB or OBJ, which can say so.")
    faces = sum(map(int, re.findall(rb"element\s+face\s+(\d+)", header)))
    check_triangles(faces, path)
    return faces


def _readable_gltf(content: bytes, path: Path) -> tuple[str, bytes]:
    """The kind of the file, and its content with a header that is checked and mended."""
    is_binary, rest = content.startswith(b"glTF"), b""
    if is_binary:
        end = _GLB_START.size + _GLB_START.unpack_from(content)[3]
        content, rest = content[_GLB_START.size : end], content[end:]
    header = json.loads(content)
    for extension in header.get("extensionsRequired", []):
        if not extension.endswith(_EXTENSIONS):
            raise InputError(f"{path} needs the extension {extension}. Export it without that.")
    primitives = [each for mesh in header.get("meshes", []) for each in mesh["primitives"]]
    corners = [each.get("indices", each["attributes"]["POSITION"]) for each in primitives]
    check_triangles(sum(header["accessors"][each]["count"] // 3 for each in corners), path)

    for each in primitives:  # other extensions are optional, but trimesh would warn of them
        known = (
            item for item in each.get("extensions", {}).items() if item[0].endswith(_EXTENSIONS)
        )
        each["extensions"] = dict(known)
    # Only a graphics card reads a .ktx2 texture. Scans come with a .jpg of the same name.
    for image in header.get("images", []):
        if image.get("uri", "").endswith(".ktx2"):
            image.update(uri=image["uri"].removesuffix("ktx2") + "jpg", mimeType="image/jpeg")
    for texture in header.get("textures", []):
        for key, value in texture.get("extensions", {}).pop("KHR_texture_basisu", {}).items():
            texture.setdefault(key, value)
    for material in header.get("materials", []):
        textured = "baseColorTexture" in material.get("pbrMetallicRoughness", {})
        material["name"] = _TEXTURED if textured else "plain"

    text = json.dumps(header).encode()
    if not is_binary:
        return "gltf", text
    text += b" " * (-len(text) % 4)
    length = _GLB_START.size + len(text) + len(rest)
    return "glb", _GLB_START.pack(b"glTF", 2, length, len(text), b"JSON") + text + rest
