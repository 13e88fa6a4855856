"""Timing and peak memory."""

import os
import resource
import sys
import time
from statistics import median


def seconds(work, repeats=5):
    """The median time of `work()`, after one call to warm up."""
    work()
    return median(once(work) for _ in range(repeats))


def once(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )


def cold(folder):
    """An environment in which no kernel has been compiled."""
    return {**os.environ, "NUMBA_CACHE_DIR": str(folder)}
