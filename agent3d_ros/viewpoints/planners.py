"""The planners, which choose views from a survey: greedily, at random, or by asking a VLM."""

import logging
import math
import re
from typing import Annotated, Any, Literal, Protocol, get_args

import numpy as np
from pydantic import BaseModel, BeforeValidator

from agent3d_ros.core.errors import ReplyError
from agent3d_ros.settings import PlanningSettings
from agent3d_ros.viewpoints.bev import Bev
from agent3d_ros.viewpoints.grid_picture import draw_grid_picture
from agent3d_ros.viewpoints.survey import Survey, Viewpoint
from agent3d_ros.viewpoints.unseen_picture import draw_unseen
from agent3d_ros.vlm.client import Vlm
from agent3d_ros.vlm.structured import AnyCase

log = logging.getLogger(__name__)
MOST_ATTEMPTS = 3  # at getting one usable camera from the VLM


class Planner(Protocol):
    def choose(self, survey: Survey, count: int) -> list[Viewpoint]:
        """Up to `count` further views, each also taken in `survey`. None at all means that planning is over."""


class CoveragePlanner:
    """Greedy: each view is the one that adds most."""

    def choose(self, survey: Survey, count: int) -> list[Viewpoint]:
        chosen: list[Viewpoint] = []
        for _ in range(count):
            gains = survey.gains()
            if not gains.any():
                break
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


def _as_heading(said: object) -> object:
    """So that "Left Back" is taken for "back-left"."""
    return "-".join(sorted(re.findall("[a-z]+", said.lower()))) if isinstance(said, str) else said


class GridCamera(BaseModel):
    """The paper's."""

    x: int
    y: int
    direction: Annotated[Literal["left", "right", "front", "back"], AnyCase]


class Camera(BaseModel):
    x: float
    y: float
    direction: Annotated[
        Literal["right", "front-right", "front", "front-left", "left", "back-left", "back", "back-right"],
        BeforeValidator(_as_heading),
    ]

    def __str__(self) -> str:
        return f"x={self.x:g}, y={self.y:g}, {self.direction}"


class GridCameras(BaseModel):
    cameras: list[GridCamera]


class Cameras(BaseModel):
    cameras: list[Camera]


HEADINGS = get_args(Camera.model_fields["direction"].annotation)  # an eighth of a turn apart, from the picture's right


def views_for_the_model(views: int) -> int:
    """The coverage planner spends the rest, on what the model's views have missed."""
    return views - views // 4


class VlmPlanner:
    """Set-of-Line prompting.

    An `assisted` model is told the scale and shown what is unseen, one room at a time in a large place. It has finer
    choices, its cameras are moved out of walls, and the coverage planner takes over at the end or when it fails.
    """

    def __init__(self, vlm: Vlm, settings: PlanningSettings, assisted: bool) -> None:
        self._vlm = vlm
        self._settings = settings
        self._assisted = assisted
        self._last_tick = settings.grid or 100
        self._history: list[str] = []
        self._refused: list[str] = []
        self._chosen = 0
        self._gave_up = False

    def choose(self, survey: Survey, count: int) -> list[Viewpoint]:
        views = self._settings.views
        left = views_for_the_model(views) - self._chosen if self._assisted and views else count
        if self._gave_up or left <= 0:
            return CoveragePlanner().choose(survey, count) if self._assisted else []
        bev = survey.next_room() if self._assisted else survey.bev
        if bev is not survey.bev:  # their coordinates were of another picture
            self._history = []
            self._refused = []
        problem = "its cameras stood in walls, outside the scene, or where one already was"
        count = min(count, left)
        for _ in range(MOST_ATTEMPTS):
            try:
                cameras = self._ask(survey, bev, count)
            except ReplyError as error:
                problem = str(error)
                break
            viewpoints = [self._take(survey, bev, camera) for camera in cameras[:count]]
            if any(viewpoints):
                return list(filter(None, viewpoints))
        if not self._assisted and not self._chosen:
            raise ReplyError(f"The VLM chose no usable camera: {problem}. Try a larger model, or --planner coverage.")
        consequence = "The coverage planner chooses the rest" if self._assisted else "Planning stops here"
        log.warning("The VLM gave no usable camera after %d: %s. %s.", self._chosen, problem, consequence)
        self._gave_up = True
        return self.choose(survey, count)

    def _ask(self, survey: Survey, bev: Bev, count: int) -> list[Camera]:
        settings = self._settings
        show_progress = bool(survey.taken) and self._assisted
        prompt = self._vlm.prompt(
            "choose_views",
            room=settings.room,
            grid=settings.grid,
            total=settings.views,
            count=count,
            history=self._history,
            unseen=show_progress,
            refused=self._refused[-24:],
            assisted=self._assisted,
            is_part=bev is not survey.bev,
            size_m=bev.size_m.tolist(),
            height_m=survey.camera_height_m,
            fov_deg=round(math.degrees(survey.fov_rad)),
            directions=HEADINGS,
        )
        progress = (survey.taken, survey.unseen(bev)) if show_progress else ()
        pictures = [draw_grid_picture(bev, settings.grid, *progress)]
        if show_progress:
            pictures.append(draw_unseen(bev, *survey.seen_and_unseen(), survey.cell_m, self._last_tick))
        shape: Any = Cameras if self._assisted else GridCameras
        ticks = range(self._last_tick + 1)
        reply = self._vlm.structured(prompt, pictures, shape, self._check, {"x": ticks, "y": ticks})
        return [Camera(**dict(camera)) for camera in reply.cameras]

    def _check(self, reply: Cameras | GridCameras) -> None:
        if not any(self._on_grid(camera) for camera in reply.cameras):
            raise ValueError(f"it holds no camera with x and y between 0 and {self._last_tick}")

    def _on_grid(self, camera: Camera | GridCamera) -> bool:
        return 0 <= camera.x <= self._last_tick and 0 <= camera.y <= self._last_tick

    def _take(self, survey: Survey, bev: Bev, camera: Camera) -> Viewpoint | None:
        if not self._on_grid(camera):
            self._refused.append(f"{camera}: off the picture")
            return None
        position = bev.to_map(np.array([camera.x, camera.y]) / self._last_tick)
        yaw = bev.yaw + HEADINGS.index(camera.direction) * math.tau / len(HEADINGS)
        if not self._assisted:
            viewpoint = survey.place_exactly(position, yaw)
        else:
            viewpoint = survey.place(position, yaw, within_m=max(1.0, bev.size_m.max() / self._last_tick))
        if viewpoint is None or (self._assisted and survey.repeats(viewpoint.map_from_camera)):
            reason = "already taken" if viewpoint else "no camera can stand there, or it faces a wall"
            self._refused.append(f"{camera}: {reason}")
            return None
        self._history.append(str(camera))
        self._chosen += 1
        survey.take(viewpoint)
        return viewpoint


def plan_views(planner: Planner, survey: Survey, views: int, per_round: int) -> list[Viewpoint]:
    chosen: list[Viewpoint] = []
    while len(chosen) < views and (more := planner.choose(survey, min(views - len(chosen), per_round))):
        chosen += more
    return chosen
