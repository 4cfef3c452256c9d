"""What a frame, an update and the memory cost in a building: one room's frames, repeated side by side."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array, Frame
from agent3d_ros.core.geometry.view import View
from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.core.process.progress import track
from agent3d_ros.evaluation.benchmarks.camera_lap import CAMERA, render_lap
from agent3d_ros.evaluation.benchmarks.timing import benchmark, peak_memory_gb, timed
from agent3d_ros.evaluation.running import Figures, open_recording
from agent3d_ros.mapping.mapper import Mapper
from agent3d_ros.perception.observation import REGION_ARRAYS, Observation
from agent3d_ros.settings import Settings
from agent3d_ros.sources.recording import Drops
from agent3d_ros.storage.updates import pack_update

FEW_ROOMS = 8
MANY_ROOMS = 40
MOST_FRAMES = 64
PERIOD_S = 0.1
CORRECTION = poses.from_euler([0.07, 0, 0])


class _Building:
    def __init__(self, frames: list[Callable[[], Frame]], rooms: int) -> None:
        self._frames = frames
        self._per_row = math.ceil(math.sqrt(rooms))
        points = np.concatenate([frame().strided(16).points()[0] for frame in frames])
        low, high = np.percentile(points, [0.5, 99.5], axis=0)
        self._pitch_m = high - low + 0.3

    def frames(self, room: int) -> Iterator[Frame]:
        row, column = divmod(room, self._per_row)
        shift = poses.from_euler(self._pitch_m * (column, row, 0))
        for i, read in enumerate(self._frames):
            frame = read()
            stamp_s = (room * len(self._frames) + i) * PERIOD_S
            pose = shift @ frame.map_from_camera
            yield replace(frame, map_from_camera=pose, stamp_s=stamp_s, map_from_odom=np.eye(4))

    def visit(self, room: int, mapper: Mapper) -> None:
        for frame in self.frames(room):
            mapper.integrate(frame)


@dataclass
class _RepeatedObserver:
    """The models see each picture once. Every room gets its own copy of the result, so memory is as if they had not."""

    parts: Parts
    frames: int
    known: dict[int, Observation] = field(default_factory=dict)

    def __call__(self, view: View) -> Observation:
        number = round((view.stamp_s or 0) / PERIOD_S) % self.frames
        if number not in self.known:
            self.known[number] = self.parts.observe(view)
        seen = self.known[number]
        return Observation.of(view, *(np.copy(getattr(seen, name)) for name in REGION_ARRAYS))


@benchmark
def bench_building(scratch: Path, source: Path | None, rooms: int, settings: Settings) -> Figures:
    frames = _frames_of(source, settings)
    parts = Parts(settings)
    building = _Building(frames, rooms)
    small, large = (Mapper(settings, parts.labels, _RepeatedObserver(parts, len(frames))) for _ in range(2))
    result: Figures = {"rooms": rooms}
    compared = min(MANY_ROOMS, rooms) - 1
    for room in range(min(FEW_ROOMS, rooms) - 1):
        building.visit(room, small)
    for room in track(range(rooms), "Mapping rooms", rooms):
        if room == compared:
            few_ms, many_ms = _in_turn(building, (small.integrate, min(room, FEW_ROOMS - 1)), (large.integrate, room))
            result["frame_ms_in_8_rooms"] = few_ms
            result[f"frame_ms_in_{room + 1}_rooms"] = many_ms
            result["frame_ratio"] = many_ms / few_ms
            del small
        else:
            building.visit(room, large)
        while parts.is_labelling and (view := large.view_to_label()):
            large.observe(view)
        large.fuse_labels(only_new_views=True)

    last = replace(next(building.frames(rooms - 1)), stamp_s=rooms * len(frames) * PERIOD_S)
    result |= _publication_costs(large, last, scratch)

    size = len(large.geometry)
    corrected = replace(last, map_from_camera=CORRECTION @ last.map_from_camera, map_from_odom=CORRECTION)
    result["correction_s"], _ = timed(large.integrate, corrected)
    result |= {"points_kept_by_correction": len(large.geometry) / size, "peak_memory_gb": peak_memory_gb()}
    # Last, so that Open3D's memory is not counted as the mapper's.
    own_ms, peer_ms = _in_turn(building, (parts.mapper().integrate, 0), (_open3d_fusion(settings.max_depth_m), 0))
    return result | {"frame_ms_in_1_room": own_ms, "open3d_frame_ms": peer_ms, "ratio_to_open3d": own_ms / peer_ms}


def _publication_costs(mapper: Mapper, frame: Frame, scratch: Path) -> dict[str, float]:
    """Of the map after one more frame."""
    before = mapper.snapshot()
    mapper.integrate(frame)
    snapshot_s, after = timed(mapper.snapshot)
    update_s, update = timed(pack_update, before, after)
    save_s, _ = timed(save_map, after, scratch)
    return {
        "points": len(after.geometry),
        "keyframes": len(mapper.keyframes),
        "views": len(after.observations),
        "objects": len(after.objects),
        "snapshot_s": snapshot_s,
        "update_s": update_s,
        "update_mb": len(update) / 1e6,
        "whole_save_s": save_s,
    }


def _frames_of(source: Path | None, settings: Settings) -> list[Callable[[], Frame]]:
    """A recording's are decoded each time, as a camera's would be, and take no memory between."""
    if source is None:
        shots = render_lap(every=5)
        return [partial(Frame, color, depth_mm / np.float32(1000), CAMERA, pose) for pose, color, depth_mm in shots]
    recording = open_recording(source, settings)
    every = math.ceil(recording.frame_count / MOST_FRAMES)
    return [capture.frame for i, capture in enumerate(recording.captures(Drops())) if i % every == 0]


def _in_turn(building: _Building, *runs: tuple[Callable[[Frame], Any], int]) -> list[float]:
    """The milliseconds a frame of each function, in its room. They take turns, so that all meet the same load."""
    times = [
        [timed(integrate, frame)[0] for (integrate, _), frame in zip(runs, frames, strict=True)]
        for frames in zip(*(building.frames(room) for _, room in runs), strict=True)
    ]
    return (1000 * np.mean(times[1:], axis=0)).tolist()


def _open3d_fusion(max_depth_m: float) -> Callable[[Frame], None]:
    """Its signed distances and colours at our voxel size, from every pixel."""
    import open3d

    core = open3d.core
    channels = ("tsdf", "weight", "color")
    grid = open3d.t.geometry.VoxelBlockGrid(channels, (core.float32,) * 3, (1, 1, 3), VOXEL_M, 8, 4000)

    def image(pixels: Array) -> Any:
        return open3d.t.geometry.Image(core.Tensor.from_numpy(np.ascontiguousarray(pixels)))

    def integrate(frame: Frame) -> None:
        depth = image((1000 * frame.depth_m).astype(np.uint16))
        color = image(frame.color)
        camera = core.Tensor(frame.intrinsics.matrix), core.Tensor(poses.invert(frame.map_from_camera))
        blocks = grid.compute_unique_block_coordinates(depth, *camera, 1000.0, max_depth_m, 4.0)
        grid.integrate(blocks, depth, color, *camera, 1000.0, max_depth_m, 4.0)

    return integrate
