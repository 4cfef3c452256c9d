"""Posed frames to record or publish, and comparing the maps made of them."""

from functools import cache

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros import load_settings
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Frame, Intrinsics
from agent3d_ros.sources.opening import open_source
from agent3d_ros.sources.recording import Drops
from agent3d_ros.sources.scans.renderer import Renderer
from support.paths import DATA
from support.scenes import room_mesh

CAMERA = Intrinsics.from_fov(320, 240, 75)


def shoot(pose, sofa=True, camera=CAMERA):
    frame = _renderer(sofa).render(pose, camera)
    return Frame(frame.color, np.round(frame.depth_m, 3), camera, pose)


@cache
def _renderer(sofa):
    return Renderer(room_mesh(sofa))


@cache
def room_frames(count=16):
    """One turn in the small room, starting with the sofa in view."""
    angles = np.arange(count) * 2 * np.pi / count - np.pi / 2
    return [shoot(poses.look([2.5 - 0.5 * np.cos(a), 2.2 - 0.5 * np.sin(a), 1.3], a, 0.35)) for a in angles]


@cache
def office_frames():
    return read_frames(DATA / "office-rgbd")[0]


def read_frames(source, **options):
    """A recording's frames as its reader gives them, with no check on the poses and no mapping."""
    drops = Drops()
    frames = [capture.frame() for capture in open_source(source, load_settings(**options)).captures(drops)]
    return frames, drops


def points_of(frames):
    return np.concatenate([frame.strided(3).points()[0] for frame in frames])


def overlap(a, b, within_m=0.05):
    """The share of points that have a point of the other set near, for the worse of the two sets."""
    return min(
        np.mean(cKDTree(one, balanced_tree=False).query(other, distance_upper_bound=within_m)[0] < np.inf)
        for one, other in ((a, b), (b, a))
    )
