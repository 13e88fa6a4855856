"""Handing out the notebooks. Student copies and solutions come from the same source.

A course is a folder of lessons, with any studies in its subfolder `studies`. It is labkit's own
unless a teacher names another.
"""

import warnings
from pathlib import Path
from typing import Any

import nbformat

from labkit.errors import FileError, InputError
from labkit.io.files import as_path, read_text, replacing
from labkit_course.solutions import regions, solved, unsolved


def shipped(name: str) -> Path:
    """A folder such as "notebooks": inside an installed package, or beside a checkout's."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


def folder_of(course: Path | None) -> Path:
    """The folder of a teacher's course, or of labkit's own."""
    if course is not None and not any(course.glob("[!.]*.ipynb")):
        raise FileError(f"{course} is not a folder of notebooks. Check the path.")
    return course or shipped("notebooks")


def notebooks(course: Path | None = None) -> list[Path]:
    """The lessons, in order."""
    return sorted(folder_of(course).glob("[!.]*.ipynb"))


def studies(course: Path | None = None) -> list[Path]:
    """The studies, in order."""
    return sorted(folder_of(course).glob("studies/[!.]*.ipynb"))


def init(
    folder: str | Path, solutions: bool = False, *, course: Path | None = None, source: bool = False
) -> list[Path]:
    """Copy the notebooks and rig profiles. Return those left alone because they have changed.

    With `source` the notebooks keep their markers, for a teacher to edit.
    """
    target = as_path(folder)
    if target.is_file():
        raise FileError(f"{target} is a file. Name a folder for the notebooks.")
    files = {target / name: each for name, each in contents(course, solutions, source).items()}
    write_new(files)
    return [path for path, content in files.items() if path.read_bytes() != content]


def contents(course: Path | None, solutions: bool, source: bool = False) -> dict[Path, bytes]:
    """Every file of a copy of the course, by its path within the copy."""
    files = rig_profiles(course)
    for path in notebooks(course) + studies(course):
        content = path.read_bytes() if source else handout(path, solutions).encode()
        files[path.relative_to(folder_of(course))] = content
    return files


def rig_profiles(course: Path | None = None) -> dict[Path, bytes]:
    """The files that notebooks expect to find in `hardware`, beside them."""
    own = course is not None and (course / "hardware").is_dir()
    folder = folder_of(course) / "hardware" if own else shipped("hardware")
    return {Path("hardware", each.name): each.read_bytes() for each in folder.glob("[!.]*.*")}


def write_new(files: dict[Path, bytes]) -> None:
    """Write each file, unless one of that name is there already."""
    for path, content in files.items():
        if not path.exists():
            with replacing(path) as file:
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
