"""The paper's policy: look four ways, and let the VLM pick one from the pictures and the history."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import draw_tag, shrunk
from agent3d_ros.language.parsing.destinations import COMPASS
from agent3d_ros.navigation.motion.navigator import HOP_M, Navigator
from agent3d_ros.navigation.search.decision import Decision
from agent3d_ros.navigation.search.panorama import FOV_DEG, Panorama
from agent3d_ros.vlm.client import Vlm
from agent3d_ros.vlm.structured import AnyCase

REMEMBERED = 30  # moves, in the prompt
STAND_M, REACHED_M = 0.6, 0.95  # from the base to the place that is pointed at
SURE_SIGHT_M = 2.5  # what was pointed at from this near is still there when it has dropped below the picture


class Way(BaseModel):
    reason: str
    direction: Annotated[Literal["west", "east", "north", "south"], AnyCase]


class Heading(Way):
    arrived: bool


class Pixel(BaseModel):
    x: float = Field(ge=0, le=100)
    y: float = Field(ge=0, le=100)


class Pointing(Way):
    target: Pixel | None = None


class CompassPolicy:
    """As published: the model also says when the robot has arrived."""

    def __init__(self, navigator: Navigator, request: str, vlm: Vlm) -> None:
        self._navigator = navigator
        self._request = request
        self._vlm = vlm
        self._history: list[str] = []

    def decide(self) -> Decision:
        navigator = self._navigator
        pictures = {}
        if not navigator.views:
            navigator.look()
        for name in sorted(COMPASS, key=lambda name: (_yaw(name) - navigator.yaw + 0.1) % math.tau):
            pictures[name] = shrunk(navigator.look(_yaw(name)).color, 512)
        reply = self._vlm.structured(self._prompt(pointing=False), _named(pictures), Heading)
        if reply.arrived:
            # The model gives no position, so the thing is put half its stopping distance away.
            place = navigator.position + 0.5 * np.array(COMPASS[reply.direction])
            return Decision("stop", reply.reason, found=np.append(place, navigator.floor.z))
        return self._step(reply)

    def _prompt(self, pointing: bool) -> str:
        values = {"request": self._request, "history": self._history[-REMEMBERED:]}
        return self._vlm.prompt("choose_direction", **values, pointing=pointing, step_m=HOP_M, fov_deg=FOV_DEG)

    def _remember(self, way: Way, outcome: str) -> None:
        self._history.append(f"{way.direction} ({outcome}): {way.reason[:300]}")

    def _step(self, way: Way, remark: str = "") -> Decision:
        navigator = self._navigator
        along = np.array(COMPASS[way.direction])
        goals = np.vstack([navigator.position, navigator.goals()])
        goals = goals[np.append(True, navigator.planner.distances_m(goals[1:]) <= HOP_M)]
        offsets = goals - navigator.position
        best = np.argmax(offsets @ along - 0.5 * np.abs(offsets @ along[::-1]))
        progress_m = offsets[best] @ along
        outcome = f"moved {progress_m:.1f} m" if progress_m > 0.2 else "blocked, so it stayed"
        self._remember(way, outcome + remark)
        if progress_m <= 0.2:
            return Decision(f"stay: {way.direction} is blocked", way.reason, navigator.position)
        return Decision(f"go {way.direction}", way.reason, goals[best])


class PointingCompassPolicy(CompassPolicy):
    """The model points at the target, and depth says where that is and when the robot is there."""

    _sighted: Array | None = None

    def decide(self) -> Decision:
        navigator = self._navigator
        first = len(navigator.views)
        navigator.look()
        navigator.look_around()
        wide = {name: Panorama.of(navigator.views[first:], _yaw(name)) for name in COMPASS}
        pictures = _named({name: each.color for name, each in wide.items()})
        reply = self._vlm.structured(self._prompt(pointing=True), pictures, Pointing)
        sighted, self._sighted = self._sighted, None
        if reply.target is None:
            if sighted is not None and self._gap_m(sighted) <= REACHED_M and self._is_too_low(sighted):
                return self._stop(reply, sighted)
            return self._step(reply)
        target = wide[reply.direction].point_at(reply.target.x / 100, reply.target.y / 100, navigator.floor.z)
        if target is None:
            return self._step(reply, "; there was only floor, or no depth, where you pointed")
        gap_m = self._gap_m(target)
        if gap_m <= REACHED_M:
            return self._stop(reply, target)
        if (stand := navigator.stand_before(target, STAND_M)) is None:
            return self._step(reply, f"; what you pointed at is {gap_m:.1f} m away, and no known way leads nearer")
        self._sighted = target if gap_m <= SURE_SIGHT_M else None
        self._remember(reply, f"towards what you pointed at, {gap_m:.1f} m away")
        return Decision("go to the target", reply.reason, stand, face=target)

    def _gap_m(self, target: Array) -> float:
        return math.dist(target[:2], self._navigator.position)

    def _is_too_low(self, target: Array) -> bool:
        """For any of the last turn's views to show it."""
        view = self._navigator.views[-1]
        below_rad = math.atan2(view.map_from_camera[2, 3] - target[2], self._gap_m(target))
        lowest_rad = math.atan(view.intrinsics.height / 2 / view.intrinsics.fy) - math.asin(view.map_from_camera[2, 2])
        return below_rad > 0.9 * lowest_rad

    def _stop(self, reply: Way, target: Array) -> Decision:
        return Decision("stop", reply.reason, found=target, gap_m=self._gap_m(target), points=target[None])


def _named(pictures: dict[str, Array]) -> list[Array]:
    for name, picture in pictures.items():
        draw_tag(picture, name, (0, 0), 0.8)
    return [pictures[name] for name in COMPASS]


def _yaw(name: str) -> float:
    x, y = COMPASS[name]
    return math.atan2(y, x)
