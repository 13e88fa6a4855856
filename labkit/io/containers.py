"""What a video's container says that OpenCV does not: whether it is whole, and is a sphere.

Its duration cannot tell whether it is whole: sound may outlast the picture, and frame rates vary.
But the usual containers state their own length in bytes.

Reference: Google, "Spherical Video RFC" and "Spherical Video V2 RFC".
"""

import re
from pathlib import Path
from typing import BinaryIO

from labkit.errors import FileError, InputError
from labkit.io.images import sphere_tags

_HEAD_BYTES = 65_536
_MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_MATROSKA_START, _MATROSKA_SEGMENT = bytes.fromhex("1a45dfa3"), bytes.fromhex("18538067")
_MATROSKA_FRAMES = bytes.fromhex("1f43b675")  # begins the first cluster, and so ends the header
_ASF_START, _ASF_PROPERTIES = bytes.fromhex("3026b2758e66cf11"), bytes.fromhex("a1dcab8c47a9cf11")
_ASF_LENGTH_AT = 40  # bytes into the properties, after two identifiers and a size
_RIFF_UNKNOWN = b"\xff" * 4  # the length that is written to a pipe

# The tags of V2, as patterns of bytes. First an MP4's box: its name, four zeros and its values.
# Then Matroska's element: two bytes of name, one of length, and its value.
_STEREO = rb"st3d\0{4}[^\0]", rb"\x53\xb8\x81[^\0]"
_CUBE_OR_MESH = rb"(cbmp|mshp|ytmp)\0{4}", rb"\x76\x71\x81[\x02\x03]"
_WHOLE_SPHERE = rb"equi\0{20}", rb"\x76\x71\x81\x01(?!\x76\x72\x94(?!\0{20}))"
_LEANING = rb"prhd\0{4}.{4}(?!\0{8})", rb"\x76[\x74\x75][\x84\x88](?!\0{4})"


def read_header(path: Path) -> tuple[str | None, bytes]:
    """The container's kind, and the part of it that holds tags. A file cut short is refused.

    The kind is "mp4" (and MOV), "matroska" (and WebM), "avi", "asf" (WMV) or None.
    """
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        kind, end, header = None, 0, b""
        if head[4:8] in _MP4_FIRST_BOXES:
            kind, (end, header) = "mp4", _mp4_end_and_header(file)
        elif head.startswith(_MATROSKA_START):
            # The header's index of its own parts may name the cluster too, in four bytes.
            header = re.split(rb"(?<!\x53\xab\x84)" + _MATROSKA_FRAMES, head)[0]
            kind, end = "matroska", _matroska_end(head)
        elif head.startswith(b"RIFF") and head[4:8] != _RIFF_UNKNOWN:
            kind, end = "avi", 8 + int.from_bytes(head[4:8], "little")
        elif head.startswith(_ASF_START) and _ASF_PROPERTIES in head:
            at = head.index(_ASF_PROPERTIES) + _ASF_LENGTH_AT
            kind, end = "asf", int.from_bytes(head[at : at + 8], "little")
    if end > path.stat().st_size:
        raise FileError(f"{path} is truncated: it is shorter than it says. Copy it again.")
    return kind, header


def declared_sphere(path: Path) -> dict[str, str]:
    """A video's tags, named as a photo sphere's. One that is no single, level sphere is refused."""
    kind, header = read_header(path)
    stereo, cube_or_mesh, whole_sphere, leaning = (
        re.search(in_mp4 if kind == "mp4" else in_matroska, header, re.DOTALL)
        for in_mp4, in_matroska in (_STEREO, _CUBE_OR_MESH, _WHOLE_SPHERE, _LEANING)
    )
    tags = sphere_tags(header)  # of V1, which are XML
    if stereo or tags.get("StereoMode", "mono") != "mono":
        raise InputError(f"{path} is tagged as stereo. Export one eye's view, with no such tag.")
    if cube_or_mesh or (whole_sphere and leaning):
        what = "a cube map or a mesh" if cube_or_mesh else "a sphere that leans"
        raise InputError(f"{path} is tagged as {what}. Export it as level and equirectangular.")
    return {"ProjectionType": "equirectangular"} if whole_sphere else tags


def _mp4_end_and_header(file: BinaryIO) -> tuple[int, bytes]:
    """The file is a row of boxes, each led by its length and a name. "moov" is the header."""
    end, header = 0, b""
    while True:
        file.seek(end)
        head = file.read(16)
        length, name = int.from_bytes(head[:4], "big"), head[4:8]
        if length == 1:  # too long for four bytes, so it follows in eight
            length = int.from_bytes(head[8:], "big")
        # Past the end there is nothing to read. Some cameras append data that is no box.
        if length < 8 or not (name.isalnum() and name.islower()):
            return end, header
        if name == b"moov":
            header = file.read(max(length - len(head), 0))
        end += length


def _matroska_end(head: bytes) -> int:
    """The segment's length takes from 1 to 8 bytes; the first bit that is set says how many."""
    _, _, rest = head.partition(_MATROSKA_SEGMENT)
    if not rest:
        return 0
    width = 9 - rest[0].bit_length()
    all_ones = 2 ** (7 * width) - 1  # which stands for "unknown", in a live recording
    length = int.from_bytes(rest[:width], "big") & all_ones
    return 0 if length == all_ones else len(head) - len(rest) + width + length
