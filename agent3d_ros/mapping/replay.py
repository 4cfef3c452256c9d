"""Fusing a whole recording, frame by frame."""

import logging
import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.view import working_step
from agent3d_ros.core.process.even_sample import EvenSample
from agent3d_ros.core.process.progress import track
from agent3d_ros.mapping.geometry.sweep_check import CHECK_THE_MOUNT, SweepCheck
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.footage import OUTSIDE, Footage, TimeSpan
from agent3d_ros.sources.recording import Capture, Drops, Recording, Unusable
from agent3d_ros.sources.scans.upright import AXES, LEVEL_RAD, up_in_sweeps, up_in_views
from agent3d_ros.tracking.odometry.estimation import TrackedFootage
from agent3d_ros.tracking.trusted_poses import checked, has_estimated_poses, trusted
from agent3d_ros.tracking.validation.verdict import changed_settings

log = logging.getLogger(__name__)
STEP = (0.08, math.radians(5))  # a frame closer than this to the last one adds little
STEP_S = 0.5  # unless it comes this much later
MOST_GLIMPSES = 80


@dataclass(frozen=True, eq=False)
class Replay:
    """`poses` is given, corrected or estimated. `read_with` has the topics that were chosen and what was corrected."""

    mapper: Mapper
    drops: Drops
    map_from_source: Array
    glimpses: list[Frame]  # small frames from all of it, as the camera was held
    sweeps: SweepCheck
    poses: str = "given"
    read_with: dict[str, object] = field(default_factory=dict)


def replay(
    recording: Recording,
    settings: ReadingSettings,
    make_mapper: Callable[[], Mapper],
    map_from_source: Array | None = None,
) -> Replay:
    """Given poses are checked on the way. With no `map_from_source`, the recording's world is levelled."""
    is_estimated = has_estimated_poses(recording)
    may_be_tilted = map_from_source is None and settings.up == "auto" and not is_estimated
    if map_from_source is None:
        map_from_source = poses.level(AXES[_up_axis(recording, settings)])

    def fuse(recording: Recording, map_from_source: Array = map_from_source) -> Replay:
        return _fuse(recording, settings, make_mapper(), map_from_source)

    if isinstance(recording, Footage) and settings.poses == "auto":
        result, verdict = checked(recording, fuse)
        recording = trusted(recording, verdict)
        if changed_settings(verdict.reading, settings):
            del result  # so that two maps are never in memory
            result = fuse(recording)
    else:
        result = fuse(recording)
    if not result.mapper.frames_used:
        raise result.drops.none_usable()
    level = _levelled(result) if may_be_tilted else None
    if level is not None:
        del result
        result = fuse(recording, level)
    if result.sweeps.is_of_sweeps and not result.mapper.keyframes:
        raise InputError(f"The camera sees none of the measured points. {CHECK_THE_MOUNT}.")
    for line in (*result.sweeps.warnings(), *result.drops.explain()):
        log.warning("%s", line)
    footage = _footage_of(recording)
    if not footage:
        return result
    changes = changed_settings(footage.settings, settings)
    origin = "corrected" if changes or footage is not recording else "given"
    return replace(result, poses="estimated" if is_estimated else origin, read_with=footage.source.topics | changes)


def _footage_of(recording: Recording) -> Footage | None:
    """The bag or folder behind it. A simulated recording has none."""
    footage = recording.footage if isinstance(recording, TrackedFootage) else recording
    return footage if isinstance(footage, Footage) else None


def _up_axis(recording: Recording, settings: ReadingSettings) -> str:
    if has_estimated_poses(recording):
        return "z"
    if settings.up != "auto":
        return settings.up
    footage = _footage_of(recording)
    return footage.source.usual_up if footage else "z"


def _levelled(result: Replay) -> Array | None:
    """A new `map_from_source`, if the map is not level."""
    if result.sweeps.is_of_sweeps:
        up = up_in_sweeps(result.glimpses, result.mapper.geometry.points)
    else:
        up = up_in_views(result.glimpses)
    if up[2] >= math.cos(LEVEL_RAD):
        return None
    up = result.map_from_source[:3, :3].T @ up
    if up[2] >= math.cos(LEVEL_RAD):
        return np.eye(4)
    log.warning(
        "The recording's world is tilted: up is (%.3f, %.3f, %.3f). The map is levelled; --up z leaves it as it is.",
        *up,
    )
    return poses.level(up)


def _fuse(recording: Recording, settings: ReadingSettings, mapper: Mapper, map_from_source: Array) -> Replay:
    drops = Drops()
    glimpses = EvenSample[Frame](MOST_GLIMPSES)
    last = None
    sweeps = SweepCheck(settings.max_depth_m)
    for capture in _chosen(recording, settings, mapper, drops):
        if last and _adds_little(capture, last):
            drops.add("the camera barely moved")
            continue
        try:
            frame = capture.moved(map_from_source).frame()
            mapper.integrate(frame)
            glimpses.offer(deepcopy(frame.strided(4 * working_step(frame.intrinsics))))
            last = capture
            sweeps.add(frame)
        except Unusable as problem:
            drops.add(problem.reason, problem.fix)
    mapper.settle()
    return Replay(mapper, drops, map_from_source, glimpses.kept, sweeps)


def _adds_little(capture: Capture, last: Capture) -> bool:
    is_soon = abs(capture.stamp_s - last.stamp_s) < STEP_S
    return is_soon and all(np.less(poses.separation(last.map_from_camera, capture.map_from_camera), STEP))


def _chosen(recording: Recording, settings: ReadingSettings, mapper: Mapper, drops: Drops) -> Iterator[Capture]:
    """The captures between --from and --until."""
    span = TimeSpan(settings, recording.first_s if isinstance(recording, TrackedFootage) else None)
    for number, capture in enumerate(track(recording.captures(drops), "Replaying", recording.frame_count)):
        is_chosen = span.holds(capture.stamp_s)
        if number == 0 and span.first_s is not None:
            mapper.count_time_from(span.first_s)
        if is_chosen:
            yield capture
        else:
            drops.add(OUTSIDE)
