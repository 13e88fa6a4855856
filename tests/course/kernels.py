"""Running a student's notebook as Run All would, in a kernel of its own and with no real data."""

import matplotlib
from nbclient import NotebookClient

from labkit_course import running


def run(notebook, folder, config):
    """Return what the notebook prints. An error in any cell is raised."""
    environment = running.kernel_environment()
    environment |= dict.fromkeys(["LABKIT_DATA", "XDG_CACHE_HOME"], str(folder.parent / "empty"))
    environment["MPLCONFIGDIR"] = matplotlib.get_cachedir()
    client = NotebookClient(
        notebook, config=config, startup_timeout=running.STARTUP_S, store_widget_state=False
    )
    client.execute(cwd=str(folder), env=environment)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return "".join(output.get("text", "") for output in outputs)
