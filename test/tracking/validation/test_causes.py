"""The check names the true cause, and the settings that it advises cure it. The frames are of a made-up room."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.simulators.faults import with_depth_faults
from agent3d_ros.sources.footage import Footage
from agent3d_ros.tracking.trusted_poses import pose_verdict
from agent3d_ros.tracking.validation.verdict import changed_settings
from support.box_room import box_frame, box_lap
from support.footage import Recorded, reposed, scaled

pytestmark = pytest.mark.slow
CAMERA = Intrinsics.from_fov(240, 180, 70)
ELSEWHERE = poses.from_euler([0.8, 0.2, 0], yaw=0.3)


@cache
def lap():
    return [box_frame(frame.map_from_camera, frame.stamp_s, camera=CAMERA) for frame in box_lap(24)[:10]]


def check(frames, has_poses=True, **options):
    settings = load_settings(**options)
    verdict = pose_verdict(Footage(Recorded(frames, lack_of_poses="" if has_poses else "None."), settings))
    return verdict, changed_settings(verdict.reading, settings)


def with_depth(change, frames=None):
    return [replace(frame, depth_m=np.float32(change(frame.depth_m.copy()))) for frame in frames or lap()]


def with_lens(**changes):
    return [replace(frame, intrinsics=replace(CAMERA, **changes)) for frame in lap()]


def moved_if(is_moved):
    return [reposed([f], ELSEWHERE.__matmul__)[0] if is_moved(i) else f for i, f in enumerate(lap())]


def along_rays(depth_m):
    return depth_m * np.linalg.norm(CAMERA.rays(), axis=-1)


def with_mast(depth_m):
    depth_m[:, 204:228] = 0.3
    return depth_m


@pytest.mark.parametrize(
    ("frames", "has_poses", "right"),
    [
        (lambda: with_lens(cx=CAMERA.cx + 30), True, {"cx_shift": -30 / 240}),
        (lambda: with_lens(fy=CAMERA.fy * 1.33), True, {"fy_scale": 1 / 1.33}),
        (lambda: with_depth(along_rays), True, {"depth_along": "ray"}),
        (lambda: with_depth(along_rays), False, {"depth_along": "ray"}),
        (lambda: with_depth(lambda depth_m: np.minimum(depth_m, 1.8)), True, {"no_depth_m": 1.8}),
        (lambda: with_depth(lambda depth_m: depth_m / 15.7), True, {"depth_unit_m": 0.0157}),
        (lambda: with_depth(with_mast), True, {"own_body": "0.83,0,0.97,1,0.34"}),
    ],
    ids=["cx", "fy", "ray", "ray with no poses", "far plane", "stretched to 8 bits", "mast"],
)
def test_a_mistake_in_the_pictures_is_named_and_no_pose_is_bent_to_it(frames, has_poses, right):
    verdict, changes = check(frames(), has_poses)
    assert verdict.result == "corrected"
    assert changes == {name: pytest.approx(x, rel=0.05) if isinstance(x, float) else x for name, x in right.items()}


def test_a_lens_that_may_not_be_corrected_gets_no_mount_in_its_place():
    verdict, changes = check(with_lens(fy=CAMERA.fy * 0.6), fy_scale=1.001)
    assert "camera_mount" not in changes
    assert verdict.is_alarming


def test_poses_that_are_one_row_off_are_moved_by_just_one_frame():
    frames = [
        replace(frame, map_from_camera=later.map_from_camera) for frame, later in zip(lap(), lap()[1:], strict=False)
    ]
    assert check(frames)[1] == {"time_offset_s": -0.2}


def test_a_jump_is_named_and_each_part_can_be_mapped():
    frames = moved_if(lambda i: i >= 5)
    verdict, _ = check(frames)
    assert verdict.result == "disagree"
    assert "and 17° after 1.0 s" in verdict.cause.text
    parts = verdict.cause.cures[2:]
    assert parts == ({"until_s": 0.9}, {"from_s": 0.9})
    assert [check(frames, **part)[0].result for part in parts] == ["agree", "agree"]


def test_two_sources_in_turn_are_named_however_slowly_they_come():
    verdict, changes = check(moved_if(lambda i: i % 4 > 1))
    assert (verdict.result, changes) == ("disagree", {})
    assert "two sources" in verdict.cause.text


def test_where_poses_share_the_depths_wrong_unit_both_are_advised():
    frames = reposed(with_depth(lambda depth_m: depth_m / 10), lambda pose: scaled(pose, 0.1))
    cure = check(frames)[0].remark.cures[0]
    assert cure == {"depth_unit_m": 0.01, "pose_unit_m": 10}
    assert not check(frames, **cure)[0].is_alarming


def test_heavy_stereo_noise_is_not_blamed_on_the_poses():
    noisy = load_settings(depth_noise=0.03)
    rng = np.random.default_rng(0)
    verdict, changes = check(with_depth(lambda depth_m: with_depth_faults(depth_m, noisy, rng)))
    assert (verdict.result, changes) == ("agree", {})


def test_wheels_that_misjudge_turns_to_the_left_and_right_are_not_two_sources():
    yaws = [0, 0.2, 0.4, 0.2, 0, 0.2, 0.4]
    frames = [
        box_frame(poses.look([2.2, 1.5, 1.2], 0.5 + yaw, 0.35), i / 2, camera=CAMERA) for i, yaw in enumerate(yaws)
    ]
    overturned = [poses.look([2.2, 1.5, 1.2], 0.5 + 1.25 * yaw, 0.35) for yaw in yaws]
    verdict, changes = check([replace(f, map_from_camera=pose) for f, pose in zip(frames, overturned, strict=True)])
    assert (verdict.result, verdict.cause, changes) == ("rough", None, {})
