"""The small room with three things on its floor: twins that no label fits, and a vase."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.scene.examples import Example
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from agent3d_ros.sources.scans.scan import Scan
from support.scenes import room_mesh, room_things
from support.truth import INDOOR, TrueObserver, Truth
from support.two_rooms import drive

FIRST, TWIN, STRANGER = (1.0, 3.0), (2.2, 3.3), (3.4, 3.0)
GADGETS = (("flange", FIRST), ("flange", TWIN), ("vase", STRANGER))


@cache
def room_with(gadgets=GADGETS):
    things = [
        SimpleNamespace(
            label=label, mesh=shapes.box((x - 0.12, x + 0.12), (y - 0.1, y + 0.1), (0, 0.25), (0.2, 0.3, 0.7))
        )
        for label, (x, y) in gadgets
    ]
    scan = Scan(merge([room_mesh(), *(each.mesh for each in things)], needs_light=True), np.eye(4))
    return scan, Truth([*room_things(), *things])


@cache
def frames_of(gadgets):
    renderer = Renderer(room_with(gadgets)[0].mesh)
    camera = Intrinsics.from_fov(160, 120, 80)
    return [renderer.render(poses.look([x, 1.7, 1.2], np.pi / 2, 0.6), camera) for x in (1.0, 1.6, 2.2, 2.8, 3.4)]


def visit(gadgets=GADGETS, start=None):
    return drive(frames_of(gadgets), start, TrueObserver(room_with(gadgets)[1], INDOOR).observe)


first_visit = cache(visit)


def photos_of(kind, label):
    truth = room_with()[1]
    number = truth.labels.index(kind)
    example = Example(label, truth.descriptors[number], truth.embeddings[number])
    return [replace(example, photo=f"{kind} {i}") for i in range(2)]


def at(place, built):
    (thing,) = (each for each in built.objects if np.allclose(each.center[:2], place, atol=0.15))
    return thing
