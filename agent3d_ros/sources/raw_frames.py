"""A frame as it was recorded, and what it becomes when the settings say how to read its numbers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Intrinsics
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.recording import Capture, Pictures, Unusable
from agent3d_ros.sources.streams.calibration import Calibration, align, check_range
from agent3d_ros.sources.streams.deskewing import PosedCloud
from agent3d_ros.sources.streams.images import to_metres, usual_unit_m
from agent3d_ros.sources.streams.range_images import camera_depth, is_sparse, range_images, returns_in

# The optical camera in a frame with each kind of axes. OpenGL's, as in ARKit and Blender, has y up and z backwards.
CAMERA_AXES = {"optical": np.eye(4), "body": poses.BODY_FROM_OPTICAL, "opengl": np.diag([1.0, -1, -1, 1])}
MIRRORED_AXIS = {"left-right": 0, "top-bottom": 1}
REFLECTIONS = {f"left-{name}": np.diag(1 - 2 * np.eye(4)[axis]) for axis, name in enumerate("xyz")}
SAME_DEPTH = 0.0005  # as a share, which covers the rounding of no_depth_m to four digits


@dataclass(frozen=True, eq=False)
class RawPictures:
    """`depth` is in the source's own unit, which is `unit_m` if that is known. With a `cloud`, it is empty."""

    color: Array
    depth: Array
    color_camera: Calibration
    depth_camera: Calibration | None = None
    color_from_depth: Array | None = None
    unit_m: float = 0.0
    cloud: PosedCloud | None = None

    @classmethod
    def of_cloud(cls, color: Array, color_camera: Calibration, cloud: PosedCloud) -> "RawPictures":
        if picture := cloud.as_picture():
            depth, depth_camera, color_from_depth = picture
            return cls(color, depth, color_camera, depth_camera, color_from_depth)
        return cls(color, np.zeros(color.shape[:2], np.float32), color_camera, cloud=cloud)

    def depth_unit_m(self, settings: PoseSettings) -> float:
        return settings.depth_unit_m or self.unit_m or usual_unit_m(self.depth)

    def aligned(self, settings: PoseSettings) -> tuple[Array, Array, Intrinsics]:
        return self.pictures(settings)[:3]

    def pictures(self, settings: PoseSettings) -> Pictures:
        """Scattered depth, from a cloud or in a sparse picture, is joined into surfaces."""
        color, depth_m, camera = self._registered(settings)
        if not (self.cloud or is_sparse(depth_m)):
            return Pictures(color, depth_m, camera)
        returns = self.cloud.returns(settings) if self.cloud else returns_in(depth_m, camera)
        images = range_images(returns)
        if not images:
            raise Unusable("no valid depth", "No point lies beyond min_range_m. Check that the sensor is not covered.")
        return Pictures(color, camera_depth(returns, images, camera), camera, images)

    def _registered(self, settings: PoseSettings) -> tuple[Array, Array, Intrinsics]:
        color = _unmirrored(self.color, settings.mirror_color)
        depth_m = to_metres(_unmirrored(self.depth, settings.mirror_depth), self.depth_unit_m(settings))
        if settings.no_depth_m:
            depth_m[np.abs(depth_m - settings.no_depth_m) < SAME_DEPTH * settings.no_depth_m] = 0
        color_camera = self.color_camera
        depth_camera = self.depth_camera
        color_from_depth = self.color_from_depth
        if settings.depth_aligned == "yes":
            depth_camera = color_from_depth = None
        if settings.distortion == "none":
            color_camera = Calibration(color_camera.intrinsics)
            depth_camera = depth_camera and Calibration(depth_camera.intrinsics)
        if settings.depth_along == "ray":
            measured_by = corrected_lens((depth_camera or color_camera).intrinsics, settings)
            depth_m /= np.linalg.norm(measured_by.resized(*depth_m.shape[::-1]).rays(), axis=-1)
        color, depth_m, camera = align(color, depth_m, color_camera, depth_camera, color_from_depth)
        _erase_body(depth_m, settings.own_body)
        return color, depth_m, corrected_lens(camera, settings)


def corrected_lens(stated: Intrinsics, settings: PoseSettings) -> Intrinsics:
    focused = stated.refocused(settings.focal_scale)
    cx = stated.cx + settings.cx_shift * stated.width
    cy = stated.cy + settings.cy_shift * stated.height
    return replace(focused, fy=focused.fy * settings.fy_scale, cx=cx, cy=cy)


def _unmirrored(picture: Array, mirroring: str) -> Array:
    axis = MIRRORED_AXIS.get(mirroring)
    return picture if axis is None else np.ascontiguousarray(np.flip(picture, 1 - axis))


def _erase_body(depth_m: Array, own_body: str) -> None:
    if own_body in ("", "none"):
        return
    height, width = depth_m.shape
    for left, top, right, bottom, reach_m in np.array(own_body.split(","), float).reshape(-1, 5):
        part = depth_m[round(top * height) : round(bottom * height), round(left * width) : round(right * width)]
        part[part <= reach_m] = 0


@dataclass(frozen=True, eq=False)
class RawFrame:
    """`axes` are those that its source takes the pose to have. `decode` raises Unusable.

    `up` is an accelerometer's direction, in the optical frame. `frame_id` is the name of the camera's frame in ROS.
    """

    stamp_s: float
    pose: Array | None
    decode: Callable[[], RawPictures]
    axes: str = "optical"
    map_from_odom: Array | None = None
    map_from_base: Array | None = None
    up: Array | None = None
    frame_id: str = ""

    def pictures(self, settings: PoseSettings) -> Pictures:
        pictures = self.decode().pictures(settings)
        # A lidar may measure nothing where the camera looks. Its rings are too thin for every eighth row.
        measured_m = [image.depth_m[image.is_measured] for image in pictures.range_images]
        check_range(np.concatenate(measured_m)[None] if measured_m else pictures.depth_m)
        return pictures

    def capture(self, settings: PoseSettings) -> Capture:
        assert self.pose is not None
        pose = frame_pose(self.pose, settings)
        # The poses of odometry and of the base fit only the pose as it was recorded.
        others = (self.map_from_odom, self.map_from_base) if np.array_equal(pose, self.pose) else (None, None)
        return Capture(self.stamp_s, pose @ self.mount(settings), partial(self.pictures, settings), *others)

    def mount(self, settings: PoseSettings) -> Array:
        return camera_mount(settings, self.axes)


def camera_mount(settings: PoseSettings, usual_axes: str) -> Array:
    """The optical camera in the frame that the poses are of."""
    if settings.camera_mount:
        numbers = [float(word) for word in settings.camera_mount.split(",")]
        return poses.from_quaternion(numbers[:3], numbers[3:])
    return CAMERA_AXES[usual_axes if settings.camera_axes == "auto" else settings.camera_axes]


def frame_pose(recorded: Array, settings: PoseSettings) -> Array:
    """A recorded pose as a frame's pose in the world, in metres."""
    pose = recorded.copy()
    if settings.quaternion_order == "wxyz":
        pose = poses.from_quaternion(pose[:3, 3], np.roll(poses.quaternion_of(pose), -1))
    pose[:3, 3] *= settings.pose_unit_m or 1.0
    if settings.pose_direction == "transposed":
        pose[:3, :3] = pose[:3, :3].T.copy()
    if settings.pose_direction == "world-to-camera":
        pose = poses.invert(pose)
    if settings.pose_handedness in REFLECTIONS:
        # Any reflection of the world would do. That of x leaves up where it was, be that y or z.
        pose = REFLECTIONS["left-x"] @ pose @ REFLECTIONS[settings.pose_handedness]
    return pose
