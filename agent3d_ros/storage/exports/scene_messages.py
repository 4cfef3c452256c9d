"""Rooms, doorways, relations and changes as ROS messages, for the mapper node and for exported bags alike."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.occupancy import FREE, OCCUPIED, Occupancy
from agent3d_ros.core.geometry.pictures import palette
from agent3d_ros.scene.graph import GraphEdge
from agent3d_ros.scene.rooms.layout import Layout, NamedPlace, Spot, Zone
from agent3d_ros.scene.rooms.places import keep_out_mask
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.exports.messages import Fields, marker, marker_array, occupancy_grid, pose, time, xyz

# As in msg/, which an install without ROS does not have.
DEFINITIONS = {
    "Room": "int32 id\nstring label\nstring name\nint32 storey\ngeometry_msgs/Polygon outline\n"
    "geometry_msgs/Point center\nfloat32 area_m2\nfloat32 enclosed\nint32[] neighbours",
    "Doorway": "int32[] rooms\ngeometry_msgs/Point[] ends\nfloat32 width_m",
    "SceneObject": "int32 id\nstring label\nstring name\nint32 room\ngeometry_msgs/Point center",
    "Relation": "int32 subject\nstring relation\nint32 object",
    "Scene": "std_msgs/Header header\nRoom[] rooms\nDoorway[] doorways\nSceneObject[] objects\nRelation[] relations",
    "Change": "string kind\nint32 object\nstring label\nuint32 visit\nbuiltin_interfaces/Time time\n"
    "geometry_msgs/Point before\ngeometry_msgs/Point after",
    "Changes": "std_msgs/Header header\nChange[] changes",
}
_DOOR_COLOR = (0.2, 0.9, 0.3)
_RELATION_COLOR = (1.0, 0.8, 0.2)
_ZONE_COLORS = {False: (0.3, 0.5, 1.0), True: (1.0, 0.15, 0.15)}  # by whether it is a keep-out
_PLACE_COLOR = (0.8, 0.4, 1.0)
LIFT_M = 0.05  # over the floor's points, which would hide a line


def scene(head: Fields, built: SemanticMap, relations: Sequence[GraphEdge]) -> Fields:
    rooms = [
        {
            **{name: getattr(room, name) for name in ("id", "label", "storey", "area_m2", "enclosed")},
            "name": room.name or "",
            "outline": {"points": _at(room.outline, room.floor_z)},
            "center": xyz((*room.center, room.floor_z)),
            "neighbours": room.neighbours,
        }
        for room in built.rooms
    ]
    doorways = [
        {"rooms": each.rooms, "ends": _at(each.ends, _floor_z(built, each.rooms[0])), "width_m": each.width_m}
        for each in built.doorways
    ]
    objects = [
        {
            "id": thing.id,
            "label": thing.label,
            "name": thing.name or "",
            "room": -1 if thing.room is None else thing.room,
            "center": xyz(thing.center),
        }
        for thing in built.objects
    ]
    links = [relation._asdict() for relation in relations]
    return {"header": head, "rooms": rooms, "doorways": doorways, "objects": objects, "relations": links}


def changes(head: Fields, built: SemanticMap) -> Fields:
    nowhere = (np.nan,) * 3
    entries = [
        {
            **{name: getattr(change, name) for name in ("kind", "object", "label", "visit")},
            "time": time(change.time),
            "before": xyz(change.before or nowhere),
            "after": xyz(change.after or nowhere),
        }
        for change in built.changes
    ]
    return {"header": head, "changes": entries}


def places(head: Fields, layout: Layout) -> Fields:
    named = [{"name": each.name, "storey": each.storey, "pose": _pose_of(each)} for each in layout.places]
    zones = [
        {name: getattr(zone, name) for name in ("id", "name", "storey", "keep_out")}
        | {"outline": _at(zone.outline, zone.floor_z)}
        for zone in layout.zones
    ]
    return {"header": head, "places": named, "zones": zones}


def keep_out_grid(head: Fields, zones: Sequence[Zone], grid: Occupancy) -> Fields:
    """For Nav2's keep-out filter."""
    cells = np.where(keep_out_mask(zones, grid), OCCUPIED, FREE).astype(np.int8)
    return occupancy_grid(head, replace(grid, cells=cells))


def scene_markers(head: Fields, built: SemanticMap, relations: Sequence[GraphEdge]) -> Fields:
    """Each room's and zone's outline and title, each named place, each doorway, and the relations."""
    shown = []

    def show(space: str, number: int, kind: str, size_m: float, rgb: Sequence[float], **more: object) -> None:
        shown.append(marker(head, space, number, kind, [size_m] * 3, [*rgb, 1]) | more)

    colors = palette(built.layout.next_id) / 255
    for room in built.rooms:
        ring = _at((*room.outline, room.outline[0]), room.floor_z + LIFT_M)
        above = pose(poses.from_euler([*room.center, room.floor_z + 2.2]))
        show("rooms", room.id, "line strip", 0.05, colors[room.id], points=ring)
        show("room names", room.id, "text", 0.35, colors[room.id], text=room.title, pose=above)
    for zone in built.zones:
        ring = _at((*zone.outline, zone.outline[0]), zone.floor_z + 3 * LIFT_M)
        above = pose(poses.from_euler([*zone.center, zone.floor_z + 1.0]))
        show("zones", zone.id, "line strip", 0.05, _ZONE_COLORS[zone.keep_out], points=ring)
        show("zone names", zone.id, "text", 0.25, _ZONE_COLORS[zone.keep_out], text=zone.name, pose=above)
    for number, place in enumerate(built.places):
        arrow = _at(place.arrow(0.3), place.floor_z + 3 * LIFT_M)
        above = pose(poses.from_euler([*place.center, place.floor_z + 0.6]))
        show("places", number, "line strip", 0.03, _PLACE_COLOR, points=[*arrow, arrow[0]])
        show("place names", number, "text", 0.25, _PLACE_COLOR, text=place.name, pose=above)
    for number, doorway in enumerate(built.doorways):
        ends = _at(doorway.ends, _floor_z(built, doorway.rooms[0]) + 2 * LIFT_M)
        show("doorways", number, "line list", 0.1, _DOOR_COLOR, points=ends)
    centers = {thing.id: xyz(thing.center) for thing in built.objects}
    for kind in sorted({relation.relation for relation in relations}):
        ends = [centers[end] for each in relations if each.relation == kind for end in (each.subject, each.object)]
        show(kind, 0, "line list", 0.015, _RELATION_COLOR, points=ends)
    return marker_array(head, shown)


def _pose_of(place: NamedPlace) -> Fields:
    return pose(poses.from_euler([*place.center, place.floor_z], yaw=place.yaw))


def _floor_z(built: SemanticMap, number: int) -> float:
    return next(room.floor_z for room in built.rooms if room.id == number)


def _at(spots: Sequence[Spot], z: float) -> list[Fields]:
    return [xyz((*spot, z)) for spot in spots]
