"""Growing a map's geometry from a stream of frames, live or recorded."""

import logging
import math
from dataclasses import replace

import numpy as np

from agent3d_ros.core import poses, voxels
from agent3d_ros.core.camera import Array, Frame, agreement
from agent3d_ros.core.limits import MAX_PATH_EXTENT_M, MAX_VOXELS
from agent3d_ros.core.voxel_map import MAX_WEIGHT, VoxelMap, at_voxel_detail
from agent3d_ros.mapping.keyframes import Keyframe, Keyframes
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.recording import Capture, Unusable

log = logging.getLogger(__name__)
JUMP = (0.06, math.radians(1.5))  # a step in SLAM's correction that would blur the map
CHANGED_VOXELS = 80
MAX_WAYPOINTS = 4000


class MapBuilder:
    """One thread adds frames. Others may read `geometry` and `keyframes.kept`, which are replaced whole."""

    def __init__(self, max_depth_m: float, start: SemanticMap | None = None) -> None:
        self._max_depth_m = max_depth_m
        self._stored = self.geometry = start.geometry if start else VoxelMap()
        earlier = start.observations if start else ()
        self.keyframes = Keyframes([Keyframe.of(o.view, None, o if len(o.scores) else None) for o in earlier])
        self.frames_used = 0
        self.start_s = start.provenance.start_s if start else None
        self._waypoints = (
            [(*row, math.nan) for row in start.trajectory] if start else []
        )  # time, x, y, z, yaw, metres travelled
        self._travelled_m = 0.0
        self._last: tuple[Array, Array | None] | None = None

    @property
    def trajectory(self) -> Array:
        """Rows of seconds since `start_s`, x, y, z and yaw."""
        return np.reshape(self._waypoints, (-1, 6))[:, :5]

    def add(self, capture: Capture) -> None:
        """Fuse a frame, or raise Unusable."""
        if not np.abs(capture.map_from_camera[:3, 3]).max() < voxels.MAX_COORDINATE_M:
            raise Unusable("pose too far from the origin", "Use a fixed frame near the robot, not an earth-wide one.")
        if len(self.geometry) >= MAX_VOXELS:
            raise Unusable(
                "the map is full", f"It holds {MAX_VOXELS:,} points. Map the rest apart, with --from or a reset."
            )
        frame = capture.frame()
        if frame.depth_m.max() > self._max_depth_m:
            frame = replace(frame, depth_m=frame.depth_m * (frame.depth_m <= self._max_depth_m))
        if not frame.depth_m.any():
            raise Unusable("everything is out of range", "Raise max_depth_m, or check depth_unit_m.")
        coarse = at_voxel_detail(frame)
        self._follow(coarse, capture.map_from_odom)

        self.start_s = capture.stamp_s if self.start_s is None else self.start_s
        cleared = self.geometry.cleared(coarse)
        changed = len(self.geometry) - len(cleared) >= CHANGED_VOXELS
        self.geometry = cleared.fused(coarse, capture.stamp_s - self.start_s)
        self.keyframes.offer(frame, coarse.strided(2), self._travelled_m, changed)
        self._note_waypoint(capture.stamp_s - self.start_s, frame.map_from_camera)
        self.frames_used += 1

    def _check_extent(self, position: Array) -> None:
        """One wild pose would stretch the occupancy grid past any memory."""
        places = [position, *(keyframe.view.map_from_camera[:3, 3] for keyframe in self.keyframes.kept)]
        if np.ptp(places, axis=0).max() > MAX_PATH_EXTENT_M:
            raise Unusable(
                "pose too far from the others",
                f"A map may span {MAX_PATH_EXTENT_M:.0f} m. Check the poses and their unit, or map it in parts.",
            )

    def _follow(self, frame: Frame, map_from_odom: Array | None) -> None:
        """React to a jump in SLAM's correction, refuse a wild pose, and add up the distance travelled."""
        if self._last is not None:
            last_pose, last_correction = self._last
            if map_from_odom is not None and last_correction is not None:
                jump = map_from_odom @ poses.invert(last_correction)
                if any(np.greater(poses.separation(last_pose, jump @ last_pose), JUMP)):
                    self._correct(jump, frame)
                self._last = jump @ last_pose, map_from_odom
        self._check_extent(frame.map_from_camera[:3, 3])
        if self._last is not None:
            # Odometry drifts with turning as well as with distance.
            self._travelled_m += sum(poses.separation(self._last[0], frame.map_from_camera))
        self._last = frame.map_from_camera, map_from_odom

    def _correct(self, jump: Array, frame: Frame) -> None:
        """tf does not say which of the past a correction applies to, so the new frame picks one of three readings."""
        kept, total_m = self.keyframes.kept, max(self._travelled_m, 1e-6)
        readings = {
            "the whole map moved": lambda travelled_m: 1.0,
            "odometry had drifted": lambda travelled_m: travelled_m / total_m,
            "odometry jumped and the map is right": lambda travelled_m: 0.0,
        }

        def moved(pose: Array, travelled_m: float | None, reading: str) -> Array:
            share = 0.0 if travelled_m is None or math.isnan(travelled_m) else readings[reading](travelled_m)
            return poses.interpolate(pose, jump @ pose, share)

        points = frame.strided(4).points()[0]
        depths = [
            (k, k.view.depth_mm[::2, ::2] / np.float32(1000), k.view.intrinsics.strided(2 * k.view.step)) for k in kept
        ]

        def fit(reading: str) -> float:
            counts = [
                agreement(points, depth, camera, moved(k.view.map_from_camera, k.travelled_m, reading))
                for k, depth, camera in depths
            ]
            agreeing, overlapping = np.sum([(0, 100), *counts], axis=0)
            return agreeing / overlapping - 0.03 * list(readings).index(reading)

        reading = max(readings, key=fit)
        log.warning(
            "SLAM's correction jumped by %.2f m and %.1f°: %s.",
            *np.multiply(poses.separation(frame.map_from_camera, jump @ frame.map_from_camera), (1, 180 / math.pi)),
            reading,
        )
        if not readings[reading](total_m):
            return
        self._fuse_again([_moved_keyframe(k, moved(k.view.map_from_camera, k.travelled_m, reading)) for k in kept])
        for i, (time_s, x, y, z, yaw, travelled_m) in enumerate(self._waypoints):
            pose = moved(poses.look([x, y, z], yaw), travelled_m, reading)
            self._waypoints[i] = (time_s, *pose[:3, 3], poses.heading(pose), travelled_m)

    def _fuse_again(self, keyframes: list[Keyframe]) -> None:
        """Fuse the keyframes again, in their order, so that what was cleared stays cleared."""
        geometry = self._stored
        for keyframe in keyframes:
            if keyframe.travelled_m is not None:
                frame = at_voxel_detail(keyframe.view.frame())
                geometry = geometry.cleared(frame, MAX_WEIGHT).fused(frame, (frame.stamp_s or 0) - (self.start_s or 0))
        self.geometry, self.keyframes = geometry, Keyframes(keyframes)

    def _note_waypoint(self, time_s: float, pose: Array) -> None:
        waypoints = self._waypoints
        if len(waypoints) > 1 and abs(self._travelled_m - waypoints[-2][5]) < 0.05:
            waypoints = waypoints[:-1]
        self._waypoints = [
            *waypoints[:: 1 + len(waypoints) // MAX_WAYPOINTS],
            (time_s, *pose[:3, 3], poses.heading(pose), self._travelled_m),
        ]


def _moved_keyframe(keyframe: Keyframe, pose: Array) -> Keyframe:
    view = replace(keyframe.view, map_from_camera=pose)
    return Keyframe.of(view, keyframe.travelled_m, keyframe.observation and replace(keyframe.observation, view=view))
