"""What the manuals of earlier releases show must go on working, unchanged."""

import ast
import inspect
import pkgutil
import re
import textwrap
from operator import attrgetter
from pathlib import Path

import pytest

import labkit as lk
from labkit.cli import app, main

HERE = Path(__file__).parent


def pages():
    """The text under each heading of the examples, which was one page of a release's manual."""
    found = {}
    for path in sorted(HERE.glob("examples-*.md")):
        _, *parts = re.split(r"^## (.+)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
        for name, text in zip(parts[::2], parts[1::2], strict=True):
            found[f"{path.stem.removeprefix('examples-')}/{name}"] = text
    return found


PAGES = pages()
NAMES = re.sub("#.*", "", (HERE / "names-0.2.txt").read_text()).split()
COMMANDS = re.findall("^labkit (.+)", (HERE / "commands-0.2.txt").read_text(), re.MULTILINE)


def code_in(page, language="python"):
    blocks = re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)
    return "\n".join(map(textwrap.dedent, blocks))


@pytest.mark.parametrize("page", [*filter(code_in, PAGES)])
def test_the_examples_run_and_print_what_they_say(page, capsys):
    exec(code_in(page), {"__name__": "example"})
    promised = re.findall(r"^\s*print\(.*\)  # (.+)$", code_in(page), re.MULTILINE)
    assert capsys.readouterr().out.splitlines() == promised


def test_a_teachers_exercises_are_checked(capsys):
    names = {"lk": lk}
    exec(code_in("0.2/docs/marking.md", "py"), names)
    exec(code_in("0.2/docs/teaching.md", "py"), names)
    lk.exercises.check(names["stride"])
    del lk.exercises.EXERCISES["stride"]
    assert capsys.readouterr().out.count("✓ stride is right") == 2


def test_the_example_with_a_network_finds_its_place(data, capsys):
    data("campus")
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    exec(code_in("0.2/docs/localization.md", "py"), {"lk": lk})
    scores = ast.literal_eval(capsys.readouterr().out)
    assert scores["right"] > 10 * scores["chance"]


def test_every_name_in_the_reference_exists_and_takes_its_parameters():
    for entry in NAMES:
        name, *parameters = re.findall(r"[\w.]+", entry)
        value = attrgetter(name)(lk)
        if parameters:
            inspect.signature(value).bind_partial(**dict.fromkeys(parameters))


def test_results_have_the_attributes_that_the_reference_names(arena, route, walk, paper_model):
    view, atlas = walk.panoramas[0], lk.build_map(walk)
    run = lk.follow(lk.SimulatedRig(arena), paper_model, route, max_steps=1)
    home = lk.home_vector(view, view, arena.elevation_deg)
    belief = "place probabilities rotation_deg occluded known reason confidence position_m"
    for value, names in [
        (arena, "routes view moved added without"),
        (run, "poses views actions scans ended arrived"),
        (lk.scan(paper_model, view), "offsets_deg scores confidence turn_deg"),
        (lk.boost.fit([[0.0], [1.0]], [-1, 1]), "margin"),
        (atlas, "locate topology"),
        (atlas.locate(view), belief),
        (home, "bearing_deg rotation_deg confidence"),
    ]:
        attrgetter(*names.split())(value)


@pytest.mark.parametrize("name", ["belief.Votes", "errors.import_extra"])
def test_what_the_notebooks_import_by_its_full_name_is_there(name):
    assert callable(pkgutil.resolve_name(f"labkit.{name}"))


@pytest.mark.parametrize("line", COMMANDS)
def test_every_command_line_is_accepted(line):
    command, arguments, _ = app.parse_args(line.split(), exit_on_error=False)
    assert command.__name__.replace("_", "-") in line.split()[:2]
    options = re.findall(r"--(\w+)", line)
    assert set(options) <= set(arguments.arguments)


def test_the_tables_of_results_keep_their_names(capsys):
    assert main(["results"]) == 0
    named = {line.split()[1] for line in COMMANDS if line.startswith("results ")}
    assert named <= set(re.findall(r"[\w-]+", capsys.readouterr().out))
