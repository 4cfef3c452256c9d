from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros.evaluation.teaching.from_corrections import corrected_by, halves_of
from agent3d_ros.evaluation.teaching.staging import staged_flat
from agent3d_ros.evaluation.truth.boxes import TrueBox
from agent3d_ros.sources.demo.small_things import vase
from support.gadgets import FIRST, STRANGER, at, first_visit

pytestmark = pytest.mark.slow


def test_only_what_fills_a_true_box_is_corrected():
    box = TrueBox("valve", np.array([[*FIRST, 0], [*FIRST, 0.25]]) + np.outer([-0.1, 0.1], [1, 1, 0]))
    huge = replace(box, label="pallet", bounds=np.array([[2.5, 2, 0], [4.5, 4, 1]]))
    built = corrected_by([box, huge], np.eye(4), first_visit())
    assert (at(FIRST, built).label, at(STRANGER, built).is_confirmed) == ("valve", False)


def test_the_halves_share_no_time():
    first, second = ([each.view.stamp_s for each in half] for half in halves_of(first_visit()))
    assert max(first) < min(second)


def test_staged_things_stand_on_each_support_and_the_cameras_in_the_flat():
    flat = staged_flat(0, dict.fromkeys("abc", vase(np.random.default_rng(0)).mesh))
    assert [thing.bounds[0, 2] > 0.5 for thing in flat.things] == [True, True, False]
    low, high = flat.scan.mesh.bounds
    assert all(((low < camera[:3, 3]) & (camera[:3, 3] < high)).all() for camera in flat.cameras(2))
