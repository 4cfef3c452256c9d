"""Cutting a large map into parts that are labelled one at a time, so that the cost follows what has changed."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import storey_of
from agent3d_ros.core.geometry.voxel_map import BlockKey, VoxelMap, blocks_of, taken

MAX_POINTS = 260_000  # a flat of five rooms
Column = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Chunk:
    """`part` reaches a block beyond the `core` columns, so that an object on their border is seen whole."""

    part: VoxelMap
    core: frozenset[Column]
    storey: int

    def in_core(self) -> Array:
        columns = blocks_of(self.part.points)[:, :2] @ (1 << 24, 1)
        return np.isin(columns, np.array(list(self.core)) @ (1 << 24, 1))


def chunks_of(geometry: VoxelMap, stale: Collection[BlockKey], floors_z: Sequence[float]) -> Iterator[Chunk]:
    """Chunks whose cores hold the stale blocks. A small map is always taken whole."""
    if not stale:
        return
    wanted = geometry.blocks if len(geometry) <= MAX_POINTS else stale
    for storey in range(len(floors_z)):
        columns: dict[Column, list[BlockKey]] = {}
        for key, block in geometry.blocks.items():
            if len(floors_z) == 1 or storey in storey_of(block.rows["z"], floors_z):
                columns.setdefault(key[:2], []).append(key)
        own = sorted(column for column, keys in columns.items() if any(key in wanted for key in keys))
        for core, part in _split(geometry, columns, own):
            if len(floors_z) > 1:
                rows = part.unsorted_rows()
                part = VoxelMap.of(taken(rows, storey_of(rows["z"], floors_z) == storey))
            yield Chunk(part, frozenset(core), storey)


def _split(
    geometry: VoxelMap, columns: dict[Column, list[BlockKey]], core: list[Column]
) -> Iterator[tuple[list[Column], VoxelMap]]:
    around = {(x + dx, y + dy) for x, y in core for dx, dy in product((-1, 0, 1), repeat=2)}
    part = geometry.part(key for column in sorted(around) for key in columns.get(column, ()))
    if len(part) > MAX_POINTS and len(core) > 1:
        axis = int(np.ptp(core, axis=0).argmax())
        middle = (min(column[axis] for column in core) + max(column[axis] for column in core)) / 2
        yield from _split(geometry, columns, [column for column in core if column[axis] <= middle])
        yield from _split(geometry, columns, [column for column in core if column[axis] > middle])
    elif core:
        yield core, part
