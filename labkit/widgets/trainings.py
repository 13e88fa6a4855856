"""What a panel has trained, kept for as long as it cannot have gone stale.

The functions at the top give a `Panel` its `shortcut`.
"""

import copy
import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from labkit.experiments.attempts import Attempt, attempt_route, learn, route_points
from labkit.experiments.place_queries import map_of
from labkit.lessons.runs import race
from labkit.widgets import notebook
from labkit.widgets.exporting import pickled

Compute = Callable[..., Any]

_MOST_KEPT = 16  # enough for a race of eight, with and without a corridor


def keeping_models(function: Callable[..., Attempt]) -> Compute:
    """`attempt_route`, or a function that hands on to it, with no needless training."""
    kept = _Trainings()
    return partial(kept.checked, partial(_attempt, kept, function))


def keeping_entrants() -> Compute:
    """`race`, with no needless training."""
    kept = _Trainings()
    return partial(kept.checked, partial(race, attempt=partial(_attempt, kept, attempt_route)))


def keeping_maps(function: Compute) -> Compute:
    """A function of a `scene` and a `method`, or several `methods`, that builds each map once."""
    kept = _Trainings()

    def with_maps(**given: Any) -> Any:
        def built(method: Any) -> Any:
            return kept.model(method, plan=(), train=partial(map_of, given["scene"], method))

        if "methods" in given:
            return function(**given | {"methods": [built(each) for each in given["methods"]]})
        return function(**given | {"method": built(given["method"])})

    return partial(kept.checked, with_maps)


class _Trainings:
    """A panel's models. One of a user's own is trained anew once its code may have changed.

    That includes whatever the code refers to, such as a helper or a constant in another cell.
    """

    def __init__(self) -> None:
        self._models: dict[tuple[object, object], Any] = {}  # by method and plan, oldest first
        self._methods: dict[object, Any] = {}
        self._states: dict[object, object] = {}

    def checked(self, work: Compute, /, **given: Any) -> Any:
        """Forget the models of edited code, and then do some work."""
        for name, state in self._states.items():
            if _state_of(self._methods[name]) != state:
                self._models = {key: model for key, model in self._models.items() if key[0] != name}
        try:
            return work(**given)
        finally:  # what code changes by running, such as a counter, is no edit
            own = {name: method for name, method in self._methods.items() if callable(method)}
            self._states = {name: _state_of(method) for name, method in own.items()}

    def model(self, method: Any, plan: object, train: Callable[[], Any]) -> Any:
        """What `train()` returned when this method was last trained to this plan."""
        name = method if isinstance(method, str) else id(method)
        self._methods[name] = method
        model = self._models.pop((name, plan)) if (name, plan) in self._models else train()
        self._models[name, plan] = model
        if len(self._models) > _MOST_KEPT:
            del self._models[next(iter(self._models))]
        return _fresh(model) if callable(method) else model


def _attempt(kept: _Trainings, function: Callable[..., Attempt], /, **given: Any) -> Attempt:
    """Train, or find the model among those kept; and run it."""
    world, method = given.pop("world"), given.pop("method")
    route_m = route_points(world, given["route"])
    for_running = _parameters(attempt_route) | _parameters(function)
    running = {name: given[name] for name in given if name in for_running}
    options = {name: given[name] for name in given if name not in for_running}
    capture = {name: given[name] for name in given if name in _parameters(learn)}
    running |= {"corridor_m": 0.0, "weave_m": 0.0}  # they have been spent on the training
    model = kept.model(
        method,
        plan=(route_m.tobytes(), *capture.items()),  # the world and the options have no control
        train=partial(learn, world, route_m, method, **capture, **options),
    )
    return function(world=world, method=model, **running)


def _state_of(method: object) -> object:
    """Something that changes when a user's code may have. Any cell may have changed it."""
    try:
        return notebook.cells_run(), hash(pickled(method))
    except Exception:  # pickling runs the user's code, which may raise anything
        return notebook.cells_run()


def _fresh(model: Any) -> Any:
    """A copy, so that one run leaves no trace in the next."""
    try:
        return copy.deepcopy(model)
    except TypeError:  # it holds a lock or an open file
        return model


@cache
def _parameters(function: Compute) -> frozenset[str]:
    parameters = inspect.signature(function).parameters.values()
    return frozenset(each.name for each in parameters if each.kind is not each.VAR_KEYWORD)
