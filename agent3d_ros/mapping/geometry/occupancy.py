"""Where a ground robot can stand: only where floor was seen or driven on."""

from collections.abc import Sequence

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import Floor, level_tiles
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED, RESOLUTION_M, UNKNOWN, Occupancy
from agent3d_ros.core.geometry.voxel_map import BLOCK_M, VoxelMap, rows_at
from agent3d_ros.core.process.compiled import kernel
from agent3d_ros.settings import FloorSettings
from agent3d_ros.sources.scans.mesh import Mesh

_FLOOR, _OBSTACLE, _DROP = 1, 2, 4
MARGIN_M = 2.0
TRAIL_GAP_M = 1.0  # a base that was not seen for longer than this may not have gone straight
# The widest hole and its largest area, in units of `floor_hole_m`. A scan lacks the floor on which its scanner
# stood, and would show any stairs. By default, its area is still less than any stairwell's.
CAMERA_HOLE = (1.0, 1.5)
SCAN_HOLE = (2.5, 6.0)
STRAY_DROP_CELLS = 3  # the rim of a hole in a scan curls down here and there
# A noisy camera scatters far points over the floor. Where that is well measured, they must add up to be an obstacle.
SPECK_WEIGHT = 0.3  # of a single measurement that errs by 2.3 cm. An exact one weighs 1.
SURE_FLOOR_WEIGHT = 1.0
LIFT_PER_M2 = 0.02  # a blotch of noise lifts the floor by this times the square of its range. Lower points count less.
BLOTCH_CELLS = 11  # far noise lifts patches of a lower floor to our level. In a square this wide, most points stay low.
LEAST_FLOOR_RIM = 0.6  # of a hole's rim. With less, it is the shadow of furniture.


def build_occupancy(
    geometry: VoxelMap, floor: Floor, trail: Array, starts: Array, people: Array, settings: FloorSettings, is_scan: bool
) -> Occupancy:
    """The base has driven along `trail`, runs began at `starts`, and `people` are the points of who is walking by."""
    shape = settings.shape
    low_z, high_z = floor.z - 1, floor.z + 1 + shape.height_m
    own = [key for key in geometry.blocks if low_z - BLOCK_M < key[2] * BLOCK_M < high_z]
    corners = np.reshape(own, (-1, 3)) * BLOCK_M
    grid = _blank(np.vstack([corners, corners + BLOCK_M, trail, starts]), floor.z)
    parts = [block.rows for key, block in geometry.blocks.items() if key[2] * BLOCK_M < high_z]
    marks = _marks([*parts, rows_at(people)], grid, floor, settings)

    seen, blocked, drop = _masks(marks)
    free = seen | _driven(grid, trail, shape.radius_m)
    for start in starts:
        free |= _trusted(grid, start, seen, blocked, drop, settings.trusted_floor_m)
    return _filled(grid, free, blocked, drop, _largest_hole(settings, is_scan), LEAST_FLOOR_RIM)


def scan_floor(mesh: Mesh, floor_z: float) -> Floor:
    points = mesh.even_sample()[0]
    return Floor.at(floor_z, level_tiles(points[np.abs(points[:, 2] - floor_z) < 1]))


def scan_occupancy(mesh: Mesh, floor: Floor, settings: FloorSettings) -> Occupancy:
    """Of a whole scan, as if all of it had been seen from above."""
    points = mesh.sample(0.02, at_most=3_000_000)[0]
    floor_z = floor.z
    points = points[points[:, 2] < floor_z + 1 + settings.shape.height_m]
    grid = _blank(points, floor_z)
    rows = rows_at(points)
    rows["eye_z_cm"] = np.minimum(100 * (floor_z + 10 - points[:, 2]), 30_000)
    seen, blocked, drop = _masks(_marks([rows], grid, floor, settings))
    return _filled(grid, seen, blocked, drop, _largest_hole(settings, is_scan=True), least_floor_rim=0.0)


