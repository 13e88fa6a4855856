"""Colours and habits that all figures share."""

from typing import Any

from matplotlib.axes import Axes

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY, BLACK = COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000",
)  # fmt: skip
GREY = "#777777"


def axes(ax: Axes | None, width: float = 6.0, height: float = 4.0) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def frame(ax: Axes, **wanted: Any) -> None:
    """`ax.set`, but only what differs: setting ticks anew would cost a live panel milliseconds."""
    for name, value in wanted.items():
        now = getattr(ax, f"get_{name}")()
        if (now != value) if isinstance(value, str) else (list(now) != list(value)):
            getattr(ax, f"set_{name}")(value)


def degrees_left(ax: Axes, label: str = "degrees left") -> None:
    """An x axis round the full circle, with the robot's left on the left."""
    frame(ax, xticks=range(-180, 181, 60), xlim=(180, -180), xlabel=label)


def legend(ax: Axes) -> None:
    """To the right of the axes, off the data."""
    handles, labels = ax.get_legend_handles_labels()
    unique = dict(zip(labels, handles, strict=True))
    shown = ax.get_legend()
    if unique and (
        shown is None or [text.get_text() for text in shown.get_texts()] != list(unique)
    ):
        ax.legend(
            unique.values(),
            unique,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            fontsize=9,
        )
