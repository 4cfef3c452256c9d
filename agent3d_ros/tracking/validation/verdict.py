"""What the check says of a recording's poses, in words for its user."""

import math
from dataclasses import dataclass
from typing import Literal

from agent3d_ros.settings import PoseSettings

# What each changed setting says of the recording.
_MEANINGS = {
    "pose_direction": "the poses are inverted, from the world to the camera",
    "quaternion_order": "the quaternions have w first",
    "camera_axes": "the camera's frame has other axes than its name says",
    "camera_mount": "the poses are of a frame that the camera is mounted on",
    "pose_unit_m": "the positions are not in metres",
    "depth_unit_m": "the depth has another unit",
    "focal_scale": "the focal length is wrong",
    "depth_aligned": "the depth is aligned to colour already, against its camera info",
    "time_offset_s": "the poses are stamped at other times than the pictures",
}
CAUSES = (
    "Likely causes: poses of another camera or robot, a wrong or missing transform to the camera, clocks that differ "
    "by over a second, intrinsics of another camera, depth that is not aligned to colour, or a scene in which most "
    "things move."
)


def changed_settings(reading: PoseSettings, given: PoseSettings) -> dict[str, object]:
    return {name: getattr(reading, name) for name in _MEANINGS if getattr(reading, name) != getattr(given, name)}


@dataclass(frozen=True)
class PoseVerdict:
    """`reading` is the one to use. `hint` is a reading that fits better, though not yet plainly.

    unchecked: too few frames overlap to tell. rough: the poses are off, but give a map that can be used.
    """

    result: Literal["agree", "unchecked", "rough", "corrected", "disagree"]
    reading: PoseSettings
    error_rad: float = math.nan
    pairs: int = 0
    remark: str = ""
    hint: PoseSettings | None = None
    has_poses: bool = True

    def sentence(self, given: PoseSettings, is_live: bool = False) -> str:
        """Settings are written as ROS parameters for a live camera, and else as flags."""

        def option(name: str, value: object) -> str:
            return f"{name}:={value}" if is_live else f"--{name.replace('_', '-')}={value}"

        by = f" by {math.degrees(self.error_rad):.0f}°" if math.isfinite(self.error_rad) else ""
        changes = changed_settings(self.reading, given)
        estimate = option("poses", "estimate")
        pins = " ".join(option(*change) for change in changes.items())
        mistakes = ", and ".join(_MEANINGS[name] for name in changes)
        conflict = "the poses contradict the pictures" if self.has_poses else "the pictures contradict each other"
        sentences = {
            "agree": "The poses agree with the pictures." if self.has_poses else "The pictures agree with each other.",
            "unchecked": "No check is possible, since too few frames overlap after a move.",
            "rough": f"The poses are off{by} between frames, so the map is blurred. "
            f"{estimate if is_live else option('poses', 'refine')} may give a better one.",
            "corrected": f"As given, {conflict}: {mistakes}. "
            f"That is corrected, and the frames then agree. {pins} pins this reading.",
            "disagree": f"The poses contradict the pictures{by}, and no usual mistake explains it. {CAUSES} "
            f"{estimate} finds poses from the pictures, and {option('poses', 'given')} uses them as they are.",
        }
        return f"{sentences[self.result]} {self.remark}".strip()

    @property
    def is_alarming(self) -> bool:
        return self.result not in ("agree", "unchecked") or bool(self.remark)
