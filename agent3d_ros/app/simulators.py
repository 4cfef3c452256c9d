"""Starting the simulator that the settings name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent3d_ros.app.map_sources import open_as_scan
from agent3d_ros.navigation.robot import Robot
from agent3d_ros.settings import Settings
from agent3d_ros.simulators.gazebo_robot import gazebo_robot
from agent3d_ros.simulators.habitat_robot import habitat_robot
from agent3d_ros.simulators.mesh_robot import MeshRobot


@contextmanager
def simulated_robot(source: str | Path, settings: Settings) -> Iterator[Robot]:
    if settings.simulator == "mesh":
        yield MeshRobot(open_as_scan(source, settings), settings)
    else:
        with (gazebo_robot if settings.simulator == "gazebo" else habitat_robot)(source, settings) as robot:
            yield robot
