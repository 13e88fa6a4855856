"""Showing labkit's own source in a notebook, from wherever labkit is installed."""

import inspect
import pkgutil
from html import escape
from pathlib import Path

from IPython.display import HTML

_INSTALLED_IN = Path(__file__).parents[2]  # the folder that holds both packages
SOURCE_CLASS = "labkit-source"  # marks the output, which a handout leaves out as it holds answers


def source(*names: str) -> HTML:
    """Show how labkit does a step: the file, the line and the code, folded away.

    Parameters
    ----------
    *names : str
        Modules, classes or functions within labkit, such as "route.paper.best_stump".

    Returns
    -------
    IPython.display.HTML

    Examples
    --------
    >>> import labkit as lk
    >>> "labkit/route/paper.py" in lk.exercises.source("route.paper.best_stump").data
    True
    """
    folds = []
    for name in names:
        found = inspect.unwrap(pkgutil.resolve_name(f"labkit.{name}"))
        lines, first = inspect.getsourcelines(found)
        file = Path(inspect.getfile(found)).relative_to(_INSTALLED_IN).as_posix()
        where = f"<code>{file}</code>"
        if not inspect.ismodule(found):
            where = f"<code>{found.__qualname__}</code> in {where}, line {first}"
        folds.append(
            f"<details><summary>In labkit: {where}</summary>"
            f"<pre>{escape(''.join(lines))}</pre></details>"
        )
    # MathJax would otherwise read what lies between two $ in the code as mathematics.
    return HTML(f'<div class="{SOURCE_CLASS} tex2jax_ignore mathjax_ignore">{"".join(folds)}</div>')
