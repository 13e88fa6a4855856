import json

import numpy as np
import openpyxl
import pytest
from PIL import Image

import labkit as lk

NAMES = ["a.png", "b.png", "c.png"]
ROWS = [
    ["filename", "x_m", "y_m", "heading_deg"],
    *([n, k / 4, 1.125, 90] for k, n in enumerate(NAMES)),
]
POSES = [row[1:] for row in ROWS[1:]]


@pytest.fixture
def folder(tmp_path):
    for name in NAMES:
        Image.new("L", (40, 10), 100).save(tmp_path / name)
    return tmp_path


def load(folder, header, *rows, separator=",", encoding="utf-8"):
    """Load a table of these columns, after one of file names."""
    lines = zip(["filename", *NAMES], [header, *rows], strict=True)
    text = "".join(f"{name}{separator}{rest}\n" for name, rest in lines)
    (folder / "poses.csv").write_text(text, encoding=encoding)
    return lk.load_recording(folder)


def write_workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)


@pytest.mark.parametrize("last", ["fine", 'pipe of 5"'])
def test_an_unclosed_quote_is_named_and_swallows_no_rows(tmp_path, last):
    (path := tmp_path / "track.csv").write_text(
        f'x,y,note\n0,0,\n1,0,"big\n2,0,\n3,0,{last}\n4,0,\n'
    )
    with pytest.raises(ValueError, match="line 3: a quotation mark"):
        lk.load_track(path)


def test_a_note_of_several_lines_is_one_cell_and_lines_are_still_counted(tmp_path):
    text = 'x,y,note\n0,0,"oak,\nthen ash"\n1,0,"big" tree\n'
    (path := tmp_path / "track.csv").write_text(text)
    assert lk.load_track(path).tolist() == [[0, 0], [1, 0]]
    path.write_text(text + "two,0,\n")
    with pytest.raises(ValueError, match="line 5: 'two'"):
        lk.load_track(path)


@pytest.mark.parametrize(
    "text",
    [
        'x,y,note\n0,0,grass\n1,0,"\n2,0,"\n3,0,"\n4,0,"\n5,0,sand\n',
        'note;x;y\ngrass;0;0\n";1;0\n";2;0\nsand;3;0\n',
        'x,y,soil,sky\n0,0,sand,blue\n1,0,clay,"\n2,0,",grey\n3,0,sand,blue\n',
        'x,y,note,,\n0,0,grass\n1,0, "\n2,0, "\n3,0,sand\n',
    ],
)
def test_ditto_marks_are_named_and_swallow_no_rows(tmp_path, text):
    (path := tmp_path / "track.csv").write_text(text)
    with pytest.raises(ValueError, match=r"line 3: .* ditto mark"):
        lk.load_track(path)


@pytest.mark.parametrize("last", ["7,3,Total", "2.33,1,Average:"])
def test_a_row_that_sums_up_the_others_is_no_point_of_a_track(tmp_path, last):
    (path := tmp_path / "track.csv").write_text(f"x,y,note\n1,0,\n2,1,\n4,2,\n{last}\n")
    with pytest.raises(ValueError, match="line 5: this sums up"):
        lk.load_track(path)


def test_a_note_that_says_average_is_only_a_note(folder):
    assert load(folder, "x,y,light", "0,0,good", "1,0,poor", "2,0,average").placed.all()
    (path := folder / "track.csv").write_text("cover,x,y\ntotal,0,0\nnone,1,0\naverage,2,0\n")
    assert lk.load_track(path).tolist() == [[0, 0], [1, 0], [2, 0]]


def test_a_workbook_reads_like_a_csv(folder):
    write_workbook(folder / "Poses.XLSX", [["About"]], [["Day 2"], [], *ROWS, []])
    (folder / "~$Poses.XLSX").write_bytes(b"lock")
    assert lk.load_recording(folder).poses.tolist() == POSES


@pytest.mark.parametrize(
    ("sheets", "cause"),
    [([ROWS, ROWS], "each of the sheets"), ([[ROWS[0], ["a.png", "=1+1", 0, 0]]], "line 2: '=1")],
)
def test_a_workbook_that_could_mislead_is_refused(folder, sheets, cause):
    write_workbook(folder / "poses.xlsx", *sheets)
    with pytest.raises(ValueError, match=cause):
        lk.load_recording(folder)


@pytest.mark.parametrize(("name", "encoding"), [("poses.tsv", "utf-8"), ("poses.txt", "utf-16")])
def test_tables_with_tabs_are_read(folder, name, encoding):
    text = "\n".join("\t".join(map(str, row)) for row in ROWS)
    (folder / name).write_text(text, encoding=encoding)
    assert lk.load_recording(folder).poses.tolist() == POSES


@pytest.mark.parametrize("name", ["poses.ods", "poses.xls", "poses.json"])
def test_a_table_that_is_not_read_is_named(folder, name):
    (folder / name).write_text("?")
    with pytest.warns(UserWarning, match=f"not read: {name}"):
        lk.load_recording(folder)


