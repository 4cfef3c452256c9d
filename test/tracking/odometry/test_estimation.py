from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros import InputError, build_map, load_settings, update_map
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.accuracy.odometry import path_error_m
from agent3d_ros.storage.exports import messages
from support.bags import MOUNT, PERIOD_S, START_S, record, tf, without, write_bag
from support.commands import run_json
from support.footage import walk
from support.paths import DATA, needs_data

pytestmark = pytest.mark.slow


def bare(frames):
    return without(record(frames), "/tf")


def estimated(path, entries, output=None, **options):
    return build_map(write_bag(path, entries), output, load_settings(labeller="none", views=2, **options))


def true_poses(times_s):
    return np.array([walk()[round(time_s / PERIOD_S)].map_from_camera for time_s in times_s])


def error_m(built):
    return path_error_m(built.trajectory["position"], true_poses(built.trajectory["time_s"])[:, :3, 3])


def tilt_deg(built):
    found = built.trajectory["position"]
    true = true_poses(built.trajectory["time_s"])[:, :3, 3]
    return np.degrees(np.arccos(min(poses.best_fit(found, true)[2, 2], 1)))


def dark(frame):
    return replace(frame, color=np.zeros_like(frame.color), depth_m=np.full_like(frame.depth_m, 0.5))


def test_a_bag_with_no_poses_needs_no_flag_and_its_path_is_written_level(tmp_path):
    built = estimated(tmp_path / "bag", bare(walk()), tmp_path / "map")
    rows = np.loadtxt(tmp_path / "map" / "trajectory.txt")
    assert (built.provenance.poses, len(rows)) == ("estimated", built.provenance.frames["used"])
    assert set(built.provenance.frames["dropped"]) <= {"the camera barely moved"}
    assert path_error_m(rows[:, 1:4], true_poses(rows[:, 0])[:, :3, 3]) < 0.01
    assert tilt_deg(built) < 1
    assert "estimated from the pictures" in built.provenance.warnings[0]


def test_lost_frames_are_dropped_and_the_two_segments_join_when_the_loop_closes(tmp_path):
    lost = [0, *range(14, 26)]
    built = estimated(tmp_path / "bag", bare([dark(f) if i in lost else f for i, f in enumerate(walk())]))
    assert built.provenance.frames["dropped"]["the camera could not be tracked"] == len(lost)
    assert built.trajectory["time_s"][0] == pytest.approx(PERIOD_S, abs=1e-3)
    assert error_m(built) < 0.02


def test_frames_that_share_nothing_are_refused(tmp_path):
    with pytest.raises(InputError, match="only 1 of 5 frames"):
        estimated(tmp_path / "bag", bare(walk()[::10]))


def test_an_imu_says_where_up_is_for_a_camera_on_its_side(tmp_path):
    frames = [frame.turned(1) for frame in walk()[:6]]
    entries = [*bare(frames), tf("/tf_static", "camera_optical_frame", "imu", START_S, MOUNT)]
    for i, frame in enumerate(frames):
        reading = dict(zip("xyz", 9.8 * (frame.map_from_camera @ MOUNT)[2, :3], strict=True))
        fields = {"header": messages.header("imu", START_S + i * PERIOD_S), "linear_acceleration": reading}
        entries.insert(0, (START_S + i * PERIOD_S, "/imu", "sensor_msgs/msg/Imu", fields))
    built = estimated(tmp_path / "bag", entries)
    first = poses.from_quaternion((0, 0, 0), built.trajectory["quaternion"][0])
    assert first[2, :3] @ frames[0].map_from_camera[2, :3] > np.cos(np.radians(2))


def test_a_camera_on_its_side_with_no_imu_is_levelled_by_its_turning(tmp_path):
    assert tilt_deg(estimated(tmp_path / "bag", bare([frame.turned(3) for frame in walk()[:24]]))) < 1


def test_refining_takes_the_drift_out_and_keeps_the_frame(tmp_path):
    drifting = [
        replace(frame, map_from_camera=poses.from_euler([0.006 * i, 0, 0]) @ frame.map_from_camera)
        for i, frame in enumerate(walk())
    ]
    built = estimated(tmp_path / "bag", record(drifting), poses="refine")
    assert built.provenance.poses == "corrected"
    assert error_m(built) < 0.015
    assert np.abs(built.trajectory["position"].mean(axis=0) - (3.6, 5.6, 1.3)).max() < 0.2


def test_a_later_visit_with_no_poses_is_aligned_by_itself(tmp_path):
    quick = load_settings(labeller="none")
    build_map(write_bag(tmp_path / "first", record(walk()[:24])), tmp_path / "map", quick)
    later = without(record(walk()[:24][::-1], start_s=START_S + 100), "/tf")
    built = update_map(tmp_path / "map", write_bag(tmp_path / "second", later), quick)
    assert np.abs(built.trajectory["position"][-1] - walk()[0].map_from_camera[:3, 3]).max() < 0.05


@needs_data
@pytest.mark.parametrize("name", ["freiburg1-rpy", "office-rgbd"])
def test_real_paths_are_within_five_centimetres(name):
    result = run_json("eval", "odometry", DATA / name)
    assert result["error_m"] < 0.05
    assert result["lost"] == 0
