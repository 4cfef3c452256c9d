"""Which thing is the one that is sought, by made-up descriptors."""

from types import SimpleNamespace

import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.voxel_map import VOXEL, vectors
from agent3d_ros.navigation.recognition.particular import ParticularThing, descriptor_at
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.chances import LIKELY, SURE
from agent3d_ros.scene.identity import look_odds
from agent3d_ros.scene.objects import MapObject
from support.robots import blob_at, flat_view

OWN, OTHER, NEW = np.eye(3)
BLUE, RED = np.array([[(40, 40, 200)], [(200, 40, 40)]])


def sought_beside(look):
    """It is at x = 0, and another thing with this look at x = 2."""
    things = [MapObject(i, "box", (2.0 * i, 0, 0.5), (0.2, 0.2, 0.2), 0.9, ()) for i in range(2)]
    rows = np.zeros(1, VOXEL)
    vectors(rows)["color"] = BLUE
    descriptors = {0: OWN} if look is None else {0: OWN, 1: look}
    known = SimpleNamespace(objects=things, descriptors=descriptors, voxels_of=lambda thing: rows)
    return ParticularThing(known, things[0])


def test_its_look_outweighs_its_place():
    sought = sought_beside(OTHER)
    assert sought.chance(OWN, blob_at(0, 0)) >= SURE
    assert sought.chance(OWN, blob_at(2, 0)) >= SURE
    assert sought.chance(OTHER, blob_at(0, 0)) < LIKELY
    assert sought.chance(NEW, blob_at(0, 0)) < LIKELY


def test_its_place_with_no_look_or_a_faint_likeness_makes_it_only_probable():
    blends = [OWN + share * NEW for share in np.linspace(0, 3, 31)]
    faint = next(each for each in blends if look_odds(each, OWN) < 1)
    assert LIKELY < sought_beside(OTHER).chance(faint, blob_at(0, 0)) < SURE
    assert LIKELY < sought_beside(OTHER).chance(np.zeros(0), blob_at(0, 0)) < SURE


@pytest.mark.parametrize("look", [OWN, None])
def test_its_twin_in_the_twins_own_place_is_not_it(look):
    assert sought_beside(look).chance(OWN, blob_at(2, 0)) < LIKELY
    assert sought_beside(look).chance(OWN, blob_at(0, 0)) >= SURE


def test_a_thing_with_its_look_is_not_it_if_the_size_or_the_colour_is_another():
    sought = sought_beside(OTHER)
    assert sought.chance(OWN, blob_at(1, 1), BLUE) >= SURE
    assert sought.chance(OWN, 6 * blob_at(1, 1), BLUE) < LIKELY
    assert sought.chance(OWN, blob_at(1, 1), RED) < LIKELY


def test_a_things_look_is_that_of_its_own_regions_and_never_that_of_the_wall_behind_it():
    view = flat_view(poses.look([0, 0, 1.0], 0))
    regions = np.zeros(view.depth_mm.shape, np.int16)
    regions[10:20, 10:20] = 1
    observation = Observation.of(view, regions, np.eye(2), np.eye(2), descriptors=np.array([OTHER, OWN]))
    points = view.point_picture()
    assert np.sign(descriptor_at(points[9:21, 9:21].reshape(-1, 3), observation)).tolist() == OWN.tolist()
    assert descriptor_at(points[30:40, 30:40].reshape(-1, 3), observation) is None
