"""Running a student's notebook as Run All would, in a kernel of its own and with no real data."""

import os
from unittest import mock

import matplotlib
import nbformat
from nbclient import NotebookClient

from labkit_course import course, running

# How the slow cells begin that use neither an exercise nor real data. The browser's test runs them.
SLOW = "covered = ", "noisy = ", "if gantry and ", "workbench = "


def students_copy(path):
    notebook = nbformat.reads(course.handout(path, solutions=False), 4)
    notebook.cells = [cell for cell in notebook.cells if not cell.source.startswith(SLOW)]
    return notebook


def run(notebook, folder):
    """Return what the notebook prints. An error in any cell is raised."""
    environment = dict.fromkeys(["LABKIT_DATA", "XDG_CACHE_HOME"], str(folder / ".empty"))
    with mock.patch.dict(os.environ, environment, MPLCONFIGDIR=matplotlib.get_cachedir()):
        running.execute(NotebookClient(notebook), folder)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return "".join(output.get("text", "") for output in outputs)
