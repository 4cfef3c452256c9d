"""The one rule for the floor: which level surfaces are floors, and how high each is at any place.

It works on tiles, which are the middles of small level patches of surface.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.camera import Array

log = logging.getLogger(__name__)
TILE_M = 0.16
LEVEL_M = 0.06  # tiles this near in height are on one level
GENTLE_M = 0.035  # between neighbouring tiles: a ramp or a bent scan, and no step
FURNITURE_M = (0.28, 1.15)  # the heights of seats, beds, tables and counters
LARGEST_FURNITURE_M2 = 10.0
FAIR_SHARE = 0.2  # of a larger level's area
STOREY_GAP_M = 1.0  # floors closer than this are one storey, with steps in it
HEADROOM_M = 1.8
LEAST_STOREY_M2 = 4.0
LEAST_ROOM_M2 = 1.5  # of bare floor, in a small furnished room
THICKEST_SLAB_M = 0.4
CAMERA_HEIGHTS_M = (0.1, 2.4)
BASE_HEIGHTS_M = (-0.05, 0.5)  # a base's frame lies on the floor, or at the height of its axle or body
BELOW_FLOOR_M = 0.15  # what lies this little under a floor still belongs to its storey


def level_tiles(points: Array) -> Array:
    """The middle of each cube of `TILE_M` whose points lie in a level patch."""
    cubes = np.floor(voxels.cells_of(points, TILE_M / 4) / 4).astype(np.int64)
    keys, cube = np.unique(voxels.pack(cubes), return_inverse=True)
    middles = voxels.group_means(cube, points, len(keys))
    x, y, z = (points - middles[cube]).T
    xx, yy, xy, zz = voxels.group_means(cube, np.column_stack([x * x, y * y, x * y, z * z]), len(keys)).T
    narrowest = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
    return middles[(np.bincount(cube, minlength=len(keys)) >= 5) & (zz < 0.02**2) & (narrowest > 0.027**2)]


@dataclass(frozen=True, eq=False)
class FloorLevel:
    z: float
    tiles: Array

    @property
    def area_m2(self) -> float:
        return len(self.tiles) * TILE_M**2

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.tiles[:, :2])

    @cached_property
    def largest_sheet_m2(self) -> float:
        return float(np.bincount(_sheets(self.tiles)).max()) * TILE_M**2


@dataclass(frozen=True, eq=False)
class Floor:
    """A storey's floor. `tiles` are those on its level, and those that wheels reach from there with no step."""

    z: float
    tiles: Array

    @classmethod
    def at(cls, z: float, tiles: Array, driven: Array | None = None) -> "Floor":
        """`driven` are places where a base has stood: what it stood on is floor too, such as a sunken part."""
        near = tiles[np.abs(tiles[:, 2] - z) < STOREY_GAP_M]
        seeds = np.abs(near[:, 2] - z) < LEVEL_M
        if driven is not None and len(driven) and len(near):
            driven = driven[voxels.thin(driven, TILE_M / 2)]
            driven = driven[np.abs(driven[:, 2] - z) < STOREY_GAP_M]
            nearest = cKDTree(driven[:, :2]).query(near[:, :2], distance_upper_bound=0.6 * TILE_M)[1]
            under_m = np.append(driven[:, 2], np.inf)[nearest] - near[:, 2]
            seeds |= (under_m > BASE_HEIGHTS_M[0]) & (under_m < BASE_HEIGHTS_M[1])
        sheet = _sheets(near)
        return cls(z, near[np.isin(sheet, sheet[seeds])])

    def heights_at(self, spots: Array) -> Array:
        """The height of the nearest tile."""
        heights, corner = self._raster
        x, y = (voxels.cells_of(spots[:, :2], TILE_M) - corner).T
        return heights[x.clip(0, heights.shape[0] - 1), y.clip(0, heights.shape[1] - 1)]

    def heights_on(self, ys: Array, xs: Array) -> Array:
        """The same for a grid, with a row for each y."""
        heights, corner = self._raster
        x = (voxels.cells_of(xs, TILE_M) - corner[0]).clip(0, heights.shape[0] - 1)
        y = (voxels.cells_of(ys, TILE_M) - corner[1]).clip(0, heights.shape[1] - 1)
        return np.ascontiguousarray(heights.T[y][:, x], np.float32)

    @cached_property
    def _raster(self) -> tuple[Array, Array]:
        if not len(self.tiles):
            return np.full((1, 1), self.z), np.zeros(2, int)
        cells = voxels.cells_of(self.tiles[:, :2], TILE_M)
        corner = cells.min(axis=0)
        heights = np.full(cells.max(axis=0) - corner + 1, np.nan)
        last_wins = np.argsort(-np.abs(self.tiles[:, 2] - self.z))
        heights[tuple((cells - corner)[last_wins].T)] = self.tiles[last_wins, 2]
        nearest = distance_transform_edt(np.isnan(heights), return_distances=False, return_indices=True)
        return heights[tuple(nearest)], corner


