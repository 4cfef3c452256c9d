"""Which policy takes a robot to a thing or a room, and what keeps it away from one."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.resolving import Resolver
from agent3d_ros.language.parsing.destinations import Destination
from agent3d_ros.language.parsing.parser import Phrase
from agent3d_ros.language.parsing.tokens import Token
from agent3d_ros.mapping.semantics.label_fusion import LabelRule
from agent3d_ros.navigation.motion.navigator import Decision, Navigator
from agent3d_ros.navigation.recognition.qualifiers import Qualifiers, rooms_meant
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.recognition.target import Target, target_of
from agent3d_ros.navigation.recognition.target_detector import TargetDetector, remembered
from agent3d_ros.navigation.recognition.verification import Verification
from agent3d_ros.navigation.safety.keep_out import KeepOut
from agent3d_ros.navigation.search.frontier_policy import FrontierPolicy
from agent3d_ros.navigation.search.frontier_rater import FrontierRater
from agent3d_ros.navigation.search.known_places import AT_SPOT_M, KnownThingDetector, KnownThingPolicy
from agent3d_ros.navigation.search.loop import Once, Policy
from agent3d_ros.navigation.search.room_policy import JUST_INSIDE_M, RoomPolicy
from agent3d_ros.scene.queries.kinds import Kind
from agent3d_ros.scene.queries.queries import Found
from agent3d_ros.scene.rooms.room_kinds import kind_of_room
from agent3d_ros.vlm.client import Vlm

LANDMARK = 2.0  # the least weight in rooms.yaml of a thing that is worth finding for its room's sake
AT_M, BESIDE_M = 1.0, 1.2  # from the base to a thing that it is at, or that it has gone to


def _gaps_m(points: Array, spots: Array) -> Array:
    return cKDTree(points[:, :2]).query(spots)[0]


class Policies:
    """With no `rule`, nothing is named, so the stored map must know the place. `vlm` rates frontiers."""

    def __init__(
        self, navigator: Navigator, sight: Sight, rule: LabelRule | None, vlm: Vlm | None, by_distance: bool
    ) -> None:
        self._navigator, self._sight, self._rule, self._vlm = navigator, sight, rule, vlm
        self._by_distance, self._stored, self._labels = by_distance, sight.last_scene, navigator.mapper.labels
        self._bans: list[str] = []

    def check(self, place: Destination) -> None:
        """Raises InputError if it is plain beforehand that the place cannot be told."""
        head = place.phrase.head
        if head.type == "NAME" and head.value not in self._stored.by_id:
            if head.value in self._stored.map.history.gone:
                raise InputError(
                    f"'{head.text}' was gone at the map's last visit. Ask for its kind, or update the map."
                )
            raise InputError(
                f"The map has no {head.text}. Give a map with --known-map, and an id from its objects.json."
            )
        is_known = rooms_meant(place.phrase, self._stored) if place.is_room else self._stored_things(place).sure
        if not (is_known or self._rule):
            raise InputError("A search must name what it sees, so the labeller cannot be none. Leave it at auto.")
        if head.type == "ROOM" and not (is_known or kind_of_room(head.text)):
            raise InputError(f"A robot cannot tell a {head.text} by its look. Name that room with agent3d edit.")

    def to(self, place: Destination) -> Policy:
        if reason := self.shut_off(place):
            return Once(lambda: Decision("give up", reason))
        if place.is_room:
            exploring = self._if_naming(lambda: self._search(self._landmark_of(place)))
            return RoomPolicy(self._navigator, self._sight, place.phrase, exploring)
        target, stored = target_of(place, self._labels), self._stored_things(place)
        if not stored.sure:
            return self._search(target, stored)
        anew = self._if_naming(lambda: self._search(target, replace(stored, sure=()))) if target.kinds else None
        return KnownThingPolicy(self._navigator, target, KnownThingDetector(self._stored.map, stored.sure), anew)

    def ban(self, place: Destination) -> str:
        """Says how it is kept. What the map has is banned at once, and the robot watches for more of its kind."""
        head, position = place.phrase.head, self._navigator.robot.map_from_base[:2, 3]
        if place.is_room:
            rooms = rooms_meant(place.phrase, self._sight.last_scene)
            self.keep_out.ban_rooms(rooms)
            is_known, is_there = bool(rooms), any(room.depth_m(position) > 0 for room in rooms)
            is_watched = bool(self._rule and (kind_of_room(head.text) or not rooms))
            if is_watched:
                self.keep_out.ban_kind_of_room(place.phrase)
        else:
            stored = self._stored_things(place)
            things = [self._stored.map.points_of(thing) for thing in stored.candidates]
            for points in things:
                self.keep_out.ban_thing(points)
            is_known, is_there = bool(stored.sure), any(_gaps_m(points, position) < AT_M for points in things)
            target = target_of(place, self._labels)
            is_watched = bool(self._rule and target.kinds)
            if is_watched:
                detector = self._detector(target, Found())
                detector.pass_over(np.vstack([np.zeros((0, 3)), *things]))
                self.keep_out.ban_kind(detector, Qualifiers(target, self._sight, self._navigator))
        self._bans.append(place.text)
        self._navigator.replan()
        mapped = "No path enters it." if place.is_room else "No path comes near it."
        mapped = "The base is there now. Its next move leaves by the shortest way." if is_there else mapped
        watched = "New rooms are named from outside." if place.is_room else "Whatever looks like it is avoided."
        return " ".join([mapped if is_known else "It is not in the map yet.", *[watched] * is_watched])

    def shut_off(self, place: Destination | Array) -> str | None:
        """Why not to set out for a place of the map, or a spot, to which every way is banned."""
        navigator = self._navigator
        if not self._bans:
            return None
        if not navigator.views:
            navigator.look()
        if self._any_at(place, navigator.planner.goals(0)):
            return None
        if not self._any_at(place, navigator.planner_with(None).goals(0)):
            return None
        title = place.text if isinstance(place, Destination) else "there"
        return f"No known way leads to {title} that keeps away from {' and '.join(self._bans)}."

    @cached_property
    def keep_out(self) -> KeepOut:
        self._navigator.guard = guard = KeepOut(self._navigator, self._sight, self._stored)
        return guard

    def _any_at(self, place: Destination | Array, spots: Array) -> bool:
        """ "A cup" may be one that the map lacks, so it is at no spot yet."""
        if not isinstance(place, Destination):
            return bool((np.linalg.norm(spots - place, axis=1) < AT_SPOT_M).any())
        if place.phrase.determiner == "A":
            return False
        if place.is_room:
            rooms = rooms_meant(place.phrase, self._stored)
            return any(room.depth_m(spot) > JUST_INSIDE_M for room in rooms for spot in spots[::3])
        for points in map(self._stored.map.points_of, self._stored_things(place).sure):
            near = spots[_gaps_m(points, spots) <= BESIDE_M]
            if len(near) and self._navigator.in_sight(near, points).any():
                return True
        return False

    def _if_naming(self, make: Callable[[], Policy]) -> Callable[[], Policy] | None:
        return make if self._rule else None

    def _stored_things(self, place: Destination) -> Found:
        try:
            return Resolver(self._stored, 2 * self._navigator.radius_m).things(place.phrase)
        except CannotTell:
            return Found()

    def _detector(self, target: Target, leads: Found) -> TargetDetector:
        assert self._rule
        known = [remembered(self._stored.map, thing) for thing in leads.candidates]
        return TargetDetector(target, self._sight, self._rule, known)

    def _search(self, target: Target, leads: Found | None = None) -> Policy:
        detector, navigator = self._detector(target, leads or Found()), self._navigator
        rater = FrontierRater(self._vlm, target) if self._vlm else None
        scrutiny = Verification(target, detector, self._sight, navigator)
        return FrontierPolicy(navigator, target, detector, self._by_distance, scrutiny, rater)

    def _landmark_of(self, room: Destination) -> Target:
        """A bed leads to a bedroom."""
        kind = kind_of_room(room.phrase.head.text)
        weights = {name: weight for name, weight in (kind.things if kind else {}).items() if name in self._labels.names}
        names = [name for name, weight in weights.items() if weight >= min(LANDMARK, max(weights.values()))] or ["door"]
        landmark = Destination(names[0], Phrase(Token("THING", Kind(names[0], frozenset(names)), names[0])))
        return replace(target_of(landmark.within(room), self._labels), request=room.text)
