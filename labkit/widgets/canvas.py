"""One figure, redrawn quickly: axes, titles and scenery are kept as pixels; only data is drawn."""

from __future__ import annotations

import struct
import threading
import zlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox, ScaledTranslation
from PIL import Image

from labkit.plots.style import new_legend

WIDTH_PX, _DPI = 840, 84
_MOST_BACKGROUNDS = 6  # each takes 1.5 MB
_MARGIN = 1.03  # so that a mark on the very edge is seen whole
_LEGEND_DROP_IN = 0.375  # clear of the ticks and the axis label
_MARKER_PX, _LETTER_PX = 38, 6  # about what each takes in a legend
_drawing = threading.Lock()  # matplotlib's fonts and caches are shared between figures

Span = tuple[float, float]
Draw = Callable[["Canvas", Any, Mapping[str, Any]], str]
_Background = tuple[Any, list[Bbox]]  # everything but the data, as pixels; and where the axes lie


class Canvas:
    """Named axes in a mosaic: `canvas["map"]`. The arguments are those of `subplot_mosaic`."""

    def __init__(self, mosaic: list[list[str]], height_px: int, **ratios: Any) -> None:
        self.mosaic, self.height_px, self.ratios = mosaic, height_px, ratios
        self.figure = Figure((WIDTH_PX / _DPI, height_px / _DPI), _DPI, facecolor="white")
        self._agg: Any = FigureCanvasAgg(self.figure)
        self._axes: dict[str, Axes] = self.figure.subplot_mosaic(mosaic, **ratios)  # type: ignore[arg-type]
        self._scenery: dict[str, tuple[Any, list[Artist]]] = {}
        self._maps: dict[str, MapAxes] = {}
        self._backgrounds: dict[object, _Background] = {}
        self._boxes: list[Bbox] = []
        for ax in self._axes.values():
            _dress(ax)

    def __getitem__(self, name: str) -> Axes:
        return self._axes[name]

    def keep(self, name: str, key: object, draw: Callable[[Axes], object]) -> None:
        """Scenery, such as a world's plan: drawn again only when `key` changes. Call it first.

        Axes whose name begins with "map" are widened, at true aspect, to fill their part.
        """
        if name in self._scenery and self._scenery[name][0] == key:
            return
        ax = self[name]
        ax.clear()
        _dress(ax)
        draw(ax)
        self._scenery[name] = key, _artists(ax)
        self._backgrounds.clear()
        if name.startswith("map"):
            self._maps[name] = MapAxes(ax)

    def hide(self, name: str) -> None:
        """Leave some axes out of this one picture, since there is nothing to show in them."""
        self[name].set_visible(False)

    def render(
        self, draw: Draw, result: Any, settings: Mapping[str, Any]
    ) -> tuple[Image.Image, str]:
        """Call ``draw(canvas, result, settings)``. Return the picture, and the sentence."""
        with _drawing:
            for artist in self._data():
                artist.remove()
            for ax in self._axes.values():
                ax.set_visible(True)
            sentence = draw(self, result, settings)
            data = sorted(self._data(), key=Artist.get_zorder)
            self._restore_background(data)
            for artist in data:
                self.figure.draw_artist(artist)
            size = self._agg.get_width_height()
            picture = Image.frombuffer("RGBA", size, self._agg.buffer_rgba(), "raw", "RGBA", 0, 1)
            return picture.convert("RGB"), sentence

    def locate(self, x_px: float, y_px: float) -> tuple[str, float, float] | None:
        """The axes under a pixel of the picture, and the point in their own units."""
        point = x_px, self.figure.bbox.height - y_px
        with _drawing:
            for name, ax in self._axes.items():
                if ax.bbox.contains(*point):
                    x, y = ax.transData.inverted().transform(point).tolist()
                    return name, x, y
        return None

    def _data(self) -> list[Artist]:
        kept = {artist for _, artists in self._scenery.values() for artist in artists}
        return [each for ax in self._axes.values() for each in _artists(ax) if each not in kept]

    def _restore_background(self, data: list[Artist]) -> None:
        """Fill the figure with the background for the present limits, titles and legends."""
        look = tuple(self._look(name) for name in self._axes)
        if look not in self._backgrounds:
            if len(self._backgrounds) == _MOST_BACKGROUNDS:
                del self._backgrounds[next(iter(self._backgrounds))]
            self._backgrounds[look] = self._new_background(data)
        pixels, boxes = self._backgrounds[look]
        if boxes is not self._boxes:
            self._boxes = boxes
            for (name, ax), box in zip(self._axes.items(), boxes, strict=True):
                ax.set_position(box)
                if name not in self._maps:
                    ax.apply_aspect()
        for each in self._maps.values():
            each.fill()
        self._agg.restore_region(pixels)

    def _look(self, name: str) -> object:
        ax, legend = self[name], self[name].get_legend()
        if not ax.get_visible():
            return None
        limits = self._maps[name].asked() if name in self._maps else (ax.get_xlim(), ax.get_ylim())
        labels = tuple(text.get_text() for text in legend.get_texts()) if legend else ()
        return limits, ax.get_title(), ax.get_xlabel(), ax.get_ylabel(), labels

    def _new_background(self, data: list[Artist]) -> _Background:
        """The layout starts afresh each time, so a picture does not depend on earlier ones."""
        for artist in data:
            artist.set_visible(False)
        for ax in self._axes.values():
            ax.set_subplotspec(ax.get_subplotspec())  # type: ignore[arg-type]
            ax.set_in_layout(True)
        for name, each in self._maps.items():
            self[name].set_aspect("auto")  # `fill` keeps it true, without shrinking the box
            each.fill()
            each.put_legend_below()
        for _ in range(2):  # a map's ticks, or a fixed aspect, take a second pass to settle
            ConstrainedLayoutEngine().execute(self.figure)
            for each in self._maps.values():
                each.fill()
        self._agg.draw()
        for artist in data:
            artist.set_visible(True)
        boxes = [ax.get_position(original=True) for ax in self._axes.values()]
        return self._agg.copy_from_bbox(self.figure.bbox), boxes