def storey_of(heights: Array | float, floors_z: Sequence[float]) -> Array:
    """The index of the floor that each height lies over. The floors are in rising order."""
    return np.searchsorted(np.array(floors_z[1:]) - BELOW_FLOOR_M, heights)


def storey_of_camera(heights: Array | float, floors_z: Sequence[float]) -> Array:
    """A camera that is level with a floor is still on the stairs to it."""
    return storey_of(heights - BELOW_FLOOR_M - CAMERA_HEIGHTS_M[0], floors_z)


def lowest_level(points: Array, normals: Array) -> float:
    """The lowest height that holds a fair share of the level surface."""
    z = np.sort(points[np.abs(normals[:, 2]) > 0.9, 2])
    if len(z) < 20:
        return float(np.percentile(points[:, 2], 1))
    in_band = np.searchsorted(z, z + 0.08) - np.arange(len(z))
    first = z[np.argmax(in_band >= FAIR_SHARE * in_band.max())]
    return float(np.median(z[(z >= first) & (z <= first + 0.16)]))


def floors_of_scan(points: Array, normals: Array) -> list[float]:
    """The heights of a scan's floors, lowest first. A scan does not say which side of a surface was seen."""
    tiles = level_tiles(points)
    levels = _levels(tiles)
    if not levels:
        return [lowest_level(points, normals)]
    fair = [level for level in levels if level.area_m2 >= FAIR_SHARE * max(other.area_m2 for other in levels)]
    floors = [_main_level(fair, fair[0], levels)]
    # A ceiling has the next floor just above it, or else no walls.
    open_levels = _levels(tiles[_has_headroom(tiles)])
    walled = [level for level in open_levels if level.area_m2 >= LEAST_STOREY_M2 and _has_walls(level, points)]
    # Nothing stands on a ceiling or a cupboard that lies just under the next floor.
    walled = [level for level in walled if not _is_furniture(level, open_levels)]
    for level in walled:
        if min(abs(level.z - floor.z) for floor in floors) >= STOREY_GAP_M:
            floors.append(_main_level(walled, level, open_levels))
    _warn_of_small_storeys(open_levels, floors, points)
    # Tiles leave out the floor beside furniture, so its exact height is taken from all the points.
    heights_z = sorted({floor.z for floor in floors})
    bands = ((points[:, 2] > z - 2 * LEVEL_M) & (points[:, 2] < z + FURNITURE_M[0]) for z in heights_z)
    level_points = points[np.abs(normals[:, 2]) > 0.9]
    return [_top_face(lowest_level(points[band], normals[band]), level_points) for band in bands]


def _warn_of_small_storeys(open_levels: list[FloorLevel], floors: list[FloorLevel], points: Array) -> None:
    for level in open_levels:
        is_apart = min(abs(level.z - floor.z) for floor in floors) > HEADROOM_M + THICKEST_SLAB_M
        if is_apart and LEAST_ROOM_M2 <= level.area_m2 < LEAST_STOREY_M2 and _has_walls(level, points):
            log.warning(
                "There may be a room at a height of %.1f m. It shows only %.1f m² of floor, so it is not mapped as a "
                "storey. If you need it, cut it out of the scan and map it alone.",
                level.z,
                level.area_m2,
            )


def floors_under(tiles: Array, cameras: Array, bases: Array, lowest_z: float) -> list[float]:
    """The heights of the floors that cameras stood over, lowest first.

    `tiles` face up. `bases` has the position of each camera's base, or NaN. `lowest_z` is the bottom of the map.
    """
    levels = _levels(tiles)
    standing = [_standing_level(levels, *stand, lowest_z) for stand in zip(cameras, bases, strict=True)]
    votes = {level: standing.count(level) for level in levels if level in standing}
    floors: list[FloorLevel] = []
    for level in sorted(votes, key=lambda level: -votes[level]):
        apart = all(abs(level.z - floor.z) >= STOREY_GAP_M for floor in floors)
        if not floors or (apart and level.area_m2 >= LEAST_STOREY_M2):  # a landing is no storey
            floors.append(level)
    if floors:
        return sorted(floor.z for floor in floors)
    known = bases[np.isfinite(bases[:, 2]), 2]
    return [float(known[-1]) if len(known) else lowest_z]


