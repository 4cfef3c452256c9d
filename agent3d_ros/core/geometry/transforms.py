"""The transform buffer: a tree of frames whose edges change over time."""

import bisect
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array

KEEP_S = 30.0
MAX_SAMPLES = 10_000
MAX_GAP_S = 2.0  # a longer silence means that tracking was lost, and nothing between is known
REWIND_S = 1.0  # a stamp that goes back farther than this means that the clock has restarted
SAME_TIME_S = 0.002
RIVAL_SAMPLES = 24  # the latest of an edge, among which a second publisher is looked for
RIVAL_GAP = (0.05, 0.035)  # metres or radians between two publishers that do harm
RIVAL_PERIOD_S = 0.25  # nothing moves that far and back within this


class NoTransform(LookupError):
    """The message says between which frames, and why."""


class TrackingLost(NoTransform):
    """The pose's publisher said that it had none."""


class TransformLink(NamedTuple):
    parent: str
    child: str
    stamp_s: float


@dataclass
class _EdgeHistory:
    parent: str
    static: bool
    stamps: list[float] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)
    earlier_parents: tuple[str, ...] = ()  # the last two


def stamp_of(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


def frame_of(name: str) -> str:
    """ROS 1 frames may start with a slash."""
    return name.lstrip("/")


def pose_of(position: Any, rotation: Any) -> Array:
    """From the two parts of a geometry_msgs Pose or Transform."""
    return poses.from_quaternion((position.x, position.y, position.z), (rotation.x, rotation.y, rotation.z, rotation.w))


def is_null(position: Any, rotation: Any) -> bool:
    """As odometry publishes while it is lost: no rotation at all, or no numbers."""
    quaternion = [rotation.x, rotation.y, rotation.z, rotation.w]
    return not any(quaternion) or not np.isfinite([position.x, position.y, position.z, *quaternion]).all()


class TransformBuffer:
    def __init__(self) -> None:
        self._edges: dict[str, _EdgeHistory] = {}

    def add_message(self, message: Any, static: bool, arrived_s: float = 0.0) -> None:
        """Take a tf2_msgs/TFMessage. One bad transform raises ValueError, after the others are added.

        A transform that is stamped 0 takes `arrived_s`.
        """
        bad = []
        for entry in message.transforms:
            try:
                position = entry.transform.translation
                rotation = entry.transform.rotation
                pose = None if not static and is_null(position, rotation) else pose_of(position, rotation)
                self.add(entry.header.frame_id, entry.child_frame_id, stamp_of(entry) or arrived_s, pose, static)
            except ValueError as error:
                bad.append(f"{entry.header.frame_id} to {entry.child_frame_id}: {error}")
        if bad:
            raise ValueError("; ".join(bad))

    def add(
        self, parent: str, child: str, stamp_s: float, parent_from_child: Array | None, static: bool = False
    ) -> None:
        """None says that tracking was lost, so that nothing is known until the next pose."""
        parent, child = frame_of(parent), frame_of(child)
        if child in self.ancestors(parent):
            raise ValueError("it would close a loop in the tree")
        edge = self._edges.get(child)
        if edge is None or static or edge.static or edge.parent != parent or stamp_s < edge.stamps[-1] - REWIND_S:
            parents = (*edge.earlier_parents, edge.parent)[-2:] if edge and edge.parent != parent else ()
            edge = _EdgeHistory(parent, static, earlier_parents=parents)
        index = bisect.bisect_right(edge.stamps, stamp_s)
        edge.stamps.insert(index, stamp_s)
        edge.values.insert(index, parent_from_child)
        old = max(bisect.bisect_left(edge.stamps, stamp_s - KEEP_S) - 1, len(edge.stamps) - MAX_SAMPLES, 0)
        del edge.stamps[:old], edge.values[:old]
        self._edges[child] = edge

    def ancestors(self, frame: str) -> list[str]:
        """The frame itself, its parent, and so on to the root."""
        chain = [frame_of(frame)]
        while chain[-1] in self._edges:
            chain.append(self._edges[chain[-1]].parent)
        return chain

    def connected(self, frame: str) -> list[str]:
        """Every frame of its tree: its ancestors first."""
        chain = self.ancestors(frame)
        return chain + [other for other in self._edges if other not in chain and self.ancestors(other)[-1] == chain[-1]]

    def newest_s(self, frame: str) -> float:
        """The time of the latest pose of a frame, by the nearest edge above it that moves."""
        edges = (self._edges[name] for name in self.ancestors(frame)[:-1])
        return next((edge.stamps[-1] for edge in edges if not edge.static), 0.0)

    def between(self, target: str, source: str, name: str) -> str | None:
        """The frame of that name, with any prefix, that lies above `source` and not above `target`."""
        above_target = self.ancestors(target)
        frames = (frame for frame in self.ancestors(source) if frame not in above_target)
        return next((frame for frame in frames if name in (frame, frame.rpartition("/")[2])), None)

    def moving_links(self, target: str, source: str) -> list[TransformLink]:
        """The edges between two frames that are not static, from `source` on; none, if they are not connected."""
        try:
            children = [frame for side in reversed(self._path(target, source)) for frame in side]
        except NoTransform:
            return []
        edges = ((child, self._edges[child]) for child in children)
        return [TransformLink(edge.parent, child, edge.stamps[-1]) for child, edge in edges if not edge.static]

    def second_publisher(self, frame: str) -> str:
        """In words, an edge above the frame that goes to and fro between two paths. Empty if there is none."""
        for child in self.ancestors(frame)[:-1]:
            edge = self._edges[child]
            if gap := _rival_gap(edge):
                return f"{edge.parent} to {child} goes to and fro by {gap[0]:.2f} m and {np.degrees(gap[1]):.0f}°"
        return ""

    def second_parent(self, frame: str) -> str:
        """In words, a frame above this one that has two parents in turn. Empty if there is none."""
        for child in self.ancestors(frame)[:-1]:
            edge = self._edges[child]
            if len(edge.earlier_parents) == 2 and edge.earlier_parents[0] == edge.parent:
                return f"{child} has two parents, {' and '.join(sorted(edge.earlier_parents))}"
        return ""

    def moves(self, target: str, source: str) -> bool:
        """Whether any edge between two connected frames is not static."""
        return any(not self._edges[frame].static for side in self._path(target, source) for frame in side)

    def lookup(
        self, target: str, source: str, stamp_s: float | None = None, slack_s: float = SAME_TIME_S, hold: bool = False
    ) -> Array:
        """`target_from_source` at a time, or the latest. With `hold`, the value before is taken, not interpolated."""
        sides = []
        for side in self._path(target, source):
            pose = np.eye(4)
            for frame in side:
                value = _value_at(self._edges[frame], stamp_s, slack_s, hold)
                if value is None:
                    raise NoTransform(f"no transform from {self._edges[frame].parent} to {frame} at the image's time")
                pose = value @ pose
            sides.append(pose)
        return poses.invert(sides[0]) @ sides[1]

    def _path(self, target: str, source: str) -> tuple[list[str], list[str]]:
        above_target = self.ancestors(target)
        above_source = self.ancestors(source)
        if above_target[-1] != above_source[-1]:
            raise NoTransform(f"no transform from {above_target[0]} to {above_source[0]}")
        return [f for f in above_target if f not in above_source], [f for f in above_source if f not in above_target]


def _rival_gap(edge: _EdgeHistory) -> tuple[float, float] | None:
    """Metres and radians between two publishers: at least twice, a pose lies as far aside from both its neighbours."""
    known = [
        row
        for row in zip(edge.stamps[-RIVAL_SAMPLES:], edge.values[-RIVAL_SAMPLES:], strict=True)
        if row[1] is not None
    ]
    if len(known) < 4:
        return None
    stamps_s, values = map(np.array, zip(*known, strict=True))

    def gaps(apart: int) -> Array:
        differences = values[apart:] - values[:-apart]
        turns_rad = 2 * np.arcsin(np.minimum(np.linalg.norm(differences[:, :3, :3], axis=(1, 2)) / 8**0.5, 1))
        return np.column_stack([np.linalg.norm(differences[:, :3, 3], axis=1), turns_rad])

    steps = gaps(1)
    sizes, across = ((each / RIVAL_GAP).max(axis=1) for each in (steps, gaps(2)))
    aside = np.minimum(sizes[:-1], sizes[1:])
    found = np.flatnonzero((aside > 1) & (across < 0.3 * aside) & (stamps_s[2:] - stamps_s[:-2] < RIVAL_PERIOD_S))
    if len(found) < 2 or abs(aside[found[-1]] / aside[found[-2]] - 1) > 0.25:
        return None
    metres, radians = steps[found[-1]]
    return float(metres), float(radians)


def _value_at(edge: _EdgeHistory, stamp_s: float | None, slack_s: float, hold: bool) -> Array | None:
    if edge.static or stamp_s is None:
        return _known(edge.values[-1], edge)
    after = bisect.bisect_right(edge.stamps, stamp_s)
    before = max(after - 1, 0)
    inside = 0 < after < len(edge.stamps)
    if inside and hold:
        return _known(edge.values[before], edge)
    nearest = min((before, min(after, len(edge.stamps) - 1)), key=lambda i: abs(edge.stamps[i] - stamp_s))
    if inside and abs(edge.stamps[nearest] - stamp_s) > 1e-5:
        a, b = _known(edge.values[before], edge), _known(edge.values[after], edge)
        gap_s = edge.stamps[after] - edge.stamps[before]
        if gap_s <= MAX_GAP_S or np.allclose(a, b, atol=0.01):
            return poses.interpolate(a, b, (stamp_s - edge.stamps[before]) / gap_s)
    return _known(edge.values[nearest], edge) if abs(edge.stamps[nearest] - stamp_s) <= slack_s else None


def _known(value: Array | None, edge: _EdgeHistory) -> Array:
    if value is None:
        raise TrackingLost(f"no transform from {edge.parent}, since tracking was lost")
    return value
