"""The cells of banned rooms. A room that is new to the map is named from outside, and not entered while in doubt."""

import cv2
import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import RESOLUTION_M, Occupancy
from agent3d_ros.language.query import Phrase
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.recognition.qualifiers import room_at, rooms_meant
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.scene.paths import every_cm, length_m, short_of
from agent3d_ros.scene.queries.queries import Queries
from agent3d_ros.scene.rooms.layout import UNKNOWN_KIND, Room
from agent3d_ros.scene.rooms.room_kinds import kind_of_room

OUT_M = 0.25  # that the middle of the base keeps from a banned room
THRESHOLD_M = 0.45  # the base waits this far before a room that it cannot name
WALL_M = 0.15  # half the thickest wall between the outlines of two rooms
PEEK_RAD = 0.6
VIEWS_AT_ONCE = 3
WELL_SEEN = 0.7  # of a room's outline
USUAL = 1.5  # the least weight in rooms.yaml of a thing that is usual in a kind of room


class BannedRooms:
    def __init__(self, navigator: Navigator, sight: Sight, can_name: bool) -> None:
        self._navigator = navigator
        self._sight = sight
        self._can_name = can_name
        self._stored = sight.last_scene
        self._known: list[Room] = []  # they stay banned whatever later views make of them
        self._watched: list[Phrase] = []
        self._cleared: set[int] = set()  # the ids of rooms that may be entered
        self._doubted: set[int] = set()

    def ban(self, phrase: Phrase, position: Array) -> tuple[bool, bool, bool]:
        """Whether the map has it, whether `position` is in it, and whether more of its kind are watched for."""
        rooms = rooms_meant(phrase, self._sight.last_scene)
        self._known += rooms
        is_watched = bool(self._can_name and (kind_of_room(phrase.head.text) or not rooms))
        if is_watched:
            self._watched.append(phrase)
            self._cleared.clear()
        return bool(rooms), any(room.depth_m(position) > 0 for room in rooms), is_watched

    def forbidden(self, occupancy: Occupancy) -> Array:
        scene = self._sight.last_scene
        doubted = [room for room in scene.map.rooms if room.id in self._doubted]
        inside = np.zeros(occupancy.cells.shape, np.uint8)
        for room in (*self._known, *self._banned(scene), *doubted):
            if abs(room.floor_z - occupancy.floor_z) < 1:
                corners = np.floor((np.array(room.outline) - occupancy.origin) / RESOLUTION_M).astype(np.int32)
                cv2.fillPoly(inside, [corners], (1,))
        side = 2 * round(OUT_M / RESOLUTION_M) + 1
        return cv2.dilate(inside, np.ones((side, side), np.uint8)) > 0

    def vetted(self, path: Array) -> Array | None:
        """As much of a path as may be driven now. None if it must be planned anew."""
        points = every_cm(path)[::5]
        if not self._watched or self._is_in_settled_rooms(points):
            return path
        banned_before = self._banned(self._sight.last_scene)
        scene = self._sight.scene()
        if here := room_at(points[0], scene):
            is_first = not self._cleared
            self._cleared.add(here.id)
            if is_first and not self._may_enter(here, scene) and here not in banned_before:
                self._navigator.look_around()  # the base may have started in a banned room
                self._judged(here)
                return None
        self._doubted -= {room.id for room in scene.map.rooms if self._may_enter(room, scene)}
        newly_banned = {room.id for room in self._banned(scene)} - {room.id for room in banned_before}
        for at, point in enumerate(points):
            room = room_at(point, scene)
            if room is None or room.id in self._cleared - newly_banned:
                continue
            if room.depth_m(points[-1]) <= -OUT_M and self._may_enter(room, scene) is False:
                return path  # it leads out of the banned room
            return None if room.id in newly_banned else self._up_to(room, path, points, at, scene)
        return path

    def _up_to(self, room: Room, path: Array, points: Array, at: int, scene: Queries) -> Array | None:
        """The path enters a new room at `points[at]`. Judge the room, if need be from its threshold."""
        verdict = self._may_enter(room, scene) or self._judged(room)
        if verdict is None:
            to_threshold_m = length_m(short_of(points[: at + 1], THRESHOLD_M))
            if to_threshold_m > 0.3:
                return short_of(path, length_m(path) - to_threshold_m)
            ahead = self._navigator.bearing_to(points[min(at + 6, len(points) - 1)])
            for turn in (-PEEK_RAD, PEEK_RAD, 0):
                self._navigator.look(ahead + turn)
            verdict = self._judged(room)
        if verdict:
            self._cleared.add(room.id)
        else:
            self._doubted.add(room.id)
        return None

    def _judged(self, room: Room) -> bool | None:
        """Whether it may be entered, once more of its views are named."""
        self._sight.study_room(self._navigator.views, room, VIEWS_AT_ONCE)
        scene = self._sight.scene()
        return self._may_enter(scene.map.layout.room(room.id) or room, scene)

    def _may_enter(self, room: Room, scene: Queries) -> bool | None:
        """One of no clear kind may be entered if nothing in it is usual in a banned one, and little of it is hidden."""
        if room in self._banned(scene):
            return False
        if room.label != UNKNOWN_KIND:
            return True
        kinds = filter(None, (kind_of_room(phrase.head.text) for phrase in self._watched))
        things = [thing.likeliest_label for thing in scene.map.objects if thing.room == room.id]
        things += [scene.map.label_set.kind_name(label) for label in things]
        if any(kind.things.get(label, 0) >= USUAL for kind in kinds for label in things):
            return None
        is_mapped = self._stored.map.layout.room(room.id) is not None
        return True if is_mapped or room.enclosed >= WELL_SEEN else None

    def _is_in_settled_rooms(self, points: Array) -> bool:
        """The stored map has settled those that it bans, and those that are plainly of another kind."""
        settled = [
            room
            for room in self._stored.map.rooms
            if abs(room.floor_z - self._navigator.floor.z) < 1
            and (room in self._known or self._may_enter(room, self._stored))
        ]
        return all(any(room.depth_m(point) > -WALL_M for room in settled) for point in points)

    def _banned(self, scene: Queries) -> list[Room]:
        return [room for phrase in self._watched for room in rooms_meant(phrase, scene)]
