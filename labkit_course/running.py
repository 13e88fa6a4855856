"""Running notebooks with no browser, each in a kernel and a scratch folder of its own."""

import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from nbclient import NotebookClient

import labkit as lk
from labkit_course import course

Item = TypeVar("Item")
Result = TypeVar("Result")

STARTUP_S = 300  # a kernel starts in a second or two, but a crowded server can be far slower


def in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], workers: int | None, label: str
) -> list[Result]:
    """`work(item)` for each item, in order. Threads suffice, as the kernels are processes."""
    workers = lk.kernels.thread_count() if workers is None else workers
    lk.errors.check_count("workers", workers, 1, 1024)
    with ThreadPoolExecutor(workers) as pool:
        try:
            return list(lk.progress.track(pool.map(work, items), label, len(items)))
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def scratch_folder(files: course.Files) -> Iterator[Path]:
    """A temporary folder that holds `files`."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        course.write_new(Path(folder), files)
        yield Path(folder)


def execute(client: NotebookClient, folder: Path) -> None:
    """Run a client's notebook in `folder`, with the Python that is running labkit."""
    client.startup_timeout = STARTUP_S
    client.store_widget_state = client.record_timing = False
    # With no folder of kernels to search, the name can only mean this Python.
    client.kernel_name = NATIVE_KERNEL_NAME
    kernel = client.create_kernel_manager()
    kernel.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
    with scratch_folder({}) as private:
        if os.name == "posix":  # kernels that start together could pick the same TCP port
            kernel.transport, kernel.ip = "ipc", str(private / "kernel")
        # The user's own IPython profile, with whatever it runs at the start, is left out.
        environment = _environment() | {"IPYTHONDIR": str(private)}
        # A cell's own output comes back in the notebook. Only the kernel's log is dropped.
        log = subprocess.DEVNULL
        client.execute(cwd=str(folder), env=environment, stdout=log, stderr=log)


def _environment() -> dict[str, str]:
    """One thread for each kernel, figures as pictures, and no progress bars."""
    environment = os.environ | dict.fromkeys(lk.kernels.THREAD_VARIABLES, "1")
    environment |= {"MPLBACKEND": "module://matplotlib_inline.backend_inline", "TQDM_DISABLE": "1"}
    environment.pop("PYTHONOPTIMIZE", None)  # it would switch off every test's assert
    if environment.get("LABKIT_DATA"):  # the kernel works in another folder
        environment["LABKIT_DATA"] = str(lk.io.as_path(environment["LABKIT_DATA"]).resolve())
    return environment
