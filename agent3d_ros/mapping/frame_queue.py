"""The frames that wait to be fused."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

import numpy as np

from agent3d_ros.sources.recording import Capture, Drops

T = TypeVar("T")
BURST = 6  # frames that may wait however alike they are, since DDS delivers in bursts
MAX_BACKLOG = 30
ALIKE = 0.1  # the largest difference between two poses' entries: about 10 cm or 6°


class FrameQueue:
    """When frames come faster than they are fused, those most like the next are skipped."""

    def __init__(self, drops: Drops) -> None:
        self._waiting: deque[Capture] = deque()
        self._arrived = threading.Condition()
        self._drops = drops

    @property
    def is_behind(self) -> bool:
        return len(self._waiting) > 1

    def put(self, capture: Capture) -> None:
        with self._arrived:
            self._waiting.append(capture)
            if len(self._waiting) > BURST:
                steps = np.array([self._step_after(i) for i in range(len(self._waiting) - 1)])
                if steps.min() < ALIKE or len(self._waiting) > MAX_BACKLOG:
                    del self._waiting[int(steps.argmin())]
                    self._drops.add("a newer frame shows the same")
            self._arrived.notify()

    def take(self, timeout_s: float, destination: Callable[[], T]) -> tuple[Capture, T] | None:
        """The oldest frame, and where it belongs. The lock keeps `cleared` from coming between the two."""
        with self._arrived:
            if not self._arrived.wait_for(lambda: self._waiting, timeout_s):
                return None
            return self._waiting.popleft(), destination()

    def _step_after(self, index: int) -> float:
        """How much the next frame of the same camera differs."""
        own, *later = islice(self._waiting, index, None)
        following = next((each for each in later if each.camera == own.camera), None)
        return np.inf if following is None else np.abs(following.map_from_camera - own.map_from_camera).max()

    @contextmanager
    def cleared(self) -> Iterator[None]:
        with self._arrived:
            self._waiting.clear()
            yield
