"""Exploration: plan a view, go there, and plan again on what was seen."""

import logging
from collections.abc import Callable, Iterator

import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.navigation.robot import GoalNotReached
from agent3d_ros.viewpoints.planners import Planner
from agent3d_ros.viewpoints.survey import Survey

log = logging.getLogger(__name__)
LEAST_GAIN = 10.0  # survey cells: about a fifth of a square metre
FAILURES_IN_A_ROW = 3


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
                if (failures := failures + 1) == FAILURES_IN_A_ROW:
                    raise
                log.warning("%s Going on to another goal.", problem)
            else:
                failures = 0
                yield viewpoint.map_from_camera
