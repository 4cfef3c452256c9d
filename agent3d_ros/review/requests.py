"""What the page sends."""

from pydantic import BaseModel, ConfigDict, Field

from agent3d_ros.scene.edit import Action, Edit
from agent3d_ros.scene.rooms.places import MOST_CORNERS

MOST_ID = 2**31 - 1


class PageRequest(BaseModel):
    """`since` is the version of the map that the page shows. The reply brings it up to date."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    since: int = -1


class EditRequest(PageRequest):
    """As an Edit. `choice` counts the masks as they were offered.

    `shown` is the target's label as the page showed it, and `photo` the key of the view that it showed.
    """

    action: Action
    target: int = Field(-1, ge=-1, le=MOST_ID)
    text: str = Field("", max_length=1000)
    other: int | None = Field(None, ge=0, le=MOST_ID)
    view: int | None = None
    points: tuple[float, ...] = Field((), max_length=2 * MOST_CORNERS)
    choice: int = Field(0, ge=0)
    keep_out: bool = False
    storey: int | None = Field(None, ge=0)
    shown: str | None = None
    photo: str | None = None

    @property
    def edit(self) -> Edit:
        return Edit(**self.model_dump(exclude={"since", "shown", "photo"}))


class OwnStep(BaseModel):
    """Tells a revision from all others. Its number would not, since each save of a running mapper changes that."""

    parent: int | None
    text: str


class UndoRequest(PageRequest):
    step: OwnStep


class SkipRequest(PageRequest):
    key: str = Field(max_length=200)
    is_skipped: bool = True
