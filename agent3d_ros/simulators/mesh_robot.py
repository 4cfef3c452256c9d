"""A round base with a camera, in a mesh."""

import math

import numpy as np

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame, Intrinsics
from agent3d_ros.core.geometry.occupancy import FREE
from agent3d_ros.navigation.motion.follower import STILL, Velocity
from agent3d_ros.navigation.planar import bearing_of, distances_from, yaw_of
from agent3d_ros.navigation.safety.floor_evidence import spots_around
from agent3d_ros.scene.paths import GridPlanner, short_of
from agent3d_ros.settings import SimulatedRobotSettings
from agent3d_ros.simulators.scene_truth import place_robot
from agent3d_ros.sources.scans.scan import Scan
from agent3d_ros.viewpoints.scan_survey import CAMERA

SEARCH_CAMERA = CAMERA.resized(480, 360)  # for the simulators that draw slowly
FLOOR_CAMERA = CAMERA.resized(120, 90)
GATE_CAMERA = CAMERA.resized(160, 120)
DOWN_RAD = 1.0
TURN_RAD_S = 2.0
AT_GOAL_M = 0.1  # it does not turn back for a goal that it has just passed
STEP_M = 0.02
COMMAND_S = 0.5  # a base stops when its velocity commands do


def usual_mount(settings: SimulatedRobotSettings) -> Array:
    """`base_from_mount` of the camera, with x forward."""
    return poses.from_euler([0, 0, settings.camera_height_m], pitch=settings.camera_tilt_rad)


class MeshRobot:
    """A SimulatedBase. The simulator node moves it by `command` or `drive_to`, and `step`."""

    def __init__(self, scan: Scan, settings: SimulatedRobotSettings) -> None:
        self._settings = settings
        self._truth, start = place_robot(scan, settings)
        self._occupancy = self._truth.occupancy
        self.base_from_mount = usual_mount(settings)
        self.position, self.yaw = start[:2, 3], yaw_of(start)
        self.velocity = STILL
        self._command = STILL
        self._command_left_s = 0.0
        self._route: list[Array] = []
        self._final_yaw: float | None = None
        self._frame: Frame | None = None
        self.collisions = 0
        self._is_stopped = False
        self._contact: Array | None = None  # where the base was stopped, until it has left that place

    @property
    def map_from_base(self) -> Array:
        return poses.from_euler([*self.position, self._occupancy.floor_z], yaw=self.yaw)

    def frame(self) -> Frame:
        pose = self.map_from_base @ self.base_from_mount @ poses.BODY_FROM_OPTICAL
        if self._frame is None or not np.array_equal(self._frame.map_from_camera, pose):
            self._frame = self._render(self.base_from_mount, CAMERA)
        return self._frame

    def look_down(self) -> Frame:
        return self._render(poses.from_euler(self.base_from_mount[:3, 3], pitch=DOWN_RAD), FLOOR_CAMERA)

    def depth_frame(self) -> Frame:
        pose = self.map_from_base @ self.base_from_mount @ poses.BODY_FROM_OPTICAL
        depth_m = self._truth.renderer.distances(pose[:3, 3], GATE_CAMERA.rays() @ pose[:3, :3].T)
        return Frame(np.zeros((*depth_m.shape, 3), np.uint8), np.nan_to_num(depth_m, posinf=0), GATE_CAMERA, pose)

    def advance(self, velocity: Velocity, seconds: float) -> None:
        """In short steps, so that no speed carries the base through a wall."""
        metres, radians = velocity[0] * seconds, velocity[1] * seconds
        steps = min(1 + int(abs(metres) / STEP_M), 2000)
        for _ in range(steps):
            self.yaw = poses.wrap(self.yaw + radians / steps)
            if metres:
                self._roll(np.clip(metres / steps, -STEP_M, STEP_M))

    def jump_to(self, map_from_mount: Array) -> None:
        """Put the camera, x forward, anywhere at once. The base goes under it."""
        self.command(0, 0)
        self.position, self.yaw = map_from_mount[:2, 3].copy(), yaw_of(map_from_mount)
        self.base_from_mount = poses.invert(self.map_from_base) @ map_from_mount

    def drive_to(self, goal: Array, yaw: float) -> None:
        """As Nav2 does, it takes the nearest place that it can reach for a goal that is a little too tight."""
        planner = GridPlanner(self._occupancy, self.position, self._settings.shape.radius_m)
        near = np.vstack([goal[:2], spots_around(goal, AT_GOAL_M)])
        near = near[np.isfinite(planner.distances_m(near))]
        goal = near[distances_from(goal, near).argmin()] if len(near) else goal
        path = planner.path_to(goal)
        if path is None:
            raise Agent3DError(f"No free path leads to ({goal[0]:.2f}, {goal[1]:.2f}), so the base stays where it is.")
        self.command(0, 0)
        path = short_of(np.array([self.position, *path[1:-1], goal[:2]]), self._settings.stop_short_m)
        path = path[:1] if math.dist(goal[:2], self.position) < AT_GOAL_M else path
        self._route = list(path[1:])
        self._final_yaw = yaw
        self.base_from_mount = usual_mount(self._settings)

    def command(self, forward_m_s: float, turn_rad_s: float) -> None:
        self._command = (forward_m_s, turn_rad_s)
        self._command_left_s = COMMAND_S
        self._route = []
        self._final_yaw = None

    def step(self, seconds: float) -> None:
        before, yaw_before = self.position, self.yaw
        if self._final_yaw is not None:
            self._follow_route(seconds)
        elif (commanded_s := min(seconds, self._command_left_s)) > 0:
            self._command_left_s -= seconds
            self.advance(self._command, commanded_s)
        forward_m = float((self.position - before) @ (math.cos(self.yaw), math.sin(self.yaw)))
        self.velocity = (forward_m / seconds, poses.wrap(self.yaw - yaw_before) / seconds)

    def _render(self, base_from_mount: Array, camera: Intrinsics) -> Frame:
        return self._truth.renderer.render(self.map_from_base @ base_from_mount @ poses.BODY_FROM_OPTICAL, camera)

    def _roll(self, metres: float) -> None:
        """It stops where its body first touches the mesh, or its middle leaves the floor."""
        ahead = self.position + metres * np.array([math.cos(self.yaw), math.sin(self.yaw)])
        radius_m = self._settings.shape.radius_m
        here_m, there_m = self._truth.obstacles.query([self.position, ahead], distance_upper_bound=1.0)[0]
        # A base that was put down against something may back away from it.
        is_touching = there_m < min(radius_m, here_m)
        is_falling = self._occupancy.cells[self._occupancy.index(ahead)] != FREE and there_m > radius_m
        self._is_stopped = bool(is_touching or is_falling)
        if self._is_stopped:
            if self._contact is None:
                self.collisions += 1
            self._contact = self.position
            return
        self.position = ahead
        # A short step may still fit where a long one did not. That is the same contact.
        if self._contact is not None and math.dist(ahead, self._contact) > STEP_M:
            self._contact = None

    def _follow_route(self, seconds: float) -> None:
        while seconds > 0 and self._final_yaw is not None:
            offset = self._route[0] - self.position if self._route else np.zeros(2)
            length = float(np.linalg.norm(offset))
            turn = poses.wrap((bearing_of(offset) if self._route else self._final_yaw) - self.yaw)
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
