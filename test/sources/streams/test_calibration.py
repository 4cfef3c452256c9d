import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.sources.recording import Unusable
from agent3d_ros.sources.streams.calibration import Calibration, align, check_range

CAMERA = Calibration(Intrinsics(40, 30, 40, 40, 19.5, 14.5))
COLOR = np.zeros((30, 40, 3), np.uint8)


def test_registered_depth_moves_by_its_disparity():
    depth_m = np.zeros((30, 40), np.float32)
    depth_m[10:20, 10:20] = 2
    _, aligned, _ = align(COLOR, depth_m, CAMERA, CAMERA, poses.from_euler([0.25, 0, 0]))
    # 40 px * 0.25 m / 2 m is 5 px. Closing the cracks adds one more column.
    assert np.flatnonzero(aligned[15]).tolist() == list(range(15, 26))
    assert set(aligned.ravel()) == {0, 2}


def test_smaller_depth_is_enlarged_and_depth_of_another_shape_is_refused():
    assert align(COLOR, np.ones((15, 20), np.float32), CAMERA)[1].shape == (30, 40)
    with pytest.raises(Unusable, match="depth not aligned"):
        align(COLOR, np.ones((20, 20), np.float32), CAMERA)


@pytest.mark.parametrize(("depth_m", "reason"), [(0, "no valid depth"), (0.002, "wrong unit"), (2000, "wrong unit")])
def test_depth_that_is_no_room_is_refused(depth_m, reason):
    with pytest.raises(Unusable, match=reason):
        check_range(np.full((30, 40), depth_m, np.float32))


@pytest.mark.parametrize("focal", [0.9, 3.0, 2000])
def test_a_focal_length_that_is_not_in_pixels_is_refused(focal):
    with pytest.raises(Unusable, match="impossible focal length"):
        align(COLOR, np.ones((30, 40), np.float32), Calibration(Intrinsics(40, 30, focal, focal, 19.5, 14.5)))
