"""What the planner knows of the robot, how old that is, and waiting for more. Waits run off the executor."""

import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from agent3d_ros.core.camera import Array, Frame
from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.transforms import NoTransform
from agent3d_ros.navigation.robot import Cancelled, StaleSensors
from agent3d_ros.nodes.camera_input import CameraInput
from agent3d_ros.nodes.running import Agent3DNode
from agent3d_ros.nodes.topics import listen_to_tf
from agent3d_ros.sources.recording import Capture, Drops, Unusable

T = TypeVar("T")
POLL_S = 0.05
FRESH_POSE_S, FRESH_CAMERA_S = 0.5, 1.5


class NotReady(Agent3DError):
    """The camera, the transforms, the map or a way to drive did not appear."""


class _Change(NamedTuple):
    stamp_s: float
    running_s: float
    machine_s: float


class SensorMonitor:
    """Age is the time since a stamp last changed, so a robot's clock need not agree with ours."""

    def __init__(self, node: Agent3DNode) -> None:
        self._node, self._settings = node, node.settings
        self.cancelled: Callable[[], bool] = lambda: False
        self.transforms = listen_to_tf(node)
        self._capture: Capture | None = None
        self._stamps: dict[str, _Change] = {}
        if self._settings.allow_motion:
            self._drops = Drops()
            self._camera = CameraInput(node, self._drops, self._keep, self.transforms)
            node.every(POLL_S, lambda: self._note("pose", self._pose_stamp_s()))

    def map_from_base(self) -> Array:
        try:
            return self.transforms.lookup(self._settings.fixed_frame, self._settings.base_frame)
        except NoTransform as error:
            raise StaleSensors(f"There is {error}. Check base_frame, and that SLAM runs.") from error

    def are_fresh(self) -> bool:
        """Enough to steer by. The pose is timed by this machine, since simulated time may stop together with it."""
        return (
            time.monotonic() - self._stamps["pose"].machine_s <= FRESH_POSE_S
            and self._age_s("camera") <= FRESH_CAMERA_S
        )

    def await_first(self) -> None:
        own = self._settings
        fix = f"Check that /tf links {own.fixed_frame} to the camera and to {own.base_frame}."
        self.wait(
            lambda: len(self._stamps) == 2,
            lambda: NotReady(f"The robot has no posed picture. {self._camera_trouble() or fix}"),
        )

    def check(self) -> None:
        """Raise if either has been silent for too long."""
        for sense, fix in (("pose", "Check /tf."), ("camera", "Check its driver.")):
            if (age_s := self._age_s(sense)) > self._settings.sensor_timeout_s:
                raise StaleSensors(f"The {sense} is {age_s:.1f} s old, more than sensor_timeout_s. {fix}")

    def next_frame(self) -> Frame:
        """One that is taken from now on."""
        from_s = self._pose_stamp_s()

        def taken() -> Capture | None:
            self.check()
            return self._capture if self._capture and self._capture.stamp_s >= from_s else None

        late = "The pictures are stamped long before the pose. Check use_sim_time on all nodes."
        try:
            return self.wait(taken, lambda: StaleSensors(late)).frame()
        except Unusable as problem:
            raise StaleSensors(f"The camera's pictures cannot be used: {problem}") from problem

    def wait(self, condition: Callable[[], T | None], otherwise: Callable[[], Exception]) -> T:
        """For at most goal_timeout_s."""
        deadline_s = self._node.running_s + self._settings.goal_timeout_s
        while not self.cancelled():
            if result := condition():
                return result
            if self._node.running_s > deadline_s:
                raise otherwise()
            time.sleep(POLL_S)
        raise Cancelled

    def _age_s(self, sense: str) -> float:
        return self._node.running_s - self._stamps[sense].running_s

    def _camera_trouble(self) -> str:
        return " ".join(self._camera.silences() or self._drops.explain())

    def _pose_stamp_s(self) -> float:
        return self.transforms.newest_s(self._settings.base_frame)

    def _keep(self, capture: Capture) -> None:
        self._capture = capture
        self._note("camera", capture.stamp_s)

    def _note(self, sense: str, stamp_s: float) -> None:
        if stamp_s != (self._stamps[sense].stamp_s if sense in self._stamps else 0):
            self._stamps[sense] = _Change(stamp_s, self._node.running_s, time.monotonic())
