import numpy as np

from agent3d_ros.perception.people import with_people_blurred
from support.wall_view import wall_view


def test_detail_goes_from_a_persons_box_and_stays_elsewhere():
    stripes = np.zeros((60, 80, 3), np.uint8)
    stripes[:, ::2] = 255
    view = wall_view(stripes)
    color = with_people_blurred(view, [(0, 0, 0.5, 1)]).color
    assert color[:, :40].std() < 15
    assert color[:, 48:].std() > 100
    assert with_people_blurred(view, []) is view
