"""What a real robot's sensors get wrong: its odometry, its localiser and its depth."""

import math
from dataclasses import replace
from typing import Any, TypeVar

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.navigation.planar import yaw_of
from agent3d_ros.settings import FaultSettings
from agent3d_ros.simulators.hazards import Hazard
from agent3d_ros.simulators.laser import SimulatedLaser
from agent3d_ros.simulators.people import People

Reading = TypeVar("Reading")
UPDATE = (0.25, 0.2)  # the metres or radians after which AMCL corrects the pose
YAW_PER_METRE = 0.4  # radians of drift for each metre of drift, as from wheels of unequal size
LEVER_M = 3.0  # the localiser's heading errs by its noise over this distance
SHARED_NOISE = 0.9  # of the depth noise's deviation is alike within a blotch, since a stereo camera matches windows
BLOTCHES = 80  # across a picture


class Localisation:
    """Drifting odometry under a localiser that is right but noisy. The map's frame stays where it is."""

    def __init__(self, map_from_base: Array, settings: FaultSettings, rng: np.random.Generator) -> None:
        self._settings = settings
        self._rng = rng
        self.odom_from_base = self._true = self._updated_at = map_from_base
        self.map_from_odom = np.eye(4)
        self._signs = rng.choice([-1, 1], 3)

    @property
    def map_from_base(self) -> Array:
        """Where the robot believes that it is."""
        return self.map_from_odom @ self.odom_from_base

    def follow(self, true_map_from_base: Array) -> None:
        step = poses.invert(self._true) @ true_map_from_base
        self._true = true_map_from_base
        metres, radians = math.hypot(*step[:2, 3]), yaw_of(step)
        stretch, overturn, veer = self._settings.odometry_drift * (self._signs + self._rng.normal(0, 0.5, 3))
        slip_rad = overturn * radians + veer * YAW_PER_METRE * metres
        slip = poses.from_euler(stretch * step[:3, 3] * (1, 1, 0), yaw=slip_rad)
        self.odom_from_base = self.odom_from_base @ step @ slip

        is_exact = not (self._settings.odometry_drift or self._settings.localiser_noise_m)
        if not is_exact and any(np.greater_equal(poses.separation(self._updated_at, true_map_from_base), UPDATE)):
            x, y, across = self._rng.normal(0, self._settings.localiser_noise_m, 3)
            estimate = true_map_from_base @ poses.from_euler([x, y, 0], yaw=across / LEVER_M)
            self.map_from_odom = estimate @ poses.invert(self.odom_from_base)
            self._updated_at = true_map_from_base


def with_depth_faults(depth_m: Array, settings: FaultSettings, rng: np.random.Generator) -> Array:
    def smooth(pixels: int) -> Array:
        coarse = rng.standard_normal([side // pixels + 2 for side in depth_m.shape], np.float32)
        return cv2.resize(coarse, depth_m.shape[::-1], interpolation=cv2.INTER_CUBIC)

    if settings.depth_noise:
        own = math.sqrt(1 - SHARED_NOISE**2) * rng.standard_normal(depth_m.shape, np.float32)
        shared = smooth(max(2, depth_m.shape[1] // BLOTCHES))
        noise = own + SHARED_NOISE * shared / shared.std()
        depth_m = (depth_m + settings.depth_noise * depth_m**2 * noise).clip(0)
    if settings.depth_holes:
        blotches = smooth(min(16, 1 + depth_m.shape[1] // 15))
        depth_m = depth_m * (blotches > np.quantile(blotches[::4, ::4], settings.depth_holes))
    return depth_m.astype(np.float32)


class Faults:
    """Turns what is true into what the robot senses. `floor` is where people walk, if there are any."""

    def __init__(self, map_from_base: Array, floor: Occupancy | None, settings: FaultSettings, seed: int) -> None:
        self._settings = settings
        self._true = map_from_base
        # Each fault has random numbers of its own, so that one does not change another.
        wheels, walkers, self._pixels, chance = (np.random.default_rng([seed, stream]) for stream in range(4))
        self.localisation = Localisation(map_from_base, settings, wheels)
        self.people = People(settings.people, floor, map_from_base[:2, 3], walkers) if floor else None
        self.hazard = Hazard(settings, floor, chance)
        self._last_readings: dict[tuple[int, ...], Any] = {}  # by their shape

    @property
    def map_from_odom(self) -> Array:
        return self.hazard.jump @ self.localisation.map_from_odom

    @property
    def map_from_base(self) -> Array:
        """Where the robot believes that it is."""
        return self.map_from_odom @ self.localisation.odom_from_base

    @property
    def believed_from_true(self) -> Array:
        return self.map_from_base @ poses.invert(self._true)

    def follow(self, true_map_from_base: Array, seconds: float) -> None:
        self.hazard.follow(self._true, true_map_from_base, seconds)
        self._true = true_map_from_base
        self.localisation.follow(true_map_from_base)
        if self.people:
            self.people.standing = self.hazard.people
            self.people.walk(seconds, true_map_from_base[:2, 3])

    def touches_person(self, radius_m: float) -> bool:
        return bool(self.people and self.people.touch(self._true[:2, 3], radius_m))

    def sensed(self, frame: Frame, stamp_s: float) -> Frame:
        frame = self.people.drawn_in(frame) if self.people else frame
        depth_m = with_depth_faults(frame.depth_m, self._settings, self._pixels)
        color, depth_m = self._unless_frozen("frozen-camera", depth_m.shape, (frame.color, depth_m))
        return replace(
            frame,
            color=color,
            depth_m=0 * depth_m if self.hazard.is_on("empty-camera") else depth_m,
            map_from_camera=self.believed_from_true @ frame.map_from_camera,
            stamp_s=stamp_s,
            map_from_odom=self.map_from_odom,
            map_from_base=self.map_from_base,
        )

    def scanned(self, laser: SimulatedLaser) -> Array:
        ranges_m = laser.ranges_m(self._true, self.people.positions if self.people else np.zeros((0, 2)))
        ranges_m = self._unless_frozen("frozen-laser", ranges_m.shape, ranges_m)
        return np.full_like(ranges_m, np.nan) if self.hazard.is_on("empty-laser") else ranges_m

    def _unless_frozen(self, hazard: str, shape: tuple[int, ...], reading: Reading) -> Reading:
        if not (self.hazard.is_on(hazard) and shape in self._last_readings):
            self._last_readings[shape] = reading
        return self._last_readings[shape]


def has_faults(settings: FaultSettings) -> bool:
    names = FaultSettings.model_fields.keys() - {"faults", "hazard_s", "fixed_camera"}
    return any(getattr(settings, name) != FaultSettings.model_fields[name].default for name in names)
