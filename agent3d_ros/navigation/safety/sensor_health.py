"""Whether the sensors can be trusted: none is late, frozen or empty, and the pose has not jumped."""

import math
from collections.abc import Callable

from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.navigation.robot import PoseJumped, StaleSensors
from agent3d_ros.navigation.safety.frozen_sensors import FrozenCamera, FrozenLaser
from agent3d_ros.navigation.safety.laser import Sweep
from agent3d_ros.navigation.safety.pose_jumps import Agility, JumpDetector, Pose
from agent3d_ros.navigation.safety.watchdog import Clock, Watchdog
from agent3d_ros.settings import SafetySettings

_FROZEN = "The {} shows the same while the base moves: it is frozen, or the wheels slip. Check both."
_SPARSE = (
    "The depth is a point cloud or a sparse picture. A low thing or a pit can lie between its points, so the base "
    "does not drive by it. Set the planner's depth_topic to a depth camera's picture."
)
_EMPTY = "The laser measures nothing: its ranges are NaN or below range_min. Check it, or empty scan_topic."


class SensorHealth:
    """`on_jump` is called when a jump of the pose has lasted."""

    def __init__(
        self, settings: SafetySettings, agility: Agility, watchdog: Watchdog, clock: Clock, on_jump: Callable[[], None]
    ) -> None:
        self.settings = settings
        self._watchdog = watchdog
        self._clock = clock
        self._on_jump = on_jump
        self._jumps = JumpDetector(agility)
        self._camera = FrozenCamera()
        self._laser = FrozenLaser()
        self._faults: dict[str, float] = {}  # each one's message, and when it began
        self._jumped_s: float | None = None
        self._frame_since_jump: Frame | None = None

    @property
    def has_jumped(self) -> bool:
        return self._jumps.jump is not None

    def accepts_pose(self, pose: Pose) -> bool:
        self._jumps.follow(pose)
        if not self._jumps.jump:
            self._jumped_s = None
        elif self._jumped_s is None:
            self._jumped_s = self._clock()
            self._frame_since_jump = None
        return not self._jumps.jump

    def accepts_frame(self, frame: Frame, odom_from_camera: Array) -> bool:
        if self._jumps.jump:
            self._frame_since_jump = frame
            return False
        self._note(_SPARSE, bool(frame.range_images))
        if frame.range_images:
            return False
        is_new = self._camera.is_new(frame, odom_from_camera)
        self._note(_FROZEN.format("camera"), self._camera.is_frozen)
        return is_new

    def accepts_sweep(self, sweep: Sweep) -> bool:
        if self._jumps.jump:
            return False
        is_new = self._laser.is_new(sweep)
        self._note(_FROZEN.format("laser"), self._laser.is_frozen)
        self._note(_EMPTY, sweep.is_empty)
        return is_new and not sweep.is_empty

    def is_good(self) -> bool:
        """Raises StaleSensors or PoseJumped for what has been wrong for too long."""
        timeout_s = self.settings.sensor_timeout_s
        overdue = self._watchdog.overdue()
        if overdue and overdue[0].age_s > timeout_s:
            ages = ", and the ".join(f"{each.name} is {each.age_s:.1f} s old" for each in overdue)
            raise StaleSensors(f"The {ages}. That is more than sensor_timeout_s. Check what sends it.")
        for message, since_s in self._faults.items():
            if self._clock() - since_s > timeout_s:
                raise StaleSensors(message)
        jump = self._jumps.jump
        has_lasted = self._jumped_s is not None and self._clock() - self._jumped_s > self.settings.patience_s
        if jump and has_lasted and not overdue:
            raise self._lasting_jump(*jump)
        return not (overdue or jump or self._faults)

    def _note(self, fault: str, is_there: bool) -> None:
        if is_there:
            self._faults.setdefault(fault, self._clock())
        else:
            self._faults.pop(fault, None)

    def _lasting_jump(self, metres: float, radians: float) -> PoseJumped:
        self._jumps.accept()
        self._camera = FrozenCamera()
        self._laser = FrozenLaser()
        self._jumped_s = None
        self._on_jump()
        reason = f"The pose has jumped by {metres:.1f} m and {math.degrees(radians):.0f}°."
        return PoseJumped(reason, self._frame_since_jump)
