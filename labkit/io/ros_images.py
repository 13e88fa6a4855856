"""ROS image messages, as grey frames."""

from typing import Any

import numpy as np

from labkit.errors import FileError, InputError
from labkit.io.images import LUMA, decode
from labkit.panorama import as_panorama

# For each encoding, the bits in a channel and the share of each channel in a pixel's grey.
_ENCODINGS: dict[str, tuple[int, tuple[float, ...]]] = {
    "8uc1": (8, (1.0,)),
    "8uc3": (8, LUMA[::-1]),
    "yuv422": (8, (0.0, 1.0)),
    "uyvy": (8, (0.0, 1.0)),
    "yuv422_yuy2": (8, (1.0, 0.0)),
    "yuyv": (8, (1.0, 0.0)),
}
for _bits in 8, 16:
    _ENCODINGS[f"mono{_bits}"] = _bits, (1.0,)
    _ENCODINGS[f"rgb{_bits}"] = _bits, LUMA
    _ENCODINGS[f"bgr{_bits}"] = _bits, LUMA[::-1]
    _ENCODINGS[f"rgba{_bits}"] = _bits, (*LUMA, 0.0)
    _ENCODINGS[f"bgra{_bits}"] = _bits, (*LUMA[::-1], 0.0)
    for _mosaic in "rggb", "bggr", "gbrg", "grbg":
        _ENCODINGS[f"bayer_{_mosaic}{_bits}"] = _bits, (1.0,)


def decode_raw(
    data: bytes, encoding: str, height: int, width: int, step: int, big_endian: bool, name: str
) -> np.ndarray:
    """A sensor_msgs/Image: `height` rows of `step` bytes, of which the last may be padding."""
    encoding = encoding.lower()
    if encoding not in _ENCODINGS:
        raise InputError(f"{name} has the encoding {encoding!r}. Use one of {list(_ENCODINGS)}.")
    bits, shares = _ENCODINGS[encoding]
    row_bytes = width * len(shares) * bits // 8
    if len(data) != height * step or not 0 < row_bytes <= step:
        raise FileError(f"{name} is truncated: {len(data)} bytes for {height} rows of {step}.")
    rows = np.frombuffer(data, np.uint8).reshape(height, step)[:, :row_bytes]
    channels = rows.view(f"{'>' if big_endian else '<'}u{bits // 8}").reshape(height, width, -1)
    grey = np.asarray(channels @ (np.array(shares, np.float32) / (2**bits - 1)))
    return _without_mosaic(grey) if encoding.startswith("bayer") else grey


def decode_image(data: bytes, fields: dict[str, Any], name: str) -> np.ndarray:
    """The `data` of a sensor_msgs/Image or CompressedImage, given the message's other `fields`."""
    if "encoding" in fields:
        layout = fields["height"], fields["width"], fields["step"], fields["is_bigendian"]
        return decode_raw(data, fields["encoding"], *layout, name)
    grey = decode(data, name)  # its format is like "bayer_rggb8; jpeg compressed"
    return _without_mosaic(as_panorama(grey)) if fields["format"].startswith("bayer") else grey


def _without_mosaic(raw: np.ndarray) -> np.ndarray:
    """Greys from a Bayer sensor, each of whose pixels sees one colour.

    Wherever this 3 × 3 mean stands, it takes a quarter red, a half green and a quarter blue.
    """
    from scipy.ndimage import convolve1d

    for axis in 0, 1:
        raw = convolve1d(raw, [0.25, 0.5, 0.25], axis=axis, mode="mirror")
    return raw
