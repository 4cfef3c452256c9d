"""The planners: who decides where to look."""

import logging
from typing import Annotated, Literal, Protocol

import numpy as np
from pydantic import BaseModel

from agent3d_ros.core.errors import ReplyError
from agent3d_ros.settings import PlanningSettings
from agent3d_ros.viewpoints.grid_picture import DIRECTIONS, draw_grid_picture
from agent3d_ros.viewpoints.survey import Survey, Viewpoint
from agent3d_ros.vlm.client import Vlm
from agent3d_ros.vlm.structured import AnyCase

log = logging.getLogger(__name__)
FRUITLESS_ROUNDS = 3


class Planner(Protocol):
    def choose(self, survey: Survey, count: int) -> list[Viewpoint]:
        """Up to `count` further views, each also taken in `survey`. None at all means that planning is over."""


class CoveragePlanner:
    """Greedy: each view is the one that adds most."""

    def choose(self, survey: Survey, count: int) -> list[Viewpoint]:
        chosen: list[Viewpoint] = []
        while len(chosen) < count and (gains := survey.gains()).any():
            chosen.append(survey.candidates[gains.argmax()])
            survey.take(chosen[-1])
        return chosen


class RandomPlanner:
    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def choose(self, survey: Survey, count: int) -> list[Viewpoint]:
        chosen = [survey.candidates[i] for i in self._rng.permutation(np.flatnonzero(survey.available))[:count]]
        for viewpoint in chosen:
            survey.take(viewpoint)
        return chosen


class Camera(BaseModel):
    x: int
    y: int
    direction: Annotated[Literal["left", "right", "front", "back"], AnyCase]

    def __str__(self) -> str:
        return f"x={self.x}, y={self.y}, {self.direction}"


class Cameras(BaseModel):
    cameras: list[Camera]


class VlmPlanner:
    """Set-of-Line prompting.

    An `assisted` model is shown what is unseen, its cameras are moved out of walls, and the coverage planner takes
    over when it fails.
    """

    def __init__(self, vlm: Vlm, settings: PlanningSettings, assisted: bool) -> None:
        self._vlm, self._settings, self._assisted = vlm, settings, assisted
        self._last_tick = settings.grid or 100
        self._history: list[str] = []
        self._refused: list[str] = []
        self._gave_up = False

    def choose(self, survey: Survey, count: int) -> list[Viewpoint]:
        problem = "its cameras stood in walls, outside the scene, or where one already was"
        for _ in range(0 if self._gave_up else FRUITLESS_ROUNDS):
            try:
                cameras = self._ask(survey, count)
            except ReplyError as error:
                problem = str(error)
                break
            if chosen := [viewpoint for camera in cameras[:count] if (viewpoint := self._take(survey, camera))]:
                return chosen
        if not self._assisted and not self._history:
            raise ReplyError(f"The VLM chose no usable camera: {problem}. Try a larger model, or --planner coverage.")
        if not self._gave_up:
            sequel = "The coverage planner chooses the rest" if self._assisted else "Planning stops here"
            log.warning("The VLM gave no usable camera after %d: %s. %s.", len(self._history), problem, sequel)
        self._gave_up = True
        return CoveragePlanner().choose(survey, count) if self._assisted else []

    def _ask(self, survey: Survey, count: int) -> list[Camera]:
        settings = self._settings
        show_progress = bool(survey.taken) and self._assisted
        progress = (survey.taken, survey.unseen()) if show_progress else ()
        prompt = self._vlm.prompt(
            "choose_views",
            room=settings.room,
            grid=settings.grid,
            total=settings.views,
            count=count,
            history=self._history,
            unseen=show_progress,
            refused=self._refused[-24:],
        )
        picture = draw_grid_picture(survey.bev, settings.grid, *progress)
        ticks = list(range(self._last_tick + 1))
        return self._vlm.structured(prompt, [picture], Cameras, self._check, {"x": ticks, "y": ticks}).cameras

    def _check(self, reply: Cameras) -> None:
        if not any(map(self._on_grid, reply.cameras)):
            raise ValueError(f"it holds no camera with x and y between 0 and {self._last_tick}")

    def _on_grid(self, camera: Camera) -> bool:
        return 0 <= camera.x <= self._last_tick and 0 <= camera.y <= self._last_tick

    def _take(self, survey: Survey, camera: Camera) -> Viewpoint | None:
        if not self._on_grid(camera):
            self._refused.append(f"{camera}: off the picture")
            return None
        position = survey.bev.to_map(np.array([camera.x, camera.y]) / self._last_tick)
        yaw = survey.bev.yaw + DIRECTIONS[camera.direction]
        if not self._assisted:
            viewpoint = survey.place_exactly(position, yaw)
        else:
            viewpoint = survey.place(position, yaw, within_m=max(1.0, survey.bev.size_m.max() / self._last_tick))
        if viewpoint is None or (self._assisted and survey.repeats(viewpoint.map_from_camera)):
            self._refused.append(
                f"{camera}: {'already taken' if viewpoint else 'no camera can stand there, or it faces a wall'}"
            )
            return None
        self._history.append(str(camera))
        survey.take(viewpoint)
        return viewpoint


def plan_views(planner: Planner, survey: Survey, views: int, per_round: int) -> list[Viewpoint]:
    chosen: list[Viewpoint] = []
    while len(chosen) < views and (more := planner.choose(survey, min(views - len(chosen), per_round))):
        chosen += more
    return chosen
