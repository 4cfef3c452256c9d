"""The report of a search: one file that plays the run back."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.pictures import data_url, shrunk
from agent3d_ros.core.geometry.view import View
from agent3d_ros.navigation.search.loop import SearchResult
from agent3d_ros.navigation.tasks.instruction_runner import StepResult
from agent3d_ros.report.templates import TEMPLATES
from agent3d_ros.viewpoints.bev import Bev

MAX_PICTURES = 600


def render_search_report(
    request: str,
    result: SearchResult,
    task_steps: Sequence[StepResult] = (),
    to_keep: Callable[[View], View] = lambda view: view,
) -> str:
    """`task_steps` are those of an instruction. `to_keep` gives a view as it may be stored."""
    shown = max(1, MAX_PICTURES // max(len(result.steps), 1))
    views = [list(map(to_keep, step.views[-shown:])) for step in result.steps]
    return TEMPLATES.get_template("search.html").render(
        request=request,
        result=result,
        task_steps=task_steps,
        pictures=[[data_url(shrunk(view.color, 320), 70) for view in own if view.has_photo] for own in views],
        plan=result.bev and data_url(result.bev.picture, 85),
        run=result.bev and _in_pixels(result, result.bev),
    )


def _in_pixels(result: SearchResult, bev: Bev) -> dict[str, Any]:
    def pixels(points: Any) -> Any:
        return None if points is None else bev.to_pixels(np.asarray(points, float)).round(1).tolist()

    return {
        "size": bev.picture.shape[1::-1],
        "metre": 1 / bev.metres_per_px,
        "north": math.degrees(bev.yaw),
        "path": pixels(result.path),
        "found": pixels(result.position),
        "steps": [
            {
                "at": pixels(step.position),
                "goal": pixels(step.goal),
                "driven": step.driven,
                "looks": [round(bev.yaw - poses.heading(view.map_from_camera), 3) for view in step.views],
            }
            for step in result.steps
        ],
    }
