from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.view import View
from agent3d_ros.perception.segmenters.supports import Supports
from agent3d_ros.viewpoints.close_views import choose_close
from support.mappers import is_red
from support.table_top import table_frames


@cache
def table_frame(mugs):
    return table_frames(*mugs, count=1)[0]


@pytest.mark.slow
@pytest.mark.parametrize("tilt", [0, 0.025])
@pytest.mark.parametrize("mugs", [(), ((0, 0),), ((-0.4, 0.2), (0.3, -0.2))])
def test_depth_alone_finds_what_stands_on_a_table(mugs, tilt):
    frame = table_frame(mugs)
    view = View.of(replace(frame, map_from_camera=frame.map_from_camera @ poses.from_euler([0, 0, 0], roll=tilt)))
    red = is_red(view.frame().color)
    assert [red[blob].mean() > 0.9 for blob in Supports(view).blobs(50)] == [True] * len(mugs)


def test_close_views_go_to_the_spots_that_lack_one():
    details = np.array([[1, 1, 0], [1, 0.9, 0], [0, 0, 1], [0, 0, 0.1]])
    assert choose_close(details, np.zeros(3), 2) == [0, 2]
    assert choose_close(details, np.array([5, 5, 0]), 3) == [2]
