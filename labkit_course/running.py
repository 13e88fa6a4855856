"""Running notebooks with no browser, each in a kernel and a scratch folder of its own."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from traitlets.config import Config

from labkit.errors import InputError, check_count
from labkit.io.files import as_path
from labkit.kernels import THREAD_VARIABLES
from labkit.progress import track
from labkit_course import course
from labkit_course.exercises.sources import SOURCE_CLASS
from labkit_course.saved_panels import WIDGET
from labkit_course.solutions import regions, solved, unsolved

Item = TypeVar("Item")
Result = TypeVar("Result")

STARTUP_S = 300  # a kernel starts in a second or two, but a crowded server can be far slower
_CELL_LIMIT_S = 1800  # only so that an endless cell cannot hold a build up for ever


def in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], workers: int, label: str
) -> list[Result]:
    """`work(item)` for each item, in order. Threads suffice, as the kernels are processes."""
    check_count("workers", workers, 1, 1024)
    with ThreadPoolExecutor(workers) as pool:
        try:
            return list(track(pool.map(work, items), label, len(items)))
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def scratch_folder(files: dict[Path, bytes]) -> Iterator[tuple[Path, Config]]:
    """A temporary folder that holds `files`, and the settings for a kernel that works in it."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary, "lab")
        folder.mkdir()
        course.write_new({folder / name: content for name, content in files.items()})
        config = Config()
        if os.name == "posix":  # kernels that start together could pick the same TCP port
            config.KernelManager.transport = "ipc"
            config.KernelManager.ip = str(Path(temporary, "kernel"))
        yield folder, config


def kernel_environment() -> dict[str, str]:
    """One thread for each kernel, figures as pictures, and no progress bars."""
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "1")
    environment |= {"MPLBACKEND": "module://matplotlib_inline.backend_inline", "TQDM_DISABLE": "1"}
    environment.pop("PYTHONOPTIMIZE", None)  # it would switch off every test's assert
    if environment.get("LABKIT_DATA"):  # the kernel works in another folder
        environment["LABKIT_DATA"] = str(as_path(environment["LABKIT_DATA"]).resolve())
    return environment


def execute(client: NotebookClient, folder: Path) -> None:
    """Run a client's notebook in a scratch folder, with the Python that is running labkit."""
    client.startup_timeout = STARTUP_S
    client.store_widget_state = client.record_timing = False
    # With no folder of kernels to search, the name can only mean this Python.
    client.kernel_name = NATIVE_KERNEL_NAME
    client.create_kernel_manager().kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
    # The user's own IPython profile, with whatever it runs at the start, is left out.
    environment = kernel_environment() | {"IPYTHONDIR": str(folder / ".ipython")}
    # A cell's own output comes back in the notebook. Only the kernel's log is dropped.
    log = subprocess.DEVNULL
    client.execute(cwd=str(folder), env=environment, stdout=log, stderr=log)


def with_figures(path: Path, solutions: bool, own_course: Path | None = None) -> Any:
    """Run a notebook solved, and return it fit for print, with or without its solutions."""
    source, notebook = course.read_source(path), course.read_source(path)
    for cell in notebook.cells:
        cell.source = solved(cell)
    _run(notebook, path, own_course)
    for original, cell in zip(source.cells, notebook.cells, strict=True):
        outputs = [output for output in cell.get("outputs", []) if _keep_for_print(output)]
        if not solutions:
            outputs = [output for output in outputs if SOURCE_CLASS not in str(output)]
        if not solutions and any(region.kind for region in regions(original.source)):
            cell.source = unsolved(original)
            outputs = [output for output in outputs if "image/png" in output.get("data", {})]
        if cell.cell_type == "code":
            cell.outputs = outputs
    notebook.cells = [cell for cell in notebook.cells if cell.source.strip()]
    return notebook


def _run(notebook: Any, path: Path, own_course: Path | None) -> None:
    """A lesson may read the files beside it, so it runs in a solved copy of the whole course."""
    with scratch_folder(course.contents(own_course, solutions=True)) as (folder, config):
        client = NotebookClient(
            notebook, config=config, timeout=_CELL_LIMIT_S, coalesce_streams=True
        )
        try:
            execute(client, folder / path.parent.relative_to(course.folder_of(own_course)))
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            raise InputError(f"{path} does not run to its end. {error}") from None


def _keep_for_print(output: Any) -> bool:
    """Turn a panel into its picture. A widget with no picture, such as a button, is left out."""
    data = output.get("data", {})
    was_widget = data.pop(WIDGET, None) is not None
    return "image/png" in data or not was_widget
