"""A large VLM's opinion of frontiers, from the pictures that look towards them."""

import logging
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from agent3d_ros.core.errors import ReplyError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import draw_tag, shrunk
from agent3d_ros.core.geometry.view import View
from agent3d_ros.navigation.recognition.target import Target
from agent3d_ros.navigation.search.frontiers import Frontiers
from agent3d_ros.vlm.client import Vlm

log = logging.getLogger(__name__)
AT_ONCE = 4
SAME_PLACE_M = 1.8


class Rating(BaseModel):
    way: int
    reason: str
    chance: int = Field(ge=0, le=10)


class Ratings(BaseModel):
    ways: list[Rating]


class FrontierRater:
    """Each place is asked about once."""

    def __init__(self, vlm: Vlm, target: Target) -> None:
        self._vlm = vlm
        self._target = target
        self._rated: list[tuple[Array, float, str]] = []  # each place, its log odds and the reason

    def rate(self, frontiers: Frontiers, rank: Array, views: Sequence[View]) -> tuple[Array, list[str]]:
        """Log odds and a reason for each frontier. Of the new places, those of highest `rank` are asked about."""
        new: list[Array] = []
        for center in frontiers.centers[np.argsort(-rank)]:
            if len(new) < AT_ONCE and not self._opinion(center) and all(_apart(center, other) for other in new):
                new.append(center)
        if new:
            ratings = self._ask([_picture_of(center, views, i + 1) for i, center in enumerate(new)])
            self._rated += [(center, *ratings.get(i + 1, (0.0, ""))) for i, center in enumerate(new)]
        odds, reasons = zip(*(self._opinion(center) or (0.0, "") for center in frontiers.centers), strict=True)
        return np.array(odds), list(reasons)

    def _opinion(self, center: Array) -> tuple[float, str] | None:
        if not self._rated:
            return None
        place, odds, reason = min(self._rated, key=lambda rated: np.hypot(*(rated[0] - center)))
        return None if _apart(center, place) else (odds, reason)

    def _ask(self, pictures: list[Array]) -> dict[int, tuple[float, str]]:
        prompt = self._vlm.prompt("rate_frontiers", request=self._target.request, count=len(pictures))
        choices = {"way": range(1, len(pictures) + 1), "chance": range(11)}
        try:
            reply = self._vlm.structured(prompt, pictures, Ratings, choices=choices)
        except ReplyError as error:
            log.warning("These frontiers are ranked by size and distance alone. %s", error)
            return {}
        return {r.way: ((r.chance - 5) / 2.5, f"The VLM gives it {r.chance} of 10: {r.reason}") for r in reply.ways}


def _apart(a: Array, b: Array) -> bool:
    return bool(np.linalg.norm(a - b) > SAME_PLACE_M)


def _picture_of(spot: Array, views: Sequence[View], number: int) -> Array:
    """The view that faces a spot best, with the number drawn in its direction."""
    seen = [
        poses.apply(poses.invert(view.map_from_camera), np.append(spot, view.map_from_camera[2, 3])) for view in views
    ]
    best = int(np.argmin([4 * abs(np.arctan2(x, z)) + np.hypot(x, z) for x, _, z in seen]))
    x, _, z = seen[best]
    camera = views[best].intrinsics
    picture = shrunk(views[best].color, 512)
    column = (camera.cx + camera.fx * x / max(z, 0.1)) * picture.shape[1] / camera.width
    draw_tag(picture, str(number), (column, len(picture) / 2), 1.0)
    return picture
