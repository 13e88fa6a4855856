"""What a folder holds: which files are its images, in what order, and what else is there."""

import re
import warnings
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from labkit.io.images import SUFFIXES

# Raw pictures, and others that cannot be read. Insta360's .insp can: it is an unstitched JPEG.
_RAW = {
    ".arw", ".avif", ".cr2", ".cr3", ".dng", ".exr", ".gpr", ".hdr", ".heic", ".heif", ".hif",
    ".insp", ".jp2", ".jxl", ".nef", ".orf", ".pfm", ".psd", ".raf", ".raw", ".rw2",
}  # fmt: skip
_TABLES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}
# Files that hold neither views nor poses, by their ending and by their whole name less the ending.
_ASIDE_SUFFIXES = {".aae", ".ipynb", ".md", ".pdf", ".py", ".toml", ".xmp"}
_ASIDE_STEMS = {"desktop", "labkit", "licence", "license", "notes", "readme", "thumbs"}
# A number with one point in it. With more, as in 9.05.01, it is a time of day or a date.
_DECIMAL = r"(?<!\d)(?<!\d\.)\d+\.\d+(?!\.?\d)"


@dataclass(frozen=True)
class Listing:
    """The visible things in a folder, by kind."""

    images: list[Path]  # in natural order
    unreadable_images: list[Path]
    tables: list[Path]
    others: list[Path]  # which might hold views or poses


def list_folder(folder: Path) -> Listing:
    """Sort a folder's contents. Hidden files, and Excel's locks, are not the user's."""
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    # Cameras save one picture both raw and as a JPEG. The JPEG then stands for both.
    finished = {path.stem for path in paths if path.suffix.lower() in SUFFIXES - _RAW}
    paths = [path for path in paths if path.suffix.lower() not in _RAW or path.stem not in finished]
    images = [path for path in paths if path.suffix.lower() in SUFFIXES]
    listing = Listing(in_natural_order(images), [], [], [])
    for path in paths:
        stem, suffix = path.stem.lower(), path.suffix.lower()
        if suffix in SUFFIXES or suffix in _ASIDE_SUFFIXES:
            continue
        if suffix in _RAW:
            listing.unreadable_images.append(path)
        elif suffix in _TABLES or (stem == "poses" and path.is_file()):
            listing.tables.append(path)
        elif stem not in _ASIDE_STEMS:
            listing.others.append(path)
    return listing


def in_natural_order(paths: list[Path]) -> list[Path]:
    """Sort by name, with numbers by value: img10 after img9, and 12.5 after 12.25."""
    decimals = [number for path in paths for number in re.findall(_DECIMAL, path.stem)]
    fractions = [number.partition(".")[2] for number in decimals]
    # Only a counter goes from 1.9 to 1.10. A decimal would have been written as 1.1, or as 1.90.
    ends_in_zero = any(len(digits) > 1 and digits.endswith("0") for digits in fractions)
    counters = ends_in_zero and len({len(digits) for digits in fractions}) > 1
    number = r"(\d+)" if counters else rf"({_DECIMAL}|\d+)"

    def key(path: Path) -> list[str | Decimal]:
        """Text and numbers by turns."""
        parts = re.split(number, path.stem.lower())
        return [Decimal(part) if k % 2 else part for k, part in enumerate(parts)]

    return sorted(paths, key=key)


def warn_of_unread(paths: list[Path], advice: str) -> None:
    """Say that these files were passed over, if there are any."""
    if paths:
        warnings.warn(f"{paths[0].parent}: not read: {some_names(paths)}. {advice}", stacklevel=5)


def some_names(paths: list[Path], most: int = 3) -> str:
    """The first few names, for a message."""
    names = ", ".join(path.name for path in paths[:most])
    return names if len(paths) <= most else f"{names} and {len(paths) - most:,} more"
