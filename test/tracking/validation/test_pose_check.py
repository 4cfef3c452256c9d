from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import InputError, build_map, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.footage import Footage
from agent3d_ros.sources.raw_frames import CAMERA_AXES, camera_mount
from agent3d_ros.tracking.trusted_poses import pose_verdict
from agent3d_ros.tracking.validation.verdict import changed_settings
from support.bags import record, write_bag
from support.commands import run, run_json
from support.footage import Recorded, reposed, scaled, walk
from support.frames import overlap, points_of
from support.paths import DATA, needs_data

pytestmark = pytest.mark.slow
MOUNT = poses.from_euler([0.3, 0.05, 0.4], pitch=0.3) @ poses.BODY_FROM_OPTICAL


def half_walk():
    return walk()[:24]


def check(source, **options):
    settings = load_settings(**options)
    verdict = pose_verdict(Footage(source, settings))
    return verdict, changed_settings(verdict.reading, settings)


def w_first(pose):
    return poses.from_quaternion(pose[:3, 3], np.roll(poses.quaternion_of(pose), 1))


def shaken(frames, radians):
    rng = np.random.default_rng(0)
    return reposed(frames, lambda pose: pose @ poses.from_twist(radians * rng.normal(size=6)))


@pytest.mark.parametrize(
    ("mistake", "right"),
    [
        (poses.invert, {"pose_direction": "world-to-camera"}),
        (w_first, {"quaternion_order": "wxyz"}),
        (lambda pose: pose @ CAMERA_AXES["opengl"], {"camera_axes": "opengl"}),
        (lambda pose: pose @ poses.invert(CAMERA_AXES["body"]), {"camera_axes": "body"}),
        (lambda pose: scaled(pose, 1000), {"pose_unit_m": 0.001}),
        (lambda pose: poses.invert(scaled(pose, 2.5)), {"pose_direction": "world-to-camera", "pose_unit_m": 0.4}),
    ],
)
def test_a_mistake_in_the_poses_is_named_with_its_right_value(mistake, right):
    verdict, changes = check(Recorded(reposed(walk(), mistake)))
    assert verdict.result == "corrected"
    assert changes == {name: pytest.approx(x, rel=0.03) if isinstance(x, float) else x for name, x in right.items()}


@pytest.mark.parametrize(
    ("fault", "right"),
    [
        ({"unit_m": 1.0}, {"depth_unit_m": 0.001}),
        ({"unit_m": 1 / 5000}, {"depth_unit_m": 0.001}),
        ({"focal_scale": 1.5}, {"focal_scale": 1 / 1.5}),
        ({"late_s": 0.4}, {"time_offset_s": 0.4}),
        ({"focal_scale": 1 / 1.5, "lack_of_poses": "None."}, {"focal_scale": 1.5}),
    ],
)
def test_a_mistake_in_the_camera_is_named_with_its_right_value(fault, right):
    verdict, changes = check(Recorded(half_walk(), **fault))
    assert verdict.result == "corrected"
    assert changes == pytest.approx(right, rel=0.05)


def test_a_missing_mount_is_measured():
    verdict, _ = check(Recorded(reposed(walk(), lambda pose: pose @ poses.invert(MOUNT))))
    metres, radians = poses.separation(camera_mount(verdict.reading, "optical"), MOUNT)
    assert metres < 0.05
    assert radians < 0.02


def test_what_the_user_has_pinned_is_not_changed():
    verdict, _ = check(Recorded(reposed(half_walk(), poses.invert)), pose_direction="camera-to-world")
    assert verdict.result == "disagree"


@pytest.mark.parametrize(("radians", "result"), [(0, "agree"), (0.004, "agree"), (0.018, "rough"), (0.3, "disagree")])
def test_the_verdict_follows_the_size_of_the_error(radians, result):
    verdict, changes = check(Recorded(shaken(walk(), radians)))
    assert (verdict.result, changes) == (result, {})


def test_poses_that_stand_still_while_the_camera_moves_are_refused():
    assert check(Recorded(reposed(walk(), lambda pose: np.eye(4))))[0].result == "disagree"


def test_a_camera_that_stands_still_raises_no_alarm_when_someone_covers_it():
    frames = [replace(walk()[20 if 15 < i < 22 else 0], stamp_s=i / 5) for i in range(40)]
    assert not check(Recorded(reposed(frames, lambda pose: np.eye(4))))[0].is_alarming


@needs_data
@pytest.mark.parametrize(
    ("name", "result"),
    [("office-rgbd", "agree"), ("kitchen-rgbd", "agree"), ("freiburg1-rpy", "agree"), ("gallery", "unchecked")],
)
def test_real_poses_raise_no_alarm(name, result):
    found = run_json("info", DATA / name)["poses"]
    assert (found["verdict"], found["changes"]) == (result, {})
    assert "But" not in found["message"]


def test_the_flag_that_is_named_gives_the_same_map_with_no_warning(tmp_path):
    frames = walk()[:12]
    bag = write_bag(tmp_path / "bag", record(reposed(frames, lambda pose: pose @ CAMERA_AXES["opengl"])))
    assert run_json("info", bag)["poses"]["changes"] == {"camera_axes": "opengl"}
    quick = ("-o", tmp_path / "map", "--labeller", "none", "--views", 2)
    (flag,) = (word for word in run("map", bag, *quick).stderr.split() if word.startswith("--camera"))
    assert "contradict" not in run("map", bag, *quick, flag).stderr
    built = build_map(bag, settings=load_settings(labeller="none", views=2))
    assert built.provenance.poses == "corrected"
    assert overlap(built.points, points_of(frames)) > 0.97


def test_poses_that_nothing_explains_make_no_map_and_the_ways_out_work(tmp_path):
    bag = write_bag(tmp_path / "bag", record(shaken(walk()[:10], 0.3)))
    with pytest.raises(InputError, match=r"Likely causes.*--poses=estimate"):
        build_map(bag, tmp_path / "map", load_settings(labeller="none"))
    assert not (tmp_path / "map").exists()
    assert run_json("info", bag)["poses"]["verdict"] == "disagree"
    for way, origin in (("given", "given"), ("estimate", "estimated")):
        assert build_map(bag, settings=load_settings(labeller="none", views=1, poses=way)).provenance.poses == origin
