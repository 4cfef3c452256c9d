"""On a map made by the truth. No model runs: the guesses come from the map."""

from dataclasses import replace

import pytest

from agent3d_ros import Reasoner
from agent3d_ros.language.answers.answer import Answer
from agent3d_ros.language.answers.asking import Asker, Outcome
from agent3d_ros.language.answers.guessing import with_guess
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.query import Question
from support.server import final, tool_calls


@pytest.fixture(scope="module")
def ask(true_map):
    asker = Asker(Grounding(true_map), 0.4)
    return lambda question: with_guess(asker.ask(question), asker)


@pytest.mark.parametrize(
    ("question", "guess"),
    [
        ("Is there a spoon under the bed?", "no"),
        ("How many wobbly chairs are there?", "5"),
        ("What colour is the sofa?", "red"),
        ("Whilst typing reports, what gadget glows on the desk?", "monitor"),
        ("The printer hums and rattles on top of what?", "cabinet"),
        ("Where has the noisy old printer ended up lurking?", "on top of cabinet in the study"),
    ],
)
def test_a_declined_question_still_has_a_guess(ask, question, guess):
    said = ask(question)
    assert (said.basis, said.guess) == ("unknown", guess)
    assert 0 < said.confidence <= 0.5
    assert said.in_words == said.answer


def test_of_several_things_that_may_be_meant_one_is_guessed_at(ask):
    said = ask("How far is the chair from the bed?")
    assert "Which one is meant?" in said.answer
    assert said.guess.endswith(" m")


@pytest.mark.parametrize("question", ["Who owns the sofa?", "What did the bed cost?", "Blorp."])
def test_there_is_no_guess_where_no_picture_could_tell(ask, question):
    said = ask(question)
    assert (said.basis, said.guess, said.confidence) == ("unknown", None, 0)


@pytest.mark.parametrize(
    ("words", "guess"),
    [("at least 3", "3"), ("no, there is 1", "no"), ("red (in the study); blue (in the hall)", "red"), ("2 m", "2 m")],
)
def test_an_answers_guess_is_its_words_without_hedges(words, guess):
    assert Answer("?", words).guess == guess


def test_of_looks_that_differ_one_is_guessed_and_is_less_sure(true_map):
    outcome = Outcome(
        Answer("What colour is the chair?", "red, blue or black", (), (), "seen", 0.9), Question("aspect")
    )
    said = with_guess(outcome, Asker(Grounding(true_map), 0.4))
    assert (said.answer, said.guess, said.confidence) == ("red, blue or black", "red", 0.3)


def test_a_size_is_no_surer_than_the_name_of_its_thing(true_map):
    objects = [replace(o, confidence=0.6, chances=()) if o.label == "bed" else o for o in true_map.objects]
    (said,) = Reasoner(replace(true_map, objects=objects)).ask("How long is the bed?")
    assert (said.basis, said.confidence) == ("measured", 0.6)
    assert said.in_words.endswith("(probably)")


def test_a_large_model_gives_its_own_guess_or_else_the_maps_is_kept(large, server):
    doubt = {"text": "it is hidden", "basis": "unknown", "guess": "4", "confidence": 0.3}
    server.script = [tool_calls(("answer", doubt)), final("it is hidden", "unknown")]
    own, kept = (large().ask(f"How many {word} chairs are there?")[0] for word in ("wobbly", "creaky"))
    assert (own.answer, own.guess, own.confidence) == ("can't tell: it is hidden", "4", 0.3)
    assert (kept.basis, kept.guess) == ("unknown", "5")
