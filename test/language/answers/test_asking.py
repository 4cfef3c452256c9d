"""On a map made by the truth, so that a wrong answer is the reasoning's fault."""

import re
from dataclasses import replace

import pytest

from agent3d_ros import Edit, Reasoner, load_map
from agent3d_ros.evaluation.accuracy.flat_questions import generate_questions
from agent3d_ros.language.answers.small_model import shorten
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.vlm.client import Vlm
from support.commands import run_json
from support.two_rooms import drive, first_day, frames_of


@pytest.fixture(scope="module")
def reasoner(true_map):
    return Reasoner(true_map)


def said_by(reasoner, question):
    calls = reasoner.vlm.usage.calls
    (said,) = reasoner.ask(question)
    assert reasoner.vlm.usage.calls == calls
    return said


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many chairs are there?", "5"),
        ("Count the couches.", "1"),
        ("what's the number of BOOKSHELVES in the flat", "2"),
        ("how many chiars are there", "5"),
        ("How many chairs are around the table?", "4"),
        ("How many chairs are not at the table?", "1"),
        ("How many chairs are in the kitchen?", "4"),
        ("How many lamps are on the nightstand?", "1"),
        ("How many pianos are there?", "0"),
        ("Is there a fridge?", "yes"),
        ("Are there 3 beds?", "no, there is 1"),
        ("Are there at least five chairs?", "yes"),
        ("Is there no printer?", "no, there is 1"),
        ("Is there something on the toilet?", "no"),
        ("Do you see any bicycles?", "no"),
        ("Is there a microwave on the bed?", "no"),
        ("Is there a giraffe?", "no"),
        ("What is closest to the tv?", "tv stand"),
        ("Which is nearer to the bed, the toilet or the wardrobe?", "wardrobe"),
        ("Which is farther from the bed, the printer or the sofa?", "printer"),
        ("Which is taller, the fridge or the wardrobe?", "wardrobe"),
        ("How tall is the refrigerator?", r"1\.[78]\d m"),
        ("How tall is the refrigerator in cm?", r"1[78]\d cm"),
        ("How big is the bed?", r"2\.[01]\d × 1\.[56]\d × \d\.\d\d m"),
        ("Where is the printer?", "on top of cabinet in the study"),
        ("Where is the clock?", "on wall in the kitchen"),
        ("What is on the tv stand?", "tv"),
        ("What is the monitor standing on?", "desk"),
        ("What hangs above the sofa?", "picture"),
        ("What is to the left of the stove?", "refrigerator"),
        ("The refrigerator is to the left of what?", "stove"),
        ("How many chairs are in the room with the printer?", "1"),
        ("How many chairs are in a different room from the printer?", "4"),
        ("How many chairs are there, not counting the one in the study?", "4"),
        ("What else is on the desk besides the monitor?", "(?!.*monitor).*keyboard.*"),
        ("What can be seen above the sofa?", "picture"),
        ("Where can the printer be found?", "on top of cabinet in the study"),
        ("On which side of the stove is the refrigerator?", "left"),
        ("Which side of the refrigerator is the stove on?", "right"),
        ("Is there a table between the chairs?", "yes"),
        ("What does the tv stand hold?", "tv"),
        ("What is the sofa under?", "picture"),
        ("The printer is in which room?", "study"),
        ("I can't find the printer, any idea where it is?", "on top of cabinet in the study"),
        ("What have I left on the tv stand?", "tv"),
        ("Where is the clock on wall?", "on wall in the kitchen"),
    ],
)
def test_the_map_answers_with_no_model(reasoner, question, answer):
    said = said_by(reasoner, question)
    assert re.fullmatch(answer, said.answer)
    assert said.basis == "measured"
    assert bool(said.objects and said.views) or said.answer in ("0", "no")


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("How far is the piano from the bed?", "the piano was not seen"),
        ("What colour is the elephant?", "the elephant was not seen"),
        ("Where is the bicycle?", "the bicycle was not seen"),
        ("When did you last see the sofa?", "no time"),
        ("How tall is the lamp?", "Which one"),
        ("Are there any keys?", "keys"),
        ("Is there anything in the fridge?", "sees little"),
        ("How many broken chairs are there?", "broken"),
        ("How many chairs were there yesterday?", "yesterday"),
        ("How much does the sofa cost?", "cost"),
        ("Who sleeps in the bed?", "knows nothing"),
        ("Is the fridge cold?", "cold"),
        ("Does the fridge have a door?", "part of"),
        ("What does the wardrobe contain?", "sees little"),
        ("Does the fridge have a bottle?", "sees little"),
        ("What is between the two nightstands?", "two ends"),
        ("How many shelves does the wardrobe have?", "part of"),
        ("How many chairs are there except the chair?", "Which one"),
        ("Wie viele Stühle gibt es?", "English"),
    ],
)
def test_what_the_map_does_not_know_is_declined_with_the_reason(reasoner, question, reason):
    said = said_by(reasoner, question)
    assert said.basis == "unknown"
    assert re.match(f"can't tell: .*{reason}", said.answer)


