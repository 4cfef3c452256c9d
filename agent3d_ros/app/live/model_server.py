"""A live mapper's models, which a search may borrow. The search comes first, since a robot waits for it."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from agent3d_ros.app.assembly.parts import LocalModels, Parts
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.pictures import Box
from agent3d_ros.core.geometry.view import View
from agent3d_ros.perception.observation import Observation

RESERVED_S = 10.0  # after a search's last call


class ModelServer:
    """`observe` also puts the view into the live map. The mapper's own labelling holds `lock`."""

    def __init__(self, parts: Parts, observe: Callable[[View], Observation]) -> None:
        self._local, self._observe, self._reserved_until_s = LocalModels(parts), observe, 0.0
        self.lock = threading.Lock()

    @property
    def are_reserved(self) -> bool:
        return time.monotonic() < self._reserved_until_s

    def observe(self, view: View) -> Observation:
        with self._borrowed():
            return self._observe(view)

    def glance(self, view: View) -> tuple[Array, Array]:
        with self._borrowed():
            return self._local.glance(view)

    def close_ups(self, view: View, boxes: Sequence[Box]) -> Array:
        with self._borrowed():
            return self._local.close_ups(view, boxes)

    def phrases(self, phrases: Sequence[str]) -> Array:
        with self._borrowed():
            return self._local.phrases(phrases)

    @contextmanager
    def _borrowed(self) -> Iterator[None]:
        self._reserved_until_s = float("inf")
        try:
            with self.lock:
                yield
        finally:
            self._reserved_until_s = time.monotonic() + RESERVED_S
