"""From a ban to forbidden cells, and their enforcement, with a scripted robot and scripted rooms."""

import numpy as np
import pytest

from agent3d_ros.navigation.robot import Trespass, Uncontrolled
from agent3d_ros.navigation.safety import ban_enforcement
from agent3d_ros.navigation.safety.banned_rooms import BannedRooms
from agent3d_ros.navigation.safety.banned_things import BannedThings
from agent3d_ros.navigation.safety.keep_out import KeepOut
from agent3d_ros.scene.rooms.layout import UNKNOWN_KIND
from support.robots import CELLS, OPEN, ScriptedSight, blob_at, navigator_at, place_of, scene_with, wall

EAST = CELLS[..., 0] > 3
NO_ROOMS = scene_with(None, None)
UNNAMED = scene_with("kitchen", UNKNOWN_KIND, enclosed=0.3)


def at(cells, *spots):
    return cells[OPEN.index(np.array(spots))].tolist()


def eastwards(from_x):
    return np.array([(from_x, 2.0), (4.0, 2.0)])


def watching_for_bedrooms(navigator, now, *later):
    rooms = BannedRooms(navigator, ScriptedSight(NO_ROOMS, now, later), can_name=True)
    assert rooms.ban(place_of("the bedroom").phrase, navigator.position) == (False, False, True)
    return rooms


def test_a_way_into_a_ban_is_a_trespass():
    ban_enforcement.check_way(np.array([(1.0, 2), (2.9, 2)]), OPEN, EAST)
    with pytest.raises(Trespass, match=r"at \(3\.0\d, 2\.00\)"):
        ban_enforcement.check_way(eastwards(1), OPEN, EAST)


def test_the_gate_allows_two_cells_of_slack_and_the_way_out():
    way_out = np.abs(CELLS[..., 1] - 1) < 0.05
    cells = ban_enforcement.cells_for_gate(EAST, way_out)
    assert at(cells, (3.07, 3), (3.12, 3), (4, 1.1), (4, 1.3)) == [False, True, False, True]


def test_a_base_that_was_stopped_close_to_a_ban_gets_no_other_try():
    ban_enforcement.check_control(Trespass("No."), np.array([2.7, 2]), OPEN, EAST)
    with pytest.raises(Uncontrolled, match=r"No\. It was stopped"):
        ban_enforcement.check_control(Trespass("No."), np.array([2.8, 2]), OPEN, EAST)


@pytest.mark.parametrize(("x", "words"), [(1, "No path enters it."), (4, "The base is there now.")])
def test_a_mapped_room_is_forbidden_at_once_with_a_margin(x, words):
    navigator = navigator_at(x, 2)
    keep_out = KeepOut(navigator, ScriptedSight(scene_with("kitchen", "bedroom")), rule=None)
    assert navigator.guard is None
    assert keep_out.ban(place_of("the bedroom")).startswith(words)
    assert at(navigator.forbidden, (2.7, 2), (2.8, 2), (5, 2)) == [False, True, True]
    assert navigator.goals()[:, 0].max() < 2.75


@pytest.mark.parametrize(("kind", "is_forbidden"), [("bedroom", True), ("study", False)])
def test_a_new_room_is_named_before_it_is_entered(kind, is_forbidden):
    rooms = watching_for_bedrooms(navigator_at(1, 2), UNNAMED, scene_with("kitchen", kind))
    path = eastwards(1)
    assert rooms.vetted(path) is None
    assert at(rooms.forbidden(OPEN), (1, 2), (4, 2)) == [False, is_forbidden]
    assert is_forbidden or rooms.vetted(path) is path


def test_a_room_that_cannot_be_named_is_looked_into_from_its_threshold_and_stays_shut():
    navigator = navigator_at(1, 2)
    rooms = watching_for_bedrooms(navigator, UNNAMED)
    assert rooms.vetted(eastwards(1))[-1] == pytest.approx((2.55, 2), abs=0.06)
    assert len(navigator.views) == 1
    assert rooms.vetted(eastwards(2.55)) is None
    assert len(navigator.views) == 4
    assert at(rooms.forbidden(OPEN), (4, 2)) == [True]


@pytest.mark.parametrize(
    ("z", "forbidden"), [(0.5, [True, True, False, False]), (0.0, [True, False, False, False]), (3.3, [False] * 4)]
)
def test_a_thing_bans_what_is_near_it_a_rug_less_and_one_upstairs_nothing(z, forbidden):
    things = BannedThings(navigator_at(1, 2, walls=wall(3.6, 0, 5)), ScriptedSight(NO_ROOMS), rule=None)
    things._points.append(blob_at(3, 2, z))
    behind_the_wall = (3.9, 2)
    assert at(things.forbidden(OPEN), (2.7, 2), (1.9, 2), (1.6, 2), behind_the_wall) == forbidden
