"""A round base with a camera, in a mesh."""

import math

import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array, Frame, Intrinsics
from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.occupancy import FREE
from agent3d_ros.navigation.follower import yaw_of
from agent3d_ros.navigation.robot import GoalNotReached, Sensed
from agent3d_ros.scene.paths import GridPlanner, clearance_m, short_of
from agent3d_ros.settings import SimulatedRobotSettings
from agent3d_ros.simulators.scene_truth import place_robot
from agent3d_ros.sources.scans import Scan
from agent3d_ros.viewpoints.scan_survey import CAMERA

SEARCH_CAMERA = CAMERA.resized(480, 360)
DOWN_RAD = 1.0
TURN_RAD_S = 2.0
COMMAND_S = 0.5  # a base stops when its velocity commands do


class MeshRobot:
    """The simulator node moves it in time, by `step`. As a `Robot` it takes no time to drive."""

    def __init__(self, scan: Scan, settings: SimulatedRobotSettings) -> None:
        self._settings, (self._truth, start) = settings, place_robot(scan, settings)
        self._occupancy = self._truth.occupancy
        self._clearance_m = clearance_m(self._occupancy.cells != FREE)
        self._usual_mount = self.base_from_mount = poses.from_euler(
            [0, 0, settings.camera_height_m], pitch=settings.camera_tilt_rad
        )
        self.position, self.yaw = start[:2, 3], yaw_of(start)
        self.velocity = (0.0, 0.0)
        self._command, self._command_left_s = (0.0, 0.0), 0.0
        self._route: list[Array] = []
        self._final_yaw: float | None = None
        self._frame: Frame | None = None
        self.trail, self.collisions = [self.position], 0

    @property
    def map_from_base(self) -> Array:
        return poses.from_euler([*self.position, self._occupancy.floor_z], yaw=self.yaw)

    def frame(self) -> Frame:
        pose = self.map_from_base @ self.base_from_mount @ poses.BODY_FROM_OPTICAL
        if self._frame is None or not np.array_equal(self._frame.map_from_camera, pose):
            self._frame = self._render(self.base_from_mount, CAMERA)
        return self._frame

    def sense(self) -> Sensed:
        return Sensed(self._render(self.base_from_mount, SEARCH_CAMERA), self.map_from_base)

    def look_down(self) -> Frame:
        mount = poses.from_euler(self.base_from_mount[:3, 3], pitch=DOWN_RAD)
        return self._render(mount, SEARCH_CAMERA.resized(120, 90))

    def drive(self, path: Array, yaw: float) -> None:
        """It follows any path, and stops where its body first touches the mesh or its middle leaves the floor."""
        for end in path[1:]:
            line = np.linspace(self.position, end, 2 + int(math.dist(self.position, end) / 0.02))
            gaps = self._truth.obstacles.query(line, distance_upper_bound=1.0)[0]
            # A base that was put down against something may back away from it.
            touching = gaps < min(self._settings.shape.radius_m, gaps[0] - 1e-3)
            falling = (self._occupancy.cells[self._occupancy.index(line)] != FREE) & (
                gaps > self._settings.shape.radius_m
            )
            stopped = touching | falling
            self.position = line[max(stopped.argmax() - 1, 0)] if stopped.any() else line[-1]
            self.trail.append(self.position)
            if stopped.any():
                self.collisions += 1
                what = "ran into something" if touching[stopped.argmax()] else "drove off the floor"
                raise GoalNotReached(f"The base {what} at ({self.position[0]:.2f}, {self.position[1]:.2f}).")
        self.yaw = poses.wrap(yaw)

    def stop(self) -> None:
        self.command(0, 0)

    def jump_to(self, map_from_mount: Array) -> None:
        """Put the camera, x forward, anywhere at once. The base goes under it."""
        self.command(0, 0)
        self.position, self.yaw = map_from_mount[:2, 3].copy(), math.atan2(map_from_mount[1, 0], map_from_mount[0, 0])
        self.base_from_mount = poses.invert(self.map_from_base) @ map_from_mount

    def drive_to(self, goal: Array, yaw: float) -> None:
        path = GridPlanner(self._occupancy, self.position, self._settings.shape.radius_m).path_to(goal)
        if path is None:
            raise Agent3DError(f"No free path leads to ({goal[0]:.2f}, {goal[1]:.2f}), so the base stays where it is.")
        self.command(0, 0)
        path = short_of(np.array([self.position, *path[1:-1], goal[:2]]), self._settings.stop_short_m)
        self._route, self._final_yaw, self.base_from_mount = list(path[1:]), yaw, self._usual_mount

    def command(self, forward_m_s: float, turn_rad_s: float) -> None:
        self._command, self._command_left_s, self._route, self._final_yaw = (
            (forward_m_s, turn_rad_s),
            COMMAND_S,
            [],
            None,
        )

    def step(self, seconds: float) -> None:
        before, yaw_before = self.position, self.yaw
        if self._final_yaw is not None:
            self._follow_route(seconds)
        elif (commanded_s := min(seconds, self._command_left_s)) > 0:
            self._command_left_s -= seconds
            self._roll(self._command[0] * commanded_s, self._command[1] * commanded_s)
        forward_m = float((self.position - before) @ (math.cos(self.yaw), math.sin(self.yaw)))
        self.velocity = (forward_m / seconds, poses.wrap(self.yaw - yaw_before) / seconds)

    def _render(self, base_from_mount: Array, camera: Intrinsics) -> Frame:
        return self._truth.renderer.render(self.map_from_base @ base_from_mount @ poses.BODY_FROM_OPTICAL, camera)

    def _roll(self, metres: float, radians: float) -> None:
        """In short steps, so that no speed carries the base through a wall."""
        steps = min(1 + int(abs(metres) / 0.02), 2000)
        for _ in range(steps):
            self.yaw = poses.wrap(self.yaw + radians / steps)
            ahead = self.position + np.clip(metres / steps, -0.02, 0.02) * np.array(
                [math.cos(self.yaw), math.sin(self.yaw)]
            )
            if self._room_at(ahead) >= min(self._settings.shape.radius_m, self._room_at(self.position)):
                self.position = ahead

    def _follow_route(self, seconds: float) -> None:
        while seconds > 0 and self._final_yaw is not None:
            offset = self._route[0] - self.position if self._route else np.zeros(2)
            length = float(np.linalg.norm(offset))
            turn = poses.wrap((math.atan2(offset[1], offset[0]) if self._route else self._final_yaw) - self.yaw)
            if self._route and length < 1e-3:
                self._route.pop(0)
            elif abs(turn) > 1e-6:
                self.yaw = poses.wrap(self.yaw + math.copysign(min(abs(turn), TURN_RAD_S * seconds), turn))
                seconds -= abs(turn) / TURN_RAD_S
            elif self._route:
                self.position = self.position + offset * min(1, self._settings.speed_m_s * seconds / length)
                seconds -= length / self._settings.speed_m_s
            else:
                self._final_yaw = None

    def _room_at(self, position: Array) -> float:
        return float(self._clearance_m[self._occupancy.index(position)])
