"""Decoding sensor_msgs PointCloud2, from rclpy and from bags alike. docs/lidar.md lists what the drivers send."""

import re
from functools import cached_property
from typing import Any

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.transforms import frame_of
from agent3d_ros.core.limits import MAX_POINTS
from agent3d_ros.sources.recording import Unusable

CLOUD = "sensor_msgs/msg/PointCloud2"
# PointField's. The last two are new in ROS 2.
DATATYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8", 9: "i8", 10: "u8"}
TIME_FIELDS = ("t", "time", "timestamp", "time_stamp", "offset_time", "time_offset", "timestamps", "stamps")
TIME_UNITS_S = (1.0, 1e-3, 1e-6, 1e-9)
LONGEST_SWEEP_S = 1.1
COARSEST_TIME = 0.05  # of a sweep's length, between two values that its time field can hold
FLAT_M = 0.02


def is_cloud(message: Any) -> bool:
    return hasattr(message, "point_step")


def is_derived(topic: str) -> bool:
    """Whether its name is that of a map or a costmap, and so of no sensor."""
    return bool(re.search("(^|[/_])(agent3d|costmap|octomap|map|obstacles?|ground|clearing)($|[/_])", topic))


class CloudMessage:
    """Its points are read when they are first asked for, which raises Unusable if the message is malformed."""

    def __init__(self, message: Any, stamp_s: float) -> None:
        self.frame = frame_of(message.header.frame_id)
        self._message = message
        self._stamp_s = stamp_s

    @cached_property
    def points(self) -> Array:
        """The returns, in the cloud's own frame and unit."""
        return np.column_stack([self._field(axis)[self._is_return] for axis in "xyz"]).astype(np.float32, copy=False)

    @property
    def grid(self) -> Array | None:
        """All points in their rows and columns, if it has several rows and they were measured at once."""
        if self._message.height < 2 or len(self.times_s) > 1:
            return None
        return np.dstack([self._field(axis) for axis in "xyz"]).astype(np.float32, copy=False)

    @cached_property
    def times_s(self) -> Array:
        """Of each return; or only the stamp, if they have no times of their own."""
        values = self._field(self._time_field)[self._is_return] if self._time_field else np.zeros(0)
        if not _are_distinct(values):
            return np.array([self._stamp_s])
        values = values.astype(float)
        # No driver states the unit. Only one of them gives the sweep a likely length.
        unit_s = next((unit_s for unit_s in TIME_UNITS_S if unit_s * np.ptp(values) <= LONGEST_SWEEP_S), None)
        if unit_s is None:
            raise _malformed(f"its field '{self._time_field}' spans more than {LONGEST_SWEEP_S} s in any unit")
        times_s = values * unit_s
        first_s = times_s.min()
        if abs(first_s - self._stamp_s) < min(abs(first_s), LONGEST_SWEEP_S):
            return times_s
        if abs(first_s) < LONGEST_SWEEP_S:
            return self._stamp_s + times_s
        # They are by the lidar's own clock, and the stamp is by the computer's.
        return self._stamp_s + (times_s - first_s)

    @cached_property
    def span_s(self) -> tuple[float, float]:
        return float(self.times_s.min()), float(self.times_s.max())

    @property
    def is_flat(self) -> bool:
        """As the cloud of a planar laser is, whose own z is 0."""
        return bool(len(self.points) and np.ptp(self.points[:, 2]) < FLAT_M and np.ptp(np.sign(self.points[:, 0])))

    @cached_property
    def _time_field(self) -> str:
        names = [field.name for field in self._message.fields]
        return next((name for name in TIME_FIELDS if name in names), "")

    @cached_property
    def _is_return(self) -> Array:
        """A ray that found nothing is NaN, infinite or all zero, by the driver's choice."""
        x, y, z = (self._field(axis) for axis in "xyz")
        has_time = np.isfinite(self._field(self._time_field)) if self._time_field else True
        return np.isfinite(x) & np.isfinite(y) & np.isfinite(z) & ((x != 0) | (y != 0) | (z != 0)) & has_time

    def _field(self, name: str) -> Array:
        message = self._message
        field = next((field for field in message.fields if field.name == name), None)
        if field is None or field.datatype not in DATATYPES:
            raise _malformed(f"it has no field '{name}' of numbers")
        dtype = np.dtype(DATATYPES[field.datatype]).newbyteorder(">" if message.is_bigendian else "<")
        shape = message.height, message.width
        if shape[0] * shape[1] > MAX_POINTS:
            raise _malformed(f"it claims {shape[0] * shape[1]:,} points, and the limit is {MAX_POINTS:,}")
        if not all(shape):
            return np.zeros((0, 0), dtype)
        row_bytes = message.width * message.point_step
        # Some drivers leave row_step as it was before they took points out.
        step = message.row_step if row_bytes <= message.row_step <= len(message.data) / shape[0] else row_bytes
        if field.offset + dtype.itemsize > message.point_step or len(message.data) < shape[0] * step:
            raise _malformed(f"{len(message.data)} bytes do not make {shape[1]}×{shape[0]} points with these fields")
        return np.ndarray(shape, dtype, message.data, field.offset, (step, message.point_step))


def _are_distinct(times: Array) -> bool:
    """Not if they are all the same, nor if they are Unix times that were rounded to 32 bits."""
    if not len(times) or times.min() == times.max():
        return False
    return times.dtype.kind != "f" or bool(np.spacing(np.abs(times).max()) < COARSEST_TIME * np.ptp(times))


def _malformed(why: str) -> Unusable:
    return Unusable("malformed point cloud", f"A cloud cannot be read: {why}. Check its publisher.")
