"""Handouts: each notebook run, with its figures, as one web page to read or to print."""

from pathlib import Path
from typing import Any

from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbconvert import HTMLExporter

from labkit.errors import InputError
from labkit.io import replacing
from labkit_course.course import contents, lessons_and_studies, notebooks, read_source
from labkit_course.exercises.sources import SOURCE_CLASS
from labkit_course.running import execute, in_parallel, scratch_folder
from labkit_course.saved_panels import WIDGET
from labkit_course.solutions import regions, solved, unsolved

_CELL_LIMIT_S = 1800  # only so that an endless cell cannot hold a build up for ever


def handouts(
    folder: Path,
    /,
    *names: str,
    solutions: bool = False,
    course: Path | None = None,
    workers: int | None = None,
) -> None:
    """Run the notebooks, and save each as a web page to read or to print.

    Parameters
    ----------
    folder
        Where to put the pages.
    names
        Such as 01 05 studies/2. By default, every lesson.
    solutions
        With the exercises solved.
    course
        Your own folder of source notebooks.
    workers
        How many notebooks to run at once. By default, one for each core.
    """

    def make(name: Path) -> Path:
        notebook = with_figures(name, solutions, course)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs = [each for each in cell.outputs if each.get("name") != "stderr"]
        exporter = HTMLExporter(exclude_input_prompt=True, exclude_output_prompt=True)
        page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": name.stem}})
        with replacing(folder / name.with_suffix(".html")) as file:
            file.write(page.encode())
        return folder / name.with_suffix(".html")

    lessons = [Path(path.name) for path in notebooks(course)]
    chosen = [_named(name, course) for name in names] or lessons
    print(*in_parallel(make, chosen, workers, "Running notebooks"), sep="\n")


def _named(name: str, course: Path | None) -> Path:
    """The notebook whose name begins so, such as "05", "5" or "studies/2"."""
    known = [each.as_posix() for each in lessons_and_studies(course)]
    start = name.zfill(2) if name.isdigit() else name
    matches = [each for each in known if each.lower().startswith(start.lower())]
    if len(matches) != 1:
        raise InputError(f"{name!r} must begin the name of just one of: {', '.join(known)}.")
    return Path(matches[0])


def with_figures(name: Path, solutions: bool, course: Path | None) -> Any:
    """Run one of a course's notebooks solved, and return it fit for print.

    A panel becomes its first picture. Buttons and progress bars are left out.

    Without `solutions` it gives no answer away. An exercise's cell is blank and keeps only its
    pictures, and labkit's own source, which holds the answers too, is left out.
    """
    path = lessons_and_studies(course)[name]
    source, notebook = read_source(path), read_source(path)
    for cell in notebook.cells:
        cell.source = solved(cell)
    # A lesson may read the files beside it, so it runs in a solved copy of the whole course.
    with scratch_folder(contents(course, solutions=True)) as folder:
        try:
            client = NotebookClient(notebook, timeout=_CELL_LIMIT_S, coalesce_streams=True)
            execute(client, folder / name.parent)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            raise InputError(f"{path} does not run to its end. {error}") from None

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


def _keep_for_print(output: Any) -> bool:
    """Turn a panel into its picture. A widget with no picture, such as a button, is left out."""
    data = output.get("data", {})
    was_widget = data.pop(WIDGET, None) is not None
    return "image/png" in data or not was_widget
