"""Image files, still or animated, as grey frames."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from labkit.errors import FileError, InputError
from labkit.io.files import check_file, first_bytes
from labkit.panorama import as_panorama

# Insta360's .insp is an unstitched JPEG.
SUFFIXES = {
    ".apng", ".bmp", ".gif", ".insp", ".jfif", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm", ".png",
    ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp",
}  # fmt: skip
MAX_PIXELS = 178_956_970  # Pillow's own limit
LUMA = (0.299, 0.587, 0.114)  # the shares of red, green and blue in a grey (ITU-R BT.601)
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_WHOLE_BITS = (1, 2, 4, 8, 16)  # the depths whose white Pillow knows
# A property of a photo sphere or a spherical video, written as an XML attribute or element.
_SPHERE_TAG = re.compile(r"""[\s<]G(?:Pano|Spherical):(\w+)\s*(?:=\s*["']|>)\s*([^<"'\s]*)""")


@dataclass(frozen=True)
class Frame:
    """One grey picture, in 8 bits, in 16 bits or in [0, 1], and what its file says about it."""

    name: str
    pixels: np.ndarray
    time_s: float = math.nan
    sphere_tags: dict[str, str] = field(default_factory=dict)


def read_still(path: Path) -> Frame:
    """The one frame of a still image."""
    frame, *more = islice(read_frames(path), 2)
    if more:
        raise InputError(f"{path} holds several frames. Read it alone, by its own path.")
    return frame


def count_frames(path: Path) -> int:
    """How many frames an image file holds."""
    with naming_faults(path):
        return _pictures(path)[0]


def read_frames(path: Path) -> Iterator[Frame]:
    """Each frame of an image file. An animation's are timed by how long each is shown."""
    with naming_faults(path):
        count, pictures = _pictures(path)
        elapsed_ms = 0.0
        for number, image in enumerate(pictures):
            pixels = grey(image, path)
            if count == 1:
                tags = sphere_tags(image.info.get("xmp", b""))
                yield Frame(str(path), pixels, _taken_s(image), tags)
            else:
                yield Frame(f"{path}, frame {number}", pixels, elapsed_ms / 1000)
                elapsed_ms += image.info.get("duration") or math.nan


def grey(image: Image.Image, name: str | Path) -> np.ndarray:
    """A picture's greys, the right way up. What is wholly transparent in a PNG is unseen."""
    is_masked = image.format == "PNG" and image.has_transparency_data
    image = ImageOps.exif_transpose(image)
    if image.mode == "F":
        return as_panorama(np.asarray(image), f"{name}, whose greys are floats,")
    if image.mode.startswith("I"):  # Pillow's modes for 16 bits
        levels = np.asarray(image).astype(np.uint16)
    else:
        levels = np.asarray(image.convert("L"))
    if not is_masked:
        return levels
    if image.mode.startswith("I"):
        unseen = levels == image.info["transparency"]
    else:
        unseen = np.asarray(image.convert("RGBA"))[..., 3] == 0
    return np.where(unseen, np.nan, as_panorama(levels))


def sphere_tags(metadata: bytes | str) -> dict[str, str]:
    """The GPano or GSpherical properties in a file's metadata, by name."""
    text = metadata.decode(errors="replace") if isinstance(metadata, bytes) else str(metadata)
    return dict(_SPHERE_TAG.findall(text))


def write_png(file: BinaryIO, panorama: np.ndarray, bits: int, time_s: float | None = None) -> None:
    """Write greys in [0, 1] as a PNG of 8 or 16 bits, with a note of when it was taken.

    If there are unseen pixels, they alone get the level 0, which is marked as transparent.
    """
    notes = PngImagePlugin.PngInfo()
    if time_s is not None:
        notes.add_text("time_s", repr(float(time_s)))
    levels = (panorama.clip(0, 1) * (2**bits - 1)).round()
    mask = {"transparency": 0} if np.isnan(levels).any() else {}
    levels = np.nan_to_num(np.maximum(levels, 1 if mask else 0)).astype(f"uint{bits}")
    Image.fromarray(levels).save(file, "png", compress_level=3, pnginfo=notes, **mask)


@contextmanager
def naming_faults(name: str | Path) -> Iterator[None]:
    """Turn the many errors of the image libraries into ours, which name the picture."""
    try:
        yield
    except (InputError, FileError):
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{name} is over the limit of {MAX_PIXELS:,} pixels. Shrink it.") from None
    except (OSError, SyntaxError, ValueError, EOFError, IndexError) as error:
        raise FileError(f"{name} is truncated, damaged or of an unknown kind: {error}") from error


def _pictures(path: Path) -> tuple[int, Iterator[Image.Image]]:
    """How many of a file's pictures are frames, and those pictures, which are read when needed."""
    check_file(path)
    if first_bytes(path, 4) in _TIFF_STARTS:
        return _tiff_pictures(path)
    with Image.open(path) as image:
        # A camera's JPEG may carry a preview as a second picture. Still formats have no n_frames.
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    return count, _read_by_pillow(path, list(range(count)))


def _tiff_pictures(path: Path) -> tuple[int, Iterator[Image.Image]]:
    """Thumbnails and masks are no frames. A TIFF whose white is unknown is refused."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        pages = [each.aspage() for each in tiff.pages]
    widest = max(pages, key=lambda page: page.imagewidth)
    if any(page.imagewidth * page.imagelength > MAX_PIXELS for page in pages):
        raise Image.DecompressionBombError
    kind = np.dtype(widest.dtype).kind
    if kind == "i" or (kind != "f" and widest.bitspersample not in _TIFF_WHOLE_BITS):
        raise InputError(
            f"{path} holds signed or {widest.bitspersample}-bit whole numbers, so its white is "
            "unknown. Save it with 8 or 16 unsigned bits, or as floats in [0, 1]."
        )
    # Not every program marks its thumbnails as such, but they are at most half as wide.
    large = [2 * page.imagewidth > widest.imagewidth and not page.is_mask for page in pages]
    read = _read_floats if kind == "f" else _read_by_pillow
    return sum(large), read(path, np.flatnonzero(large).tolist())


def _read_by_pillow(path: Path, numbers: list[int]) -> Iterator[Image.Image]:
    with Image.open(path) as image:
        for number in numbers:
            image.seek(number)
            yield image


def _read_floats(path: Path, numbers: list[int]) -> Iterator[Image.Image]:
    """Pillow cannot read most TIFFs of floats."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        for page in (tiff.pages[number].aspage() for number in numbers):
            pixels = page.asarray()
            if "S" in page.axes:  # several samples to a pixel: colour, and perhaps opacity
                samples = np.moveaxis(pixels, page.axes.index("S"), -1)
                pixels = samples[..., :3] @ LUMA if samples.shape[-1] >= 3 else samples[..., 0]
            if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
                pixels = 1 - pixels
            image = Image.fromarray(pixels.astype(np.float32))
            image.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
            yield image


def _taken_s(image: Image.Image) -> float:
    """When a picture was taken, by `write_png`'s note or the camera's clock; or else NaN."""
    exif = image.getexif().get_ifd(ExifTags.IFD.Exif)
    names = "DateTimeOriginal", "SubsecTimeOriginal", "OffsetTimeOriginal"
    date, fraction, zone = (str(exif.get(ExifTags.Base[name], "")).strip("\0 :") for name in names)
    moment = f"{date}.{fraction[:6] or 0}{zone or '+00:00'}"
    try:
        if "time_s" in image.info:
            return float(image.info["time_s"])
        return datetime.strptime(moment, "%Y:%m:%d %H:%M:%S.%f%z").timestamp()
    except ValueError:
        return math.nan
