"""ROS image messages, from a bag or a live camera, as grey frames."""

import io
import re
from typing import Any

import numpy as np
import PIL.Image

from labkit.errors import FileError, InputError
from labkit.io.images import LUMA, grey, naming_faults
from labkit.panorama import as_panorama

# The share of each channel in a pixel's grey. An encoding is one of these and its bits, as in rgb8.
_SHARES: dict[str, tuple[float, ...]] = {
    "mono": (1.0,),
    "bayer": (1.0,),
    "rgb": LUMA,
    "bgr": LUMA[::-1],
    "rgba": (*LUMA, 0.0),
    "bgra": (*LUMA[::-1], 0.0),
    "uyvy": (0.0, 1.0),
    "yuyv": (1.0, 0.0),
}
_OTHER_NAMES = {"8uc1": "mono8", "8uc3": "bgr8", "yuv422": "uyvy", "yuv422_yuy2": "yuyv"}
_ENCODING = re.compile(rf"({'|'.join(_SHARES)})(?:_[rgb]{{4}})?(8|16)?")


def decode_image(data: bytes, fields: dict[str, Any], name: str) -> np.ndarray:
    """The `data` of a sensor_msgs/Image or CompressedImage, given the message's other `fields`."""
    if "encoding" in fields:
        kind, pixels = fields["encoding"], _decode_raw(data, fields, name)
    else:  # its format is like "bayer_rggb8; jpeg compressed"
        with naming_faults(name):
            kind, pixels = fields["format"], grey(PIL.Image.open(io.BytesIO(data)), name)
    return _without_mosaic(as_panorama(pixels)) if kind.lower().startswith("bayer") else pixels


def _decode_raw(data: bytes, fields: dict[str, Any], name: str) -> np.ndarray:
    """The data is `height` rows of `step` bytes, of which the last may be padding."""
    encoding, height, step = fields["encoding"].lower(), fields["height"], fields["step"]
    known = _ENCODING.fullmatch(_OTHER_NAMES.get(encoding, encoding))
    if not known:
        raise InputError(f"{name} has the encoding {encoding!r}. Use one of {list(_SHARES)}.")
    shares, bits = np.array(_SHARES[known[1]], np.float32), int(known[2] or 8)
    row_bytes = fields["width"] * len(shares) * bits // 8
    if len(data) != height * step or not 0 < row_bytes <= step:
        raise FileError(f"{name} is truncated: {len(data)} bytes for {height} rows of {step}.")
    rows = np.frombuffer(data, np.uint8).reshape(height, step)[:, :row_bytes]
    levels = rows.view(f"{'>' if fields['is_bigendian'] else '<'}u{bits // 8}")
    return np.asarray(levels.reshape(height, -1, len(shares)) @ (shares / (2**bits - 1)))


def _without_mosaic(raw: np.ndarray) -> np.ndarray:
    """Greys from a Bayer sensor, each of whose pixels sees one colour.

    Wherever this 3 × 3 mean stands, it takes a quarter red, a half green and a quarter blue.
    """
    from scipy.ndimage import convolve1d

    for axis in 0, 1:
        raw = convolve1d(raw, [0.25, 0.5, 0.25], axis=axis, mode="mirror")
    return raw
