"""A live camera's frames on their way to a map: their poses are checked or estimated, in a thread of their own."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.pose_outliers import PoseOutlierFilter
from agent3d_ros.sources.raw_frames import RawFrame
from agent3d_ros.sources.recording import Capture, Drops, Unusable
from agent3d_ros.tracking.odometry.live_odometry import LiveOdometry
from agent3d_ros.tracking.validation.live_check import LiveCheck

MOST_UNCHECKED = 120  # frames that wait for the check, which is slow only now and then
MOST_UNTRACKED = 4
HOLD_S = 0.5  # a pose that has leapt is held back until the next ones tell, or until none has come for this long
REFUSED = ("the poses contradict the pictures", "Nothing is mapped until they agree.")


@dataclass(frozen=True)
class Listener:
    """`on_void`: the captures so far were wrongly posed. `on_estimate` gets a capture whose pose was found here."""

    on_capture: Callable[[Capture], None]
    on_void: Callable[[], None] = lambda: None
    on_estimate: Callable[[RawFrame, Capture], None] = lambda frame, capture: None


class LivePoses:
    def __init__(self, settings: PoseSettings, drops: Drops, listener: Listener) -> None:
        if settings.poses == "refine":
            raise InputError("poses cannot be refine for a live camera. Use auto, given or estimate.")
        self._drops = drops
        self._listener = listener
        self._check = LiveCheck(settings)
        self._odometry = LiveOdometry(settings) if settings.poses == "estimate" else None
        self._waiting: deque[RawFrame] = deque(maxlen=MOST_UNTRACKED if self._odometry else MOST_UNCHECKED)
        self._arrived = threading.Condition()
        self._is_closed = False
        self._guard = PoseOutlierFilter(drops)
        self._passing = threading.Lock()  # keeps the captures in order
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    @property
    def reading(self) -> PoseSettings:
        return self._check.reading

    @property
    def message(self) -> str:
        return self._check.message

    @property
    def is_refused(self) -> bool:
        return self._check.verdict.result == "disagree"

    def submit(self, frame: RawFrame) -> None:
        """A frame with a pose goes on at once, and the check follows."""
        with self._passing:
            if self.is_refused:
                self._drops.add(*REFUSED)
            elif not self._odometry:
                self._pass_on(self._guard.passed(frame.capture(self.reading)))
        with self._arrived:
            if self._odometry and len(self._waiting) == MOST_UNTRACKED:
                self._drops.add("tracking was busy")
            self._waiting.append(frame)
            self._arrived.notify()

    def close(self) -> None:
        with self._arrived:
            self._is_closed = True
            self._arrived.notify()
        self._thread.join(2)

    def _pass_on(self, captures: list[Capture]) -> None:
        for capture in captures:
            self._listener.on_capture(capture)

    def _work(self) -> None:
        while not self._is_closed:
            with self._arrived:
                self._arrived.wait_for(lambda: self._waiting or self._is_closed, HOLD_S)
                frame = self._waiting.popleft() if self._waiting else None
            try:
                self._take(frame)
            except Unusable as problem:
                self._drops.add(problem.reason, problem.fix)
            except Exception as error:  # a robot's map must outlive any one frame
                self._drops.add("unexpected error", f"{error!r}. Please report it.")

    def _take(self, frame: RawFrame | None) -> None:
        if frame is None:
            with self._passing:
                self._pass_on(self._guard.released())
        elif self._odometry:
            estimate = self._odometry.estimate(frame)
            if estimate.starts_anew:
                self._listener.on_void()
            self._listener.on_estimate(frame, estimate.captures[-1])
            self._pass_on(estimate.captures)
        elif self.reading.poses == "auto" and self._check.add(frame):
            with self._passing, self._arrived:
                self._waiting.clear()
                self._guard = PoseOutlierFilter(self._drops)
                self._listener.on_void()
