"""Other readings of a recording: one for each usual mistake, with its numbers fitted to the pictures."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.settings import PoseSettings
from agent3d_ros.sources.raw_frames import CAMERA_AXES, REFLECTIONS
from agent3d_ros.tracking.odometry.direct_alignment import misalignment_rad
from agent3d_ros.tracking.validation.frame_pairs import LEAST_PAIRS
from agent3d_ros.tracking.validation.pose_evidence import Evidence
from agent3d_ros.tracking.validation.room_size import is_indoors
from agent3d_ros.tracking.validation.verdict import unless_pinned

# Metres, centimetres, millimetres, and the units of TUM, Replica, the L515, the D405 and KITTI.
DEPTH_UNITS_M = (1.0, 0.01, 0.001, 1 / 5000, 1 / 6553.5, 0.00025, 0.0001, 1 / 256)
POSE_UNITS_M = (1000.0, 100.0, 1.0, 0.3048, 0.0254, 0.01, 0.001)
SAME_UNIT = 1.12  # a measured unit this near to a usual one is that one
LEAST_SCALE = 1.3
FOCAL_SCALES = np.geomspace(1 / 2.6, 2.6, 25)
OFFSETS_S = np.arange(-1.2, 1.21, 0.04)
SAME_MOUNT = 0.03  # metres, and about as many radians
AS_GOOD = 1.3  # times the error of a fitted number. A round one that fits so well is likelier.
ROWS_OFF = (-3, -2, -1, 1, 2, 3)
SHORTLIST = 3


class Mistakes:
    """`pinned` are the user's own settings. One that is not at its default is never changed."""

    def __init__(self, evidence: Evidence, pinned: PoseSettings) -> None:
        self._evidence = evidence
        self._pinned = pinned
        self._reading = evidence.reading

    def of_convention(self) -> Iterator[PoseSettings]:
        """Readings that differ by one of a few choices, or by a unit. They would make good poses far worse."""
        readings = list(self._conventions(CAMERA_AXES))
        yield from sorted(readings, key=self._evidence.score, reverse=True)[:SHORTLIST]
        for reading in readings:
            yield from self._units(reading)
        if any(self._evidence.pictures.raw(pair[0]).depth_camera for pair in self._evidence.pairs):
            yield from self._changed(self._reading, depth_aligned="yes")

    def of_handedness(self) -> Iterator[PoseSettings]:
        """Readings with left-handed poses. Many are the same reading, so those with the fewest changes go first."""
        conventions = list(self._conventions(CAMERA_AXES))
        readings = [
            each for own in conventions for hand in REFLECTIONS for each in self._changed(own, pose_handedness=hand)
        ]
        yield from sorted(readings, key=lambda each: -round(self._evidence.score(each), 2))[: 2 * SHORTLIST]

    def of_calibration(self) -> Iterator[PoseSettings]:
        """Readings that differ by a fitted number, which would also improve good poses a little."""
        yield from self._time_offsets()
        for reading in self._conventions(["auto"]):
            yield from self._mounts(reading)
        yield from self._focal_lengths()

    def _changed(self, reading: PoseSettings, **changes: Any) -> Iterator[PoseSettings]:
        return unless_pinned(reading, self._pinned, **changes)

    def _conventions(self, all_axes: Iterable[str]) -> Iterator[PoseSettings]:
        own = self._reading
        usual_axes = self._evidence.pairs[0][0].axes
        other_axes = [] if own.camera_mount else [axes for axes in all_axes if axes not in (usual_axes, "auto")]
        directions = (own.pose_direction, "auto", "world-to-camera", "transposed")
        choices = ((own.quaternion_order, "wxyz"), directions, (own.camera_axes, *other_axes))
        for order, direction, axes in itertools.product(*map(dict.fromkeys, choices)):
            yield from self._changed(own, quaternion_order=order, pose_direction=direction, camera_axes=axes)

    def _motions(self, reading: PoseSettings, of_camera: bool) -> tuple[Array, Array]:
        """As posed and as seen, of the pairs that have both."""
        evidence = self._evidence
        posed_motion = evidence.posed_motion if of_camera else evidence.frame_motion
        both = [(posed_motion(pair, reading), evidence.seen_motion(pair, self._reading)) for pair in evidence.pairs]
        known = np.reshape([pair for pair in both if pair[0] is not None and pair[1] is not None], (-1, 2, 4, 4))
        return known[:, 0], known[:, 1]

    def _units(self, reading: PoseSettings) -> Iterator[PoseSettings]:
        """The pictures give only the ratio of the two units. Usual units and the size of rooms tell them apart."""
        posed, seen = (motions[:, :3, 3] for motions in self._motions(reading, of_camera=True))
        depth_m = self._evidence.median_depth_m
        lengths = np.linalg.norm(seen, axis=1)
        is_long = (lengths > 0.015 * depth_m) & posed.any(axis=1)
        along = np.sum(posed * seen, axis=1)[is_long] / lengths[is_long]
        if len(along) < LEAST_PAIRS or np.median(along / np.linalg.norm(posed[is_long], axis=1)) < 0.8:
            return
        scale = 1 / float(np.median(along / lengths[is_long]))
        if 1 / LEAST_SCALE < scale < LEAST_SCALE:
            return
        stated_m = self._evidence.pictures.raw(self._evidence.pairs[0][0]).depth_unit_m(reading)
        pose_unit_m = (reading.pose_unit_m or 1.0) * scale
        usual_depth_m = _usual(stated_m / scale, DEPTH_UNITS_M)
        usual_pose_m = _usual(pose_unit_m, POSE_UNITS_M)
        depth_is_wrong = usual_depth_m and is_indoors(depth_m / scale)
        if depth_is_wrong and abs(np.log(depth_m / scale / 2)) < abs(np.log(depth_m / 2)):
            yield from self._changed(reading, depth_unit_m=float(f"{usual_depth_m:.6g}"))
        elif is_indoors(depth_m) and (usual_pose_m or not depth_is_wrong):
            yield from self._changed(reading, pose_unit_m=usual_pose_m or float(f"{pose_unit_m:.3g}"))
        elif not is_indoors(depth_m) and is_indoors(depth_m / scale):  # its range was scaled to fill 8 or 16 bits
            yield from self._changed(reading, depth_unit_m=float(f"{stated_m / scale:.3g}"))

    def _mounts(self, reading: PoseSettings) -> Iterator[PoseSettings]:
        """Hand-eye calibration. What the motions leave open, such as the height on a wheeled base, stays 0."""
        posed, seen = self._motions(reading, of_camera=False)
        if len(posed) <= LEAST_PAIRS:
            return
        depth_m = self._evidence.median_depth_m
        own, other = (np.vstack([_turns(each), each[:, :3, 3] / depth_m]) for each in (posed, seen))

        def gaps(mount: Array) -> Array:
            left = np.linalg.inv(seen) @ poses.invert(mount) @ posed @ mount
            return np.concatenate([_turns(left).ravel(), left[:, :3, 3].ravel() / depth_m])

        def errors(twist: Array) -> Array:
            return np.concatenate([gaps(poses.from_twist(twist)), 0.01 * twist[:3]])

        start = np.concatenate([np.zeros(3), Rotation.from_matrix(poses.best_turn(other, own)).as_rotvec()])
        mount = poses.from_twist(least_squares(errors, start, loss="soft_l1", f_scale=0.01, max_nfev=30).x)
        only_other_axes = poses.from_parts(np.round(mount[:3, :3]), np.zeros(3))
        if np.abs(mount - only_other_axes)[:3, :3].max() < SAME_MOUNT:
            fitted, rounded = (np.median(np.abs(gaps(each))) for each in (mount, only_other_axes))
            mount = only_other_axes if rounded < AS_GOOD * fitted or np.abs(mount[:3, 3]).max() < SAME_MOUNT else mount
        if np.linalg.norm(mount[:3, 3]) < 3 and self._pinned.camera_axes == "auto":
            numbers = np.append(mount[:3, 3].round(3), poses.quaternion_of(mount).round(4)) + 0.0  # -0 becomes 0
            yield from self._changed(reading, camera_mount=",".join(f"{number:g}" for number in numbers))

    def _time_offsets(self) -> Iterator[PoseSettings]:
        evidence = self._evidence
        own = self._reading
        motions = {pair: evidence.seen_motion(pair, own) for pair in evidence.pairs}
        seen = [(pair, motion) for pair, motion in motions.items() if motion is not None]

        def error_rad(offset_s: float) -> float:
            reading = own.model_copy(update={"time_offset_s": offset_s})
            errors = [
                misalignment_rad(evidence.images(pair)[1].pyramid, posed, motion)
                for pair, motion in seen
                if (posed := evidence.posed_motion(pair, reading)) is not None
            ]
            return float(np.mean(np.minimum(errors, 0.3))) if 2 * len(errors) > len(seen) else np.inf

        if len(seen) >= LEAST_PAIRS and evidence.has_one_clock:
            best_s = min(OFFSETS_S + own.time_offset_s, key=error_rad)
            best_s = min(best_s + np.arange(-0.03, 0.031, 0.005), key=error_rad)
            whole_s = min(np.multiply(ROWS_OFF, evidence.period_s) + own.time_offset_s, key=error_rad)
            best_s = whole_s if error_rad(whole_s) < AS_GOOD * error_rad(best_s) else best_s
            yield from self._changed(own, time_offset_s=round(float(best_s), 3))

    def _focal_lengths(self) -> Iterator[PoseSettings]:
        def best_of(scales: Array) -> list[PoseSettings]:
            rounded = (float(f"{scale:.3g}") for scale in scales.clip(0.1, 10))
            readings = [each for scale in rounded for each in self._changed(self._reading, focal_scale=scale)]
            return sorted(readings, key=self._evidence.score)[-1:]

        for coarse in best_of(FOCAL_SCALES):
            yield from best_of(coarse.focal_scale * np.geomspace(1 / 1.04, 1.04, 7))


def _turns(motions: Array) -> Array:
    return Rotation.from_matrix(motions[:, :3, :3]).as_rotvec()


def _usual(unit_m: float, usual_m: tuple[float, ...]) -> float | None:
    nearest = min(usual_m, key=lambda each: abs(np.log(each / unit_m)))
    return nearest if 1 / SAME_UNIT < nearest / unit_m < SAME_UNIT else None
