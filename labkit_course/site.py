"""The web site: the manual, a reference made from the docstrings, and the notebooks with figures.

The site's source is put together in a scratch folder that is laid out as the repository is, so
that a link which works in the repository works on the site. Sphinx writes the reference, from the
names in docs/api.md.
"""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import nbformat

from labkit.errors import FileError, InputError, import_extra
from labkit_course.course import Files, lessons_and_studies
from labkit_course.handouts import with_figures
from labkit_course.running import in_parallel, scratch_folder

_REPOSITORY = Path(__file__).parents[1]
_PAGES = "README.md", "CHANGELOG.md", "data/README.md", "docs/**/*.*", "hardware/*.*"
_LINKED = "CITATION.cff", "LICENSE", "pyproject.toml", "start.py"
_CODE = "benchmarks/*.py", "labkit/**/*.py", "labkit_course/**/*.py"
_BUILT_BY_SPHINX = ".buildinfo"


def site(
    folder: Path,
    /,
    *,
    solutions: bool = False,
    strict: bool = False,
    course: Path | None = None,
    workers: int | None = None,
) -> None:
    """Build the manual, the reference and the notebooks with their figures into a web site.

    Parameters
    ----------
    folder
        Where to put the site. It may hold an earlier one.
    solutions
        With the exercises solved.
    strict
        Fail on any warning, from Sphinx or from a notebook.
    course
        Your own folder of source notebooks.
    workers
        How many notebooks to run at once. By default, one for each core.
    """
    import_extra("myst_nb", "site")
    if not (_REPOSITORY / "docs" / "conf.py").exists():
        raise FileError("The manual is not part of an installed labkit. Build the site in a clone.")
    if folder.is_file() or (any(folder.glob("*")) and not (folder / _BUILT_BY_SPHINX).exists()):
        raise FileError(f"{folder} holds files that are not a built site. Choose a new folder.")

    files, warned = _manual(), False
    names = list(lessons_and_studies(course))
    run = partial(with_figures, solutions=solutions, course=course)
    for name, notebook in zip(names, in_parallel(run, names, workers, "Running"), strict=True):
        files["notebooks" / name] = nbformat.writes(notebook).encode()
        for warning in _warnings(notebook):
            print(f"{name}: {warning}", file=sys.stderr)
            warned = True

    with scratch_folder(files) as source, scratch_folder({}) as built:
        options = ["--quiet", f"--conf-dir={source}/docs", f"--doctree-dir={source}/.trees"]
        options += ["--fail-on-warning"] if strict else []
        sphinx = subprocess.run([sys.executable, "-m", "sphinx", *options, source, built / "site"])
        if sphinx.returncode or (strict and warned):
            raise InputError("The site was not built, for the reasons above.")
        for stale in "notebooks", "_downloads", "_images":  # they may have shown solutions
            shutil.rmtree(folder / stale, ignore_errors=True)
        shutil.copytree(built / "site", folder, dirs_exist_ok=True)
    print(f"Open {folder / 'index.html'} in a browser.")


def _manual() -> Files:
    """The pages, and whatever they may link to."""
    paths = [path for pattern in _PAGES + _LINKED + _CODE for path in _REPOSITORY.glob(pattern)]
    files = {path.relative_to(_REPOSITORY): path.read_bytes() for path in paths if path.is_file()}
    files[Path("index.md")] = files.pop(Path("docs/site-index.md"))
    return files


def _warnings(notebook: Any) -> list[str]:
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    complaints = [output.text for output in outputs if output.get("name") == "stderr"]
    return [text for text in complaints if "Warning" in text]
