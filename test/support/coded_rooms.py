"""The two rooms, with codes on their things and a camera that is fine enough to read them."""

from functools import cache

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from support import two_rooms
from support.printed_codes import sticker

CAMERA = Intrinsics.from_fov(400, 300, 60)
SIDE_M = 0.2
# Places for a washing machine: two in the lounge and one in the bedroom. Each is looked at from the south.
LEFT, RIGHT, FAR = (1.0, 3.5), (3.0, 3.5), (6.0, 3.5)


def machine(place, *codes):
    """The thing, and its stickers. They are on its front, side by side."""
    x, y = place
    spots = [(x - 0.12 + 0.24 * i, y - 0.302, 0.55) for i in range(len(codes))]
    return ("washing machine", x, y), tuple((code, spot) for code, spot in zip(codes, spots, strict=True) if code)


def renderer_of(things):
    stickers = [sticker(code, spot, SIDE_M) for _, own in things for code, spot in own]
    return Renderer(merge([two_rooms.mesh_of([thing for thing, _ in things if thing]), *stickers], needs_light=False))


@cache
def frames_of(things, places=(LEFT, RIGHT), far_m=1.4):
    renderer = renderer_of(things)
    stops = [(x + aside_m, y - far_m, 1.1) for x, y in places for aside_m in (-0.35, 0, 0.35)]
    return [renderer.render(poses.look(stop, np.pi / 2, 0.45), CAMERA) for stop in stops]


@cache
def first_visit(things, places=(LEFT, RIGHT)):
    return two_rooms.drive(frames_of(things, places))


def visit(start, things, places=(LEFT, RIGHT)):
    return two_rooms.drive(frames_of(things, places), start)


def at(place, built):
    (thing,) = (each for each in built.objects if np.hypot(*np.subtract(each.center[:2], place)) < 0.4)
    return thing
