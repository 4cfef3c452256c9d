"""A robot in Gazebo that waits for a goal: ros2 launch agent3d_ros gazebo.launch.py source:=house.world"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    shared = {"nodes": "gazebo mapper planner reasoner", "feed": "gazebo", "use_sim_time": "true"}
    actions = [
        DeclareLaunchArgument("source", default_value="demo", description="The scene: any SOURCE."),
        DeclareLaunchArgument("allow_motion", default_value="true", description="false: drive it yourself."),
        DeclareLaunchArgument("start_is_clear", default_value="true", description="See docs/safety.md."),
        DeclareLaunchArgument("driver", default_value="cmd_vel", description="nav2, if you start Nav2 too."),
        IncludeLaunchDescription(str(Path(__file__).with_name("nodes.launch.py")), launch_arguments=shared.items()),
    ]
    # The group keeps allow_motion and start_is_clear from a real robot that the same file starts later.
    return LaunchDescription([GroupAction(actions)])
