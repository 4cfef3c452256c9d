import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.voxel_map import VoxelMap, joined
from agent3d_ros.mapping.geometry.voxel_deformation import OverwrittenVoxels, deformed, pinned
from agent3d_ros.tracking.loop_closure.deformation import Deformation
from support.made_up import square

# What was seen after 5 m of driving moves 4 m back along y.
CLOSURE = Deformation(np.array([-np.inf, 5.0]), np.array([np.eye(4), poses.from_euler([0, -4, 0])]))
NOTHING = joined([])


def test_a_closure_puts_a_drifted_surface_onto_its_first_sighting():
    both = VoxelMap.of(joined([square(odometer_m=1), square(y=4, odometer_m=6)]))
    after = deformed(both, CLOSURE, NOTHING)
    assert after.points == pytest.approx(VoxelMap.of(square()).points, abs=1e-5)
    assert set(after.rows["evidence"]) == {2}


def test_a_pinned_map_keeps_its_very_blocks():
    stored = pinned(VoxelMap.of(square(y=4, odometer_m=6)))
    assert deformed(stored, CLOSURE, NOTHING).changes_since(stored) == {}


@pytest.mark.parametrize(("overwritten_at_m", "count"), [(4.0, 0), (6.0, len(square()))])
def test_voxels_come_back_if_the_pass_that_overwrote_them_moves_away(overwritten_at_m, count):
    overwritten = OverwrittenVoxels()
    overwritten.add(overwritten_at_m, square(odometer_m=1))
    assert len(overwritten.restored(CLOSURE, lambda *_: [])) == count
