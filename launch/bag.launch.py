"""The mapper on a bag that plays: ros2 launch agent3d_ros bag.launch.py bag:=drive camera:=realsense"""

from pathlib import Path

from ament_index_python.packages import get_package_prefix
from launch.actions import DeclareLaunchArgument, ExecuteProcess, IncludeLaunchDescription
from launch.substitutions import LaunchConfiguration

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    # It runs ros2 bag play on the camera and the transforms alone, so that no recorded command moves a base.
    player = str(Path(get_package_prefix("agent3d_ros")) / "lib" / "agent3d_ros" / "player")
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="The bag to play."),
            DeclareLaunchArgument("rate", default_value="1.0", description="How fast to play it."),
            IncludeLaunchDescription(
                str(Path(__file__).with_name("nodes.launch.py")), launch_arguments=[("use_sim_time", "true")]
            ),
            ExecuteProcess(cmd=[player, LaunchConfiguration("bag"), LaunchConfiguration("rate")], output="screen"),
        ]
    )
