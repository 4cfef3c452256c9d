"""Each form of question, on a made-up map whose answers can be read off support/flats.py."""

from dataclasses import replace

import pytest

from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.scene.history import Change, History
from support.flats import made_up_map


@pytest.fixture(scope="module")
def asker():
    return Asker(Grounding(made_up_map()), 0.4)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many blue chairs are there?", "2"),
        ("How many more chairs than desks are there?", "2"),
        ("Are there more desks or chairs?", "chairs"),
        ("Are all chairs in the kitchen?", "no, 2 of the 3"),
        ("Are the chairs blue?", "2 of the 3"),
        ("Is the cup on the table or on the desk?", "on the table"),
        ("Are the fridge and the desk in the same room?", "no"),
        ("Is the fridge taller than the desk?", "yes"),
        ("Is the table less than 1 m tall?", "yes"),
        ("Where is the cup?", "on top of table in the kitchen"),
        ("Where is the study?", "next to the kitchen"),
        ("Which room is the tallest chair in?", "study"),
        ("Which room has the most chairs?", "kitchen"),
        ("What is the clock on?", "wall"),
        ("How big is the table?", "1.20 × 0.80 × 0.76 m"),
        ("How high is the clock?", "from 1.60 to 2.00 m above the floor"),
        ("How big is the flat?", "28.0 m²"),
        ("How wide is the doorway in cm?", "90 cm"),
        ("How far is the table from the desk?", "4.7 m"),
        ("Can you get from the fridge to the desk?", "yes"),
        ("How tall is the red chair?", "0.88 m"),
        ("Give me a list of all the furniture", "table, desk, 3 chairs"),
        ("Give me a rundown of the study", "desk, chair, printer"),
        ("Where is the cook's cup?", "on top of table in the kitchen"),
        ("How far is the table form the desk?", "4.7 m"),
        ("Quick one, how many chars r in kitchen? It's for the cleaning contract.", "2"),
        ("Would you be so kind as to say where the printer ended up?", "on top of desk in the study"),
        ("Chairs plus desks, what's the total?", "4"),
        ("How many chairs are in the kitchen and the study together?", "3"),
        ("Number of chairs per room", "kitchen: 2; study: 1"),
        ("What is the combined area of the kitchen and the study?", "28.0 m²"),
        ("Is the printer in the kitchen or the study?", "in the study"),
        ("Are there more chairs in the study than in the kitchen?", "no"),
        ("Which has more chairs, the study or the kitchen?", "kitchen"),
        ("Which room has both a chair and a printer?", "study"),
        ("Are there enough chairs for 3 people?", "yes"),
        ("Is the fridge more than twice as tall as the desk?", "yes, 2.4 times"),
        ("Is there a door between the kitchen and the study?", "yes"),
        ("Is there a printer, and if so where?", "yes; on top of desk in the study"),
        ("Give me the rooms with printers", "study"),
        ("Where was the cup last seen?", "on top of table in the kitchen"),
        ("What do the kitchen and the study add up to in square metres?", "28.0 m²"),
        ("Where can I print?", "printer on top of desk in the study"),
        ("What colour is the cup?", "can't tell: only a picture can show that"),
    ],
)
def test_each_form_gives_the_right_value(asker, question, answer):
    assert asker.ask(question).answer.answer == answer


def test_a_wide_base_cannot_pass_the_door(asker):
    said = replace(asker, width_m=1.0).ask("Can you get from the fridge to the desk?").answer
    assert said.answer == "no: no way is wide enough for a base 1 m wide"


def test_a_change_is_told_with_its_rooms():
    built = made_up_map()
    moved = Change("moved", 3, "cup", 1, 60.0, (6.6, 2.3, 0.9), built.objects[3].center)
    later = replace(built, history=History([moved]), provenance=replace(built.provenance, visits=[{}, {}]))
    said = Asker(Grounding(later), 0.4).ask("What has changed?").answer
    assert (said.answer, said.objects) == ("the cup has moved from the study to the kitchen", (3,))
