"""Whether a thing that was found is the one that is meant: in that room, beside that other thing."""

from dataclasses import replace

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.resolving import PICKS, Resolver
from agent3d_ros.language.parsing.destinations import is_of_room, rooms_named
from agent3d_ros.language.parsing.tokens import Token
from agent3d_ros.language.query import Condition, Phrase
from agent3d_ros.language.wording import with_the
from agent3d_ros.navigation.motion.navigator import Navigator
from agent3d_ros.navigation.recognition.candidate import TargetCandidate
from agent3d_ros.navigation.recognition.sight import Sight
from agent3d_ros.navigation.recognition.target import Target
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.queries import Found, Queries
from agent3d_ros.scene.rooms.layout import UNKNOWN_KIND, Room

AROUND_M = 2.5  # so far around a thing is named, to tell what it stands by
VIEWS_AT_ONCE = 4
SAME_THING_M = 0.3
_RANKING = (*PICKS, "SIZED", "LOOK")  # these choose among all things of a kind, so all must be known


def room_at(place: Array, scene: Queries) -> Room | None:
    (number,) = scene.map.layout.rooms_at(place[None], [scene.map.storey])
    return scene.map.layout.room(number)


def rooms_meant(phrase: Phrase, scene: Queries) -> tuple[Room, ...]:
    try:
        return Resolver(scene, 0.0).rooms(phrase)
    except CannotTell:
        return ()


def things_meant(phrase: Phrase, scene: Queries, radius_m: float) -> Found:
    try:
        return Resolver(scene, 2 * radius_m).things(phrase)
    except CannotTell:
        return Found()


class Qualifiers:
    """A verdict is None where the map cannot tell. `doubt` says why the last candidate was passed over."""

    def __init__(self, target: Target, sight: Sight, navigator: Navigator) -> None:
        self._target = target
        self._sight = sight
        self._navigator = navigator
        phrase = target.phrase
        self._rooms = rooms_named(phrase)
        self._rest = Phrase(
            Token("IT", None, target.name),
            "THE",
            traits=tuple(each for each in phrase.traits if not is_of_room(each)),
            conditions=tuple(each for each in phrase.conditions if not is_of_room(each)),
        )
        self._verdicts: dict[TargetCandidate, tuple[bool | None, int]] = {}  # each with the stop at which it was made
        self.doubt = ""

    def rule_out(self, candidate: TargetCandidate) -> bool:
        """By what is known already."""
        return self._is_in_its_room(candidate, self._sight.last_scene) is False

    def promise(self, spots: Array) -> Array:
        """For the room that is named, or a likely one; and for the surroundings of a thing that may be meant."""
        scene = self._sight.last_scene
        promise = np.zeros(len(spots))
        named = [room for each in self._rooms if not each.negated for room in rooms_meant(each.others[0], scene)]
        numbers = scene.map.layout.rooms_at(spots, [scene.map.storey] * len(spots))
        for i, room in enumerate(map(scene.map.layout.room, numbers)):
            if room:
                promise[i] = (3 if room in named else 0) + min(self._target.odds_in(room.label), 1.5)
        for candidate, (verdict, _) in self._verdicts.items():
            if verdict is None:
                promise[candidate.gaps_m(spots) < AROUND_M] += 1
        return promise

    def hold_for(self, candidate: TargetCandidate, peers: list[TargetCandidate], searched_all: bool) -> bool:
        """Of a confirmed one. Its surroundings are named first."""
        if not self._target.is_qualified:
            return True
        verdict, judged_at = self._verdicts.get(candidate, (None, 0))
        is_due = verdict is None and self._navigator.stops > judged_at
        if is_due or (searched_all and not verdict):
            self._study(candidate)
            verdict = self._verdict(candidate, peers, self._sight.scene(), searched_all)
            self._verdicts[candidate] = verdict, self._navigator.stops
        return verdict is True

    def _study(self, candidate: TargetCandidate) -> None:
        views = self._navigator.views
        if self._rooms and (room := room_at(candidate.center, self._sight.scene())):
            self._sight.study_room(views, room, VIEWS_AT_ONCE)
        if self._rest.traits or self._rest.conditions:
            self._sight.study_around(views, candidate.center, AROUND_M, self._navigator.floor.z, VIEWS_AT_ONCE)

    def _verdict(
        self, candidate: TargetCandidate, peers: list[TargetCandidate], scene: Queries, searched_all: bool
    ) -> bool | None:
        verdict = self._is_in_its_room(candidate, scene)
        if verdict and (self._rest.traits or self._rest.conditions):
            rivals = [each for each in peers if self._is_in_its_room(each, scene)]
            verdict = self._fits_the_rest(candidate, rivals, scene, searched_all)
        x, y, _ = candidate.center
        room = room_at(candidate.center, scene)
        where = f" in {with_the(room.title)}" if room and room.label != UNKNOWN_KIND else ""
        doubt = "it is not the one that is meant" if verdict is False else "the map cannot tell whether it is meant"
        self.doubt = f"One was seen at ({x:.1f}, {y:.1f}){where}, but {doubt}."
        return verdict

    def _is_in_its_room(self, candidate: TargetCandidate, scene: Queries) -> bool | None:
        verdicts = [_is_in(room_at(candidate.center, scene), each, scene) for each in self._rooms]
        if False in verdicts:
            return False
        return None if None in verdicts else True

    def _fits_the_rest(
        self, candidate: TargetCandidate, rivals: list[TargetCandidate], scene: Queries, searched_all: bool
    ) -> bool | None:
        conditions = (*self._rest.traits, *self._rest.conditions)
        thing = self._mapped(candidate, scene)
        if thing is None or (not searched_all and any(each.test in _RANKING for each in conditions)):
            return None
        ids = [each.id for each in (self._mapped(rival, scene) for rival in (candidate, *rivals)) if each]
        resolver = Resolver(scene, 2 * self._navigator.radius_m, focus=ids)
        try:
            found = resolver.things(self._rest)
        except CannotTell:
            return None
        # What only may fit is the one, once nothing else is left that could.
        is_last = searched_all and found.candidates == (thing,) and not found.hidden
        if thing in found.sure or is_last:
            return True
        return None if thing in found.maybe else False

    def _mapped(self, candidate: TargetCandidate, scene: Queries) -> MapObject | None:
        names = self._target.label_names
        low, high = candidate.points.min(axis=0) - SAME_THING_M, candidate.points.max(axis=0) + SAME_THING_M
        there = [thing for thing in scene.map.objects if ((low < thing.center) & (thing.center < high)).all()]
        return min(
            there,
            key=lambda thing: (thing.likeliest_label not in names, np.linalg.norm(thing.center - candidate.center)),
            default=None,
        )


def _is_in(room: Room | None, condition: Condition, scene: Queries) -> bool | None:
    wanted = rooms_meant(replace(condition.others[0], conditions=()), scene)
    if room in wanted:
        return not condition.negated
    return None if room is None or (room.label == UNKNOWN_KIND and not wanted) else condition.negated
