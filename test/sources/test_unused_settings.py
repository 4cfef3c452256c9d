"""No flag is ignored in silence."""

import numpy as np
import pytest

from agent3d_ros import load_settings
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.sources.unused_settings import warn_of_unused_settings
from support.bags import START_S, info, record, write_bag
from support.box_room import CAMERA, box_lap
from support.commands import run
from support.scenes import room_mesh


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    entries = [*record(box_lap()[:2]), info("/infra/camera_info", "infra_frame", START_S, CAMERA)]
    return write_bag(tmp_path_factory.mktemp("flags") / "bag", entries)


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"units": "mm"}, "--units for this source, since it is a recording"),
        ({"imu_topic": "/imu"}, "--imu-topic for this source, since it has poses"),
        ({"poses": "estimate", "fixed_frame": "map"}, "--fixed-frame for this source, since its poses are estimated"),
        ({"min_range_m": 1}, "--min-range-m for this source, since it has no lidar"),
        ({"wait_s": 1}, "--wait-s for this source, since a bag's pictures wait 2 s"),
        (
            {"odom_frame": "odometry"},
            "--odom-frame for this source, since the frames above the camera are base_link, odom",
        ),
        ({"depth_info_topic": "/infra/camera_info"}, "--depth-info-topic for this source, since that info is of infra"),
        ({"base_frame": "odom", "wait_s": 5, "mirror_depth": "none", "max_depth_m": 4}, ""),
    ],
)
def test_a_flag_that_has_no_bearing_on_a_bag_is_named(bag, caplog, options, warning):
    settings = load_settings(**options)
    warn_of_unused_settings(open_source(bag, settings), settings)
    assert [warning in message for message in caplog.messages] == ([True] if warning else [])


@pytest.mark.parametrize(("is_simulated", "flags"), [(False, ["--max-depth-m"]), (True, ["--max-depth-m", "--up"])])
def test_a_scan_takes_no_flag_of_a_recording_and_a_world_no_axis(caplog, is_simulated, flags):
    warn_of_unused_settings(Scan(room_mesh(), np.eye(4), is_simulated), load_settings(max_depth_m=4, up="y"))
    assert [word for word in caplog.text.split() if word.startswith("--")] == flags


def test_info_says_it_too(bag):
    assert "No use is made of --imu-topic" in run("info", bag, "--imu-topic", "/imu").stderr
