import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image

from agent3d_ros import build_map, load_map, load_settings
from agent3d_ros.action import Explore, FindObject
from agent3d_ros.core.geometry.transforms import pose_of
from agent3d_ros.evaluation.accuracy.segmentation import score_map
from agent3d_ros.evaluation.metrics import mean_iou
from agent3d_ros.evaluation.truth.scannet import find_rooms
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.srv import SaveMap
from support.frames import overlap, points_of, room_frames
from support.paths import needs_data, scannet
from support.ros import xyz_of
from support.scenes import room_mesh
from support.server import cameras, prompt_of, refusal

Result = Explore.Result


def poses_of(goals):
    return np.array([pose_of(goal.pose.position, goal.pose.orientation) for goal in goals])


@needs_data
@pytest.mark.models
def test_three_nodes_map_a_real_scan_as_well_as_the_command_does(probe, tmp_path):
    scan, goals = scannet("scene0000_00"), probe.listen("/agent3d/view_goal", PoseStamped)
    probe.start("simulator", source=scan, rate_hz=2)
    probe.start("planner", source=scan, views=12, goal_timeout_s=300)
    exploring, odometry = probe.explore(), probe.listen("/odom", Odometry, 1)
    # The mapper starts once the camera is at its first goal, so that it has the same views and no other.
    probe.until(
        lambda: goals and odometry and odometry[-1].pose.pose.position.x == pytest.approx(goals[0].pose.position.x)
    )
    probe.start("mapper", labels="scannet20", preset="fast")
    result = probe.result(exploring)
    assert (result.code, result.views) == (Result.OK, 12)
    assert probe.call("save_map", SaveMap, path=str(tmp_path / "map")).success
    probe.processes.close()
    offline = build_map(scan, settings=load_settings(views=12, labels="scannet20", preset="fast"))
    assert np.allclose(poses_of(goals)[:, :3, 0], [o.view.map_from_camera[:3, 2] for o in offline.observations])
    live, command = (
        mean_iou(np.array(score_map(built, find_rooms(scan.parent)[0])["confusion"]))
        for built in (load_map(tmp_path / "map"), offline)
    )
    print(f"mIoU live {live:.1f}, command {command:.1f}")
    assert live > command - 3
    assert command > 25


@pytest.mark.parametrize("has_scan", [False, True])
def test_a_base_explores_through_free_space_until_nothing_is_new(probe, room_ply, has_scan):
    goals, pictures, feedback = probe.listen("/goal_pose", PoseStamped, 50), probe.listen("/agent3d/bev", Image), []
    probe.simulate(source=room_ply, follow_view_goals=False, speed_m_s=4, start="1,2,0")
    probe.start("mapper", labeller="none", publish_period_s=0.3)
    probe.start("planner", allow_motion=True, start_is_clear=True, source=room_ply if has_scan else "")
    result = probe.result(probe.explore(feedback, views=8 if has_scan else 40))
    assert result.code == Result.OK
    assert len(goals) > result.views > 2
    assert ("budget" if has_scan else "Nothing new") in result.message
    assert Renderer(room_mesh()).clearance(poses_of(goals)[:, :3, 3] + (0, 0, 0.4)).min() > 0.18
    assert "ignored" not in probe.log
    assert overlap(xyz_of(probe.clouds[-1]), points_of(room_frames()), 0.3) > 0.7
    assert pictures
    assert {message.state for message in feedback} >= {"planning", "moving", "fusing"}


