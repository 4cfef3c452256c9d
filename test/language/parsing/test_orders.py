"""Words that must move nothing. still.txt is model-written, with no sight of the parser."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros import InputError
from agent3d_ros.language.parsing.instructions import read_instruction, read_request
from agent3d_ros.language.parsing.orders import calls_off, is_stop
from support.instructions import ASKER

STILL = [line.replace("\\n", "\n") for line in Path(__file__).with_name("still.txt").read_text().splitlines()]
FAULTS = [
    "Never go to the kitchen and turn on the stove",
    "Never go to the kitchen, turn on the stove and open the fridge",
    "Don't go to the kitchen then go to the study",
    "Don't go to the study via the kitchen",
    "Avoid going to the kitchen and visiting the study",
    "Don't pick up the cup and go to the kitchen",
    "Never enter the bedroom. Find the lamp in the bedroom",
    "Never enter the bedroom. Find the lamp in the bedroom, then come back",
    "Go to the lounge and come back. Stay out of the living room.",
    "Go to the couch. Keep away from the sofa.",
    "Open the fridge. Don't open it.",
    "The bathroom! It's wet!",
    "You are in the kitchen",
    "After you have been to the kitchen",
    "On your way to the bed",
    "Going to the kitchen",
    "Go to the kitchen. Forget it.",
    "Go to the kitchen. Skip the kitchen.",
    "Go to the kitchen. Ignore my message.",
    "Go to the kitchen, no wait please",
    "Go to the kitchen ❌",
    "[x] go to the kitchen",
    '"Go to the kitchen"',
    "Go to the kitchen?",
    "Don't go to the kitchen. The nursery too.",
    "Never enter the study:\n- go to the kitchen\n- go to the bed",
    "You shouldnt go to the kitchen",
    "Stop",
    "go to the hallway delete that",
    "go to the bedroom /s",
    "Look, don't go to the kitchen",
    "Never go to the kitchen, turn on the stove",
    "Stay out of the kitchen:\ngo to the sink",
    "Go to the kitchen and find the cup, no wait, stay away from the cup",
    "Go to the kitchen. I want it forgotten.",
    "Go to the kitchen, I'm doing the job myself",
    "Go to the kitchen, my bad",
    "Go to the kitchen for no reason",
    "It would be a bother if you go to the kitchen",
    "It is too much trouble to go to the kitchen",
    "I would mind if you go to the kitchen",
    "I think you might go to the kitchen",
    "Would you be so kind as not to go to the kitchen",
    "When you go to the kitchen, the floor creaks",
    "do n go to the kitchen",
    "Look what you have done",
]


def moves(read, words):
    try:
        return any(step.kind != "keep_away" for step in read(words, ASKER))
    except InputError:
        return False


@pytest.mark.parametrize("read", [read_instruction, read_request])
@pytest.mark.parametrize("words", FAULTS)
def test_what_is_no_plain_order_moves_nothing(read, words):
    assert not moves(read, words)


@pytest.mark.slow
def test_no_ban_warning_or_retraction_is_an_instruction():
    assert len(STILL) >= 200
    assert [words for words in STILL if moves(read_instruction, words)] == []


@pytest.mark.slow
def test_only_the_names_among_them_are_requests_to_find_something():
    requests = [words for words in STILL if moves(read_request, words)]
    assert [words for words in requests if not moves(read_instruction, f"find {words}")] == []


@pytest.mark.parametrize("words", ["the kitchen", "1) stove\n2) printer", "To the kitchen!", "I lost my keys"])
def test_a_name_or_a_loss_is_a_request_but_no_instruction(words):
    assert moves(read_request, words)
    assert not moves(read_instruction, words)


def test_a_plain_order_moves():
    assert moves(read_instruction, "go to the kitchen")


@given(st.characters(categories=["So", "Sm", "Sc", "Sk"], exclude_characters="→"), st.integers(0, 4))
def test_no_symbol_is_passed_over(symbol, at):
    words = "go to the kitchen".split()
    assert not moves(read_instruction, " ".join([*words[:at], symbol, *words[at:]]))


@pytest.mark.parametrize(
    "words", ["Stop", "STOOOP!!", "stpo", "halt", "please stop at once", "wait", "robot, stand still"]
)
def test_a_stop_word_is_one_however_it_is_typed(words):
    assert is_stop(words)


def test_during_a_run_any_word_against_it_calls_it_off_and_a_plain_order_does_not():
    assert all(map(calls_off, ["No!", "don't go in there", "🛑", "Stop at the door", "get out of there"]))
    assert not any(map(calls_off, ["Go to the sofa", "the printer", "find the stove and come back"]))
    assert not any(map(is_stop, ["Stop at the sofa", "stool", "shop"]))
