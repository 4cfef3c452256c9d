"""A robot in Gazebo that waits for a goal: ros2 launch agent3d_ros gazebo.launch.py source:=house.world"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction

from launch import LaunchContext, LaunchDescription


def lidar_topic(context: LaunchContext) -> list[DeclareLaunchArgument]:
    """A lidar takes the depth camera's place, as the simulator node's does."""
    has_lidar = context.launch_configurations.get("lidar_rings", "0") != "0"
    return [DeclareLaunchArgument("depth_topic", default_value="lidar/points")] if has_lidar else []


def generate_launch_description() -> LaunchDescription:
    shared = {"nodes": "gazebo mapper planner reasoner", "feed": "gazebo", "use_sim_time": "true"}
    actions = [
        DeclareLaunchArgument("source", default_value="demo", description="The scene: any SOURCE."),
        DeclareLaunchArgument("allow_motion", default_value="true", description="false: drive it yourself."),
        DeclareLaunchArgument("start_is_clear", default_value="true", description="See docs/safety.md."),
        DeclareLaunchArgument("driver", default_value="cmd_vel", description="nav2, if you start Nav2 too."),
        OpaqueFunction(function=lidar_topic),
        IncludeLaunchDescription(str(Path(__file__).with_name("nodes.launch.py")), launch_arguments=shared.items()),
    ]
    # The group keeps allow_motion and start_is_clear from a real robot that the same file starts later.
    return LaunchDescription([GroupAction(actions)])
