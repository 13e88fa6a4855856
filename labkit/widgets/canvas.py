"""One figure, redrawn quickly: axes, titles and scenery are kept as pixels; only data is drawn."""

import io
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

WIDTH_PX, _DPI = 840, 84
_drawing = threading.Lock()  # matplotlib's fonts and caches are shared between figures


class Canvas:
    """Named axes in a mosaic: `canvas["map"]`."""

    def __init__(self, mosaic: list[list[str]], height_px: int, **ratios: Any) -> None:
        self.figure = Figure((WIDTH_PX / _DPI, height_px / _DPI), _DPI, facecolor="white")
        self._agg: Any = FigureCanvasAgg(self.figure)
        self._axes: dict[str, Axes] = self.figure.subplot_mosaic(mosaic, **ratios)  # type: ignore[arg-type]
        self._scenery: dict[str, tuple[Any, list[Artist]]] = {}
        self._frames: list[Any] = []
        self._background: Any = None
        self._legends: list[Any] = []
        for ax in self._axes.values():
            self._dress(ax)

    def __getitem__(self, name: str) -> Axes:
        return self._axes[name]

    def keep(self, name: str, key: object, draw: Callable[[Axes], object]) -> None:
        """Scenery, such as a world's plan: drawn again only when `key` changes. Call it first."""
        if name not in self._scenery or self._scenery[name][0] != key:
            self[name].clear()
            self._dress(self[name])
            draw(self[name])
            self._scenery[name], self._background = (key, _artists(self[name])), None

    def render(self, paint: Callable[[], object]) -> Image.Image:
        with _drawing:
            for artist in self._data():
                artist.remove()
            paint()
            data = sorted(self._data(), key=Artist.get_zorder)
            frames = [(ax.get_xlim(), ax.get_ylim(), ax.get_title()) for ax in self._axes.values()]
            legends = [ax.get_legend() for ax in self._axes.values()]
            if self._background is None or (frames, legends) != (self._frames, self._legends):
                self._draw_background(data)
                self._frames, self._legends = frames, legends
            self._agg.restore_region(self._background)
            for artist in data:
                self.figure.draw_artist(artist)
            return Image.fromarray(np.asarray(self._agg.buffer_rgba())).convert("RGB")

    def locate(self, x_px: float, y_px: float) -> tuple[str, float, float] | None:
        """The axes under a pixel of the picture, and the point in their own units."""
        point = x_px, self.figure.bbox.height - y_px
        for name, ax in self._axes.items():
            if ax.bbox.contains(*point):
                x, y = ax.transData.inverted().transform(point).tolist()
                return name, x, y
        return None

    def _data(self) -> list[Artist]:
        kept = {artist for _, artists in self._scenery.values() for artist in artists}
        return [each for ax in self._axes.values() for each in _artists(ax) if each not in kept]

    def _draw_background(self, data: list[Artist]) -> None:
        if self._background is None:
            self.figure.set_layout_engine("constrained")
            for _ in range(2):  # with fixed aspects, one pass does not settle
                self.figure.get_layout_engine().execute(self.figure)  # type: ignore[union-attr]
            self.figure.set_layout_engine("none")
        for artist in data:
            artist.set_visible(False)
        self._agg.draw()
        self._background = self._agg.copy_from_bbox(self.figure.bbox)
        for artist in data:
            artist.set_visible(True)

    @staticmethod
    def _dress(ax: Axes) -> None:
        ax.set_title("", y=1, fontsize=11)  # a fixed y spares matplotlib a search for room
        ax.spines[["top", "right"]].set_visible(False)


def _artists(ax: Axes) -> list[Artist]:
    return [*ax.images, *ax.collections, *ax.patches, *ax.lines, *ax.texts]


def png(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "png", compress_level=1)
    return buffer.getvalue()
