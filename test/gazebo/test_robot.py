import base64
import json
import math
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from agent3d_ros import load_settings
from agent3d_ros.app.assembly.opening import open_as_scan
from agent3d_ros.app.robot.simulators import simulated_robot
from agent3d_ros.core.files.locations import CONFIG
from agent3d_ros.core.files.reading import read_yaml
from agent3d_ros.core.geometry import poses
from agent3d_ros.navigation.planar import yaw_of
from agent3d_ros.navigation.robot import GoalNotReached, StaleSensors
from agent3d_ros.settings import LIVE_DEFAULTS
from agent3d_ros.simulators.gazebo import robot as gazebo_robot
from agent3d_ros.simulators.gazebo.server import find_gazebo, serving
from agent3d_ros.simulators.gazebo.world import OPTICAL_FRAME, write_world
from agent3d_ros.simulators.lidar import LIDAR_FRAME, lidar_mount
from agent3d_ros.sources.scans.renderer import Renderer
from support.commands import run

SETTINGS = load_settings(simulator="gazebo", start="1,2,-0.7", fixed_camera=False)
BOX = "<geometry><box><size>{}</size></box></geometry>"


def test_it_sees_what_our_renderer_does_drives_a_path_and_feels_a_wall(room_ply):
    renderer = Renderer(open_as_scan(room_ply, SETTINGS).mesh)
    with simulated_robot(room_ply, SETTINGS) as robot:
        frames = [robot.sense().frame, robot.look_down()]
        robot.drive(path := np.array([(1, 2), (2, 3), (3.5, 2)]), 1.0, 0)
        sensed = robot.sense()
        assert math.dist(sensed.map_from_base[:2, 3], path[-1]) < 0.05
        assert abs(poses.wrap(yaw_of(sensed.map_from_base) - 1.0)) < 0.06
        assert min(math.dist(point, path[1]) for point in robot.trail) < 0.05
        assert robot.collisions == 0
        for frame in (*frames, sensed.frame):
            ours = renderer.render(frame.map_from_camera, frame.intrinsics)
            assert np.mean(np.abs(frame.depth_m - ours.depth_m) < 0.005) > 0.98
            assert np.abs(frame.color.astype(int) - ours.color)[ours.depth_m > 0].mean() < 25

        with pytest.raises(GoalNotReached, match="in the way"):
            robot.drive(np.array([(3.5, 2), (7, 2)]), 0.0, 0)
        assert robot.collisions == 0
        for _ in range(25):  # past the gate
            robot.base.advance((0.4, 0), 0.1)
        assert robot.collisions == 1
        assert robot.base.map_from_base[0, 3] == pytest.approx(5 - SETTINGS.shape.radius_m, abs=0.05)
        robot.base.advance((-0.4, 0), 1)
        assert robot.collisions == 1
    assert not psutil.Process().children()


def test_a_classic_world_runs_with_its_shelf_in_the_air_until_gazebo_dies(tmp_path):
    def link(size):
        shape = BOX.format(size)
        inertia = "<inertial><mass>1</mass><inertia><ixx>0.1</ixx><iyy>0.1</iyy></inertia></inertial>"
        return (
            f"<link name='l'>{inertia}<collision name='c'>{shape}</collision><visual name='v'>{shape}</visual></link>"
        )

    placed = ""
    for name, size, pose in (("floor", "8 8 0.1", "0 0 -0.05"), ("shelf", "0.2 3 0.4", "3 2 1.2")):
        (model := tmp_path / "models" / name).mkdir(parents=True)
        (model / "model.config").write_text(f"<model><name>{name}</name><sdf version='1.6'>model.sdf</sdf></model>")
        (model / "model.sdf").write_text(f"<sdf version='1.6'><model name='{name}'>{link(size)}</model></sdf>")
        placed += f"""<model name='{name}_1'><static>true</static><pose>{pose} 0 0 0</pose>
            <include><uri>model://{name}</uri></include></model>"""
    (tmp_path / "old.world").write_text(f"<sdf version='1.6'><world name='old'>{placed}</world></sdf>")
    with simulated_robot(tmp_path, load_settings(simulator="gazebo", start="1,2,0")) as robot:
        points = robot.sense().frame.points()[0]
        assert np.percentile(points[points[:, 2] > 0.1], [1, 99], axis=0)[:, 2] == pytest.approx((1.0, 1.4), abs=0.03)
        robot.base.session.server.kill()
        with pytest.raises(StaleSensors, match="Gazebo has stopped"):
            robot.drive(np.array([(1, 2), (2, 2)]), 0.0, 0)


