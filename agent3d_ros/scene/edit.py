"""A person's correction of a map, before it is made."""

import base64
import zlib
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.scene.boxes import Triple
from agent3d_ros.scene.history import Sighting

# These need no place in a photo or on the plan, so words alone can give them.
SpokenAction = Literal["name", "label", "confirm", "merge", "remove", "name-room", "join-rooms"]
PlaceAction = Literal["place", "zone", "remove-place", "remove-zone"]
Action = Literal[SpokenAction, "add", "split", "split-room", PlaceAction]
PLACE_ACTIONS = get_args(PlaceAction)
ROOM_ACTIONS = ("name-room", "split-room", "join-rooms")
CLICK_ACTIONS = ("add", "split")
TEACHING_ACTIONS = ("label", "confirm", "add", "split", "merge", "remove")  # these give or withdraw an example


@dataclass(frozen=True)
class Cutout:
    """What a click stands for. With it, an edit can be made again with no model and no photo.

    The texts are arrays, as `to_text` writes them. `corners` are those of a small thing's box, and else empty.
    """

    id: int
    voxel_steps: str
    corners: tuple[Triple, ...]
    floor_z: float
    embedding: str
    descriptor: str
    sightings: tuple[Sighting, ...]

    @property
    def keys(self) -> Array:
        """Of its voxels, sorted."""
        return np.cumsum(from_text(self.voxel_steps, "<i8"))


@dataclass(frozen=True)
class Edit:
    """`target` is an object's id, or a room's. An empty `text` clears a name. `other` is merged or joined in.

    For add and split, `points` is a point or a box in the photo `view`, in shares of its width and height. With no
    view, it is a place in the map's frame. `choice` picks another of the click's masks than the first.
    For split-room, `points` has x and y of a line's two ends.

    A place or a zone goes by its name in `text`. A place's `points` are x, y and yaw, and a zone's are x and y of each
    corner in turn. With no `storey`, it lies on the map's own. `floor_z` is filled in from that.
    """

    action: Action
    target: int = -1
    text: str = ""
    other: int | None = None
    view: int | None = None
    points: tuple[float, ...] = ()
    choice: int = 0
    cutout: Cutout | None = field(default=None, repr=False)
    keep_out: bool = False
    storey: int | None = None
    floor_z: float = field(default=0.0, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", tuple(map(float, np.ravel(self.points))))  # NumPy's cannot be logged

    @property
    def words(self) -> str:
        """As on the command line."""
        place = ",".join(f"{number:g}" for number in self.points)
        if self.action in PLACE_ACTIONS:
            corners = [f"{x:g},{y:g}" for x, y in zip(self.points[::2], self.points[1::2], strict=False)]
            words = [self.action, repr(self.text), *(corners if self.action == "zone" else [place])]
            words += ["--keep-out" if self.keep_out else "", f"--storey {self.storey}" if self.storey else ""]
            return " ".join(filter(None, words))
        if self.action in CLICK_ACTIONS:
            words = [self.action, "" if self.action == "add" else str(self.target), self.text and repr(self.text)]
            words += [f"--at {place}", "" if self.view is None else f"--view {self.view}"]
            return " ".join(filter(None, [*words, f"--choice {self.choice}" if self.choice else ""]))
        values = dict.fromkeys(("merge", "join-rooms"), str(self.other)) | {"split-room": f"--at {place}"}
        value = (values | {"remove": "", "confirm": ""}).get(self.action, repr(self.text))
        return f"{self.action} {self.target} {value}".strip()


def to_text(array: Array, dtype: str) -> str:
    return base64.b64encode(zlib.compress(array.astype(dtype).tobytes())).decode()


def from_text(text: str, dtype: str) -> Array:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype)
