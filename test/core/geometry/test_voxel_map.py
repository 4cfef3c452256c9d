import numpy as np
from hypothesis import given, settings

from agent3d_ros.core.geometry import voxels
from agent3d_ros.core.geometry.voxel_map import VOXEL_M, VoxelMap, rows_at
from support.strategies import seeds


def random_map(seed):
    points = np.random.default_rng(seed).uniform(-2, 2, (300, 3)).astype(np.float32)
    rows = rows_at(points[voxels.thin(points, VOXEL_M)])
    rows["label"] = np.arange(len(rows))
    return VoxelMap.of(rows)


@settings(max_examples=15)
@given(seeds)
def test_each_point_is_found_in_its_own_voxel(seed):
    geometry = random_map(seed)
    assert np.array_equal(geometry.values_at(geometry.points, "label"), np.arange(len(geometry)))
    assert geometry.index_at(np.array([[9.0, 9, 9]])) == -1
    assert np.abs(voxels.centers(geometry.keys, VOXEL_M) - geometry.points).max() <= VOXEL_M / 2 + 1e-6


@settings(max_examples=15)
@given(seeds, seeds)
def test_the_changes_between_two_maps_turn_one_into_the_other(first, second):
    before, after = random_map(first), random_map(second)
    changed = before.with_blocks(after.changes_since(before))
    assert len(changed) == len(after)
    assert np.array_equal(changed.rows, after.rows)


def test_a_change_shares_the_untouched_blocks_and_leaves_the_old_map():
    before = random_map(0)
    key = next(iter(before.blocks))
    after = before.with_blocks({key: before.rows[:0]})
    assert list(after.changes_since(before)) == [key]
    assert len(before) - len(after) == len(before.blocks[key].rows)
