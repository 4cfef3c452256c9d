"""The detector's glance, with a model that sees the same in every tile."""

from types import SimpleNamespace

import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.navigation.recognition.target import target_of
from agent3d_ros.navigation.recognition.target_detector import TargetDetector
from support.robots import LABELS, flat_view, place_of
from support.truth import embed


def test_a_glance_leaves_a_value_map_and_a_place_to_look_at_again():
    west, east = (flat_view(poses.look([0, 0, 1.0], yaw), 3.0) for yaw in (np.pi, 0))
    shown = {west: "wall", east: "sofa"}
    sight = SimpleNamespace(
        models=SimpleNamespace(phrases=embed),
        glance=lambda view: (np.zeros(view.depth_mm.shape, int), embed([shown[view]])),
        has_observed=lambda view: False,
    )
    detector = TargetDetector(target_of(place_of("the sofa"), LABELS), sight, None, [])
    detector.pass_over(np.array([(3.0, 0, 1)]))  # so it is not examined, which would need a map
    for view in shown:
        detector.notice(view, None, SimpleNamespace(z=0.0))
    assert detector.candidates == []
    assert detector.promise(np.array([(-3.0, 0), (3, 0), (0, 50)])) == pytest.approx((-0.5, 0.5, 0), abs=0.01)
    spot = detector.unexplained_glimpse([])
    assert spot == pytest.approx((3, 0, 1), abs=0.1)
    assert detector.unexplained_glimpse([spot]) is None
