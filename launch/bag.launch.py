"""The mapper on a bag that plays: ros2 launch agent3d_ros bag.launch.py bag:=drive camera:=realsense"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, ExecuteProcess, IncludeLaunchDescription
from launch.substitutions import LaunchConfiguration

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    # The delay lets the mapper subscribe before the bag's first messages, /tf_static among them.
    options = ["--clock", "100", "--delay", "5", "--rate", LaunchConfiguration("rate")]
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="The bag to play."),
            DeclareLaunchArgument("rate", default_value="1.0", description="How fast to play it."),
            IncludeLaunchDescription(
                str(Path(__file__).with_name("nodes.launch.py")), launch_arguments=[("use_sim_time", "true")]
            ),
            ExecuteProcess(cmd=["ros2", "bag", "play", LaunchConfiguration("bag"), *options], output="screen"),
        ]
    )
