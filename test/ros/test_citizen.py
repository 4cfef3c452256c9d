"""Namespaces, lifecycle, parameters that change, and standard messages."""

import math
import re

import numpy as np
from geometry_msgs.msg import Twist
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav_msgs.msg import Odometry
from rclpy.action import ActionServer
from sensor_msgs.msg import CameraInfo, Image, LaserScan, PointCloud2
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray

from agent3d_ros.action import Do, Explore, FindObject, Skill
from agent3d_ros.core.geometry import poses
from agent3d_ros.nodes.common.topics import LATCHED, to_ros
from agent3d_ros.simulators.mesh_robot import GATE_CAMERA
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.storage.exports import messages
from support.ros import xyz_of
from support.scenes import SOFA_AT, as_trimesh, room_mesh


def place_of(odometry):
    return odometry.pose.pose.position.x, odometry.pose.pose.position.y


def test_two_robots_in_two_namespaces_each_map_and_search_on_their_mappers_models(probe, room_ply, tmp_path):
    as_trimesh(room_mesh()).apply_translation((20, 0, 0)).export(other_ply := tmp_path / "other.ply")
    robots = {"one": (room_ply, 0), "two": (other_ply, 20)}
    picked, planners, clouds = [], {}, {}

    def pick(handle):
        picked.append(handle.request)
        handle.succeed()
        return Skill.Result(success=True)

    skill = ActionServer(probe.node, Skill, "/two/agent3d/skills/clean", pick)
    for name, (source, x) in robots.items():
        clouds[name] = probe.listen(f"/{name}/agent3d/semantic_map", PointCloud2)
        probe.simulate(namespace=name, source=source, start=f"{x + 2.5},3.3,-1.5", rate_hz=1, speed_m_s=2)
        probe.start_true("mapper", namespace=name)
        planners[name] = probe.start(
            "planner", namespace=name, allow_motion=True, start_is_clear=True, sensor_timeout_s=60
        )
    detections = probe.listen("/one/agent3d/detections", Detection3DArray)
    probe.until(lambda: all(clouds.values()), 180)
    finding = probe.send(FindObject, namespace="/one", request="the sofa")
    doing = probe.send(Do, feedback := [], namespace="/two", instruction="Clean the sofa.")
    found, done = probe.result(finding), probe.result(doing)
    skill.destroy()

    assert (found.found, done.done, [step.kind for step in done.steps]) == (True, True, ["go_to", "skill"])
    assert abs(found.position.point.x - SOFA_AT[0]) < 1
    assert [(call.thing, round(call.position.point.x - SOFA_AT[0], -1)) for call in picked] == [("the sofa", 20)]
    assert probe.log.count("drives on the mapper's map") == 2
    assert {each.step.number for each in feedback} == {1, 2}
    for name, (_, x) in robots.items():
        assert np.abs(xyz_of(clouds[name][-1])[:, 0] - x - 2.5).max() < 3
        with open(f"/proc/{planners[name].pid}/maps") as libraries:
            assert not re.search("libtorch|libopenvino_intel", libraries.read())
    topics = [topic for topic, _ in probe.node.get_topic_names_and_types() if probe.node.count_publishers(topic)]
    assert {topic for topic in topics if not topic.startswith(("/one/", "/two/"))} <= {
        "/diagnostics",
        "/rosout",
        "/parameter_events",
    }

    sofa = probe.until(
        lambda: (
            detections
            and next((d for d in detections[-1].detections if d.results[0].hypothesis.class_id == "sofa"), None)
        ),
        180,
    )
    assert math.dist((sofa.bbox.center.position.x, sofa.bbox.center.position.y), SOFA_AT) < 0.4
    assert sofa.bbox.size.x > 1.5
    assert sofa.id.isdecimal()
    assert probe.result(probe.send(Do, namespace="/two", instruction="Sing.")).code == Do.Result.BAD_REQUEST


def play_rear_camera(probe):
    """It looks west from where the simulated one looks east."""
    frame = Renderer(room_mesh()).render(pose := poses.look([2.4, 2, 1.2], math.pi, 0.25), GATE_CAMERA)
    kinds = {"color/image_raw": Image, "depth/image_raw": Image, "color/camera_info": CameraInfo}
    publishers = [probe.node.create_publisher(kind, f"/rear/{name}", 2) for name, kind in kinds.items()]
    mount = messages.transform("base_link", "rear_optical", 0, poses.from_euler([-2.5, -2, 0]) @ pose)
    probe.node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(to_ros(TFMessage, {"transforms": [mount]}))

    def publish():
        head = messages.header("rear_optical", probe.node.get_clock().now().nanoseconds * 1e-9)
        images = messages.image(head, frame.color, "rgb8"), messages.image(head, frame.depth_m, "32FC1")
        for publisher, fields in zip(publishers, (*images, messages.camera_info(head, GATE_CAMERA)), strict=True):
            publisher.publish(to_ros(publisher.msg_type, fields))

    probe.node.create_timer(0.5, publish)


