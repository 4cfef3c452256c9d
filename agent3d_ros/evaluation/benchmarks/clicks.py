"""How often one click, or one box, adds a thing that a map has missed."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from agent3d_ros.app.map_editor import MapEditor
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VOXEL_M
from agent3d_ros.evaluation.benchmarks.timing import benchmark
from agent3d_ros.evaluation.correcting.pointing import aligned_pictures, prompts_for
from agent3d_ros.evaluation.running import Figures
from agent3d_ros.evaluation.truth.boxes import TrueBox, read_boxes
from agent3d_ros.scene.edit import Edit
from agent3d_ros.settings import Settings

STRUCTURE = ("wall", "floor", "ceiling")
RIGHT_SIZE = (0.6, 1.5)  # times the true box's diagonal


@benchmark
def bench_clicks(scratch: Path, folder: Path, boxes: Path, settings: Settings) -> Figures:
    """The true boxes stand in for a person: they give the label, the photo, and the place in it. Nothing is written."""
    editor = MapEditor(folder, settings)
    built = editor.current()
    truth, aligned_from_source = read_boxes(boxes)
    aligned_from_map = aligned_from_source @ poses.invert(built.map_from_source)
    mapped = [poses.apply(aligned_from_map, built.points_of(thing)) for thing in built.objects]
    pictures = aligned_pictures(built, aligned_from_map)
    counts: Counter[str] = Counter()
    for true in truth:
        if true.label in STRUCTURE or any(all(_judged(true, points)) for points in mapped):
            continue
        for view, prompts in prompts_for(true, pictures, 1):
            counts["missed"] += 1
            for prompt, points in prompts.items():
                with suppress(InputError):
                    offered = editor.masks(Edit("add", text=true.label, view=view, points=points))
                    verdicts = [_judged(true, poses.apply(aligned_from_map, each.points)) for each in offered]
                    counts[f"{prompt}_centred"] += verdicts[0][0]
                    counts[f"{prompt}_right"] += all(verdicts[0])
                    counts[f"{prompt}_any_right"] += any(map(all, verdicts))
    return dict(counts)


def _judged(true: TrueBox, points: Array) -> tuple[bool, bool]:
    """Whether the points have their centre in the true box, and whether they are about as large."""
    low, high = np.percentile(points, [1, 99], axis=0)
    ratio = (np.linalg.norm(high - low) + VOXEL_M) / np.linalg.norm(np.ptp(true.bounds, axis=0))
    return bool(true.holds((low + high) / 2)), bool(RIGHT_SIZE[0] < ratio < RIGHT_SIZE[1])
