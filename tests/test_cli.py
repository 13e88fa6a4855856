import re
from pathlib import Path

from PIL import Image

import labkit as lk
from labkit.cli import main
from labkit_course import course

ROOT = Path(__file__).parent.parent


def test_init_never_goes_over_a_changed_file(capsys):
    assert main(["init", "class"]) == 0
    tour, second = sorted(Path("class").glob("*.ipynb"))[:2]
    assert "your code here" in second.read_text(encoding="utf-8")
    tour.write_text("my work")
    second.unlink()
    main(["init", "class", "--solutions"])
    assert tour.read_text() == "my work"
    assert "01-tour.ipynb, which differs" in capsys.readouterr().out
    assert "your code here" not in second.read_text(encoding="utf-8")
    assert len(list(Path("class").glob("*.ipynb"))) == len(course.notebooks()) >= 10


def test_the_demo_does_both_jobs(capsys):
    assert main(["demo", "--out", "out"]) == 0
    assert "5 of 5 starts arrive" in capsys.readouterr().out
    assert [Image.open(path).width for path in Path("out").glob("*.png")] == [1000, 1000]
    assert Image.open("out/tour.gif").n_frames >= 30
    assert Path("out/tour.gif").stat().st_size < 1_000_000


def test_info_describes_a_recording(walk, capsys):
    lk.save_recording(walk[:3], "walk")
    assert main(["info", "walk"]) == 0
    assert "3 views of 360 x 70" in capsys.readouterr().out


def test_bad_input_prints_its_message_alone(capsys):
    assert main(["info", "nowhere"]) == 1
    assert capsys.readouterr() == ("", "nowhere does not exist. Check the path.\n")
    assert main(["rig", "check", str(course.shipped("hardware") / "ros.toml")]) == 1
    assert {"host", "missing"} <= set(re.findall(r"\w+", capsys.readouterr().out))


def test_the_doctor_names_a_fault_and_its_remedy(monkeypatch, capsys):
    assert main(["doctor"]) == 0
    monkeypatch.setenv("LABKIT_DATA", "nowhere")
    assert main(["doctor"]) == 1
    assert "not a folder. Correct it" in capsys.readouterr().out
