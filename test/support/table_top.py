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


def things_frames(*things, turn=0.0, back_m=1.6):
    """Each thing is a box: its colour channel, its size, and its offset from the middle of the table."""
    table = furniture.table("table", 1.4, 0.9, TOP_M, (0.6, 0.6, 0.6)).at(2.5, 1.55).mesh
    boxes = []
    for channel, size, offset in things:
        low = np.array([*(TABLE_AT + offset - np.divide(size[:2], 2)), TOP_M])
        boxes.append(shapes.box(*zip(low, low + size, strict=True), 0.05 + 0.8 * np.eye(3)[channel]))
    renderer = Renderer(merge([room_mesh(sofa=False), table, *boxes], needs_light=True))
    back = poses.from_euler([0, 0, -back_m])
    camera = Intrinsics.from_fov(320, 240, 60)
    yaws = np.pi / 2 + turn + np.linspace(-0.5, 0.5, 4)
    return [renderer.render(poses.look([*TABLE_AT, TOP_M], yaw, 0.5) @ back, camera) for yaw in yaws]


def detecting_colors(view, label="cup", score=0.95):
    """Region 0 is all else. What is pure red, green or blue is a small thing, whose colour is its descriptor."""
    color = view.frame().color.astype(int)
    ranked = np.sort(color, axis=2)
    kinds = np.where(ranked[..., 2] > 4 * ranked[..., 1] + 20, 1 + color.argmax(axis=2), 0)
    shown, regions = np.unique(kinds, return_inverse=True)
    labels = [LABELS.index_of(label if kind else "wall") for kind in shown]
    detected = nothing_detected(len(shown))
    detected[1:] = [(number, label if score > 0.6 else "", score, True) for number in range(len(shown) - 1)]
    regions = np.where(view.depth_mm > 0, regions.reshape(kinds.shape), -1).astype(np.int16)
    embeddings = np.eye(768, dtype=np.float32)[np.sign(shown)]
    probabilities = np.eye(len(LABELS.labels), dtype=np.float32)[labels]
    return Observation.of(view, regions, embeddings, probabilities, detected, np.eye(4, dtype=np.float32)[shown])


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
