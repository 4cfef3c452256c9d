"""Noticing that this process did not run for a while, as under SIGSTOP or a debugger.

The base has come to rest meanwhile. A command that was worked out from an older pose would move it again.
"""

import math
import time

from agent3d_ros.nodes.common.node import Agent3DNode

BEAT_S = 0.1
PAUSE_S = 1.5
CATCH_UP_S = 0.5  # to read the messages that came meanwhile


class PauseDetector:
    def __init__(self, node: Agent3DNode) -> None:
        self._beat_s = time.monotonic()
        self._resumed_s = -math.inf
        node.every(BEAT_S, self._beat)

    @property
    def is_out_of_date(self) -> bool:
        """Whether what we know of the base may be from before a pause. Any thread may be the first to resume."""
        now_s = time.monotonic()
        return now_s - self._beat_s > PAUSE_S or now_s - self._resumed_s < CATCH_UP_S

    def _beat(self) -> None:
        now_s = time.monotonic()
        if now_s - self._beat_s > PAUSE_S:
            self._resumed_s = now_s
        self._beat_s = now_s
