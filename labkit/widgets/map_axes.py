"""Making a map fill its part of a picture, at true aspect."""

from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from labkit.plots.style import new_legend

Span = tuple[float, float]

_MARGIN = 1.03  # so that a mark on the very edge is seen whole
_LEGEND_DROP_IN = 0.375  # clear of the ticks and the axis label
_MARKER_PX, _LETTER_PX = 38, 6  # about what each takes in a legend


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
