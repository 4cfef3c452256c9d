import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def isolated():
    assert os.environ.get("GZ_IP") == "127.0.0.1", "run these through make test-gazebo"
