import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.footage import TimeSpan
from agent3d_ros.sources.raw_frames import RawFrame
from agent3d_ros.sources.recording import Drops

POSE = poses.from_euler([1, 2, 3], 0.1, 0.2, 0.3)


@pytest.mark.parametrize(
    ("recorded", "options"),
    [
        (POSE, {}),
        (poses.invert(POSE), {"pose_direction": "world-to-camera"}),
        (POSE @ poses.invert(poses.BODY_FROM_OPTICAL), {"camera_axes": "body"}),
        (poses.from_euler([1000, 2000, 3000], 0.1, 0.2, 0.3), {"pose_unit_m": 0.001}),
        (poses.from_quaternion([1, 2, 3], np.roll(poses.quaternion_of(POSE), 1)), {"quaternion_order": "wxyz"}),
    ],
)
def test_each_convention_gives_the_optical_cameras_pose(recorded, options):
    assert np.allclose(RawFrame(0, recorded, tuple).capture(load_settings(**options)).map_from_camera, POSE)


@pytest.mark.parametrize("origin_s", [0, 2e9])
def test_a_span_is_in_seconds_from_the_first_frame_or_in_stamps(origin_s):
    span = TimeSpan(load_settings(from_s=origin_s + 1, until_s=origin_s + 2))
    assert [span.holds(2e9 + second) for second in range(4)] == [False, True, True, False]


def test_reasons_for_dropping_are_bounded_and_routine_ones_are_not_explained():
    drops = Drops()
    drops.add("no pose", "Start SLAM.")
    for number in range(60):
        drops.add(f"frame {number}")
    assert drops.counts["other reasons"] == 11
    assert drops.explain() == ["1 frames dropped: no pose. Start SLAM."]
