import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from jupyterlab.labapp import LabApp

import start
from labkit.cli import main


@pytest.fixture
def launched(monkeypatch, tmp_path):
    """The options that JupyterLab gets, when start.py runs labkit in this process."""
    options = []

    def run_here(command, cwd=None):
        assert cwd is None
        code = main(command[command.index("labkit") + 1 :])
        return SimpleNamespace(wait=lambda: code)

    monkeypatch.setattr(LabApp, "launch_instance", options.extend)
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path)})
    monkeypatch.setattr(start, "HERE", tmp_path)
    monkeypatch.setattr(start, "set_up", lambda extras: None)
    monkeypatch.setattr(start, "subprocess", SimpleNamespace(Popen=run_here))
    return options


@pytest.mark.parametrize(
    ("typed", "folder", "passed_on"),
    [
        ("", "{clone}/my-lab", []),
        ("lab --port 8941", "{clone}/my-lab", ["--port", "8941"]),
        ("lab --ip 127.0.0.1 mine --port=1", "{here}/mine", ["--ip", "127.0.0.1", "--port=1"]),
        ("lab --no-browser mine", "{here}/mine", ["--no-browser"]),
        ("lab mine --ServerApp.port 8941", "{here}/mine", ["--ServerApp.port", "8941"]),
        ("lab ~/mine", "{clone}/mine", []),
    ],
)
def test_the_lab_opens_the_folder_that_was_meant(launched, tmp_path, typed, folder, passed_on):
    folder = Path(folder.format(clone=tmp_path, here=Path.cwd()))
    assert start.main(typed.split()) == 0
    assert launched[0] == f"--ServerApp.root_dir={folder}"
    assert launched[2:] == passed_on
    assert list(folder.glob("01-*.ipynb"))


def test_the_set_up_prefers_wheels(monkeypatch, tmp_path):
    commands = []
    monkeypatch.setattr(start, "ENVIRONMENT", tmp_path)
    monkeypatch.setattr(start.venv, "create", lambda *_, **__: None)
    monkeypatch.setattr(subprocess, "run", lambda command, **_: commands.append(command))
    start.set_up(["video"])
    assert commands[0][-3:] == ["--prefer-binary", "-e", ".[test,video]"]


def test_the_list_of_commands_loads_no_heavy_library():
    code = (
        "import sys; from labkit.cli import main; main(['--help']);"
        "print('loaded:', *{'numpy', 'nbformat', 'jupyterlab'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=start.HERE, text=True)
    assert "handouts" in printed
    assert printed.endswith("loaded:\n")
