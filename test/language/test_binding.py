"""From words to the steps of a dry run, on the made-up kitchen and study of support/flats.py."""

import pytest

from agent3d_ros.app.dry_run import dry_run_with
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.grounding import Grounding
from support.flats import made_up_map


@pytest.fixture(scope="module")
def planned():
    asker = Asker(Grounding(made_up_map()), 0.4)
    return lambda words: dry_run_with(words, asker, start=(3.5, 2))


def brief(steps):
    """Each step's kind, its object's id or its room's after "r", and "+" or "-" for the branch that it is in."""

    def words(step):
        place = f" {step.object}" if step.object is not None else "" if step.room is None else f" r{step.room}"
        return step.kind + place + ("" if not step.condition else "-" if step.condition.startswith("if not") else "+")

    return "; ".join(map(words, steps))


@pytest.mark.parametrize(
    ("words", "steps"),
    [
        ("Patrol all the rooms", "patrol r0; patrol r1"),
        ("Do a patrol but skip the study", "keep_away r1; patrol r0"),
        ("Go charge yourself", "dock"),
        ("Take a photo of the fridge", "go_to 4; photo 4"),
        ("Two photos of the desk, please", "go_to 6; photo 6; photo 6"),
        ("Go to the study, wait 10 seconds, then come back", "go_to r1; wait; return"),
        ("If the fridge is open, let me know", "go_to 4; look 4; report+"),
        ("If the printer is on, turn it off, otherwise come back", "go_to 8; look 8; skill 8+; return-"),
        ("Find the cup in the study. If it is not there, try the kitchen", "search; search 3-"),
        ("Photograph every chair", "go_to 2; photo 2; go_to 1; photo 1; go_to 7; photo 7"),
        ("Visit every chair, but stay out of the study", "keep_away r1; go_to 2; go_to 1"),
        ("Go to the desk and the table and take a photo of each", "go_to 6; photo 6; go_to 0; photo 0"),
        ("Go to the desk and the table twice", "go_to 6; go_to 0; go_to 6; go_to 0"),
        ("Go to the desk or the table", "go_to 0"),
        ("Go to the desk, then to the chair", "go_to 6; go_to 7"),
        ("Go to the printer, come back and tell me if it is on", "go_to 8; look 8; return; report"),
        ("Count the chairs in the study, then come and tell me", "go_to r1; look r1; return; report"),
        ("Go to the study and take a photo. Do the same in the kitchen.", "go_to r1; photo r1; go_to r0; photo r0"),
        ("Go to the fridge and check whether the door is shut", "go_to 4; look 4"),
        ("First go to study, after go to kitchen", "go_to r1; go_to r0"),
        ("The printer is jammed. Go and have a look.", "go_to 8; look 8"),
        ("I'd be ever so grateful if you could go to the desk, the guests are coming", "go_to 6"),
        ("take a pic of the clock n come back", "go_to 5; photo 5; return"),
        ("Photograph the printer for the asset register", "go_to 8; photo 8"),
        ("Find the cook's cup", "search 3"),
    ],
)
def test_words_become_steps_on_the_map(planned, words, steps):
    assert brief(planned(words).steps) == steps


def test_a_question_is_about_the_place_that_the_errand_has_come_to(planned):
    assert planned("Go to the study and count the chairs").steps[-1].text == "look: count the chairs in the study?"
    assert "study" not in planned("Go to the study and count the chairs in the flat").steps[-1].text


def test_a_possessive_stays_one(planned):
    assert planned("Find the cook's mustard").steps[0].text == "find the cook's mustard"


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("Find the cook's chair", "whose"),
        ("Photograph every piano", "none of them"),
        ("Go to the desk and the table 51 times", "at most 50"),
        ("Wait 9 hours", "at most 8 hours"),
        ("Visit the study last, and go to the kitchen", "in their order"),
        ("Go to the desk after go to the table", "what comes first"),
        ("Go to the desk and do the same", "what to do again"),
    ],
)
def test_what_cannot_be_planned_has_no_steps_and_a_reason(planned, words, reason):
    refusal = planned(words)
    assert (refusal.understood, refusal.steps) == (False, [])
    assert reason in refusal.message
