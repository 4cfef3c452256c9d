from collections import Counter

import pytest

from agent3d_ros import Queries, load_map, locate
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
    assert (best.object.label, room_of(true_map, best), best.found, best.rivals) == (label, room, True, ())


@pytest.mark.parametrize("phrase", ["a piano", "the giraffe", "the bed in the kitchen", "the printer on the bed"])
def test_what_is_not_there_is_not_found(demo_map, phrase):
    matches = locate(demo_map, phrase)
    assert matches
    assert not any(match.found for match in matches)


def test_a_phrase_with_no_label_is_found_by_its_look(demo_map):
    best = locate(demo_map, "a red upholstered thing")[0]
    assert (best.object.label, best.named, best.found) == ("sofa", False, True)


def test_the_command_says_whether_it_found_the_thing(demo_folder):
    assert run_json("locate", demo_folder, "the couch")["found"]
    assert not run_json("locate", demo_folder, "a piano")["found"]
    assert "not found" in run("locate", demo_folder, "a piano").stdout.lower()


@pytest.mark.parametrize("phrase", ["the chair", "the chair under the chalkboard", "the chair nearest the piano"])
def test_a_phrase_that_tells_no_chair_from_the_others_says_so(true_map, phrase):
    (best,) = locate(true_map, phrase, count=1)
    chairs = {thing.id for thing in true_map.objects if thing.label == "chair"}
    assert best.found
    assert {best.object.id, *best.rivals} == chairs


def test_the_nearest_of_a_kind_comes_first_and_alone_wherever_it_clearly_is_the_nearest(true_map):
    queries = Queries(true_map)
    checked = 0
    counts = Counter(thing.label for thing in true_map.objects)
    for landmark in (thing for thing in true_map.objects if counts[thing.label] == 1):
        for kind in ("chair", "lamp", "trash can"):
            things = queries.find(kind).sure
            ranked = sorted(things, key=lambda thing: queries.distance(thing, landmark))
            if queries.distance(ranked[1], landmark) - queries.distance(ranked[0], landmark) > 0.4:
                best = locate(true_map, f"the {kind} nearest the {landmark.label}")[0]
                assert (best.object.id, best.rivals) == (ranked[0].id, ()), (kind, landmark.label)
                checked += 1
    assert checked > 20


def test_the_command_says_when_it_cannot_tell_which_is_meant(true_demo_folder):
    assert "Can't tell which one is meant" in run("locate", true_demo_folder, "the chair under the chalkboard").stdout
    assert "fit about equally well" in run_json("locate", true_demo_folder, "the chair", "--count", "1")["doubt"]
    assert run_json("locate", true_demo_folder, "the printer")["doubt"] == ""
