"""Real codes in rendered and in real pictures."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from agent3d_ros import Code
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Frame, Intrinsics
from agent3d_ros.core.geometry.view import View
from agent3d_ros.mapping.codes.reading import read_codes
from agent3d_ros.sources.demo import shapes
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.renderer import Renderer
from support.printed_codes import photo_of, sticker

CAMERA = Intrinsics.from_fov(640, 480, 70)
ADDRESS = Code("qr", "https://example.org/a/12")


def frame_of(stickers, distance_m, yaw=0.0):
    wall = shapes.box((-3, 3), (0.002, 0.1), (-3, 3), (0.5, 0.5, 0.5))
    eye = distance_m * np.array([np.sin(yaw), -np.cos(yaw), 0])
    return photo_of(Renderer(merge([wall, *stickers], needs_light=False)), poses.look(eye, np.pi / 2 + yaw, 0), CAMERA)


def placed(frame):
    readings = read_codes(View.of(frame))
    return {each.code: poses.apply(frame.map_from_camera, each.corners).mean(axis=0) for each in readings}


@pytest.mark.slow
@pytest.mark.parametrize("yaw", [0, 0.4])
@pytest.mark.parametrize("barcode", [Code("barcode", "4006381333931"), Code("barcode", "INV-07")])
def test_each_kind_is_read_and_placed(yaw, barcode):
    spots = {
        ADDRESS: (-0.2, 0, 0.15),
        Code("qr", "Größe 日本"): (0.2, 0, 0.15),
        Code("apriltag", "17"): (-0.25, 0, -0.15),
        Code("datamatrix", "SN 4711"): (0, 0, 0.15),
        barcode: (0.1, 0, -0.15),
    }
    stickers = [sticker(code, spot, 0.36 if code == barcode else 0.2) for code, spot in spots.items()]
    found = placed(frame_of(stickers, 0.7, yaw))
    assert found.keys() == spots.keys()
    assert all(np.linalg.norm(found[code] - spot) < 0.02 for code, spot in spots.items())


@pytest.mark.slow
def test_black_print_needs_no_depth_but_a_code_with_none_has_no_place():
    frame = frame_of([sticker(ADDRESS, (0, 0, 0), 0.2)], 0.7)
    holed = replace(frame, depth_m=frame.depth_m * (frame.color[..., 0] > 100))
    assert np.linalg.norm(placed(holed)[ADDRESS]) < 0.01
    assert not placed(replace(frame, depth_m=0 * frame.depth_m))
    assert not read_codes(View.of(frame).without_photo())


@pytest.mark.slow
def test_stripes_are_no_barcode():
    rng = np.random.default_rng(0)
    for _ in range(30):
        bars = np.repeat(np.arange(60) % 2 * 200 + 20, rng.integers(1, 5, 60)).astype(np.uint8)
        grey = np.full((480, 640), 220, np.uint8)
        grey[180:300, 170:470] = cv2.resize(bars[None], (300, 120), interpolation=cv2.INTER_AREA)
        assert not placed(Frame(np.dstack([grey] * 3), np.ones(grey.shape, np.float32), CAMERA, np.eye(4)))
