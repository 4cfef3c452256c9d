"""A table with red mugs on it, seen from all round, and an observer that knows them by their colour."""

from functools import cache

import cv2
import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.perception.observation import Observation, nothing_detected
from agent3d_ros.sources.demo import furniture, shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from support.mappers import is_red
from support.scenes import room_mesh

LABELS = load_labels("indoor")
CAMERA = Intrinsics.from_fov(640, 480, 60)
TABLE_AT = np.array([2.5, 2.0])
TOP_M = 0.75
MUG_M = (0.08, 0.08, 0.1)


def mug_at(x, y):
    return shapes.lathe([(0, 0), (0.04, 0), (0.04, 0.1), (0, 0.1)], (0.8, 0.1, 0.1), (x, y, TOP_M))


def table_frames(*mugs, count=5):
    """`mugs` are offsets from the middle of the table."""
    return list(_rendered(tuple(map(tuple, mugs)), count))


@cache
def _rendered(mugs, count):
    table = furniture.table("table", 1.4, 0.9, TOP_M, (0.78, 0.58, 0.38)).at(2.5, 1.55).mesh
    scene = merge([room_mesh(sofa=False), table, *(mug_at(*TABLE_AT + mug) for mug in mugs)], needs_light=True)
    renderer = Renderer(scene)
    back = poses.from_euler([0, 0, -1.3])
    yaws = np.pi / 2 + np.linspace(-0.5, 0.5, count)
    return [renderer.render(poses.look([*TABLE_AT, TOP_M], yaw, 0.6) @ back, CAMERA) for yaw in yaws]


def detecting_red(view, chances=(("cup", 1.0),), kind="cup"):
    """Region 0 is all else. Each red spot is a small thing, which a detector or, with no `kind`, depth has found."""
    count, regions = cv2.connectedComponents(is_red(view.frame().color).astype(np.uint8))
    probabilities = np.zeros((count, len(LABELS.labels)), np.float32)
    detected = nothing_detected(count)
    probabilities[0, LABELS.index_of("wall")] = 1
    for name, chance in chances:
        probabilities[1:, LABELS.index_of(name)] = chance
    detected[1:] = [(number, kind, 0.95 if kind else 0.6, True) for number in range(count - 1)]
    embeddings = np.eye(768, dtype=np.float32)[[0] + [1] * (count - 1)]
    regions = np.where(view.depth_mm > 0, regions, -1).astype(np.int16)
    return Observation.of(view, regions, embeddings, probabilities, detected)
