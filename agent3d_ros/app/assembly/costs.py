"""What mapping is expected to cost at an endpoint, before anything is sent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from agent3d_ros.perception.labellers.mark_namer import TOKENS_PER_MARK
from agent3d_ros.perception.labellers.vlm import PICTURE_PX
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.settings import Settings
from agent3d_ros.viewpoints.close_views import CLOSE_SHARE
from agent3d_ros.viewpoints.planners import views_for_the_model
from agent3d_ros.vlm.messages import TOKENS_PER_PICTURE, picture_tokens

USUAL_MARKS = 35  # in a furnished view
USUAL_DOUBTS = 12  # the things in such a view that the local models are not sure of
PROMPT_TOKENS = 200
PLANNING_TOKENS = 3000


@dataclass(frozen=True)
class Cost:
    requests: int
    tokens: int

    @property
    def sentence(self) -> str:
        tokens = round(self.tokens, -3)
        return f"Expect about {self.requests} requests to the VLM and {tokens:,} tokens, less what is cached."


def expected_cost(views_by_storey: Sequence[int], settings: Settings, labels: LabelSet) -> Cost | None:
    plans = 0
    if settings.chosen_planner == "vlm":
        asked = views_by_storey if settings.paper else map(views_for_the_model, views_by_storey)
        plans = sum(math.ceil(views / settings.views_per_round) for views in asked)
    close_share = 0 if settings.views or settings.paper else CLOSE_SHARE
    named = round(sum(views_by_storey) * (1 + close_share)) if settings.labels_by_vlm else 0
    if not (plans or named):
        return None
    return Cost(plans + named, plans * PLANNING_TOKENS + named * _tokens_per_view(settings, labels))


def _tokens_per_view(settings: Settings, labels: LabelSet) -> int:
    tokens = TOKENS_PER_PICTURE + PROMPT_TOKENS + len(", ".join(labels.names)) // 4
    if settings.chosen_labeller == "mixed":
        return tokens + USUAL_DOUBTS * TOKENS_PER_MARK
    second_picture = 0 if settings.paper else picture_tokens(PICTURE_PX**2 * 3 // 4)
    return tokens + second_picture + USUAL_MARKS * TOKENS_PER_MARK
