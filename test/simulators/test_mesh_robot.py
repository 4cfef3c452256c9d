import numpy as np
import pytest

from agent3d_ros import Agent3DError, load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.scene.paths import GridPlanner
from agent3d_ros.simulators.mesh_robot import MeshRobot
from agent3d_ros.simulators.scene_truth import truth_of
from agent3d_ros.sources.demo.flat import generate_flat
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.scans.scan import Scan
from support.scenes import SOFA_AT, room_mesh


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_paths_reach_every_room_of_a_flat_and_keep_the_robots_radius(seed):
    flat = generate_flat(seed)
    reach, renderer = (
        GridPlanner(truth_of(Scan(flat.mesh, np.eye(4)), load_settings()).occupancy, np.array([3.6, 5.6]), 0.18),
        Renderer(flat.mesh),
    )
    for thing in (thing for thing in flat.things if thing.label in ("bed", "toilet", "printer", "refrigerator")):
        gaps = np.linalg.norm(reach.goals() - thing.mesh.vertices[:, :2].mean(axis=0), axis=1)
        path = reach.path_to(reach.goals()[gaps.argmin()])
        points = np.concatenate([np.linspace(a, b, 60) for a, b in zip(path, path[1:], strict=False)])
        assert gaps.min() < 1.3
        assert min(renderer.clearance(np.c_[points, np.full(len(points), z)]).min() for z in (0.3, 0.75)) > 0.16


@pytest.fixture
def robot():
    return MeshRobot(Scan(room_mesh(), np.eye(4)), load_settings(start="1,2,0"))


def test_the_base_drives_to_a_goal_and_refuses_one_in_the_sofa(robot):
    robot.drive_to(np.array([4.3, 0.5]), 1.0)
    for _ in range(100):
        robot.step(0.1)
    assert np.allclose(robot.map_from_base, poses.from_euler([4.3, 0.5, 0], yaw=1.0), atol=0.002)
    with pytest.raises(Agent3DError, match="No free path"):
        robot.drive_to(np.array(SOFA_AT), 0)


def test_velocity_commands_time_out_and_stop_at_walls(robot):
    robot.command(1, 0)
    robot.step(3)
    assert robot.position == pytest.approx([1.5, 2])
    robot.command(100, 0)
    robot.step(0.5)
    assert 4.7 < robot.position[0] <= 4.82
