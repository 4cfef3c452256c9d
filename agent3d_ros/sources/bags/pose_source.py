"""Where a bag's camera poses come from: /tf, or an odometry or pose topic."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.transforms import NoTransform, TransformBuffer, frame_of, is_null, pose_of, stamp_of
from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.bags.cameras import FIXED_FRAMES, Stream, streams_of
from agent3d_ros.sources.bags.reader import Bag
from agent3d_ros.sources.bags.transform_topics import TransformTopics, lies_in

POSES = ("nav_msgs/msg/Odometry", "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")
PROBE_S = 20.0
LOST_VARIANCE_M2 = 9999.0  # with which RTAB-Map's odometry says that it is lost


@dataclass(frozen=True, eq=False)
class PoseSource:
    """A pose topic gives the edge from `parent` down to `root`, the top of the camera's own tree."""

    fixed_frame: str
    topic: str = ""
    parent: str = ""
    root: str = ""
    body_from_root: Array | None = None

    def add(self, message: Any, transforms: TransformBuffer, arrived_s: float) -> None:
        pose = getattr(message.pose, "pose", message.pose)
        variance_m2 = getattr(message.pose, "covariance", [0])[0]
        is_lost = is_null(pose.position, pose.orientation) or variance_m2 == LOST_VARIANCE_M2
        parent_from_root = None if is_lost else pose_of(pose.position, pose.orientation) @ self.body_from_root
        transforms.add(self.parent, self.root, stamp_of(message) or arrived_s, parent_from_root)


class NoPoses(InputError):
    """The bag has none for its camera, so they must be estimated."""


def find_poses(bag: Bag, tf: TransformTopics, camera: str, camera_topic: str, settings: ReadingSettings) -> PoseSource:
    transforms = probed_tree(bag, tf, camera)
    chain = transforms.ancestors(camera)
    tree = transforms.connected(camera)
    usual = _fixed_in(chain) or _fixed_in(tree)
    fixed = frame_of(settings.fixed_frame) or usual or chain[-1]
    connected = fixed in tree
    by_tf = connected and fixed != camera and transforms.moves(fixed, camera)
    if by_tf and not settings.pose_topic and (settings.fixed_frame or usual):
        return PoseSource(fixed)

    if stream := _pose_topic(bag, transforms, camera, camera_topic, settings.pose_topic):
        return _from_topic(stream, camera, transforms, settings)
    # A tree that ends at the robot itself moves only by its joints, and says nothing of where the robot is.
    if (by_tf and "base" not in fixed) or (connected and usual):
        return PoseSource(fixed)
    if settings.fixed_frame:
        raise InputError(
            f"There is no transform from {fixed} to {camera}; above the camera are: {', '.join(chain[1:]) or 'none'}."
        )
    reach = f"/tf links the camera frame '{camera}' only as far as '{chain[-1]}'" if tf.moving else "There is no /tf"
    raise NoPoses(f"There are no poses. {reach}, and no odometry or pose topic.")


def _pose_topic(bag: Bag, transforms: TransformBuffer, camera: str, camera_topic: str, named: str) -> Stream | None:
    """The one that is `named`, or else the only one that adds to /tf. Those of the camera's own robot go first."""
    streams = streams_of(bag, *POSES)
    if named:
        streams = [s for s in streams if s.topic == named]
        if not streams:
            raise InputError(f"There is no odometry or pose on {named}.")
    else:
        chain = transforms.ancestors(camera)
        streams = [s for s in streams if "goal" not in s.topic and "initialpose" not in s.topic]
        streams = [s for s in streams if s.frame not in chain or not transforms.moves(s.frame, camera)]
    robot = camera_topic.strip("/").partition("/")[0]
    streams = [s for s in streams if lies_in(s.topic, robot)] or streams
    if len(streams) > 1:
        options = "".join(f"\n  --pose-topic {s.topic}" for s in streams)
        raise InputError(f"Several topics give poses. Choose one with:{options}")
    return next(iter(streams), None)


def probed_tree(bag: Bag, tf: TransformTopics, camera: str) -> TransformBuffer:
    """The tree's shape, from as much of /tf as it takes to link the camera to a fixed frame."""
    transforms = tf.static_transforms()
    start_s = None
    for record in bag.records(tf.moving):
        with suppress(ValueError):
            tf.add(record, transforms)
        start_s = start_s or record.time_s
        fixed = _fixed_in(transforms.connected(camera))
        if (fixed == FIXED_FRAMES[0] and len(tf.moving) == 1) or (fixed and record.time_s - start_s > PROBE_S):
            break
    return transforms


def _fixed_in(chain: list[str]) -> str | None:
    return next((frame for name in FIXED_FRAMES for frame in chain if frame.rpartition("/")[2] == name), None)


def _from_topic(stream: Stream, camera: str, transforms: TransformBuffer, settings: ReadingSettings) -> PoseSource:
    parent = stream.frame or "map"
    chain = transforms.ancestors(camera)
    own = [frame for frame in chain if frame not in transforms.ancestors(parent) and not _fixed_in([frame])]
    root = own[-1] if own else camera
    # A bare pose does not name its body: it is base_link where there is one, else the top of the camera's tree.
    body = frame_of(getattr(stream.first, "child_frame_id", "")) or ("base_link" if "base_link" in chain else root)
    try:
        body_from_root = transforms.lookup(body, root) if body != root else np.eye(4)
    except NoTransform as error:
        raise NoPoses(
            f"{stream.topic} gives the pose of {body}, and there is no transform from {body} to {camera}, "
            "which /tf_static should have."
        ) from error
    fixed = frame_of(settings.fixed_frame) or _fixed_in(transforms.ancestors(parent)) or parent
    return PoseSource(fixed, stream.topic, parent, root, body_from_root)
