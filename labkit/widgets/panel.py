"""The one class behind every live panel."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any

import ipywidgets as w
from PIL import Image

from labkit.adapters import hands_off
from labkit.devices.conditions import split_conditions
from labkit.errors import FileError, InputError, check_choice
from labkit.experiments.cache import Kept
from labkit.progress import reporting_to
from labkit.widgets import notebook
from labkit.widgets.canvas import WIDTH_PX, Canvas, Draw
from labkit.widgets.controls import (
    button,
    check_setting,
    close_all,
    close_with_cell,
    move,
    setting_of,
)
from labkit.widgets.display import Display

Task = Callable[[], object]

_PATIENCE_S = 0.4  # shorter work needs no progress bar
_FRAME_S = 0.1  # between the pictures of a growing run, so that most of the time goes to the run


class _CancelledError(BaseException):
    """Cancel was pressed. Like an interrupt, this passes through `except Exception`."""


class _OutdatedError(BaseException):
    """The settings have changed since this run began."""


class Panel:
    """Controls, and a picture that follows them.

    Work runs on a thread that always takes the newest settings, so a drag builds no backlog.
    What it trains is kept from one setting to the next, and it may move no real machine.
    A long loop that goes through `lk.progress.track` gets the panel's bar and its Cancel.

    Parameters
    ----------
    compute : functools.partial
        A function with no widgets in it. It is called with the settings, by name.
    draw : function
        ``draw(canvas, result, settings)`` paints, and returns a sentence to show underneath.
    canvas : Canvas
        The axes to paint on.
    controls : dict
        For each setting a widget, or a plain starting value if it has no widget. If one is called
        "conditions", then those that are named for its fields reach `compute` as part of it.
    view_only : tuple of str
        The settings that `compute` does not take. Changing one only redraws.
    grows : bool
        Whether `compute` takes ``on_step``, and calls it with the result so far. That is drawn as
        it grows, with the last whole result as the setting "previous". A run whose settings have
        changed meanwhile is dropped.

    Attributes
    ----------
    settings : mapping
        What the controls ask for.
    result : object
        The last whole result.
    shown : mapping
        The settings of that result.
    error : Exception or None
        What broke off the last piece of work.
    """

    def __init__(
        self,
        compute: partial[Any],
        draw: Draw,
        canvas: Canvas,
        controls: dict[str, Any],
        view_only: tuple[str, ...] = (),
        *,
        grows: bool = False,
    ) -> None:
        self.compute, self.draw, self.canvas, self.view_only = compute, draw, canvas, view_only
        self._grows, self._kept = grows, Kept(notebook.state_of)
        self.controls = {name: c for name, c in controls.items() if isinstance(c, w.Widget)}
        values = controls | {name: setting_of(c) for name, c in self.controls.items()}
        self.settings: Mapping[str, Any] = MappingProxyType(values)
        self.shown: Mapping[str, Any] = self.settings
        self.error: Exception | None = None
        # The first result is made here, not on the thread, so that a bad argument fails the cell.
        self.result: Any = self.result_for(self.shown)
        self._picture, self._sentence = canvas.render(draw, self.result, self.shown)
        self._note = ""

        self._worker, self._lock = Worker(), threading.RLock()
        self._cancelled, self._began_s, self._drawn_s = False, 0.0, -math.inf
        self._helpers: list[Any] = []
        self._display = Display(self.controls.values(), self.cancel, self.code)
        self.widget, self.tools = self._display.widget, self._display.tools
        self.image, self.status = self._display.image, self._display.status
        self._show()
        for name, control in self.controls.items():
            control.observe(partial(self._moved, name), "value")
        close_with_cell(self)

    def set(self, **changes: Any) -> None:
        """Change settings, as moving their controls would. If one is refused, none changes.

        Parameters
        ----------
        **changes
            New values, by the names in `settings`.
        """
        with self._lock:
            for name, value in changes.items():
                check_choice("A setting's name", name, self.settings)
                if name in self.controls:
                    check_setting(name, value, self.controls[name])
            if not _same({**self.settings, **changes}, self.settings):
                self._adopt({**self.settings, **changes})
                self.refresh()

    def refresh(self, job: Callable[[], str] | None = None) -> None:
        """Redraw soon, on the panel's thread.

        Parameters
        ----------
        job : function, optional
            Run this instead, once the picture is up to date. What it returns stays on show.
        """
        if job is None:
            self._worker.redraw(self._redraw)
        else:
            self._worker.add(partial(self._do, job))

    def wait(self) -> Panel:
        """Wait until the picture matches the settings, and raise any error met on the way."""
        self._worker.idle.wait()
        if self.error:
            raise self.error
        return self

    def cancel(self) -> None:
        """Break off the work in hand, and put the controls back to match the picture."""
        self._cancelled = True

    def arguments(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return those of the settings that `compute` takes.

        Parameters
        ----------
        settings : mapping
            For instance `shown`.
        """
        return {name: value for name, value in settings.items() if name not in self.view_only}

    def call(self, settings: Mapping[str, Any]) -> partial[Any]:
        """Return `compute`, with all its arguments filled in.

        Parameters
        ----------
        settings : mapping
            For instance `shown`.
        """
        arguments = self.arguments(settings)
        if "conditions" in arguments:  # so that `gain` is not taken for an option of a user's class
            conditions, others = split_conditions(arguments)
            arguments = others | {"conditions": conditions}
        return partial(self.compute, **arguments)

    def result_for(self, settings: Mapping[str, Any]) -> Any:
        """Compute and return the result for some settings, and change nothing that is on show.

        Parameters
        ----------
        settings : mapping
            A value for each of the panel's settings.
        """
        with hands_off(), self._kept.in_use():
            return self.call(settings)()

    def renew(self) -> None:
        """From a job, compute the result on show again, in case a user's code has been edited."""
        self.result = self.result_for(self.shown)
        self._picture, self._sentence = self.canvas.render(self.draw, self.result, self.shown)
        self._show()

    def code(self) -> str:
        """Return the Python that repeats the present result in this notebook, with no widget."""
        return notebook.python_call(self.call(self.shown), notebook.variables())

    def picture(self, **view: Any) -> Image.Image:
        """Return a picture of the present result.

        Parameters
        ----------
        **view
            Other values for view-only settings, such as ``moment=50``.
        """
        return self.canvas.render(self.draw, self.result, {**self.shown, **view})[0]

    def add_tools(self, *widgets: Any) -> None:
        """Add to the row between the controls and the picture.

        Parameters
        ----------
        *widgets
            Buttons, for instance.
        """
        self.tools.children += widgets

    def close_later(self, *widgets: Any) -> None:
        """Have widgets that are not on show closed with the panel.

        Parameters
        ----------
        *widgets
            Links, for instance.
        """
        self._helpers += widgets

    def respond(self, action: Callable[[], object]) -> None:
        """Do something for a click, and show its refusal, which Jupyter would swallow.

        Parameters
        ----------
        action : function
            Quick work, which may raise an `InputError`.
        """
        try:
            action()
        except InputError as refusal:
            self._say(str(refusal))

    def on_pointer(self, action: Callable[[str, float, float], object], drag: bool = False) -> None:
        """Listen for clicks on the picture.

        Parameters
        ----------
        action : function
            Called with the name of the axes, and x and y in their own units. See `respond`.
        drag : bool
            Whether to call it all along a drag too.
        """
        from ipyevents import Event

        def pointed(event: dict[str, Any]) -> None:
            scale = WIDTH_PX / event["boundingRectWidth"]
            hit = self.canvas.locate(scale * event["relativeX"], scale * event["relativeY"])
            if hit and (event["type"] == "mousedown" or event["buttons"]):
                self.respond(partial(action, *hit))

        events = ["mousedown", "mousemove"] if drag else ["mousedown"]
        self.pointer = Event(source=self.image, watched_events=events, prevent_default_action=True)
        self.pointer.on_dom_event(pointed)
        self.close_later(self.pointer)

    def close(self) -> None:
        """Break off any work, and remove the panel."""
        self.cancel()
        for widget in (*self._helpers, self.widget):
            close_all(widget)
        self._worker.redraw(self._release)

    def _release(self) -> None:
        """Let go of what is large, since Jupyter's history may hold on to the panel."""
        for name in "canvas", "_kept", "_picture":
            vars(self).pop(name, None)
        self.result, self.shown, self.settings = None, {}, {}

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        """The widget for a live kernel, and its picture for exports and for readers without one."""
        return {
            **self.widget._repr_mimebundle_(**kwargs),
            "image/png": bytes(self.image.value),
            "text/plain": "Panel",
        }

    def _moved(self, name: str, _change: object) -> None:
        self.set(**{name: setting_of(self.controls[name])})

    def _adopt(self, settings: Mapping[str, Any]) -> None:
        """Make these the settings, and move the controls to match."""
        with self._lock:
            before, self.settings = self.settings, MappingProxyType(dict(settings))
            for name, control in self.controls.items():
                if settings[name] is not before[name]:
                    move(control, settings[name])

    def _redraw(self) -> None:
        settings = self.settings
        self._begin()
        try:
            result = self._newest_result(self.arguments(settings))
            self._picture, self._sentence = self.canvas.render(self.draw, result, settings)
        except _OutdatedError:
            return
        except _CancelledError:
            self._adopt(self.shown)
            self.error = None
            self._show("Cancelled. The controls are back where they were.")
        except Exception as error:  # Jupyter would swallow it, and leave a stale picture
            self._fail(error, settings)
        else:
            self.result, self.shown, self.error = result, settings, None
            self._show()

    def _newest_result(self, arguments: dict[str, Any]) -> Any:
        if _same(arguments, self.arguments(self.shown)):
            return self.result
        growth = {"on_step": partial(self._grown, arguments)} if self._grows else {}
        with reporting_to(self._report):
            return self.result_for(arguments | growth)

    def _grown(self, arguments: dict[str, Any], so_far: Any) -> None:
        """Draw a run's first step at once, so that a drag is seen; after that, now and then."""
        if self._cancelled:
            raise _CancelledError
        if time.monotonic() - self._drawn_s >= _FRAME_S:
            settings = {**self.settings, **arguments, "previous": self.result}
            picture, sentence = self.canvas.render(self.draw, so_far, settings)
            self._display.show_picture(picture)
            self._display.show_words(sentence, note=self._note)
            notebook.await_sending()
            self._drawn_s = time.monotonic()
        if not _same(arguments, self.arguments(self.settings)):
            raise _OutdatedError

    def _fail(self, error: Exception, settings: Mapping[str, Any]) -> None:
        """Show an error. A setting with no control is put back, since nobody could undo it."""
        with self._lock:
            if settings is self.settings:
                self._adopt({**self.shown, **{name: settings[name] for name in self.controls}})
        self.error = error
        self._show(_in_words(error))

    def _do(self, job: Callable[[], str]) -> None:
        self._begin()
        warning = ""
        if self.is_current:
            self.error = None
        try:
            with reporting_to(self._report):
                self._note = job() or self._note
        except _CancelledError:
            self._note = "Cancelled."
        except Exception as error:
            self._note, self.error, warning = "", error, _in_words(error)
        self._display.hide_progress()
        self._say(warning)

    @property
    def is_current(self) -> bool:
        """Whether the result is the one for the settings, and no error stands in its place."""
        return self.error is None or _same(self.settings, self.shown)

    def _begin(self) -> None:
        self._cancelled, self._began_s, self._drawn_s = False, time.monotonic(), -math.inf

    def _report(self, label: str, done: int, total: int | None) -> None:
        if self._cancelled:
            raise _CancelledError
        if time.monotonic() - self._began_s > _PATIENCE_S:
            self._display.show_progress(label, done, total)

    def _show(self, warning: str = "") -> None:
        self._display.show_picture(self._picture, faded=not self.is_current)
        self._say(warning)
        self._display.hide_progress()
        self._display.show_code()

    def _say(self, warning: str) -> None:
        given = [*self.compute.keywords.values(), *self.shown.values()]
        sentence = self._sentence if self.is_current else ""
        self._display.show_words(sentence, warning or notebook.redefined(given), self._note)


