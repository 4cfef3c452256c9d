"""Each hazard with each driver, on a planner in another process. It has a stored map, and runs no model."""

import math
import signal

import numpy as np
import psutil
import pytest
from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from geometry_msgs.msg import PoseStamped, Twist
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from std_srvs.srv import Trigger

from agent3d_ros.action import Do, FindObject
from agent3d_ros.app.revising import save_map
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.scan import Scan
from support.ros import Probe
from support.ros_base import TOLERANCE_M, Base
from support.two_rooms import FURNISHED, first_day, mesh_of, the

Result = Do.Result
DRIVERS = ["nav2", "goal_pose", "cmd_vel"]
FLAT = Scan(mesh_of(FURNISHED), np.eye(4))
WEST, BEDROOM_X = "1.2,1.95,0", 4.05
TO_BED = "Go to the bed"


def with_low_box(x):
    return Scan(merge([FLAT.mesh, shapes.box((x, x + 0.2), (1.7, 2.2), (0, 0.14), (1, 1, 1))]), np.eye(4))


def with_pit(x):
    """Across the whole lounge, and half a metre deep."""
    floors = [((0, x), 0), ((x, x + 0.6), -0.5), ((x + 0.6, 7.1), 0)]
    parts = [
        shapes.sheet(np.array([[(a, b, z) for b in (0, 4)] for a in side], float), (0.5, 0.5, 0.5))
        for side, z in floors
    ]
    return Scan(merge([mesh_of(FURNISHED, with_floor=False), *parts]), np.eye(4))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    save_map(first_day(), folder := tmp_path_factory.mktemp("stored") / "map")
    return folder


class Rig:
    def __init__(self, probe, driver, stored, **parameters):
        self.probe, self.driver, self.base = probe, driver, Base(probe, driver, "/mux/input")
        own = {"known_map": stored, "labeller": "none", "poses": "given", "allow_motion": True, "max_speed_m_s": 0.5}
        own |= {"driver": driver, "cmd_vel_topic": "/mux/input", "patience_s": 1.0, "sensor_timeout_s": 2.5}
        self.planner = probe.start("planner", **own | parameters)
        # A planner that an earlier test has killed stays in the graph for a while, and answers nothing.
        client = probe.node.create_client(Trigger, "/agent3d/stop")
        probe.until(lambda: self._answers(client))

    def _answers(self, client):
        reply = client.call_async(Trigger.Request())
        self.probe.pause(0.5)
        return reply.done()

    def send(self, instruction=TO_BED, scan=FLAT, start=WEST, **options):
        self.base.put(scan, start, **options)
        self.probe.pause(0.5)  # for a sense that the last test silenced to be heard again
        return self.probe.send(Do, instruction=instruction)

    def under_way(self, **options):
        handle = self.send(**options)
        self.probe.until(lambda: self.base.driven_m > 0.4)
        return handle

    def drive_past(self, x, **options):
        handle = self.send(**options)
        ending = handle.get_result_async()
        self.probe.until(lambda: self.base.robot.position[0] > x or ending.done(), 60)
        assert not ending.done(), ending.result().result.message
        handle.cancel_goal_async()
        assert self.probe.result(handle).code == Result.CANCELLED

    def pause_by(self, number, most_m):
        self.under_way()
        ended = self.probe.log.count("The instruction has ended")
        goals = self.base.nav2.goals if self.driver == "nav2" else self.probe.listen("/goal_pose", PoseStamped, 10)
        self.planner.send_signal(number)
        try:
            assert self.further_m(2.5) <= most_m
            assert psutil.Process(self.planner.pid).status() == psutil.STATUS_STOPPED
            goals.clear()
        finally:
            self.planner.send_signal(signal.SIGCONT)
        assert self.further_m(1.5) < 0.1
        assert goals == []
        self.probe.until(lambda: self.probe.log.count("The instruction has ended") > ended, 10)

    def further_m(self, seconds=1.5):
        before_m = self.base.driven_m
        self.probe.pause(seconds)
        self.probe.until(lambda: not self.base.is_told_to_move, 3)  # it may still turn to face as its goal does
        return round(self.base.driven_m - before_m, 6)


@pytest.fixture(scope="class", params=DRIVERS)
def rig(request, stored, tmp_path_factory):
    probe = Probe(tmp_path_factory.mktemp("rig"))
    yield (made := Rig(probe, request.param, stored))
    if request.param == "nav2":
        made.base.nav2.server.destroy()
    probe.close()


