"""A robot whose SLAM has started anew, in a stored map with a dock and a keep-out."""

import math

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionServer
from tf2_msgs.msg import TFMessage

from agent3d_ros import Edit, load_map
from agent3d_ros.action import Do, Skill
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.transforms import pose_of
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.msg import Places
from agent3d_ros.nodes.common.topics import publish
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.storage.exports import messages
from support.box_room import are_near
from support.places import DOORWAY, keep_out
from support.ros_base import Base, matrix
from support.two_rooms import FURNISHED, first_day, mesh_of

FIXED_FROM_MAP = poses.from_euler([30, -8, 0], yaw=2.0)
DOCK = poses.from_euler([3.0, 2.6, 0], yaw=0.5)


def test_the_robot_is_found_and_its_goals_dock_and_keep_out_are_in_the_right_frames(probe, tmp_path):
    stored = edited(first_day(), [keep_out(DOORWAY), Edit("place", text="dock", points=(3.0, 2.6, 0.5))])
    save_map(stored, tmp_path / "map")
    places = probe.listen("/agent3d/places", Places)
    masks = probe.listen("/agent3d/keep_out_mask", OccupancyGrid)
    static = probe.listen("/tf_static", TFMessage)
    guesses = probe.node.create_publisher(PoseWithCovarianceStamped, "/initialpose", 1)
    docked = []

    def dock(handle):
        docked.append(handle.request)
        handle.succeed()
        return Skill.Result(success=True)

    def guess():
        rough = base.robot.map_from_base @ poses.from_euler([0.4, 0.3, 0], yaw=0.3)
        publish(guesses, {"pose": {"pose": messages.pose(rough)}})

    skill = ActionServer(probe.node, Skill, "/agent3d/skills/dock", dock)
    base = Base(probe, "goal_pose")
    base.fixed_from_scan = FIXED_FROM_MAP
    own = {"labeller": "none", "poses": "given"}
    probe.start("mapper", map_path=tmp_path / "map", max_rate_hz=2.0, **own)
    probe.start("planner", allow_motion=True, start_is_clear=True, driver="goal_pose", sensor_timeout_s=60, **own)
    probe.until(lambda: places and probe.client_of(Do), 180)

    base.put(Scan(mesh_of(FURNISHED), np.eye(4)), "2.2,2.0,0", laser=False)
    probe.until(lambda: [each.storey for each in places[-1].zones] == [-1])
    early = probe.result(probe.send(Do, instruction="Go to the dock"))
    assert (early.code, base.driven_m) == (Do.Result.NOT_READY, 0) and "'wet floor' may lie anywhere" in early.message

    guess()
    base.turn_by_hand(0.8)
    (link,) = probe.until(lambda: static, 180)[-1].transforms
    base.turn_by_hand(0)
    assert (link.header.frame_id, link.child_frame_id) == ("map", "stored_map")
    assert are_near(pose_of(link.transform.translation, link.transform.rotation), FIXED_FROM_MAP, 0.1, 0.03)
    probe.until(lambda: {each[-1].header.frame_id for each in (places, masks, probe.clouds)} == {"stored_map"})
    assert [(corner.x, corner.y) for corner in places[-1].zones[0].outline] == list(stored.zones[0].outline)
    assert any(masks[-1].data)

    assert "keep-out 'wet floor'" in probe.result(probe.send(Do, instruction="Go to the bed")).message
    assert max(x for x, _ in base.trail) < DOORWAY[:, 0].min() - 0.18
    assert probe.result(probe.send(Do, instruction="Go charge yourself")).done
    skill.destroy()
    assert math.dist(base.robot.position, DOCK[:2, 3]) < 0.4
    assert docked[0].position.header.frame_id == "map"
    assert are_near(matrix(docked[0].box_pose), FIXED_FROM_MAP @ DOCK, 0.1, 0.03)

    handle = probe.send(Do, instruction="Go to the dresser")
    driven_m = base.driven_m
    probe.until(lambda: base.driven_m > driven_m + 0.1)
    guess()  # which takes the transform back, in the middle of a drive
    assert not probe.result(handle).done
    stop = base.robot.position
    probe.pause(2)
    assert math.dist(base.robot.position, stop) < 0.3
    assert load_map(tmp_path / "map").zones[0].outline == stored.zones[0].outline
