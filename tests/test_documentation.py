import doctest
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import labkit as lk

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NAMESPACES = [
    lk,
    lk.agents,
    lk.datasets,
    lk.experiments,
    lk.optics,
    lk.plots,
    lk.widgets,
    lk.worlds,
]
PUBLIC = {
    f"{namespace.__name__}.{name}": getattr(namespace, name)
    for namespace in NAMESPACES
    for name in namespace.__all__
    if callable(getattr(namespace, name))
}


def examples_in(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def run_example(code):
    namespace = {"__name__": "example"}
    exec(code, namespace)
    return namespace


@pytest.mark.parametrize("page", [*filter(examples_in, PAGES)], ids=lambda page: page.name)
def test_the_examples_in_the_docs_run_and_print_what_they_say(page, capsys):
    code = "\n".join(examples_in(page))
    run_example(code)
    promised = re.findall(r"^\s*print\(.*\)  # (.+)$", code, re.MULTILINE)
    assert capsys.readouterr().out.splitlines() == promised


def test_the_manuals_short_agent_never_scans_and_runs_in_the_workbench(arena):
    (code,) = (c for c in examples_in(ROOT / "docs/architecture.md") if "class LeftRight" in c)
    definition = re.search(r"^class LeftRight.*?\n\n\n", code, re.DOTALL | re.MULTILINE)[0]
    assert len(definition.strip().splitlines()) < 25
    agent = run_example(f"import numpy as np\nimport labkit as lk\n{definition}")["LeftRight"]
    run = lk.widgets.following_workbench(arena, method=agent).wait().result.run
    assert (run.arrived, run.scans) == (True, ())


def test_the_reference_lists_everything_public_and_nothing_that_is_gone():
    reference = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    listed = {f"labkit.{name}" for name in re.findall(r"^   ([\w.]+)$", reference, re.MULTILINE)}
    spelt_out = [*NAMESPACES, lk.exercises]
    public = {f"{each.__name__}.{name}" for each in spelt_out for name in each.__all__}
    constants = {f"labkit.{name}" for name in re.findall(r"`(\w+\.[A-Z_]+)`", reference)}
    assert public - {each.__name__ for each in spelt_out} - listed - constants == set()
    for name in listed:
        pkgutil.resolve_name(name)


def test_every_public_name_documents_each_of_its_parameters():
    undocumented = []
    for name, value in PUBLIC.items():
        if getattr(value, "_is_protocol", False):
            continue
        headings = re.findall(r"^(\S.*?)(?: : .*)?\n    \S", inspect.getdoc(value), re.MULTILINE)
        documented = re.findall(r"\w+", " ".join(headings))
        parameters = inspect.signature(value).parameters
        undocumented += [f"{name}({each})" for each in parameters if each not in documented]
    assert undocumented == []


def test_every_signature_prints_readably():
    signatures = {name: str(inspect.signature(value)) for name, value in PUBLIC.items()}
    assert [name for name, text in signatures.items() if "numpy." in text] == []


def test_every_function_in_lk_itself_has_an_example():
    functions = [name for name in lk.__all__ if inspect.isfunction(getattr(lk, name))]
    assert [name for name in functions if ">>>" not in getattr(lk, name).__doc__] == []


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(ROOT.glob("labkit*/**/*.py")) if b">>> " in path.read_bytes()],
    ids=lambda path: str(path.relative_to(ROOT)),
)
def test_the_examples_in_the_docstrings_run(path):
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
    try:
        result = doctest.testmod(importlib.import_module(name), raise_on_error=True)
    except doctest.UnexpectedException as error:
        raise error.exc_info[1] from None  # so that a missing extra is a skip
    assert result.attempted > 0 == result.failed


def test_the_methods_load_no_plotting_widget_or_device_library():
    code = (
        "import sys, labkit as lk; lk.train, lk.follow, lk.build_map, lk.open_rig;"
        "print(*{'matplotlib', 'ipywidgets', 'cv2', 'serial', 'roslibpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == ""
