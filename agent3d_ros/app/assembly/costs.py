"""What mapping is expected to cost at an endpoint, before anything is sent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from agent3d_ros.perception.labellers import vlm as vlm_labellers
from agent3d_ros.perception.labellers.mark_namer import TOKENS_PER_MARK
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.settings import Settings
from agent3d_ros.viewpoints.close_views import CLOSE_SHARE
from agent3d_ros.viewpoints.planners import views_for_the_model
from agent3d_ros.vlm.messages import TOKENS_PER_PICTURE, picture_tokens

USUAL_MARKS, USUAL_THINGS = 35, 12  # in a furnished view. The things are those in doubt.
PROMPT_TOKENS, PLANNING_TOKENS = 200, 3000


@dataclass(frozen=True)
class Cost:
    requests: int
    tokens: int

    @property
    def sentence(self) -> str:
        tokens = round(self.tokens, -3)
        return f"Expect about {self.requests} requests to the VLM and {tokens:,} tokens, less what is cached."


def expected_cost(views_by_storey: Sequence[int], settings: Settings, labels: LabelSet) -> Cost | None:
    asked = [views if settings.paper else views_for_the_model(views) for views in views_by_storey]
    rounds = sum(math.ceil(views / settings.views_per_round) for views in asked) * (settings.chosen_planner == "vlm")
    has_close_views = not (settings.views or settings.paper)
    named = round(sum(views_by_storey) * (1 + CLOSE_SHARE * has_close_views)) * settings.labels_by_vlm
    if settings.chosen_labeller == "mixed":
        pictures, entries = TOKENS_PER_PICTURE, USUAL_THINGS
    else:
        pictures = TOKENS_PER_PICTURE + picture_tokens(vlm_labellers.PICTURE_PX**2 * 3 // 4) * (not settings.paper)
        entries = USUAL_MARKS
    each = pictures + PROMPT_TOKENS + len(", ".join(labels.names)) // 4 + entries * TOKENS_PER_MARK
    return Cost(rounds + named, rounds * PLANNING_TOKENS + named * each) if rounds + named else None