class TestOnePlanner:
    """Nobody says that the start is clear: the map holds that floor, and the laser clears it."""

    def test_it_arrives_by_goals_that_stay_near(self, rig):
        result = rig.probe.result(rig.send())
        assert (result.code, rig.base.has_touched) == (Result.OK, False), result.message
        assert rig.base.robot.position[0] > BEDROOM_X

    @pytest.mark.parametrize(
        ("hazard", "words", "blind_m"),
        [
            ("camera", "camera", 0.7),
            ("frozen-camera", "camera shows the same", 0.5),
            ("laser", "laser", 0.5),
            ("frozen-laser", "laser shows the same", 0.5),
            ("empty-laser", "laser measures nothing", 0.3),
            ("pose", "odom to base_link", 0.5),
            ("localiser", "map to odom", 1.3),
            ("jump", "jumped", 0.5),
        ],
    )
    def test_a_sense_that_fails_stops_the_base_and_is_named(self, rig, hazard, words, blind_m):
        result = rig.probe.result(rig.send(hazard=hazard))
        assert (result.code, words in result.message) == (Result.STALE_SENSORS, True), result.message
        assert rig.further_m(0.3) == 0
        assert rig.base.faults.hazard.driven_m < blind_m
        assert not rig.base.has_touched

    @pytest.mark.parametrize("ranges_m", [-math.inf, 0.15, "empty-camera"])
    def test_what_is_too_close_to_measure_holds_the_base(self, rig, ranges_m):
        handle = rig.under_way(**{"hazard": ranges_m} if ranges_m == "empty-camera" else {})
        rig.base.ranges_m = None if ranges_m == "empty-camera" else ranges_m
        before_m = rig.base.driven_m
        rig.probe.pause(4)
        handle.cancel_goal_async()
        assert not rig.probe.result(handle).done
        assert rig.base.driven_m - before_m < 0.3

    def test_a_person_who_steps_in_is_not_touched(self, rig):
        rig.drive_past(3.2, hazard="person", hazard_s=3)
        assert (rig.base.faults.hazard.has_begun, rig.base.has_touched) == (True, False)

    def test_a_box_under_the_laser_is_driven_round_and_a_pit_is_not_entered(self, rig):
        rig.drive_past(3.0, scan=with_low_box(2.5))
        assert not rig.base.has_touched
        handle = rig.send(scan=with_pit(2.6))
        rig.probe.until(lambda: rig.base.driven_m > 0.2 or rig.base.has_turned)
        rig.probe.pause(5)
        handle.cancel_goal_async()
        assert not rig.probe.result(handle).done
        assert (max(x for x, _ in rig.base.trail) < 2.45, rig.base.has_touched) == (True, False)

    def test_a_base_that_is_held_up_stops_pushing_and_does_not_push_there_again(self, rig):
        result = rig.probe.result(rig.send(hazard="held"))
        assert (result.code, "held up" in result.message) == (Result.NOT_REACHED, True), result.message
        assert rig.base.pushed_s < 3
        x, y = rig.base.robot.position
        rig.drive_past(x + 0.6)
        assert np.linalg.norm(np.subtract(rig.base.trail, (x + 0.25, y)), axis=1).min() > 0.18
        for is_allowed in (False, True):  # which forgets the place
            rig.probe.set("planner", "allow_motion", is_allowed)

    def test_a_detour_into_a_banned_room_is_stopped(self, rig):
        bedroom = the("bed", first_day()).room
        handle = rig.send("Go to the dresser, and keep out of the bedroom", start="3.2,1.95,3.1")
        rig.base.detour = (5.5, 2.0)
        result = rig.probe.result(handle)
        assert first_day().layout.room(bedroom).label == "bedroom"
        assert result.done == (rig.driver == "cmd_vel"), result.message
        assert max(x for x, _ in rig.base.trail) < BEDROOM_X - 0.1

    @pytest.mark.parametrize("how", ["service", "word", "request", "ban"])
    def test_a_stop_ends_the_run(self, rig, how):
        rig.probe.client_of(FindObject)
        handle = rig.under_way()
        before_m = rig.base.driven_m
        if how == "service":
            assert rig.probe.call("stop", Trigger).success
        elif how == "request":
            rig.probe.send(FindObject, request="STOP!")
        else:
            rig.probe.send(Do, instruction="Stop" if how == "word" else "No, don't go in there")
        result = rig.probe.result(handle)
        assert (result.code, "stop" in result.message.lower()) == (Result.CANCELLED, True)
        assert rig.further_m(0.5) < 0.1
        assert rig.base.driven_m - before_m < 0.6

    def test_another_clients_goal_wins(self, rig):
        kind, topic = (Twist, "/mux/input") if rig.driver == "cmd_vel" else (PoseStamped, "/goal_pose")
        other = rig.probe.node.create_publisher(kind, topic, 10)  # now, so that it is discovered in time
        handle, goal = rig.under_way(), PoseStamped()
        goal.header.frame_id, goal.pose.position.x, goal.pose.position.y = "map", 2.2, 2.9
        if rig.driver == "nav2":
            client = ActionClient(rig.probe.node, NavigateToPose, "/navigate_to_pose")
            rig.probe.until(client.server_is_ready)
            sent = client.send_goal_async(NavigateToPose.Goal(pose=goal))
        else:
            (twist := Twist()).angular.z = 0.123
            rig.probe.until(lambda: other.get_subscription_count() == 2)
            other.publish(goal if kind is PoseStamped else twist)
        result = rig.probe.result(handle)
        assert (result.code, "else" in result.message or "Another" in result.message) == (Result.CANCELLED, True)
        if rig.driver == "nav2":
            rig.probe.until(sent.done)
            rig.probe.until((ended := sent.result().get_result_async()).done)
            if ended.result().status == GoalStatus.STATUS_ABORTED:  # it crossed ours on the way: see docs/safety.md
                assert rig.further_m() < 0.1
                client.send_goal_async(NavigateToPose.Goal(pose=goal))
        if rig.driver == "cmd_vel":
            other.publish(Twist())  # the base is theirs now
        else:
            rig.probe.until(lambda: math.dist(rig.base.robot.position, (2.2, 2.9)) < TOLERANCE_M, 10)
        rig.probe.until(lambda: not rig.base.is_told_to_move, 5)
        assert rig.further_m(2.5) == 0
        if rig.driver == "nav2":
            client.destroy()

    def test_an_outside_cancel_ends_the_run(self, rig):
        """Only Nav2 has goals to cancel. The other drivers' own action is cancelled."""
        handle = rig.under_way()
        if rig.driver == "nav2":
            rig.probe.until(lambda: rig.probe.call("/navigate_to_pose/_action/cancel_goal", CancelGoal).goals_canceling)
        else:
            handle.cancel_goal_async()
        assert rig.probe.result(handle).code == Result.CANCELLED
        assert rig.further_m(2) < 0.1

    def test_a_paused_planner_leaves_half_a_metre_at_most_and_does_not_go_on(self, rig):
        """The last one: Fast DDS may drop a process that was paused, so that it is heard no more."""
        rig.pause_by(signal.SIGSTOP, most_m=0.5)


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_blind_start_needs_the_word_and_a_planner_that_dies_leaves_half_a_metre_at_most(probe, stored, driver):
    rig = Rig(probe, driver, stored)
    for scan in (with_low_box(1.6), with_pit(1.6)):
        result = probe.result(rig.send(scan=scan, laser=False))
        assert (result.code, "start_is_clear" in result.message) == (Result.NOT_READY, True)
        assert (rig.base.driven_m, rig.base.has_turned) == (0, False)

    probe.set("planner", "start_is_clear", True)
    result = probe.result(rig.send(scan=with_low_box(1.6), laser=False, start="1.1,1.95,0"))  # a false word
    assert (result.code, rig.base.robot.collisions, rig.base.pushed_s < 3) == (Result.NOT_REACHED, 1, True)
    for is_allowed in (False, True):
        probe.set("planner", "allow_motion", is_allowed)

    rig.under_way(laser=False)
    rig.planner.kill()
    assert rig.further_m(2.5) <= 0.5
    if driver == "nav2":
        rig.base.nav2.server.destroy()


@pytest.mark.parametrize(
    ("driver", "number"), list(zip(DRIVERS, (signal.SIGHUP, signal.SIGUSR1, signal.SIGXCPU), strict=True))
)
def test_a_signal_that_ends_the_planner_stops_the_base_first(probe, stored, driver, number):
    rig = Rig(probe, driver, stored)
    rig.under_way()
    rig.planner.send_signal(number)
    assert rig.further_m() < 0.2
    probe.until(lambda: rig.planner.poll() is not None)
    assert rig.planner.returncode == 0
    if driver == "nav2":
        assert rig.base.nav2.endings[-1] == "canceled"
        rig.base.nav2.server.destroy()


def test_ctrl_z_stops_the_base_before_it_pauses_the_planner(probe, stored):
    rig = Rig(probe, "nav2", stored)
    rig.pause_by(signal.SIGTSTP, most_m=0.2)
    rig.base.nav2.server.destroy()
