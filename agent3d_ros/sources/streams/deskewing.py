"""Bringing a cloud into the colour camera's frame, each point by the pose that its sensor had when it was measured."""

import math
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.transforms import SAME_TIME_S, NoTransform, TransformBuffer
from agent3d_ros.core.process.compiled import kernel
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.recording import Unusable
from agent3d_ros.sources.streams.calibration import Calibration
from agent3d_ros.sources.streams.clouds import CloudMessage
from agent3d_ros.sources.streams.organised_clouds import picture_in
from agent3d_ros.sources.streams.range_images import Returns

KNOT_S = 0.05  # between the poses that are looked up. A robot's motion is even for so long.
LARGEST_STEP = (0.3, 0.3)  # metres and radians from one to the next. More is a jump of the pose.


@dataclass(frozen=True, eq=False)
class PosedCloud:
    """`camera_from_cloud` has a pose for each of some evenly spaced times, and NaN where none is known.

    `is_at_sensor`: the cloud's frame is that of its sensor. If not, the camera's place stands in for the sensor's.
    `cloud_from_optical` is given for the cloud of a camera.
    """

    cloud: CloudMessage
    camera_from_cloud: Array
    is_at_sensor: bool
    cloud_from_optical: Array | None

    def as_picture(self) -> tuple[Array, Calibration, Array] | None:
        """If it is a depth camera's: the depth, that camera, and its pose in the colour camera's frame."""
        grid = self.cloud.grid
        picture = None if grid is None else picture_in(grid)
        if picture is None:
            return None
        axes = picture.points_from_optical if self.cloud_from_optical is None else self.cloud_from_optical
        return picture.depth, Calibration(picture.intrinsics), self.camera_from_cloud[0] @ axes

    def returns(self, settings: PoseSettings) -> Returns:
        points = self._in_own_axes(self.cloud.points) * np.float32(settings.depth_unit_m or 1.0)
        first_s, last_s = self.cloud.span_s
        knots = self.camera_from_cloud
        places = (self.cloud.times_s - first_s) * ((len(knots) - 1) / ((last_s - first_s) or 1.0))
        known = knots[np.isfinite(knots[:, 0, 0])]
        sensor = known[len(known) // 2] if self.is_at_sensor else poses.invert(poses.BODY_FROM_OPTICAL)
        least_m = settings.min_range_m if self.cloud_from_optical is None else 0.0
        places = np.broadcast_to(places, len(points)).copy()
        return Returns(moved_by_knots(points, places, knots, sensor[:3, 3].copy(), least_m), sensor)

    def _in_own_axes(self, points: Array) -> Array:
        """Gazebo's depth camera puts x forward, and Gazebo Classic's z, whatever axes the frame that it names has."""
        if self.cloud_from_optical is None or not len(points):
            return points
        has_x_forward, has_z_forward = points[:, 0].min() > 0, points[:, 2].min() > 0
        if has_x_forward == has_z_forward:
            return points
        optical_from_points = poses.invert(poses.BODY_FROM_OPTICAL) if has_x_forward else np.eye(4)
        return points @ (self.cloud_from_optical @ optical_from_points)[:3, :3].T.astype(np.float32)


def posed_cloud(
    cloud: CloudMessage,
    transforms: TransformBuffer,
    settings: PoseSettings,
    camera: tuple[str, Array, float],
    late_s: float,
) -> PosedCloud:
    """`camera` is the picture's frame, the optical camera in that, and the picture's stamp.

    `late_s` is how far a pose may be from its time. It is 0 while better ones may still come.
    """
    frame, mount, stamp_s = camera
    own = cloud.frame or frame
    try:
        frame_from_cloud = transforms.lookup(frame, own)
    except NoTransform as error:
        fix = "Publish the transform between the lidar and the camera on /tf_static."
        raise Unusable(str(error), fix) from error
    if settings.poses == "estimate":
        knots = frame_from_cloud[None]
    else:
        knots = _poses_during(cloud, transforms, settings, (frame, stamp_s), late_s)
    robot = (settings.fixed_frame, settings.odom_frame, settings.base_frame, "base_footprint")
    is_world = own in transforms.ancestors(frame) and transforms.moves(own, frame)
    is_at_sensor = own == frame or not (is_world or {own, own.rpartition("/")[2]}.intersection(robot))
    cloud_from_optical = mount if own == frame else np.eye(4) if "optical" in own else None
    return PosedCloud(cloud, poses.invert(mount) @ knots, is_at_sensor, cloud_from_optical)


def _poses_during(
    cloud: CloudMessage, transforms: TransformBuffer, settings: PoseSettings, camera: tuple[str, float], late_s: float
) -> Array:
    """Of the cloud's frame, in the camera's as it was at the picture's time."""
    frame, stamp_s = camera
    own = cloud.frame or frame
    # Odometry has no jumps, so a localiser's step during the sweep does not bend it.
    odom = transforms.between(settings.fixed_frame, own, settings.odom_frame)
    still = odom if odom and transforms.moves(odom, frame) else settings.fixed_frame

    def pose_at(name: str, time_s: float, slack_s: float) -> Array:
        try:
            return transforms.lookup(still, name, time_s + settings.time_offset_s, max(slack_s, SAME_TIME_S))
        except NoTransform as error:
            if not late_s:
                raise Unusable(str(error), "") from error
            return np.full((4, 4), np.nan)

    first_s, last_s = cloud.span_s
    times_s = np.linspace(first_s, last_s, 1 + math.ceil((last_s - first_s) / KNOT_S - 0.01))
    # The latest comes first, since that is the one to wait for.
    knots = np.array([pose_at(own, time_s, late_s if len(times_s) == 1 else 0.0) for time_s in times_s[::-1]])[::-1]
    is_known = np.isfinite(knots[:, 0, 0])
    steps = np.flatnonzero(is_known[:-1] & is_known[1:])
    if not (len(steps) or is_known.all()):
        raise Unusable("no poses during the sweep", "They must reach from its first point's time to its last one's.")
    if any(np.greater(poses.separation(knots[i], knots[i + 1]), LARGEST_STEP).any() for i in steps):
        raise Unusable("the pose jumped during the sweep", "Set odom_frame to a frame in which the robot never jumps.")
    return poses.invert(pose_at(frame, stamp_s, late_s)) @ knots


@kernel
def moved_by_knots(points: Array, places: Array, knots: Array, sensor: Array, least_m: float) -> Array:
    """Each point by a blend of the two poses around its place among the knots.

    Those that have no pose are left out, and so are those within `least_m` of the sensor.
    """
    moved = np.empty((len(points), 3), np.float32)
    count = 0
    for i in range(len(points)):
        before = max(min(int(places[i]), len(knots) - 2), 0)
        after = min(before + 1, len(knots) - 1)
        share = places[i] - before
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        range_m2 = 0.0
        for k in range(3):
            a = knots[before, k, 0] * x + knots[before, k, 1] * y + knots[before, k, 2] * z + knots[before, k, 3]
            b = knots[after, k, 0] * x + knots[after, k, 1] * y + knots[after, k, 2] * z + knots[after, k, 3]
            moved[count, k] = a + share * (b - a)
            range_m2 += (moved[count, k] - sensor[k]) ** 2
        count += range_m2 >= least_m**2
    return moved[:count]
