"""The watchdog, the jump detector and the motion estimator, on a few made-up poses."""

import math
from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.navigation.robot import PoseJumped, StaleSensors
from agent3d_ros.navigation.safety.motion_estimator import MotionEstimator
from agent3d_ros.navigation.safety.pose_jumps import Agility, JumpDetector, Pose, has_moved
from agent3d_ros.navigation.safety.sensor_health import SensorHealth
from agent3d_ros.navigation.safety.watchdog import Watchdog
from agent3d_ros.sources.streams.range_images import range_images, returns_in
from support.box_room import AT_A_CORNER, box_frame
from support.robots import base_at

SLOW = Agility(speed_m_s=0.5, turn_rad_s=1.0, coast_s=0.6)


def pose_at(x, stamp_s, yaw=0.0, correction_m=0.0):
    return Pose(base_at(correction_m, 0), base_at(x, 0, yaw), stamp_s)


def test_what_comes_often_with_an_old_stamp_is_stale():
    watchdog = Watchdog()
    watchdog.note("transform from map to odom", 1.0, 2.0, lambda: 0.0, behind_s=600)
    assert watchdog.overdue()[0].age_s == 600


def test_age_counts_from_the_last_change_of_a_stamp_and_the_oldest_comes_first():
    watchdog = Watchdog()
    now_s = 0.0

    def clock():
        return now_s

    watchdog.note("laser", 70.0, 1.0, clock)
    now_s = 1.0
    watchdog.note("laser", 70.0, 1.0, clock)
    watchdog.note("camera", 71.0, 1.5, clock)
    assert watchdog.overdue() == []
    now_s = 3.0
    assert [(each.name, each.age_s) for each in watchdog.overdue()] == [("laser", 3), ("camera", 2)]
    watchdog.forget("laser")
    assert [each.name for each in watchdog.overdue()] == ["camera"]


@pytest.mark.parametrize(("x", "yaw", "moved"), [(0.09, 0.19, False), (0.11, 0, True), (0, 0.21, True)])
def test_either_limit_makes_a_move(x, yaw, moved):
    assert has_moved(np.eye(4), base_at(x, 0, yaw), (0.1, 0.2)) == moved


@pytest.mark.parametrize(
    ("pose", "jump"),
    [
        (pose_at(0.34, 0.1), None),
        (pose_at(0.36, 0.1), (0.36, 0)),
        (pose_at(0.55, 9.0), None),
        (pose_at(0.65, 9.0), (0.65, 0)),  # the base stands once its poses cease
        (pose_at(0, 0.1, yaw=0.5), (0, 0.5)),
        (pose_at(0, 0.1, correction_m=0.31), (0.31, 0)),
    ],
)
def test_a_jump_is_more_than_the_base_or_a_localiser_can_do(pose, jump):
    detector = JumpDetector(SLOW)
    detector.follow(pose_at(0, 0.0))
    detector.follow(pose)
    assert detector.jump == (jump and pytest.approx(jump, abs=1e-6))


@pytest.mark.parametrize(("every_s", "is_jump"), [(0.5, True), (3.0, False)])
def test_small_corrections_add_up_only_in_a_short_time(every_s, is_jump):
    detector = JumpDetector(SLOW)
    for i in range(3):
        detector.follow(pose_at(0, i * every_s, correction_m=0.2 * i))
    assert bool(detector.jump) == is_jump


def test_health_waits_for_a_late_sensor_or_a_jump_and_then_raises():
    watchdog = Watchdog()
    jumps = []
    now_s = 0.0
    settings = load_settings(patience_s=3, sensor_timeout_s=5)
    health = SensorHealth(settings, SLOW, watchdog, lambda: now_s, lambda: jumps.append(now_s))
    assert health.accepts_pose(pose_at(0, 0.0))
    assert not health.accepts_pose(pose_at(2, 0.1))
    assert not health.is_good()
    now_s = 3.1
    with pytest.raises(PoseJumped, match=r"by 2\.0 m and 0°"):
        health.is_good()
    assert jumps == [3.1]
    assert health.accepts_pose(pose_at(2, 3.1))
    watchdog.note("camera", 0.0, 1.5, lambda: now_s)
    assert health.is_good()
    now_s = 5.1
    assert not health.is_good()
    now_s = 9.1
    with pytest.raises(StaleSensors, match=r"camera is 6\.0 s old"):
        health.is_good()


def test_the_base_does_not_drive_by_a_lidar():
    now_s = 0.0
    health = SensorHealth(load_settings(sensor_timeout_s=5), SLOW, Watchdog(), lambda: now_s, lambda: None)
    frame = box_frame(AT_A_CORNER)
    swept = replace(frame, range_images=range_images(returns_in(frame.depth_m, frame.intrinsics)))
    assert not health.accepts_frame(swept, AT_A_CORNER)
    assert not health.is_good()
    now_s = 5.1
    with pytest.raises(StaleSensors, match="point cloud or a sparse picture"):
        health.is_good()
    assert health.accepts_frame(frame, AT_A_CORNER)
    assert health.is_good()


def test_motion_is_measured_by_odometry_and_turned_into_the_map():
    motion = MotionEstimator()
    motion.follow(pose_at(0, 0.0), 10.0)
    motion.follow(pose_at(0, 0.1, correction_m=1), 10.1)
    assert motion.direction(pose_at(0, 0.1)) is None
    motion.follow(pose_at(0.1, 0.2), 10.2)
    assert motion.extrapolated_m(11.2) == pytest.approx(0.5)
    assert motion.direction(Pose(base_at(0, 0, math.pi / 2), np.eye(4), 0.2)) == pytest.approx((0, 1))
    motion.follow(pose_at(0.1, 0.5), 10.5)
    assert motion.speed_m_s == 0
