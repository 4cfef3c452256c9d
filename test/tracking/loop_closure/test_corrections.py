"""Detecting a closure and choosing its hypothesis, on a lap of a made-up room and with no mapper."""

from functools import cache

import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.tracking.loop_closure.corrections import CorrectionFollowing, Corrections
from agent3d_ros.tracking.loop_closure.detection import closure_start
from agent3d_ros.tracking.loop_closure.hypotheses import best_hypothesis
from agent3d_ros.tracking.loop_closure.submaps import Submap
from agent3d_ros.tracking.registration.depth_maps import DepthMap
from support.box_room import box_lap

SAME = np.eye(4)
JUMP = poses.from_euler([0.3, -0.2, 0])


@cache
def depths():
    return [DepthMap.of(frame) for frame in box_lap()]


def after_a_lap(drift=SAME, stored=(), **waiting):
    """Odometry goes wrong by `drift`, evenly over the lap."""
    corrections = Corrections(list(stored), CorrectionFollowing(**waiting))
    for i, frame in enumerate(box_lap()):
        error = poses.interpolate(SAME, drift, i / (len(box_lap()) - 1))
        assert corrections.follow(depths()[i], error @ frame.map_from_camera, SAME, frame.stamp_s) is None
    return corrections


def at_the_start(error, correction, time_s=7.2):
    """The arguments for a frame that ends the lap, with a pose that is wrong by `error`."""
    return depths()[0], error @ box_lap()[0].map_from_camera, correction, time_s


def worst_error_m(past):
    true = {id(depth): frame.map_from_camera for depth, frame in zip(depths(), box_lap(), strict=True)}
    return max(poses.separation(submap.placed, true[id(submap.depth)])[0] for submap in past.submaps)


@pytest.mark.parametrize(
    ("drift", "error", "correction", "name"),
    [(JUMP, SAME, poses.invert(JUMP), "odometry had drifted"), (SAME, JUMP, JUMP, "the whole map has moved")],
)
def test_a_closure_is_anchored_before_its_step_and_the_pictures_say_what_it_means(drift, error, correction, name):
    past = after_a_lap(drift).past
    anchor = len(past.submaps) - 1
    assert past.extend(*at_the_start(error, correction))
    assert closure_start(past) == anchor
    assert best_hypothesis(past, anchor, 0.0).name == name


def test_a_correction_that_undoes_a_jump_of_odometry_is_no_closure():
    past = after_a_lap().past
    past.extend(*at_the_start(SAME, JUMP))
    assert closure_start(past) is None
    assert best_hypothesis(past, len(past.submaps) - 2, 0.0) is None


def test_a_sudden_closure_moves_the_map_at_once_and_says_so(caplog):
    corrections = after_a_lap(JUMP)
    assert worst_error_m(corrections.past) > 0.35
    deformation = corrections.follow(*at_the_start(SAME, poses.invert(JUMP)))
    assert worst_error_m(corrections.past) < 0.06
    assert deformation.at(0.0) == pytest.approx(SAME, abs=0.02)
    assert "corrected the pose by 0.36 m" in caplog.text


@pytest.mark.parametrize(("quiet_s", "has_moved"), [(1.5, True), (5, False)])
def test_the_steps_of_a_gradual_closure_are_gathered_until_they_stop(quiet_s, has_moved):
    corrections = after_a_lap(quiet_s=quiet_s)
    for step in range(1, 13):
        correction = poses.interpolate(SAME, JUMP, step / 12)
        assert corrections.follow(*at_the_start(correction, correction, 7.2 + step / 10)) is None
    deformation = corrections.follow(*at_the_start(JUMP, JUMP, 11.0))
    assert bool(deformation) == has_moved
    assert np.allclose((deformation or corrections.settle()).at(0.0), JUMP)
    assert corrections.settle() is None


def test_the_noise_of_a_localiser_moves_nothing():
    corrections = Corrections([], CorrectionFollowing())
    rng = np.random.default_rng(0)
    for depth, frame in zip(depths(), box_lap(), strict=True):
        noise = poses.from_euler([*rng.normal(0, 0.03, 2), 0])
        assert corrections.follow(depth, noise @ frame.map_from_camera, noise, frame.stamp_s) is None
    assert corrections.settle() is None


def test_the_submaps_of_a_stored_map_stay_where_they_are():
    stored = Submap.fixed(box_lap()[0].map_from_camera, depths()[0])
    deformation = after_a_lap(JUMP, [stored]).follow(*at_the_start(SAME, poses.invert(JUMP)))
    assert np.array_equal(stored.placed, box_lap()[0].map_from_camera)
    assert np.array_equal(deformation.at(stored.odometer_m), SAME)
