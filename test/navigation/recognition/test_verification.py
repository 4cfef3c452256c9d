"""Qualifiers, surfaces and the choice of views to name, on made-up rooms and views."""

from types import SimpleNamespace

import numpy as np
import pytest

from agent3d_ros.core.geometry import poses
from agent3d_ros.navigation.recognition.candidate import TargetCandidate
from agent3d_ros.navigation.recognition.qualifiers import Qualifiers
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.recognition.surfaces import Surfaces
from agent3d_ros.navigation.recognition.target import target_of
from agent3d_ros.scene.rooms.layout import UNKNOWN_KIND
from support.robots import LABELS, ScriptedSight, blob_at, flat_view, navigator_at, place_of, scene_with


def qualifiers_of(words, east):
    sight = ScriptedSight(scene_with("kitchen", east))
    return Qualifiers(target_of(place_of(words), LABELS), sight, navigator_at(1, 2))


@pytest.mark.parametrize(
    ("east", "x", "ruled_out", "holds", "doubt"),
    [
        ("bedroom", 4, False, True, None),
        ("bedroom", 1, True, False, "One was seen at (1.0, 2.0) in the kitchen, but it is not the one that is meant."),
        (UNKNOWN_KIND, 4, False, False, "One was seen at (4.0, 2.0), but the map cannot tell whether it is meant."),
    ],
)
def test_a_thing_must_be_in_the_room_that_is_named(east, x, ruled_out, holds, doubt):
    qualifiers = qualifiers_of("the chair in the bedroom", east)
    candidate = TargetCandidate(blob_at(x, 2))
    assert qualifiers.rule_out(candidate) == ruled_out
    assert qualifiers.hold_for(candidate, [], searched_all=False) == holds
    assert holds or qualifiers.doubt == doubt


def test_the_named_room_is_promising_and_so_is_a_likely_one():
    spots = np.array([(1.0, 2), (4, 2), (9, 9)])
    assert qualifiers_of("the printer in the bedroom", "bedroom").promise(spots).tolist() == [0, 3, 0]
    assert qualifiers_of("the bed", "bedroom").promise(spots).tolist() == [0, 1.5, 0]


@pytest.mark.parametrize(("above_m", "is_close"), [(1.0, True), (3.0, False)])
def test_a_surface_waits_until_it_has_had_a_close_look_or_is_given_up(above_m, is_close):
    table = np.array([(x, y, 0.75) for x in (0.1, 0.26) for y in (0.1, 0.26)])
    floor = table * (1, 1, 0)
    geometry = SimpleNamespace(blocks={0: SimpleNamespace(level_tiles=np.vstack([table, floor]))})
    surfaces = Surfaces((0.4, 1.2))
    (spot,) = surfaces.waiting(geometry, 0.0)
    assert spot[2] == 0.75
    view = flat_view(poses.look([0, 0, 0.75 + above_m], 0, np.pi / 2), above_m)
    assert [surfaces.newly_shown(view, geometry, 0.0) for _ in range(2)] == [is_close, False]
    assert len(surfaces.waiting(geometry, 0.0)) == (0 if is_close else 1)
    surfaces.give_up(spot, geometry, 0.0)
    assert not len(surfaces.waiting(geometry, 0.0))


def test_only_views_that_show_something_new_of_a_place_are_named_and_each_only_once():
    named = []
    mapper = SimpleNamespace(revision=0, observe=named.append)
    sight = Sight(mapper, None, None, lambda: None, scene_with(None, None).map)
    east, twin, west = (flat_view(poses.look([0, 0, 1.0], yaw), 3.0) for yaw in (0, 0, np.pi))
    for _ in range(2):
        sight.study_around([west, east, twin], np.array([3.0, 0]), 3.0, floor_z=0.0, at_most=3)
        sight.observe(east)
    assert named == [east]