def test_a_second_table_is_not_passed_over_silently(folder):
    write_workbook(folder / "poses.xlsx", ROWS)
    with pytest.warns(UserWarning, match=r"not read: poses\.xlsx"):
        load(folder, "x,y", "0,0", "1,0", "2,0")


@pytest.mark.parametrize("title", ["x_px", 'x (")', "x (мм)", "Heading (compass)", "yaw"])
def test_a_pose_column_in_an_unknown_unit_is_refused_by_name(folder, title):
    with pytest.raises(ValueError, match="unclear whether") as refusal:
        load(folder, title, "1", "2", "3")
    assert title in str(refusal.value)


@pytest.mark.parametrize("title", ["wind_direction", "sun_azimuth", "Richtung", "robotyaw"])
def test_unknown_numbers_beside_incomplete_poses_are_named_and_passed_over(folder, title):
    with pytest.warns(UserWarning, match=title):
        loaded = load(folder, f"x,y,{title}", "0,0,5", "1,0,5", "2,0,5")
    np.testing.assert_array_equal(loaded.poses[2], [2, 0, np.nan])


@pytest.mark.parametrize(
    ("header", "cell"),
    [("yaw_deg", "90"), ("Yaw [rad]", "1.5708"), ("heading,yaw_deg", "90,5")],
)
def test_a_yaw_that_names_its_unit_is_the_heading_unless_there_is_one(folder, header, cell):
    loaded = load(folder, f"x,y,{header}", *[f"0,0,{cell}"] * 3)
    assert loaded.poses[:, 2] == pytest.approx(90, abs=0.01)


@pytest.mark.filterwarnings("error")
def test_columns_that_are_no_poses_are_left_alone(folder):
    assert not load(folder, "directory,location,index", *["day1,hall,4"] * 3).placed.any()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_micrometres_and_degree_signs_are_understood(folder, encoding):
    loaded = load(folder, "x (µm),y (µm),heading (°)", *["500,20,90°"] * 3, encoding=encoding)
    assert loaded.poses[0] == pytest.approx([5e-4, 2e-5, 90])


@pytest.mark.parametrize(
    ("header", "cells", "separator"),
    [
        ("x_mm", ["1.200", "950", "1.450"], ";"),
        ("x_mm", ["1.200", "950", "1.450"], ","),
        ("x_mm", ["1,200", "950", "1,450"], ";"),
        ("x_mm", ["1.234", "2.345", "3.456"], "\t"),
        ("x_m;y_m", ["1.234;0,5", "2.345;0", "3.456;0"], ";"),
        ("x_m", ["1,5", "2.5", "3"], ";"),
    ],
)
def test_a_mark_that_may_separate_thousands_is_refused(folder, header, cells, separator):
    with pytest.raises(ValueError, match=r"line 2: .* is ambiguous"):
        load(folder, header, *cells, separator=separator)


@pytest.mark.parametrize(
    ("header", "cells", "separator", "first_m"),
    [
        ("x_m", ["1.200", "2.125", "3.450"], ",", 1.2),
        ("x_m", ["1,200", "2,125", "3"], ";", 1.2),
        ("x_mm", ["1.200", "0.950", "1.450"], ";", 0.0012),
        ("x_mm,y_mm", ["1.125,0.5", "2,0", "3,0"], ",", 0.001125),
    ],
)
def test_a_mark_that_the_table_settles_is_a_decimal(folder, header, cells, separator, first_m):
    assert load(folder, header, *cells, separator=separator).poses[0, 0] == pytest.approx(first_m)


@pytest.mark.parametrize(
    ("labels", "numbers"),
    [(["caf\u00e9", "Cafe\u0301.", "hall"], [0, 0, 1]), (["10.0", "2.0", "10"], [10, 2, 10])],
)
def test_module_labels_that_read_alike_are_one_module(folder, labels, numbers):
    assert load(folder, "module", *labels).modules.tolist() == numbers


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("time_s", ["7", "7.5", ""]),
        ("Timestamp [ms]", ["7000", "7500", "NA"]),
        ("Time", ["1970-01-01 00:00:07", "1970-01-01T01:00:07.5+01:00", ""]),
    ],
)
def test_a_time_column_gives_seconds(folder, header, cells):
    np.testing.assert_array_equal(load(folder, header, *cells).times_s, [7, 7.5, np.nan])


def test_the_unit_of_a_time_is_never_guessed(folder):
    with pytest.warns(UserWarning, match="'timestamp' is not read as times"):
        assert load(folder, "timestamp", "10", "20", "30").times_s is None


def test_format_2_gives_its_span_and_has_no_times_if_all_are_blank(folder):
    marker = {"version": 2, "elevation_deg": [50, -20], "rig": {"kind": "gantry"}}
    (folder / "labkit.json").write_text(json.dumps(marker))
    loaded = load(folder, "time_s", "", "", "")
    assert (loaded.elevation_deg, loaded.times_s) == ((50, -20), None)