def _largest_hole(settings: FloorSettings, is_scan: bool) -> tuple[float, float]:
    """Its width and its area."""
    width, area = SCAN_HOLE if is_scan else CAMERA_HOLE
    return width * settings.floor_hole_m, area * settings.floor_hole_m**2


def _blank(places: Array, floor_z: float) -> Occupancy:
    places = places[:, :2] if len(places) else np.zeros((1, 2))
    origin = np.floor((places.min(axis=0) - MARGIN_M) / RESOLUTION_M) * RESOLUTION_M
    columns, rows = np.ceil((places.max(axis=0) + MARGIN_M - origin) / RESOLUTION_M).astype(int)
    return Occupancy(np.full((rows, columns), UNKNOWN, np.int8), origin, floor_z)


def _marks(parts: Sequence[Array], grid: Occupancy, floor: Floor, settings: FloorSettings) -> Array:
    """For each cell, which of floor, obstacle and drop its points show."""
    rows, columns = (np.arange(side) for side in grid.cells.shape)
    floor_z = floor.heights_on(grid.position(rows, 0 * rows)[:, 1], grid.position(0 * columns, columns)[:, 0])
    marks = np.zeros(grid.cells.shape, np.uint8)
    weights = np.zeros((3, *grid.cells.shape), np.float32)
    for part in parts:
        _mark(marks, weights, part, floor_z, grid.origin, settings.shape.step_m, settings.shape.height_m)
    on_floor, in_the_way, lower = weights
    is_amid_floor = cv2.blur(on_floor, (3, 3)) >= SURE_FLOOR_WEIGHT
    marks[is_amid_floor & (in_the_way < SPECK_WEIGHT)] &= _FLOOR | _DROP
    is_sunken = cv2.blur(lower - on_floor, (BLOTCH_CELLS, BLOTCH_CELLS)) > 0
    marks[is_sunken & (on_floor < SURE_FLOOR_WEIGHT)] &= _OBSTACLE | _DROP
    return marks


@kernel
def _mark(
    marks: Array, weights: Array, rows: Array, floor_z: Array, origin: Array, step_m: float, height_m: float
) -> None:
    for i in range(len(rows)):
        point = rows[i]
        row, column = int((point.y - origin[1]) / RESOLUTION_M), int((point.x - origin[0]) / RESOLUTION_M)
        if not (0 < row < marks.shape[0] - 1 and 0 < column < marks.shape[1] - 1):
            continue
        height = point.z - floor_z[row, column]
        eye_m = point.eye_z_cm / 100
        if step_m < height <= height_m:
            marks[row, column] |= _OBSTACLE
            range_m = np.hypot(float(point.eye_x_cm), float(point.eye_y_cm)) / 100
            lift_m = LIFT_PER_M2 * range_m**2 / max(point.weight, 1)
            clearness = (height - step_m) / max(lift_m, height - step_m)
            weights[1, row, column] += point.weight * clearness**2
        elif abs(height) <= step_m and eye_m > 0:
            marks[row, column] |= _FLOOR
            weights[0, row, column] += point.weight
        elif height < -step_m and height + eye_m > step_m:  # and not seen from the storey below
            marks[row, column] |= _DROP
            weights[2, row, column] += point.weight
            # There is no floor where the ray to it passed the floor's height, either.
            share = -height / eye_m / 100
            row = int((point.y + share * point.eye_y_cm - origin[1]) / RESOLUTION_M)
            column = int((point.x + share * point.eye_x_cm - origin[0]) / RESOLUTION_M)
            if 0 < row < marks.shape[0] - 1 and 0 < column < marks.shape[1] - 1:
                marks[row, column] |= _DROP


