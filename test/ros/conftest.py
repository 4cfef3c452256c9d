import os

import pytest
import rclpy

from agent3d_ros.files import CONFIG
from support.ros import Probe


@pytest.fixture(scope="session", autouse=True)
def context():
    assert os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST", "run these through make test-isolated"
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(CONFIG / "fastdds.xml")
    rclpy.init()
    yield
    rclpy.shutdown()


@pytest.fixture
def probe(tmp_path):
    yield (running := Probe(tmp_path))
    running.close()
