import os

import pytest
import rclpy

from agent3d_ros.nodes.common.dds import use_large_buffers
from support.ros import Probe


@pytest.fixture(scope="session", autouse=True)
def context():
    assert os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST", "run these through make test-ros"
    use_large_buffers()
    rclpy.init()
    yield
    rclpy.shutdown()


@pytest.fixture
def probe(tmp_path):
    yield (running := Probe(tmp_path))
    running.close()
