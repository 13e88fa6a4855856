"""What each chosen number of the default methods is for: python benchmarks/constants.py

For each, a copy of the package is made in which that number is taken out, or where that has no
meaning is changed severalfold. One of the trials in constant_trials.py is then run on the copy.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from common import main

import labkit as lk
from labkit_course.results.table import Table

# For each file: a constant's name, its other value, and the trial that shows what it is for.
CHANGES = {
    "sight/describing.py": [
        ("SHAPE", "16, 120", "hidden places"),
        ("_DARK", "0", "dark places"),
        ("_FAINT", "1", "hidden places"),
    ],
    "sight/matching.py": [
        ("SECTOR_COLUMNS", "6", "hidden places"),
        ("CHANCE", "0", "hidden places"),
        ("EDGE_COST", "0.001", "scans"),
        ("NEARNESS", "1.0, 1.0, 1.0", "lit places"),
        ("_DIRECTIONS", "2", "verdicts"),
        ("TIE", "1", "harsh runs"),
        ("SOFT", "1", "harsh runs"),
        ("SHARP", "0.2", "verdicts"),
        ("_BY_CHANCE", "0", "sure places"),
        ("NEAR", "0", "verdicts"),
        ("FAR", "0.08", "verdicts"),
    ],
    "sight/levelling.py": [
        ("_STRIPS", "4", "leaning places"),
        ("_MOST_ROWS", "3", "leaning places"),
        ("_COST_PER_ROW", "0", "no poses"),
    ],
    "sight/shortlist.py": [("_WORDS", "8", "large map"), ("BLOCK", "1", "a query, ms")],
    "sight/confidence.py": [("SURE", "0.2", "verdicts"), ("_OTHER_TURN_DEG", "0", "verdicts")],
    "sight/store.py": [
        ("_QUALITY", "100", "a route, kB"),
        ("_LUCK", "0", "sure places"),
        ("_PROBES", "1", "sure places"),
        ("_CONTENDERS", "1", "leaning places"),
    ],
    "sight/unchanging.py": [
        ("FEWEST_VIEWS", "2", "body"),
        ("_MOST_VIEWS", "2", "body"),
        ("_LEAST_CHANGE", "0", "body"),
        ("_PATCH", "1", "body"),
    ],
    "place/robust_map.py": [
        ("_SHORTLIST", "4", "large map"),
        ("_MOST_EXPECTED", "1", "tracked places"),
    ],
    "route/sector_memory/sighting.py": [("_SHORTLIST", "1", "scans")],
    "route/sector_memory/tracker.py": [
        ("_CERTAIN", "0.7", "harsh runs"),
        ("_LEAST_EVIDENCE", "0", "first looks, astray"),
        ("_FEW_LOOKS", "1000", "harsh runs"),
        ("_RECENT_VIEWS", "1", "lit runs"),
        ("_STEPS_OF_TRUST", "0", "harsh runs"),
        ("_ASKEW_GAIN", "0", "askew"),
        ("_AIM_AHEAD", "6", "askew"),
    ],
    "route/sector_memory/particles.py": [
        ("_COUNT", "10", "harsh runs"),
        ("_VIEWS_MATCHED", "1", "bad wheels"),
        ("_SLIP", "0", "askew"),
        ("_TURN_ERROR_DEG", "0.5", "harsh runs"),
        ("_TURN_ERRORS", "np.arange(-1, 2)", "harsh runs"),
        ("_PACE_ERROR", "0", "stop and go"),
        ("_PACE_DRIFT", "0", "no poses"),
    ],
    "route/sector_memory/layout.py": [
        ("_REACH", "3", "middle lane"),
        ("_LEAST_PARALLAX", "0.001", "stop and go"),
        ("_SMALL_TURN_DEG", "0", "stop and go"),
        ("_FULL_STRIDE", "0", "middle lane"),
        ("_TURN_COST", "0", "no poses"),
        ("_LEAST_COSINE", "-1", "wrong poses"),
        ("_SMOOTHING", "1", "no poses"),
    ],
}


def measure(trial, file=None, name=None, value=None):
    """A trial's figure, from a copy of the package in which one constant may have another value."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(Path(lk.__file__).parent, Path(folder, "labkit")))
        if file:
            source = (copy / file).read_text(encoding="utf-8")
            changed = re.sub(rf"^{name} = .*", f"{name} = {value}", source, flags=re.MULTILINE)
            (copy / file).write_text(changed, encoding="utf-8")
        command = [sys.executable, Path(__file__).with_name("constant_trials.py"), trial]
        settings = os.environ | dict.fromkeys(lk.kernels.THREAD_VARIABLES, "1")
        return float(subprocess.check_output(command, env=settings | {"PYTHONPATH": folder}))


def tables():
    cases = [(trial, file, name, value) for file in CHANGES for name, value, trial in CHANGES[file]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        as_it_is = {trial: pool.submit(measure, trial) for trial in {case[0] for case in cases}}
        changed = [pool.submit(measure, *case) for case in cases]
    rows = {
        f"`{name} = {value}`: {trial}": [as_it_is[trial].result(), figure.result()]
        for (trial, _, name, value), figure in zip(cases, changed, strict=True)
    }
    figures = pd.DataFrame(rows, ["As it is", "Changed"]).T
    yield Table("Does each constant matter?", figures, corner="Change: trial")


if __name__ == "__main__":
    main(tables())
