"""The mapper's problems, on /diagnostics and in the log."""

import time
from collections import Counter
from collections.abc import Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from agent3d_ros.app.live.live_mapper import LiveMapper
from agent3d_ros.nodes.common.node import Agent3DNode
from agent3d_ros.nodes.common.topics import publish
from agent3d_ros.nodes.inputs.camera import CameraInput
from agent3d_ros.storage.exports import messages

RECENT_S = 5.0  # for which a dropped frame counts as a problem
REMIND_S = 15.0  # between two warnings of one problem


class Diagnostics:
    def __init__(self, node: Agent3DNode, live: LiveMapper, cameras: Sequence[CameraInput]) -> None:
        self._node = node
        self._live = live
        self._cameras = cameras
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged_at: dict[str, float] = {}
        self._dropped_at: dict[str, float] = {}
        self._counts: Counter[str] = Counter()

    def publish(self) -> None:
        problems = self._problems()
        self._log(problems)
        values = {"frames fused": self._live.mapper.frames_used}
        values |= {f"dropped: {reason}": count for reason, count in self._counts.items()}
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        state = "Mapping" if self._node.is_active else "Not active, so no frames are taken"
        status = {
            "level": DiagnosticStatus.ERROR if any(camera.poses.is_refused for camera in self._cameras) else level,
            "name": f"{self._node.get_fully_qualified_name().lstrip('/')}: frames",
            "hardware_id": "agent3d",
            "message": " ".join(problems.values()) or state,
            "values": [{"key": key, "value": str(value)} for key, value in values.items()],
        }
        publish(self._publisher, {"header": messages.header("", self._node.now_s), "status": [status]})

    def _problems(self) -> dict[str, str]:
        """By a key that stays the same while the sentence's numbers change."""
        drops = self._live.drops
        now = time.monotonic()
        counts = drops.counts.copy()
        self._dropped_at |= dict.fromkeys(counts - self._counts, now)
        self._counts = counts
        recent = [reason for reason, at in self._dropped_at.items() if now - at < RECENT_S]
        problems = {reason: drops.sentence(reason) for reason in recent if reason in drops.fixes}
        problems |= {problem: problem for camera in self._cameras for problem in camera.problems()}
        return problems | self._live.problems

    def _log(self, problems: dict[str, str]) -> None:
        now = time.monotonic()
        for key, problem in problems.items():
            if now - self._logged_at.get(key, -REMIND_S) >= REMIND_S:
                self._logged_at[key] = now
                self._node.get_logger().warning(problem)
