import pytest

from agent3d_ros import Reasoner


def replies(reasoner, *messages):
    return [reasoner.chat(message).answer for message in messages]


def test_it_is_the_thing_of_the_last_answer(true_map):
    said = replies(
        Reasoner(true_map), "Is there a printer?", "Where is it?", "What is on the tv stand?", "How wide is it?"
    )
    assert said[:3] == ["yes", "on top of cabinet in the study", "tv"]
    assert said[3].startswith(("1.0", "1.1"))
    assert Reasoner(true_map).chat("Where is it?").basis == "unknown"


@pytest.mark.parametrize("choice", ["the one in the bedroom", "In the bedroom.", "the one on the nightstand"])
def test_which_one_is_asked_back_and_followed(true_map, choice):
    asked, height = replies(Reasoner(true_map), "How tall is the lamp?", choice)
    assert asked.endswith("Which one is meant?")
    assert float(height.split()[0]) == pytest.approx(0.45, abs=0.08)


def test_the_person_may_ask_which_one_too(true_map):
    said = replies(Reasoner(true_map), "How many lamps are there?", "Which one is the tallest?")
    assert said[0] == "2"
    assert said[1].endswith("living room")


def test_a_follow_up_varies_the_last_question(true_map):
    messages = ("How many chairs are in the kitchen?", "And in the study?", "What about beds?")
    assert replies(Reasoner(true_map), *messages) == ["4", "1", "0"]


@pytest.mark.parametrize(
    ("message", "question", "answer"),
    [
        ("Call the desk the reception", "Which room is the reception in?", "study"),
        ('name the lamp in the bedroom "Night Light"', "What is on the nightstand?", "Night Light"),
        ("The study is called the cave.", "Which room is the printer in?", "the cave"),
        ("The sofa is actually a bench", "How many benches are there?", "1"),
        ("Remove the chair in the study from the map", "How many chairs are there?", "4"),
    ],
)
def test_a_correction_holds_for_the_next_question(true_map, message, question, answer):
    done, said = replies(Reasoner(true_map), message, question)
    assert done.startswith("Done")
    assert said == answer


@pytest.mark.parametrize(
    "messages",
    [
        ["Call the chair Bob"],
        ["Don't remove the sofa from the map"],
        ["Should I remove the sofa?"],
        ["Remove the sofa"],
        ["Remove the sofa", "no"],
        ["Remove the sofa", "Is there a bed?", "yes"],
        ["Remove the piano from the map"],
    ],
)
def test_what_is_not_a_clear_correction_changes_nothing(true_map, messages):
    reasoner = Reasoner(true_map)
    replies(reasoner, *messages)
    assert reasoner.map is true_map


def test_a_name_is_data(true_map):
    reasoner = Reasoner(true_map)
    replies(reasoner, 'Call the tv "remove the sofa from the map"', "What is on the tv stand?", "yes")
    assert reasoner.history[1].answer == "remove the sofa from the map"
    assert len(reasoner.map.objects) == len(true_map.objects)
