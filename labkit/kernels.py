"""How the inner loops are compiled, and how many threads they may use."""

import inspect
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")

THREAD_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` on first use and keep the machine code on disk.

    Kernels release the GIL and are spread over ordinary threads. numba's own `parallel=True` can
    abort the process when two threads enter it, as panels and cluster workers do. numba does not
    notice when a kernel in another file changes, so kernels call only kernels in their own file.
    """
    compiled: Any = numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    if "NUMBA_CACHE_DIR" not in os.environ:
        _adopt_installed_code(function, Path(compiled.stats.cache_path))
    return cast(Callable[P, R], compiled)


def _adopt_installed_code(function: Callable[..., object], cache: Path) -> None:
    """numba passes over a read-only installation's machine code, so copy it to the user's cache."""
    source = Path(inspect.getfile(function))
    for file in source.parent.glob(f"__pycache__/{source.stem}.{function.__name__}-*.nb[ci]"):
        copy = cache / file.name
        if not copy.exists() or copy.stat().st_mtime < file.stat().st_mtime:
            Path(shutil.copyfile(file, f"{copy}.{os.getpid()}")).replace(copy)


def thread_count() -> int:
    """The cores of this process, or `NUMBA_NUM_THREADS` where that is set."""
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
