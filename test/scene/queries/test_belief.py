"""The two chances, on the made-up map of support/flats.py with made-up views."""

from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import Queries, locate
from agent3d_ros.core.geometry.camera import Frame, Intrinsics
from agent3d_ros.core.geometry.view import View
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.locating import doubt_of
from agent3d_ros.perception.observation import Observation, nothing_detected
from agent3d_ros.scene.chances import chance_of
from agent3d_ros.scene.history import History
from agent3d_ros.scene.queries.hints import MANY_VIEWS
from support.flats import made_up_map
from support.truth import INDOOR, embedding_of, true_models

TABLE, RED_CHAIR, CUP, DESK, PRINTER = 0, 1, 3, 6, 8
KITCHEN_WALL, STUDY_WALL = (3, 0.1, 1.5), (5, 0.1, 1.5)


def region_at(place, label, probability, detected_as=""):
    """A view from above, whose one region is a spot at that place."""
    map_from_camera = np.diag([1.0, -1, -1, 1])
    map_from_camera[:3, 3] = np.add(place, (0, 0, 1))
    lens = Intrinsics(width=8, height=8, fx=400, fy=400, cx=3.5, cy=3.5)
    view = View.of(Frame(np.zeros((8, 8, 3), np.uint8), np.ones((8, 8), np.float32), lens, map_from_camera, None))
    probabilities = np.zeros((1, len(INDOOR.labels)), np.float32)
    probabilities[0, [INDOOR.index_of("wall"), INDOOR.index_of(label)]] = 1 - probability, probability
    detected = nothing_detected(1)
    if detected_as:
        detected[0] = 0, detected_as, 0.9, True
    return Observation.of(view, np.zeros((8, 8), np.int16), embedding_of("wall")[None], probabilities, detected)


def seeing(*views):
    return replace(made_up_map(), observations=list(views))


def changed(number, **fields):
    built = made_up_map()
    return replace(built, objects=[replace(each, **fields) if each.id == number else each for each in built.objects])


def said(built, question):
    return Asker(Grounding(built), 0.4).ask(question).answer.in_words


def test_the_chance_of_labels_comes_from_the_rivals_the_confidence_or_a_person():
    chair = made_up_map().objects[RED_CHAIR]
    torn = replace(chair, chances=(("chair", 0.6), ("stool", 0.3)))
    assert [chance_of(torn, labels) for labels in (["stool"], ["chair", "stool"], ["bed"])] == pytest.approx(
        [0.3, 0.9, 0]
    )
    assert chance_of(chair, ["chair"]) == 0.9
    assert chance_of(replace(chair, corrected=True, confidence=1), ["chair"]) == 1
    assert 0 < chance_of(replace(chair, label="unnamed", guess="chair"), ["chair"]) < 0.5


def test_one_faint_region_is_enough_not_to_deny_a_thing_but_only_in_its_room():
    built = seeing(region_at(KITCHEN_WALL, "window", 0.15))
    assert said(built, "Is there a window?").startswith("can't tell: something looks a little like the window")
    assert said(built, "How many windows are in the kitchen?").startswith("can't tell: none was seen")
    assert said(built, "Is there a window in the study?") == "no"
    assert said(built, "Is there a piano?") == "no"


def test_a_stronger_region_makes_a_miss_likelier():
    queries = [Queries(seeing(region_at(KITCHEN_WALL, "window", probability))) for probability in (0.01, 0.2, 0.9)]
    faint, some, plain = (each.count(each.find("window")).missed for each in queries)
    assert faint < 0.04 < some < 0.5 < plain


def test_a_count_is_exact_only_if_all_that_looks_so_is_mapped():
    assert said(seeing(region_at((1, 2, 0.8), "chair", 0.9)), "How many chairs are there?") == "3"
    built = seeing(region_at((3.2, 1, 0.5), "chair", 0.9))
    assert said(built, "How many chairs are there?") == "at least 3"
    assert said(built, "Are there exactly 3 chairs?").startswith("can't tell: something looks")
    assert said(built, "How many chairs are in the study?") == "1"


def test_a_thing_that_a_larger_one_has_taken_in_is_not_denied_but_only_there():
    built = seeing(region_at((6.7, 2.4, 0.76), "pillow", 0.6))
    assert said(built, "Is there a pillow on the desk?").startswith("can't tell")
    assert said(built, "Is there a pillow on the printer?") == "no"


def test_nothing_is_on_a_thing_only_if_no_view_shows_something_there():
    assert said(made_up_map(), "What is on the fridge?") == "nothing"
    built = seeing(region_at((0.4, 0.4, 1.95), "box", 0.9))
    assert said(built, "What is on the fridge?") == "can't tell: a view shows something there that is not mapped"


@pytest.mark.parametrize(
    ("detector", "classes", "asked", "answer"),
    [
        ("some/model", ("cup", "bowl", "mouse"), "bottle", "no"),
        ("some/model", ("cup", "bowl", "mouse"), "can", "can't tell"),
        ("some/model", ("forklift",), "bottle", "can't tell"),
        ("factory:make", ("cup", "bowl", "mouse"), "bottle", "can't tell"),
    ],
)
def test_a_small_thing_is_denied_only_if_the_detector_finds_such_things(detector, classes, asked, answer):
    built = seeing(*(region_at(STUDY_WALL, "cup", 0, kind) for kind in classes))
    built = replace(built, provenance=replace(built.provenance, models={"embeddings": "made up", "detector": detector}))
    assert said(built, f"Is there a {asked}?").split(":")[0] == answer


