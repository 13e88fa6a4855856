"""Running a trial over every combination of settings, here or on a cluster."""

import hashlib
import json
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import Executor, as_completed
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from itertools import product
from math import prod
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import pandas as pd

from labkit.errors import InputError, check_count
from labkit.io.files import read_text
from labkit.kernels import THREAD_VARIABLES
from labkit.progress import track

Trial = Callable[..., Mapping[str, float]]
MAX_TRIALS = 1_000_000
_REPEATS = ("route", "seed")


@dataclass(frozen=True, eq=False)
class Sweep:
    """`trials` has a row for each trial: its `settings`, and then its scores."""

    trials: pd.DataFrame
    settings: tuple[str, ...]

    def __repr__(self) -> str:
        return self.summary().to_string(index=False)

    def _repr_html_(self) -> str:
        return self.summary().to_html(index=False, float_format="{:.3g}".format)

    def summary(self, over: Iterable[str] = _REPEATS) -> pd.DataFrame:
        """A row for each setting and score: the mean `over` routes and seeds, and its 95% interval.

        The interval is a bootstrap's, so it has no width when every trial scores the same.
        """
        by = [name for name in self.settings if name not in set(over)]
        tidy = self.trials.melt(list(self.settings), var_name="score")
        groups = tidy.groupby([*by, "score"], sort=False, dropna=False)["value"]
        rows = [(*key, *_interval(values.to_numpy())) for key, values in groups]
        return pd.DataFrame(rows, columns=[*by, "score", "mean", "low", "high", "n"])


def sweep(
    trial: Trial,
    *,
    workers: int = 1,
    executor: Executor | None = None,
    checkpoint: str | Path | None = None,
    **settings: Any,
) -> Sweep:
    """Call `trial(**settings)`, which returns a dict of scores, for every combination.

    A setting given as a list, a range or a 1-D array is swept. Anything else is passed as it is.
    workers: how many processes to use. executor: any `concurrent.futures.Executor` instead.
    checkpoint: a file that keeps finished trials, so that an interrupted sweep resumes.
    """
    check_count("workers", workers, 1, 1024)
    swept = {name: list(values) for name, values in settings.items() if _is_swept(values)}
    if not 0 < prod(map(len, swept.values())) <= MAX_TRIALS:
        raise InputError(f"A sweep needs from 1 to {MAX_TRIALS:,} trials; is a list empty?")
    fixed = {name: value for name, value in settings.items() if name not in swept}
    cases = [dict(zip(swept, values, strict=True)) for values in product(*swept.values())]
    base = _fingerprint([trial, fixed])
    keys = [_fingerprint([base, case]) for case in cases]
    journal = None if checkpoint is None else Path(checkpoint)
    scores = _read_journal(journal)
    to_do = {key: case for key, case in zip(keys, cases, strict=True) if key not in scores}
    with ExitStack() as stack:
        if executor is None and workers > 1 and to_do:
            from loky import ProcessPoolExecutor  # it can send classes defined in a notebook

            executor = pool = ProcessPoolExecutor(
                workers, env=dict.fromkeys([*THREAD_VARIABLES, "TQDM_DISABLE"], "1")
            )
            stack.callback(pool.shutdown, kill_workers=True)
        finished = stack.enter_context(closing(_run(partial(trial, **fixed), to_do, executor)))
        for key, result in track(finished, "Sweeping", len(to_do)):
            scores[key] = {name: float(value) for name, value in result.items()}
            if journal:
                with journal.open("a") as file:
                    file.write("\n" + json.dumps([key, scores[key]]))
    rows = [_labels(case) | scores[key] for key, case in zip(keys, cases, strict=True)]
    return Sweep(pd.DataFrame(rows), tuple(swept))


def _run(
    trial: Trial, cases: dict[str, dict[str, Any]], executor: Executor | None
) -> Generator[tuple[str, Mapping[str, float]], None, None]:
    if executor is None:
        yield from ((key, trial(**case)) for key, case in cases.items())
        return
    # Bound into a partial, a setting cannot be mistaken for one of the executor's own arguments.
    futures = {executor.submit(partial(trial, **case)): key for key, case in cases.items()}
    try:
        yield from ((futures[future], future.result()) for future in as_completed(futures))
    finally:
        for future in futures:
            future.cancel()


def _is_swept(values: object) -> bool:
    return isinstance(values, list | range) or (isinstance(values, np.ndarray) and values.ndim == 1)


def _labels(case: dict[str, Any]) -> dict[str, Any]:
    def label(value: Any) -> Any:
        if value is None or np.isscalar(value):
            return value
        if isinstance(value, np.ndarray):
            return f"array {_fingerprint(value)[:6]}"
        return getattr(value, "__name__", None) or getattr(value, "name", None) or repr(value)

    return {name: label(value) for name, value in case.items()}


def _read_journal(path: Path | None) -> dict[str, dict[str, float]]:
    if path is None:
        return {}
    heading = "labkit sweep 1"
    if not path.exists() or not path.stat().st_size:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(heading)
    first, *lines = read_text(path).splitlines()
    if first != heading:
        raise InputError(f"{path} is not a sweep's checkpoint. Choose another file name.")
    entries = []
    for line in lines:
        with suppress(json.JSONDecodeError):  # cut short by the interruption: that trial runs again
            entries.append(json.loads(line))
    return dict(entries)


def _fingerprint(value: Any) -> str:
    """A name for a value's content, so that an edited world or model never gets stale scores."""
    parts: list[Any]
    if isinstance(value, np.ndarray):
        parts = [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    elif isinstance(value, list | tuple):
        parts = [_fingerprint(part) for part in value]
    elif isinstance(value, Mapping):
        parts = [_fingerprint(item) for item in value.items()]
    elif isinstance(value, partial):
        parts = [_fingerprint([value.func, value.args, value.keywords])]
    elif isinstance(value, FunctionType):
        parts = [value.__qualname__, _fingerprint([value.__code__, value.__defaults__])]
    elif isinstance(value, CodeType):
        parts = [value.co_code, value.co_names, _fingerprint(value.co_consts)]
    elif isinstance(value, type):
        own = [v for k, v in vars(value).items() if isinstance(v, FunctionType) or k[0] != "_"]
        parts = [value.__qualname__, _fingerprint(own)]
    elif is_dataclass(value):
        parts = [_fingerprint(getattr(value, field.name)) for field in fields(value)]
    else:
        parts = [value]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _interval(values: np.ndarray) -> tuple[float, float, float, int]:
    rng = np.random.default_rng(0)
    means = [rng.choice(values, len(values)).mean() for _ in range(1000)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(values.mean()), low, high, len(values)
