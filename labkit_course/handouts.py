"""Handouts: each notebook as one web page, with its figures, to read or to print."""

from collections.abc import Sequence
from pathlib import Path

from nbconvert import HTMLExporter

from labkit.errors import InputError
from labkit.io.files import replacing
from labkit_course import course
from labkit_course.running import in_parallel, with_figures


def make_handouts(
    out: Path, names: Sequence[str], solutions: bool, own_course: Path | None, workers: int
) -> list[Path]:
    """Write a page for each notebook that is named, or for every lesson, and return their paths."""

    def make(path: Path) -> Path:
        notebook = with_figures(path, solutions, own_course)
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs = [each for each in cell.outputs if each.get("name") != "stderr"]
        exporter = HTMLExporter(exclude_input_prompt=True, exclude_output_prompt=True)
        page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": path.stem}})
        target = out / path.relative_to(course.folder_of(own_course)).with_suffix(".html")
        with replacing(target) as file:
            file.write(page.encode())
        return target

    chosen = [_named(name, own_course) for name in names] or course.notebooks(own_course)
    return in_parallel(make, chosen, workers, "Running notebooks")


def _named(name: str, own_course: Path | None) -> Path:
    """The notebook whose name begins so, such as "05", "5" or "studies/2"."""
    known = {
        path.relative_to(course.folder_of(own_course)).as_posix(): path
        for path in course.notebooks(own_course) + course.studies(own_course)
    }
    start = name.zfill(2) if name.isdigit() else name
    matches = [path for each, path in known.items() if each.lower().startswith(start.lower())]
    if len(matches) != 1:
        raise InputError(f"{name!r} must begin the name of just one of: {', '.join(known)}.")
    return matches[0]
