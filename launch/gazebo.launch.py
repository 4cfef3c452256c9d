"""A robot in Gazebo that waits for a goal: ros2 launch agent3d_ros gazebo.launch.py source:=house.world"""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch_ros.actions import Node

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    topics = Path(get_package_share_directory("agent3d_ros")) / "config" / "gazebo_bridge.yaml"
    shared = {"nodes": "gazebo mapper planner reasoner", "use_sim_time": "true"}
    return LaunchDescription(
        [
            DeclareLaunchArgument("source", default_value="demo", description="The scene: any SOURCE."),
            DeclareLaunchArgument("allow_motion", default_value="true", description="false: drive it yourself."),
            DeclareLaunchArgument("start_is_clear", default_value="true", description="See docs/safety.md."),
            DeclareLaunchArgument("driver", default_value="cmd_vel", description="nav2, if you start Nav2 too."),
            Node(package="ros_gz_bridge", executable="parameter_bridge", parameters=[{"config_file": str(topics)}]),
            IncludeLaunchDescription(str(Path(__file__).with_name("nodes.launch.py")), launch_arguments=shared.items()),
        ]
    )
