"""How many views a place gets."""

import math
from collections.abc import Sequence

import numpy as np

from agent3d_ros.core.limits import MAX_VIEWS
from agent3d_ros.viewpoints.planners import CoveragePlanner
from agent3d_ros.viewpoints.survey import Survey

USUAL_VIEWS = 24  # the paper's number, for a room
MOST_UNSEEN = 0.2  # of what any camera could see. The usual views of a five-room flat miss about a sixth.
WANTED_UNSEEN = 0.1
VIEWS_PER_M2 = 0.4  # of free floor, where the size is found out on the way


def views_needed(survey: Survey) -> int:
    """The usual number if that shows most of the place; else as many as the coverage planner needs for nearly all."""
    trial = survey.fresh_copy()
    planner = CoveragePlanner()
    planner.choose(trial, USUAL_VIEWS)
    if trial.unseen_share() <= MOST_UNSEEN:
        return USUAL_VIEWS
    while trial.unseen_share() > WANTED_UNSEEN and len(trial.taken) < MAX_VIEWS:
        if not planner.choose(trial, 1):
            break
    return len(trial.taken)


def views_for_floor(free_m2: float) -> int:
    return min(max(USUAL_VIEWS, math.ceil(VIEWS_PER_M2 * free_m2)), MAX_VIEWS)


def share_out(views: int, surveys: Sequence[Survey]) -> list[int]:
    """Among storeys, by their size. Each gets one before any gets a second."""
    sizes = np.array([survey.seeable.sum() + 1 for survey in surveys])
    shares = np.zeros(len(surveys), int)
    for _ in range(views):
        shares[np.argmax(sizes / (shares + 1e-9))] += 1
    return shares.tolist()
