"""Fusing a whole recording, frame by frame."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from agent3d_ros.core import poses
from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.progress import track
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.settings import ReadingSettings
from agent3d_ros.sources.recording import Capture, Drops, Recording, Unusable
from agent3d_ros.sources.upright import AXES, up_in_views

log = logging.getLogger(__name__)
STEP = (0.08, math.radians(5))  # a frame closer than this to the last one adds little
STEP_S = 0.5


@dataclass(frozen=True, eq=False)
class Replay:
    mapper: Mapper
    drops: Drops
    map_from_source: Array


def replay(
    recording: Recording,
    settings: ReadingSettings,
    make_mapper: Callable[[], Mapper],
    map_from_source: Array | None = None,
) -> Replay:
    """With no `map_from_source`, the recording's world is levelled if it is tilted."""
    level = np.eye(4) if settings.up == "auto" else poses.level(AXES[settings.up])
    result = _fuse(recording, settings, make_mapper(), level if map_from_source is None else map_from_source)
    if settings.up == "auto" and map_from_source is None:
        views = [keyframe.view for keyframe in result.mapper.keyframes]
        up = up_in_views(view.frame().strided(4) for view in views[:: 1 + len(views) // 60])
        if up[2] < math.cos(math.radians(3)):
            log.warning(
                "The recording's world is tilted: up is (%.3f, %.3f, %.3f). "
                "The map is levelled; --up z leaves it as it is.",
                *up,
            )
            del result, views
            result = _fuse(recording, settings, make_mapper(), poses.level(up))
    for line in result.drops.explain():
        log.warning("%s", line)
    return result


def _fuse(recording: Recording, settings: ReadingSettings, mapper: Mapper, map_from_source: Array) -> Replay:
    drops, last = Drops(), None
    for capture in _chosen(recording, settings, mapper, drops):
        if (
            last
            and abs(capture.stamp_s - last.stamp_s) < STEP_S
            and all(np.less(poses.separation(last.map_from_camera, capture.map_from_camera), STEP))
        ):
            drops.add("the camera barely moved")
            continue
        try:
            mapper.integrate(capture.moved(map_from_source).frame())
            last = capture
        except Unusable as problem:
            drops.add(problem.reason, problem.fix)
    if not mapper.frames_used:
        raise InputError(
            " ".join(["No frame of the recording can be used.", *(drops.explain() or ["Check --from and --until."])])
        )
    mapper.settle()
    return Replay(mapper, drops, map_from_source)


def _chosen(recording: Recording, settings: ReadingSettings, mapper: Mapper, drops: Drops) -> Iterator[Capture]:
    """The captures between --from and --until, which are seconds from the first frame, or else stamps."""
    first_s = None
    for capture in track(recording.captures(drops), "Replaying", recording.frame_count):
        if first_s is None:
            mapper.count_time_from(first_s := capture.stamp_s)
        start_s, end_s = (t if t > 1e8 else first_s + t for t in (settings.from_s, settings.until_s or math.inf))
        if start_s - 1e-6 <= capture.stamp_s <= end_s + 1e-6:
            yield capture
        else:
            drops.add("outside --from and --until")
