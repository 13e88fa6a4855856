"""Cameras that see the whole sphere, of which a band round the horizon is kept."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_range
from labkit.geometry import Floats
from labkit.optics.lenses import DEFAULT_COLUMNS, Lens
from labkit.optics.seams import RIM_STEP_DEG, ends_meet, is_stereo_pair, rims_agree
from labkit.panorama import Image, Shape, as_elevation_span, as_panorama, filled, resize

_WHOLE_SPHERE_DEG = (90.0, -90.0)
_DARK = 0.06  # the grey round a fisheye's circle is below this
# Angles off a fisheye's axis: the band that the other one sees too, and some slack.
_RIM_DEG = np.arange(84, 96 + RIM_STEP_DEG, RIM_STEP_DEG)


@dataclass(frozen=True, kw_only=True)
class Sphere(Lens):
    """A lens whose `elevation_deg` chooses the band to keep."""

    elevation_deg: tuple[float, float] = (60.0, -30.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        as_elevation_span(self.elevation_deg)  # it may not be None

    def rows(self, frame_shape: Shape, columns: int) -> int:
        """The height at which pixels are square, at a width of `columns`."""
        top_deg, bottom_deg = self.elevation_deg
        return max(round(columns * (top_deg - bottom_deg) / 360), 1)

    def _direction(self, down: Floats, left_deg: Floats) -> tuple[Floats, Floats, Floats]:
        """The unit vector of a point in the panorama: its parts ahead, to the left and above."""
        up, left = np.radians(np.interp(down, (0, 1), self.elevation_deg)), np.radians(left_deg)
        return np.cos(up) * np.cos(left), np.cos(up) * np.sin(left), np.sin(up)


@dataclass(frozen=True, kw_only=True)
class Equirectangular(Sphere):
    """A stitched frame, whose columns are azimuths and whose rows are elevations.

    Parameters
    ----------
    elevation_deg : (float, float)
        The top and the bottom of the band to keep.
    frame_elevation_deg : (float, float), optional
        The elevations of the frame's own top and bottom edges. By default they are what its file's
        tags say; with no tags, it must be a whole sphere, twice as wide as it is high.
    pitch_deg, roll_deg : float, optional
        How the camera leant: nose up, and then right side down. The panorama is levelled. By
        default they are what the tags say, or else 0. A compass heading in the tags is not used.
    forward_deg, mirrored
        As for `Lens`.
    """

    frame_elevation_deg: tuple[float, float] | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("pitch_deg", self.pitch_deg or 0, -90, 90)
        check_range("roll_deg", self.roll_deg or 0, -360, 360)
        top_deg, bottom_deg = _WHOLE_SPHERE_DEG
        if self.frame_elevation_deg is not None:
            top_deg, bottom_deg = as_elevation_span(self.frame_elevation_deg)
            object.__setattr__(self, "frame_elevation_deg", (top_deg, bottom_deg))
        if self.elevation_deg[0] > top_deg or self.elevation_deg[1] < bottom_deg:
            raise InputError(
                f"The frame reaches only from {top_deg:g}° to {bottom_deg:g}°. Keep elevation_deg "
                f"within that, not {self.elevation_deg}."
            )

    def place(self, frame_shape: Shape, down: Floats, left_deg: Floats) -> tuple[Floats, Floats]:
        """Directions are turned into the camera's own axes, and read off. See `Lens.place`."""
        ahead, left, above = self._direction(down, left_deg)
        ahead, above = _rotated(ahead, above, -(self.pitch_deg or 0))
        left, above = _rotated(left, above, -(self.roll_deg or 0))
        up_deg = np.degrees(np.arctan2(above, np.hypot(ahead, left)))
        azimuth_deg = np.degrees(np.arctan2(left, ahead))
        top_deg, bottom_deg = self.frame_elevation_deg or _WHOLE_SPHERE_DEG
        height, width = frame_shape
        y = (top_deg - up_deg) / (top_deg - bottom_deg) * height
        return y, (180 - azimuth_deg) / 360 * width

    def check_fits(self, frame: ArrayLike) -> None:
        """Raise `InputError` unless a grey `frame` is one whole sphere, or its span is stated."""
        if self.frame_elevation_deg is not None:
            return
        image = filled(as_panorama(frame, "frame"))
        height, width = image.shape
        small = resize(image, (180, 360))
        if not math.isclose(width, 2 * height, rel_tol=0.02):
            fault = f"It is {width} × {height}, not 2:1, like a stereo pair, a cube map or a crop"
        elif is_stereo_pair(small):
            fault = "Its halves are alike, as a stereo pair's are"
        elif not ends_meet(small[None]):
            fault = "Its ends do not meet, like a forward camera's frame or a cube map"
        elif DualFisheye()._outside(small).mean() < _DARK < np.median(small) / 2:
            fault = 'It shows two circles, for which lens is "dual-fisheye"'
        else:
            return
        raise InputError(
            f"{fault}. Export one equirectangular sphere. If this is one, or a band of one, say "
            "what it spans, as in lk.optics.Equirectangular(frame_elevation_deg=(90, -90))."
        )


