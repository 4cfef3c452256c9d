"""A TurtleBot 4 with slam_toolbox and Nav2, on the computer beside it: ros2 launch agent3d_ros turtlebot4.launch.py

Untried on the robot: see docs/turtlebot4.md. The planner moves nothing unless allow_motion:=true is given.
"""

import tempfile
from pathlib import Path
from typing import Any

import yaml
from ament_index_python.packages import PackageNotFoundError, get_package_share_directory
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration

from launch import LaunchContext, LaunchDescription

# Nav2's own, in each release's format. It plans for each new goal at once, and never backs up or spins to recover.
BEHAVIOUR_TREE = "behavior_trees/navigate_w_replanning_only_if_goal_is_updated.xml"


def share(package: str) -> Path:
    try:
        return Path(get_package_share_directory(package))
    except PackageNotFoundError as error:
        raise ValueError(f"{package} is not installed. Install ros-$ROS_DISTRO-turtlebot4-navigation.") from error


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    deeper = {name: merged(base.get(name, {}), value) for name, value in changes.items() if isinstance(value, dict)}
    return base | changes | deeper


def theirs(context: LaunchContext, name: str, **arguments: str) -> list[GroupAction]:
    """One of the robot's launch files. It gets no other argument, since it reads params_file and autostart too."""
    given = context.launch_configurations
    arguments |= {each: given[each] for each in ("namespace", "use_sim_time")}
    file = IncludeLaunchDescription(str(share("turtlebot4_navigation") / "launch" / name))
    return [GroupAction([file], forwarding=False, launch_configurations=arguments)]


def slam(context: LaunchContext) -> list[GroupAction]:
    return theirs(context, "slam.launch.py")


def nav2(context: LaunchContext) -> list[GroupAction]:
    base = context.launch_configurations["nav2_params"] or share("turtlebot4_navigation") / "config" / "nav2.yaml"
    changes = yaml.safe_load((share("agent3d_ros") / "config" / "turtlebot4" / "nav2.yaml").read_text())
    tree = {"default_nav_to_pose_bt_xml": str(share("nav2_bt_navigator") / BEHAVIOUR_TREE)}
    changes["bt_navigator"] = {"ros__parameters": tree}
    parameters = yaml.safe_load(Path(base).expanduser().read_text())
    if not (isinstance(parameters, dict) and "bt_navigator" in parameters):
        raise ValueError(f"nav2_params {base} has no bt_navigator at its top. Start from the robot's own nav2.yaml.")
    with tempfile.NamedTemporaryFile("w", prefix="agent3d-nav2-", suffix=".yaml", delete=False) as file:
        yaml.safe_dump(merged(parameters, changes), file)
    return theirs(context, "nav2.launch.py", params_file=file.name)


def generate_launch_description() -> LaunchDescription:
    robot = str(Path(__file__).with_name("robot.launch.py"))
    actions = [
        DeclareLaunchArgument("namespace", default_value="", description="The robot's, if it has one."),
        DeclareLaunchArgument("use_sim_time", default_value="false", description="For a simulated robot."),
        DeclareLaunchArgument("slam", default_value="true", description="false: you start SLAM or a localiser."),
        DeclareLaunchArgument("nav2", default_value="true", description="false: you start Nav2, or use none."),
        DeclareLaunchArgument("nav2_params", default_value="", description="Your copy of the robot's nav2.yaml."),
        OpaqueFunction(function=slam, condition=IfCondition(LaunchConfiguration("slam"))),
        OpaqueFunction(function=nav2, condition=IfCondition(LaunchConfiguration("nav2"))),
        IncludeLaunchDescription(robot, launch_arguments=[("camera", "turtlebot4")]),
    ]
    return LaunchDescription([GroupAction(actions)])
