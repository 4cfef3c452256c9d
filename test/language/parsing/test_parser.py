"""The parser may decline, but it must never drop a word."""

from contextlib import suppress
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.parsing import syntax
from agent3d_ros.language.parsing.lattice import Lattice
from agent3d_ros.language.parsing.syntax import NoParse
from agent3d_ros.language.parsing.tokens import grammar_words
from support.flats import made_up_map

WORDS = """how many far is are the a what which where nearest to from on in left of between chair chairs desk wall , big
    there not no 3 than more taller kitchen room it one with and or red drive when seen moved all describe""".split()
QUESTIONS = (
    "How many chairs are in the kitchen",
    "Is there a printer",
    "Which is taller the fridge or the table",
    "How far is the table from the desk",
    "Where is the printer",
    "What is on the desk",
)


@pytest.fixture(scope="module")
def asker():
    return Asker(Grounding(made_up_map()), 0.4)


@given(st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join) | st.text(max_size=30))
def test_any_text_gets_an_answer_with_real_evidence_or_a_reason(asker, text):
    said = asker.ask(text).answer
    assert said.answer.startswith("can't tell: ") == (said.basis == "unknown")
    assert set(said.objects) <= {thing.id for thing in asker.ground.map.objects}


@settings(max_examples=25, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join) | st.sampled_from(QUESTIONS))
def test_leaving_out_unusable_rules_changes_no_tree(asker, text):
    lattice = Lattice(text, asker.ground.lexicon, "asked")

    def tree():
        with suppress(NoParse):
            return syntax.parse(lattice)

    quick = tree()
    everything = {symbol: [(rule, set()) for rule, _ in own] for symbol, own in syntax._predictions().items()}
    with patch.object(syntax, "_predictions", lambda: everything):
        assert quick == tree()


@pytest.mark.parametrize("question", QUESTIONS)
@pytest.mark.parametrize("stranger", ["yesterday", "broken", "never", "upstairs", "kaputt"])
def test_a_word_that_is_not_understood_is_never_dropped(asker, question, stranger):
    words = question.split()
    plain = asker.ask(question).answer
    assert plain.basis == "measured"
    for place in range(len(words) + 1):
        said = asker.ask(" ".join([*words[:place], stranger, *words[place:]])).answer
        assert said.basis == "unknown", said


@pytest.mark.parametrize(
    "typed",
    [
        "  HOW MANY CHAIRS ARE IN THE KITCHEN ",
        "how many chairs’re in the kitchen??",
        "hwo many chairs are in the kitchn",
    ],
)
def test_case_marks_and_typos_change_nothing(asker, typed):
    assert asker.ask(typed).answer.answer == "2"


def test_a_real_word_is_not_corrected_into_a_label(asker):
    assert asker.ask("How many hairs are there?").answer.basis == "unknown"


def test_every_phrase_of_the_word_list_is_plain_words():
    phrases = [" ".join(words) for table in grammar_words().values() for words in table]
    assert [phrase for phrase in phrases if not phrase or set(phrase) & set("[]()|")] == []
