"""What every node shares: its lifecycle, the log, slow work, and a clean exit."""

import concurrent.futures
import logging
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.poses import Vector
from agent3d_ros.nodes.common.bond import HEARTBEAT_S, Bond
from agent3d_ros.nodes.common.dds import use_large_buffers
from agent3d_ros.nodes.common.parameters import Parameters
from agent3d_ros.nodes.common.signals import Signals
from agent3d_ros.settings import Group, Settings
from agent3d_ros.storage.exports import messages

T = TypeVar("T")
IDLE_CHECK_S, IDLE_SHARE = 0.3, 0.02


@dataclass(frozen=True, eq=False)
class MapOrigin:
    """The map is in the fixed frame, unless a stored one has kept its own `frame`."""

    frame: str = ""
    fixed_from_map: Array = field(default_factory=lambda: np.eye(4))

    @property
    def map_from_fixed(self) -> Array:
        return poses.invert(self.fixed_from_map)


class _ToRosLog(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__(logging.WARNING)
        self._node = node

    def emit(self, record: logging.LogRecord) -> None:
        self._node.get_logger().warning(record.getMessage())


class Agent3DNode(LifecycleNode):
    """All is set up at once, so that a bad parameter shows at the start. It does its work only while `is_active`."""

    def __init__(self, name: str, *groups: type[Group]) -> None:
        super().__init__(name)
        logging.getLogger("agent3d_ros").addHandler(_ToRosLog(self))
        self._own_parameters = Parameters(self, groups, self.on_new_settings)
        self.is_active = False
        self.map_origin: Callable[[], MapOrigin] = MapOrigin
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._clock_lock = threading.Lock()
        self._clock_read = 0.0, time.monotonic()  # ROS time and the machine's, at the last call of `running_s`
        self._running_s = 0.0
        self._wake = self.create_guard_condition(lambda: None)
        if not self.settings.autostart and Bond.is_installed():
            self.every(HEARTBEAT_S, Bond(self, lambda: self.is_active).beat)

    @property
    def settings(self) -> Settings:
        return self._own_parameters.settings

    def on_new_settings(self) -> None:
        """A parameter has changed."""

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        self.is_active = True
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        self.is_active = False
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        return self.on_deactivate(state)

    @property
    def now_s(self) -> float:
        return self.get_clock().now().nanoseconds * 1e-9

    @property
    def running_s(self) -> float:
        """For deadlines: time that passes as simulated time does where that runs, and never jumps back."""
        with self._clock_lock:
            ros_s, machine_s = self.now_s, time.monotonic()
            last_ros_s, last_machine_s = self._clock_read
            self._running_s += max(ros_s - last_ros_s, 0) if last_ros_s else machine_s - last_machine_s
            self._clock_read = ros_s, machine_s
            return self._running_s

    def header(self, stamp_s: float = 0.0) -> messages.Fields:
        """In the map's frame. With no stamp, it is stamped now."""
        return messages.header(self.map_origin().frame or self.settings.fixed_frame, stamp_s or self.now_s)

    def stamped_pose(self, in_map: Array) -> messages.Fields:
        """In the fixed frame, where a base takes its goals."""
        pose = messages.pose(self.map_origin().fixed_from_map @ in_map)
        return {"header": messages.header(self.settings.fixed_frame, self.now_s), "pose": pose}

    def stamped_point(self, in_map: Vector) -> messages.Fields:
        """In the fixed frame."""
        point = messages.xyz(poses.apply(self.map_origin().fixed_from_map, np.array([in_map], float))[0])
        return {"header": messages.header(self.settings.fixed_frame, self.now_s), "point": point}

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """A timer that also runs while simulated time stands still."""
        self.create_timer(period_s, callback, clock=self._steady)

    async def in_thread(self, work: Callable[[], T]) -> T:
        """Await slow work without holding up the executor."""
        future = Future(executor=self.executor)

        def run() -> None:
            try:
                future.set_result((work(), None))
            except Exception as error:
                future.set_result((None, error))
            self._wake.trigger()

        threading.Thread(target=run, daemon=True).start()
        result, error = await future
        if error:
            raise error
        return result

    def request(self, send: Callable[[], Future]) -> concurrent.futures.Future[Any]:
        """Sent from the executor: rclpy loses the quick answers to requests that other threads send."""
        reply: concurrent.futures.Future[Any] = concurrent.futures.Future()
        self.executor.create_task(lambda: send().add_done_callback(lambda done: reply.set_result(done.result())))
        return reply

    def halt(self, reason: str) -> None:
        """End any run that moves a base. A signal's handler may call it."""

    def come_to_rest(self) -> None:
        """After a halt, wait for the base to be stopped. Called outside the executor's callbacks."""

    def close(self) -> None:
        """Called once, while the node can still publish and log."""


def spin(make_node: Callable[[], Agent3DNode]) -> None:
    use_large_buffers()
    signals = Signals()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor = SingleThreadedExecutor()
    code = 0
    try:
        node = make_node()
        executor.add_node(node)
        signals.on_signal = node.halt
        if node.settings.autostart:
            node.trigger_configure()
            node.trigger_activate()
        while not signals.ends_process:
            try:
                executor.spin_once(timeout_sec=0.1)
                if signals.pauses_process:
                    node.come_to_rest()
                    signals.pause()
            except Exception as error:  # no single message may take a node down
                node.get_logger().error(f"A callback failed: {error!r}", throttle_duration_sec=5)
        node.close()
        node.destroy_node()
    except Agent3DError as error:
        print(f"error: {error}", file=sys.stderr)
        code = error.exit_code
    rclpy.shutdown()
    signals.release()
    _await_idle_threads()
    sys.exit(code)


def _await_idle_threads() -> None:
    """A thread that is inside torch or OpenCV would abort the interpreter's shutdown. One that only waits does not."""
    while threading.active_count() > 1:
        before_s = time.process_time()
        time.sleep(IDLE_CHECK_S)
        if time.process_time() - before_s < IDLE_SHARE * IDLE_CHECK_S:
            return
