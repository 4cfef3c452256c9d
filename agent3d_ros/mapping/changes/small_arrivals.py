"""Small things that stand where nothing stood, or where another thing did.

The voxels say where to look. They are too coarse to say more, so the keyframes measure what is there.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap, joined, taken, vectors
from agent3d_ros.mapping.arrays import euclidean_clusters, indices_of, overlapping
from agent3d_ros.mapping.changes.lumps import DISTINCT_COLOR, LOW_M, SLACK_M, Lump, lump_at
from agent3d_ros.mapping.changes.relief import AROUND_M, LEAST_RISE_M, is_bare
from agent3d_ros.mapping.changes.traces import Shape
from agent3d_ros.mapping.clock import Moment
from agent3d_ros.mapping.keyframes import Keyframe
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.perception.segmenters.supports import SMALL_M

RISE_M = 0.012  # of a voxel above the surface that was there
LINK_M = 1.8 * VOXEL_M
ON_SURFACE_M = 0.75 * VOXEL_M  # no point of a mapped surface is farther from a voxel
LEAST_COVER = 0.5  # of a thing's foot lies on a surface that was mapped
MOST_OVERLAP = 0.3  # of a thing that has come lies on what was there
VIEWS_IN_CLUTTER = 4  # where other things stood close by, fewer may show only their edges
LEAST_ALIKE = 2  # voxels of its colour, where a thing was there before


def find_arrivals(
    table: ObjectTable,
    newest: Sequence[Keyframe],
    keyframes: Sequence[Keyframe],
    earlier: Sequence[Keyframe],
    moment: Moment,
) -> None:
    """Bring the background's arrivals up to date within reach of the `newest` of this round's `keyframes`.

    `earlier` are the views of earlier rounds.
    """
    reaches = np.array([each.bounds for each in newest])
    blocks = {key: block for bounds in reaches for key, block in table.geometry.around(*bounds).blocks.items()}
    rows = joined(block.rows for block in blocks.values())
    arrivals = [each for each in table.background.arrivals if not len(overlapping(reaches, each.bounds))]
    for bounds, since_s in _places(taken(rows, rows["last_s"] > moment.round_s), table):
        if not len(overlapping(reaches, bounds)) or not _was_mapped(bounds, table.background.geometry):
            continue
        later = [each for each in keyframes if np.float32(each.time_s) >= since_s]
        lump = lump_at(bounds, later)
        if not lump or lump.may_be_noise or any(each.holds(lump.points.mean(axis=0)) for each in arrivals):
            continue
        is_new = _is_a_successor(lump, table) or _has_come(lump, table, later, earlier)
        if is_new and _lasts(lump, later) and not goes_on_upwards(lump.points, table.geometry):
            arrivals.append(lump)
    table.background = replace(table.background, arrivals=tuple(arrivals))


def _places(recent: Array, table: ObjectTable) -> Iterator[tuple[Array, float]]:
    """The box of each small group of risen voxels, and the time from which views may show it. What takes another
    thing's place may have no such voxels, so those of the small things that went count too.
    """
    risen = _risen(recent, table.background.geometry)
    vacated = [trace for _, trace in table.vacated if trace.shape.is_small]
    rows = joined([risen, *(trace.shape.rows for trace in vacated)])
    left_s = np.concatenate([np.full(len(risen), -np.inf), *([each.seen_s] * len(each.shape.rows) for each in vacated)])
    points = vectors(rows)["position"].astype(float)
    group = euclidean_clusters(points, LINK_M) if len(rows) else np.zeros(0, int)
    for members in sorted(indices_of(np.unique(group), group), key=len, reverse=True):
        low, high = points[members].min(axis=0), points[members].max(axis=0)
        foot_z = _surface_under(low, high, table.background.geometry)
        if foot_z is not None and max(*(high - low), high[2] - foot_z) <= SMALL_M:
            margin = (VOXEL_M / 2, VOXEL_M / 2, 0)
            top = np.append(high[:2], max(high[2], foot_z + VOXEL_M))
            since_s = np.float32(max(rows["first_s"][members].min(), left_s[members].max()))
            yield np.array([np.append(low[:2], foot_z) - margin, top + margin]), float(since_s)


def _risen(recent: Array, background: VoxelMap) -> Array:
    """The voxels that lie above the nearest ones of the background, or clear of them all."""
    points = vectors(recent)["position"]
    # A low thing makes no new voxel, and only lifts those of its support. One that is missing has the value -1.
    old_z = background.values_at(points, "z")
    changed = np.flatnonzero((old_z == -1) | (points[:, 2] - old_z > RISE_M))
    if not (len(changed) and len(background)):
        return joined([])
    old = background.around(points.min(axis=0), points.max(axis=0)).unsorted_rows()
    tree = cKDTree(vectors(old)["position"], balanced_tree=False)
    gaps_m, nearest = tree.query(points[changed], 4, distance_upper_bound=SMALL_M)
    rises_m = points[changed, 2] - np.append(old["z"], np.inf)[nearest].max(axis=1)
    is_clear = np.isfinite(gaps_m[:, 0]) & (gaps_m[:, 0] > LINK_M)
    return taken(recent, changed[(rises_m > RISE_M) | is_clear])


def _rows_within(geometry: VoxelMap, low: Array, high: Array) -> Array:
    rows = geometry.around(low, high).unsorted_rows()
    points = vectors(rows)["position"]
    is_within: Array = np.all((points >= low) & (points <= high), axis=1)
    return taken(rows, is_within)


def _surface_under(low: Array, high: Array, background: VoxelMap) -> float | None:
    """The height at which the background has most voxels, around the foot of a box."""
    reach = np.array([AROUND_M, AROUND_M, 2 * VOXEL_M])
    heights_m = _rows_within(background, low - reach, np.append(high[:2] + reach[:2], low[2] + VOXEL_M))["z"]
    if not len(heights_m):
        return None
    is_level = np.abs(heights_m - heights_m[:, None]) < VOXEL_M / 3
    return float(np.median(heights_m[is_level[is_level.sum(axis=1).argmax()]]))


def _was_mapped(bounds: Array, background: VoxelMap) -> bool:
    """Whether earlier rounds saw most of the surface under a box. They would not have, had a thing stood on it."""
    size_m = bounds[1, :2] - bounds[0, :2]
    rows = _rows_within(background, bounds[0] - (0, 0, VOXEL_M), bounds[1])
    columns = np.unique(np.floor(vectors(rows)["position"][:, :2] / VOXEL_M), axis=0)
    return bool(len(columns) >= LEAST_COVER * size_m.prod() / VOXEL_M**2)


def goes_on_upwards(points: Array, geometry: VoxelMap) -> bool:
    """Whether they are only the foot of something taller, such as a leg or a wall that was hidden before."""
    top = points[points[:, 2] > points[:, 2].max() - VOXEL_M]
    above = top + LINK_M * np.arange(1, 4)[:, None, None] * (0, 0, 1)
    rows = geometry.around(top.min(axis=0) - LINK_M, above[-1].max(axis=0) + LINK_M).unsorted_rows()
    is_solid = cKDTree(vectors(rows)["position"]).query(above)[0] < VOXEL_M
    return bool(is_solid.all(axis=0).mean() > LEAST_COVER)


def _is_a_successor(lump: Lump, table: ObjectTable) -> bool:
    gone = (trace.shape for _, trace in table.vacated if trace.shape.is_small)
    return any(shape.box.holds(np.array([lump.box.center]), SLACK_M)[0] for shape in gone)


def _has_come(lump: Lump, table: ObjectTable, keyframes: Sequence[Keyframe], earlier: Sequence[Keyframe]) -> bool:
    """Neither the earlier views nor the background have it: in its place, or as far off as two visits' poses differ."""
    before = lump_at(lump.bounds, earlier, least_views=1)
    if before and lump.odds_of_being(before).max() > 0:
        return False
    reach = np.array([AROUND_M, AROUND_M, SLACK_M])
    old = _rows_within(table.background.geometry, lump.bounds[0] - reach, lump.bounds[1] + reach)
    height_m = lump.box.size[2]
    if height_m < LOW_M and not _has_a_new_color(lump, old):
        return False
    old = taken(old, old["z"] > lump.foot_z + np.clip(height_m / 2, LEAST_RISE_M, VOXEL_M))
    old = _without(old, (trace.shape for _, trace in table.vacated if trace.shape.reaches(lump.bounds, AROUND_M)))
    if np.mean(cKDTree(vectors(old)["position"]).query(lump.points)[0] < ON_SURFACE_M) > MOST_OVERLAP:
        return False
    clutter = _without(old, _neighbours(lump, table, keyframes))
    return not len(clutter) or (len(lump.cut_outs) >= VIEWS_IN_CLUTTER and _has_a_new_color(lump, clutter))


