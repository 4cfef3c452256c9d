"""Fusing one frame: filter its noise, apply any loop closure to the map, leave people out, and add the rest."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses, voxels
from agent3d_ros.core.geometry.camera import Array, Frame, RangeImage
from agent3d_ros.core.geometry.trajectory import WAYPOINT, Trajectory
from agent3d_ros.core.geometry.view import View, working_step
from agent3d_ros.core.geometry.voxel_map import VoxelMap
from agent3d_ros.core.limits import MAX_PATH_EXTENT_M, MAX_VOXELS
from agent3d_ros.mapping.clock import MapClock
from agent3d_ros.mapping.geometry.depth_filter import FilteredFrame, filtered
from agent3d_ros.mapping.geometry.motion_filter import MotionFilter, MovingRegion, without_ghosts
from agent3d_ros.mapping.geometry.sweep_fusion import clear_depth, completed, painted, side_frame
from agent3d_ros.mapping.geometry.voxel_deformation import OverwrittenVoxels, deformed, moved_waypoints, pinned
from agent3d_ros.mapping.geometry.voxel_fusion import Clearance, FusedFrame, fuse, voxel_step
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.sources.recording import Unusable
from agent3d_ros.tracking.loop_closure.corrections import CorrectionFollowing, Corrections
from agent3d_ros.tracking.loop_closure.deformation import Deformation
from agent3d_ros.tracking.loop_closure.submaps import Submap
from agent3d_ros.tracking.registration.depth_maps import DepthMap
from agent3d_ros.tracking.registration.depth_noise import noise_of

LEVEL_BASE = 0.99  # the cosine of the most that a base on wheels leans
# A live camera's frames are this far apart on the trajectory. Those that a recording gives are farther anyway.
WAYPOINT_STEP = (0.05, 0.05)  # metres and radians
WAYPOINT_STEP_S = 0.4
IN_VIEW_S = 2.0  # people whom another camera saw count as in view for this long


@dataclass(frozen=True, eq=False)
class MappedFrame:
    frame: Frame
    noise: float
    max_depth_m: float
    moving: Array  # a mask of the people in it

    @cached_property
    def view(self) -> View:
        """The frame, with only the depth that was fused. It is turned upright, for the models' sake."""
        quarters = self.frame.quarters_to_upright
        frame = self.frame.turned(quarters)
        moving = np.rot90(self.moving, quarters)
        depth_m = filtered(frame, working_step(frame.intrinsics), self.noise).frame.depth_m
        return View.of(frame, depth_m * _usable(depth_m, self.max_depth_m, moving))


@dataclass(frozen=True, eq=False)
class Integrated(MappedFrame):
    measured: Array  # its own voxels
    cleared: int  # the count of voxels that it removed
    deformation: Deformation | None  # how a loop closure moved the map before it was fused