def test_a_node_waits_for_its_manager_and_maps_two_cameras_only_while_active(probe, room_ply):
    probe.simulate(source=room_ply, start="2.5,2,0", rate_hz=2)
    mapper = probe.start("mapper", labeller="none", autostart=False, more_cameras="rear")
    play_rear_camera(probe)
    probe.diagnosed("Not active")
    assert probe.call("/mapper/get_state", GetState).current_state.label == "unconfigured"
    assert probe.statuses[-1].frames_fused == 0
    for transition in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
        assert probe.call("/mapper/change_state", ChangeState, transition=Transition(id=transition)).success
    probe.map_with(lambda points: points[:, 0].min() < 0.1 and points[:, 0].max() > 4.9)
    assert probe.call("/simulator/get_state", GetState).current_state.label == "active"
    assert not probe.set("mapper", "labels", "scannet20").successful
    assert "publish_period_s" in probe.set("mapper", "publish_period_s", -1.0).reason
    mapper.terminate()
    assert mapper.wait(60) == 0


def driving(probe, room_ply, simulator=None, **planner):
    sent, odometry = probe.listen("/cmd_vel", Twist, 100), probe.listen("/odom", Odometry, 1)
    probe.simulate(source=room_ply, follow_view_goals=False, start="2.5,2,0", rate_hz=3, **simulator or {})
    probe.start(
        "planner",
        source=room_ply,
        driver="cmd_vel",
        cmd_vel_type="twist",
        **{"sensor_timeout_s": 20, "start_is_clear": True} | planner,
    )
    return sent, odometry


def test_motion_is_switched_on_and_off_while_running_and_a_laser_holds_the_base(probe, room_ply):
    sent, odometry = driving(probe, room_ply, patience_s=60.0)
    assert probe.result(probe.send(Do, instruction="go to the sofa")).code == Do.Result.NOT_READY
    assert probe.set("planner", "allow_motion", True).successful
    ranges_m, lasers = [9.0], probe.node.create_publisher(LaserScan, "/scan", 1)

    def scan():
        head = {"header": messages.header("base_link", probe.node.get_clock().now().nanoseconds * 1e-9)}
        lasers.publish(
            to_ros(
                LaserScan, head | {"angle_min": -0.1, "angle_increment": 0.1, "range_max": 8.0, "ranges": ranges_m * 3}
            )
        )

    probe.node.create_timer(0.1, scan)
    handle = probe.explore()
    probe.until(lambda: sent and sent[-1].linear.x > 0.25)
    ranges_m[0] = 0.2
    probe.pause(1)
    held_at = place_of(odometry[-1])
    probe.pause(2)
    assert math.dist(place_of(odometry[-1]), held_at) < 0.01
    ranges_m[0] = math.inf
    probe.until(lambda: sent[-1].linear.x > 0)

    assert probe.set("planner", "allow_motion", False).successful
    probe.pause(0.1)
    count, result = len(sent), probe.result(handle)
    probe.pause(1)
    assert (result.code, "allow_motion" in result.message) == (Explore.Result.CANCELLED, True)
    assert sent[-1] == Twist()
    assert sum(each != Twist() for each in sent[count:]) <= 1


def test_a_jump_of_the_pose_stops_the_base(probe, room_ply):
    sent, _ = driving(probe, room_ply, {"hazard": "jump"}, allow_motion=True, max_speed_m_s=0.6, goal_timeout_s=20)
    result = probe.result(probe.explore())
    assert (result.code, "jumped" in result.message) == (Explore.Result.STALE_SENSORS, True)
    assert sent[-10:] == [Twist()] * 10
    assert "collided" not in probe.log


def test_an_old_correction_that_keeps_coming_moves_nothing(probe, room_ply):
    sent, _ = driving(probe, room_ply, {"fixed_frame": "odom"}, allow_motion=True)
    corrections = probe.node.create_publisher(TFMessage, "/tf", 100)

    def correct():
        stamp_s = probe.node.get_clock().now().nanoseconds * 1e-9 - 600
        corrections.publish(to_ros(TFMessage, {"transforms": [messages.transform("map", "odom", stamp_s, np.eye(4))]}))

    probe.node.create_timer(0.1, correct)
    result = probe.result(probe.explore())
    assert result.code == Explore.Result.STALE_SENSORS
    assert "transform from map to odom is 600" in result.message or "map to odom is 599" in result.message
    assert set(map(str, sent)) <= {str(Twist())}
