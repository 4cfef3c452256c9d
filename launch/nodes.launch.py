"""The part that the other launch files share. Any setting can be given as an argument: views:=12 labels:=scannet20"""

import re
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

CONFIG = Path(get_package_share_directory("agent3d_ros")) / "config"
# Also those that the file has as comments, with no space after the #.
NAMES = re.findall(r"^    #?(\w+):", (CONFIG / "agent3d.yaml").read_text(), re.MULTILINE)


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    presets = {path.stem: path for path in (CONFIG / "cameras").glob("*.yaml")}
    if given["camera"] and given["camera"] not in presets:
        raise ValueError(f"camera must be one of {', '.join(sorted(presets))}. For another, set the topics.")
    files = [Path(path).expanduser() for path in (presets.get(given["camera"]), given["params_file"]) if path]
    if missing := [path for path in files if not path.is_file()]:
        raise ValueError(f"params_file {missing[0]} does not exist.")
    # As text: the nodes' schema converts each value, and words the complaint about a bad one.
    arguments = {name: ParameterValue(given[name], value_type=str) for name in NAMES if name in given}
    if "use_sim_time" in given:
        arguments["use_sim_time"] = given["use_sim_time"].lower() == "true"
    parameters = [*map(str, files), *([arguments] if arguments else [])]

    # The mapper may need a while to save on the way out.
    options = {"output": "screen", "parameters": parameters, "sigterm_timeout": "60", "sigkill_timeout": "60"}
    # As Nav2 does it, a robot in a namespace has a transform tree of its own.
    remappings = [("/tf", "tf"), ("/tf_static", "tf_static")] * (given["own_tf"].lower() == "true")
    place = {"namespace": given["namespace"] or None, "remappings": remappings if given["namespace"] else []}
    actions = [Node(package="agent3d_ros", executable=name, **options, **place) for name in given["nodes"].split()]
    if given["feed"] == "bag":
        bag = [given["bag"], given["rate"]]
        actions.append(Node(package="agent3d_ros", executable="player", arguments=bag, output="screen", **place))
    if given["feed"] == "gazebo":
        topics = {"config_file": str(CONFIG / "gazebo_bridge.yaml")}
        actions.append(Node(package="ros_gz_bridge", executable="parameter_bridge", parameters=[topics], **place))
    if given["rviz"].lower() == "true":
        clock = {"use_sim_time": arguments.get("use_sim_time", False)}
        layout = ["-d", str(CONFIG / "agent3d.rviz"), "-f", given.get("fixed_frame", "map")]
        actions.append(Node(package="rviz2", executable="rviz2", arguments=layout, parameters=[clock], **place))
    return actions


def generate_launch_description() -> LaunchDescription:
    actions = [
        DeclareLaunchArgument("nodes", default_value="mapper reasoner", description="The nodes to start."),
        DeclareLaunchArgument("feed", default_value="", description="bag or gazebo: also its player or bridge."),
        DeclareLaunchArgument("params_file", default_value="", description="Your copy of config/agent3d.yaml."),
        DeclareLaunchArgument("camera", default_value="", description="A preset in config/cameras, such as realsense."),
        DeclareLaunchArgument("namespace", default_value="", description="For one of several robots."),
        DeclareLaunchArgument("own_tf", default_value="true", description="false: in a namespace, use /tf."),
        DeclareLaunchArgument("rviz", default_value="true", description="Whether to start RViz."),
        OpaqueFunction(function=nodes),
    ]
    # Without a group, these defaults would replace those of files that are included later, such as Nav2's params_file.
    return LaunchDescription([GroupAction(actions)])
