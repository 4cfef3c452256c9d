"""One thing that goes wrong while the base drives."""

import math

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import FREE, Occupancy
from agent3d_ros.settings import FaultSettings

AFTER_M = (0.5, 2.5)  # of driving
STEPS_IN_M = (1.0, 1.5)  # from the middle of the base to that of the person
JUMP_M, JUMP_RAD = (0.6, 2.0), (0.6, math.pi)


class Hazard:
    """`jump` falsifies the map's frame, and `people` stand where they have stepped in."""

    def __init__(self, settings: FaultSettings, floor: Occupancy | None, rng: np.random.Generator) -> None:
        self._kind = settings.hazard
        self._floor = floor
        self._rng = rng
        self._due_m = rng.uniform(*AFTER_M)  # the driving that is left until it begins
        self._left_s = settings.hazard_s or math.inf
        self.has_begun = False
        self.driven_m = 0.0  # while it lasted
        self.jump = np.eye(4)
        self.people = np.zeros((0, 2))

    def is_on(self, kind: str) -> bool:
        return self._kind == kind and self.has_begun and self._left_s > 0

    def follow(self, before: Array, map_from_base: Array, seconds: float) -> None:
        step_m = math.dist(before[:2, 3], map_from_base[:2, 3])
        self._due_m -= step_m
        if self.has_begun:
            if self._left_s > 0:
                self.driven_m += step_m
            self._left_s -= seconds
            if self._left_s <= 0:
                self.jump = np.eye(4)
                self.people = np.zeros((0, 2))
        elif self._kind != "none" and self._due_m <= 0 and step_m > 0.1 * seconds:
            self.has_begun = self._begin(map_from_base)

    def _begin(self, map_from_base: Array) -> bool:
        """A person waits for a place with free floor."""
        rng = self._rng
        if self._kind == "person":
            spot = poses.apply(map_from_base, np.array([rng.uniform(*STEPS_IN_M), rng.uniform(-0.2, 0.2), 0]))
            between = np.linspace(map_from_base[:3, 3], spot, 30)
            if self._floor is None or (self._floor.cells[self._floor.index(between)] != FREE).any():
                return False
            self.people = spot[None, :2]
        if self._kind == "jump":
            turn = rng.uniform(*JUMP_RAD) * rng.choice([-1, 1])
            shift = rng.uniform(*JUMP_M)
            wrong = poses.from_euler([0, 0, 0], yaw=turn) if rng.random() < 0.5 else poses.from_euler([0, shift, 0])
            self.jump = map_from_base @ wrong @ poses.invert(map_from_base)
        return True
