"""Controls, all of one width, and the closing of widgets that a cell no longer shows."""

from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import ipywidgets as w
from IPython.core.getipython import get_ipython

from labkit.errors import check_range

_open: dict[str, list[tuple[int, Any]]] = {}


def slider(label: str, value: float, low: float, high: float, step: float = 1) -> Any:
    check_range(label, value, low, high)  # a slider would clamp it without a word
    whole = all(float(number).is_integer() for number in (value, low, high, step))
    kind = w.IntSlider if whole else w.FloatSlider
    return kind(value=value, min=low, max=high, step=step, **_look(label))


def percent(label: str, share: float, high: float = 0.95) -> Any:
    """A slider whose value is a share, and which reads in per cent."""
    check_range(label, share, 0, high)
    return w.FloatSlider(value=share, max=high, step=0.05, readout_format=".0%", **_look(label))


def choice(label: str, options: Iterable[Any], value: Any) -> Any:
    """A drop-down. `value` joins the options if it is not among them."""
    listed = list(options)
    listed = listed if value in listed else [value, *listed]
    return w.Dropdown(
        options=[(name_of(each), each) for each in listed], value=value, **_look(label)
    )


def switch(label: str, value: bool = False) -> Any:
    return w.Checkbox(value=value, **_look(label))


def button(label: str, action: Callable[[], object], **style: Any) -> Any:
    widget = w.Button(description=label, layout={"width": "auto"}, **style)
    widget.on_click(lambda _: action())
    return widget


def alert(message: str) -> str:
    return f'<b style="color: var(--jp-error-color1)">{escape(message)}</b>'


def row(widgets: Iterable[Any]) -> Any:
    return w.HBox(list(widgets), layout={"flex_flow": "row wrap"})


def name_of(value: Any) -> str:
    if isinstance(value, str | int | float):
        return str(value)
    return str(getattr(value, "__name__", type(value).__name__))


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


def _look(label: str) -> dict[str, Any]:
    return {
        "description": label,
        "style": {"description_width": "160px"},
        "layout": {"width": "400px"},
    }
