"""The lens that a 360° photograph or video declares in its tags.

Reference: Google, "Photo Sphere XMP Metadata". Its "Spherical Video RFC" uses the same names.
"""

from dataclasses import replace

from labkit.errors import InputError
from labkit.io.images import Frame
from labkit.optics import Equirectangular

_ROUNDING = 0.01  # sizes that differ by less than this share are the same size


def declared_lens(frame: Frame, given: Equirectangular) -> Equirectangular | None:
    """The lens that a frame declares, with what the user has set kept. None if it declares none."""
    said = frame.sphere_tags
    if said.get("ProjectionType", "").lower() != "equirectangular":
        return None

    def number(name: str, default: float) -> float:
        try:
            return float(said.get(name, default))
        except ValueError:
            raise InputError(f"{frame.name}: its tag {name} is not a number.") from None

    rows, columns = frame.shape
    width = number("CroppedAreaImageWidthPixels", columns)
    height = number("CroppedAreaImageHeightPixels", width / 2)
    full_width = number("FullPanoWidthPixels", width)
    full_height = number("FullPanoHeightPixels", max(full_width / 2, height))
    if min(width, height, full_height) <= 0:
        raise InputError(f"{frame.name}: the sizes in its tags are not all positive.")
    if width < full_width * (1 - _ROUNDING):
        raise InputError(
            f"{frame.name} says that it spans {360 * width / full_width:.0f}°. A panorama must go "
            "all the way round."
        )
    if abs(rows * width / columns - height) > _ROUNDING * full_height:
        return None  # an editor has cropped the picture, and left its metadata as it was

    top_deg = 90 - 180 * number("CroppedAreaTopPixels", 0) / full_height
    bottom_deg = max(top_deg - 180 * height / full_height, -90)
    top_deg, bottom_deg = given.frame_elevation_deg or (top_deg, bottom_deg)
    band_deg = given.elevation_deg
    if band_deg == Equirectangular().elevation_deg:
        band_deg = min(band_deg[0], top_deg), max(band_deg[1], bottom_deg)
    return replace(
        given,
        elevation_deg=band_deg,
        frame_elevation_deg=(top_deg, bottom_deg),
        pitch_deg=number("PosePitchDegrees", 0) if given.pitch_deg is None else given.pitch_deg,
        roll_deg=number("PoseRollDegrees", 0) if given.roll_deg is None else given.roll_deg,
    )
