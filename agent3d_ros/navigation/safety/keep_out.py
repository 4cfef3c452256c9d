"""The things and rooms that a robot was told to keep away from, whether or not its map has them yet."""

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.occupancy import Occupancy
from agent3d_ros.core.geometry.view import View
from agent3d_ros.language.parsing.destinations import Destination
from agent3d_ros.mapping.semantics.label_fusion import LabelRule
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.safety.banned_rooms import BannedRooms
from agent3d_ros.navigation.safety.banned_things import BannedThings
from agent3d_ros.scene.rooms.places import keep_outs_in_words


class KeepOut:
    """The navigator's Guard, from the first ban on. With no `rule`, only what the stored map has can be banned."""

    def __init__(self, navigator: Navigator, sight: Sight, rule: LabelRule | None) -> None:
        self._banned: list[str] = []
        self._navigator = navigator
        self._things = BannedThings(navigator, sight, rule)
        self._rooms = BannedRooms(navigator, sight, can_name=bool(rule))

    @property
    def names(self) -> list[str]:
        """Of all that the base keeps away from, the map's keep-outs too."""
        zones = self._navigator.keep_outs.current()
        return [*self._banned, *([keep_outs_in_words(zones)] if zones else [])]

    def ban(self, place: Destination) -> str:
        """Add a ban, and say how it is kept. What is mapped is banned at once, and the robot watches for more."""
        position = self._navigator.robot.map_from_base[:2, 3]
        if place.is_room:
            is_mapped, is_there, is_watched = self._rooms.ban(place.phrase, position)
        else:
            is_mapped, is_there, is_watched = self._things.ban(place, position)
        self._banned.append(place.text)
        if place.is_room or not self._things.is_empty:
            self._navigator.guard = self
        self._navigator.replan()
        return _how_it_is_kept(place.is_room, is_mapped, is_there, is_watched)

    def notice(self, view: View) -> None:
        self._things.notice(view)

    def forbidden(self, occupancy: Occupancy) -> Array:
        return self._things.forbidden(occupancy) | self._rooms.forbidden(occupancy)

    def vetted(self, path: Array) -> Array | None:
        return self._rooms.vetted(path)


def _how_it_is_kept(is_room: bool, is_mapped: bool, is_there: bool, is_watched: bool) -> str:
    if not is_mapped:
        words = "It is not in the map yet."
    elif is_there:
        words = "The base is there now. Its next move leaves by the shortest way."
    else:
        words = "No path enters it." if is_room else "No path comes near it."
    if is_watched:
        words += " New rooms are named from outside." if is_room else " Whatever looks like it is avoided."
    return words
