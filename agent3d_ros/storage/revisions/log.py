"""Which revisions a stored map has, and which of them may be dropped."""

import json
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from pydantic import BaseModel

from agent3d_ros.scene.edit import Edit

LOG = "revisions/log.json"
# The folder may grow to the larger of these two, as multiples of the map's size when it began and of its size now.
OF_FIRST_SIZE = 2.8
OF_PRESENT_SIZE = 1.5
Kind = Literal["map", "update", "edit", "relabel", "mapper", "search", "found"]


@dataclass(frozen=True)
class Revision:
    """A state of a map. `kind` and `text` say what made it of its `parent`, and `time` is in seconds since 1970.

    One that `is_pinned` holds people's edits that the map after it lacks.
    """

    number: int
    parent: int | None
    kind: Kind
    text: str
    time: float
    edits: tuple[Edit, ...] = ()
    is_pinned: bool = False


@dataclass(frozen=True)
class Contents:
    """The checksums of the files at the top, and that of the list of all others, which most revisions share."""

    top: dict[str, str] = field(default_factory=dict)
    listing: str = ""


class RevisionLog(BaseModel):
    """A number is never used twice. `head` is 0 in a folder with no map."""

    head: int = 0
    last_number: int = 0
    first_number: int = 0  # of the revision that began the present map
    first_bytes: int = 0
    revisions: dict[int, Revision] = {}
    contents: dict[int, Contents] = {}

    @staticmethod
    def parse(content: bytes) -> "RevisionLog":
        """The caller may change the result. Raises ValueError."""
        log = _parsed(content)
        return log.model_copy(update={"revisions": dict(log.revisions), "contents": dict(log.contents)})

    def set_pinned(self, number: int, is_pinned: bool) -> None:
        self.revisions[number] = replace(self.revisions[number], is_pinned=is_pinned)

    def add(self, revision: Revision) -> None:
        self.revisions[revision.number] = revision
        self.head = self.last_number = revision.number

    def drop(self, number: int) -> None:
        del self.revisions[number]
        self.contents.pop(number, None)

    def since_last_visit(self) -> list[Revision]:
        """The last revision that is no edit and no relabelling, and those that lead from it to the head."""
        chain = [self.revisions[self.head]]
        while chain[0].kind in ("edit", "relabel") and chain[0].parent in self.revisions:
            chain.insert(0, self.revisions[chain[0].parent])
        return chain

    def droppable(self) -> list[int]:
        """The oldest first. A later revision holds their edits, unless `undo` has taken those back."""
        chain = self.since_last_visit()
        kept = {self.revisions[self.head].parent, *(revision.number for revision in chain)}
        return [each.number for each in self.revisions.values() if each.number not in kept and not each.is_pinned]

    def room_bytes(self, map_bytes: int) -> float:
        """How much all revisions but the head may take."""
        return max(OF_FIRST_SIZE * self.first_bytes, OF_PRESENT_SIZE * map_bytes) - map_bytes


@lru_cache(1)
def _parsed(content: bytes) -> RevisionLog:
    """One command reads the same log several times: before it takes the lock, to open the map, and to write."""
    return RevisionLog.model_validate(json.loads(content))
