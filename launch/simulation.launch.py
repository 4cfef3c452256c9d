"""A simulated base explores a scene: ros2 launch agent3d_ros simulation.launch.py source:=room.ply"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.substitutions import LaunchConfiguration, NotSubstitution

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    shared = {
        "nodes": "simulator mapper planner reasoner",
        "follow_view_goals": NotSubstitution(LaunchConfiguration("allow_motion")),
    }
    actions = [
        DeclareLaunchArgument("source", default_value="demo", description="The scene: any SOURCE."),
        DeclareLaunchArgument("allow_motion", default_value="true", description="false: a camera that flies."),
        DeclareLaunchArgument("start_is_clear", default_value="true", description="See docs/safety.md."),
        DeclareLaunchArgument("explore_on_start", default_value="true", description="false: wait for a client."),
        IncludeLaunchDescription(str(Path(__file__).with_name("nodes.launch.py")), launch_arguments=shared.items()),
    ]
    # The group keeps allow_motion and start_is_clear from a real robot that the same file starts later.
    return LaunchDescription([GroupAction(actions)])
