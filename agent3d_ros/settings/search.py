"""Settings for object search."""

from typing import Literal

from pydantic import Field

from agent3d_ros.core.limits import MAX_STEPS
from agent3d_ros.settings.group import Group


class SearchSettings(Group):
    policy: Literal["frontier", "compass", "nearest"] = Field(
        "frontier", description="How to search. compass is the paper's, and needs a VLM; nearest is the baseline."
    )
    known_map: str = Field("", description="A stored map of the same place, in the same frame, to search from.")
    max_steps: int = Field(150, ge=1, le=MAX_STEPS, description="Give up after this many moves.")
    max_search_s: float = Field(900.0, gt=0, description="Give up after this many seconds.")
    max_replans: int = Field(
        2, ge=0, le=10, description="How often a named model may plan an instruction anew after a step has failed."
    )
