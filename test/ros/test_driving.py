import math
import signal

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image

from agent3d_ros.action import Explore, FindObject
from agent3d_ros.core.geometry import poses
from agent3d_ros.simulators.mesh_robot import AT_GOAL_M
from agent3d_ros.sources.scans.renderer import Renderer
from support.ros_base import Nav2, matrix
from support.scenes import SOFA_AT, room_mesh

Result = FindObject.Result


@pytest.fixture
def nav2(probe):
    """It has the simulator drive."""
    odometry, base = probe.listen("/odom", Odometry, 1), probe.node.create_publisher(PoseStamped, "/goal_pose", 10)

    def stop():
        base.publish(PoseStamped(header=odometry[-1].header, pose=odometry[-1].pose.pose))

    def has_arrived(goal):
        """With the simulator's own tolerance: it does not set off for a goal that is nearer than that."""
        gap_m, turn_rad = poses.separation(matrix(odometry[-1].pose.pose), matrix(goal.pose))
        return gap_m <= AT_GOAL_M + 1e-6 and turn_rad < 0.02 and not odometry[-1].twist.twist.linear.x

    yield (stand_in := Nav2(probe, base.publish, stop, has_arrived))
    stand_in.server.destroy()


def test_a_search_through_nav2_outlasts_failed_goals_and_is_cancelled_with_its_goal(probe, nav2, room_ply):
    feedback, odometry = [], probe.listen("/odom", Odometry, 1)
    probe.simulate(source=room_ply, start="0.6,3.4,1.5", speed_m_s=3, rate_hz=2)
    planner = probe.start_true("planner", allow_motion=True, start_is_clear=True, goal_timeout_s=5, sensor_timeout_s=60)
    probe.until(lambda: odometry)
    nav2.script = ["reject", "abort", "hang"]
    result = probe.result(probe.send(FindObject, feedback, request="Go to the sofa."))
    assert (result.code, result.found, result.position.header.frame_id) == (Result.OK, True, "map")
    assert nav2.endings[:3] == ["reject", "abort", "canceled"]
    assert nav2.endings[-1] == "succeed"
    assert math.dist((result.position.point.x, result.position.point.y), SOFA_AT) < 1.1
    assert result.distance_m > 1
    assert odometry[-1].pose.pose.position.y < 1.9
    assert {goal.header.frame_id for goal in nav2.goals} == {"map"}
    spots = np.array([matrix(goal.pose)[:3, 3] for goal in nav2.goals])
    assert Renderer(room_mesh()).clearance(np.add(spots, (0, 0, 0.4))).min() > 0.18
    assert [one.step for one in feedback] == list(range(1, len(feedback) + 1))
    assert feedback[-1].reason

    # From here on, the searches start from a mapper's map.
    probe.start("mapper", labeller="none")
    probe.map_with(len)
    nav2.script = ["abort"] * 5
    assert probe.result(probe.send(FindObject, request="the printer")).code == Result.NOT_REACHED
    assert probe.result(probe.send(FindObject, request=" ")).code == Result.BAD_REQUEST
    for shut_down in (False, True):
        nav2.script, nav2.endings = ["hang"], []
        handle = probe.send(FindObject, request="the printer")
        probe.until(lambda: not nav2.script)
        planner.send_signal(signal.SIGINT) if shut_down else handle.cancel_goal_async()
        assert probe.until(lambda: nav2.endings) == ["canceled"]
        assert shut_down or probe.result(handle).code == Result.CANCELLED
    assert probe.until(lambda: planner.poll() is not None)
    assert "not confirmed" not in probe.log
    assert probe.log.count("starts with no map") == 1


@pytest.mark.parametrize(("named", "kind"), [("auto", Twist), ("twist_stamped", TwistStamped)])
def test_velocities_drive_the_base_and_stop_when_a_sense_falls_silent(probe, room_ply, named, kind):
    sent, odometry, depth = probe.listen("/cmd_vel", kind, 100), probe.listen("/odom", Odometry, 1), [True]
    relay = probe.node.create_publisher(Image, "/relayed/depth", 2)
    probe.node.create_subscription(Image, "/camera/depth/image_raw", lambda image: depth and relay.publish(image), 2)
    simulator = probe.simulate(source=room_ply, follow_view_goals=False, start="2.5,2,0", rate_hz=3)
    probe.start(
        "planner",
        source=room_ply,
        allow_motion=True,
        start_is_clear=True,
        driver="cmd_vel",
        cmd_vel_type=named,
        depth_topic="/relayed/depth",
        sensor_timeout_s=4,
        max_speed_m_s=0.6,
    )
    handle = probe.explore()
    probe.until(lambda: odometry and odometry[-1].twist.twist.linear.x > 0.5)
    if kind is Twist:
        depth.clear()
    else:
        simulator.send_signal(signal.SIGSTOP)
    result = probe.result(handle)
    simulator.send_signal(signal.SIGCONT)
    probe.pause(0.3)
    twists = [getattr(message, "twist", message) for message in sent]
    assert result.code == Explore.Result.STALE_SENSORS
    assert "camera" in result.message or kind is TwistStamped
    # It held still well before it gave up.
    assert max(twist.linear.x for twist in twists) == 0.6
    assert twists[-10:] == [Twist()] * 10
    assert probe.node.count_publishers("/goal_pose") == 0

    if kind is TwistStamped:
        probe.pause(1)
        probe.explore(feedback := [])
        probe.until(lambda: feedback and feedback[-1].state == "fusing")
        goal, base = feedback[-1].goal.pose.position, odometry[-1].pose.pose.position
        assert math.dist((goal.x, goal.y), (base.x, base.y)) < 0.1
        assert sent[-1].header.frame_id == "base_link"


def test_a_search_says_what_it_lacks_and_never_falls_back_on_velocities(probe):
    probe.listen("/cmd_vel", Twist, 1)
    probe.start("planner", allow_motion=True, start_is_clear=True, goal_timeout_s=1)
    result = probe.result(probe.send(FindObject, request="the sofa"))
    assert result.code == Result.NOT_READY
    assert "set driver to cmd_vel" in result.message
    assert probe.result(probe.send(FindObject, request="the sofa", policy="psychic")).code == Result.BAD_REQUEST
    assert probe.node.count_publishers("/cmd_vel") == 0
