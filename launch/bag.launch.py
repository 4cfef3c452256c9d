"""The mapper on a bag that plays: ros2 launch agent3d_ros bag.launch.py bag:=drive camera:=realsense

Only the camera and the transforms are played, so that no recorded command moves a base.
"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    shared = {"feed": "bag", "use_sim_time": "true"}
    actions = [
        DeclareLaunchArgument("bag", description="The bag to play."),
        DeclareLaunchArgument("rate", default_value="1.0", description="How fast to play it."),
        IncludeLaunchDescription(str(Path(__file__).with_name("nodes.launch.py")), launch_arguments=shared.items()),
    ]
    return LaunchDescription([GroupAction(actions)])
