"""The geometry of a map: one surface point for each voxel, in blocks that never change."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import level_tiles

VOXEL_M = 0.04
BLOCK_VOXELS = 32
BLOCK_M = BLOCK_VOXELS * VOXEL_M
FIXED = -100.0  # the odometer of what came from a stored map, which no correction moves
NO_COLOR = (126, 128, 131)  # of a voxel that only a lidar saw. It is a grey, for those who draw it.
CACHED_ROWS = 8192  # so many stay in the processor's cache between the steps of a calculation
VOXEL = np.dtype(
    [
        *((axis, "<f4") for axis in "xyz"),
        ("weight", "<f4"),  # how exactly the position is known
        ("first_s", "<f4"),
        ("last_s", "<f4"),
        ("odometer_m", "<f4"),  # the distance driven when it was last seen, which selects its submap
        ("instance", "<i4"),
        ("confidence", "<f4"),
        ("label", "<i2"),
        *((f"eye_{axis}_cm", "<i2") for axis in "xyz"),  # from the point to the camera that last saw it
        *((channel, "u1") for channel in ("red", "green", "blue")),
        ("evidence", "u1"),  # the frames that saw it, less those that saw through it
    ]
)
_VECTORS = np.dtype(  # type: ignore[call-overload]
    {
        "names": ["position", "eye_cm", "color"],
        "formats": ["3<f4", "3<i2", "3u1"],
        "offsets": [VOXEL.fields[name][1] for name in ("x", "eye_x_cm", "red")],  # type: ignore[index]
        "itemsize": VOXEL.itemsize,
    }
)
_WHOLE_ROWS = np.dtype((np.void, VOXEL.itemsize))  # NumPy moves these many times faster than rows of fields
BlockKey = tuple[int, int, int]


def vectors(rows: Array) -> Array:
    """The same memory, with the fields `position`, `eye_cm` and `color` of three numbers each."""
    return rows.view(_VECTORS)


def is_colored(colors: Array) -> Array:
    return (colors != NO_COLOR).any(axis=-1)


def joined(parts: Iterable[Array]) -> Array:
    return np.concatenate([np.zeros(0, _WHOLE_ROWS), *(part.view(_WHOLE_ROWS) for part in parts)]).view(VOXEL)


def taken(rows: Array, selection: Array | slice) -> Array:
    """A copy of some rows."""
    chosen = rows.view(_WHOLE_ROWS)[selection]
    return (chosen.copy() if isinstance(selection, slice) else chosen).view(VOXEL)


def rows_at(points: Array) -> Array:
    """Unlabelled voxels that were seen once, from straight above."""
    rows = np.zeros(len(points), VOXEL)
    vectors(rows)["position"] = points
    rows["weight"] = rows["evidence"] = 1
    rows["label"] = rows["instance"] = -1
    rows["odometer_m"] = FIXED
    rows["eye_z_cm"] = 100
    return rows


def blocks_of(points: Array) -> Array:
    """The three coordinates of each point's block."""
    return voxels.cells_of(points, VOXEL_M) // BLOCK_VOXELS


class Block:
    """The voxels in one cube. What is derived from a block is computed once, however many maps share it."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows

    @property
    def points(self) -> Array:
        return vectors(self.rows)["position"]

    @cached_property
    def instances(self) -> list[int]:
        found = np.unique(self.rows["instance"])
        return found[found >= 0].tolist()

    @cached_property
    def labelled(self) -> int:
        return int(np.count_nonzero(self.rows["label"] >= 0))

    @cached_property
    def labelling(self) -> int:
        """A number that changes with the points' places and labels, and not with their order."""
        x, y, z = (self.rows[axis].view(np.uint32) for axis in "xyz")
        return int((x ^ (y * 40503) ^ (z * 69069)).astype(np.int64) @ (self.rows["label"] + 2))

    @cached_property
    def level_tiles(self) -> Array:
        """Of the surfaces that face up."""
        return level_tiles(self.points[self.rows["eye_z_cm"] > 0])


