"""A robot in habitat-sim: a base that the navigation mesh confines, and an agent that is only its camera."""

import logging
import math
import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.navigation.motion.follower import STILL, PathFollower, Velocity
from agent3d_ros.navigation.planar import yaw_of
from agent3d_ros.navigation.robot import GoalNotReached, Stuck
from agent3d_ros.scene.paths import short_of
from agent3d_ros.settings import SimulatedRobotSettings
from agent3d_ros.simulators.habitat_frames import sensor_state, to_habitat, to_map
from agent3d_ros.simulators.mesh_robot import COMMAND_S, DOWN_RAD, SEARCH_CAMERA, usual_mount
from agent3d_ros.simulators.scene_truth import parse_start, place_robot
from agent3d_ros.simulators.simulated_robot import TICK_S
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.storage.exports.textured import textured_parts

log = logging.getLogger(__name__)


class HabitatRobot:
    """A SimulatedBase. The simulator node moves it in time, as it does a MeshRobot."""

    def __init__(self, habitat: Any, simulator: Any, settings: SimulatedRobotSettings, start: Array | None) -> None:
        self._habitat = habitat
        self._simulator = simulator
        self._floor = simulator.pathfinder
        self._settings = settings
        self.collisions = 0
        self.map_from_base = self._stand(self._start(settings.start) if start is None else start)
        self.base_from_mount = usual_mount(settings)
        self.velocity = STILL
        self._is_blocked = False
        self._command = STILL
        self._command_left_s = 0.0
        self._follower: PathFollower | None = None

    def frame(self) -> Frame:
        return self._render(self.base_from_mount)

    def look_down(self) -> Frame:
        return self._render(poses.from_euler(self.base_from_mount[:3, 3], pitch=DOWN_RAD)).strided(4)

    def depth_frame(self) -> Frame:
        return self.frame()

    def jump_to(self, map_from_mount: Array) -> None:
        """Put the camera, x forward, anywhere at once. The base goes under it."""
        self.command(0, 0)
        under = [*map_from_mount[:2, 3], self.map_from_base[2, 3]]
        self.map_from_base = poses.from_euler(under, yaw=yaw_of(map_from_mount))
        self.base_from_mount = poses.invert(self.map_from_base) @ map_from_mount

    def drive_to(self, goal: Array, yaw: float) -> None:
        way = self._habitat.ShortestPath()
        here = self.map_from_base[:3, 3]
        way.requested_start, way.requested_end = to_habitat(here), to_habitat([*goal[:2], here[2]])
        if not (self._floor.is_navigable(way.requested_end) and self._floor.find_path(way)):
            raise Agent3DError(f"No free path leads to ({goal[0]:.2f}, {goal[1]:.2f}), so the base stays where it is.")
        path = short_of(np.array([here, *map(to_map, way.points)]), self._settings.stop_short_m)
        self._follower = PathFollower(path, yaw, self._settings.speed_m_s)
        self.base_from_mount = usual_mount(self._settings)

    def command(self, forward_m_s: float, turn_rad_s: float) -> None:
        self._command = (forward_m_s, turn_rad_s)
        self._command_left_s = COMMAND_S
        self._follower = None

    def step(self, seconds: float) -> None:
        ticks = math.ceil(seconds / TICK_S)
        for _ in range(ticks):
            self.advance(self._wanted(seconds / ticks), seconds / ticks)

    def _wanted(self, seconds: float) -> Velocity:
        if self._follower:
            try:
                if velocity := self._follower.velocity(self.map_from_base, seconds):
                    return velocity
            except (GoalNotReached, Stuck) as problem:
                log.warning("%s", problem)
            self.command(0, 0)
        self._command_left_s -= seconds
        return self._command if self._command_left_s > -seconds else STILL

    def advance(self, velocity: Velocity, seconds: float) -> None:
        here = self.map_from_base[:3, 3]
        yaw = yaw_of(self.map_from_base) + velocity[1] * seconds
        there = here
        ahead = np.array([math.cos(yaw), math.sin(yaw), 0])
        if wanted_m := velocity[0] * seconds:
            there = to_map(self._floor.try_step(to_habitat(here), to_habitat(here + wanted_m * ahead)))
            # It slides along what it meets, and loses way by that.
            is_blocked = math.dist(here[:2], there[:2]) < 0.9 * abs(wanted_m) - 1e-4
            if is_blocked and not self._is_blocked:
                self.collisions += 1
            self._is_blocked = is_blocked
        self.map_from_base = poses.from_euler(there, yaw=yaw)
        self.velocity = (float((there - here) @ ahead) / seconds, velocity[1])

    def _render(self, base_from_mount: Array) -> Frame:
        pose = self.map_from_base @ base_from_mount @ poses.BODY_FROM_OPTICAL
        self._simulator.get_agent(0).set_state(self._habitat.AgentState(*sensor_state(pose)))
        seen = self._simulator.get_sensor_observations()  # views of buffers that the next picture overwrites
        return Frame(np.array(seen["color"][..., :3]), np.array(seen["depth"], np.float32), SEARCH_CAMERA, pose)

    def _stand(self, map_from_base: Array) -> Array:
        wanted = map_from_base[:3, 3]
        spot = to_map(self._floor.snap_point(to_habitat(wanted)))
        if not math.dist(spot, wanted) < 0.5:  # NaN for none
            raise InputError(f"Habitat finds no floor at ({wanted[0]:g}, {wanted[1]:g}). Choose another start.")
        return poses.from_euler(spot, yaw=yaw_of(map_from_base))

    def _start(self, text: str) -> Array:
        """In one of Habitat's own scenes: the most open spot of its widest floor, or the lowest floor at `text`."""
        floor = self._floor
        if not text:
            spots = (floor.get_random_navigable_point() for _ in range(300))
            best = max(spots, key=lambda spot: (floor.island_radius(spot), floor.distance_to_closest_obstacle(spot)))
            return poses.from_euler(to_map(best))
        (x, y), height, yaw = parse_start(text)
        if height is not None:
            return poses.from_euler([x, y, height], yaw=yaw)
        low, high = (to_map(corner)[2] for corner in floor.get_bounds())
        heights = (z for z in np.arange(low, high + 0.2, 0.2) if floor.is_navigable(to_habitat([x, y, z]), 0.2))
        return poses.from_euler([x, y, next(heights, low)], yaw=yaw)