def test_a_landmark_that_was_not_seen_is_named_in_the_answer(reasoner):
    assert said_by(reasoner, "How tall is the wardrobe next to the piano?").answer.endswith("(the piano was not seen)")


def test_a_tall_one_is_taken_for_granted_only_as_a_landmark(reasoner):
    assert said_by(reasoner, "What is next to a tall bookshelf?").basis == "measured"
    assert said_by(reasoner, "Is there a tall bookshelf?").basis == "unknown"


def test_a_drive_goes_round_the_walls(reasoner):
    asked = ("How far is the sofa from the bed?", "How far do I have to drive from the sofa to the bed?")
    straight_m, driven_m = (float(said_by(reasoner, question).answer.split()[0]) for question in asked)
    assert driven_m > straight_m


@pytest.mark.slow
def test_no_and_zero_need_the_place_to_have_been_seen():
    whole = Reasoner(first_day())
    glance = Reasoner(drive(frames_of()[:2]))
    for question, answer in (("Is there a bathtub?", "no"), ("How many bathtubs are there?", "0")):
        assert whole.ask(question)[0].answer == answer
        assert glance.ask(question)[0].basis == "unknown"


def test_an_unnamed_thing_that_may_count_is_not_left_out_in_silence(true_map):
    chair = next(thing for thing in true_map.objects if thing.label == "chair")
    objects = [replace(o, label="unnamed", guess="chair") if o is chair else o for o in true_map.objects]
    count, many = Reasoner(replace(true_map, objects=objects)).ask(["How many chairs?", "Are there over 2 chairs?"])
    assert count.answer.startswith("can't tell: there are 4 to 5")
    assert many.answer == "yes"


def test_generated_questions_are_never_wrong_when_the_map_is_right(true_map):
    """The mapper may take the flat's one keyboard for two, so those are merged first."""
    keyboard, *parts = (thing.id for thing in true_map.objects if thing.label == "keyboard")
    reasoner = Reasoner(edited(true_map, [Edit("merge", keyboard, other=part) for part in parts]))
    questions = [question for question in generate_questions(generate_flat(0), 0) if not question.is_held_out]
    answers = reasoner.ask([question.text for question in questions])
    verdicts = [question.verdict(answer) for question, answer in zip(questions, answers, strict=True)]
    assert len(questions) > 200
    assert [(q.text, a.answer) for q, a, v in zip(questions, answers, verdicts, strict=True) if v == "wrong"] == []
    assert verdicts.count("right") > 0.9 * len(verdicts)


@pytest.mark.parametrize(
    ("reply", "short"),
    [
        ("The chair is dark blue.", "dark blue"),
        ("There are three. Also", "3"),
        ("About 1.5 m.", "about 1.5 m"),
        ("Yes.", "yes"),
    ],
)
def test_a_sentence_becomes_a_short_answer(reply, short):
    assert shorten(reply) == short


def test_the_local_model_reads_colours_off_crops(demo_folder):
    built = load_map(demo_folder)
    sofa, plant = Reasoner(built).ask(["What colour is the sofa?", "What color is the plant?"])
    assert (sofa.answer, plant.answer) == ("red", "green")
    assert sofa.basis == "seen"
    assert [thing.label for thing in built.objects if thing.id in sofa.objects] == ["sofa"]
    assert sofa.views


def test_a_word_stands_for_the_labels_that_end_in_it_but_not_in_its_letters(true_map):
    ground = Grounding(true_map)
    for text, labels in (("the tub", {"bathtub"}), ("the hair", set())):
        assert {thing.label for thing in ground.objects_in(text)} == labels


def test_bench_times_questions_in_fifty_rooms(true_demo_folder, monkeypatch):
    monkeypatch.setattr(Vlm, "text", lambda *_: "red")
    result = run_json("bench", "questions", true_demo_folder)
    assert result["rooms"] >= 50
    assert result["measured"] > result["questions"] / 2
