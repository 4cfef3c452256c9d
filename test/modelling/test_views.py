import numpy as np
import pytest
import trimesh

from agent3d_ros.modelling.solids import Solid
from agent3d_ros.modelling.views import BACKGROUND, labelled_views


@pytest.mark.slow
def test_each_view_looks_from_where_its_label_says():
    shape = trimesh.creation.box([400, 100, 200]) + trimesh.creation.box(bounds=[[150, -50, 100], [200, 0, 200]])
    _, *masks = ((picture[30:] != BACKGROUND).any(axis=2) for picture in labelled_views(Solid(shape, ((1, 0, 0),)))[:4])
    spans = [(mask.any(axis=0).sum(), mask.any(axis=1).sum()) for mask in masks]
    assert np.allclose(np.array(spans) * 400 / spans[0][0], [(400, 300), (100, 300), (400, 100)], atol=5)
    front, side = (np.flatnonzero(mask[mask.any(axis=1).argmax()]) for mask in masks[:2])
    assert front.min() > masks[0].shape[1] / 2
    assert side.max() <= masks[0].shape[1] / 2


@pytest.mark.slow
def test_the_critic_sees_the_back_and_the_underside():
    shape = trimesh.creation.box([100, 100, 100])
    hidden = np.uint8((shape.face_normals[:, 1] > 0.9) + 2 * (shape.face_normals[:, 2] < -0.9))
    views = labelled_views(Solid(shape, ((1, 0, 0), (0, 1, 0), (0, 0, 1)), hidden))
    shows = [[bool((view[..., i] > view[..., 0].astype(int) + 60).any()) for view in views] for i in (1, 2)]
    assert shows == [[False] * 4 + [True, False], [False] * 5 + [True]]
