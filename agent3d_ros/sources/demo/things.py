"""A labelled object of the flat, and the colours that objects share."""

from dataclasses import dataclass, replace

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.sources.scans.mesh import Mesh, merge

WHITE = (0.95, 0.95, 0.94)
BLACK = (0.09, 0.09, 0.1)
STEEL = (0.68, 0.7, 0.73)
WOODS = ((0.78, 0.58, 0.38), (0.52, 0.34, 0.21), (0.68, 0.45, 0.26))
CLOTHS = ((0.24, 0.38, 0.58), (0.68, 0.25, 0.22), (0.27, 0.48, 0.38), (0.85, 0.66, 0.25), (0.5, 0.51, 0.54))


@dataclass(frozen=True, eq=False)
class DemoThing:
    """Made with its back on y = 0, facing +y, centred on x = 0. `label` is a name from the indoor set."""

    label: str
    mesh: Mesh

    @classmethod
    def of(cls, label: str, *parts: Mesh) -> "DemoThing":
        return cls(label, merge(parts))

    @property
    def bounds(self) -> Array:
        return self.mesh.bounds

    def at(self, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0) -> "DemoThing":
        return replace(self, mesh=self.mesh.moved(poses.from_euler([x, y, z], yaw=yaw)))
