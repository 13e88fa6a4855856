"""Image files, still or animated, as grey frames."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from labkit.errors import FileError, InputError
from labkit.io.files import as_path, check_file, creating
from labkit.panorama import Shape

SUFFIXES = {
    ".apng", ".bmp", ".gif", ".insp", ".jfif", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm", ".png",
    ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp",
}  # fmt: skip
MAX_PIXELS = 250_000_000
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit, 89 million, is below a 360° camera's
LUMA = (0.299, 0.587, 0.114)  # the shares of red, green and blue in a grey (ITU-R BT.601)
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_WHOLE_BITS = (1, 2, 4, 8, 16)  # the depths whose white Pillow knows
_FLOAT_SLACK = 1e-4
# A property of a photo sphere or a spherical video, written as an XML attribute or element.
_SPHERE_TAG = re.compile(r"""[\s<]G(?:Pano|Spherical):(\w+)\s*(?:=\s*["']|>)\s*([^<"'\s]*)""")


@dataclass(frozen=True)
class Frame:
    """One grey picture, in 8 bits, in 16 bits or in [0, 1], and what its file says about it."""

    name: str
    pixels: np.ndarray
    time_s: float = math.nan
    sphere_tags: dict[str, str] = field(default_factory=dict)

    @property
    def shape(self) -> Shape:
        return self.pixels.shape[0], self.pixels.shape[1]


def read_frame(path: str | Path) -> np.ndarray:
    """A still image as a grey array, the right way up."""
    return read_still(as_path(path)).pixels


def read_still(path: Path) -> Frame:
    """The one frame of a still image."""
    if count_frames(path) > 1:
        raise InputError(f"{path} holds several frames. Read it alone, by its own path.")
    (frame,) = read_frames(path)
    return frame


def count_frames(path: Path) -> int:
    """How many frames an image file holds."""
    with _naming_faults(str(path)):
        return len(_frame_numbers(path)[0])


def read_frames(path: Path) -> Iterator[Frame]:
    """Each frame of an image file. An animation's are timed by how long each is shown."""
    with _naming_faults(str(path)):
        numbers, is_float = _frame_numbers(path)
        pictures = (_float_tiff_pictures if is_float else _pictures)(path, numbers)
        elapsed_ms = 0.0
        for number, image in enumerate(pictures):
            if len(numbers) == 1:
                pixels, tags = _grey(image, str(path)), sphere_tags(image.info.get("xmp", b""))
                yield Frame(str(path), pixels, _exif_time_s(image), tags)
            else:
                name = f"{path}, frame {number}"
                yield Frame(name, _grey(image, name), elapsed_ms / 1000)
                elapsed_ms += image.info.get("duration") or math.nan


def sphere_tags(metadata: bytes | str) -> dict[str, str]:
    """The GPano or GSpherical properties in a file's metadata, by name."""
    text = metadata.decode(errors="replace") if isinstance(metadata, bytes) else str(metadata)
    return dict(_SPHERE_TAG.findall(text))


def decode(data: bytes, name: str) -> np.ndarray:
    """The bytes of a still image, such as a JPEG, as a grey array."""
    with _naming_faults(name):
        return _grey(Image.open(io.BytesIO(data)), name)


def write_png(path: Path, panorama: np.ndarray, dtype: type[np.uint8 | np.uint16]) -> None:
    """Write greys in [0, 1] as a new PNG of 8 or 16 bits."""
    with creating(path) as file:
        levels = (panorama.clip(0, 1) * np.iinfo(dtype).max).round().astype(dtype)
        Image.fromarray(levels).save(file, "png", compress_level=3)


@contextmanager
def _naming_faults(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, FileError):
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{name} is over the limit of {MAX_PIXELS:,} pixels. Shrink it.") from None
    except (OSError, SyntaxError, ValueError, EOFError, IndexError) as error:
        raise FileError(
            f"{name} is truncated, damaged or of a kind that cannot be read ({error}). Replace it."
        ) from error


def _frame_numbers(path: Path) -> tuple[list[int], bool]:
    """Which of a file's pictures are frames, and whether it is a TIFF of floats."""
    check_file(path)
    with path.open("rb") as file:
        if file.read(4) in _TIFF_STARTS:
            return _tiff_frame_numbers(path)
    with Image.open(path) as image:
        # A camera's JPEG may carry a preview as a second picture. Still formats have no n_frames.
        return list(range(1 if image.format == "MPO" else getattr(image, "n_frames", 1))), False


def _pictures(path: Path, numbers: list[int]) -> Iterator[Image.Image]:
    with Image.open(path) as image:
        for number in numbers:
            image.seek(number)
            yield image


def _grey(image: Image.Image, name: str) -> np.ndarray:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # Pillow's modes for 16 bits
        return np.asarray(image).astype(np.uint16)
    if image.mode != "F":
        return np.asarray(image.convert("L"))
    pixels = np.asarray(image)
    if not (pixels.min() >= -_FLOAT_SLACK and pixels.max() <= 1 + _FLOAT_SLACK):
        raise InputError(
            f"{name} holds floating-point greys from {pixels.min():g} to {pixels.max():g}, so its "
            "white is unknown. Scale them to [0, 1], or save 8 or 16 bits."
        )
    return pixels


def _tiff_frame_numbers(path: Path) -> tuple[list[int], bool]:
    """Thumbnails and masks are no frames. A TIFF whose white is unknown is refused."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        pages = [each.aspage() for each in tiff.pages]
        widest = max(pages, key=lambda page: page.imagewidth)
        kind, bits = np.dtype(widest.dtype).kind, widest.bitspersample
    if kind != "f" and (kind == "i" or bits not in _TIFF_WHOLE_BITS):
        raise InputError(
            f"{path} holds {'signed ' if kind == 'i' else ''}{bits}-bit whole numbers, so its "
            "white is unknown. Save it with 8 or 16 unsigned bits, or as floats in [0, 1]."
        )
    # Not every program marks its thumbnails as such, but they are at most half as wide.
    large = [2 * page.imagewidth > widest.imagewidth and not page.is_mask for page in pages]
    return np.flatnonzero(large).tolist(), kind == "f"


def _float_tiff_pictures(path: Path, numbers: list[int]) -> Iterator[Image.Image]:
    """Pillow cannot read most TIFFs of floats."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        for number in numbers:
            page = tiff.pages[number].aspage()
            if page.imagewidth * page.imagelength > MAX_PIXELS:
                raise Image.DecompressionBombError
            pixels = page.asarray()
            if "S" in page.axes:  # several samples to a pixel: colour, and perhaps opacity
                samples = np.moveaxis(pixels, page.axes.index("S"), -1)
                pixels = samples[..., :3] @ LUMA if samples.shape[-1] >= 3 else samples[..., 0]
            if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
                pixels = 1 - pixels
            image = Image.fromarray(pixels.astype(np.float32))
            orientation = ExifTags.Base.Orientation
            image.getexif()[orientation] = int(page.tags.valueof(orientation.value, 1))
            yield image


def _exif_time_s(image: Image.Image) -> float:
    """When a photograph was taken, by the camera's clock; NaN if it does not say."""
    tags = image.getexif().get_ifd(ExifTags.IFD.Exif)

    def tag(name: ExifTags.Base, default: str) -> str:
        return str(tags.get(name, "")).strip("\0 :") or default

    taken = tag(ExifTags.Base.DateTimeOriginal, "")
    fraction = tag(ExifTags.Base.SubsecTimeOriginal, "0")
    zone = tag(ExifTags.Base.OffsetTimeOriginal, "+00:00")
    try:
        moment = datetime.strptime(f"{taken}.{fraction[:6]}{zone}", "%Y:%m:%d %H:%M:%S.%f%z")
    except ValueError:
        return math.nan
    return moment.timestamp()