def _same(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Whether two sets of settings are equal. An array is equal only to itself."""
    return first.keys() == second.keys() and all(
        first[name] is second[name] or (first[name] == second[name]) is True for name in first
    )


def _in_words(error: Exception) -> str:
    """labkit's own refusals are whole sentences. Anything else needs its kind to be understood."""
    is_refusal = isinstance(error, InputError | FileError)
    return str(error) if is_refusal else f"{type(error).__name__}: {error}"


def add_player(panel: Panel, name: str, interval_ms: int = 120) -> None:
    """Play and pause buttons that step the slider `name`."""
    slider = panel.controls[name]
    player = w.Play(
        value=slider.value, min=slider.min, max=slider.max, step=slider.step, interval=interval_ms
    )
    panel.add_tools(player)
    panel.close_later(w.jslink((player, "value"), (slider, "value")))


def add_pin(panel: Panel) -> None:
    """Keep a result, to be drawn beside the next.

    The panel needs two view-only settings: "pinned", and "pinned_settings", which made it.
    """

    def pin() -> str:
        if not panel.is_current:
            raise InputError("Nothing was pinned, since these settings give no result.")
        panel.set(pinned=panel.result, pinned_settings=panel.arguments(panel.shown))
        return ""

    panel.add_tools(
        button("Pin", lambda: panel.refresh(pin)),  # as a job, it waits for a run under way
        button("Unpin", lambda: panel.set(pinned=None, pinned_settings=None)),
    )


class Worker:
    """The thread behind a panel. It runs tasks one at a time, and lives only while there are any.

    Any number of requests to redraw count as one, so a drag builds no backlog. Other jobs wait
    until the picture is up to date. A task must not raise.
    """

    def __init__(self) -> None:
        self._redraw: Task | None = None
        self._jobs: list[Task] = []
        self._lock = threading.Lock()
        self.idle = threading.Event()
        self.idle.set()

    def redraw(self, task: Task) -> None:
        """Run `task` next, in place of any redraw that has not begun."""
        with self._lock:
            self._redraw = task
            self._wake()

    def add(self, job: Task) -> None:
        """Run `job` after everything that is waiting."""
        with self._lock:
            self._jobs.append(job)
            self._wake()

    def _wake(self) -> None:
        if self.idle.is_set():
            self.idle.clear()
            threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while True:
            with self._lock:
                if self._redraw is not None:
                    task, self._redraw = self._redraw, None
                elif self._jobs:
                    task = self._jobs.pop(0)
                else:
                    self.idle.set()
                    return
            task()