def _has_a_new_color(lump: Lump, old: Array) -> bool:
    distances = np.linalg.norm(vectors(old)["color"] - np.array(lump.color), axis=1)
    return bool(np.sum(distances < DISTINCT_COLOR) < LEAST_ALIKE)


def _without(rows: Array, shapes: Iterable[Shape]) -> Array:
    for shape in shapes:
        rows = taken(rows, ~shape.is_near(vectors(rows)["position"]))
    return rows


def _neighbours(lump: Lump, table: ObjectTable, keyframes: Sequence[Keyframe]) -> Iterator[Shape]:
    """The known small things that the views show beside it, so that it is none of them."""
    for number in sorted(table.established):
        shape = table.traces[number].shape
        if shape.is_small and shape.reaches(lump.bounds, AROUND_M):
            other = lump_at(table.instances[number].bounds_on(shape.points), keyframes)
            if other and other.is_beside(lump):
                yield shape


def _lasts(lump: Lump, keyframes: Sequence[Keyframe]) -> bool:
    """No view since has shown its place bare, as one would if it were a passing foot."""
    own = [each.keyframe for each in lump.cut_outs]
    last_s = max(each.time_s for each in own)
    later = [each for each in keyframes if each.time_s > last_s]
    near = overlapping(np.reshape([each.bounds for each in later], (-1, 2, 3)), lump.bounds)
    return not any(is_bare(lump.bounds, later[i].view, [each.view for each in own]) for i in near)