def _masks(marks: Array) -> tuple[Array, Array, Array]:
    """Masks of the seen floor, the obstacles and the drops."""
    square = np.ones((3, 3), np.uint8)
    blocked = marks & _OBSTACLE > 0
    # Far floor is seen in rows, a cell or two apart. Specks and spurs are noise.
    rows_joined = cv2.morphologyEx(marks & _FLOOR, cv2.MORPH_CLOSE, square)
    seen = (cv2.morphologyEx(rows_joined | blocked, cv2.MORPH_OPEN, square) > 0) & (rows_joined > 0)
    # Well inside seen floor, what lies lower is a reflection. On its rim it is the edge.
    drop = (marks & _DROP > 0) & (cv2.erode((seen | blocked).astype(np.uint8), square) == 0)
    return seen & ~drop, blocked, drop


def _filled(
    grid: Occupancy, free: Array, blocked: Array, drop: Array, hole: tuple[float, float], least_floor_rim: float
) -> Occupancy:
    drop = drop & ~free
    grid.cells[free | _small_holes(free & ~blocked, blocked, drop, *hole, least_floor_rim)] = FREE
    grid.cells[blocked | drop] = OCCUPIED
    return grid


def _driven(grid: Occupancy, trail: Array, radius_m: float) -> Array:
    centers = np.zeros(grid.cells.shape, np.uint8)
    if len(trail):
        pixels = np.column_stack(grid.index(trail)[::-1]).astype(np.int32)
        breaks = 1 + np.flatnonzero(np.linalg.norm(np.diff(trail, axis=0), axis=1) > TRAIL_GAP_M)
        cv2.polylines(centers, np.split(pixels, breaks), False, (1,))
        centers[pixels[:, 1], pixels[:, 0]] = 1
    side = 2 * int(radius_m / RESOLUTION_M) + 1
    return cv2.dilate(centers, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))) > 0


def _small_holes(
    floor: Array, blocked: Array, drop: Array, width_m: float, area_m2: float, least_floor_rim: float
) -> Array:
    """Unknown patches that are narrow, lie in the floor, and through which nothing lower was seen."""
    unknown = ~(floor | blocked)
    count, patch, statistics, _ = cv2.connectedComponentsWithStats(unknown.astype(np.uint8), connectivity=4)
    small = statistics[:, cv2.CC_STAT_AREA] * RESOLUTION_M**2 <= area_m2
    small[0] = False
    rows, columns = np.nonzero(small[patch])
    own = patch[rows, columns]
    inside_m = cv2.distanceTransform(small[patch].astype(np.uint8), cv2.DIST_L2, 3)[rows, columns] * RESOLUTION_M
    small[own[2 * inside_m - RESOLUTION_M > width_m]] = False
    small &= np.bincount(own, drop[rows, columns], count) <= STRAY_DROP_CELLS

    def rim(cells: Array) -> Array:
        beside = cv2.dilate(cells.astype(np.uint8), np.ones((3, 3), np.uint8))
        return np.bincount(own, beside[rows, columns], count)

    floor_rim = rim(floor)
    return (small & (floor_rim > least_floor_rim * rim(floor | blocked)))[patch]


def _trusted(grid: Occupancy, start: Array, seen: Array, blocked: Array, drop: Array, radius_m: float) -> Array:
    """The cells between the start and floor or an obstacle that was seen within the radius.

    Nothing is trusted in a direction where nothing was seen, since the floor may end there.
    """
    angles = np.linspace(0, 2 * np.pi, 8 + int(16 * radius_m / RESOLUTION_M), endpoint=False)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    rays = grid.index(start[:2] + np.arange(0, radius_m, RESOLUTION_M / 2)[:, None] * directions[:, None])
    passed = np.cumsum((seen | blocked | drop)[rays], axis=1)
    ends_well = ((passed == 1) & (seen | blocked)[rays]).any(axis=1)
    on_the_way = ends_well[:, None] & (passed == 0)
    trusted = np.zeros(seen.shape, bool)
    trusted[rays[0][on_the_way], rays[1][on_the_way]] = True
    return trusted
