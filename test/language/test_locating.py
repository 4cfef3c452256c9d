import pytest

from agent3d_ros import load_map, locate
from support.commands import run, run_json


@pytest.fixture(scope="module")
def demo_map(demo_folder):
    return load_map(demo_folder)


def room_of(built, match):
    return built.layout.room(match.object.room).label


@pytest.mark.parametrize(
    ("phrase", "label", "room"),
    [
        ("the bin in the study", "trash can", "study"),
        ("the bin in the kitchen", "trash can", "kitchen"),
        ("the bin that is not in the kitchen", "trash can", "study"),
        ("the chair nearest the printer", "chair", "study"),
        ("the nearest chair to the fridge", "chair", "kitchen"),
        ("the lamp on the nightstand", "lamp", "bedroom"),
        ("the taller lamp", "lamp", "living room"),
        ("in the study, the bookshelf", "bookshelf", "study"),
    ],
)
def test_a_reference_picks_one_of_a_kind(true_map, phrase, label, room):
    best = locate(true_map, phrase)[0]
    assert (best.object.label, room_of(true_map, best), best.found) == (label, room, True)


@pytest.mark.parametrize("phrase", ["a piano", "the giraffe", "the bed in the kitchen", "the printer on the bed"])
def test_what_is_not_there_is_not_found(demo_map, phrase):
    matches = locate(demo_map, phrase)
    assert matches
    assert not any(match.found for match in matches)


def test_the_command_says_whether_it_found_the_thing(demo_folder):
    assert run_json("locate", demo_folder, "the couch")["found"]
    assert not run_json("locate", demo_folder, "a piano")["found"]
    assert "not found" in run("locate", demo_folder, "a piano").stdout.lower()
