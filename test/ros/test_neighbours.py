"""Beside other robots and programs: namespaces, a second clock, and Nav2's lifecycle manager."""

import time
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from agent3d_ros.app.revising import save_map
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.locations import CONFIG
from agent3d_ros.core.files.reading import read_yaml
from agent3d_ros.msg import MapperStatus
from agent3d_ros.nodes import player
from agent3d_ros.nodes.assistant import running_assistant
from agent3d_ros.nodes.common.topics import DrainedSubscription
from support.assistant import assistant
from support.bags import record, write_bag
from support.frames import room_frames
from support.two_rooms import first_day

CAMERA = ("color/camera_info", "color/image_raw", "depth/image_raw")
IN_ONE = ("--ros-args", "-r", "__ns:=/one")
OWN_TF = ("-r", "/tf:=tf", "-r", "/tf_static:=tf_static")
MOVED_CAMERA = {f"/camera/{name}:=/one/camera/{name}" for name in CAMERA}


@pytest.mark.parametrize(
    ("recorded_in", "arguments", "rules"),
    [
        ("", ("--ros-args",), set()),
        ("", IN_ONE, MOVED_CAMERA),
        ("", IN_ONE + OWN_TF, MOVED_CAMERA | {"/tf:=/one/tf", "/tf_static:=/one/tf_static"}),
        ("/one", IN_ONE + OWN_TF, set()),
    ],
)
def test_a_bag_is_played_into_the_players_namespace(tmp_path, recorded_in, arguments, rules):
    entries = [(time_s, recorded_in + topic, *rest) for time_s, topic, *rest in record(room_frames(1))]
    command = player.command(str(write_bag(tmp_path / "drive", entries)), "1", *arguments)
    assert {word for word in command if ":=" in word} == rules
    assert ("--remap" in command) == bool(rules)


def test_rviz_and_the_bridge_follow_their_namespace():
    manager = read_yaml(CONFIG / "agent3d.rviz")["Visualization Manager"]
    topics = [each["Topic"]["Value"] for each in manager["Displays"] + manager["Tools"] if "Topic" in each]
    topics += [each["ros_topic_name"] for each in read_yaml(CONFIG / "gazebo_bridge.yaml")]
    assert {"goal_pose", "cmd_vel"} <= set(topics)
    assert {topic for topic in topics if topic.startswith("/")} == {"/clock", "/tf"}


def test_a_burst_of_transforms_is_taken_in_one_turn_of_a_busy_node(probe):
    probe.node.every = probe.node.create_timer
    publisher = probe.node.create_publisher(TFMessage, "/tf", 100)
    subscription = DrainedSubscription(probe.node, [("/tf", TFMessage)], lambda message: None, 100)
    probe.until(lambda: subscription.publishers and publisher.get_subscription_count())
    for _ in range(50):
        publisher.publish(TFMessage())
    time.sleep(0.5)
    assert probe.until(lambda: subscription.received) == 50


def test_a_namespace_that_ros_would_refuse_is_named():
    with pytest.raises(InputError, match="'robot-1' is no ROS namespace"), running_assistant("mcp", "robot-1"):
        pass


def test_a_mapper_in_a_namespace_serves_an_assistant_and_names_a_second_clock(probe, tmp_path):
    save_map(first_day(), stored := tmp_path / "map")
    statuses = probe.listen("/one/agent3d/status", MapperStatus)
    probe.start("mapper", namespace="one", labeller="none", use_sim_time=True, map_path=stored)
    probe.node.create_publisher(Clock, "/clock", 1)
    probe.until(lambda: statuses, 300)
    assert "several publishers" not in probe.diagnosed("use_sim_time is set").message
    probe.node.create_publisher(Clock, "/clock", 1)
    probe.diagnosed("/clock has several publishers")

    async def talk():
        async with assistant("--live", "--namespace", "one") as client:
            return await client.call_tool("find", {"what": "sofa"})

    with ThreadPoolExecutor(1) as pool:
        probe.until((answer := pool.submit(anyio.run, talk)).done, 300)
    assert not answer.result().is_error, answer.result()


def test_a_managed_node_keeps_a_bond_only_while_it_is_active(probe):
    beats = probe.listen("/one/bond", pytest.importorskip("bond.msg").Status, 100)
    probe.start("planner", namespace="one", autostart=False)

    def change(transition):
        assert probe.call("/one/planner/change_state", ChangeState, transition=Transition(id=transition)).success
        return probe.node.get_clock().now().nanoseconds

    configured_ns = change(Transition.TRANSITION_CONFIGURE)
    change(Transition.TRANSITION_ACTIVATE)
    probe.until(lambda: len(beats) > 3)
    inactive_ns = change(Transition.TRANSITION_DEACTIVATE)
    probe.pause(1)
    assert {(beat.id, beat.active, beat.instance_id) for beat in beats} == {("planner", True, beats[0].instance_id)}
    assert all(
        configured_ns < beat.header.stamp.sec * 10**9 + beat.header.stamp.nanosec < inactive_ns for beat in beats
    )
