import numpy as np
import pytest

from agent3d_ros.navigation.tasks.skills import box_around, object_at, object_in
from agent3d_ros.navigation.tasks.task_plans import Step, as_answer
from agent3d_ros.scene.boxes import OrientedBox
from agent3d_ros.scene.objects import MapObject
from support.robots import blob_at


def thing(number, label, center, size):
    return MapObject(number, label, center, size, 0.9, (), box=OrientedBox(center, size, 0.0))


DESK = thing(1, "desk", (0, 0, 0.5), (1.6, 0.8, 1.0))
CUP = thing(2, "cup", (0.3, 0, 0.85), (0.2, 0.2, 0.2))


def test_a_cup_in_its_desks_box_is_not_the_desk():
    box = box_around(blob_at(0.3, 0, 0.85))
    assert box.center == pytest.approx(CUP.center, abs=0.01)
    assert object_in(box, [DESK, CUP]) is CUP
    assert object_in(box, [DESK]) is None


def test_a_point_belongs_to_the_smallest_thing_that_holds_it():
    points = np.array([(0.3, 0, 0.9), (-0.5, 0, 0.9), (3, 0, 0)])
    assert [object_at(point, [DESK, CUP]) for point in points] == [CUP, DESK, None]


def test_a_plan_reads_as_numbered_lines():
    answer = as_answer("tidy", [Step(1, "go to the cup", 2, (1, 2, 0.5), (7,)), Step(2, "sing", note="not seen")])
    assert answer.answer == "1. go to the cup  (object 2, from x 1.00, y 2.00, yaw 0.50)\n2. sing  (not seen)"
    assert (answer.objects, answer.views) == ((2,), (7,))
    assert as_answer("tidy", []).answer == "The task is finished."
