"""The part of marking that runs in the student's kernel, before their cells and after them.

A student may spoil a right answer further down: by giving its name, or that of something which it
uses, to another value, or with `%reset`. So the notebook's names are noted as it runs.
"""

import faulthandler
import os
import sys
from contextlib import suppress
from copy import deepcopy
from inspect import getmodule
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from labkit_course.exercises.catalogue import EXERCISES
from labkit_course.exercises.exercise import Case, Exercise, Function
from labkit_course.exercises.judging import judge, judge_on

Names = dict[str, Any]

_PATIENCE = 1.5  # a statement that outlasts its limit by this factor has ignored the interrupt
_TRUSTED = "labkit", "numpy", "builtins"  # the tests rest on these, so changes to them are undone
_LENDERS = "labkit.", "labkit_course."
# These only wrap an angle, or a student's own answer.
_LEND_NOTHING = "labkit.geometry", "labkit_course.exercises.answers"

_watched: list[str] = []
_when_defined: dict[str, Names] = {}  # for each exercise, the names just after its last definition
_when_last_seen: dict[str, Names] = {}  # and those when that definition was last in force
_originals: list[tuple[Names, Names]] = []


def watch(exercises: list[str], seconds: int) -> None:
    """Prepare the kernel for a student's cells, each of which is allowed `seconds`."""
    shell: Any = InteractiveShell.instance()
    shell.unobserve_all("exit_now")  # so exit() and quit() do not end the kernel
    # An endless loop could print gigabytes.
    sys.stdout = sys.stderr = nowhere = open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
    modules = [vars(each) for name, each in sys.modules.items() if name.startswith(_TRUSTED)]
    _originals.extend((each, each.copy()) for each in [*modules, EXERCISES])
    _watched.extend(exercises)
    run_statement = shell.run_code

    def note_and_run(*arguments: Any, **keywords: Any) -> Any:
        faulthandler.dump_traceback_later(_PATIENCE * seconds, file=nowhere, exit=True)
        _note(shell.user_ns.copy())
        return run_statement(*arguments, **keywords)

    shell.run_code = note_and_run


def _note(names: Names) -> None:
    """An answer that can be called is replaced only by another that the student defines."""
    for exercise in names.keys() & _watched:
        now, before = names[exercise], _when_defined.get(exercise, {}).get(exercise)
        is_defined_here = hasattr(now, "__qualname__") and getmodule(now) is sys.modules["__main__"]
        if not callable(before) or (is_defined_here and now is not before):
            _when_defined[exercise] = names
        if now is _when_defined[exercise][exercise]:
            _when_last_seen[exercise] = names


def examine(exercise: str, test: str) -> None:
    """Run an exercise's test, and raise its error unless it passes with some set of the names."""
    _watched.clear()
    for now, original in _originals:
        now.update(original)
    shell: Any = InteractiveShell.instance()
    at_end, errors = shell.user_ns.copy(), []
    last_seen = at_end | _when_last_seen.get(exercise, {})
    for names in at_end, last_seen, _when_defined.get(exercise, at_end):
        shell.user_ns.clear()
        shell.user_ns.update(names)
        try:
            return exec(shell.transform_cell(test), shell.user_ns)
        except Exception as error:
            errors.append(error)
        finally:
            shell.user_ns.update(at_end)
    raise errors[0]


def require(
    name: str, seed: int, function: Function, cases: list[Case] | None = None, hint: str = ""
) -> None:
    """What a notebook's `check` is in marking: it raises, and labkit's own cases are unseen."""
    verdict = judge_on(function, cases) if cases else judge(function, seed, EXERCISES[name])
    assert verdict.right, verdict.message
    assert cases or not _is_borrowed(function, EXERCISES[name], seed), "labkit's code answers it."


def _is_borrowed(function: Function, exercise: Exercise, seed: int) -> bool:
    """Whether labkit hands the function its answer in every case. To use its helpers is fine."""
    answered = []

    def note(frame: Any, event: str, value: Any) -> None:
        module = frame.f_globals.get("__name__", "")
        in_labkit = module.startswith(_LENDERS) and module not in _LEND_NOTHING
        is_reference = frame.f_code is getattr(exercise.reference, "__code__", None)
        if event == "return" and (in_labkit or is_reference):
            with suppress(Exception):  # most values cannot even be compared with an answer
                answered.append(exercise.accepts(value, expected, arguments))

    for arguments, expected in exercise.cases(seed):  # noqa: B007
        answered.clear()
        sys.setprofile(note)
        try:
            function(*deepcopy(arguments))
        finally:
            sys.setprofile(None)
        if not any(answered):
            return False
    return True