@dataclass(frozen=True, kw_only=True)
class DualFisheye(Sphere):
    """The unstitched frame of two equidistant fisheyes that stand back to back.

    By default the circles are upright, side by side and as large as fits, with the forward one on
    the left. If instead they lie along the top of a taller frame, they are read as a `ThetaS`.
    Lengths are shares of the frame's width, so that one layout serves every resolution.

    Circles that do not agree where they meet are refused. Those that are turned by equal and
    opposite angles do agree, and give a rolled view, so look at a strip before you train.

    Parameters
    ----------
    field_deg : float
        The angle that a circle's diameter spans.
    centres : ((float, float), (float, float)), optional
        x and y, from the top left corner, of the forward and the rear circle.
    radius : float, optional
        The radius of both.
    turns_deg : (float, float)
        Where up lies in each circle, anticlockwise from the top of the frame.
    elevation_deg : (float, float)
        The top and the bottom of the band to keep.
    forward_deg, mirrored
        As for `Lens`.
    """

    field_deg: float = 195.0
    centres: tuple[tuple[float, float], tuple[float, float]] | None = None
    radius: float | None = None
    turns_deg: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("field_deg", self.field_deg, 180, 270)
        if self.radius is not None:
            check_range("radius, as a share of the frame's width,", self.radius, 0.01, 1)
        if np.shape(self.turns_deg) != (2,):
            raise InputError("turns_deg must be two angles, one for each circle.")
        for turn_deg in self.turns_deg:
            check_range("Each of turns_deg", turn_deg, -360, 360)
        object.__setattr__(self, "turns_deg", tuple(self.turns_deg))
        if self.centres is not None:
            if np.shape(self.centres) != (2, 2):
                raise InputError("centres must be two pairs of x and y, one for each circle.")
            for share in np.ravel(self.centres).tolist():
                check_range("Each of centres, as a share of the frame's width,", share, 0, 2)
            object.__setattr__(self, "centres", tuple(map(tuple, self.centres)))

    def unwrap(self, frame: ArrayLike, columns: int = DEFAULT_COLUMNS) -> Image:
        """The panorama, half from each circle. See `Lens.unwrap`."""
        image = filled(as_panorama(frame, "frame"))
        return Lens.unwrap(self._laid_out_for(image), image, columns)

    def place(self, frame_shape: Shape, down: Floats, left_deg: Floats) -> tuple[Floats, Floats]:
        """Each direction lands in the circle that faces it. See `Lens.place`."""
        ahead, left, above = self._direction(down, left_deg)
        off_axis_deg = np.degrees(np.arccos(np.abs(ahead)))
        roll_deg = np.degrees(np.arctan2(left, above))
        front_y, front_x = self._in_circle(0, frame_shape, off_axis_deg, roll_deg)
        # The rear lens has the robot's left on its right.
        rear_y, rear_x = self._in_circle(1, frame_shape, off_axis_deg, -roll_deg)
        return np.where(ahead >= 0, front_y, rear_y), np.where(ahead >= 0, front_x, rear_x)

    def check_fits(self, frame: ArrayLike) -> None:
        """Raise `InputError` unless the two circles of a grey `frame` agree where they meet."""
        from scipy.ndimage import map_coordinates

        image = filled(as_panorama(frame, "frame"))
        lens = self._laid_out_for(image)
        roll_deg = np.arange(0.0, 360.0, RIM_STEP_DEG)
        front = lens._in_circle(0, image.shape, _RIM_DEG[:, None], roll_deg)
        rear = lens._in_circle(1, image.shape, 180 - _RIM_DEG[:, None], -roll_deg)
        rims = [map_coordinates(image, rim, order=1, mode="nearest") for rim in (front, rear)]
        if not rims_agree(rims[0], rims[1], lens._outside(image)):
            raise InputError(
                "The two fisheye circles do not join up, so the layout is not this camera's. Give "
                "lk.optics.DualFisheye its centres, radius, turns_deg and field_deg."
            )

    def _outside(self, image: Image) -> Image:
        """The greys that lie outside both circles."""
        y, x = np.ogrid[: image.shape[0], : image.shape[1]]
        circles = (self._circle_px(circle, image.shape) for circle in (0, 1))
        front, rear = (np.hypot(x - left, y - top) > radius for left, top, radius in circles)
        return np.asarray(image[front & rear])

    def _circle_px(self, circle: int, frame_shape: Shape) -> tuple[float, float, float]:
        """x, y and radius of the forward circle (0) or the rear one (1)."""
        height, width = frame_shape
        side_by_side = (0.25, height / width / 2), (0.75, height / width / 2)
        x, y = (self.centres or side_by_side)[circle]
        radius_px = self.radius * width if self.radius else min(height / 2, width / 4)
        return x * width, y * width, radius_px

    def _in_circle(
        self, circle: int, frame_shape: Shape, off_axis_deg: Floats, roll_deg: Floats
    ) -> tuple[Floats, Floats]:
        """y and x of a ray `off_axis_deg` from a lens's axis, `roll_deg` anticlockwise from up."""
        x, y, radius_px = self._circle_px(circle, frame_shape)
        reach_px = radius_px * off_axis_deg / (self.field_deg / 2)
        angle = np.radians(roll_deg + self.turns_deg[circle])
        return y - reach_px * np.cos(angle), x - reach_px * np.sin(angle)

    def _laid_out_for(self, image: Image) -> "DualFisheye":
        """This lens; or, if it gives no layout and the frame is a Theta S's, with that layout."""
        height, width = image.shape
        spare_rows = height - width // 2
        if self.centres or self.radius or any(self.turns_deg) or spare_rows < 2:
            return self
        # Centred circles would leave half of the spare rows dark at the top. These leave them all
        # dark at the bottom.
        if image[: spare_rows // 2].mean() <= 2 * image[-spare_rows:].mean():
            return self
        theta = ThetaS()
        return replace(self, centres=theta.centres, radius=theta.radius, turns_deg=theta.turns_deg)


@dataclass(frozen=True, kw_only=True)
class ThetaS(DualFisheye):
    """The raw 16:9 frame of a Ricoh Theta S: two circles at the top, lying foot to foot.

    Parameters
    ----------
    centres, radius, turns_deg
        As for `DualFisheye`, but preset for this camera. The radius was fitted to one real frame.
    field_deg, elevation_deg, forward_deg, mirrored
        As for `DualFisheye`.
    """

    centres: tuple[tuple[float, float], tuple[float, float]] | None = ((0.25, 0.25), (0.75, 0.25))
    radius: float | None = 0.243
    turns_deg: tuple[float, float] = (90.0, -90.0)


def _rotated(first: Floats, second: Floats, angle_deg: float) -> tuple[Floats, Floats]:
    """Two parts of a vector, after a turn from the first axis toward the second."""
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    return first * cos - second * sin, first * sin + second * cos
