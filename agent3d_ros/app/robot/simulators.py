"""Starting the simulator that the settings name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent3d_ros.app.assembly.opening import open_as_scan
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.settings import Settings, SimulatedRobotSettings
from agent3d_ros.simulators.gazebo.robot import gazebo_robot
from agent3d_ros.simulators.habitat_robot import HabitatRobot, habitat_robot, is_habitat_scene, load_habitat
from agent3d_ros.simulators.laser import SimulatedLaser
from agent3d_ros.simulators.lidar import SimulatedLidar
from agent3d_ros.simulators.mesh_robot import MeshRobot
from agent3d_ros.simulators.scene_truth import place_robot
from agent3d_ros.simulators.simulated_robot import SimulatedBase, SimulatedRobot
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.sources.worlds.gazebo_worlds import find_world


@contextmanager
def simulated_robot(source: str | Path, settings: Settings) -> Iterator[SimulatedRobot]:
    if settings.simulator == "gazebo":
        with robot_in(open_as_scan(source, settings), settings, own_world(source, settings)) as robot:
            yield robot
    else:
        with timed_robot(source, settings) as (base, scan):
            yield robot_on(base, scan, settings)


@contextmanager
def timed_robot(source: str | Path, settings: Settings) -> Iterator[tuple[MeshRobot | HabitatRobot, Scan | None]]:
    """A robot that the simulator node can move in time; and its scene, unless that is one of Habitat's own."""
    if settings.simulator == "mesh":
        scan = open_as_scan(source, settings)
        yield MeshRobot(scan, settings), scan
        return
    habitat = load_habitat()
    file = Path(source).expanduser()
    converted = None if is_habitat_scene(file) and not settings.place else open_as_scan(source, settings)
    with habitat_robot(habitat, converted or file, settings, settings.seed) as robot:
        yield robot, converted


def own_world(source: str | Path, settings: Settings) -> Path | None:
    """A source that is a world keeps its own models and lights, unless others are placed in it."""
    return None if source == "demo" or settings.place else find_world(Path(source).expanduser())


@contextmanager
def robot_in(scan: Scan, settings: Settings, world: Path | None = None) -> Iterator[SimulatedRobot]:
    """For a scene that is open already. Gazebo loads `world` in its place, if that is given."""
    if settings.simulator == "gazebo":
        with gazebo_robot(scan, world, settings) as in_gazebo:
            yield robot_on(in_gazebo, scan, settings)
    elif settings.simulator == "habitat":
        with habitat_robot(load_habitat(), scan, settings, settings.seed) as in_habitat:
            yield robot_on(in_habitat, scan, settings)
    else:
        yield mesh_robot(scan, settings)


def robot_on(base: SimulatedBase, scan: Scan | None, settings: Settings) -> SimulatedRobot:
    return SimulatedRobot(base, walkable_floor(scan, settings), settings, settings.seed, laser_in(scan, settings))


def mesh_robot(scan: Scan, settings: Settings) -> SimulatedRobot:
    return robot_on(MeshRobot(scan, settings), scan, settings)


def laser_in(scan: Scan | None, settings: SimulatedRobotSettings) -> SimulatedLaser | None:
    if not settings.laser_height_m:
        if settings.hazard.endswith("laser"):
            raise InputError(f"The hazard {settings.hazard} needs a laser. Pass --laser-height-m 0.2.")
        return None
    if scan is None:
        raise InputError("One of Habitat's own scenes cannot have a laser. Pass --laser-height-m 0.")
    return SimulatedLaser(place_robot(scan, settings)[0].renderer, settings.laser_height_m)


def lidar_in(scan: Scan | None, settings: Settings) -> SimulatedLidar | None:
    if not settings.lidar_rings:
        return None
    if scan is None:
        raise InputError("One of Habitat's own scenes cannot have a lidar. Set lidar_rings to 0.")
    return SimulatedLidar(place_robot(scan, settings)[0].renderer, settings, settings.seed)


def walkable_floor(scan: Scan | None, settings: SimulatedRobotSettings) -> Occupancy | None:
    if not (settings.people or settings.hazard == "person"):
        return None
    if scan is None:
        raise InputError("People cannot walk in one of Habitat's own scenes. Pass --people 0.")
    return place_robot(scan, settings)[0].occupancy
