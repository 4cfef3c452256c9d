"""What the launch files start, and with what. Each program is a stand-in that prints its arguments."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.installs import program
from support.paths import ROOT

pytest.importorskip("launch_ros.actions")

# Includes ours with no group, as users do, and then a file that has defaults of its own, as Nav2's has.
LAUNCH = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
service = LaunchService()
ours = IncludeLaunchDescription(sys.argv[1], launch_arguments=[argument.split(":=") for argument in sys.argv[2:]])
theirs = DeclareLaunchArgument("params_file", default_value="nav2.yaml")
say = OpaqueFunction(function=lambda context: print("left:", context.launch_configurations))
service.include_launch_description(LaunchDescription([ours, theirs, say]))
sys.exit(service.run())
"""
THEIR_FILE = """
from launch import LaunchDescription
from launch.actions import OpaqueFunction
def generate_launch_description():
    return LaunchDescription([OpaqueFunction(function=lambda context: print("{}:", context.launch_configurations))])
"""
PROGRAMS = {
    "agent3d_ros": ("mapper", "planner", "reasoner", "simulator", "gazebo", "player"),
    "ros_gz_bridge": ("parameter_bridge",),
    "rviz2": ("rviz2",),
    "nav2_bt_navigator": (),
    "turtlebot4_navigation": (),
}
STOCK_NAV2 = {
    "bt_navigator": {"ros__parameters": {"global_frame": "map"}},
    "controller_server": {"ros__parameters": {"FollowPath": {"vx_min": -0.35, "time_steps": 56}}},
}


@pytest.fixture
def launch(tmp_path):
    """Gives what each program or file printed, by its name."""
    (index := tmp_path / "share" / "ament_index" / "resource_index" / "packages").mkdir(parents=True)
    for package, names in PROGRAMS.items():
        (index / package).touch()
        (tmp_path / "share" / package).mkdir()
        for name in names:
            program(tmp_path / "lib" / package / name, f'echo "{name}: $*" >>{tmp_path}/started')
    (tmp_path / "share" / "agent3d_ros" / "config").symlink_to(ROOT / "config")
    for folder in ("launch", "config"):
        (tmp_path / "share" / "turtlebot4_navigation" / folder).mkdir()
    for name in ("slam", "nav2"):
        (tmp_path / f"share/turtlebot4_navigation/launch/{name}.launch.py").write_text(THEIR_FILE.format(name))
    (tmp_path / "share/turtlebot4_navigation/config/nav2.yaml").write_text(yaml.safe_dump(STOCK_NAV2))

    def run(name, *arguments):
        variables = {"AMENT_PREFIX_PATH": f"{tmp_path}:{os.environ['AMENT_PREFIX_PATH']}", "TMPDIR": str(tmp_path)}
        command = [sys.executable, "-c", LAUNCH, ROOT / "launch" / f"{name}.launch.py", *arguments]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
        return dict(re.findall(r"^(\w+): (.*)$", done.stdout + (tmp_path / "started").read_text(), re.MULTILINE))

    return run


@pytest.mark.parametrize(
    ("name", "more"),
    [("nodes", []), ("simulation", ["simulator"]), ("gazebo", ["parameter_bridge"]), ("bag", ["player"])],
)
def test_all_starts_in_the_namespace_and_no_default_is_left_for_a_later_file(launch, name, more):
    said = launch(name, "namespace:=one", "bag:=drive")
    assert yaml.safe_load(said.pop("left")) == {"namespace": "one", "bag": "drive", "params_file": "nav2.yaml"}
    assert {"mapper", "rviz2", *more} <= said.keys()
    assert ("player" in said) == (name == "bag")
    assert all("__ns:=/one" in arguments and "/tf:=tf" in arguments for arguments in said.values())


@pytest.mark.parametrize(("given", "topic"), [([], None), (["lidar_rings:=32"], "lidar/points")])
def test_gazebos_lidar_takes_the_depth_cameras_place(launch, given, topic):
    file = Path(re.search(r"--params-file (\S+)", launch("gazebo", *given)["mapper"])[1])
    (parameters,) = yaml.safe_load(file.read_text()).values()
    assert parameters["ros__parameters"].get("depth_topic") == topic


def test_the_turtlebots_nav2_never_reverses_or_recovers_and_gets_none_of_our_arguments(launch, tmp_path):
    (own := tmp_path / "own.yaml").touch()
    said = launch("turtlebot4", "namespace:=/tb4", f"params_file:={own}", "autostart:=false")
    assert yaml.safe_load(said["slam"]) == {"namespace": "/tb4", "use_sim_time": "false"}
    given = yaml.safe_load(said["nav2"])
    assert given.keys() == {"namespace", "use_sim_time", "params_file"}
    with open(given["params_file"]) as file:
        nav2 = {node: each["ros__parameters"] for node, each in yaml.safe_load(file).items()}
    assert nav2["bt_navigator"]["global_frame"] == "map"
    assert nav2["bt_navigator"]["default_nav_to_pose_bt_xml"].endswith("only_if_goal_is_updated.xml")
    assert nav2["controller_server"]["FollowPath"].items() >= {"vx_min": 0, "time_steps": 56}.items()
    assert nav2["velocity_smoother"]["min_velocity"][0] == 0
    files = re.findall(r"--params-file (\S+)", said["planner"])
    assert [os.path.basename(name) for name in files[:2]] == ["turtlebot4.yaml", "own.yaml"]
    for name in files:
        with open(name) as file:
            assert not re.search("allow_motion|start_is_clear", file.read())
