"""The spreadsheet and the floor plan."""

import csv
import re
from dataclasses import replace
from datetime import datetime
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

from agent3d_ros import InputError, export_csv, export_plan, load_map
from agent3d_ros.scene.objects import UNNAMED, MapObject
from agent3d_ros.storage.exports.inventory import as_text
from agent3d_ros.storage.exports.plan.sheets import FRAME_CORNER, FRAME_SIZE, sheets_of
from agent3d_ros.storage.exports.plan.storeys import StoreyDrawing
from support.commands import run, run_json
from support.stored import FORMAT_1, FORMAT_2_VISITS


def rows_of(path):
    """A cell with no quotes is read as a number."""
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC))


def marked(path, kind):
    return ElementTree.parse(path).findall(f".//*[@class='{kind}']")


def words_of(path):
    return " ".join(ElementTree.parse(path).getroot().itertext())


@pytest.mark.parametrize(
    "text",
    ["=1+1", "+49 30", "-x", "@A1", "\t=1", " =1", "007", "1e5", "3/4", "$5", "(5)", "TRUE", "March 3", "SEPT2", "'a"],
)
def test_what_a_spreadsheet_would_convert_is_marked_as_text(text):
    assert as_text(text).startswith("'")
    assert as_text(text).replace("'", "") == text.replace("'", "")


def test_plain_text_is_left_alone_and_no_separator_starts_a_formula():
    for text in ("", "Küche", "冷蔵庫", "room 3", "marker 2", "true north", 'a "b", c'):
        assert as_text(text) == text
    assert as_text("a;=1\n@b") == "a;'=1\n'@b"


def test_each_row_says_how_sure_it_is_and_when_it_was_last_seen(tmp_path):
    stored = load_map(FORMAT_2_VISITS)
    first = stored.objects[0]
    things = [
        replace(first, name='Jürgen\'s "big",\nsofa', center=(-1.5, -0.001, 0.4), confidence=0.9, corrected=False),
        replace(first, id=101, name="=A1", confidence=1.0, corrected=True),
        replace(first, id=102, confidence=0.6, corrected=False, room=None),
        replace(first, id=103, label=UNNAMED, guess="sofa", corrected=False),
    ]
    rows = rows_of(export_csv(replace(stored, objects=things), tmp_path / "objects.csv"))
    assert [row["status"] for row in rows] == ["sure", "confirmed", "in doubt", "unnamed"]
    assert [row["confirmed"] for row in rows] == ["no", "yes", "no", "no"]
    assert [row["name"] for row in rows[:2]] == [things[0].name, "'=A1"]
    assert (rows[0]["x_m"], str(rows[0]["y_m"]), rows[0]["room"], rows[2]["room"]) == (-1.5, "0.0", "living room", "")
    last = stored.sightings(first.id)[-1]
    assert datetime.fromisoformat(rows[0]["last_seen"]).timestamp() == pytest.approx(last.last, abs=1)


@pytest.mark.slow
@pytest.mark.parametrize("folder", [FORMAT_1, FORMAT_2_VISITS], ids=lambda folder: folder.name)
def test_the_plan_has_the_numbers_of_the_spreadsheet_and_a_changed_file_is_kept(folder, tmp_path):
    table, plan = tmp_path / "objects.csv", tmp_path / "plan.svg"
    for _ in ("new", "again"):
        assert run_json("export", folder, "--csv", table, "--plan", plan) == {"files": [str(table), str(plan)]}
    ids = sorted(thing.id for thing in load_map(folder).objects)
    assert [int(each.text) for each in marked(plan, "number")] == [row["id"] for row in rows_of(table)] == ids != []
    for flag, file in (("--csv", table), ("--plan", plan)):
        file.write_text("mine")
        assert "left as it is" in run("export", folder, flag, file, expect=2).stderr
        assert file.read_text() == "mine"


@pytest.mark.slow
def test_the_plan_is_to_scale_and_names_stay_text(tmp_path):
    stored = load_map(FORMAT_2_VISITS)
    stored = replace(stored, objects=[replace(stored.objects[0], name="<b>&\x01Ünï")])
    (plan,) = export_plan(stored, tmp_path / "plan.svg")
    svg = ElementTree.parse(plan).getroot()
    assert (svg.get("width"), svg.get("viewBox")) == ("297mm", "0 0 297 210")
    assert all(words in words_of(plan) for words in ("Scale 1:50 ", "<b>& Ünï", "living room", "m²", "2 m"))
    assert float(svg.find(".//*[@id='scale-bar']").get("width")) == 2000 / 50
    corners_mm = np.array(re.findall(r"([\d.]+),([\d.]+)", marked(plan, "walls")[0].get("d")), float)
    assert np.ptp(corners_mm, axis=0) * 50 / 1000 == pytest.approx([7.1, 4.0], abs=0.15)
    assert len(marked(plan, "door")) == 1
    with pytest.raises(InputError, match=r"\.svg"):
        export_plan(stored, tmp_path / "plan.pdf")


@pytest.mark.slow
def test_each_storey_has_a_sheet_and_sheets_that_are_no_longer_needed_go(tmp_path):
    stored = load_map(FORMAT_2_VISITS)
    things = [stored.objects[0], replace(stored.objects[1], storey=1)]
    house = replace(stored, storeys=[stored.occupancy, replace(stored.occupancy, floor_z=3.0)], objects=things)
    files = export_plan(house, tmp_path / "plan.svg")
    assert [[int(each.text) for each in marked(file, "number")] for file in files] == [[each.id] for each in things]
    assert "Storey 1" in words_of(files[1])
    export_plan(stored, tmp_path / "plan.svg")
    assert [file.name for file in tmp_path.glob("*.svg")] == ["plan.svg"]


@pytest.mark.slow
@pytest.mark.parametrize(("count", "side_m", "yaw"), [(60, 0.5, 0.0), (90, 9, 0.5), (260, 40, -0.3)])
def test_each_thing_is_numbered_once_within_the_frame_and_no_numbers_overlap(count, side_m, yaw):
    places = np.random.default_rng(count).uniform(-side_m / 2, side_m / 2, (count, 3))
    things = [MapObject(37 * i, "cup", tuple(place), (0.1,) * 3, 1.0, ()) for i, place in enumerate(places)]
    sheets = sheets_of(StoreyDrawing(0, yaw, [], [], [], things), 1)
    assert sorted(thing.id for sheet in sheets for thing, _ in sheet.numbers) == [thing.id for thing in things]
    assert sheets[0].parts == sheets[1:]
    for sheet in sheets:
        boxes = [box for _, box in sheet.numbers]
        assert all((abs(box.middle - FRAME_CORNER - FRAME_SIZE / 2) < FRAME_SIZE / 2).all() for box in boxes)
        assert all((abs(a.middle - b.middle) >= (a.size + b.size) / 2).any() for a, b in combinations(boxes, 2))
