"""The map at one moment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.core.geometry.trajectory import WAYPOINT
from agent3d_ros.core.geometry.voxel_map import VoxelMap, taken, vectors
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.examples import Example
from agent3d_ros.scene.history import Appearance, Change, History, Sighting
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.rooms.layout import Doorway, Layout, NamedPlace, Room, Zone


@dataclass(frozen=True, eq=False)
class Provenance:
    """How a map was made."""

    source: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    models: dict[str, str] = field(default_factory=dict)
    timings: dict[str, float] = field(default_factory=dict)
    tokens: dict[str, Any] = field(default_factory=dict)
    frames: dict[str, Any] = field(default_factory=lambda: {"used": 0, "dropped": {}})
    warnings: list[str] = field(default_factory=list)
    start_s: float | None = None  # the stamp that a recording's times count from
    poses: str = "given"  # or corrected, once a loop closure has moved them
    visits: list[dict[str, Any]] = field(default_factory=list)
    has_photos: bool = True  # once this is false, no later visit stores any


@dataclass(frozen=True, eq=False)
class SemanticMap:
    """docs/python.md lists what is public.

    `storeys` has a grid for each floor, lowest first. `storey` is where the camera last was, or a scan's main one.
    """

    geometry: VoxelMap
    label_set: LabelSet
    objects: list[MapObject]
    embeddings: Mapping[int, Array]  # by object id
    observations: Sequence[Observation]
    storeys: Sequence[Occupancy]
    storey: int = 0
    next_id: int = 0
    trajectory: Array = field(default_factory=lambda: np.zeros(0, WAYPOINT))
    map_from_source: Array = field(default_factory=lambda: np.eye(4))
    provenance: Provenance = field(default_factory=Provenance)
    grid_pictures: Sequence[bytes] = ()  # JPEG
    transcript: Sequence[dict[str, Any]] = ()
    layout: Layout = field(default_factory=Layout)
    history: History = field(default_factory=History)
    change_pictures: Mapping[str, bytes] = field(default_factory=dict)  # JPEG, by file name
    descriptors: Mapping[int, Array] = field(default_factory=dict)  # by object id, for those that have one
    revision: int = 0  # in the folder that it came from
    examples: tuple[Example, ...] = ()  # from photos, and of confirmed objects that have gone

    @property
    def rooms(self) -> list[Room]:
        return list(self.layout.rooms)

    @property
    def doorways(self) -> list[Doorway]:
        return list(self.layout.doorways)

    @property
    def places(self) -> list[NamedPlace]:
        return list(self.layout.places)

    @property
    def zones(self) -> list[Zone]:
        return list(self.layout.zones)

    @property
    def changes(self) -> list[Change]:
        carried = set(self.history.carried)
        return [change for change in self.history.changes if (change.visit, change.object) not in carried]

    def first_seen_in(self, visit: int) -> list[MapObject]:
        """What a later visit added with no change, since no earlier one had a good look at its place."""
        return [thing for thing in self.objects if self.history.first_seen.get(thing.id) == visit]

    def carried_in(self, visit: int) -> list[Change]:
        """The visit's changes that are only part of a larger one, and are not among `changes`."""
        carried = set(self.history.carried)
        return [each for each in self.history.changes if each.visit == visit and (visit, each.object) in carried]

    def sightings(self, object_id: int) -> list[Sighting]:
        return list(self.history.sightings.get(object_id, ()))

    @property
    def model_labels(self) -> LabelSet:
        """The labels that the views were labelled with: all but those that people or a VLM added."""
        return LabelSet(self.label_set.labels[: len(self.label_set.labels) - len(self.history.added_labels)])

    @property
    def is_labelled(self) -> bool:
        return any(observation.region_count for observation in self.observations)

    @property
    def has_edits(self) -> bool:
        things: list[MapObject | Appearance] = [*self.objects, *self.history.gone.values()]
        named_rooms = any(room.name for room in self.layout.known_rooms)
        named_things = any(thing.name or thing.corrected for thing in things)
        drawn = self.layout.drawn or self.layout.places or self.layout.zones
        return bool(named_things or named_rooms or drawn or self.history.removed or self.history.merged)

    def without_photos(self) -> "SemanticMap":
        changes = [replace(change, pictures=(None, None)) for change in self.history.changes]
        return replace(
            self,
            observations=[replace(each, view=each.view.without_photo()) for each in self.observations],
            provenance=replace(self.provenance, has_photos=False),
            history=replace(self.history, changes=changes),
            grid_pictures=(),
            change_pictures={},
            transcript=[{name: said for name, said in each.items() if name != "sent"} for each in self.transcript],
        )

    def with_layout(self, layout: Layout) -> "SemanticMap":
        return replace(self, layout=layout, objects=layout.placed_in_rooms(self.objects))

    @property
    def labels(self) -> list[str]:
        return self.label_set.names

    @property
    def points(self) -> Array:
        return self.geometry.points

    @cached_property
    def colors(self) -> Array:
        return np.ascontiguousarray(self.geometry.colors)

    @cached_property
    def point_labels(self) -> Array:
        """Indices into `labels`, or -1."""
        return self.geometry.rows["label"].astype(np.int32)

    @cached_property
    def point_instances(self) -> Array:
        """The `id` of each point's object, or -1."""
        return np.ascontiguousarray(self.geometry.rows["instance"])

    @property
    def occupancy(self) -> Occupancy:
        return self.storeys[self.storey]

    @property
    def floors_z(self) -> list[float]:
        return [grid.floor_z for grid in self.storeys]

    @property
    def unlabelled_share(self) -> float:
        labelled = sum(block.labelled for block in self.geometry.blocks.values())
        return 1 - labelled / max(len(self.geometry), 1)

    def with_model_labels(self, new: LabelSet, observations: Sequence[Observation]) -> "SemanticMap":
        """Labels are matched by name. One that `new` lacks is added if it is in use, and else leaves its points."""
        used = {thing.likeliest_label for thing in self.objects} | {each.label for each in self.examples}
        used |= {thing.untaught.label for thing in self.objects if thing.untaught}
        used -= set(new.names)
        added = [label for label in self.label_set.labels if label.name in used]
        label_set = LabelSet((*new.labels, *added))
        indices = {name: i for i, name in enumerate(label_set.names)}
        renumbered = np.array([*(indices.get(name, -1) for name in self.labels), -1])
        changes = {}
        for key, block in self.geometry.blocks.items():
            if (renumbered[block.rows["label"]] != block.rows["label"]).any():
                changes[key] = taken(block.rows, slice(None))
                changes[key]["label"] = renumbered[block.rows["label"]]
        history = replace(self.history, added_labels=[label.name for label in added])
        geometry = self.geometry.with_blocks(changes)
        return replace(self, geometry=geometry, label_set=label_set, observations=observations, history=history)

    def with_more_labels(self, label_set: LabelSet) -> "SemanticMap":
        """`label_set` must start with the `model_labels`. The map's views give the further labels no probability."""
        if label_set.names == self.model_labels.names:
            return self
        count = len(label_set.labels)
        return self.with_model_labels(label_set, [each.with_label_count(count) for each in self.observations])

    def storey_at(self, z: float) -> int:
        return int(storey_of(z, self.floors_z))

    def voxels_of(self, thing: MapObject) -> Array:
        reach_m = np.divide(thing.size, 2) + 0.5  # its box leaves outliers out
        rows = self.geometry.around(thing.center - reach_m, thing.center + reach_m).unsorted_rows()
        return taken(rows, rows["instance"] == thing.id)

    def points_of(self, thing: MapObject) -> Array:
        points = vectors(self.voxels_of(thing))["position"]
        return points[np.lexsort(points.T)]