def test_the_vlm_chooses_the_goals_and_no_base_is_moved_unless_allowed(probe, room_ply, server):
    goals = probe.listen("/agent3d/view_goal", PoseStamped)
    server.script = [cameras((4, 4, "right"), (2, 6, "back")), refusal(401, "bad key")]
    probe.simulate(source=room_ply)
    probe.start("mapper", labeller="none")
    probe.start(
        "planner",
        source=room_ply,
        vlm_model="scripted",
        vlm_url=server.url,
        views=2,
        room="lounge",
        explore_on_start=True,
    )
    probe.until(lambda: "Exploration finished after 2 views" in probe.log)
    assert np.allclose(poses_of(goals)[:, :2, 3], [(2.5, 2), (1.2, 3.05)], atol=0.05)
    assert "lounge" in prompt_of(server.requests[0])
    assert probe.node.count_publishers("/goal_pose") == probe.node.count_publishers("/cmd_vel") == 0
    result = probe.result(probe.explore(room="cellar"))
    assert result.code == Result.VLM_FAILED
    assert "OPENAI_API_KEY" in result.message


def test_goals_that_nobody_follows_end_with_a_code(probe, room_ply):
    probe.start("planner", source=room_ply, goal_timeout_s=1)
    result = probe.result(probe.explore())
    assert (result.code, result.views) == (Result.NOT_REACHED, 0)
    assert "allow_motion is off" in result.message
    result = probe.result(probe.send(FindObject, request="the sofa"))
    assert result.code == FindObject.Result.NOT_READY
    assert "allow_motion is off" in result.message


def test_a_second_goal_is_busy_and_a_cancel_stops_the_base(probe, room_ply):
    odometry = probe.listen("/odom", Odometry, 1)
    probe.simulate(source=room_ply, follow_view_goals=False, speed_m_s=0.1, start="2.5,2,0")
    probe.start("planner", source=room_ply, allow_motion=True, start_is_clear=True)
    first = probe.explore()
    assert probe.result(probe.explore()).code == Result.BUSY
    assert probe.result(probe.send(FindObject, request="the sofa")).code == FindObject.Result.BUSY
    probe.until(lambda: odometry and odometry[-1].twist.twist.linear.x > 0.05)
    first.cancel_goal_async()
    assert probe.result(first).code == Result.CANCELLED
    probe.until(
        lambda: (
            len(odometry) > 20 and not any(m.twist.twist.linear.x or m.twist.twist.angular.z for m in odometry[-20:])
        ),
        20,
    )
    place = odometry[-1].pose.pose.position
    assert np.hypot(place.x - 2.5, place.y - 2) < 0.4


def test_the_simulator_follows_velocity_commands_and_survives_bad_ones(probe, room_ply):
    odometry, commands = probe.listen("/odom", Odometry, 1), probe.node.create_publisher(Twist, "/cmd_vel", 10)
    probe.simulate(source=room_ply, start="1,2,0")
    probe.until(lambda: odometry and commands.get_subscription_count())
    probe.pause(1)
    for speed in (float("nan"), 1.0):
        (twist := Twist()).linear.x = speed
        commands.publish(twist)
    probe.until(lambda: odometry[-1].pose.pose.position.x == pytest.approx(1.5, abs=0.001))
    assert "/cmd_vel is ignored" in probe.log


def test_a_simulators_odometry_drifts_and_the_map_is_still_the_room(probe, room_ply):
    odometry, goals = probe.listen("/odom", Odometry, 1), probe.node.create_publisher(PoseStamped, "/goal_pose", 10)
    probe.start("mapper", labeller="none")
    probe.simulate(source=room_ply, start="0.6,2.5,0", faults=True, people=0, odometry_drift=0.15)
    probe.until(lambda: probe.clouds and odometry and goals.get_subscription_count())
    probe.pause(1)  # for the subscription to take on our quality of service
    goal = PoseStamped()
    goal.header.frame_id, goal.pose.position.x, goal.pose.position.y = "map", 4.0, 2.5
    goals.publish(goal)
    probe.until(lambda: odometry[-1].pose.pose.position.x > 2)
    probe.pause(5)
    place = odometry[-1].pose.pose.position
    assert np.hypot(place.x - 3.75, place.y - 2.5) > 0.2
    assert np.mean(Renderer(room_mesh()).clearance(xyz_of(probe.clouds[-1])) < 0.1) > 0.9
