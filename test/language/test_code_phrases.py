"""Finding a thing by its code, and keeping a code's text as text."""

import csv
from dataclasses import replace

import pytest

from agent3d_ros import Code, Edit, edit_map, export_csv, load_map, locate, remove_photos, undo_map
from agent3d_ros.app.revising import save_map
from agent3d_ros.language.code_phrases import code_request
from agent3d_ros.report.map_report import render_report
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.storage.saving import RevisionStep
from support.commands import run
from support.stored import FORMAT_2_VISITS
from support.truth import true_models

CODES = [
    Code("apriltag", "17"),
    Code("qr", "A-12"),
    Code("qr", "https://example.org/a?b=1"),
    Code("barcode", "036000291452"),
    Code("qr", "chair"),
    Code("qr", "Shelf 4, left"),
]
THINGS = [MapObject(i, "box", (0, 0, 0), (1, 1, 1), 1, (), codes=(code,)) for i, code in enumerate(CODES)]
HOSTILE = "=1+1</script><img src=x onerror=alert(1)>\x1b[2J\u202e\n@b"


@pytest.mark.parametrize(
    ("number", "phrases"),
    [
        (0, ["17", "tag 17", "AprilTag #17", "where is the box with tag 17?", "april tag id 17"]),
        (1, [" A-12 ", "the box with code A-12", 'QR code "A-12"', "the thing that has the code: A-12."]),
        (2, ["https://example.org/a?b=1", "qr https://example.org/a?b=1"]),
        (3, ["036000291452", "0036000291452", "barcode 036000291452"]),
        (4, ["code chair"]),
        (5, ["Shelf 4, left", "code Shelf 4, left"]),
    ],
)
def test_a_code_is_found_by_its_text(number, phrases):
    for phrase in phrases:
        assert code_request(phrase, THINGS, True).holders == [THINGS[number]], phrase


@pytest.mark.parametrize(
    "phrase",
    ["tag 1", "tag 170", "qr 17", "A-13", "a-12", "the box with code A-1", "https://example.org/a", "36000291452"],
)
def test_a_code_that_is_nearly_right_is_not_found(phrase):
    assert code_request(phrase, THINGS, True).holders == []


@pytest.mark.parametrize(
    "phrase", ["chair", "price tag", "barcode scanner", "the qr code on the wall", "ps5", "room 3"]
)
def test_other_phrases_are_not_about_codes(phrase):
    assert code_request(phrase, THINGS, True) is None


def test_a_persons_name_for_a_thing_comes_before_a_code():
    assert code_request("A-12", [*THINGS, replace(THINGS[0], name="A-12")], True) is None


@pytest.mark.slow
def test_codes_are_stored_and_stay_text(tmp_path):
    stored = load_map(FORMAT_2_VISITS)
    first, second, *rest = stored.objects
    things = [replace(first, codes=(Code("qr", HOSTILE, first.center),)), replace(second, codes=(CODES[3],)), *rest]
    folder = tmp_path / "map"
    save_map(replace(stored, objects=things), folder, RevisionStep("map", "test"))
    edit_map(folder, Edit("remove", second.id))
    assert locate(load_map(folder), CODES[3].text) == []
    undo_map(folder)
    remove_photos(folder)
    edit_map(folder, Edit("name", first.id, "Anna"))
    loaded = load_map(folder)
    assert [list(map(vars, each.codes)) for each in loaded.objects] == [list(map(vars, each.codes)) for each in things]

    with export_csv(loaded, tmp_path / "objects.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row["codes"] for row in csv.DictReader(file)]
    assert cells[:2] == [r"'=1+1</script><img src=x onerror=alert(1)>\x1b[2J\u202e\n@b", "'036000291452"]
    assert "</script><img" not in render_report(loaded)
    with true_models(None):
        assert run("locate", folder, HOSTILE).stdout.split()[-1] == "code"
        assert run("locate", folder, "the sofa with code A-13").stdout.startswith("Not found.")
