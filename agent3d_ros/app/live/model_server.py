"""A live mapper's models, which a search may borrow. The search comes first, since a robot waits for it."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import Box
from agent3d_ros.core.geometry.view import View
from agent3d_ros.perception.observation import Observation

RESERVED_S = 10.0  # after a search's last call


class ModelServer:
    """`observe` also puts the view into the live map. The mapper's own labelling holds `lock`."""

    def __init__(self, parts: Parts, observe: Callable[[View], Observation]) -> None:
        self.lock = threading.Lock()
        self._parts = parts
        self._observe = observe
        self._reserved_until_s = 0.0

    @property
    def are_reserved(self) -> bool:
        return time.monotonic() < self._reserved_until_s

    def observe(self, view: View) -> Observation:
        with self._borrowed():
            return self._observe(view)

    def glance(self, view: View) -> tuple[Array, Array]:
        with self._borrowed():
            return self._parts.glance(view)

    def close_ups(self, view: View, boxes: Sequence[Box]) -> Array:
        with self._borrowed():
            return self._parts.close_ups(view, boxes)

    def phrases(self, phrases: Sequence[str]) -> Array:
        with self._borrowed():
            return self._parts.phrases(phrases)

    def screened(self, view: View) -> View:
        """For the mapper itself, so it reserves nothing."""
        with self.lock:
            return self._parts.screened(view)

    @contextmanager
    def _borrowed(self) -> Iterator[None]:
        self._reserved_until_s = float("inf")
        try:
            with self.lock:
                yield
        finally:
            self._reserved_until_s = time.monotonic() + RESERVED_S
