"""What a search needs of the map that it drives on."""

from typing import Protocol

from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.mapping.geometry.integration import MappedFrame
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.semantic_map import SemanticMap


class SearchMap(Protocol):
    """A Mapper, which explains the methods, or the map of a mapper in another process."""

    labels: LabelSet

    @property
    def revision(self) -> int: ...

    @property
    def geometry(self) -> VoxelMap: ...

    @property
    def frames_used(self) -> int: ...

    def integrate(self, frame: Frame) -> MappedFrame: ...

    def observe(self, view: View) -> Observation: ...

    def fuse_labels(self) -> None: ...

    def find_rooms(self, kind_embeddings: Array | None = None) -> None: ...

    def floors(self) -> list[Floor]: ...

    def ground(self, vouched: Array) -> tuple[Floor, Occupancy]: ...

    def snapshot(self) -> SemanticMap: ...