def test_what_a_person_has_corrected_is_no_hint():
    desk = region_at((6.7, 2.4, 0.7), "piano", 0.9)
    assert said(seeing(desk), "Is there a piano?").startswith("can't tell")
    assert said(replace(changed(DESK, corrected=True), observations=[desk]), "Is there a piano?") == "no"


def test_a_label_that_only_a_person_gave_is_not_denied():
    built = replace(made_up_map(), history=History(added_labels=[INDOOR.names[-1]]))
    assert said(built, f"Is there a {INDOOR.names[-1]}?").startswith("can't tell: no model has looked for")


def test_a_label_that_the_map_took_after_a_view_was_named_is_not_denied_there():
    view = region_at(STUDY_WALL, "sofa", 0)
    probabilities = view.probabilities + 1e-6
    assert said(seeing(view.with_probabilities(probabilities)), "Is there a piano?") == "no"
    probabilities[:, INDOOR.index_of("piano")] = 0
    assert "no model has looked" in said(seeing(view.with_probabilities(probabilities)), "Is there a piano?")


def test_a_thing_that_is_mapped_twice_only_may_count():
    chair = ("chair", (0.8, 1.24), (1.8, 2.2), (0, 0.88), (200, 30, 30))
    queries = Queries(made_up_map((chair, ("chair", (0.84, 1.24), *chair[2:]))))
    count = queries.count(queries.find("chair"))
    assert (count.least, count.most) == (1, 2)


def test_a_guess_may_count_however_unlikely_since_a_ban_rests_on_that():
    built = changed(DESK, label="unnamed", guess="stove", chances=(("stove", 0.1),))
    assert [thing.id for thing in Queries(built).find("stove").maybe] == [DESK]


def test_an_object_may_count_as_its_rival_label():
    built = changed(DESK, chances=(("desk", 0.6), ("dresser", 0.3), ("piano", 0.05)))
    assert said(built, "Is there a dresser?") == "can't tell: the desk may count as the dresser"
    assert said(built, "Is there a piano?") == "no"


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Is there a table?", "yes (probably)"),
        ("Is there a cup?", "yes"),
        ("Are there at least 3 chairs?", "yes"),
        ("Is there a cup on the table?", "yes (probably)"),
        ("Is the cup on the table?", "yes (probably)"),
        ("Where is the cup?", "on top of table in the kitchen (probably)"),
        ("What is the cup on?", "table (probably)"),
        ("Where is the printer?", "on top of desk in the study"),
    ],
)
def test_an_answer_is_no_surer_than_its_objects(question, answer):
    assert said(changed(TABLE, confidence=0.6), question) == answer


def test_a_program_gets_the_plain_answer_and_its_confidence():
    answer = Asker(Grounding(changed(TABLE, confidence=0.6)), 0.4).ask("Is there a table?").answer
    assert (answer.answer, answer.confidence) == ("yes", 0.6)


def test_a_count_and_a_match_have_their_chances():
    built = changed(PRINTER, confidence=0.6)
    queries = Queries(built)
    chairs = queries.count(queries.find("chair"))
    assert chairs.chance == pytest.approx(0.9**3 * (1 - chairs.missed), abs=0.002)
    with true_models(truth=None):
        printer, desk, piano = (locate(built, phrase, 1) for phrase in ("the printer", "the desk", "the piano"))
    assert [(each[0].found, each[0].chance) for each in (printer, desk, piano)] == [
        (True, 0.6),
        (True, 0.9),
        (False, 0),
    ]
    assert [doubt_of(each) for each in (printer, desk, piano)] == ["Probably found: the chance is 60%.", "", ""]


def test_a_large_map_is_searched_past_its_many_mapped_chairs():
    mapped = [region_at((1, 2, 0.8), "chair", 0.95) for _ in range(MANY_VIEWS + 5)]
    assert said(seeing(*mapped), "How many chairs are there?") == "3"
    assert said(seeing(*mapped, region_at((3.2, 1, 0.5), "chair", 0.7)), "How many chairs are there?") == "at least 3"


def test_more_of_what_is_already_ahead_does_not_put_a_comparison_in_doubt():
    question = "Are there more chairs than desks?"
    assert said(seeing(region_at((3.2, 1, 0.5), "chair", 0.9)), question) == "yes"
    assert said(seeing(region_at((3.2, 1, 0.7), "desk", 0.9)), question).startswith("can't tell")


def test_an_unnamed_winner_is_called_what_the_question_calls_it():
    built = changed(PRINTER, label="unnamed", guess="printer")
    assert said(built, "Which is wider, the printer or the cup?") == "printer (if an unnamed thing is meant)"


def test_the_nearest_named_thing_is_only_probable_if_an_unnamed_one_is_nearer():
    question = "What is nearest to the printer?"
    built = made_up_map()
    nearest = Asker(Grounding(built), 0.4).ask(question).answer
    assert "probably" not in nearest.in_words
    unnamed = changed(nearest.objects[0], label="unnamed", guess=built.objects[nearest.objects[0]].label)
    assert said(unnamed, question).endswith("(probably)")
