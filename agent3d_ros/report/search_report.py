"""The report of a search or an instruction: one file that plays the run back."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import RESOLUTION_M
from agent3d_ros.core.geometry.pictures import Box, data_url, shrunk
from agent3d_ros.core.geometry.view import View
from agent3d_ros.navigation.search.loop import SearchResult, SearchStep
from agent3d_ros.navigation.tasks.instruction_runner import StepResult
from agent3d_ros.report.map_report import shown_changes
from agent3d_ros.report.templates import TEMPLATES
from agent3d_ros.scene.history import Change
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.viewpoints.bev import Bev

MAX_PICTURES = 600
PICTURE_PX = 400
FIND_PX = 640
VIEWS_OF_FIND = 30  # the latest ones, of which the best is shown
LEAST_MARK = 0.06  # of the picture's sides


@dataclass(frozen=True, eq=False)
class RunRecord:
    """What a run knows beyond its result. `banned` has the middles of the cells that the base kept out of.

    `changes` are what its patrols found, and `changed_map` has their pictures.
    """

    banned: Array = field(default_factory=lambda: np.zeros((0, 2)))
    tokens: dict[str, Any] = field(default_factory=dict)
    exchanges: Sequence[dict[str, Any]] = ()
    map_link: str = ""
    changes: Sequence[Change] = ()
    changed_map: SemanticMap | None = None


def render_search_report(
    request: str,
    result: SearchResult,
    task_steps: Sequence[StepResult] = (),
    to_keep: Callable[[View], View] = lambda view: view,
    record: RunRecord | None = None,
) -> str:
    """`task_steps` are those of an instruction. `to_keep` gives a view as it may be stored."""
    record = record or RunRecord()
    return TEMPLATES.get_template("search.html").render(
        request=request,
        result=result,
        task_steps=task_steps,
        record=record,
        pictures=_pictures(result.steps, to_keep),
        plan=result.bev and data_url(result.bev.picture, 85),
        run=result.bev and _in_pixels(result, result.bev, task_steps, record.banned),
        changes=shown_changes(record.changes, record.changed_map) if record.changed_map else [],
    )


def _pictures(stops: Sequence[SearchStep], to_keep: Callable[[View], View]) -> list[list[tuple[str, Box | None]]]:
    """For each stop, its photos' URLs. If it ends at a thing, the first has a box round that."""
    shown = max(1, MAX_PICTURES // max(len(stops), 1))
    so_far: list[View] = []
    pictures = []
    for stop in stops:
        so_far += stop.views
        marked = _best_view(so_far[-VIEWS_OF_FIND:], stop.points) if stop.points is not None else {}
        boxes = marked | {view: None for view in stop.views[-shown:] if view not in marked}
        kept = ((to_keep(view), box) for view, box in boxes.items())
        pictures.append([(_url(view, FIND_PX if box else PICTURE_PX), box) for view, box in kept if view.has_photo])
    return pictures


def _url(view: View, side_px: int) -> str:
    return data_url(shrunk(view.color, side_px), 70)


def _best_view(views: Sequence[View], points: Array) -> dict[View, Box | None]:
    """The latest that shows nearly as many of the points as any, with their box. A VLM's find is a single point."""
    shown = {view: view.shows(points) for view in views}
    least = max(0.8 * max((len(rows) for _, rows, _ in shown.values()), default=0), 1)
    for view, (_, rows, columns) in reversed(shown.items()):
        if len(rows) >= least:
            low, high = (np.percentile([columns, rows], [1, 99], axis=1) + 0.5) / view.stored_depth.shape[::-1]
            margin = np.maximum(LEAST_MARK - (high - low), 0) / 2
            return {view: tuple(np.clip([low - margin, high + margin], 0, 1).ravel().tolist())}
    return {}


def _in_pixels(result: SearchResult, bev: Bev, task_steps: Sequence[StepResult], banned: Array) -> dict[str, Any]:
    def pixels(points: Any) -> Any:
        return None if points is None else bev.to_pixels(np.asarray(points, float)).round(1).tolist()

    is_instruction = any(stop.task_step for stop in result.steps)
    targets: dict[tuple[int, ...], dict[str, Any]] = {}  # steps with one target share its mark
    for step in task_steps:
        if step.position and step.kind in ("go_to", "search"):
            place = tuple(round(2 * metres) for metres in step.position[:2])
            targets.setdefault(place, {"at": pixels(step.position), "steps": []})["steps"].append(step.number)
    return {
        "size": bev.picture.shape[1::-1],
        "metre": 1 / bev.metres_per_px,
        "north": math.degrees(bev.yaw),
        "path": pixels(result.path),
        "found": None if is_instruction else pixels(result.position),
        "targets": list(targets.values()),
        "banned": _outlines(bev, banned),
        "steps": [
            {
                "at": pixels(step.position),
                "goal": pixels(step.goal),
                "driven": step.driven,
                "task_step": step.task_step,
                "looks": [round(bev.yaw - poses.heading(view.map_from_camera), 3) for view in step.views],
            }
            for step in result.steps
        ],
    }


def _outlines(bev: Bev, cells: Array) -> list[list[int]]:
    mask = bev.mask(cells, math.sqrt(2) * RESOLUTION_M).astype(np.uint8)  # the picture may be turned against the cells
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [cv2.approxPolyDP(each, 2, True).ravel().tolist() for each in contours]
