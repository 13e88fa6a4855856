"""The course uses the library's public names only, and the library hardly knows the course."""

import ast
import inspect
from pathlib import Path
from types import ModuleType

import pytest

import labkit as lk

ROOT = Path(__file__).parents[2]


def public_names(module):
    """A package's `__all__`, or else what a plain module defines with no underscore in front."""
    if hasattr(module, "__path__") or hasattr(module, "__all__"):
        return getattr(module, "__all__", [])
    names = []
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            parts = [part for part in ast.walk(node) if isinstance(part, ast.Name)]
            names += [part.id for part in parts if isinstance(part.ctx, ast.Store)]
    return [name for name in names if not name.startswith("_")]


def is_public(dotted):
    """Whether each step of a name such as "labkit.route.paper.best_stump" is public."""
    value = lk
    for name in dotted.split(".")[1:]:
        if not isinstance(value, ModuleType):
            break
        if name not in public_names(value):
            return False
        value = getattr(value, name)
    return True


def names_used(source):
    """The full name of everything in the library that a file imports, or reaches with dots."""
    nodes, imported, used = list(ast.walk(ast.parse(source))), {}, set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imported |= {each.asname or each.name: module + each.name for each in node.names}
            used |= {module + each.name for each in node.names}
    for node in nodes:
        if isinstance(node, ast.Attribute):
            first, _, rest = ast.unparse(node).partition(".")
            if first in imported and rest.replace(".", "").isidentifier():
                used.add(f"{imported[first]}.{rest}")
    return {name for name in used if name.startswith("labkit.")}


@pytest.mark.parametrize(
    ("source", "public"),
    [
        ("import labkit as lk\nlk.route.paper.best_stump", True),
        ("from labkit.geometry import Floats", True),
        ("from labkit.geometry import np", False),
        ("from labkit.route.paper import _private", False),
        ("from labkit.experiments.sweeps import sweep", False),
        ("import labkit.devices.camera", False),
        ("import labkit as lk\nlk.widgets.panel.Panel()", False),
        ("from labkit import widgets\nwidgets.canvas", False),
    ],
)
def test_the_rule_tells_public_names_from_others(source, public):
    assert all(map(is_public, names_used(source))) == public


def test_the_course_uses_public_names_only():
    private = [
        f"{path.relative_to(ROOT)}: {name}"
        for path in ROOT.glob("labkit_course/**/*.py")
        for name in names_used(path.read_text(encoding="utf-8"))
        if not is_public(name)
    ]
    assert private == []


def test_the_library_knows_the_course_in_two_places():
    knowing = [
        path for path in ROOT.glob("labkit/**/*.py") if b"labkit_course" in path.read_bytes()
    ]
    assert sorted(path.name for path in knowing) == ["cli.py", "exercises.py"]
