"""Handing out the notebooks. Student copies and solutions come from the same source.

A course is a folder of lessons, with any studies in its subfolder `studies`. It is labkit's own
unless a teacher names another.
"""

import warnings
from pathlib import Path
from typing import Any

import nbformat

from labkit.errors import FileError, InputError
from labkit.io import read_text, replacing
from labkit_course.solutions import regions, solved, unsolved

Files = dict[Path, bytes]  # the content of each file, by its path within some folder


def shipped(name: str) -> Path:
    """A folder such as "notebooks": inside an installed package, or beside a checkout's."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def notebooks(course: Path | None = None) -> list[Path]:
    """The lessons, in order."""
    folder = course or shipped("notebooks")
    lessons = sorted(folder.glob("[!.]*.ipynb"))
    if not lessons:
        raise FileError(f"{folder} is not a folder of notebooks. Check the path.")
    return lessons


def lessons_and_studies(course: Path | None = None) -> dict[Path, Path]:
    """Every notebook's file, in order, by its path within the course."""
    folder = course or shipped("notebooks")
    paths = notebooks(course) + sorted(folder.glob("studies/[!.]*.ipynb"))
    return {path.relative_to(folder): path for path in paths}


def rig_profiles(course: Path | None = None) -> Files:
    """The files that notebooks expect to find in `hardware`, beside them."""
    folder = shipped("hardware")
    if course and (course / "hardware").is_dir():
        folder = course / "hardware"
    return {Path("hardware", each.name): each.read_bytes() for each in folder.glob("[!.]*.*")}


def contents(course: Path | None, solutions: bool, source: bool = False) -> Files:
    """Every file of a copy of the course. With `source` the notebooks keep their markers."""
    files = rig_profiles(course)
    for name, path in lessons_and_studies(course).items():
        files[name] = path.read_bytes() if source else handout(path, solutions).encode()
    return files


def init(
    folder: Path, /, *, solutions: bool = False, source: bool = False, course: Path | None = None
) -> None:
    """Copy the notebooks and rig profiles into a folder, never over a changed file.

    Parameters
    ----------
    folder
        Where to put the copy.
    solutions
        With the exercises solved.
    source
        With the markers, for you to edit.
    course
        Your own folder of source notebooks.
    """
    files = contents(course, solutions, source)
    write_new(folder, files)
    for name, content in files.items():
        if (folder / name).read_bytes() != content:
            print(f"Kept {folder / name}, which differs. Delete it to get a fresh copy.")
    print(f"The notebooks are in {folder}.")


def write_new(folder: Path, files: Files) -> None:
    """Write each file into `folder`, unless one of that name is there already."""
    if folder.is_file():
        raise FileError(f"{folder} is a file. Name a folder for the notebooks.")
    for name, content in files.items():
        if not (folder / name).exists():
            with replacing(folder / name) as file:
                file.write(content)


def handout(notebook: Path, solutions: bool) -> str:
    """A notebook's text, with no outputs, and each solution either unmarked or left blank."""
    content = read_source(notebook)
    for cell in content.cells:
        cell.source = solved(cell) if solutions else unsolved(cell)
    content.cells = [cell for cell in content.cells if cell.source.strip()]
    return f"{nbformat.writes(content)}\n"


def read_source(path: Path) -> Any:
    """A teacher's notebook, with its markers checked, and cleared of all that running it left."""
    notebook = read_notebook(path)
    notebook.metadata.pop("widgets", None)
    for number, cell in enumerate(notebook.cells, start=1):
        try:
            regions(cell.source)
        except InputError as error:
            raise InputError(f"{path}, cell {number}: {error}") from None
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    return notebook


def read_notebook(path: Path) -> Any:
    """A notebook in format 4, or an error that says that the file is none."""
    text = read_text(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # about cells' ids, which nothing here needs
            notebook = nbformat.convert(nbformat.reader.reads(text), 4)
        if all(isinstance(cell.source, str) and cell.cell_type for cell in notebook.cells):
            return notebook
    except Exception:  # nbformat fails in as many ways as a file can be damaged
        pass
    raise InputError(f"{path} is damaged, or is not a notebook.")
