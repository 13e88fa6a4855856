"""Colours and habits that all figures share."""

from collections.abc import Iterable, Mapping
from typing import Any

from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY, BLACK = COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000",
)  # fmt: skip
GREY = "#777777"
_TEXTS = ("title", "xlabel", "ylabel")


def axes(ax: Axes | None, width: float = 6.0, height: float = 4.0) -> Axes:
    """The axes given, or new ones in a figure of this size in inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def frame(ax: Axes, **wanted: Any) -> None:
    """`ax.set`, but only what differs: setting ticks anew would cost a live panel milliseconds.

    Titles and labels are drawn as typed: matplotlib would read what lies between two $ as maths.
    """
    for name, value in wanted.items():
        now = getattr(ax, f"get_{name}")()
        if (now != value) if isinstance(value, str) else (list(now) != list(value)):
            as_typed = {"parse_math": False} if name in _TEXTS else {}
            getattr(ax, f"set_{name}")(value, **as_typed)


def degrees_left(ax: Axes, label: str = "degrees left") -> None:
    """An x axis round the full circle, with the robot's left on the left."""
    frame(ax, xticks=range(-180, 181, 60), xlim=(180, -180), xlabel=label)


def legend(ax: Axes, entries: Mapping[str, Any] | None = None) -> None:
    """To the right of the axes, off the data, with each label as typed.

    `entries` maps labels to what they mark. By default they are the axes' own labelled artists.
    """
    if entries is None:
        handles, labels = ax.get_legend_handles_labels()
        entries = dict(zip(labels, handles, strict=True))
    shown = ax.get_legend()
    if not entries or (shown and [text.get_text() for text in shown.get_texts()] == list(entries)):
        return
    new_legend(ax, entries.values(), list(entries), loc="upper left", bbox_to_anchor=(1, 1))


def new_legend(ax: Axes, handles: Iterable[Any], labels: list[str], **placing: Any) -> None:
    """Replace the axes' legend. `placing` holds the arguments of `ax.legend` that say where."""
    blanks = [""] * len(labels)  # matplotlib would leave out a label that begins with _
    box = ax.legend(handles, blanks, frameon=False, fontsize=9, **placing)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
