"""Going to a named place, and the skill that docks there."""

import math
import re

import pytest

from agent3d_ros import InputError
from agent3d_ros.navigation.planar import yaw_of
from agent3d_ros.navigation.robot import Cancelled
from agent3d_ros.navigation.search.loop import NavigationGoal
from agent3d_ros.navigation.tasks.docking import dock, dock_of
from agent3d_ros.navigation.tasks.skills import SkillCall
from agent3d_ros.scene.rooms.layout import Layout, NamedPlace
from agent3d_ros.scene.rooms.places import zone_from
from agent3d_ros.storage.updates import NO_MAP
from support.places import rectangle
from support.robots import navigator_at, wall

DOCK = NamedPlace("dock", 4.3, 2.0, 2.0)


def docked(navigator, skills, place=DOCK):
    return dock(NavigationGoal(navigator, 9, lambda stop: None), place, skills)


@pytest.mark.parametrize("start", [(1, 2), (4.0, 2)])
def test_the_skill_is_called_once_the_base_stands_and_faces_as_the_place_says(start):
    navigator = navigator_at(*start)
    calls = []
    ending = docked(navigator, {"dock": lambda call: calls.append((call, navigator.robot.map_from_base)) or True})
    ((call, pose),) = calls
    assert (ending.outcome, call) == ("found", SkillCall("dock", "dock", (4.3, 2.0, 0.0), yaw=2.0))
    assert math.dist(pose[:2, 3], DOCK.center) < 0.05 and yaw_of(pose) == pytest.approx(2.0)


def raising(error):
    def skill(call):
        raise error

    return skill


@pytest.mark.parametrize(
    ("skills", "outcome", "words"),
    [
        ({}, "not found", "The robot is at 'dock'.* no skill 'dock'"),
        ({"dock": lambda call: False}, "not found", "failed"),
        ({"dock": raising(OSError("no contact"))}, "not found", "failed.*no contact"),
        ({"dock": raising(Cancelled())}, "cancelled", "stopped"),
    ],
)
def test_only_the_skills_word_makes_it_done(skills, outcome, words):
    ending = docked(navigator_at(4, 2), skills)
    assert ending.outcome == outcome and re.search(words, ending.message)


@pytest.mark.parametrize(
    ("options", "place", "words"),
    [
        ({"walls": wall(3, 0, 5)}, DOCK, "No free way leads to 'dock'"),
        ({"zones": lambda: [zone_from(0, "pool", rectangle(4, 1, 5, 3), True)]}, DOCK, "lies in the keep-out 'pool'"),
        ({}, NamedPlace("dock", 4.3, 2.0, 0.0, 1, 2.8), "on another storey"),
    ],
)
def test_the_skill_is_not_called_away_from_its_place(options, place, words):
    calls = []
    ending = docked(navigator_at(1, 2, **options), {"dock": calls.append}, place)
    assert (ending.outcome, calls) == ("not found", []) and words in ending.message


def test_the_dock_is_never_a_guess():
    def with_places(*names):
        return NO_MAP.with_layout(Layout(places=tuple(NamedPlace(name, 0, 0, 0) for name in names)))

    assert dock_of(with_places("spare charger", "Dock")).name == "Dock"
    assert dock_of(with_places("door", "charging station")).name == "charging station"
    with pytest.raises(InputError, match="several docks: dock 1, dock 2"):
        dock_of(with_places("dock 1", "dock 2"))
    with pytest.raises(InputError, match="no dock"):
        dock_of(with_places("door"))