class Integrator:
    """Owns the voxels, the trajectory and the clock. Unless it `follows_closures`, it never moves the past."""

    def __init__(self, max_depth_m: float, follows_closures: bool = True, start: SemanticMap | None = None) -> None:
        self._max_depth_m = max_depth_m
        self._follows_closures = follows_closures
        self.geometry = pinned(start.geometry) if start else VoxelMap()
        self.clock = MapClock(start)
        self.frames_used = 0
        self._people: dict[int, tuple[float, Array]] = {}  # by camera: when it last looked, and whom it saw
        views = [observation.view for observation in start.observations] if start else []
        fixed = [Submap.fixed(view.map_from_camera, DepthMap.of(view.frame())) for view in views]
        self._corrections = Corrections(fixed, CorrectionFollowing())
        self._motion_filters = defaultdict[int, MotionFilter](MotionFilter)  # by camera
        self._overwritten = OverwrittenVoxels()
        self._trajectory = Trajectory(start.trajectory if start else np.zeros(0, WAYPOINT))
        self._last_waypoint = -np.inf, np.eye(4)
        self._extent = _bounds([view.map_from_camera[:3, 3] for view in views])

    @property
    def odometer_m(self) -> float:
        return self._corrections.past.odometer_m

    @property
    def people(self) -> Array:
        """The points of the people who are in view."""
        recent = (points for time_s, points in self._people.values() if abs(self.clock.now_s - time_s) < IN_VIEW_S)
        return np.vstack([np.zeros((0, 3)), *recent])

    @property
    def waypoints(self) -> Array:
        return self._trajectory.waypoints

    def integrate(self, frame: Frame) -> Integrated:
        is_exact = frame.stamp_s is None  # rendered from a scan
        max_depth_m = np.inf if is_exact else self._max_depth_m
        self._check(frame, max_depth_m)
        noise = 0.0 if is_exact or frame.range_images else noise_of(frame.depth_m)
        seen = filtered(frame, voxel_step(frame.intrinsics), noise)

        time_s = self.clock.tick(frame.stamp_s, frame.camera)
        deformation = None
        moving = np.zeros((1, 1), bool)
        if frame.stamp_s is not None:
            depth = DepthMap.of(seen.frame, max_depth_m)
            is_main = frame.camera == 0  # the path, and SLAM's corrections of it, are those of one camera
            deformation = self._follow_correction(frame, depth, time_s) if is_main else None
            moving = self._leave_out_people(frame, depth, time_s).pixels
            if is_main:
                self._note_waypoint(frame, time_s)

        if frame.range_images:
            cleared = sum(self._fuse_side(frame, image, time_s) for image in frame.range_images)
            frame = completed(frame, self.geometry, time_s, max_depth_m)
            usable = _usable(frame.depth_m, max_depth_m, moving)
            self.geometry, measured = painted(self.geometry, frame, usable, max_depth_m)
        else:
            fused = self._fuse(seen, _usable(seen.frame.depth_m, max_depth_m, moving), time_s)
            measured, cleared = fused.measured, fused.cleared
        self.frames_used += 1
        return Integrated(frame, noise, max_depth_m, moving, measured, cleared, deformation)

    def settle(self) -> Deformation | None:
        return self._move(self._corrections.settle())

    def _fuse(
        self, seen: FilteredFrame, usable: Array, time_s: float, clearance: Clearance | None = None
    ) -> FusedFrame:
        fused = fuse(self.geometry, seen, usable, time_s, self.odometer_m, clearance)
        self.geometry = fused.geometry
        if seen.frame.map_from_odom is not None:
            self._overwritten.add(self.odometer_m, fused.overwritten)
        return fused

    def _fuse_side(self, frame: Frame, image: RangeImage, time_s: float) -> int:
        """One side of a sweep, with no colour. The result is the count of voxels that it removed."""
        seen = side_frame(frame, image)
        side = seen.frame
        moving = self._leave_out_people(side, DepthMap.of(side, self._max_depth_m), time_s).pixels
        clearance = partial(clear_depth, side, image.is_measured)
        return self._fuse(seen, _usable(side.depth_m, self._max_depth_m, moving), time_s, clearance).cleared

    def _check(self, frame: Frame, max_depth_m: float) -> None:
        position = frame.map_from_camera[:3, 3]
        if not (np.isfinite(frame.map_from_camera).all() and np.abs(position).max() < voxels.MAX_COORDINATE_M):
            raise Unusable("pose too far from the origin", "Use a fixed frame near the robot, not an earth-wide one.")
        if len(self.geometry) >= MAX_VOXELS:
            fix = f"It holds {MAX_VOXELS:,} points. Map the rest apart, with --from or a reset."
            raise Unusable("the map is full", fix)
        depths_m = [image.depth_m for image in frame.range_images] or [frame.depth_m]
        if frame.stamp_s is not None and not any(((each > 0) & (each <= max_depth_m)).any() for each in depths_m):
            raise Unusable("everything is out of range", "Raise max_depth_m, or check depth_unit_m.")
        # One wild pose would stretch the occupancy grid past any memory.
        extent = _bounds([*self._extent, position])
        if np.ptp(extent, axis=0).max() > MAX_PATH_EXTENT_M:
            fix = f"A map may span {MAX_PATH_EXTENT_M:.0f} m. Check the poses and their unit, or map it in parts."
            raise Unusable("pose too far from the others", fix)
        self._extent = extent

    def _follow_correction(self, frame: Frame, depth: DepthMap, time_s: float) -> Deformation | None:
        is_followed = frame.map_from_odom is not None and self._follows_closures
        correction = _correction(frame) if is_followed else np.eye(4)
        return self._move(self._corrections.follow(depth, frame.map_from_camera, correction, time_s))

    def _move(self, deformation: Deformation | None) -> Deformation | None:
        if deformation:
            restored = self._overwritten.restored(deformation, self._corrections.past.submaps_from)
            self.geometry = deformed(self.geometry, deformation, restored)
            self._trajectory = Trajectory(moved_waypoints(self.waypoints, deformation))
        return deformation

    def _leave_out_people(self, frame: Frame, depth: DepthMap, time_s: float) -> MovingRegion:
        motion_filter = self._motion_filters[frame.camera]
        motion = motion_filter.detect(depth, frame.map_from_camera, _correction(frame), time_s)
        self.geometry = without_ghosts(self.geometry, motion, depth, frame.map_from_camera, time_s)
        self._people[frame.camera] = time_s, motion.points
        return motion

    def _note_waypoint(self, frame: Frame, time_s: float) -> None:
        last_s, last_pose = self._last_waypoint
        is_near = all(np.less(poses.separation(last_pose, frame.map_from_camera), WAYPOINT_STEP))
        if is_near and abs(time_s - last_s) < WAYPOINT_STEP_S:
            return
        self._last_waypoint = (time_s, frame.map_from_camera)
        base = frame.map_from_base
        on_wheels = base[:3, 3] if base is not None and base[2, 2] > LEVEL_BASE else np.full(3, np.nan)
        position = frame.map_from_camera[:3, 3]
        quaternion = poses.quaternion_of(frame.map_from_camera)
        is_start = last_s == -np.inf
        self._trajectory.append((time_s, position, quaternion, on_wheels, self.odometer_m, is_start))


def _correction(frame: Frame) -> Array:
    return np.eye(4) if frame.map_from_odom is None else frame.map_from_odom


def _bounds(positions: list[Array]) -> list[Array]:
    return [np.min(positions, axis=0), np.max(positions, axis=0)] if positions else []


def _usable(depth_m: Array, max_depth_m: float, moving: Array) -> Array:
    usable = depth_m <= max_depth_m
    if moving.any():
        with_rim = cv2.dilate(moving.astype(np.uint8), np.ones((3, 3), np.uint8))
        usable &= cv2.resize(with_rim, depth_m.shape[::-1], interpolation=cv2.INTER_NEAREST) == 0
    return usable
