"""Ten kernels running the tour at once: python benchmarks/classroom.py"""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import nbformat
from common import once
from nbclient import NotebookClient

from labkit import doctor
from labkit.kernels import THREAD_VARIABLES
from labkit_course import course

PEAK = "import resource; resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000"


def run(path):
    """Seconds to run a solved notebook, its kernel's start included, and the kernel's peak MB."""
    notebook = nbformat.reads(course.handout(path, solutions=True), 4)
    notebook.cells.append(nbformat.v4.new_code_cell(PEAK))
    environment = {**os.environ, **dict.fromkeys(THREAD_VARIABLES, "1")}
    with tempfile.TemporaryDirectory() as folder:
        took_s = once(lambda: NotebookClient(notebook).execute(cwd=folder, env=environment))
    return took_s, int(notebook.cells[-1].outputs[0].data["text/plain"])


if __name__ == "__main__":
    doctor.compile_kernels()
    with ThreadPoolExecutor(10) as students:
        times_s, peaks_mb = zip(*students.map(run, course.notebooks()[:1] * 10), strict=True)
    print(f"ten tours at once: {min(times_s):.0f} to {max(times_s):.0f} s, {max(peaks_mb)} MB each")
