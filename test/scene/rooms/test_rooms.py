import math
import shutil
from dataclasses import replace

import cv2
import networkx
import numpy as np
import pytest

from agent3d_ros import load_map, load_settings, route
from agent3d_ros.app.map import mapped
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.accuracy.rooms import drawn, precision_and_recall
from agent3d_ros.evaluation.truth.floor_plans import TruePlan
from agent3d_ros.scene.graph import node_link
from agent3d_ros.sources.scans.mesh import merge
from agent3d_ros.sources.scans.scan import Scan
from support.stored import FORMAT_1, FORMAT_2
from support.two_rooms import (
    BEDROOM_STOP,
    BOX,
    DOOR_Y,
    FURNISHED,
    LOUNGE_STOP,
    drive,
    first_day,
    frames_of,
    mesh_of,
    next_day,
    the,
)


def geometry_of(mesh, **options):
    return mapped(lambda: Scan(mesh, np.eye(4)), "test", load_settings(labeller="none", **options))


@pytest.mark.slow
def test_two_rooms_with_their_areas_kinds_and_doorway():
    built = first_day()
    lounge, bedroom = (built.layout.room(the(label, built).room) for label in ("sofa", "bed"))
    assert len(built.rooms) == 2
    assert (lounge.area_m2, bedroom.area_m2) == pytest.approx((16, 12), abs=0.8)
    assert (lounge.label, bedroom.label) == ("living room", "bedroom")
    assert (lounge.neighbours, bedroom.neighbours) == ((bedroom.id,), (lounge.id,))
    (doorway,) = built.doorways
    assert doorway.width_m == pytest.approx(0.9, abs=0.1)
    assert math.dist(doorway.center, (4.05, np.mean(DOOR_Y))) < 0.15


@pytest.mark.slow
def test_a_half_seen_room_says_so_and_keeps_its_id_as_it_grows():
    half = drive(frames_of(stops=(LOUNGE_STOP,))[4:9])
    (part,) = half.rooms
    assert part.enclosed < 0.8
    whole = next_day(start=half, stops=(LOUNGE_STOP, BEDROOM_STOP))
    assert the("sofa", whole).room == part.id
    assert whole.layout.room(part.id).enclosed > 0.9
    assert len(whole.rooms) == 2


@pytest.mark.slow
def test_a_slanted_building_with_a_corridor_and_an_open_plan():
    floor, rooms = np.zeros((2, 300, 300), np.uint8)
    spaces = [((40, 130), (260, 160)), ((40, 164), (260, 230))] + [((x, 60), (x + 70, 126)) for x in (40, 115, 190)]
    for number, (low, high) in enumerate(spaces, 1):
        cv2.rectangle(floor, low, high, 1, -1)
        cv2.rectangle(rooms, low, high, number, -1)
    for x, y in ((60, 128), (135, 128), (210, 128), (100, 162)):
        cv2.rectangle(floor, (x, y - 3), (x + 17, y + 3), 1, -1)
    cv2.rectangle(floor, (146, 194), (153, 201), 0, -1)  # a pillar
    turn = cv2.getRotationMatrix2D((150, 150), 27, 1)
    floor, rooms = (cv2.warpAffine(each, turn, (300, 300), flags=cv2.INTER_NEAREST) for each in (floor, rooms))
    built = geometry_of(TruePlan("test", floor > 0, floor < 0, rooms).raised())
    assert sorted(len(room.neighbours) for room in built.rooms) == [1, 1, 1, 1, 4]
    assert min(precision_and_recall(drawn(built.rooms, rooms.shape), rooms)) > 0.9
    assert sorted(room.label for room in built.rooms) == ["corridor", *["room"] * 4]


@pytest.mark.slow
def test_each_storey_has_its_own_rooms():
    built = geometry_of(
        merge([mesh_of(()), mesh_of(()).moved(poses.from_euler([0, 0, 2.7]))], needs_light=True), views=24
    )
    assert sorted(room.storey for room in built.rooms) == [0, 0, 1, 1]
    assert sorted(doorway.storey for doorway in built.doorways) == [0, 1]


@pytest.mark.parametrize("folder", [FORMAT_1, FORMAT_2])
def test_a_map_from_before_rooms_opens_with_them(folder, tmp_path):
    built = load_map(shutil.copytree(folder, tmp_path / "map", ignore=shutil.ignore_patterns("journal")))
    assert [thing.room for thing in built.objects] == [built.rooms[0].id] * len(built.objects)
    assert built.changes == []


def test_scores_punish_split_and_joined_rooms():
    true = np.repeat([[1] * 40 + [2] * 40], 40, axis=0)
    assert precision_and_recall(true, true) == (1, 1)
    assert precision_and_recall(np.ones_like(true), true) == (0.5, 1)
    assert precision_and_recall(true, np.ones_like(true)) == (1, 0.5)
    assert precision_and_recall(0 * true, true) == (0, 0)


@pytest.mark.slow
def test_a_route_passes_the_doorway_only_if_the_base_fits():
    built = first_day()
    sofa, bed = the("sofa", built), the("bed", built)
    way = route(built, sofa, bed, 0.5)
    assert way.rooms == (sofa.room, bed.room)
    assert 3 < way.length_m < 5.5
    xs, ys = np.transpose(way.path)
    assert DOOR_Y[0] + 0.2 < np.interp(4.05, xs, ys) < DOOR_Y[1] - 0.2
    too_wide = route(built, sofa, bed, 1.0)
    assert (too_wide.path, too_wide.length_m) == ((), None)
    assert "1 m wide" in too_wide.note
    assert route(built, sofa, sofa, 0.5).length_m == 0
    assert route(built, built.layout.room(bed.room), sofa, 0.5).rooms == (bed.room, sofa.room)
    assert "storeys" in route(built, sofa, replace(bed, storey=1), 0.5).note


@pytest.mark.slow
def test_networkx_reads_the_graph():
    built = drive(frames_of((*FURNISHED, BOX, ("refrigerator", 2.1, 3.55))))
    graph = networkx.node_link_graph(node_link(built))

    def node(label):
        return f"object/{the(label, built).id}"

    def relations(a, b):
        return [edge["relation"] for edge in graph.get_edge_data(a, b, default={}).values()]

    assert relations(node("box"), node("dresser")) == ["on"]
    assert relations(node("dresser"), node("refrigerator")) == ["next to"]
    assert relations(node("sofa"), node("dresser")) == []
    assert relations(node("bed"), f"room/{the('bed', built).room}") == ["in"]
    assert relations("room/0", "room/1") == ["doorway"]
    assert networkx.has_path(graph, node("box"), "storey/0")
