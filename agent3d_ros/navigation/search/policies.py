"""Which policy takes a robot to a thing or a room."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.language.parsing.destinations import Destination
from agent3d_ros.language.parsing.tokens import Token
from agent3d_ros.language.query import Phrase
from agent3d_ros.mapping.semantics.label_fusion import LabelRule
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.planar import distances_from, gaps_to
from agent3d_ros.navigation.recognition.candidate import TargetCandidate
from agent3d_ros.navigation.recognition.particular import ParticularThing
from agent3d_ros.navigation.recognition.qualifiers import rooms_meant, things_meant
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.recognition.target import Target, target_of
from agent3d_ros.navigation.recognition.target_detector import TargetDetector
from agent3d_ros.navigation.recognition.verification import Verification
from agent3d_ros.navigation.safety.keep_out import KeepOut
from agent3d_ros.navigation.search.decision import Decision, Once, Policy
from agent3d_ros.navigation.search.frontier_policy import FrontierPolicy
from agent3d_ros.navigation.search.frontier_rater import FrontierRater
from agent3d_ros.navigation.search.known_places import AT_SPOT_M, KnownThingDetector, KnownThingPolicy
from agent3d_ros.navigation.search.place_policy import PlacePolicy
from agent3d_ros.navigation.search.room_policy import JUST_INSIDE_M, RoomPolicy
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.scene.chances import chance_of
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.kinds import Kind
from agent3d_ros.scene.queries.queries import Found
from agent3d_ros.scene.rooms.room_kinds import kind_of_room
from agent3d_ros.vlm.client import Vlm

LANDMARK = 2.0  # the least weight in rooms.yaml of a thing that is worth finding for its room's sake
BESIDE_M = 1.2  # from the base to a thing that it has gone to


@dataclass(eq=False)
class Policies:
    """With no `rule`, nothing is named, so the stored map must know the place. `vlm` rates frontiers."""

    navigator: Navigator
    sight: Sight
    rule: LabelRule | None
    vlm: Vlm | None
    by_distance: bool

    def __post_init__(self) -> None:
        self._stored = self.sight.last_scene
        self._labels = self.navigator.mapper.labels
        self._keep_out = KeepOut(self.navigator, self.sight, self.rule)

    def check(self, place: Destination) -> None:
        """Raises InputError if it is plain beforehand that the place cannot be told."""
        head = place.phrase.head
        if place.is_spot:
            return
        if head.type == "NAME" and head.value not in self._stored.by_id:
            if head.value in self._stored.map.history.gone:
                raise InputError(
                    f"'{head.text}' was gone at the map's last visit. Ask for its kind, or update the map."
                )
            raise InputError(
                f"The map has no {head.text}. Give a map with --known-map, and an id from its objects.json."
            )
        is_known = rooms_meant(place.phrase, self._stored) if place.is_room else self._stored_things(place).sure
        if not (is_known or self.rule):
            raise InputError("A search must name what it sees, so the labeller cannot be none. Leave it at auto.")
        if head.type == "ROOM" and not (is_known or kind_of_room(head.text)):
            raise InputError(f"A robot cannot tell a {head.text} by its look. Name that room with agent3d edit.")

    def to(self, place: Destination) -> Policy:
        if reason := self.shut_off(place):
            return Once(lambda: Decision("give up", reason))
        if place.is_spot:
            return PlacePolicy(self.navigator, place.phrase.head.value)
        if place.is_room:
            exploring = (lambda: self._search(landmark_of(place, self._labels))) if self.rule else None
            return RoomPolicy(self.navigator, self.sight, place.phrase, exploring)
        target = target_of(place, self._labels, self.sight.recogniser)
        stored = self._stored_things(place)
        sought = self._particular(target) if place.phrase.head.type == "NAME" else target
        anew = partial(self._search, sought, stored.maybe) if self.rule and sought.kinds else None
        if not stored.sure:
            return anew() if anew else Once(lambda: Decision("give up", f"The map has nothing that fits {place.text}."))
        detector = KnownThingDetector(self._stored.map, stored.sure, target, self.sight if self.rule else None)
        return KnownThingPolicy(self.navigator, target, detector, anew)

    def ban(self, place: Destination) -> str:
        """For all policies from now on. Says how it is kept."""
        return self._keep_out.ban(place)

    def shut_off(self, place: Destination | Array) -> str | None:
        """Why not to set out for a place of the map, or a spot, to which every way is banned."""
        navigator = self.navigator
        if not self._keep_out.names:
            return None
        if not navigator.views:
            navigator.look()
        if self._any_at(place, navigator.planner.goals(0)):
            return None
        if not self._any_at(place, navigator.planner_with(None).goals(0)):
            return None  # no way is known even without the bans, so a search may still find one
        title = place.text if isinstance(place, Destination) else "there"
        return f"No known way leads to {title} that keeps away from {' and '.join(self._keep_out.names)}."

    def _any_at(self, place: Destination | Array, spots: Array) -> bool:
        if not isinstance(place, Destination):
            return bool((distances_from(place, spots) < AT_SPOT_M).any())
        if place.is_spot:
            return self._any_at(np.array(place.phrase.head.value.center), spots)
        if place.phrase.determiner == "A":
            return False  # "a cup" may be one that the map lacks, so it is at no spot yet
        if place.is_room:
            rooms = rooms_meant(place.phrase, self._stored)
            return any(room.depth_m(spot) > JUST_INSIDE_M for room in rooms for spot in spots[::3])
        for points in map(self._stored.map.points_of, self._stored_things(place).sure):
            near = spots[gaps_to(points, spots) <= BESIDE_M]
            if len(near) and self.navigator.in_sight(near, points).any():
                return True
        return False

    def _stored_things(self, place: Destination) -> Found:
        return things_meant(place.phrase, self._stored, self.navigator.radius_m)

    def _particular(self, target: Target) -> Target:
        """An object of the stored map, as it is sought away from its place. That needs its descriptor."""
        known = self._stored.map
        thing = self._stored.by_id[target.phrase.head.value]
        kind = target.labels.index_of(thing.likeliest_label)
        if thing.id not in known.descriptors:
            return target
        if kind is None:  # a person gave the label
            kind = len(target.labels.labels)
            target = replace(target, labels=LabelSet((*target.labels.labels, Label(name=thing.likeliest_label))))
        return replace(target, kinds=(kind,), particular=ParticularThing(known, thing))

    def _search(self, target: Target, leads: tuple[MapObject, ...] = ()) -> Policy:
        """`leads` are things of the stored map that may be the target."""
        assert self.rule
        candidates = [
            TargetCandidate.remembered(self._stored.map.points_of(thing), chance_of(thing, target.label_names))
            for thing in leads
        ]
        detector = TargetDetector(target, self.sight, self.rule, candidates)
        verification = Verification(target, detector, self.sight, self.navigator)
        rater = FrontierRater(self.vlm, target) if self.vlm else None
        return FrontierPolicy(self.navigator, target, detector, verification, self.by_distance, rater)


def landmark_of(room: Destination, labels: LabelSet) -> Target:
    """What to search for in order to find a room: a bed leads to a bedroom."""
    kind = kind_of_room(room.phrase.head.text)
    weights = {name: weight for name, weight in (kind.things if kind else {}).items() if name in labels.names}
    names = [name for name, weight in weights.items() if weight >= min(LANDMARK, max(weights.values()))] or ["door"]
    landmark = Destination(names[0], Phrase(Token("THING", Kind(names[0], frozenset(names)), names[0])))
    return replace(target_of(landmark.within(room), labels), request=room.text)
