"""The mapper, planner and reasoner on a real camera: ros2 launch agent3d_ros robot.launch.py camera:=realsense

Nothing moves the base unless allow_motion:=true is given.
"""

from pathlib import Path

from launch.actions import GroupAction, IncludeLaunchDescription

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    shared = str(Path(__file__).with_name("nodes.launch.py"))
    nodes = IncludeLaunchDescription(shared, launch_arguments=[("nodes", "mapper planner reasoner")])
    return LaunchDescription([GroupAction([nodes])])
