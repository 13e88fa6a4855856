import os
import signal
from pathlib import Path

import pytest

import labkit as lk
from labkit.devices.device import stop_pressed
from labkit.errors import MissingError

os.environ["LABKIT_OFFLINE"] = "1"
os.environ["MPLBACKEND"] = "agg"
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except MissingError as error:
        pytest.skip(str(error))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failed_if_skipped((yield))


def pytest_terminal_summary(terminalreporter, config):
    """List what was skipped, so that `pytest @FILE` can run it once more is installed."""
    skipped = dict.fromkeys(each.nodeid for each in terminalreporter.stats.get("skipped", []))
    if cache := getattr(config, "cache", None):
        (cache.mkdir("labkit") / "skipped").write_text("\n".join(skipped), encoding="utf-8")


def failed_if_skipped(report):
    """Where everything is installed, nothing has a reason to be skipped."""
    if report.skipped and os.environ.get("LABKIT_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"A skip is a failure here: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture(autouse=True)
def _with_stop_lifted():
    stop_pressed.clear()


@pytest.fixture(scope="session")
def data():
    """Find a file or folder of the real data, or skip."""

    def find(name):
        path = Path(os.environ.get("LABKIT_DATA", "no-data")) / name
        if not path.exists():
            pytest.skip(f"needs {name} under LABKIT_DATA")
        return path

    return find


def _dataset(name):
    if not lk.datasets.available(name):
        pytest.skip(f"needs the {name} data: run `labkit fetch`")


@pytest.fixture(scope="session")
def seville():
    _dataset("seville")
    return lk.datasets.seville()


@pytest.fixture(scope="session")
def woodland():
    _dataset("woodland")
    return lk.datasets.woodland("training"), lk.datasets.woodland("repeat")


@pytest.fixture(scope="session")
def arena():
    return lk.worlds.arena(0)


@pytest.fixture(scope="session")
def route(arena):
    return arena.routes["main"]


@pytest.fixture(scope="session")
def view(arena):
    return arena.view(lk.Pose(1.5, 1.0, 0))


@pytest.fixture(scope="session")
def walk(arena, route):
    return lk.capture_route(lk.SimulatedRig(arena), route, spacing_m=0.1)


@pytest.fixture(scope="session")
def paper_model(walk):
    return lk.train(walk, "paper")


@pytest.fixture(scope="session")
def hallway():
    return lk.experiments.simulated_scene(lk.worlds.hallway(0))


@pytest.fixture(scope="session")
def atlas(hallway):
    return lk.build_map(hallway.stored)


@pytest.fixture
def lab(tmp_path_factory):
    """The solved course in real JupyterLab, in a real browser."""
    from benchmarks.browser import Lab, find_browser

    pytest.importorskip("playwright")
    if not find_browser():
        pytest.skip("needs chromium on PATH")
    with Lab(tmp_path_factory.mktemp("lab")) as running:
        yield running
