"""An object of the map, as users see it."""

from dataclasses import dataclass, field, replace

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import Box
from agent3d_ros.scene.boxes import OrientedBox, body_of, rounded
from agent3d_ros.scene.codes import Code

MIN_VOXELS = 8
UNNAMED = "unnamed"  # the label of what is plainly a thing, but has no sure name


@dataclass(frozen=True)
class Crop:
    """`box` is left, top, right and bottom, as shares of that view's picture."""

    view: int
    box: Box


@dataclass(frozen=True)
class ObjectNaming:
    """What an object is called. Unless it `is_named`, `label` is only a guess. MapObject explains the rest."""

    label: str
    confidence: float
    is_named: bool
    chances: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True)
class MapObject:
    """`center` and `size` are the box along the map's axes. `box` is turned to fit, and `footprint` is its outline.

    `views` index the map's views, best first. Sightings are in seconds from a recording's first frame.
    `confidence` is the chance that there is such a thing in that box. An UNNAMED one has a `guess` at its label.
    `name` was given by a person, and `corrected` says that a person gave the label or shape.
    `room`, `on` and `inside` are ids.
    `description` is a VLM's few words on how it looks. `codes` are those that were read on it.
    `chances` has the models' chance for its likeliest label, and then for each other one that it may well have.
    `untaught` is what the models alone call it, if it has its label from looking like a person's example.
    """

    id: int
    label: str
    center: tuple[float, float, float]
    size: tuple[float, float, float]
    confidence: float
    views: tuple[int, ...]
    footprint: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    first_seen_s: float | None = None
    last_seen_s: float | None = None
    storey: int = 0
    box: OrientedBox | None = field(default=None, repr=False)
    crops: tuple[Crop, ...] = field(default=(), repr=False)
    guess: str | None = None
    name: str | None = None
    corrected: bool = False
    room: int | None = None
    on: int | None = None
    inside: int | None = None
    description: str | None = None
    codes: tuple[Code, ...] = field(default=(), kw_only=True)
    chances: tuple[tuple[str, float], ...] = field(default=(), repr=False)
    untaught: ObjectNaming | None = field(default=None, repr=False)

    @property
    def title(self) -> str:
        return self.name or self.label

    @property
    def is_named(self) -> bool:
        return self.guess is None

    @property
    def is_confirmed(self) -> bool:
        """Whether a person has given its label, or has said that the label is right."""
        return self.corrected and self.is_named and self.confidence == 1

    @property
    def is_taught(self) -> bool:
        return self.untaught is not None

    @property
    def naming(self) -> ObjectNaming:
        return ObjectNaming(self.likeliest_label, self.confidence, self.is_named, self.chances)

    def named_so(self, naming: ObjectNaming, untaught: ObjectNaming | None = None) -> "MapObject":
        label, guess = (naming.label, None) if naming.is_named else (UNNAMED, naming.label)
        chances = () if self.corrected else naming.chances  # they are of the shape that the models found
        return replace(self, label=label, guess=guess, confidence=naming.confidence, chances=chances, untaught=untaught)

    @property
    def has_title(self) -> bool:
        """Whether words can point at it, by a sure label or by a person's name for it."""
        return self.is_named or bool(self.name)

    @property
    def likeliest_label(self) -> str:
        """Always one of the map's labels."""
        return self.guess or self.label

    @property
    def own_size(self) -> tuple[float, float, float]:
        """Length, width and height along its own axes."""
        return self.box.size if self.box else self.size

    @property
    def bottom_z(self) -> float:
        return self.center[2] - self.size[2] / 2

    @property
    def top_z(self) -> float:
        return self.center[2] + self.size[2] / 2

    @property
    def corners(self) -> Array:
        """The eight corners of its oriented box."""
        return np.array([(x, y, z) for x, y in self.footprint for z in (self.bottom_z, self.top_z)])


def shaped(
    number: int,
    label: str,
    confidence: float,
    views: tuple[int, ...],
    points: Array,
    spacing_m: float,
    floor_z: float | None = None,
) -> MapObject:
    """An object whose boxes hold its points, except for outliers, and reach down to `floor_z`."""
    core = body_of(points, spacing_m, floor_z)
    low, high = core.min(axis=0), core.max(axis=0)
    center = rounded((low + high) / 2)
    size = rounded(np.maximum(high - low, spacing_m))
    box = OrientedBox.around(core, spacing_m)
    return MapObject(number, label, center, size, round(confidence, 3), views, box.footprint, box=box)