def _dress(ax: Axes) -> None:
    ax.set_title("", y=1, fontsize=11)  # a fixed y spares matplotlib a search for room
    ax.spines[["top", "right"]].set_visible(False)


def _artists(ax: Axes) -> list[Artist]:
    return [*ax.images, *ax.collections, *ax.patches, *ax.lines, *ax.texts]


def png(picture: Image.Image) -> bytes:
    """Encode a grey or RGB picture.

    Pillow tries four filters on every row, which takes longer than drawing the picture did. A plot
    packs as well with none.
    """
    colour_type = {"L": 0, "RGB": 2}[picture.mode]
    header = struct.pack(">IIBBBBB", *picture.size, 8, colour_type, 0, 0, 0)
    rows = np.asarray(picture).reshape(picture.height, -1)
    unfiltered = np.hstack([np.zeros((picture.height, 1), np.uint8), rows])  # filter 0 is none
    chunks = {b"IHDR": header, b"IDAT": zlib.compress(unfiltered.data, level=1), b"IEND": b""}
    encoded = b"\x89PNG\r\n\x1a\n"
    for kind, body in chunks.items():
        encoded += struct.pack(">I", len(body)) + kind + body
        encoded += struct.pack(">I", zlib.crc32(kind + body))
    return encoded


class MapAxes:
    """Axes that show the area asked for, and as much more as their box has room for."""

    def __init__(self, ax: Axes) -> None:
        self._ax = ax
        self._asked = self._filled = (ax.get_xlim(), ax.get_ylim())

    def asked(self) -> tuple[Span, Span]:
        """The limits that were last set by anyone but `fill`."""
        x_span, y_span = self._ax.get_xlim(), self._ax.get_ylim()
        self._asked = (
            self._asked[0] if x_span == self._filled[0] else x_span,
            self._asked[1] if y_span == self._filled[1] else y_span,
        )
        return self._asked

    def fill(self) -> None:
        """Widen the limits about their middle, until they have the shape of the box."""
        (left, right), (bottom, top) = self.asked()
        box = self._ax.get_position(original=True).transformed(self._ax.figure.transFigure)
        metres_per_px = _MARGIN * max((right - left) / box.width, (top - bottom) / box.height)
        x_m, half_width_m = (left + right) / 2, metres_per_px * box.width / 2
        y_m, half_height_m = (bottom + top) / 2, metres_per_px * box.height / 2
        self._filled = (
            (x_m - half_width_m, x_m + half_width_m),
            (y_m - half_height_m, y_m + half_height_m),
        )
        if self._filled != (self._ax.get_xlim(), self._ax.get_ylim()):
            self._ax.set_xlim(self._filled[0])
            self._ax.set_ylim(self._filled[1])

    def put_legend_below(self) -> None:
        """Beside a map, a legend would take a third of its width."""
        ax, beside = self._ax, self._ax.get_legend()
        if beside is None or not beside.get_visible():
            return
        labels = [text.get_text() for text in beside.get_texts()]
        column_px = _MARKER_PX + _LETTER_PX * sum(map(len, labels)) / len(labels)
        drop = ScaledTranslation(0, -_LEGEND_DROP_IN, ax.figure.dpi_scale_trans)
        new_legend(
            ax,
            [handle for handle in beside.legend_handles if handle is not None],
            labels,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=ax.transAxes + drop,
            ncols=max(2, int(ax.bbox.width / column_px)),
            columnspacing=1,
            handletextpad=0.4,
        )
