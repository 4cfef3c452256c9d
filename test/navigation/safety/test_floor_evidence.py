import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent3d_ros import load_settings
from agent3d_ros.navigation.safety.floor_evidence import FloorEvidence, blind_radius_m, spots_around
from support.robots import frame_at


def test_evidence_begins_past_the_blind_zone_and_ends_at_a_thing():
    evidence, frame = FloorEvidence(load_settings()), frame_at(2.5, 3.5, -math.pi / 2)
    evidence.add_seen(frame, 0.0)
    assert blind_radius_m(frame, np.array([2.5, 3.5]), 0.0) == pytest.approx(0.97, abs=0.03)
    spots = np.array([(2.5, y) for y in (3.0, 2.45, 2.0, 0.2)])
    assert evidence.holds(spots).tolist() == [False, True, True, False]
    assert evidence.bears(spots).tolist() == [False, False, True, False]


@given(st.lists(st.tuples(st.floats(-30, 30), st.floats(-30, 30)), min_size=1, max_size=4))
def test_evidence_stays_in_its_place_as_its_grid_grows(centers):
    evidence = FloorEvidence(load_settings())
    for center in np.array(centers):
        evidence.add(spots_around(center, 0.4))
    assert evidence.bears(np.array(centers)).all()
    assert not evidence.holds(np.array([(31.0, -31.0)])).any()
