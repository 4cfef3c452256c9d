"""The path that is estimated from a recording's pictures, against the poses that it came with."""

from pathlib import Path

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation.benchmarks.timing import timed
from agent3d_ros.evaluation.running import Figures
from agent3d_ros.scene.paths import length_m
from agent3d_ros.settings import Settings
from agent3d_ros.sources.footage import Footage
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.recording import Drops
from agent3d_ros.tracking.odometry.estimation import LOST
from agent3d_ros.tracking.trusted_poses import with_poses


def path_error_m(found: Array, true: Array) -> float:
    """The RMS distance between two lists of positions, after the best rigid fit."""
    return float(np.sqrt(np.mean(np.sum((poses.apply(poses.best_fit(found, true), found) - true) ** 2, axis=1))))


def evaluate_odometry(source: Path, settings: Settings) -> Figures:
    """The source is opened twice, and the second time with no poses."""
    posed = open_source(source, settings.changed(poses="given"))
    if not isinstance(posed, Footage) or posed.source.lack_of_poses:
        raise InputError(f"{source} has no poses to compare with. Give a bag or a frame folder that has true ones.")
    truth = {capture.stamp_s: capture.map_from_camera[:3, 3] for capture in posed.captures(Drops())}

    unposed = open_source(source, settings.changed(poses="estimate"))
    seconds, tracked = timed(with_poses, unposed)
    drops = Drops()
    found = {capture.stamp_s: capture.map_from_camera[:3, 3] for capture in tracked.captures(drops)}
    both = [stamp_s for stamp_s in found if stamp_s in truth]
    if len(both) < 2:
        raise InputError(f"Fewer than two of the tracked frames of {source} have a true pose. Check their times.")
    own, true = (np.array([path[stamp_s] for stamp_s in both]) for path in (found, truth))
    return {
        "error_m": path_error_m(own, true),
        "path_m": length_m(true),
        "tracked": len(found),
        "lost": drops.counts[LOST[0]],
        "frames_per_s": (len(found) + drops.counts[LOST[0]]) / seconds,
    }
