"""Run inside a notebook's kernel: move every control of every panel that it shows."""

import ipywidgets

from labkit.widgets import Panel
from labkit.widgets.controls import _open


def other_value(control):
    if isinstance(control, ipywidgets.Checkbox):
        return not control.value
    if isinstance(control, ipywidgets.Dropdown):
        return control.options[(control.index + 1) % len(control.options)][1]
    step = control.step if control.value + control.step <= control.max else -control.step
    return control.value + step


def move_every_control():
    panels = [panel for cell in _open.values() for _, panel in cell if isinstance(panel, Panel)]
    for panel in panels:
        for name, control in panel.controls.items():
            before, control.value = control.value, other_value(control)
            assert panel.wait().shown[name] == control.value != before
            control.value = before
            panel.wait()
    return len(panels)
