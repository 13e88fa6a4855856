"""Frames of a video file, through OpenCV.

OpenCV does not say whether a video is whole, or is a sphere, so its container is read for that. A
duration cannot tell whether it is whole: sound may outlast the picture, and frame rates vary. But
the usual containers state their own length in bytes.

Reference: Google, "Spherical Video RFC" and "Spherical Video V2 RFC".
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import FileError, InputError, import_extra
from labkit.io.files import check_file, first_bytes, warn
from labkit.io.images import Frame, sphere_tags
from labkit.io.source import Source, check_view_count

SUFFIXES = {
    ".360", ".3gp", ".avi", ".flv", ".h264", ".h265", ".insv", ".m2ts", ".m4v", ".mjpeg", ".mkv",
    ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv",
}  # fmt: skip
_UNDECODED = -1  # the CAP_PROP_FORMAT at which OpenCV hands over packets as they are
_HOLE_STEPS = 1.5  # a pause this many times the longest between packets means lost frames
_SOUND_OVERHANG_S = 1.0  # sound often outlasts the picture, but seldom by more than this
_MOST_RETRIES = 1000  # for a good frame after a bad one
_DAMAGED = "is damaged: some frames cannot be read. To keep the rest, encode it again with ffmpeg."

_HEAD_BYTES = 65_536
_MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_MATROSKA_START, _MATROSKA_SEGMENT = bytes.fromhex("1a45dfa3"), bytes.fromhex("18538067")
# The first cluster of frames ends the header, unless it is only named in the header's own index.
_MATROSKA_FRAMES = rb"(?<!\x53\xab\x84)\x1f\x43\xb6\x75"
_ASF_START, _ASF_PROPERTIES = bytes.fromhex("3026b2758e66cf11"), bytes.fromhex("a1dcab8c47a9cf11")
_RIFF_UNKNOWN = b"\xff" * 4  # the length that is written to a pipe

# The tags of V2, as patterns of bytes. First an MP4's box: its name, four zeros and its values.
# Then Matroska's element: two bytes of name, one of length, and its value.
_STEREO = rb"st3d\0{4}[^\0]", rb"\x53\xb8\x81[^\0]"
_CUBE_OR_MESH = rb"(cbmp|mshp|ytmp)\0{4}", rb"\x76\x71\x81[\x02\x03]"
_WHOLE_SPHERE = rb"equi\0{20}", rb"\x76\x71\x81\x01(?!\x76\x72\x94(?!\0{20}))"
_LEANING = rb"prhd\0{4}.{4}(?!\0{8})", rb"\x76[\x74\x75][\x84\x88](?!\0{4})"


def open_video(path: Path) -> Source:
    """Every frame that a player would show, each with its time."""
    cv2 = import_extra("cv2", "video")
    check_file(path)
    container, length, header = _read_container(path)
    if length > path.stat().st_size:
        raise FileError(f"{path} is truncated: it is shorter than it says. Copy it again.")
    tags = _declared_sphere(path, container, header)

    # A header's count of frames is often a guess, so the packets are counted, without decoding.
    with _opened(cv2, path) as capture:
        stated, rate_hz = map(capture.get, (cv2.CAP_PROP_FRAME_COUNT, cv2.CAP_PROP_FPS))
        if container == "mp4":  # whose count is no guess
            check_view_count(path, int(stated))
        capture.set(cv2.CAP_PROP_FORMAT, _UNDECODED)
        stored_s = list(_grabbing(cv2, path, capture, math.inf))
    if not stored_s:
        raise FileError(f"{path} is truncated, damaged or not a video: no frame is readable.")
    # At a varying frame rate there are fewer frames than stated, but they last as long.
    missing = stated - max(len(stored_s), max(stored_s) * rate_hz + 1)
    if container == "avi" and missing > 1:  # nor is an AVI's count a guess
        raise FileError(f"{path} {_DAMAGED}")
    if container != "mp4" and missing > _SOUND_OVERHANG_S * rate_hz:
        warn(path, f"it is damaged, or its sound runs {missing / rate_hz:.1f} s past its picture.")
    return Source(path, _decoded(cv2, path, container, stored_s, tags), len(stored_s))


@contextmanager
def _opened(cv2: Any, path: Path) -> Iterator[Any]:
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        yield capture
    finally:
        capture.release()


def _grabbing(cv2: Any, path: Path, capture: Any, most: float) -> Iterator[float]:
    """Step through the frames, of which there are at `most` so many, and give the time of each.

    OpenCV takes a bad frame for the end. A good frame after that shows that it was not.
    """
    count = 0
    while capture.grab():
        count += 1
        check_view_count(path, count)
        yield capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
    if count < most and any(capture.grab() for _ in range(_MOST_RETRIES)):
        raise FileError(f"{path} {_DAMAGED}")


def _decoded(
    cv2: Any, path: Path, container: str, stored_s: list[float], tags: dict[str, str]
) -> Iterator[Frame]:
    shown_s: list[float] = []
    latest_s = -math.inf
    with _opened(cv2, path) as capture:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        for time_s in _grabbing(cv2, path, capture, len(stored_s)):
            own_s = time_s if time_s > latest_s else math.nan  # with no stamp, OpenCV gives 0
            latest_s = max(latest_s, time_s)
            grey = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2GRAY)
            # A sphere is often stretched to 16:9. A frame wider than 2:1 has been cropped.
            tags.setdefault("CroppedAreaImageHeightPixels", str(max(len(grey), grey.shape[1] / 2)))
            yield Frame(f"{path}, frame {len(shown_s)}", grey, own_s, tags)
            shown_s.append(time_s)
    if len(shown_s) < len(stored_s):
        # A trim leaves packets unshown at the ends of a video. Damage leaves a hole in the middle.
        hole_s = _HOLE_STEPS * np.diff(np.sort(stored_s)).max(initial=0)
        if not shown_s or np.any(np.diff(shown_s) > hole_s):
            raise FileError(f"{path} {_DAMAGED}")
        # Only an MP4 can mark packets as not to be shown, and it then starts its clock after them.
        if container != "mp4" or shown_s[0] > hole_s:
            warn(path, f"{len(stored_s) - len(shown_s)} frames at its ends cannot be decoded.")


def _read_container(path: Path) -> tuple[str, int, bytes]:
    """The container's kind, the length that it states or else 0, and the part that holds tags."""
    head = first_bytes(path, _HEAD_BYTES)
    if head[4:8] in _MP4_FIRST_BOXES:  # MOV is the same
        return "mp4", *_mp4_length_and_header(path)
    if head.startswith(_MATROSKA_START):  # WebM is the same
        return "matroska", _matroska_length(head), re.split(_MATROSKA_FRAMES, head)[0]
    if head.startswith(b"RIFF") and head[4:8] != _RIFF_UNKNOWN:
        return "avi", 8 + int.from_bytes(head[4:8], "little"), b""
    if head.startswith(_ASF_START):  # a WMV's length follows two identifiers and a size
        return "asf", int.from_bytes(head.partition(_ASF_PROPERTIES)[2][32:40], "little"), b""
    return "other", 0, b""


