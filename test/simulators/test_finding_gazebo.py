import sys

import pytest

from agent3d_ros import InputError
from agent3d_ros.simulators.gazebo.server import find_gazebo
from support.installs import program


def install(prefix, simulator="exit 0", bindings="exit 0"):
    program(prefix / "bin" / "gz", simulator)
    program(prefix / "bin" / "python3", bindings)
    (prefix / "conda-meta").mkdir()
    return prefix / "bin" / "gz"


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".ros" / "venv"))
    monkeypatch.setenv("PATH", str(tmp_path / "ros" / "bin"))


@pytest.mark.slow
def test_the_bridges_gz_with_no_simulator_is_passed_over(tmp_path, monkeypatch):
    monkeypatch.setenv("GZ_CONFIG_PATH", str(tmp_path / "ros"))
    install(tmp_path / "ros", simulator="exit 255")
    with pytest.raises(InputError, match="no simulator"):
        find_gazebo(bindings=False)
    ours = install(tmp_path / ".gazebo", simulator='[ -z "$GZ_CONFIG_PATH" ]')
    assert find_gazebo(bindings=False).command == ours


@pytest.mark.slow
def test_a_gz_with_no_bindings_serves_the_bridge_and_ours_the_search(tmp_path):
    of_ros, ours = install(tmp_path / "ros", bindings="exit 1"), install(tmp_path / ".gazebo")
    assert find_gazebo(bindings=False).command == of_ros
    assert find_gazebo().command == ours
