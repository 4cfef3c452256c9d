"""Clocks that differ, jump, stand still or start again, and two publishers of one transform."""

from copy import deepcopy

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.sources.opening import open_source
from agent3d_ros.storage.exports import messages
from support.bags import MOUNT, PERIOD_S, START_S, record, tf, write_bag
from support.box_room import box_lap
from support.frames import read_frames

FRAMES = box_lap()[:16]


def restamped(entries, word, stamp_at):
    """The topics with that word take their stamps from their times in the bag."""
    entries = deepcopy(entries)
    for time_s, topic, _, fields in entries:
        for part in fields.get("transforms", [fields]) if word in topic else ():
            part["header"] = messages.header(part["header"]["frame_id"], stamp_at(time_s))
    return entries


def assert_true_poses(frames):
    assert np.allclose([f.map_from_camera for f in frames], [f.map_from_camera for f in FRAMES], atol=1e-4)


@pytest.mark.parametrize(("word", "ahead_s", "gap_s"), [("/camera", 37, -37), ("/tf", 12 - START_S, 12 - START_S)])
def test_the_gap_between_two_clocks_is_measured_and_cures_them(tmp_path, word, ahead_s, gap_s):
    bag = write_bag(tmp_path / "bag", restamped(record(FRAMES), word, lambda time_s: time_s + ahead_s))
    assert open_source(bag, load_settings()).source.clock_gap_s() == gap_s
    assert_true_poses(read_frames(bag, time_offset_s=gap_s)[0])


def test_one_clock_that_starts_again_is_not_taken_for_two(tmp_path):
    entries = restamped(record(FRAMES), "/", lambda time_s: 1 + round((time_s - START_S) / PERIOD_S) % 7 * PERIOD_S)
    bag = write_bag(tmp_path / "bag", entries)
    assert open_source(bag, load_settings()).source.clock_gap_s() == 0
    assert_true_poses(read_frames(bag)[0])


def test_stamps_that_stand_still_take_the_bags_times(tmp_path, caplog):
    bag = write_bag(tmp_path / "bag", restamped(record(FRAMES), "/camera", lambda time_s: START_S))
    assert_true_poses(read_frames(bag)[0])
    assert "the bag's own times are used" in caplog.text


def test_a_clock_that_jumps_half_way_is_named_and_no_offset_is_advised(tmp_path):
    entries = restamped(record(FRAMES), "/camera", lambda time_s: time_s + 20 * (time_s > START_S + 1.5))
    frames, drops = read_frames(write_bag(tmp_path / "bag", entries))
    (sentence,) = drops.explain()
    assert len(frames) == 8
    assert "clocks has jumped" in sentence
    assert "time_offset_s" not in sentence


def test_a_second_publisher_is_named_and_the_odometry_topic_cures_it(tmp_path):
    entries = record(FRAMES, pose_topic="/odom")
    for i, frame in enumerate(FRAMES):
        base = frame.map_from_camera @ poses.invert(MOUNT @ poses.BODY_FROM_OPTICAL)
        for tick in range(4):
            pose = poses.from_euler([0.3 * (tick % 2), 0, 0]) @ base
            entries.append(tf("/tf", "odom", "base_link", START_S + i * PERIOD_S + 0.02 * (tick - 3), pose))
    bag = write_bag(tmp_path / "bag", entries)
    assert "two sources publish the same transform" in read_frames(bag)[1].counts
    assert_true_poses(read_frames(bag, pose_topic="/odom")[0])
