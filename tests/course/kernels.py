"""Running a student's notebook as Run All would, in a kernel of its own and with no real data."""

import os
from unittest import mock

import matplotlib
from nbclient import NotebookClient

from labkit_course import running


def run(notebook, folder):
    """Return what the notebook prints. An error in any cell is raised."""
    environment = dict.fromkeys(["LABKIT_DATA", "XDG_CACHE_HOME"], str(folder / ".empty"))
    with mock.patch.dict(os.environ, environment, MPLCONFIGDIR=matplotlib.get_cachedir()):
        running.execute(NotebookClient(notebook), folder)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return "".join(output.get("text", "") for output in outputs)
