"""The parts of the check on poses, one at a time."""

from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.tracking.validation.frame_pairs import PairSampler, recorded_pose
from agent3d_ros.tracking.validation.pose_check import check_poses
from agent3d_ros.tracking.validation.pose_evidence import FINE_RAD, Evidence, PoseFit
from agent3d_ros.tracking.validation.room_size import odd_depth
from agent3d_ros.tracking.validation.usual_mistakes import Mistakes
from agent3d_ros.tracking.validation.verdict import PoseVerdict, Remark, changed_settings
from support.box_room import box_lap
from support.footage import raw, reposed, scaled

GIVEN = load_settings()
INVERTED = GIVEN.changed(pose_direction="world-to-camera")


def sample_of(frames):
    sampler = PairSampler(GIVEN)
    for frame in frames:
        sampler.add(raw(frame, frame.map_from_camera))
    return sampler.sample()


def evidence_of(change):
    """Of four pairs, whose poses were recorded with a change."""
    sample = sample_of(reposed(box_lap()[:9], change))
    return Evidence(sample.moved[:4], sample.path, GIVEN)


def pair_times(path, period_s):
    frames = [replace(box_lap()[0], map_from_camera=pose, stamp_s=i * period_s) for i, pose in enumerate(path)]
    sample = sample_of(frames)
    return [[(a.stamp_s, b.stamp_s) for a, b in pairs] for pairs in (sample.moved, sample.still)]


def test_frames_are_paired_after_a_turn_or_a_shift_and_else_after_a_second():
    assert pair_times([poses.from_euler([0, 0, 0], yaw=0.11 * i) for i in range(5)], 0.125) == [
        [(0, 0.25), (0.25, 0.5)],
        [],
    ]
    assert pair_times([poses.from_euler([0.1 * i, 0, 0]) for i in range(5)], 0.25) == [[(0, 0.75)], []]
    assert pair_times([np.eye(4)] * 5, 0.5) == [[], [(0, 1), (1, 2)]]


def test_positions_in_millimetres_do_not_pair_neighbouring_frames():
    assert pair_times([poses.from_euler([100 * i, 0, 0]) for i in range(5)], 0.125)[0] == [(0, 0.25), (0.25, 0.5)]


def test_a_correction_by_slam_is_no_motion_of_the_camera():
    frame = box_lap()[0]
    jump = poses.from_euler([1, 2, 0], yaw=0.3)
    corrected = replace(raw(frame, jump @ frame.map_from_camera), map_from_odom=jump)
    assert np.allclose(recorded_pose(corrected), frame.map_from_camera)


@pytest.mark.parametrize(
    ("errors", "error"), [([3, np.nan, 1, 2], 2), ([1, 2, 3, np.inf], 3), ([1, np.inf], np.inf), ([np.nan], np.inf)]
)
def test_the_error_of_a_fit_is_the_upper_median_of_the_pairs_that_tell(errors, error):
    assert PoseFit(GIVEN, np.array(errors, float)).error_rad == error


def test_the_pictures_give_the_true_motion_whatever_the_poses_say():
    evidence = evidence_of(poses.invert)
    for pair in evidence.pairs:
        true = pair[0].pose @ poses.invert(pair[1].pose)
        assert np.allclose(evidence.seen_motion(pair, GIVEN), true, atol=0.003)
        assert np.allclose(evidence.posed_motion(pair, INVERTED), true)
    assert evidence.fit(INVERTED).error_rad < FINE_RAD < 0.1 < evidence.fit(GIVEN).error_rad


def test_a_pair_with_no_depth_is_left_out():
    frames = [replace(frame, depth_m=0 * frame.depth_m) for frame in box_lap()[:5]]
    assert Evidence(sample_of(frames).moved, [], GIVEN).pairs == []


def test_the_likeliest_convention_comes_first_unless_the_user_has_pinned_another():
    evidence = evidence_of(poses.invert)
    assert next(Mistakes(evidence, GIVEN).of_convention()) == INVERTED
    pinned = GIVEN.changed(pose_direction="camera-to-world")
    assert {each.pose_direction for each in Mistakes(evidence, pinned).of_convention()} == {"auto"}


def test_positions_in_feet_are_given_their_exact_unit():
    readings = Mistakes(evidence_of(lambda pose: scaled(pose, 1 / 0.3048)), GIVEN).of_convention()
    assert {"pose_unit_m": 0.3048} in [changed_settings(each, GIVEN) for each in readings]


@pytest.mark.parametrize(("frames", "result"), [(3, "unchecked"), (9, "agree")])
def test_a_verdict_needs_three_pairs(frames, result):
    assert check_poses(sample_of(box_lap()[:frames]), GIVEN, GIVEN).result == result


def test_only_a_depth_that_no_room_has_gets_a_remark():
    assert [bool(odd_depth(median_m, 0.001)) for median_m in (0.002, 0.3, 5, 2000)] == [True, False, False, True]


def test_a_verdict_names_a_flag_or_a_ros_parameter():
    verdict = PoseVerdict("corrected", INVERTED)
    assert "the poses are inverted" in verdict.sentence(GIVEN)
    assert "--pose-direction=world-to-camera pins" in verdict.sentence(GIVEN)
    assert "pose_direction:=world-to-camera pins" in verdict.sentence(GIVEN, is_live=True)
    assert "off by 3°" in PoseVerdict("rough", GIVEN, 0.05).sentence(GIVEN)


def test_poses_that_agree_raise_an_alarm_only_with_a_remark():
    assert not PoseVerdict("agree", GIVEN).is_alarming
    assert PoseVerdict("agree", GIVEN, remark=Remark("But some do not.")).is_alarming
