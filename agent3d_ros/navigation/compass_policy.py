"""The paper's policy: look four ways, and let the VLM pick one from the pictures and the history."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel

from agent3d_ros.core.pictures import draw_tag, shrunk
from agent3d_ros.language.destinations import COMPASS
from agent3d_ros.navigation.navigator import HOP_M, Decision, Navigator
from agent3d_ros.vlm.client import Vlm
from agent3d_ros.vlm.structured import AnyCase

REMEMBERED = 30


class Heading(BaseModel):
    reason: str
    direction: Annotated[Literal["west", "east", "north", "south"], AnyCase]
    arrived: bool


class CompassPolicy:
    def __init__(self, navigator: Navigator, request: str, vlm: Vlm) -> None:
        self._navigator, self._request, self._vlm = navigator, request, vlm
        self._history: list[str] = []

    def decide(self) -> Decision:
        navigator, pictures = self._navigator, {}
        if not navigator.views:
            navigator.look()
        for name in sorted(COMPASS, key=lambda name: (_yaw(name) - navigator.yaw + 0.1) % math.tau):
            pictures[name] = shrunk(navigator.look(_yaw(name)).color, 512)
            draw_tag(pictures[name], name, (0, 0), 0.8)
        prompt = self._vlm.prompt("choose_direction", request=self._request, history=self._history[-REMEMBERED:])
        reply = self._vlm.structured(prompt, [pictures[name] for name in COMPASS], Heading)
        along = np.array(COMPASS[reply.direction])
        if reply.arrived:
            # The model gives no position, so the thing is put half its stopping distance away.
            return Decision("stop", reply.reason, found=np.append(navigator.position + 0.5 * along, navigator.floor.z))
        goals = np.vstack([navigator.position, navigator.goals()])
        goals = goals[np.append(True, navigator.planner.distances_m(goals[1:]) <= HOP_M)]
        offsets = goals - navigator.position
        best = np.argmax(offsets @ along - 0.5 * np.abs(offsets @ along[::-1]))
        progress_m = offsets[best] @ along
        outcome = f"moved {progress_m:.1f} m" if progress_m > 0.2 else "blocked, so it stayed"
        self._history.append(f"{reply.direction} ({outcome}): {reply.reason[:300]}")
        if progress_m <= 0.2:
            return Decision(f"stay: {reply.direction} is blocked", reply.reason, navigator.position)
        return Decision(f"go {reply.direction}", reply.reason, goals[best])


def _yaw(name: str) -> float:
    return math.atan2(*COMPASS[name][::-1])
