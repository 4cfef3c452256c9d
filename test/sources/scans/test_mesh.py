import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Intrinsics
from agent3d_ros.sources.demo.shapes import box
from agent3d_ros.sources.scans.mesh import GREY, merge
from agent3d_ros.sources.scans.renderer import Renderer

BOX = box((0, 1), (0, 2), (0, 3), GREY)


def test_a_box_has_its_area_and_its_samples_face_outwards():
    points, normals, _ = BOX.sample(0.1)
    assert BOX.bounds.tolist() == [[0, 0, 0], [1, 2, 3]]
    assert BOX.area_m2 == pytest.approx(22)
    assert np.mean(normals[:, 2] == 1) == pytest.approx(2 / 22, abs=0.002)
    assert (np.sum((points - (0.5, 1, 1.5)) * normals, axis=1) > 0).all()


def test_parts_that_share_a_texture_share_it_when_merged():
    first, second = np.zeros((2, 4, 4, 3), np.uint8)
    merged = merge([box((0, 1), (0, 1), (0, 1), GREY, texture) for texture in (first, None, second, first)])
    assert len(merged.textures) == 2
    assert merged.texture_ids[::12].tolist() == [0, -1, 1, 0]


def test_rendered_depth_is_along_the_optical_axis():
    frame = Renderer(BOX).render(poses.look([-2, 1, 1.5], 0), Intrinsics.from_fov(9, 9, 30))
    assert np.allclose(frame.depth_m, 2)
    assert np.allclose(frame.color, 255 * 0.7, atol=1)
