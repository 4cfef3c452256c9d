from dataclasses import replace

import numpy as np
import pytest

from agent3d_ros.scene.rooms.floor_plan import draw_plan
from agent3d_ros.scene.rooms.layout import Layout
from agent3d_ros.scene.rooms.layout_finder import find_layout
from agent3d_ros.scene.rooms.room_kinds import kind_of_room, with_kinds
from agent3d_ros.scene.rooms.segmentation import find_rooms
from support.flats import FURNITURE, GRAY, LAYOUT, made_up_map


def plan_of(built):
    return draw_plan(built.geometry, built.occupancy, np.inf)


def test_a_floor_plan_has_the_walls_and_leaves_the_doorway_open():
    plan = plan_of(made_up_map(()))
    near_wall, in_doorway = (np.array([(x, y) for x in (4.0, 4.05, 4.1)]) for y in (0.7, 2.0))
    assert plan.wall[plan.grid.index(near_wall)].any()
    assert plan.inside[plan.grid.index(in_doorway)].all()


def test_the_watershed_cuts_at_the_door():
    plan = plan_of(made_up_map(()))
    found = find_rooms(plan)
    (doorway,) = found.doorways
    assert sorted(found.cells[plan.grid.index(np.array([(2.0, 2.0), (5.5, 2.0)]))]) == [1, 2]
    assert doorway.width_m == pytest.approx(0.9, abs=0.1)


def test_rooms_keep_their_ids_and_names():
    kitchen, study = LAYOUT.rooms
    earlier = Layout((replace(kitchen, id=7), replace(study, id=4, name="den")), next_id=8)
    found = find_layout(replace(made_up_map(()), layout=earlier))
    assert [(room.id, room.name, round(room.area_m2)) for room in found.rooms] == [(4, "den", 12), (7, None, 16)]


def test_a_rooms_kind_comes_from_its_things():
    stove = ("stove", (0.8, 1.4), (0.08, 0.68), (0, 0.88), GRAY)
    assert with_kinds(LAYOUT, made_up_map((*FURNITURE, stove)), None).rooms[0].label == "kitchen"
    assert [room.label for room in with_kinds(LAYOUT, made_up_map(()), None).rooms] == ["room", "room"]
    assert kind_of_room("lounges").name == "living room"


def test_a_place_just_outside_a_room_belongs_to_it_on_its_storey_only():
    places = np.array([(1, 1), (5, 1), (7.6, 1), (9, 1), (1, 1)], float)
    assert LAYOUT.rooms_at(places, [0, 0, 0, 0, 1]) == [0, 1, 1, None, None]
