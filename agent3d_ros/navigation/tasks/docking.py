"""Docking: the base drives to a named place, and the user's skill takes it the last stretch."""

from collections.abc import Mapping
from functools import partial

from agent3d_ros.core.errors import InputError, explain
from agent3d_ros.navigation.robot import Cancelled
from agent3d_ros.navigation.search.decision import Decision, Once
from agent3d_ros.navigation.search.loop import Ending, NavigationGoal
from agent3d_ros.navigation.search.place_policy import PlacePolicy
from agent3d_ros.navigation.tasks.skills import Skill, SkillCall
from agent3d_ros.scene.queries.names import place_called, plain_name
from agent3d_ros.scene.rooms.layout import NamedPlace
from agent3d_ros.scene.semantic_map import SemanticMap

DOCK = "dock"  # the skill's verb, and the usual name of its place
DOCK_WORDS = {DOCK, "docking", "charger", "charging"}


def dock_of(built: SemanticMap) -> NamedPlace:
    """For an order that names no place: the one called "dock", or else the only one whose name says that it is one."""
    if named := place_called(built, DOCK):
        return named
    docks = [place for place in built.places if DOCK_WORDS.intersection(plain_name(place.name).split())]
    if len(docks) > 1:
        raise InputError(f"The map has several docks: {', '.join(each.name for each in docks)}. Say which.")
    if not docks:
        raise InputError("The map has no dock. Give it one: agent3d edit MAP place dock X,Y,YAW")
    return docks[0]


def dock(goal: NavigationGoal, place: NamedPlace, skills: Mapping[str, Skill]) -> Ending:
    """With no such skill the base still goes there, and that is not done."""
    arrival = goal.pursue(partial(PlacePolicy, goal.navigator, place))
    if arrival.outcome != "found":
        return arrival
    return goal.pursue(lambda: Once(partial(_call, skills.get(DOCK), place, arrival)))


def _call(skill: Skill | None, place: NamedPlace, arrival: Ending) -> Decision:
    if skill is None:
        return Decision(DOCK, f"{arrival.message} It has no skill '{DOCK}'. docs/places.md says how to add one.")
    try:
        has_worked = skill(SkillCall(DOCK, place.name, (place.x, place.y, place.floor_z), yaw=place.yaw))
    except Cancelled:
        raise
    except Exception as error:  # the user's own code must not lose the result of the steps before it
        return Decision(DOCK, f"The skill '{DOCK}' failed. {explain(error)}")
    if not has_worked:
        return Decision(DOCK, f"The skill '{DOCK}' failed.")
    return Decision(DOCK, f"The skill '{DOCK}' reports success at '{place.name}'.", found=arrival.position)
