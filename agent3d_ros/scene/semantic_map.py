"""The finished map."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.voxel_map import VoxelMap
from agent3d_ros.mapping.label_fusion import Semantics
from agent3d_ros.mapping.occupancy import Occupancy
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


@dataclass(frozen=True, eq=False)
class SemanticMap:
    """Public: `objects`, `labels`, `points`, `colors`, `point_labels`, `point_instances` and `map_from_source`."""

    geometry: VoxelMap
    semantics: Semantics
    label_set: LabelSet
    observations: Sequence[Observation]
    occupancy: Occupancy
    map_from_source: Array = field(default_factory=lambda: np.eye(4))
    provenance: Provenance = field(default_factory=Provenance)
    grid_picture: Array | None = None
    transcript: Sequence[dict[str, Any]] = ()
    trajectory: Array = field(default_factory=lambda: np.zeros((0, 5)))  # rows of time, x, y, z and yaw

    @cached_property
    def objects(self) -> list[MapObject]:
        return self.semantics.objects(self.geometry, self.label_set, timed=self.provenance.start_s is not None)

    @property
    def labels(self) -> list[str]:
        return self.label_set.names

    @property
    def points(self) -> Array:
        return self.geometry.points

    @property
    def colors(self) -> Array:
        return self.geometry.colors

    @property
    def point_labels(self) -> Array:
        """Indices into `labels`, or -1."""
        return self.semantics.label

    @property
    def point_instances(self) -> Array:
        """The `id` of each point's object, or -1."""
        return self.semantics.instance
