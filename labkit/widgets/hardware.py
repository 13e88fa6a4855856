"""Panels for real cameras and robots. A slider never moves hardware: only a button does."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as w
import numpy as np
from numpy.typing import ArrayLike

from labkit import plots
from labkit.devices.device import Device
from labkit.devices.hand_carried import HandCarried
from labkit.experiments.lessons import calibrate
from labkit.geometry import unit_vectors
from labkit.io.profile import save_lens
from labkit.optics import find_ring, settle_handedness
from labkit.panorama import as_panorama, resize
from labkit.plots.style import GREEN, ORANGE, legend
from labkit.progress import reporting_to
from labkit.widgets.canvas import Canvas
from labkit.widgets.controls import alert, button, close_all, close_with_cell, row, slider, switch
from labkit.widgets.panel import Panel


def calibration_panel(
    raw: ArrayLike, after_left_turn: ArrayLike | None = None, profile: str | Path = "my-rig.toml"
) -> Panel:
    """Correct the ring found in a raw frame, click what lies straight ahead, and save a profile.

    A second frame, taken after about a quarter turn left, settles handedness.
    """
    image = as_panorama(raw, "raw")
    ring, (height, width) = find_ring(image), image.shape
    advice = "Handedness is not settled: tick Mirrored if writing reads backwards in the strip."
    if after_left_turn is not None:
        ring = settle_handedness(ring, image, after_left_turn)
        advice = f"The second frame shows that Mirrored must be {'on' if ring.mirrored else 'off'}."

    def scenery(ax: Any) -> None:
        small = resize(image, (300, round(300 * width / height)))
        ax.imshow(small, "gray", vmin=0, vmax=1, extent=(0, width, height, 0))
        ax.set(xlim=(0, width), ylim=(height, 0), xlabel="x (pixels)", ylabel="y (pixels)")

    def draw(canvas: Canvas, result: Any, settings: Mapping[str, Any]) -> str:
        (lens, strip), ax = result, canvas["raw"]
        canvas.keep("raw", 0, scenery)
        circle = unit_vectors(np.linspace(0, 360, 90))
        for radius in lens.inner_px, lens.outer_px:
            ax.plot(*(lens.centre_px + radius * circle).T, color=ORANGE, label="ring")
        ahead = lens.outer_px * unit_vectors(-90 - lens.forward_deg)
        ax.plot(
            *np.add(lens.centre_px, [0 * ahead, ahead]).T, color=GREEN, linewidth=2, label="forward"
        )
        legend(ax)
        plots.panorama(strip, canvas["strip"])
        room_px = min(*lens.centre_px, width - lens.centre_px[0], height - lens.centre_px[1])
        cut = f" The frame cuts the ring off beyond {room_px:.0f} px." * (
            lens.outer_px > room_px + 1
        )
        return f"{advice}{cut}"

    controls = {
        "x_px": slider("Centre x (px)", round(ring.centre_px[0]), 0, width),
        "y_px": slider("Centre y (px)", round(ring.centre_px[1]), 0, height),
        "inner_px": slider("Inner radius (px)", ring.inner_px, 0, min(image.shape)),
        "outer_px": slider("Outer radius (px)", ring.outer_px, 1, min(image.shape)),
        "forward_deg": slider("Forward (°)", 0, -180, 180),
        "mirrored": switch("Mirrored", ring.mirrored),
        "sky_inside": switch("The sky is inside"),
    }
    canvas = Canvas([["raw"], ["strip"]], 520, height_ratios=[2, 1])
    panel = Panel(partial(calibrate, frame=image), draw, canvas, controls)

    def clicked(name: str, x_px: float, y_px: float) -> None:
        left, up = panel.settings["x_px"] - x_px, panel.settings["y_px"] - y_px
        if name == "raw":
            panel.set(forward_deg=round(np.degrees(np.arctan2(left, up))))

    def save() -> str:
        save_lens(calibrate(image, **panel.settings)[0], profile)
        return f"Saved the [lens] table of {profile}."

    panel.on_pointer(clicked)
    panel.add_tools(button("Save profile", lambda: panel.refresh(save)))
    return panel


class RigPanel:
    """A button for each job, such as `{"Home": rig.home}`, and Stop.

    Jobs run on a thread, so that Stop is always heard. `results` keeps what each returned.
    """

    def __init__(self, rig: Device, jobs: Mapping[str, Callable[[], object]]) -> None:
        self.rig, self._jobs = rig, jobs
        self.results: dict[str, Any] = {}
        self.error: Exception | None = None
        self._thread: threading.Thread | None = None
        self._starts = [button(name, partial(self.start, name)) for name in jobs]
        self.status, self._instruction = w.HTML("Ready."), w.HTML()
        others = [button("Stop", rig.stop, button_style="danger")]
        if isinstance(rig, HandCarried):
            rig.say = lambda text: setattr(self._instruction, "value", f"<h3>{escape(text)}</h3>")
            others.insert(0, button("I am there", rig.confirm, button_style="success"))
        self.widget = w.VBox([row([*self._starts, *others]), self._instruction, self.status])
        close_with_cell(self)

    def start(self, name: str) -> "RigPanel":
        """What the button `name` does. It lifts an earlier Stop."""
        if not self._busy():
            self.rig.resume()
            self._thread = threading.Thread(target=self._work, args=(name,), daemon=True)
            self._thread.start()
        return self

    def wait(self) -> None:
        """Wait for the job, and raise its error if it had one. An interrupt stops the rig."""
        try:
            while self._thread and self._busy():
                self._thread.join(0.05)
        except KeyboardInterrupt:
            self.rig.stop()
            raise
        if self.error:
            raise self.error

    def close(self) -> None:
        if self._busy():
            self.rig.stop()  # its Stop button is about to go
        close_all(self.widget)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        names = ", ".join([*self._jobs, "Stop"])
        return {**self.widget._repr_mimebundle_(**kwargs), "text/plain": f"Buttons: {names}"}

    def _busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def _work(self, name: str) -> None:
        def report(label: str, done: int, total: int | None) -> None:
            self.status.value = escape(f"{label}: {done} of {total}")

        self.error, self.status.value = None, escape(f"{name}…")
        for each in self._starts:
            each.disabled = True
        try:
            with reporting_to(report):
                self.results[name] = result = self._jobs[name]()
            self.status.value = escape(f"{name}: {'done' if result is None else result}")
        except Exception as error:
            self.error, self.status.value = error, alert(f"{name}: {error}")
        for each in self._starts:
            each.disabled = False
