"""Tools that turn a panel into a workbench: playing, pinning and exporting."""

from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any

import ipywidgets as w
import pandas as pd
from PIL import Image

from labkit.progress import track
from labkit.widgets.controls import button
from labkit.widgets.panel import Panel


def add_player(panel: Panel, name: str, interval_ms: int = 120) -> None:
    """Play and pause buttons that step the slider `name`."""
    slider = panel.controls[name]
    player = w.Play(
        value=slider.value, min=slider.min, max=slider.max, step=slider.step, interval=interval_ms
    )
    panel.add_tools(player)
    panel.close_later(w.jslink((player, "value"), (slider, "value")))


def add_pin(panel: Panel) -> None:
    """Keep the present result in the view-only setting `pinned`, to be drawn beside the next."""
    panel.add_tools(
        button("Pin", lambda: panel.set(pinned=panel.result)),
        button("Unpin", lambda: panel.set(pinned=None)),
    )


def add_export(
    panel: Panel, table: Callable[[Any], pd.DataFrame], frames: Callable[[], Iterable[Image.Image]]
) -> None:
    """A button that writes the figure, the table, an animation and the code into a new folder."""

    def export() -> str:
        folder = next(path for k in count(1) if not (path := Path(f"exports/{k:03}")).exists())
        first, *rest = (frame.quantize() for frame in track(frames(), "Animating"))
        folder.mkdir(parents=True)
        first.save(
            folder / "animation.gif", save_all=True, append_images=rest, duration=150, loop=0
        )
        panel.picture().save(folder / "figure.png")
        table(panel.result).to_csv(folder / "table.csv", index=False)
        (folder / "repeat.py").write_text(panel.code(), encoding="utf-8")
        return f"Saved figure.png, table.csv, animation.gif and repeat.py in {folder.as_posix()}."

    panel.add_tools(button("Export", lambda: panel.refresh(export)))
