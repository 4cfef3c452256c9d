"""Exploration: plan a view, go there, and plan again on what was seen."""

import logging
import math
from collections.abc import Callable, Iterator

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.navigation.motion.navigator import FACING_RAD, HOP_M, Navigator
from agent3d_ros.navigation.robot import Blocked, GoalNotReached
from agent3d_ros.scene.paths import length_m
from agent3d_ros.viewpoints.planners import Planner
from agent3d_ros.viewpoints.survey import Survey

log = logging.getLogger(__name__)
LEAST_GAIN = 10.0  # survey cells: about a fifth of a square metre
FAILURES_IN_A_ROW = 3
MOST_HOPS = 100
DETOURS = 2  # round what blocks the way to one goal
AT_GOAL_M = 0.1


def explore(
    planner: Planner,
    survey_now: Callable[[list[Array]], Survey],
    visit: Callable[[Array], None],
    budget: Callable[[], int],
    per_round: int,
) -> Iterator[Array]:
    """Yield each camera once its view is in the map, until `budget` goals are spent or nothing new is left.

    `survey_now` gets the cameras tried so far. The budget may grow with the map.
    """
    tried: list[Array] = []
    failures = 0
    while len(tried) < budget():
        survey = survey_now(tried)
        count = min(per_round, budget() - len(tried))
        viewpoints = planner.choose(survey, count) if np.max(survey.gains(), initial=0) >= LEAST_GAIN else []
        if not viewpoints:
            return
        for viewpoint in viewpoints:
            tried.append(viewpoint.map_from_camera)
            try:
                visit(viewpoint.map_from_camera)
            except GoalNotReached as problem:
                failures += 1
                if failures == FAILURES_IN_A_ROW:
                    raise
                log.warning("%s Going on to another goal.", problem)
            else:
                failures = 0
                yield viewpoint.map_from_camera


def drive_to(goal: Array, yaw: float, navigator: Navigator, tolerance_m: float) -> None:
    """The whole way, round whatever stays in it; or raise GoalNotReached."""
    face = goal + 100 * np.array([math.cos(yaw), math.sin(yaw)])
    detours = 0
    navigator.begin_search()
    for _ in range(MOST_HOPS):
        stops = navigator.stops
        if math.dist(goal, navigator.position) < AT_GOAL_M:
            break
        way = navigator.planner.path_to(goal)
        if way is None or navigator.missed_goals:
            raise GoalNotReached(f"No free path leads to ({goal[0]:.2f}, {goal[1]:.2f}).")
        is_last = length_m(way) <= HOP_M
        try:
            navigator.hop(goal, face if is_last else None)
        except GoalNotReached as problem:
            navigator.look()
            detours += 1
            if not isinstance(problem, Blocked) or detours > DETOURS:
                raise
        else:
            navigator.look()
        if is_last and navigator.stops > stops and math.dist(goal, navigator.position) <= tolerance_m:
            break
    else:
        raise GoalNotReached(f"The base gets no nearer to ({goal[0]:.2f}, {goal[1]:.2f}).")
    if abs(poses.wrap(yaw - navigator.yaw)) > FACING_RAD:
        navigator.look(yaw)