def test_a_gazebo_that_stalls_is_replaced_and_the_robot_carries_on_where_it_stood(room_ply, monkeypatch, caplog):
    with simulated_robot(room_ply, SETTINGS) as robot:
        base = robot.base
        base.advance((0.4, 0.5), 2)
        base.advance((0, 0), 1)
        before = base.frame()
        stalled = psutil.Process(base.session.server.pid)
        stalled.suspend()
        monkeypatch.setattr(gazebo_robot, "ANSWER_S", 2)
        base.advance((0, 0), 0.1)
        after = base.frame()
        assert "Starting it again" in caplog.text
        assert not stalled.is_running()
        assert after.map_from_camera == pytest.approx(before.map_from_camera, abs=0.01)
        assert np.mean(np.abs(after.depth_m - before.depth_m) < 0.03) > 0.95
    assert not psutil.Process().children()


def test_a_world_that_gazebo_refuses_is_bad_input_in_its_words(tmp_path):
    floor = f"<model name='twice'><link name='l'><visual name='v'>{BOX.format('8 8 0.1')}</visual></link></model>"
    (world := tmp_path / "bad.sdf").write_text(f"<sdf version='1.9'><world name='w'>{floor * 2}</world></sdf>")
    assert "twice" in run("find", world, "sofa", "-o", tmp_path / "out", "--simulator", "gazebo", expect=2).stderr


def test_the_running_world_has_the_bridge_files_topics_and_a_lidar_that_measures_the_room(room_ply, tmp_path):
    gazebo = find_gazebo()
    settings = load_settings(rate_hz=1, start="1,2,-0.7", lidar_rings=16, lidar_columns=180)
    scan = open_as_scan(room_ply, settings)

    def topic(*options):
        command = [gazebo.command, "topic", *options]
        return subprocess.run(command, env=gazebo.environment, capture_output=True, text=True, timeout=120).stdout

    with serving(gazebo, write_world(scan, None, settings, tmp_path, stepped=False, lidar=settings), paused=False):
        assert OPTICAL_FRAME in topic("--echo", "--num", "1", "--topic", "/camera/camera_info")
        entries = read_yaml(CONFIG / "gazebo_bridge.yaml")
        with ThreadPoolExecutor(len(entries)) as pool:  # each waits seconds for discovery
            infos = list(pool.map(lambda entry: topic("--info", "--topic", entry["gz_topic_name"]), entries))
        printed = topic("--echo", "--json-output", "--num", "1", "--topic", "/lidar/points")
    for entry, info in zip(entries, infos, strict=True):
        sides = dict(zip(("GZ_TO_ROS", "ROS_TO_GZ"), re.split("(?i)subscribers", info), strict=False))
        assert entry["gz_type_name"] in sides[entry["direction"]].split(), info
    assert {entry["ros_topic_name"].lstrip("/") for entry in entries} >= set(LIVE_DEFAULTS.values()) - {"map"}

    sweep = json.JSONDecoder().raw_decode(printed, printed.index("{"))[0]
    assert {"key": "frame_id", "value": [LIDAR_FRAME]} in sweep["header"]["data"]
    points = np.ndarray((16 * 180, 3), "<f4", base64.b64decode(sweep["data"]), strides=(sweep["pointStep"], 4))
    returns = points[np.isfinite(points).all(axis=1)]
    in_room = poses.apply(poses.from_euler([1, 2, 0], yaw=-0.7) @ lidar_mount(settings), returns)
    assert len(returns) > 0.7 * len(points)
    assert np.mean(Renderer(scan.mesh).clearance(in_room) < 0.1) > 0.95