def _configuration(habitat: Any, scene: Path, settings: SimulatedRobotSettings, seed: int, needs_light: bool) -> Any:
    backend = habitat.SimulatorConfiguration()
    walkable = habitat.NavMeshSettings()
    sensors = []
    backend.scene_id = str(scene)
    backend.random_seed = seed
    # Habitat ends the process unless the CUDA device that it is given exists. With -1 it takes any EGL device.
    backend.gpu_device_id = 0 if Path("/dev/nvidiactl").exists() else -1
    if needs_light:
        backend.override_scene_light_defaults = True
        backend.scene_light_setup = habitat.gfx.DEFAULT_LIGHTING_KEY
    walkable.set_defaults()
    walkable.agent_radius, walkable.agent_height = settings.shape.radius_m, settings.shape.height_m
    # The radius is rounded up to whole cells, and the floor's height too.
    walkable.cell_size = walkable.cell_height = 0.03
    walkable.agent_max_climb = settings.shape.step_m
    backend.navmesh_settings = walkable
    for name, kind, channels in (("color", habitat.SensorType.COLOR, 4), ("depth", habitat.SensorType.DEPTH, 1)):
        sensor = habitat.CameraSensorSpec()
        sensor.uuid = name
        sensor.sensor_type = kind
        sensor.channels = channels
        sensor.resolution = [SEARCH_CAMERA.height, SEARCH_CAMERA.width]
        sensor.position = [0.0, 0.0, 0.0]
        sensor.hfov = math.degrees(2 * SEARCH_CAMERA.half_fov_rad)
        sensors.append(sensor)
    return habitat.Configuration(backend, [habitat.AgentConfiguration(sensor_specifications=sensors)])


def load_habitat() -> Any:
    for name in ("MAGNUM_LOG", "HABITAT_SIM_LOG"):  # or it prints into our JSON
        os.environ.setdefault(name, "quiet")
    try:
        import habitat_sim
    except ImportError as error:
        raise InputError(
            f"habitat-sim does not load ({error}). Install it into this environment, or use --simulator mesh."
        ) from error
    return habitat_sim


def is_habitat_scene(path: Path) -> bool:
    return path.suffix == ".glb" and path.is_file() and path.with_suffix(".navmesh").exists()


@contextmanager
def habitat_robot(
    habitat: Any, scene: Path | Scan, settings: SimulatedRobotSettings, seed: int
) -> Iterator[HabitatRobot]:
    """A path is one of Habitat's own scenes, and a scan is converted."""
    start = None
    needs_light = False
    with tempfile.TemporaryDirectory(prefix="agent3d-habitat-") as folder:
        if isinstance(scene, Scan):
            _, start = place_robot(scene, settings)
            mesh = scene.mesh
            needs_light = mesh.needs_light
            # Habitat draws only the front of a face, and takes only fronts for floor.
            backs = replace(mesh, triangles=mesh.triangles[:, ::-1])
            scene = Path(folder) / "scene.glb"
            trimesh.Scene(list(textured_parts(merge([mesh, backs])))).export(scene)
        with closing(habitat.Simulator(_configuration(habitat, scene, settings, seed, needs_light))) as simulator:
            if not simulator.pathfinder.is_loaded:
                raise InputError("Habitat finds no floor in the scene for this robot. Check --up and robot_shape.")
            yield HabitatRobot(habitat, simulator, settings, start)
