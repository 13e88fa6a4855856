"""Buttons for a real rig. A slider never moves hardware: only a button does."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from html import escape
from typing import Any, Self

import ipywidgets as w
import numpy as np
import PIL.Image

from labkit.devices.device import Device, StoppedError
from labkit.devices.hand_carried import HandCarried
from labkit.errors import DeviceError, check_choice
from labkit.panorama import Image
from labkit.progress import reporting_to
from labkit.widgets.canvas import png
from labkit.widgets.controls import alert, close_all, close_with_cell, row
from labkit.widgets.stop_line import StopLine

_POLL_S = 0.05  # on Windows, an interrupt cannot break into a longer wait


class RigPanel:
    """A button for each job, and Stop.

    Jobs run on a thread, one at a time. Stop is heard even while a cell runs. Interrupting the
    kernel also stops a job, and so does reloading or closing the page. After any of these no rig
    moves, until a person presses a job's button or calls `resume()`.

    Parameters
    ----------
    rig : Device
        An open rig, from `lk.open_rig`.
    jobs : mapping of str to callable
        Each button's label, and the function that it calls, such as `{"Home": rig.home}`.

    Attributes
    ----------
    results : dict
        What each job returned when it last finished.
    error : Exception or None
        What broke off the last job.
    """

    def __init__(self, rig: Device, jobs: Mapping[str, Callable[[], object]]) -> None:
        self.rig, self._jobs = rig, jobs
        self.results: dict[str, Any] = {}
        self.error: Exception | None = None
        self._idle = threading.Event()
        self._idle.set()
        self._line = StopLine(rig)
        self._starts = [self._line.job_button(name, partial(self._press, name)) for name in jobs]
        self.status, self._instruction = w.HTML("Ready."), w.HTML()
        self._picture = w.Image(format="png", layout={"display": "none", "max_width": "720px"})
        prompts = self._prompts(rig) if isinstance(rig, HandCarried) else []
        buttons = row([*self._starts, *prompts, self._line.button])
        self.widget = w.VBox([buttons, self._instruction, self.status, self._picture])
        close_with_cell(self)

    def start(self, name: str) -> Self:
        """Start a job. Unlike its button, this does not lift a Stop: call the rig's `resume` first.

        Parameters
        ----------
        name : str
            The job's label.

        Returns
        -------
        RigPanel
            This panel, so that `wait` can follow.
        """
        check_choice("The job's name", name, self._jobs)
        if not self._idle.is_set():
            raise DeviceError(f"{name} cannot start while another job runs. Wait, or press Stop.")
        self._idle.clear()
        threading.Thread(target=self._work, args=(name,), daemon=True).start()
        return self

    def wait(self) -> None:
        """Wait for the job, and raise its error if it had one. An interrupt stops the rig."""
        try:
            self._await_idle()
        except KeyboardInterrupt:
            self.rig.stop()
            self._await_idle()
            raise
        if self.error:
            raise self.error

    def close(self) -> None:
        """Stop any job, wait for it to end, and remove the buttons. The rig stays open."""
        if not self._idle.is_set():
            self.rig.stop()
            self._await_idle()
        self._line.close()
        close_all(self.widget)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        names = ", ".join([*self._jobs, "Stop"])
        return {**self.widget._repr_mimebundle_(**kwargs), "text/plain": f"Buttons: {names}"}

    def _prompts(self, rig: HandCarried) -> list[Any]:
        """Show a person's instructions and pictures here, and return the buttons to answer with."""

        def say(text: str) -> None:
            self._instruction.value = f"<h3>{escape(text)}</h3>"
            self._picture.layout.display = "block" if rig.reviewing else "none"

        def show(panorama: Image) -> None:
            self._picture.value = png(PIL.Image.fromarray((255 * panorama).astype(np.uint8)))

        rig.say, rig.show = say, show
        return [
            self._line.urgent_button("I am there", rig.confirm, button_style="success"),
            self._line.urgent_button("Retake", rig.retake),
        ]

    def _press(self, name: str) -> None:
        if self._idle.is_set():  # a double click starts one job
            self.start(name)

    def _await_idle(self) -> None:
        while not self._idle.wait(_POLL_S):
            pass

    def _work(self, name: str) -> None:
        try:
            self.error, self.status.value = None, escape(f"{name}…")
            self._enable_starts(False)
            self._raise_if_stopped()
            with self._line.watching(), reporting_to(self._report):
                result = self._jobs[name]()
            self.results[name] = result
            self.status.value = escape(f"{name}: {'done' if result is None else result}")
        except StoppedError:
            self.error = StoppedError(f"{name} was stopped. Press {name} to run it again.")
            self.status.value = alert(str(self.error))
        except Exception as error:  # on a thread, nobody else would see it
            self.error, self.status.value = error, alert(f"{name}: {error}")
        finally:
            self._enable_starts(True)
            self._idle.set()

    def _report(self, label: str, done: int, total: int | None) -> None:
        self._raise_if_stopped()  # so that Stop also ends work that moves nothing, such as training
        self.status.value = escape(f"{label}: {done}" + (f" of {total}" if total else ""))

    def _raise_if_stopped(self) -> None:
        if self.rig.stopped:
            raise StoppedError

    def _enable_starts(self, enabled: bool) -> None:
        for each in self._starts:
            each.disabled = not enabled
