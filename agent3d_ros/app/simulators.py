"""Starting the simulator that the settings name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent3d_ros.app.map_sources import open_as_scan
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.occupancy import Occupancy
from agent3d_ros.navigation.robot import Robot
from agent3d_ros.settings import Settings
from agent3d_ros.simulators.faulty_robot import FaultyRobot, has_faults
from agent3d_ros.simulators.gazebo_robot import gazebo_robot
from agent3d_ros.simulators.habitat_robot import HabitatRobot, habitat_robot, is_habitat_scene, load_habitat
from agent3d_ros.simulators.mesh_robot import MeshRobot
from agent3d_ros.simulators.scene_truth import place_robot
from agent3d_ros.sources.gazebo_worlds import find_world
from agent3d_ros.sources.scans import Scan


@contextmanager
def simulated_robot(source: str | Path, settings: Settings) -> Iterator[Robot]:
    if settings.simulator == "gazebo":
        scan = open_as_scan(source, settings)
        with gazebo_robot(scan, own_world(source, settings), settings) as in_gazebo:
            yield with_faults(in_gazebo, scan, settings)
    else:
        with timed_robot(source, settings) as (robot, opened):
            yield with_faults(robot, opened, settings)


@contextmanager
def timed_robot(source: str | Path, settings: Settings) -> Iterator[tuple[MeshRobot | HabitatRobot, Scan | None]]:
    """A robot that the simulator node can move in time; and its scene, unless that is one of Habitat's own."""
    if settings.simulator == "mesh":
        scan = open_as_scan(source, settings)
        yield MeshRobot(scan, settings), scan
        return
    habitat, file = load_habitat(), Path(source).expanduser()
    converted = None if is_habitat_scene(file) and not settings.place else open_as_scan(source, settings)
    with habitat_robot(habitat, converted or file, settings, settings.seed) as robot:
        yield robot, converted


def own_world(source: str | Path, settings: Settings) -> Path | None:
    """A source that is a world keeps its own models and lights, unless others are placed in it."""
    return None if source == "demo" or settings.place else find_world(Path(source).expanduser())


def with_faults(robot: Robot, scan: Scan | None, settings: Settings) -> Robot:
    return (
        FaultyRobot(robot, walkable_floor(scan, settings), settings, settings.seed) if has_faults(settings) else robot
    )


def walkable_floor(scan: Scan | None, settings: Settings) -> Occupancy | None:
    if not settings.people:
        return None
    if scan is None:
        raise InputError("People cannot walk in one of Habitat's own scenes. Pass --people 0.")
    return place_robot(scan, settings)[0].occupancy
