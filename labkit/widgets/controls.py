"""Controls, all of one width, and the closing of widgets that a cell no longer shows."""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import ipywidgets as w
from IPython.core.getipython import get_ipython

from labkit.errors import InputError, check_range
from labkit.widgets.words import name_of

_DIGITS = 10  # a browser adds up steps, and arrives at 0.30000000000000004
_MOST_DECIMALS = 3
_open: dict[str, list[tuple[int, Any]]] = {}


class Html(str):
    """Words that are marked up already. Any other sentence is shown as it is typed."""


class _Percent(w.FloatSlider):  # type: ignore[misc]
    """Its own value is in per cent, since a number typed into a slider is taken as it stands."""


class _TimeOfDay(w.SelectionSlider):  # type: ignore[misc]
    """Its own values are the keys of its `daylights`, since a slider cannot stand at None."""

    daylights: dict[str, Any]


def slider(label: str, value: float, low: float, high: float, step: float = 1) -> Any:
    """A slider, of whole numbers if all four of these are whole."""
    check_range(label, value, low, high)  # a slider would clamp it without a word
    span = {"value": value, "min": low, "max": high, "step": step}
    if all(float(number).is_integer() for number in span.values()):
        return w.IntSlider(**span, **_look(label))
    decimals = min(len(f"{step:g}".partition(".")[2]), _MOST_DECIMALS)
    return w.FloatSlider(**span, **_look(label), readout_format=f".{decimals}f")


def percent(label: str, share: float, high: float = 0.95) -> Any:
    """A slider that reads in per cent, and whose setting is a share."""
    check_range(label, share, 0, high)
    look = _look(label) | {"readout_format": ".0f"}
    return _Percent(value=_per_cent(share), max=_per_cent(high), step=5, **look)


def choice(label: str, options: Iterable[Any], value: Any, zero: str = "0") -> Any:
    """A drop-down. `value` joins the options if it is not among them. `zero` is the word for 0."""
    listed = list(options)
    listed = listed if value in listed else [value, *listed]
    labelled = [(zero if each == 0 else name_of(each), each) for each in listed]
    return w.Dropdown(options=labelled, value=value, **_look(label))


def time_of_day(daylight: Any) -> Any:
    """A slider through the hours of daylight. At its left end, nothing has changed."""
    hours = {f"{half // 2}:{half % 2 * 30:02}": half / 2 for half in range(13, 36)}
    given = {} if daylight is None else {"as given": daylight}
    daylights = {"as taught": None} | given | hours | {"overcast": "overcast"}
    control = _TimeOfDay(options=list(daylights), index=len(given), **_look("Time of day"))
    control.daylights = daylights
    return control


def switch(label: str, value: bool = False) -> Any:
    """A tick box."""
    return w.Checkbox(value=value, **_look(label))


def button(label: str, action: Callable[[], object], **style: Any) -> Any:
    """A button as wide as its label."""
    widget = w.Button(description=label, layout={"width": "auto"}, **style)
    widget.on_click(lambda _: action())
    return widget


def setting_of(control: Any) -> Any:
    """The setting that a control stands at."""
    if isinstance(control, _TimeOfDay):
        return control.daylights[control.value]
    if isinstance(control, _Percent):
        return round(control.value / 100, _DIGITS + 2)
    return round(control.value, _DIGITS) if isinstance(control, w.FloatSlider) else control.value


def move(control: Any, setting: Any) -> None:
    """Make a control stand at a setting."""
    if isinstance(control, _TimeOfDay):
        control.index = list(control.daylights.values()).index(setting)
    else:
        control.value = _per_cent(setting) if isinstance(control, _Percent) else setting


def check_setting(name: str, setting: Any, control: Any) -> None:
    """Refuse a setting that the control cannot stand at."""
    if isinstance(control, _Percent):
        check_range(name, setting, 0, control.max / 100)
    elif isinstance(control, w.FloatSlider | w.IntSlider):
        check_range(name, setting, control.min, control.max)
        if isinstance(control, w.IntSlider) and setting != round(setting):
            raise InputError(f"{name} must be a whole number, not {setting!r}.")
    elif isinstance(control, w.Checkbox) and not isinstance(setting, bool):
        raise InputError(f"{name} must be True or False, not {setting!r}.")
    elif isinstance(control, _TimeOfDay) and setting not in control.daylights.values():
        raise InputError(f'{name} must be None, "overcast", or a half hour from 6.5 to 17.5.')
    elif isinstance(control, w.Dropdown) and setting not in [each for _, each in control.options]:
        labels = ", ".join(label for label, _ in control.options)
        raise InputError(f"{name} must be one of {labels}; not {setting!r}.")


def alert(message: str) -> str:
    """HTML for a message in the theme's colour for errors."""
    return f'<b style="color: var(--jp-error-color1)">{escape(message)}</b>'


def row(widgets: Iterable[Any]) -> Any:
    """Widgets side by side, wrapping at the edge of the page."""
    return w.HBox(list(widgets), layout={"flex_flow": "row wrap"})


def close_with_cell(panel: Any) -> None:
    """Close the panels of this cell's last run, and mark `panel` for the next."""
    shell: Any = get_ipython()
    if shell is None or not hasattr(shell, "kernel"):
        return
    request = shell.get_parent()
    cell = request.get("metadata", {}).get("cellId") or request.get("content", {}).get("code", "")
    panels = _open.setdefault(cell, [])
    while panels and panels[0][0] != shell.execution_count:
        panels.pop(0)[1].close()
    panels.append((shell.execution_count, panel))


def close_all(widget: Any) -> None:
    """A widget's children, layout and style are widgets too, and outlive it unless closed."""
    parts = getattr(widget, "layout", None), getattr(widget, "style", None)
    for part in (*getattr(widget, "children", ()), *filter(None, parts)):
        close_all(part)
    widget.close()


def _per_cent(share: float) -> float:
    return round(100 * float(share), _DIGITS)


def _look(label: str) -> dict[str, Any]:
    return {
        "description": label,
        "style": {"description_width": "160px"},
        "layout": {"width": "400px"},
    }
