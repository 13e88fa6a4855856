"""The web site: the manual, a reference made from the docstrings, and the notebooks with figures.

The site's source is put together in a scratch folder that is laid out as the repository is, so
that a link which works in the repository works on the site.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

import nbformat

import labkit as lk
from labkit.errors import FileError, InputError, import_extra
from labkit_course import course
from labkit_course.running import in_parallel, with_figures

_REPOSITORY = Path(__file__).parents[1]
# The pages, and whatever they may link to.
_COPIED = (
    "README.md", "CHANGELOG.md", "CITATION.cff", "LICENSE", "pyproject.toml", "start.py",
    "data/README.md", "benchmarks/*.py", "docs/**/*.*", "hardware/*.*", "labkit/**/*.py",
)  # fmt: skip
_BUILT_BY_SPHINX = ".buildinfo"


def build_site(
    out: Path, solutions: bool, own_course: Path | None, workers: int, strict: bool
) -> Path:
    """Build the site in `out`, and return its first page. With `strict`, a warning is an error."""
    import_extra("myst_nb", "site")
    if not (_REPOSITORY / "docs" / "conf.py").exists():
        raise FileError("The manual is not part of an installed labkit. Build the site in a clone.")
    if out.is_file() or (any(out.glob("*")) and not (out / _BUILT_BY_SPHINX).exists()):
        raise FileError(f"{out} holds files that are not a built site. Choose a new folder.")
    with tempfile.TemporaryDirectory() as scratch:
        source, built = Path(scratch, "source"), Path(scratch, "built")
        _copy_manual(source)
        _write_reference(source / "reference")
        warnings = _write_notebooks(source / "notebooks", solutions, own_course, workers)
        print(*warnings, sep="", end="", file=sys.stderr)
        options = ["--quiet", f"--conf-dir={source}/docs", f"--doctree-dir={scratch}/trees"]
        options += ["--fail-on-warning"] if strict else []
        sphinx = subprocess.run([sys.executable, "-m", "sphinx", *options, source, built])
        if sphinx.returncode or (strict and warnings):
            raise InputError("The site was not built, for the reasons above.")
        _replace_site(out, built)
    return out / "index.html"


def _copy_manual(source: Path) -> None:
    files = [file for pattern in _COPIED for file in _REPOSITORY.glob(pattern) if file.is_file()]
    course.write_new({source / file.relative_to(_REPOSITORY): file.read_bytes() for file in files})
    (source / "docs" / "site-index.md").replace(source / "index.md")


def _write_reference(folder: Path) -> None:
    """A page for `lk`, and one for each module in it. Sphinx fills them from the docstrings."""
    folder.mkdir()
    offered = {name: getattr(lk, name) for name in vars(lk)["__all__"]}
    modules = {f"lk.{name}": each for name, each in offered.items() if isinstance(each, ModuleType)}
    indexed = set()
    for title, module in {"lk": lk, **modules}.items():
        lines = [title, "=" * len(title), "", f".. automodule:: {module.__name__}", ""]
        for name in _public_names(module):
            member = getattr(module, name)
            options = ["   :no-index:"] if member in indexed else []  # two modules may offer it
            if isinstance(member, type):
                lines += [f".. autoclass:: {name}", "   :members:", *options, ""]
            else:
                lines += [f".. autofunction:: {name}", *options, ""]
            indexed.add(member)
        (folder / f"{title}.rst").write_text("\n".join(lines), encoding="utf-8")


def _public_names(module: ModuleType) -> list[str]:
    """The functions and classes that a module lists in `__all__`, or else that it defines."""
    listed = vars(module).get("__all__")
    names = [name for name in listed or vars(module) if callable(getattr(module, name))]
    if listed:
        return names
    own = [name for name in names if getattr(module, name).__module__ == module.__name__]
    return [name for name in own if not name.startswith("_")]


def _write_notebooks(
    folder: Path, solutions: bool, own_course: Path | None, workers: int
) -> list[str]:
    """Run every notebook, and return the warnings that they printed."""
    paths = course.notebooks(own_course) + course.studies(own_course)

    def run(path: Path) -> Any:
        return with_figures(path, solutions, own_course)

    warnings = []
    for path, notebook in zip(paths, in_parallel(run, paths, workers, "Running"), strict=True):
        for cell in notebook.cells:
            for output in cell.get("outputs", []):
                if output.get("name") == "stderr" and "Warning" in output.text:
                    warnings.append(f"{path}: {output.text}")
        target = folder / path.relative_to(course.folder_of(own_course))
        course.write_new({target: nbformat.writes(notebook).encode()})
    return warnings


def _replace_site(out: Path, built: Path) -> None:
    """Remove the earlier site's notebooks too, since they may have shown solutions."""
    for stale in "notebooks", "_downloads", "_images":
        shutil.rmtree(out / stale, ignore_errors=True)
    shutil.copytree(built, out, dirs_exist_ok=True)
