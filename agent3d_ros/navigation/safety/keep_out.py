"""The things and rooms that a robot was told to keep away from, whether or not its map has them yet."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.spatial import cKDTree

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.floors import BELOW_FLOOR_M
from agent3d_ros.core.geometry.occupancy import RESOLUTION_M, Occupancy
from agent3d_ros.core.geometry.view import View
from agent3d_ros.language.parsing.parser import Phrase
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.recognition.qualifiers import Qualifiers, room_at, rooms_meant
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.recognition.target_detector import TargetDetector
from agent3d_ros.navigation.search.frontier_policy import STOREY_M
from agent3d_ros.scene.paths import every_cm, length_m, short_of
from agent3d_ros.scene.queries.queries import Queries
from agent3d_ros.scene.rooms.layout import UNKNOWN_KIND, Room
from agent3d_ros.scene.rooms.room_kinds import kind_of_room

AWAY_M = 1.15  # from a thing to the middle of the base. Within a metre, the base is at it.
OFF_M, FLAT_M = 0.3, 0.15  # from a rug, which is no higher than this
OUT_M = 0.25  # from a room
THRESHOLD_M = 0.45  # the base waits this far before a room that it cannot name
WALL_M = 0.15  # between the outlines of two rooms, at most twice this
PEEK_RAD = 0.6
VIEWS_AT_ONCE = 3
SAME_SURFACE_M, SAME_THING = 0.06, 0.7  # this share of its points lies this near to those of a mapped thing
WELL_SEEN = 0.7  # of its outline


class KeepOut:
    """A room that is new to the map is named from outside first. One that may be banned is not entered."""

    def __init__(self, navigator: Navigator, sight: Sight, stored: Queries) -> None:
        self._navigator, self._sight, self._stored = navigator, sight, stored
        self._things: list[Array] = []
        self._watchers: list[tuple[TargetDetector, Qualifiers]] = []
        self._known_rooms: list[Room] = []
        self._rooms: list[Phrase] = []
        self._cleared: set[int] = set()
        self._doubted: set[int] = set()

    def ban_thing(self, points: Array) -> None:
        self._things.append(points)

    def ban_kind(self, detector: TargetDetector, qualifiers: Qualifiers) -> None:
        self._watchers.append((detector, qualifiers))
        for view in self._navigator.views:
            detector.notice(view, self._navigator.mapper.geometry, self._navigator.floor)

    def ban_rooms(self, rooms: Sequence[Room]) -> None:
        """They stay banned whatever later views make of them."""
        self._known_rooms += rooms

    def ban_kind_of_room(self, room: Phrase) -> None:
        self._rooms.append(room)
        self._cleared.clear()

    def notice(self, view: View) -> None:
        for detector, _ in self._watchers:
            detector.notice(view, self._navigator.mapper.geometry, self._navigator.floor)
            detector.review(self._navigator.mapper.geometry, self._navigator.floor)

    def forbidden(self, occupancy: Occupancy) -> Array:
        """The cells that the middle of the base must not enter."""
        scene, cells = self._sight.last_scene, np.zeros(occupancy.cells.shape, bool)
        seen = [
            candidate.points
            for detector, qualifiers in self._watchers
            for candidate in detector.candidates
            if candidate.open and not qualifiers.rule_out(candidate) and not self._is_mapped(candidate.points)
        ]
        for points in (*self._things, *seen):
            cells |= self._around(points, occupancy)
        rooms = [
            *self._known_rooms,
            *self._banned(scene),
            *(room for room in scene.map.rooms if room.id in self._doubted),
        ]
        for room in (room for room in rooms if abs(room.floor_z - occupancy.floor_z) < 1):
            corners = np.floor((np.array(room.outline) - occupancy.origin) / RESOLUTION_M).astype(np.int32)
            inside = cv2.fillPoly(np.zeros(cells.shape, np.uint8), [corners], (1,))
            cells |= cv2.dilate(inside, np.ones((2 * round(OUT_M / RESOLUTION_M) + 1,) * 2, np.uint8)) > 0
        return cells

    def vetted(self, path: Array) -> Array | None:
        """As much of a path as may be driven now. None if it must be planned anew."""
        points = every_cm(path)[::5]
        if not self._rooms or self._is_in_settled_rooms(points):
            return path
        before = self._banned(self._sight.last_scene)
        scene = self._sight.scene()
        if here := room_at(points[0], scene):
            is_first, self._cleared = not self._cleared, self._cleared | {here.id}
            if is_first and self._may_enter(here, scene) is not True and here not in before:
                self._navigator.look_around()  # the base may have started in it
                self._judged(here)
                return None
        self._doubted -= {room.id for room in scene.map.rooms if self._may_enter(room, scene)}
        banned = {room.id for room in self._banned(scene)} - {room.id for room in before}
        rooms = ((i, room_at(point, scene)) for i, point in enumerate(points))
        at, room = next(((i, room) for i, room in rooms if room and room.id not in self._cleared - banned), (0, None))
        if room is None or (room.depth_m(points[-1]) <= -OUT_M and self._may_enter(room, scene) is False):
            return path
        if room.id in banned:
            return None
        verdict = self._may_enter(room, scene) or self._judged(room)
        way_in = short_of(points[: at + 1], THRESHOLD_M)
        if verdict is None and length_m(way_in) > 0.3:
            return short_of(path, length_m(path) - length_m(way_in))
        if verdict is None:
            ahead = self._navigator.turn_to(points[min(at + 6, len(points) - 1)])
            for turn in (-PEEK_RAD, PEEK_RAD, 0):
                self._navigator.look(ahead + turn)
            verdict = self._judged(room)
        (self._cleared if verdict else self._doubted).add(room.id)
        return None

    def _judged(self, room: Room) -> bool | None:
        self._sight.study_room(self._navigator.views, room, VIEWS_AT_ONCE)
        scene = self._sight.scene()
        return self._may_enter(scene.map.layout.room(room.id) or room, scene)

    def _may_enter(self, room: Room, scene: Queries) -> bool | None:
        """One of no clear kind may be entered if nothing in it is usual in a banned one, and little of it is hidden."""
        if room in self._banned(scene):
            return False
        if room.label != UNKNOWN_KIND:
            return True
        kinds = [kind for phrase in self._rooms if (kind := kind_of_room(phrase.head.text))]
        things = [thing.likeliest_label for thing in scene.map.objects if thing.room == room.id]
        if any(kind.things.get(label, 0) >= 1.5 for kind in kinds for label in things):
            return None
        is_mapped = self._stored.map.layout.room(room.id) is not None
        return True if is_mapped or room.enclosed >= WELL_SEEN else None

    def _is_in_settled_rooms(self, points: Array) -> bool:
        """The stored map has settled those that it bans, and those that are plainly of another kind."""
        settled = [
            room
            for room in self._stored.map.rooms
            if abs(room.floor_z - self._navigator.floor.z) < 1
            and (room in self._known_rooms or self._may_enter(room, self._stored))
        ]
        return all(any(room.depth_m(point) > -WALL_M for room in settled) for point in points)

    def _is_mapped(self, points: Array) -> bool:
        """As a thing of the stored map, which has either banned it already or has another name for it."""
        stored = self._stored.map
        near = stored.geometry.around(points.min(axis=0) - SAME_SURFACE_M, points.max(axis=0) + SAME_SURFACE_M)
        named = [thing.id for thing in stored.objects if thing.is_named]
        surfaces = near.points[np.isin(near.rows["instance"], named)] if named and len(near) else np.zeros((0, 3))
        return bool(np.mean(cKDTree(surfaces).query(points)[0] < SAME_SURFACE_M) > SAME_THING)

    def _banned(self, scene: Queries) -> list[Room]:
        return [room for phrase in self._rooms for room in rooms_meant(phrase, scene)]

    def _around(self, points: Array, occupancy: Occupancy) -> Array:
        """A wall between them keeps the base away as well."""
        is_thing = np.zeros(occupancy.cells.shape, bool)
        is_thing[occupancy.index(points)] = True
        is_flat = np.percentile(points[:, 2], 90) < occupancy.floor_z + FLAT_M
        cells = distance_transform_edt(~is_thing) * RESOLUTION_M < (OFF_M if is_flat else AWAY_M)
        if not is_flat:
            cells[cells] = self._navigator.in_sight(occupancy.position(*np.nonzero(cells)), points)
        return cells & (-BELOW_FLOOR_M < points[:, 2].mean() - occupancy.floor_z < STOREY_M)
