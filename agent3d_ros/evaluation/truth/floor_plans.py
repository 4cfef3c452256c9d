"""The floor plans of Bormann et al. (2016), and the buildings that are raised from them."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.sources.scans.mesh import Mesh

PIXEL_M = 0.05
WALL_M = 2.5
FURNITURE_M = 0.75
WHITE = 250
RIM_PX = 3  # walls are raised this thick around the free space. All beyond them is outside the building.


@dataclass(frozen=True, eq=False)
class TruePlan:
    """Rows run along +y. `rooms` numbers the true rooms from 1."""

    name: str
    is_floor: Array
    is_furniture: Array
    rooms: Array

    def raised(self) -> Mesh:
        is_built = cv2.dilate(self.is_floor.astype(np.uint8), np.ones((2 * RIM_PX + 1,) * 2, np.uint8)) > 0
        heights_m = np.select([self.is_furniture, self.is_floor, is_built], [FURNITURE_M, 0, WALL_M], np.nan)
        quads = np.concatenate([_tops(heights_m), _sides(heights_m), _sides(heights_m.T)[..., [1, 0, 2]]])
        triangles = 4 * np.arange(len(quads))[:, None] + (0, 1, 2, 0, 2, 3)
        return Mesh.of(quads.reshape(-1, 3) * (PIXEL_M, PIXEL_M, 1), triangles, (0.8, 0.8, 0.8))


def read_floor_plans(path: Path) -> list[TruePlan]:
    """A folder of them, or any one of a plan's three pictures."""
    folder, pattern = (path, "*") if path.is_dir() else (path.parent, path.name.split(".")[0])
    names = sorted(file.name.removesuffix(".rooms.png") for file in folder.glob(f"{pattern}.rooms.png"))
    if not names:
        raise InputError(f"{path} has no floor plan. Each needs NAME.walls.png, NAME.furnished.png and NAME.rooms.png.")
    return [_read(folder, name) for name in names]


def _read(folder: Path, name: str) -> TruePlan:
    masks: list[Array] = []
    for file in (folder / f"{name}.{kind}.png" for kind in ("walls", "furnished", "rooms")):
        grey = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE) if file.is_file() else None
        if grey is None or (masks and grey.shape != masks[0].shape):
            raise InputError(
                f"{file} is missing, or is no picture of the same size as {name}.walls.png. Copy it again."
            )
        masks.append(grey[::-1] > WHITE)
    is_floor, is_clear, in_room = masks
    rooms = cv2.connectedComponents(in_room.astype(np.uint8), connectivity=4)[1]
    return TruePlan(name, is_floor, is_floor & ~is_clear, rooms)


def _runs(values: Array) -> tuple[Array, Array, Array]:
    """The row, first column and end of each stretch of equal values that are not NaN."""
    padded = np.pad(values, ((0, 0), (1, 1)), constant_values=np.nan)
    differs = padded[:, 1:] != padded[:, :-1]
    is_number = np.isfinite(values)
    row, first = np.nonzero(differs[:, :-1] & is_number)
    return row, first, np.nonzero(differs[:, 1:] & is_number)[1] + 1


def _tops(heights_m: Array) -> Array:
    """A level quad for each run."""
    y, left, right = _runs(heights_m)
    z = heights_m[y, left]
    return np.transpose([(left, y, z), (right, y, z), (right, y + 1, z), (left, y + 1, z)], (2, 0, 1))


def _sides(heights_m: Array) -> Array:
    """An upright quad for each step between one row and the next."""
    low, high = np.minimum(heights_m[:-1], heights_m[1:]), np.maximum(heights_m[:-1], heights_m[1:])
    y, left, right = _runs(np.where(low < high, low + high, np.nan))
    low, high = low[y, left], high[y, left]
    y = y + 1
    return np.transpose([(left, y, low), (right, y, low), (right, y, high), (left, y, high)], (2, 0, 1))