def _top_face(z: float, level_points: Array) -> float:
    """A modelled floor is a slab, and `z` may be its underside. Then nearly all of it is covered just above."""
    rise_m = level_points[:, 2] - z
    above = level_points[(rise_m > LEVEL_M) & (rise_m < THICKEST_SLAB_M)]
    if not len(above):
        return z
    top_z = float(np.median(above[:, 2]))
    under, over = (level_points[np.abs(level_points[:, 2] - face_z) < LEVEL_M / 2] for face_z in (z, top_z))
    if not len(under) or not len(over):
        return z
    is_covered = cKDTree(over[:, :2]).query(under[:, :2], distance_upper_bound=TILE_M)[0] < np.inf
    return top_z if is_covered.mean() > 0.9 else z


def _standing_level(levels: list[FloorLevel], camera: Array, base: Array, lowest_z: float) -> FloorLevel | None:
    under_base = [level for level in levels if BASE_HEIGHTS_M[0] < base[2] - level.z < BASE_HEIGHTS_M[1]]
    under_camera = [level for level in levels if CAMERA_HEIGHTS_M[0] < camera[2] - level.z < CAMERA_HEIGHTS_M[1]]
    if under_base:
        return min(under_base, key=lambda level: abs(base[2] - level.z))

    def may_be_a_table(level: FloorLevel) -> bool:
        """Until the floor is in view, a table top is the lowest level surface."""
        on_legs = FURNITURE_M[0] < level.z - lowest_z < FURNITURE_M[1]
        return on_legs and camera[2] - level.z < 0.95 and level.largest_sheet_m2 < LARGEST_FURNITURE_M2

    floors = [level for level in under_camera if not (_is_furniture(level, levels) or may_be_a_table(level))]
    # The distance to the 40th tile, which is a square metre, so that no stray tile decides.
    gaps_m = {level: level.tree.query(camera[:2], [min(40, len(level.tiles))])[0][0] for level in floors}
    fair = [level for level in floors if level.area_m2 >= min(1.0, FAIR_SHARE * max(f.area_m2 for f in floors))]
    return min(fair, key=gaps_m.__getitem__, default=None)


def _levels(tiles: Array) -> list[FloorLevel]:
    """The heights that hold a quarter of a square metre of tiles or more, lowest first."""
    tiles = tiles[np.argsort(tiles[:, 2])]
    levels = []
    while len(tiles):
        z = tiles[:, 2]
        ends = np.searchsorted(z, z + LEVEL_M)
        first = int(np.argmax(ends - np.arange(len(z))))
        if ends[first] - first < 10:
            break
        middle = float(np.median(z[first : ends[first]]))
        levels.append(FloorLevel(middle, tiles[np.abs(z - middle) < LEVEL_M]))
        tiles = tiles[np.abs(z - middle) >= 2 * LEVEL_M]
    return sorted(levels, key=lambda level: level.z)


def _main_level(candidates: list[FloorLevel], lowest: FloorLevel, levels: list[FloorLevel]) -> FloorLevel:
    """The largest floor of the storey that starts at `lowest`, which may be only a sunken part of it."""
    storey = [level for level in candidates if 0 <= level.z - lowest.z < STOREY_GAP_M]
    return max([lowest, *(level for level in storey if not _is_furniture(level, levels))], key=lambda one: one.area_m2)


def _is_furniture(level: FloorLevel, levels: list[FloorLevel]) -> bool:
    lower = [other for other in levels if FURNITURE_M[0] < level.z - other.z < FURNITURE_M[1]]
    stands_on_one = any(other.area_m2 >= FAIR_SHARE * level.area_m2 for other in lower)
    return stands_on_one and level.largest_sheet_m2 < LARGEST_FURNITURE_M2


def _has_headroom(tiles: Array) -> Array:
    columns = voxels.keys_of(tiles * (1, 1, 0), TILE_M)
    order = np.lexsort((tiles[:, 2], columns))
    rise_m = np.diff(tiles[order, 2])
    covered = (np.diff(columns[order]) == 0) & (rise_m < HEADROOM_M)
    return ~np.isin(np.arange(len(tiles)), order[:-1][covered])


def _has_walls(level: FloorLevel, points: Array) -> bool:
    """Whether surfaces rise to head height along more than one side of it."""
    height = points[:, 2] - level.z
    band = points[(height > 1.0) & (height < 1.3)]
    outline = band[voxels.thin(band * (1, 1, 0), TILE_M), :2]
    near = np.isfinite(level.tree.query(outline, distance_upper_bound=0.8)[0])
    return bool(np.sum(near) * TILE_M > 2 * np.sqrt(level.area_m2))


def _sheets(tiles: Array) -> Array:
    """A sheet is a connected part of the tiles, with no step in it. Gives the number of each tile's sheet."""
    a, b = cKDTree(tiles, balanced_tree=False).query_pairs(1.7 * TILE_M, output_type="ndarray").T
    gentle = np.abs(tiles[a, 2] - tiles[b, 2]) < GENTLE_M
    return connected_components(coo_matrix((gentle[gentle], (a[gentle], b[gentle])), (len(tiles),) * 2), False)[1]
