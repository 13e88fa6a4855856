import inspect
import traceback
from collections import defaultdict

import numpy as np

from labkit.geometry import Polyline

CLAIMS = defaultdict(list)
_opening_settings = {}


def claim(notebook):
    return lambda function: CLAIMS[notebook].append(function)


def verify(notebook, variables, about=None):
    """Return a line for each claim that fails, and leave the panels as they opened.

    With `about`, only the claims whose first variables are those named are tested.
    """
    by_variable = {next(iter(inspect.signature(f).parameters)): f for f in CLAIMS[notebook]}
    failures = []
    for function in [by_variable[name] for name in about] if about else CLAIMS[notebook]:
        try:
            function(*(variables[name] for name in inspect.signature(function).parameters))
        except Exception as error:
            line = traceback.extract_tb(error.__traceback__)[-1].line
            failures.append(f"{function.__name__}: {line} {error!r}")
    for panel in _opening_settings:
        at(panel)
    return failures


def at(panel, **changes):
    """The panel, with these changes to the settings that it opened with."""
    opening = _opening_settings.setdefault(panel, dict(panel.settings))
    wanted = opening | changes
    panel.set(**{name: v for name, v in wanted.items() if v is not panel.settings[name]})
    return panel.wait()


def off_route_m(path_m, route_m):
    return np.array([Polyline(route_m).nearest(point)[0] for point in path_m])


def means(sweep, score):
    """A sweep's rows for one score, indexed by its settings."""
    summary = sweep.summary()
    rows = summary[summary.score == score]
    settings = list(rows.columns[: rows.columns.get_loc("score")])
    return rows.set_index(settings)
