"""A file of finished trials, which a sweep believes only after it has repeated some of them.

A score can depend on anything: code, files, a cache, a library. No list of those is complete, but
whatever matters shows in the scores. So a few saved trials run again, and stand for the rest.
"""

import dataclasses
import inspect
import json
import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import joblib

from labkit.errors import InputError
from labkit.experiments.labels import describe
from labkit.io.files import read_text, replacing

Scores = dict[str, float]

_HEADING = "labkit sweep 2"


class Checkpoint:
    """The saved scores of one sweep. A file may hold any number of sweeps, one trial to a line.

    `choices` holds the values of each setting. Trials are numbered as their combinations come.
    """

    def __init__(self, path: Path, trial: object, choices: Mapping[str, Sequence[Any]]) -> None:
        self._path, self._trial, self._sitting = path, _identify(trial), uuid.uuid4().hex[:8]
        named = [[f"{name}={_identify(value)}" for value in choices[name]] for name in choices]
        self._cases = list(product(*named))
        self._keys = _number_repeats([joblib.hash(sorted(case)) for case in self._cases])
        entries = _read_entries(path)
        ours = {entry["key"]: entry for entry in entries if entry["sweep"] == self._trial}
        self._saved = {k: ours[key] for k, key in enumerate(self._keys) if key in ours}

    def finished(self) -> dict[int, Scores]:
        """The saved scores, by the trial's number."""
        return {number: entry["scores"] for number, entry in self._saved.items()}

    def samples(self) -> list[int]:
        """A few finished trials, among which is each value of each setting.

        So is each sitting that wrote to the file, since anything may have changed between two.
        Seeds all ask the same question, so any one of them will do.
        """
        holds = {k: {*self._cases[k], entry["sitting"]} for k, entry in self._saved.items()}
        chosen: list[int] = []
        checked = {each for case in self._cases for each in case if each.startswith("seed=")}
        # Trials that check the most at once come first, so that few are needed.
        for wanted in range(len(self._cases[0]) + 1, 0, -1):
            for number, values in holds.items():
                if len(values - checked) >= wanted:
                    chosen.append(number)
                    checked |= values
        return sorted(chosen)

    def agrees(self, number: int, scores: Scores) -> bool:
        """Whether these are the scores that were saved. They are compared as text, for NaN."""
        return json.dumps(scores) == json.dumps(self._saved[number]["scores"])

    def add(self, number: int, scores: Scores) -> None:
        """Keep a finished trial."""
        entry = {"sweep": self._trial, "key": self._keys[number], "sitting": self._sitting}
        with self._path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(entry | {"scores": scores}))

    def forget(self) -> None:
        """Take every score of this sweep's trial out of the file, under whatever settings."""
        others = [each for each in _read_entries(self._path) if each["sweep"] != self._trial]
        with replacing(self._path) as file:
            file.write("\n".join([_HEADING, *map(json.dumps, others)]).encode())


def _identify(value: Any) -> str:
    """A name that is the same in every process: a label, and if possible a hash of the content."""
    with suppress(Exception):  # pickling runs the user's code, which may raise anything
        if inspect.isfunction(value) or isinstance(value, type):
            return f"{describe(value)} {joblib.hash(inspect.getsource(value))}"
        # A dataclass's fields leave out what it has cached, such as a world's mesh.
        is_dataclass = hasattr(value, "__dataclass_fields__")
        content = dataclasses.astuple(value) if is_dataclass else value
        return f"{describe(value)} {joblib.hash(content)}"
    return describe(value)


def _number_repeats(keys: list[str]) -> list[str]:
    """Tell equal keys apart, so that a trial which is asked for twice has two results."""
    seen: Counter[str] = Counter()
    numbered = []
    for key in keys:
        seen[key] += 1
        numbered.append(f"{key}-{seen[key]}")
    return numbered


def _read_entries(path: Path) -> list[dict[str, Any]]:
    if not path.exists() or not path.stat().st_size:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_HEADING, encoding="utf-8")
    first, *lines = read_text(path).splitlines() or [""]
    if first not in ("labkit sweep 1", _HEADING):
        raise InputError(f"{path} is not a sweep's checkpoint. Choose another file name.")
    entries = []
    for line in lines:
        with suppress(json.JSONDecodeError):  # cut short by the interruption: that trial runs again
            entries.append(json.loads(line))
    return [entry for entry in entries if isinstance(entry, dict)]
