"""Frames of a video file, through OpenCV."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from labkit.errors import FileError, import_extra
from labkit.geometry import Floats
from labkit.io.containers import declared_sphere, read_header
from labkit.io.files import check_file
from labkit.io.images import Frame
from labkit.io.source import Source, check_view_count

SUFFIXES = {
    ".360", ".3gp", ".avi", ".flv", ".h264", ".h265", ".insv", ".m2ts", ".m4v", ".mjpeg", ".mkv",
    ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts", ".webm", ".wmv",
}  # fmt: skip
_UNDECODED = -1  # the CAP_PROP_FORMAT at which OpenCV hands over packets as they are
_HOLE_STEPS = 1.5  # a pause this many times the longest between packets means lost frames
_SOUND_OVERHANG_S = 1.0  # sound often outlasts the picture, but seldom by more than this
_MOST_RETRIES = 1000  # for a good frame after a bad one


def open_video(path: Path) -> Source:
    """Every frame that a player would show, each with its time."""
    stored_s = packet_times_s(path)
    return Source(path, _decoded(path, stored_s), len(stored_s))


def packet_times_s(path: Path) -> Floats:
    """The time of each stored frame, without decoding. A header's own count is often a guess."""
    cv2 = import_extra("cv2", "video")
    check_file(path)
    container, _ = read_header(path)
    with _opened(path) as capture:
        stated, rate_hz = map(capture.get, (cv2.CAP_PROP_FRAME_COUNT, cv2.CAP_PROP_FPS))
        if container == "mp4":  # whose header counts the frames, where others guess
            check_view_count(path, int(stated))
        capture.set(cv2.CAP_PROP_FORMAT, _UNDECODED)
        times_s = []
        while capture.grab():
            times_s.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            check_view_count(path, len(times_s))
        stumbled = any(capture.grab() for _ in range(_MOST_RETRIES))
    if not times_s:
        raise FileError(f"{path} is truncated, damaged or not a video: no frame is readable.")

    # At a varying frame rate there are fewer frames than stated, but they last as long.
    missing = stated - max(len(times_s), max(times_s) * rate_hz + 1)
    if stumbled or (container == "avi" and missing > 1):  # an AVI's count is no guess
        raise _damaged(path, "some of its frames cannot be read")
    if container != "mp4" and missing > _SOUND_OVERHANG_S * rate_hz:
        warnings.warn(
            f"{path}: the picture ends {missing / rate_hz:.1f} s early. Either the sound runs on, "
            "or the file is damaged.",
            stacklevel=5,
        )
    return np.array(times_s)


def chosen_frames(path: Path, stored_s: Floats, wanted: Sequence[int]) -> Iterator[Frame]:
    """The frames with these rising numbers, counted from 0."""
    times = Counter(wanted)
    # All are decoded: a frame lost on the way would shift every number, and shows only at the end.
    for number, frame in enumerate(_decoded(path, stored_s)):
        yield from [frame] * times.pop(number, 0)
    if times:
        raise FileError(f"{path} ends before frame {min(times)}. It may have been trimmed.")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    cv2 = import_extra("cv2", "video")
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    try:
        yield capture
    finally:
        capture.release()


def _decoded(path: Path, stored_s: Floats) -> Iterator[Frame]:
    cv2 = import_extra("cv2", "video")
    shown_s: list[float] = []
    tags = declared_sphere(path)
    with _opened(path) as capture:
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        latest_s = -math.inf
        while capture.grab():
            if len(shown_s) == len(stored_s):
                raise FileError(f"{path} has more frames than packets. Encode it again.")
            time_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            stamped = time_s > latest_s  # OpenCV gives 0 for a frame that has no stamp
            latest_s = max(latest_s, time_s)
            grey = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2GRAY)
            # A sphere is often stretched to 16:9. A frame wider than 2:1 has been cropped.
            tags.setdefault("CroppedAreaImageHeightPixels", str(max(len(grey), grey.shape[1] / 2)))
            name = f"{path}, frame {len(shown_s)}"
            yield Frame(name, grey, time_s if stamped else math.nan, tags)
            shown_s.append(time_s)
        unshown = len(stored_s) - len(shown_s)
        stumbled = any(capture.grab() for _ in range(min(unshown, _MOST_RETRIES)))
    if unshown:
        _account_for_unshown(path, stored_s, np.array(shown_s), stumbled)


def _damaged(path: Path, sign: str) -> FileError:
    return FileError(
        f"{path} is damaged: {sign}. To keep what is left, encode it again, such as with ffmpeg."
    )


def _account_for_unshown(path: Path, stored_s: Floats, shown_s: Floats, stumbled: bool) -> None:
    """A trim leaves packets unshown at the ends of a video. Damage leaves a hole in the middle."""
    counts = f"{len(shown_s)} of its {len(stored_s)} frames can be decoded"
    hole_s = _HOLE_STEPS * np.diff(np.sort(stored_s)).max(initial=0)
    if stumbled or len(shown_s) == 0 or np.any(np.diff(shown_s) > hole_s):
        raise _damaged(path, f"only {counts}")
    # Only an MP4 can mark packets as not to be shown, and it then starts its clock after them.
    if read_header(path)[0] != "mp4" or shown_s[0] > hole_s:
        warnings.warn(f"{path}: only {counts}. The rest lie at its ends.", stacklevel=2)
