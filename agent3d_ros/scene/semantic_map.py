"""The map at one moment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.floors import storey_of
from agent3d_ros.core.occupancy import Occupancy
from agent3d_ros.core.trajectory import WAYPOINT
from agent3d_ros.core.voxel_map import VoxelMap, vectors
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.objects import MapObject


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


@dataclass(frozen=True, eq=False)
class SemanticMap:
    """Public: `objects`, `labels`, `points`, `colors`, `point_labels`, `point_instances` and `map_from_source`.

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

    def with_more_labels(self, label_set: LabelSet) -> "SemanticMap":
        """`label_set` starts with the map's own labels. The map's views say nothing for the further ones."""
        if label_set.names == self.labels:
            return self
        observations = [each.with_label_count(len(label_set.labels)) for each in self.observations]
        return replace(self, label_set=label_set, observations=observations)

    def storey_at(self, z: float) -> int:
        return int(storey_of(z, self.floors_z))

    def points_of(self, thing: MapObject) -> Array:
        reach_m = np.divide(thing.size, 2) + 0.5  # its box leaves stray points out
        rows = self.geometry.around(thing.center - reach_m, thing.center + reach_m).unsorted_rows()
        points = vectors(rows)["position"][rows["instance"] == thing.id]
        return points[np.lexsort(points.T)]