def _mp4_length_and_header(path: Path) -> tuple[int, bytes]:
    """The file is a row of boxes, each led by its length and a name. "moov" is the header."""
    end, header = 0, b""
    with path.open("rb") as file:
        while True:
            file.seek(end)
            head = file.read(16)
            length, name = int.from_bytes(head[:4]), head[4:8]
            if length == 1:  # too long for four bytes, so it follows in eight
                length = int.from_bytes(head[8:])
            # Past the end there is nothing to read. Some cameras append data that is no box.
            if length < 8 or not (name.isalnum() and name.islower()):
                return end, header
            if name == b"moov":
                header = file.read(max(length - len(head), 0))
            end += length


def _matroska_length(head: bytes) -> int:
    """The segment's length takes from 1 to 8 bytes; the first bit that is set says how many."""
    _, _, rest = head.partition(_MATROSKA_SEGMENT)
    width = 9 - int.from_bytes(rest[:1]).bit_length()
    all_ones = 2 ** (7 * width) - 1  # which stands for "unknown", in a live recording
    length = int.from_bytes(rest[:width]) & all_ones
    return 0 if length == all_ones else len(head) - len(rest) + width + length


def _declared_sphere(path: Path, container: str, header: bytes) -> dict[str, str]:
    """A video's tags, named as a photo sphere's. One that is no single, level sphere is refused."""
    stereo, cube_or_mesh, whole_sphere, leaning = (
        re.search(in_mp4 if container == "mp4" else in_matroska, header, re.DOTALL)
        for in_mp4, in_matroska in (_STEREO, _CUBE_OR_MESH, _WHOLE_SPHERE, _LEANING)
    )
    tags = sphere_tags(header)  # of V1, which are XML
    if stereo or tags.get("StereoMode", "mono") != "mono":
        raise InputError(f"{path} is tagged as stereo. Export one eye's view, with no such tag.")
    if cube_or_mesh or (whole_sphere and leaning):
        what = "a cube map or a mesh" if cube_or_mesh else "a sphere that leans"
        raise InputError(f"{path} is tagged as {what}. Export it as level and equirectangular.")
    return {"ProjectionType": "equirectangular"} if whole_sphere else tags
