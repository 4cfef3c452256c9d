"""The recipe's parameters, on a mapper and a planner in other processes, against a stand-in for the robot."""

import math

import numpy as np

from agent3d_ros.action import FindObject
from agent3d_ros.core.files.locations import CONFIG
from agent3d_ros.core.files.reading import read_yaml
from agent3d_ros.msg import MapperStatus
from agent3d_ros.sources.scans.scan import Scan
from support.scenes import SOFA_AT, room_mesh
from support.turtlebot4 import TurtleBot4

RECIPE = read_yaml(CONFIG / "cameras" / "turtlebot4.yaml")["/**"]["ros__parameters"]
PATIENT = {"sensor_timeout_s": 60.0, "patience_s": 15.0, "goal_timeout_s": 120.0}  # for a loaded machine


def test_it_drives_to_the_sofa_only_with_depth_and_the_operators_word(probe):
    statuses = probe.listen("/tb4/agent3d/status", MapperStatus)
    probe.start_true("mapper", namespace="tb4", **RECIPE)
    probe.start("planner", namespace="tb4", **RECIPE | PATIENT)
    probe.until(lambda: statuses, 300)
    robot = TurtleBot4(probe, "/tb4", Scan(room_mesh(), np.eye(4)), "2.5,3.2,-1.57")

    def find(**parameters):
        for name, value in parameters.items():
            assert probe.set("tb4/planner", name, value).successful
        return probe.result(probe.send(FindObject, namespace="/tb4", request="the sofa"))

    def refusal(**parameters):
        result = find(**parameters)
        assert result.code == FindObject.Result.NOT_READY, result.message
        assert robot.driven_m == 0
        return result.message

    probe.diagnosed("Nothing publishes /tb4/oakd/stereo/image_raw/compressedDepth")
    assert "allow_motion is off" in refusal()
    assert "/tb4/oakd/stereo" in refusal(allow_motion=True, start_is_clear=True, goal_timeout_s=4.0)
    assert robot.nav2.goals == []

    robot.has_depth = True
    probe.until(lambda: statuses and statuses[-1].frames_fused)
    assert "start_is_clear" in refusal(start_is_clear=False, goal_timeout_s=PATIENT["goal_timeout_s"])

    result = find(start_is_clear=True)
    assert result.found, result.message
    assert math.dist((result.position.point.x, result.position.point.y), SOFA_AT) < 1
    assert robot.driven_m > 0.5
    assert not robot.has_touched
    assert probe.node.count_publishers("/tb4/cmd_vel") == 0
