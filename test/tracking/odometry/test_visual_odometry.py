import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.accuracy.odometry import path_error_m
from agent3d_ros.tracking.odometry.frame_motion import TrackedImage
from agent3d_ros.tracking.odometry.live_odometry import LiveOdometry
from agent3d_ros.tracking.odometry.visual_odometry import VisualOdometry
from support.box_room import AT_A_CORNER, AT_A_WALL, are_near, box_image
from support.footage import raw, walk
from support.frames import CAMERA

BLANK = box_image(AT_A_WALL, is_blank=True)


def panned(radians):
    return poses.from_euler([radians / 2, 0, 0], pitch=radians)


def test_a_keyframe_is_added_once_the_camera_has_turned_far_enough():
    odometry = VisualOdometry()
    path = [panned(0.08 * i) for i in range(5)]
    tracked = [odometry.track(box_image(AT_A_CORNER @ pose)) for pose in path]
    assert [each.keyframe for each in tracked] == [0, 0, 0, 1, 1]
    assert all(are_near(odometry.pose(each), pose, 0.003, 0.002) for each, pose in zip(tracked, path, strict=True))


def test_a_lost_camera_is_found_again_in_its_segment_or_begins_another():
    odometry = VisualOdometry()
    odometry.track(box_image(AT_A_CORNER))
    assert odometry.track(BLANK) is None
    found = odometry.track(box_image(AT_A_CORNER @ panned(0.15)))
    assert odometry.segment(found) == 0
    assert are_near(odometry.pose(found), panned(0.15), 0.003, 0.002)
    elsewhere = box_image(poses.look([2, 1.5, 1.2], 3.9, 0.35))
    assert odometry.track(elsewhere) is None
    assert odometry.segment(odometry.track(elsewhere)) != 0


def test_given_poses_carry_the_camera_past_a_blank_wall():
    odometry = VisualOdometry()
    for x in (0, 0.1, 0.3):
        tracked = odometry.track(BLANK, given=AT_A_WALL @ poses.from_euler([x, 0, 0]))
    assert np.allclose(odometry.pose(tracked), poses.from_euler([0.3, 0, 0]))


def test_a_blank_wall_is_not_tracked():
    rng = np.random.default_rng(0)
    odometry = VisualOdometry()

    def wall():
        color = (180 + 3 * rng.normal(size=(240, 320, 3))).astype(np.uint8)
        return TrackedImage.of(color, 2 + 0.01 * rng.normal(size=(240, 320)), CAMERA)

    assert [odometry.track(wall()) for _ in range(4)] == [None] * 4


@pytest.mark.slow
def test_rotations_stay_exact_over_many_frames():
    odometry = VisualOdometry()
    images = [TrackedImage.of(f.color, f.depth_m, f.intrinsics) for f in walk()[:4]]
    for image in [*images, *images[::-1]] * 15:
        turn = odometry.pose(odometry.track(image))[:3, :3]
    assert np.abs(turn @ turn.T - np.eye(3)).max() < 1e-12


@pytest.mark.slow
def test_live_odometry_is_level_and_its_odom_frame_is_smooth():
    odometry = LiveOdometry(load_settings())
    kept = {}
    for frame in walk():
        estimate = odometry.estimate(raw(frame))
        if estimate.starts_anew:
            kept.clear()
        kept |= {capture.stamp_s: capture for capture in estimate.captures}
    true = np.array([frame.map_from_camera for frame in walk() if frame.stamp_s in kept])
    for name in ("map_from_camera", "odom_from_camera"):
        found = np.array([getattr(each, name) for each in kept.values()])
        assert path_error_m(found[:, :3, 3], true[:, :3, 3]) < 0.03
        assert np.abs(found[:, 2, :3] - true[:, 2, :3]).max() < np.radians(3)
