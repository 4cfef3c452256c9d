"""What bags, frame folders and live topics have in common: posed frames, and the reasons for the missing ones."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame, Intrinsics, RangeImage

MAX_REASONS = 50  # reasons hold frame names, and a faulty publisher can send any number of those


class Unusable(ValueError):
    """A frame that cannot be used. `reason` is short and is counted; `fix` is for the user."""

    def __init__(self, reason: str, fix: str) -> None:
        super().__init__(f"{reason}. {fix}")
        self.reason = reason
        self.fix = fix


class Drops:
    """Frames that were not used, by reason. A reason with no fix is routine."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.fixes: dict[str, str] = {}

    def add(self, reason: str, fix: str = "") -> None:
        if reason not in self.counts and len(self.counts) >= MAX_REASONS:
            reason = "other reasons"
        self.counts[reason] += 1
        if fix:
            self.fixes[reason] = fix

    def sentence(self, reason: str) -> str:
        return f"{self.counts[reason]} frames dropped: {reason}. {self.fixes[reason]}"

    def explain(self) -> list[str]:
        return [self.sentence(reason) for reason, _ in self.counts.most_common() if reason in self.fixes]

    def none_usable(self) -> InputError:
        reasons = self.explain() or ["Check --from and --until."]
        return InputError(" ".join(["No frame of the recording can be used.", *reasons]))


class Pictures(NamedTuple):
    """The parts of a Frame that have to be decoded."""

    color: Array
    depth_m: Array
    intrinsics: Intrinsics
    range_images: tuple[RangeImage, ...] = ()


@dataclass(frozen=True, eq=False)
class Capture:
    """A frame whose pose is known and whose pictures are not decoded yet, since most are skipped.

    `pictures` gives colour, depth and their camera, or raises Unusable. `map_from_odom` is SLAM's correction, if any.
    """

    stamp_s: float
    map_from_camera: Array
    pictures: Callable[[], tuple[Array, Array, Intrinsics] | Pictures]
    map_from_odom: Array | None = None
    map_from_base: Array | None = None
    camera: int = 0

    @property
    def odom_from_camera(self) -> Array:
        odom = self.map_from_odom
        return self.map_from_camera if odom is None else poses.invert(odom) @ self.map_from_camera

    def frame(self) -> Frame:
        color, depth_m, intrinsics, range_images = Pictures(*self.pictures())
        others = self.map_from_odom, self.map_from_base, self.camera
        return Frame(color, depth_m, intrinsics, self.map_from_camera, self.stamp_s, *others, range_images)

    def moved(self, new_from_map: Array) -> "Capture":
        camera = new_from_map @ self.map_from_camera
        others = self.map_from_odom, self.map_from_base
        odom, base = (None if pose is None else new_from_map @ pose for pose in others)
        return Capture(self.stamp_s, camera, self.pictures, odom, base, self.camera)


class Recording(Protocol):
    @property
    def frame_count(self) -> int: ...

    def captures(self, drops: Drops) -> Iterator[Capture]:
        """In order of time, from the start each time that it is called."""
