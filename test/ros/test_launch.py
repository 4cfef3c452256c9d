import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from ament_index_python.packages import get_package_prefix, get_package_share_directory
from rcl_interfaces.srv import DescribeParameters, GetParameters

from agent3d_ros import load_map
from support.bags import START_S, record, write_bag
from support.frames import room_frames
from support.lidar_room import cloud
from support.paths import ROOT

LAUNCH = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
service = LaunchService()
arguments = [argument.split(":=") for argument in sys.argv[2:]]
included = IncludeLaunchDescription(sys.argv[1], launch_arguments=arguments)
service.include_launch_description(LaunchDescription([included]))
sys.exit(service.run())
"""


@contextmanager
def launched(probe, name, *arguments):
    """As `ros2 launch` does it."""
    pytest.importorskip("launch_ros.actions")
    file = Path(get_package_share_directory("agent3d_ros")) / "launch" / f"{name}.launch.py"
    command = [sys.executable, "-c", LAUNCH, file, "rviz:=false", "labeller:=none", *arguments]
    with (
        probe.log_path.open("a") as log,
        subprocess.Popen(command, stdout=log, stderr=log, cwd=probe.log_path.parent, start_new_session=True) as process,
    ):
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGINT)


def parameters(probe, kind, node, *names):
    client = probe.node.create_client(kind, f"/{node}/{'get' if kind is GetParameters else 'describe'}_parameters")
    probe.until(client.service_is_ready)
    probe.pause(0.5)
    probe.until((future := client.call_async(kind.Request(names=names))).done)
    return future.result()


def test_the_installed_executable_runs_anywhere_on_the_shipped_parameter_file(probe, tmp_path):
    executable = Path(get_package_prefix("agent3d_ros")) / "lib" / "agent3d_ros" / "simulator"
    with subprocess.Popen(
        [executable, "--ros-args", "--params-file", ROOT / "config" / "agent3d.yaml"], cwd=tmp_path
    ) as process:
        try:
            assert (
                parameters(probe, DescribeParameters, "simulator", "rate_hz").descriptors[0].description
                == "Frames a second."
            )
        finally:
            process.terminate()
    assert process.returncode == 0


def test_the_simulation_explores_and_saves(probe, room_ply, tmp_path):
    with launched(
        probe, "simulation", f"source:={room_ply}", "views:=2", "speed_m_s:=4", f"map_path:={tmp_path / 'map'}"
    ):
        probe.until(lambda: "finished after 2 views" in probe.log, 180)
    assert len(load_map(tmp_path / "map").points) > 10_000


@pytest.mark.parametrize(
    ("camera", "topic"),
    [("realsense", "aligned_depth_to_color"), ("zed", "depth_registered"), ("gazebo", "depth_image")],
)
def test_a_robot_takes_its_cameras_topics_and_stands_still(probe, camera, topic):
    with launched(probe, "robot", f"camera:={camera}"):
        probe.diagnosed(topic)
        assert parameters(probe, GetParameters, "planner", "allow_motion").values[0].bool_value is False


@pytest.fixture
def bag_with_commands(tmp_path, monkeypatch):
    """And a `ros2` that says what it was asked."""
    (player := tmp_path / "ros2").write_text('#!/bin/sh\necho "player got: $*"\n')
    player.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    entries = [*record(room_frames()[:2]), cloud(START_S, np.ones((1, 3)))]
    commands = [
        cloud(START_S, np.ones((1, 3)), topic="/agent3d/semantic_map"),
        (entries[0][0], "/cmd_vel", "geometry_msgs/msg/Twist", {"linear": {"x": 1.0}}),
        (entries[0][0], "/goal_pose", "geometry_msgs/msg/PoseStamped", {}),
        (entries[0][0], "/clock", "rosgraph_msgs/msg/Clock", {}),
    ]
    return write_bag(tmp_path / "drive", [*commands, *entries]), {topic for _, topic, _, _ in entries}


def test_the_player_plays_the_senses_and_no_command(bag_with_commands):
    bag, sensed = bag_with_commands
    player = Path(get_package_prefix("agent3d_ros")) / "lib" / "agent3d_ros" / "player"
    said = subprocess.run([player, bag, "2"], capture_output=True, text=True, check=True).stdout
    assert set(said.partition("--rate 2 --topics")[2].split()) == sensed
    assert "is no bag" in subprocess.run([player, "nowhere", "1"], capture_output=True, text=True).stderr


def test_a_bag_is_played_with_its_clock(probe, bag_with_commands):
    with launched(probe, "bag", f"bag:={bag_with_commands[0]}"):
        probe.diagnosed("use_sim_time is set")
        probe.until(lambda: "drive --clock" in probe.log)
