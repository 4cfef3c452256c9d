"""Timing the stages of a job."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    """Seconds spent in each named stage. Stages that run at once share the time, so the sum is the elapsed time."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._running: list[str] = []
        self._since_s = 0.0
        self._lock = threading.Lock()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        with self._lock:
            self._charge()
            self._running.append(name)
        try:
            yield
        finally:
            with self._lock:
                self._charge()
                self._running.remove(name)

    def _charge(self) -> None:
        now_s = time.perf_counter()
        for name in self._running:
            self.seconds[name] += (now_s - self._since_s) / len(self._running)
        self._since_s = now_s
