"""The one class behind every live panel."""

import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from html import escape
from types import MappingProxyType
from typing import Any

import ipywidgets as w
from IPython.core.getipython import get_ipython
from PIL import Image

from labkit.errors import check_choice, check_range
from labkit.progress import reporting_to
from labkit.widgets.canvas import WIDTH_PX, Canvas, png
from labkit.widgets.controls import alert, button, close_all, close_with_cell, row
from labkit.widgets.repeating import python_call

_PATIENCE_S = 0.4


class CancelledError(Exception):
    """The user pressed Cancel."""


class Panel:
    """Controls, and a picture that follows them.

    compute: a `partial` of a function with no widgets in it. It is called with the settings.
    draw(canvas, result, settings): paints, and returns a sentence to show under the picture.
    controls: a widget for each setting, or a plain starting value for one that has no widget.
    view_only: the settings that `compute` does not take. Changing one only redraws.

    Work runs on a thread that always takes the newest settings, so a drag builds no backlog.
    """

    def __init__(
        self,
        compute: "partial[Any]",
        draw: Callable[[Canvas, Any, Mapping[str, Any]], str],
        canvas: Canvas,
        controls: dict[str, Any],
        view_only: tuple[str, ...] = (),
    ) -> None:
        self.compute, self.draw, self.canvas, self.view_only = compute, draw, canvas, view_only
        self.controls = {name: c for name, c in controls.items() if isinstance(c, w.Widget)}
        values = {name: c.value if name in self.controls else c for name, c in controls.items()}
        self.settings: Mapping[str, Any] = MappingProxyType(values)
        self.shown: Mapping[str, Any] = self.settings
        self.result: Any = None
        self.error: Exception | None = None
        self._computed_for: dict[str, Any] | None = None
        self._jobs: list[Callable[[], str]] = []
        self._lock, self._idle = threading.RLock(), threading.Event()
        self._idle.set()
        self._cancelled, self._stale, self._began_s = False, False, 0.0
        self._helpers: list[Any] = []

        self.image = w.Image(format="png", layout={"width": "100%", "max_width": f"{WIDTH_PX}px"})
        self.status, self._code = w.HTML(), w.HTML()
        self._bar = w.FloatProgress(max=1, style={"description_width": "initial"})
        self._progress = row([self._bar, button("Cancel", self.cancel)])
        self._progress.layout.display = "none"
        self.tools = row([])
        self._python = w.Accordion([self._code], titles=["Python for this result"])
        self._python.observe(lambda _: self._show_code(), "selected_index")
        parts = row(self.controls.values()), self.tools, self.image, self.status, self._progress
        self.widget = w.VBox([*parts, self._python])
        close_with_cell(self)
        self._redraw()  # here and not on the thread, so that a bad argument fails the cell
        for name, control in self.controls.items():
            control.observe(lambda change, name=name: self.set(**{name: change.new}), "value")

    def set(self, **changes: Any) -> None:
        """Change settings, as moving their controls would."""
        with self._lock:
            for name, value in changes.items():
                check_choice("A setting's name", name, self.settings)
                if hasattr(control := self.controls.get(name), "max"):
                    check_range(name, value, control.min, control.max)  # type: ignore[union-attr]
            if (settings := {**self.settings, **changes}) != self.settings:
                self.settings = MappingProxyType(settings)
                for name in changes.keys() & self.controls.keys():
                    self.controls[name].value = changes[name]
                self.refresh()

    def refresh(self, job: Callable[[], str] | None = None) -> None:
        """Redraw soon; or run `job` on the panel's thread and show what it says."""
        with self._lock:
            self._jobs += [job] if job else []
            self._stale |= job is None
            if self._idle.is_set():
                self._idle.clear()
                threading.Thread(target=self._work, daemon=True).start()

    def wait(self) -> "Panel":
        """Wait until the picture matches the settings, and raise any error met on the way."""
        self._idle.wait()
        if self.error:
            raise self.error
        return self

    def cancel(self) -> None:
        self._cancelled = True

    def code(self) -> str:
        """The Python that repeats the present result with no widget."""
        shell: Any = get_ipython()
        return python_call(self.compute, self._computed_for or {}, shell.user_ns if shell else {})

    def picture(self, **view: Any) -> Image.Image:
        """The present result, drawn with some view-only settings changed."""
        return self.canvas.render(
            lambda: self.draw(self.canvas, self.result, {**self.shown, **view})
        )

    def add_tools(self, *widgets: Any) -> None:
        self.tools.children += widgets

    def close_later(self, *widgets: Any) -> None:
        """Widgets that are not on show, such as links, to be closed with the panel."""
        self._helpers += widgets

    def on_pointer(self, action: Callable[[str, float, float], object], drag: bool = False) -> None:
        """Call `action(axes' name, x, y)` for each click on the picture, or all along a drag."""
        from ipyevents import Event

        def pointed(event: dict[str, Any]) -> None:
            scale = WIDTH_PX / event["boundingRectWidth"]
            hit = self.canvas.locate(scale * event["relativeX"], scale * event["relativeY"])
            if hit and (event["type"] == "mousedown" or event["buttons"]):
                action(*hit)

        events = ["mousedown", "mousemove"] if drag else ["mousedown"]
        self.pointer = Event(source=self.image, watched_events=events, prevent_default_action=True)
        self.pointer.on_dom_event(pointed)
        self.close_later(self.pointer)

    def close(self) -> None:
        self.cancel()
        for widget in (*self._helpers, self.widget):
            close_all(widget)
        # The figure and the result are large, and Jupyter's history may hold on to the panel.
        self.refresh(self._release)

    def _release(self) -> str:
        vars(self).pop("canvas", None)
        self.result = None
        return ""

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        """The widget for a live kernel, and its picture for exports and for readers without one."""
        return {
            **self.widget._repr_mimebundle_(**kwargs),
            "image/png": bytes(self.image.value),
            "text/plain": "Panel",
        }

    def _work(self) -> None:
        while True:
            with self._lock:
                if not (self._stale or self._jobs):
                    self._idle.set()
                    return
                job = None if self._stale else self._jobs.pop(0)
                self._stale, self._cancelled, self._began_s = False, False, time.monotonic()
            try:
                with reporting_to(self._report):
                    if job:
                        self.status.value = escape(job())
                    else:
                        self._redraw()
            except CancelledError:
                self._grey(
                    "Cancelled. The picture does not match the controls."
                    if not job
                    else "Cancelled."
                )
            except Exception as error:  # Jupyter would swallow it, and leave a stale picture
                self.error = error
                self._grey(f"{type(error).__name__}: {error}")
            self._progress.layout.display = "none"

    def _redraw(self) -> None:
        settings, said = self.settings, []
        arguments = {name: v for name, v in settings.items() if name not in self.view_only}
        if arguments != self._computed_for:
            self.result, self._computed_for = self.compute(**arguments), arguments
        self._picture = self.canvas.render(
            lambda: said.append(self.draw(self.canvas, self.result, settings))
        )
        self.image.value = png(self._picture)
        self.shown, self.error = settings, None
        self.status.value = escape(said[0])
        self._show_code()

    def _show_code(self) -> None:
        if self._python.selected_index is not None:
            style = "line-height: 1.3; white-space: pre-wrap"
            self._code.value = f'<pre style="{style}">{escape(self.code())}</pre>'

    def _grey(self, message: str) -> None:
        self.image.value = png(self._picture.convert("L").point(lambda grey: 150 + grey // 4))
        self.status.value = alert(message)

    def _report(self, label: str, done: int, total: int | None) -> None:
        if self._cancelled:
            raise CancelledError
        if time.monotonic() - self._began_s > _PATIENCE_S:
            self._bar.description, self._bar.value = label, round(done / (total or done + 1), 2)
            self._progress.layout.display = "flex"
