"""The map of a running mapper, as a search's own. So both have the same objects, with the same ids."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.floors import Floor
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.mapping.geometry.integration import MappedFrame
from agent3d_ros.mapping.geometry.storeys import find_floors, ground_under
from agent3d_ros.navigation.recognition.sight import Models
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.rooms.layout_finder import find_layout
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import FusionSettings
from agent3d_ros.tracking.registration.depth_noise import noise_of


@dataclass(frozen=True)
class RunningMapper:
    """`fetch` gives its map, with the newest labels if asked. `await_frame` waits until that holds a stamp.

    `close_round` has it name all that its camera has shown, and then close its round.
    """

    models: Models
    fetch: Callable[[bool], SemanticMap]
    await_frame: Callable[[float], None]
    close_round: Callable[[], None]


class RunningMap:
    """A SearchMap. The mapper gets the camera's frames itself, so a frame here only says how new the map must be."""

    def __init__(self, mapper: RunningMapper, start: SemanticMap, settings: FusionSettings) -> None:
        self.labels = start.model_labels
        self.revision = 0
        self.frames_used = 0
        self._mapper = mapper
        self._map = start
        self._settings = settings
        self._awaited_s: float | None = None

    @property
    def geometry(self) -> VoxelMap:
        """As it was after the last look. A pose that has jumped since is judged by it."""
        return self._map.geometry

    def integrate(self, frame: Frame) -> MappedFrame:
        self._awaited_s = frame.stamp_s
        self.frames_used += 1
        self.revision += 1
        nobody = np.zeros((1, 1), bool)
        return MappedFrame(frame, noise_of(frame.depth_m), self._settings.max_depth_m, nobody)

    def observe(self, view: View) -> Observation:
        self.revision += 1
        return self._mapper.models.observe(view)

    def fuse_labels(self) -> None:
        self._map = self._mapper.fetch(True)

    def close_round(self) -> None:
        self._mapper.close_round()
        self._map = self._mapper.fetch(True)
        self.revision += 1

    def find_rooms(self, kind_embeddings: Array | None = None) -> None:
        """The mapper's own follow its map only slowly."""
        self._map = self._map.with_layout(find_layout(self._map, kind_embeddings))

    def floors(self) -> list[Floor]:
        return find_floors(self.geometry, self._map.trajectory, self._map.floors_z)

    def ground(self, vouched: Array) -> tuple[Floor, Occupancy]:
        """Whoever walks by is left to the safety gate."""
        if self._awaited_s is not None:
            self._mapper.await_frame(self._awaited_s)
            self._map = self._mapper.fetch(False)
            self._awaited_s = None
        nobody = np.zeros((0, 3))
        return ground_under(self.geometry, self._map.trajectory, self._map.floors_z, nobody, vouched, self._settings)

    def snapshot(self) -> SemanticMap:
        return self._map
