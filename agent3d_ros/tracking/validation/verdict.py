"""What the check says of a recording's poses, in words for its user."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from agent3d_ros.settings import PoseSettings
from agent3d_ros.settings.group import flag_of

# What each changed setting says of the recording.
_MEANINGS = {
    "pose_direction": "the poses are inverted, from the world to the camera",
    "quaternion_order": "the quaternions have w first",
    "camera_axes": "the camera's frame has other axes than its name says",
    "camera_mount": "the poses are of a frame that the camera is mounted on",
    "pose_handedness": "the poses are left-handed",
    "pose_unit_m": "the positions are not in metres",
    "depth_unit_m": "the depth has another unit",
    "focal_scale": "the focal length is wrong",
    "fy_scale": "the ratio of fy to fx is wrong",
    "cx_shift": "the principal point is wrong",
    "cy_shift": "the principal point is wrong",
    "distortion": "the pictures are straight already, against the D of their camera info",
    "depth_aligned": "the depth is aligned to colour already, against its camera info",
    "depth_along": "the depth is measured along each ray, and not along the camera's axis",
    "mirror_color": "the colour pictures are mirrored",
    "mirror_depth": "the depth pictures are mirrored",
    "color_lag": "colour and depth are paired wrongly, as by separate counters",
    "no_depth_m": "one depth stands for no measurement, as a simulator's near or far plane does",
    "own_body": "a part of the robot's own body is in view",
    "time_offset_s": "the poses are of other times than the pictures, by a delay, another clock or a shifted list",
}
_FITTED = {"camera_mount", "time_offset_s", "focal_scale", "fy_scale", "cx_shift", "cy_shift"}
CAUSES = (
    "Likely causes: poses of another camera or robot, a transform to the camera that changes, intrinsics of another "
    "camera, or a scene in which most things move."
)
MISMATCH = (
    "Depth and colour do not match, whatever the poses are. They may be paired wrongly, be of two cameras and not "
    "aligned, or have another camera's intrinsics. One may be mirrored, or the depth holds disparities."
)
NO_UNIT = (
    "The depth is also not that of a room, and no one unit makes it fit the poses. Each picture may have been scaled "
    "to its own range, as for display."
)


def changed_settings(reading: PoseSettings, given: PoseSettings) -> dict[str, object]:
    return {name: value for name, value in reading if name in _MEANINGS and value != getattr(given, name)}


def is_fitted(reading: PoseSettings, given: PoseSettings) -> bool:
    """Whether it differs by a free number, and not only by choices and units."""
    return bool(_FITTED & changed_settings(reading, given).keys())


def unless_pinned(reading: PoseSettings, pinned: PoseSettings, **changes: object) -> Iterator[PoseSettings]:
    """The changed reading, or nothing if that would change a setting that the user has given."""
    changes = {name: value for name, value in changes.items() if value != getattr(reading, name)}
    if all(getattr(pinned, name) == PoseSettings.model_fields[name].default for name in changes):
        yield reading.changed(**changes)


@dataclass(frozen=True)
class Remark:
    """`text` has {0}, {1} and so on for the settings of each of the `cures`."""

    text: str
    cures: tuple[dict[str, object], ...] = ()

    def worded(self, is_live: bool = False) -> str:
        return self.text.format(*(_options(cure, is_live) for cure in self.cures)) if self.cures else self.text


def one_is_mirrored(choices: list[PoseSettings], given: PoseSettings) -> Remark:
    text = (
        "Depth and colour do not match: one is the mirror image of the other. Look at a picture, and set {0} if the "
        "depth is mirrored, or {1} if the colour is."
    )
    return Remark(text, tuple(changed_settings(choice, given) for choice in choices))


def oblong_pixels(square: PoseSettings | None, given: PoseSettings) -> Remark | None:
    text = "But fy differs from fx, and the pictures do not bear that out. If the pixels are square, set {0}."
    return Remark(text, (changed_settings(square, given),)) if square else None


def _options(settings: dict[str, object], is_live: bool) -> str:
    """As ROS parameters for a live camera, and else as flags."""
    return " ".join(f"{name}:={value}" if is_live else f"{flag_of(name)}={value}" for name, value in settings.items())


@dataclass(frozen=True)
class PoseVerdict:
    """`reading` is the one to use. `hint` is a reading that fits better, though not yet plainly.

    unchecked: too few frames overlap to tell. rough: the frames are off, but give a map that can be used.
    `cause` says why they are off, where that is known. A correction `is_sure` if it holds whatever the poses are.
    """

    result: Literal["agree", "unchecked", "rough", "corrected", "disagree"]
    reading: PoseSettings
    error_rad: float = math.nan
    pairs: int = 0
    remark: Remark | None = None
    hint: PoseSettings | None = None
    has_poses: bool = True
    cause: Remark | None = None
    is_sure: bool = False
    is_mismatched: bool = False  # depth does not fit colour
    is_clean: bool = True  # the frames agree as well as those of a good recording

    def sentence(self, given: PoseSettings, is_live: bool = False) -> str:
        outcome = self.cause or self._outcome(is_live)
        parts = (self._correction(given), outcome, self.remark)
        return " ".join(part.worded(is_live) for part in parts if part)

    @property
    def is_alarming(self) -> bool:
        return self.result not in ("agree", "unchecked") or bool(self.remark)

    def _correction(self, given: PoseSettings) -> Remark | None:
        changes = changed_settings(self.reading, given)
        if not changes:
            return None
        mistakes = ", and ".join(dict.fromkeys(_MEANINGS[name] for name in changes))
        is_of_depth = changes.keys() <= {"no_depth_m", "own_body"}
        conflict = "the poses contradict the pictures" if self.has_poses else "the pictures contradict each other"
        lead = "Some depth is not of the room" if is_of_depth else f"As given, {conflict}"
        outcome = ", and the frames then agree" if self.result == "corrected" else ""
        return Remark(f"{lead}: {mistakes}. That is corrected{outcome}. {{0}} pins this reading.", (changes,))

    def _outcome(self, is_live: bool) -> Remark | None:
        by = f" by {math.degrees(self.error_rad):.0f}°" if math.isfinite(self.error_rad) else ""
        return {
            "agree": Remark(
                "The poses agree with the pictures." if self.has_poses else "The pictures agree with each other."
            ),
            "unchecked": Remark("No check is possible, since too few frames overlap after a move."),
            "rough": Remark(
                f"The poses are off{by} between frames, so the map is blurred. {{0}} may give a better one.",
                ({"poses": "estimate" if is_live else "refine"},),
            ),
            "disagree": Remark(
                f"The poses contradict the pictures{by}, and no usual mistake explains it. {CAUSES} "
                "{0} finds poses from the pictures, and {1} uses them as they are.",
                ({"poses": "estimate"}, {"poses": "given"}),
            ),
        }.get(self.result)
