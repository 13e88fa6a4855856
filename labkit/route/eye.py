"""What a model sees of a panorama: how finely, how widely, and whatever the light.

Light turns a grey g into gain × g ** gamma, where the gain may vary slowly with the bearing. In
logarithms that is log gain + gamma × log g: a shift and a stretch, which are easy to undo.
`Lighting` undoes them, and an `Eye` uses it.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from labkit.errors import InputError, check_choice, check_count, check_range
from labkit.panorama import (
    Image,
    Shape,
    as_elevation_span,
    as_panorama,
    azimuths_deg,
    filled,
    resize,
    turned_views,
)
from labkit.recording import Recording
from labkit.tags import saved_as

Normalisation = Literal["contrast", "edges"] | bool

MAX_PIXELS_A_SIDE = 2000  # finer than any panoramic camera needs
_FEWEST_ROWS = 3  # the tallest Haar-like feature has three cells
_FULL_WIDTH_IN_SIGMAS = 2.355  # of a Gaussian, at half its height: 2√(2 ln 2)
_FAINTEST = 1e-6  # far below one grey level; it keeps a blank view from dividing by zero
_NARROWEST_WINDOW = 3  # columns: a pixel and its two neighbours


@saved_as("lighting")
@dataclass(frozen=True)
class Lighting:
    """The steps by which an `Eye` normalises the light, and their constants.

    Attributes
    ----------
    window_deg : float
        How wide "nearby" is: narrow beside the sun's shading, and wide beside a landmark.
    black : float
        This share of the mean grey is added before taking logarithms, since log 0 is infinite.
        It is about one 8-bit grey level.
    spread : float
        The mean size of the log greys in standard light. It is about that of a daylight scene.
    limit : float
        The largest size of a log grey, so that a lamp or a deep shadow cannot drown the rest.
    noise_floor : float
        Differences under about this share of the mean grey are not amplified.
    """

    window_deg: float = 45.0
    black: float = 0.004
    spread: float = 0.4
    limit: float = 1.6
    noise_floor: float = 0.05

    def standard(self, panorama: Image) -> Image:
        """The panorama in standard light, with greys in (0, 1].

        This comes before any shrinking: gamma cannot be undone once pixels have been averaged.
        It also comes before the field of view is cut out.
        """
        logs = np.log(np.maximum(panorama, 0) + (self.black * panorama.mean() + _FAINTEST))
        logs -= self._nearby_mean(logs, panorama.shape[1])  # undoes the gain
        logs *= self.spread / max(np.abs(logs).mean(), self.black)  # undoes gamma
        return np.asarray(np.exp(np.clip(logs, -self.limit, self.limit) - self.limit))

    def contrast(self, views: Image, columns: int) -> Image:
        """Each grey of `views` against those nearby, where `columns` go round the full circle.

        Bright stays bright and dark stays dark, which suits features that add up areas.
        """
        shares = views / self._nearby_mean(views, columns)
        deviations = shares - self._nearby_mean(shares, columns)
        spread = np.sqrt(np.abs(self._nearby_mean(deviations**2, columns)))
        return np.asarray(deviations / (spread + self.noise_floor))

    def edges(self, views: Image) -> Image:
        """How much brighter each pixel of `views` is than the one above it.

        Level edges, such as the skyline, shift less with a step aside than upright ones do.
        """
        logs = np.log(views + self.noise_floor * views.mean(axis=(1, 2), keepdims=True))
        steps = np.zeros_like(logs)
        steps[:, 1:] = np.diff(logs, axis=1)
        # The top row has no pixel above. It compares whole columns, so that upright stripes show.
        steps[:, 0, 1:] = np.diff(logs.mean(axis=1), axis=1)
        # What a row has all the way round, such as the horizon, says nothing of the heading.
        steps -= steps.mean(axis=2, keepdims=True)
        spread = np.sqrt(np.mean(steps**2, axis=(1, 2), keepdims=True))
        return np.asarray(steps / np.maximum(spread, self.black))

    def _nearby_mean(self, pixels: Image, columns: int) -> Image:
        """The mean over all rows of the columns within the window round each column."""
        from scipy.ndimage import uniform_filter1d  # SciPy is slow to import

        window = 1 + 2 * int(self.window_deg / 2 * columns / 360)  # odd, so that it is centred
        means = pixels.mean(axis=-2, keepdims=True)
        return np.asarray(uniform_filter1d(means, max(window, _NARROWEST_WINDOW), mode="wrap"))


def equalise(panorama: Image) -> Image:
    """Histogram equalisation: each grey becomes the share of pixels that are no brighter."""
    from skimage.exposure import equalize_hist

    # scikit-image counts whole numbers exactly, where it would put the greys into 256 bins.
    _, ranks = np.unique(panorama, return_inverse=True)
    return as_panorama(equalize_hist(ranks.reshape(panorama.shape)))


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
        Keep only the skyline, as white on black. The sky is what lies above Otsu's threshold.
    normalise : {"contrast", "edges"} or bool, optional
        Undo any change of exposure, of gamma or of light from one side. Then "contrast" (or True)
        compares each grey with those at nearby bearings, and "edges" with the one above it. By
        default the method chooses; on its own, the eye leaves the greys as they are. Sharp shadows
        and burnt-out highlights are not undone. `equalise` and `sky_mask` are simpler ways, and
        either replaces the method's choice.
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
    lighting: Lighting = field(default_factory=Lighting, repr=False)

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
        for name, span_deg in ("elevation_deg", self.elevation_deg), ("span_deg", self.span_deg):
            if span_deg is not None:
                object.__setattr__(self, name, as_elevation_span(span_deg))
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
        if not eye.normalise and eye.lighting != Lighting():
            raise InputError("This eye does not normalise, so it has no use for its lighting.")
        return replace(eye, columns=columns, rows=rows)

    def views(self, panorama: ArrayLike, offsets_deg: ArrayLike = (0.0,)) -> Image:
        """What is seen after each left turn.

        Parameters
        ----------
        panorama : array of shape (rows, columns)
            Of any size. It is turned at full resolution, and only then shrunk. Unseen pixels are
            `lk.panorama.filled`.
        offsets_deg : array of shape (turns,)

        Returns
        -------
        array of shape (turns, rows, columns in the field of view)
            Greys in [0, 1]; or, with `normalise`, values about 0 with a spread of about 1.
        """
        image = self._band(filled(as_panorama(panorama)))
        if self.sky_mask:
            from skimage.filters import threshold_otsu

            image = (image > threshold_otsu(image)).astype(np.float32)
        elif self.equalise:
            image = equalise(image)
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

    def whole(self, panorama: Image) -> Image:
        """Return what is seen of a `panorama` all the way round, with NaN for what is not."""
        seen = self.views(panorama)[0]
        whole = np.full((len(seen), self.columns or panorama.shape[1]), np.nan, dtype=np.float32)
        whole[:, self._in_view(whole.shape[1])] = seen
        if np.isnan(panorama).any():
            whole[np.isnan(resize(self._band(panorama), (len(whole), whole.shape[1])))] = np.nan
        return whole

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
