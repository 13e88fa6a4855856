"""Opening the course in JupyterLab."""

import os
import sys
import sysconfig
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from jupyterlab.labapp import LabApp

from labkit_course import course


def lab(
    *words: Annotated[str, Parameter(allow_leading_hyphen=True)],
    # start.py keeps my-lab beside itself, wherever it is run from.
    default_folder: Annotated[Path, Parameter(show=False)] = Path("my-lab"),
) -> None:
    """Copy the notebooks where needed, and open JupyterLab.

    Parameters
    ----------
    words
        A folder, by default my-lab, and any of JupyterLab's own options.
    """
    folder, options = default_folder, []
    for before, word in pairwise(["", *words]):
        # In `--port 8941` the second word is a value. In `--no-browser mine` it is the folder.
        is_whole = "=" in before or before.lstrip("-") in LabApp.flags
        if word.startswith("-") or (before.startswith("-") and not is_whole):
            options.append(word)
        else:
            folder = Path(word)
    course.write_new(folder, course.contents(None, solutions=False))

    # The lab's matrices are small: more threads gain little, and crawl on a busy computer.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Otherwise glibc keeps what each thread has freed, and a kernel grows by hundreds of MB.
    os.environ.setdefault("MALLOC_ARENA_MAX", "1")
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", "3000000")
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", "8000000")
    # JupyterLab's terminals should find this Python. A shell's own start-up may rewrite PATH, so an
    # exported script also looks at LABKIT_PYTHON.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    os.environ["LABKIT_PYTHON"] = sys.executable
    root = f"--ServerApp.root_dir={folder.resolve()}"
    first_page = f"--LabApp.default_url=/lab/tree/{course.notebooks()[0].name}"
    LabApp.launch_instance([root, first_page, *options])  # type: ignore[no-untyped-call]
