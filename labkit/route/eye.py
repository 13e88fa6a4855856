"""What a model sees of a panorama."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_choice, check_count, check_range
from labkit.panorama import Image, Shape, as_elevation_span, as_panorama, azimuths_deg, turned_views
from labkit.recording import Recording
from labkit.route import light
from labkit.tags import saved_as

Normalisation = Literal["contrast", "edges"] | bool

MAX_PIXELS_A_SIDE = 2000  # finer than any panoramic camera needs
_FEWEST_ROWS = 3  # the tallest Haar-like feature has three cells
_FULL_WIDTH_IN_SIGMAS = 2.355  # of a Gaussian, at half its height: 2√(2 ln 2)


@saved_as("eye")
@dataclass(frozen=True)
class Eye:
    """An eye's resolution and limits, and the processing behind it.

    Parameters
    ----------
    columns, rows : int, optional
        Pixels round the full circle, and from top to bottom. By default the method chooses.
    field_of_view_deg : float
        The width of what is seen, centred ahead. A desert ant has about 296°.
    elevation_deg : (float, float), optional
        The top and bottom of what is seen, in degrees above the horizon. By default it is all
        that the panorama shows. This needs `span_deg`.
    span_deg : (float, float), optional
        The elevations of the panoramas' own top and bottom edges. `lk.train` takes it from the
        recording; give it only for a recording that does not know, or to call `views` yourself.
    acceptance_deg : float
        Each pixel's blur, as a Gaussian's full width at half its height. Where the span is
        unknown, the blur is as many pixels tall as it is wide.
    equalise : bool
        Spread the greys evenly over [0, 1], which undoes a change of exposure.
    sky_mask : bool
        Keep only the skyline, as white on black.
    normalise : {"contrast", "edges"} or bool, optional
        Undo any change of exposure, of gamma or of light from one side. Then "contrast" (or True)
        compares each grey with those at nearby bearings, and "edges" with the one above it. By
        default the method chooses; on its own, the eye leaves the greys as they are.
    lighting : Lighting
        The constants behind `normalise`, which a saved model keeps.

    Examples
    --------
    >>> import labkit as lk
    >>> panorama = lk.worlds.arena().view(lk.Pose(1.5, 1.0))
    >>> lk.Eye(columns=36, rows=8, field_of_view_deg=180).views(panorama, [-30, 0, 30]).shape
    (3, 8, 18)
    """

    columns: int | None = None
    rows: int | None = None
    field_of_view_deg: float = 360.0
    elevation_deg: tuple[float, float] | None = None
    span_deg: tuple[float, float] | None = None
    acceptance_deg: float = 0.0
    equalise: bool = False
    sky_mask: bool = False
    normalise: Normalisation | None = None
    lighting: light.Lighting = field(default_factory=light.Lighting, repr=False)

    def __post_init__(self) -> None:
        for name, size in ("columns", self.columns), ("rows", self.rows):
            if size is not None:
                check_count(name, size, 1, MAX_PIXELS_A_SIDE)
        check_range("field_of_view_deg", self.field_of_view_deg, 20, 360)
        check_range("acceptance_deg", self.acceptance_deg, 0, 180)
        if self.normalise is True:
            object.__setattr__(self, "normalise", "contrast")
        if self.normalise not in (None, False):
            check_choice("normalise", self.normalise, ("contrast", "edges"))
        if self.elevation_deg is not None:
            object.__setattr__(self, "elevation_deg", as_elevation_span(self.elevation_deg))
        if self.span_deg is not None:
            object.__setattr__(self, "span_deg", as_elevation_span(self.span_deg))
        if self.elevation_deg and self.span_deg:
            top_deg, bottom_deg = self.elevation_deg
            if top_deg > self.span_deg[0] or bottom_deg < self.span_deg[1]:
                raise InputError(
                    f"The eye's elevation_deg, {self.elevation_deg}, reaches outside the "
                    f"panoramas, which span {self.span_deg}."
                )

    def spanning(self, recording: Recording) -> Eye:
        """This eye, told the elevation span of a recording's panoramas.

        Parameters
        ----------
        recording : Recording
            If it does not know its span, the eye keeps its own.

        Returns
        -------
        Eye
        """
        span_deg = recording.elevation_deg
        if span_deg is None:
            return self
        if self.span_deg is not None and not np.allclose(self.span_deg, span_deg):
            raise InputError(
                f"The eye has span_deg={self.span_deg}, but the recording spans {span_deg}. "
                "Leave span_deg out, and the recording's is used."
            )
        return replace(self, span_deg=span_deg)

    def fitted(
        self,
        recording: Recording,
        columns: int,
        rows: int | None = None,
        *,
        normalise: Normalisation = False,
    ) -> Eye:
        """This eye, with all that it leaves open filled in for a recording.

        Parameters
        ----------
        recording : Recording
            Gives the elevation span and the shape of a pixel.
        columns, rows : int
            The method's own choice. With no `rows`, pixels keep the shape of the recording's.
        normalise : {"contrast", "edges", False}
            The method's own choice. It yields to `equalise` and `sky_mask`.

        Returns
        -------
        Eye
        """
        if self.equalise and self.sky_mask:
            raise InputError("Choose equalise or sky_mask: a mask leaves no greys to equalise.")
        eye = self.spanning(recording)
        columns = eye.columns or columns
        height, width = eye._band(recording.panoramas[0]).shape
        in_proportion = np.clip(round(height * columns / width), _FEWEST_ROWS, columns // 2)
        rows = eye.rows or rows or max(int(in_proportion), 1)
        if eye.normalise is None:
            eye = replace(eye, normalise=False if eye.equalise or eye.sky_mask else normalise)
        if not eye.normalise and eye.lighting != light.Lighting():
            raise InputError("This eye does not normalise, so it has no use for its lighting.")
        return replace(eye, columns=columns, rows=rows)

    def views(self, panorama: ArrayLike, offsets_deg: ArrayLike = (0.0,)) -> Image:
        """What is seen after each left turn.

        Parameters
        ----------
        panorama : array of shape (rows, columns)
            Of any size. It is turned at full resolution, and only then shrunk.
        offsets_deg : array of shape (turns,)

        Returns
        -------
        array of shape (turns, rows, columns in the field of view)
            Greys in [0, 1]; or, with `normalise`, values about 0 with a spread of about 1.
        """
        image = self._band(as_panorama(panorama))
        if self.sky_mask:
            image = light.sky_mask(image).astype(np.float32)
        elif self.equalise:
            image = light.equalise(image)
        if self.normalise:
            image = self.lighting.standard(image)
        if self.acceptance_deg:
            image = self._blurred(image)
        shape: Shape = self.rows or image.shape[0], self.columns or image.shape[1]
        views = turned_views(image, offsets_deg, shape)[..., self._in_view(shape[1])]
        if self.normalise == "contrast":
            return self.lighting.contrast(views, columns=shape[1])
        if self.normalise == "edges":
            return self.lighting.edges(views)
        return views

    def _band(self, image: Image) -> Image:
        """The rows that lie within `elevation_deg`."""
        if self.elevation_deg is None:
            return image
        if self.span_deg is None:
            raise InputError(
                "The eye has elevation_deg, but how high and low the panoramas reach is unknown. "
                "Give the recording its elevation_deg, or the eye span_deg=(top, bottom)."
            )
        top, bottom = np.interp(self.elevation_deg, self.span_deg[::-1], (len(image), 0))
        first = min(round(top), len(image) - 1)
        return image[first : max(round(bottom), first + 1)]

    def _blurred(self, image: Image) -> Image:
        from scipy.ndimage import gaussian_filter  # slow to import, and seldom needed

        rows_per_deg = columns_per_deg = image.shape[1] / 360
        if self.span_deg is not None:
            top_deg, bottom_deg = self.elevation_deg or self.span_deg
            rows_per_deg = image.shape[0] / (top_deg - bottom_deg)
        sigma_deg = self.acceptance_deg / _FULL_WIDTH_IN_SIGMAS
        sigmas = sigma_deg * rows_per_deg, sigma_deg * columns_per_deg
        return np.asarray(gaussian_filter(image, sigmas, mode=("nearest", "wrap")))

    def _in_view(self, columns: int) -> slice:
        """The columns whose centres lie in the field of view; the middle ones always do."""
        blind = int(np.sum(azimuths_deg(columns) > self.field_of_view_deg / 2 + 1e-9))
        blind = min(blind, (columns - 1) // 2)
        return slice(blind, columns - blind)


OPEN_EYE = Eye()  # it leaves every choice to the method
