"""A made-up map of a kitchen and a study, built from boxes in milliseconds. It has no views or photos."""

from functools import cache

import numpy as np

from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED, UNKNOWN, Occupancy
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap, joined, rows_at, vectors
from agent3d_ros.scene.objects import shaped
from agent3d_ros.scene.placement import Placement
from agent3d_ros.scene.rooms.layout import Doorway, Layout, Room
from agent3d_ros.scene.semantic_map import Provenance, SemanticMap
from support.truth import INDOOR, embedding_of

RED, BLUE, GRAY = (200, 30, 30), (30, 70, 200), (120, 120, 120)
# Each thing is its label, its ranges of x, y and z, and its colour. Its id is its index.
FURNITURE = (
    ("table", (1.4, 2.6), (1.6, 2.4), (0, 0.76), GRAY),
    ("chair", (0.8, 1.2), (1.8, 2.2), (0, 0.88), RED),
    ("chair", (1.8, 2.2), (2.6, 3.0), (0, 0.88), BLUE),
    ("cup", (1.92, 2.04), (1.92, 2.04), (0.8, 0.92), RED),
    ("refrigerator", (0.08, 0.68), (0.08, 0.68), (0, 1.8), GRAY),
    ("clock", (1.8, 2.2), (3.92, 3.96), (1.6, 2.0), GRAY),
    ("desk", (6.4, 7.0), (1.4, 2.6), (0, 0.76), GRAY),
    ("chair", (5.8, 6.2), (1.8, 2.2), (0, 1.08), BLUE),
    ("printer", (6.52, 6.88), (1.6, 2.0), (0.8, 1.04), GRAY),
)
_WALLS = [((0, 7.1), (y, y)) for y in (0, 4)] + [((x, x), (0, 4)) for x in (0, 7.1)]
_WALLS += [((4.05, 4.05), y) for y in ((0, 1.5), (2.4, 4))]


def _room(number, label, left, right):
    outline = ((left, 0), (right, 0), (right, 4), (left, 4))
    return Room(number, label, None, 0, outline, 4 * (right - left), (1 - number,), ((left + right) / 2, 2), 1.0, 0.0)


LAYOUT = Layout(
    (_room(0, "kitchen", 0, 4), _room(1, "study", 4.1, 7.1)), (Doorway((0, 1), 0, ((4.05, 1.5), (4.05, 2.4))),), 2
)


def surface_of(*ranges):
    """Points on the faces of a box, a voxel apart."""
    axes = [np.linspace(low, high, 1 + round((high - low) / VOXEL_M)) for low, high in ranges]
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    return points[((points == points.min(axis=0)) | (points == points.max(axis=0))).any(axis=1)]


def _voxels(label, points, color=GRAY, instance=-1):
    rows = rows_at(points)
    rows["label"] = INDOOR.index_of(label)
    rows["instance"] = instance
    vectors(rows)["color"] = color
    return rows


def _occupancy(obstacles):
    grid = Occupancy(np.full((100, 162), UNKNOWN, np.int8), np.array([-0.5, -0.5]), 0.0)
    grid.cells[10:90, 10:152] = FREE
    for (left, right), (bottom, top) in obstacles:
        rows, columns = grid.index(np.array([(left, bottom), (right, top)]))
        grid.cells[rows[0] : rows[1] + 1, columns[0] : columns[1] + 1] = OCCUPIED
    return grid


@cache
def made_up_map(things=FURNITURE):
    points = [surface_of(*ranges) for _, *ranges, _ in things]
    objects = [shaped(i, label, 0.9, (), points[i], VOXEL_M) for i, (label, *_) in enumerate(things)]
    voxels = [_voxels(label, points[i], color, i) for i, (label, *_, color) in enumerate(things)]
    voxels += [_voxels("wall", surface_of(*wall, (0, 2.4))) for wall in _WALLS]
    return SemanticMap(
        VoxelMap.of(joined(voxels)),
        INDOOR,
        Placement().placed(objects, INDOOR, lambda thing: points[thing.id]),
        {thing.id: embedding_of(thing.label) for thing in objects},
        [],
        [_occupancy(_WALLS + [(x, y) for _, x, y, z, _ in things if z[0] == 0])],
        next_id=len(things),
        provenance=Provenance(models={"embeddings": "made up"}),
    ).with_layout(LAYOUT)
