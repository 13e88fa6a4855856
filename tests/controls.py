"""Run inside a notebook's kernel: move every control of every panel that it shows."""

import ipywidgets

from labkit.widgets import Panel
from labkit.widgets.controls import _open, setting_of


def other_value(control):
    if isinstance(control, ipywidgets.Checkbox):
        return not control.value
    if isinstance(control, ipywidgets.SelectionSlider):
        return control.options[control.index + 1]
    if isinstance(control, ipywidgets.Dropdown):
        return control.options[(control.index + 1) % len(control.options)][1]
    step = control.step if control.value + control.step <= control.max else -control.step
    return control.value + step


def move_controls(panel):
    for name, control in panel.controls.items():
        value, setting = control.value, panel.shown[name]
        control.value = other_value(control)
        assert panel.wait().shown[name] == setting_of(control) != setting
        control.value = value
        panel.wait()


def move_every_control():
    panels = [panel for cell in _open.values() for _, panel in cell if isinstance(panel, Panel)]
    for panel in panels:
        move_controls(panel)
    return len(panels)
