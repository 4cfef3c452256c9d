import pytest

from agent3d_ros.language.answers.answer import CannotTell
from support.instructions import ASKER


def read(text):
    """A thing that the map has no word for cannot be looked at."""
    try:
        question = ASKER.parse(text)
    except CannotTell:
        return None
    return None if question.phrases[0].head.type == "WORD" else question


@pytest.mark.parametrize(
    ("text", "thing", "part"),
    [
        ("What colour is the sofa that my aunt likes?", "sofa", None),
        ("What is the table by the fruit made of?", "table", None),
        ("What color are the legs of the desk?", "desk", "legs"),
    ],
)
def test_a_question_about_a_things_look_is_read_loosely(text, thing, part):
    question = read(text)
    assert question.phrases[0].head.text == thing
    assert getattr(question.words.get("PART"), "text", None) == part


@pytest.mark.parametrize(
    "text",
    [
        "What colour was the sofa last year?",
        "What colour should the sofa be?",
        "What colour is the sofa not?",
        "What colour is the stain on the sofa?",
        "What colour is the sofa's cover?",
        "What colour is the sofa and who bought it?",
        "Who chose the colour of the sofa?",
    ],
)
def test_what_no_picture_of_the_thing_answers_is_not_read(text):
    assert read(text) is None
