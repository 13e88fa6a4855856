"""Timing, and the command line of the scripts that measure tables."""

import argparse
import time
from pathlib import Path
from statistics import median


def once(work, *arguments, clock=time.perf_counter):
    """The seconds that one call takes."""
    began = clock()
    work(*arguments)
    return clock() - began


def typical_ms(work, repeats=5):
    """The median time of `work()` in milliseconds, after one call to warm up."""
    work()
    return 1e3 * median(once(work) for _ in range(repeats))


def main(tables):
    """Print the tables that a generator yields, and write them into a page if asked to."""
    from labkit_course.results.table import report  # pandas would add to scaling.py's memory

    parser = argparse.ArgumentParser()
    parser.add_argument("--into", type=Path, help="a page to write into: docs/results.md")
    report(tables, parser.parse_args().into)
