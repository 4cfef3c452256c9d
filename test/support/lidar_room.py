"""A room of boxes, and the bag of a robot that drives a tight curve in it with a lidar and a colour camera."""

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.storage.exports import messages
from support.bags import START_S, image, info, tf
from support.encodings import COLORS

CLOUD = "sensor_msgs/msg/PointCloud2"
CAMERA = Intrinsics.from_fov(200, 150, 70)
OPTICAL = "camera_optical_frame"
ROOM = np.array([[-3, -2.5, 0], [3, 2.5, 2.4]])
POST = np.array([[1.5, 0.2, 0], [1.8, 0.5, 2]])  # it is red, and all else is green
CRATE = np.array([[-2.2, -1.2, 0], [-1.7, -0.6, 0.7]])  # behind the robot
BOXES = (POST, CRATE)
RED, GREEN = (200, 20, 20), (20, 160, 20)
BASE_FROM_CAMERA = poses.from_euler([0.2, 0, 0.6]) @ poses.BODY_FROM_OPTICAL
BASE_FROM_LIDAR = poses.from_euler([0, -0.3, 0.8], yaw=0.5)
SWEEP_S = 0.1


def base_at(time_s):
    """At 0.5 m/s and 1 rad/s."""
    yaw = time_s - 0.3
    return poses.from_euler([0.5 * np.sin(yaw), 0.5 - 0.5 * np.cos(yaw), 0], yaw=yaw)


def cast(origins, rays, boxes=BOXES):
    """How many times its length each ray goes, and whether it ends on the first box."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ranges = np.abs((np.where(rays > 0, ROOM[1], ROOM[0]) - origins) / rays).min(axis=-1)
        for box in reversed(boxes):
            low, high = ((corner - origins) / rays for corner in box)
            enters = np.minimum(low, high).max(axis=-1)
            is_hit = (enters > 0) & (enters < np.maximum(low, high).min(axis=-1)) & (enters < ranges)
            ranges = np.where(is_hit, enters, ranges)
    return ranges, is_hit


def distances_to(box, points):
    beyond = np.abs(points - box.mean(axis=0)) - np.ptp(box, axis=0) / 2
    return np.abs(np.linalg.norm(beyond.clip(0), axis=1) + beyond.max(axis=1).clip(max=0))


def errors_m(points):
    return np.min([distances_to(box, points) for box in (ROOM, *BOXES)], axis=0)


def shot(time_s, boxes=BOXES, camera=CAMERA, base_from_camera=BASE_FROM_CAMERA):
    pose = base_at(time_s) @ base_from_camera
    depth_m, is_red = cast(pose[:3, 3], camera.rays() @ pose[:3, :3].T, boxes)
    return np.where(is_red[..., None], RED, GREEN).astype(np.uint8), depth_m.astype(np.float32)


def directions(around, up):
    return np.dstack(np.broadcast_arrays(np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)))


def spinning(number, rings=32, fov_deg=45):
    return directions(np.linspace(np.pi, -np.pi, 900), np.radians(fov_deg) * np.linspace(0.5, -0.5, rings)[:, None])


def solid_state(number):
    """All round, from 7° down to 52° up, and never the same twice."""
    rng = np.random.default_rng(number)
    return directions(rng.uniform(-np.pi, np.pi, (200, 100)), np.radians(rng.uniform(-7, 52, (200, 100))))


def sweep(start_s, rays, boxes=BOXES):
    """Points in the lidar's frame, and their times after the start. A column is measured at one time."""
    offsets_s = np.linspace(0, SWEEP_S, rays.shape[1], endpoint=False)
    knots = np.array([base_at(start_s + offset_s) @ BASE_FROM_LIDAR for offset_s in np.linspace(0, SWEEP_S, 11)])
    place, share = np.divmod(10 * offsets_s / SWEEP_S, 1)
    path = knots[place.astype(int)] + share[:, None, None] * np.diff(knots, axis=0)[place.astype(int)]
    ranges_m = cast(path[:, :3, 3], np.einsum("cij,rcj->rci", path[:, :3, :3], rays), boxes)[0]
    ranges_m += np.random.default_rng(0).normal(0, 0.01, ranges_m.shape)
    return rays * ranges_m[..., None], np.broadcast_to(offsets_s, ranges_m.shape)


def cloud(stamp_s, points, frame="lidar", topic="/points", **others):
    """An entry of a bag. Each further field keeps its array's type."""
    columns = dict(zip("xyz", np.moveaxis(points.astype("f4"), -1, 0), strict=True)) | others
    rows = np.atleast_2d(np.asarray(np.rec.fromarrays(list(columns.values()), names=list(columns))))
    return stamp_s + SWEEP_S, topic, CLOUD, messages.point_cloud(messages.header(frame, stamp_s), rows)


def as_ouster(start_s, points, offsets_s):
    return cloud(start_s, points, t=(offsets_s * 1e9).astype("u4"))


def camera_and_poses(times_s, boxes_at=lambda time_s: BOXES, stated_mount=BASE_FROM_LIDAR):
    entries = [
        tf("/tf_static", "base_link", OPTICAL, START_S, BASE_FROM_CAMERA),
        tf("/tf_static", "base_link", "lidar", START_S, stated_mount),
    ]
    for time_s in np.arange(-0.1, times_s[-1] + 0.2, 0.04):
        entries.append(tf("/tf", "odom", "base_link", START_S + time_s, base_at(time_s)))
    for time_s in times_s:
        color = COLORS["rgb8"](shot(time_s, boxes_at(time_s))[0])
        entries.append(info("/camera/color/camera_info", OPTICAL, START_S + time_s, CAMERA))
        entries.append(image("/camera/color/image_raw", OPTICAL, START_S + time_s, color))
    return entries


def drive(count=3, pattern=spinning, driver=as_ouster, boxes_at=lambda time_s: BOXES, stated_mount=BASE_FROM_LIDAR):
    """The sweeps start 30 ms before the pictures are taken."""
    times_s = 0.2 * np.arange(count)
    entries = camera_and_poses(times_s, boxes_at, stated_mount)
    for number, time_s in enumerate(times_s - 0.03):
        entries.append(driver(START_S + time_s, *sweep(time_s, pattern(number), boxes_at(time_s))))
    return sorted(entries, key=lambda entry: entry[0])