class VoxelMap:
    """A change gives a new map that shares the untouched blocks, so other threads can go on reading the old one.

    `rows`, and all else that has an entry for each point, copies the whole map on first use. Take a part first.
    """

    def __init__(self, blocks: Mapping[BlockKey, Block] | None = None, size: int | None = None) -> None:
        self.blocks = blocks or {}
        self._size = sum(len(block.rows) for block in self.blocks.values()) if size is None else size

    @classmethod
    def of(cls, rows: Array) -> "VoxelMap":
        if not len(rows):
            return cls()
        points = vectors(rows)["position"]
        parts = np.array_split(points, 1 + len(rows) // CACHED_ROWS)
        keys = np.concatenate([voxels.pack(blocks_of(part)) for part in parts])
        order = np.argsort(keys, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
        coordinates = blocks_of(points[[group[0] for group in groups]]).tolist()
        return cls({tuple(key): Block(taken(rows, group)) for key, group in zip(coordinates, groups, strict=True)})

    def __len__(self) -> int:
        return self._size

    def with_blocks(self, changes: Mapping[BlockKey, Array]) -> "VoxelMap":
        """A block with no rows is removed."""
        blocks = dict(self.blocks)
        size = self._size
        for key, rows in changes.items():
            if replaced := blocks.pop(key, None):
                size -= len(replaced.rows)
            if len(rows):
                blocks[key] = Block(rows)
                size += len(rows)
        return VoxelMap(blocks, size)

    def changes_since(self, earlier: "VoxelMap") -> dict[BlockKey, Array]:
        """What `earlier.with_blocks` needs to give this map."""
        removed = dict.fromkeys(earlier.blocks.keys() - self.blocks.keys(), np.zeros(0, VOXEL))
        return removed | {key: block.rows for key, block in self.blocks.items() if earlier.blocks.get(key) is not block}

    def part(self, keys: Iterable[BlockKey]) -> "VoxelMap":
        return VoxelMap({key: self.blocks[key] for key in keys if key in self.blocks})

    def around(self, low: Array, high: Array) -> "VoxelMap":
        """The blocks that reach into a box."""
        first, last = blocks_of(np.array([low, high]))
        if np.prod(last - first + 1, dtype=float) < len(self.blocks):
            keys = np.indices(last - first + 1).reshape(3, -1).T + first
        else:
            keys = np.reshape(list(self.blocks), (-1, 3))
            keys = keys[((keys >= first) & (keys <= last)).all(axis=1)]
        return self.part(map(tuple, keys.tolist()))

    def unsorted_rows(self) -> Array:
        return joined(block.rows for block in self.blocks.values())

    @cached_property
    def rows(self) -> Array:
        """Sorted by voxel: by x, then y, then z."""
        keys = [np.zeros(0, np.int64), *(voxels.keys_of(block.points, VOXEL_M) for block in self.blocks.values())]
        return taken(self.unsorted_rows(), np.argsort(np.concatenate(keys), kind="stable"))

    @cached_property
    def points(self) -> Array:
        return np.ascontiguousarray(vectors(self.rows)["position"])

    @property
    def colors(self) -> Array:
        return vectors(self.rows)["color"]

    @cached_property
    def keys(self) -> Array:
        return voxels.keys_of(self.points, VOXEL_M)

    def index_at(self, points: Array) -> Array:
        """The row of the voxel that each point lies in, or -1."""
        return voxels.find(self.keys, voxels.keys_of(points, VOXEL_M))

    def values_at(self, points: Array, field: str) -> Array:
        """A field of the voxel that each point lies in, or -1."""
        if not len(points):
            return np.zeros(0, int)
        near = self.around(points.min(axis=0), points.max(axis=0))
        return np.append(near.rows[field], -1)[near.index_at(points)]

    def thinned(self, at_most: int) -> tuple[Array, float]:
        """Evenly spread rows, and their spacing in metres."""
        size_m = VOXEL_M * max(1.0, len(self) / at_most) ** 0.5
        rows = joined(taken(block.rows, voxels.thin(block.points, size_m)) for block in self.blocks.values())
        kept, size_m = voxels.thin_to(vectors(rows)["position"], size_m, at_most)
        return taken(rows, kept), size_m
