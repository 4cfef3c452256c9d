import math
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from agent3d_ros import load_settings
from agent3d_ros.app.robot.simulators import simulated_robot
from agent3d_ros.core.geometry import poses
from agent3d_ros.navigation.robot import GoalNotReached
from agent3d_ros.simulators.habitat_frames import sensor_state, to_habitat, to_map, yaw_of_agent
from agent3d_ros.sources.scans.renderer import Renderer
from support.commands import run
from support.scenes import room_mesh

points = st.tuples(*[st.floats(-50, 50)] * 3)


def test_up_is_y_and_an_unturned_agent_faces_north():
    assert np.allclose(to_habitat([1, 2, 3]), [1, 3, -2])
    assert np.allclose(to_map([1, 3, -2]), [1, 2, 3])
    assert yaw_of_agent([0, 0, 0, 1]) == pytest.approx(math.pi / 2)
    assert yaw_of_agent(Rotation.from_euler("y", 0.3).as_quat()) == pytest.approx(math.pi / 2 + 0.3)  # a left turn


@given(points, st.floats(-3, 3), st.floats(-1.4, 1.4), points)
def test_a_sensor_has_a_point_where_the_optical_camera_does_with_y_and_z_reversed(eye, yaw, down, point):
    camera = poses.look(eye, yaw, down)
    position, quaternion = sensor_state(camera)
    in_sensor = Rotation.from_quat(quaternion).inv().apply(to_habitat(point) - position)
    assert np.allclose(in_sensor * (1, -1, -1), poses.apply(poses.invert(camera), np.array(point)), atol=1e-4)
    assert yaw_of_agent(quaternion) == pytest.approx(yaw, abs=1e-6)


def test_without_habitat_the_error_names_the_way_out(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "habitat_sim", None)
    assert "--simulator mesh" in run("find", "demo", "sofa", "-o", tmp_path, "--simulator", "habitat", expect=2).stderr


@pytest.mark.slow
def test_habitat_sees_what_our_renderer_does_and_stops_at_a_wall(room_ply):
    pytest.importorskip("habitat_sim")
    with simulated_robot(room_ply, load_settings(simulator="habitat", start="1,2,0")) as robot:
        robot.drive(np.array([(1, 2), (2, 3), (3.5, 2)]), -2.0, 0)
        assert math.dist(robot.trail[-1], (3.5, 2)) < 0.06
        assert robot.collisions == 0
        for frame in (robot.sense().frame, robot.look_down()):
            ours = Renderer(room_mesh()).render(frame.map_from_camera, frame.intrinsics)
            assert np.mean(np.abs(frame.depth_m - ours.depth_m) < 0.02) > 0.95
        with pytest.raises(GoalNotReached, match="in the way"):
            robot.drive(np.array([(3.5, 2), (7, 2)]), 0.0, 0)
        robot = robot.base
        robot.advance((1, 0), 2)  # past the gate
        assert robot.collisions == 1
        assert 4.7 < robot.map_from_base[0, 3] < 4.9

        robot.drive_to(np.array([1, 1.5]), 1.0)  # as the simulator node does
        robot.step(30)
        assert np.allclose(robot.map_from_base[:2], poses.from_euler([1, 1.5, 0], yaw=1)[:2], atol=0.06)
