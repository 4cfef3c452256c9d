import math
from functools import cache

import numpy as np
import pytest

from agent3d_ros import Edit, InputError, Reasoner, load_settings, locate
from agent3d_ros.app.find import search_with
from agent3d_ros.app.robot.run import RobotRun
from agent3d_ros.app.robot.simulators import mesh_robot
from agent3d_ros.language.agent.briefing import Briefing
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.sources.scans.scan import Scan
from support.two_rooms import BED, BOX, DRESSER, FURNISHED, SOFA, drive, frames_of, mesh_of, next_day, the

pytestmark = pytest.mark.slow  # they share a map that is made from frames
SECOND = ("dresser", 6.4, 3.6)
THINGS = (*FURNISHED, BOX, SECOND)


def dresser_at(place, built):
    return next(o for o in built.objects if o.label == "dresser" and math.dist(o.center[:2], place[1:]) < 0.3)


@cache
def named():
    """The name has a label's word in it, and one that asks for a size."""
    built = drive(frames_of(THINGS))
    edits = [
        Edit("name", dresser_at(SECOND, built).id, "Ann's tall desk"),
        Edit("name-room", the("bed", built).room, "The Nest"),
    ]
    return edited(built, edits)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Which room is Ann’s tall desk in?", "The Nest"),
        ("In which room is the sofa?", "living room"),
        ("How many dressers are there?", "2"),
        ("How many dressers are in the nest?", "1"),
        ("How many sofas are in the bedroom?", "0"),
        ("Is there a sofa in the living room?", "yes"),
        ("Is there a bed in the lounge?", "no"),
        ("Is ann's tall desk in the living room?", "no"),
        ("Is the bed in the Nest?", "yes"),
        ("How many rooms are there?", "2"),
        ("How many bedrooms are there?", "1"),
        ("What is closest to Ann's tall desk?", "bed"),
        ("What is nearest to the bed?", "Ann's tall desk"),
        ("Where is the box?", "on top of dresser in the living room"),
    ],
)
def test_names_and_rooms_work_in_questions(question, answer):
    assert Reasoner(named()).ask(question)[0].answer == answer


def test_sizes_and_distances_go_by_the_named_one():
    far, area = Reasoner(named()).ask(["How far is Ann's tall desk from the sofa?", "How big is the nest?"])
    assert float(far.answer.split()[0]) == pytest.approx(math.dist(SECOND[1:], SOFA[1:]), abs=0.2)
    assert float(area.answer.split()[0]) == pytest.approx(12, abs=0.8)


def test_a_name_that_is_gone_is_not_taken_for_another_of_its_kind():
    later = next_day((*FURNISHED, BOX), start=named())
    assert (
        Reasoner(later).ask("Where is Ann's tall desk?")[0].answer
        == "can't tell: Ann's tall desk is gone, and was not seen since"
    )
    with pytest.raises(InputError, match="was gone"):
        search("Ann's tall desk", THINGS, later)


def test_locate_a_large_models_briefing_and_plans_know_the_names():
    desk, other = dresser_at(SECOND, named()), dresser_at(DRESSER, named())
    assert locate(named(), "ANN'S TALL DESK")[0].object == desk
    assert locate(named(), "the dresser in the living room")[0].object == other
    facts = Briefing.about(Grounding(named()), "Where is Ann's tall desk?").facts
    assert any("Ann's tall desk" in line and "in The Nest" in line for line in facts)
    steps = Reasoner(named()).plan("Go to Ann's tall desk, then go to the living room")
    assert [(step.text, step.object) for step in steps] == [
        ("go to Ann's tall desk", desk.id),
        ("go to the living room", None),
    ]
    assert named().layout.room(other.room).depth_m(steps[1].pose) > 0.5


def search(request, things, known):
    settings = load_settings(start="2.3,2.1,0", labeller="none")
    return search_with(RobotRun(mesh_robot(Scan(mesh_of(things), np.eye(4)), settings), settings, known), request)


@pytest.mark.parametrize("words", ["Go to Ann's tall desk", "the dresser in the nest", "object {}"])
def test_a_robot_drives_to_the_named_one_past_another_of_its_kind(words):
    result = search(words.format(dresser_at(SECOND, named()).id), THINGS, named())
    assert result.found
    assert math.dist(result.path[-1], SECOND[1:]) < 1.4


def test_a_robot_says_when_the_named_things_place_is_empty():
    result = search("Ann's tall desk", (SOFA, DRESSER, BED), named())
    assert not result.found
    assert "is empty" in result.message


def test_a_robot_drives_into_a_named_room():
    result = search("go to the nest", THINGS, named())
    assert result.found
    assert result.path[-1][0] > 4.5
