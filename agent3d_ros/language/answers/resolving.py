"""Which things and rooms a phrase stands for, by way of the scene's queries."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast

from agent3d_ros.language.answers.answer import NOT_SEEN, CannotTell
from agent3d_ros.language.parsing.tokens import Token, signed
from agent3d_ros.language.query import Amount, Condition, Phrase
from agent3d_ros.language.wording import UNITS_M, listed, whereabouts, with_the
from agent3d_ros.scene.chances import LIKELY
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.placement import is_a_top
from agent3d_ros.scene.queries.colors import color_share
from agent3d_ros.scene.queries.kinds import Kind, plural
from agent3d_ros.scene.queries.queries import Found, Order, Queries
from agent3d_ros.scene.queries.sizes import differ
from agent3d_ros.scene.rooms.layout import UNKNOWN_KIND, Room
from agent3d_ros.scene.routes import Place, Position

P = TypeVar("P", bound=MapObject | Room)
Said = tuple[str, Sequence[Place]]  # an answer's words, and what it is about
COMPARISONS = {"==": operator.eq, ">": operator.gt, "<": operator.lt, ">=": operator.ge, "<=": operator.le}
HELD_BY = "held by"  # the relation in "what does the cupboard have?"
PICKS = ("SIZER", "NEAREST", "MOST")  # superlatives. They choose among what the other conditions leave.
CLEARLY_MORE = 1.4  # times as much of a colour
CLEARLY_MORE_SIMILAR = 0.01  # in cosine similarity, for one thing to look more like a phrase than the others


def objects_among(places: Iterable[Place]) -> list[MapObject]:
    return [place for place in places if isinstance(place, MapObject)]


@dataclass
class Resolver:
    """For one question. The fields from `doubts` on are filled while its phrases are resolved."""

    queries: Queries
    width_m: float
    unit: str = "m"
    focus: Sequence[int] = ()  # the ids that "it" stands for
    chosen: Sequence[int] = ()  # of several things that fit, one with such an id is meant
    origin: Place | None = None  # where the asker says that they are
    doubts: list[str] = field(default_factory=list)  # why some things only may fit
    landmarks: list[MapObject] = field(default_factory=list)  # what the things were compared with
    caveat: str = ""  # what was assumed
    chance: float = 1.0  # that the objects which a yes or a place rests on are what it calls them
    has_used_origin: bool = False

    def things(self, phrase: Phrase) -> Found:
        found = self._of_head(phrase)
        for condition in sorted(phrase.all_conditions, key=lambda each: each.test in (*PICKS, "SIZED")):
            found = self.narrowed(found, condition, phrase)
        return found

    def meant(self, phrase: Phrase) -> tuple[MapObject, ...]:
        """The things that a speaker means who assumes that they exist. If none fits surely, those that may."""
        found = self.things(phrase)
        things = found.sure or found.maybe
        things = tuple(thing for thing in things if thing.id in self.chosen) or things
        if not things:
            raise CannotTell(self._absence(phrase))
        if not found.sure and len(things) > 1 and (phrase.head.is_plural or not _are_peers(found)):
            raise CannotTell(self.doubt_about(found), things)
        if not found.sure and found.hidden in self.doubts:
            self.caveat = found.hidden
        if found.kind.labels and things[0].label not in found.kind.labels:
            self.caveat = f"if {with_the(things[0].title) if things[0].is_named else 'an unnamed thing'} is meant"
        return things

    def places(self, phrase: Phrase) -> tuple[Place, ...]:
        if phrase.head.type == "ME":
            return (self.robot(),)
        if phrase.head.type == "SPOT":
            spot = phrase.head.value
            return (Position(spot.center, spot.storey, spot.name),)
        if doorways := self._doorways(phrase):
            return doorways
        if not phrase.is_place:
            return self.meant(phrase)
        rooms = self.rooms(phrase)
        if not rooms:
            raise CannotTell(f"no room is known as the {phrase.head.text}")
        return rooms

    def mapped_places(self, phrase: Phrase) -> list[MapObject | Room]:
        """Without the robot and doorways, which have no size."""
        return [place for place in self.places(phrase) if isinstance(place, MapObject | Room)]

    def one(self, phrase: Phrase) -> Place:
        first, *others = self.places(phrase)
        if others:
            raise self.ambiguity([first, *others])
        return first

    def rely_on(self, things: Iterable[MapObject | None]) -> None:
        self.chance = min([self.chance, *(self.queries.belief.fits_title(thing) for thing in things if thing)])

    def robot(self) -> Place:
        if self.origin:
            self.has_used_origin = True
            return self.origin
        if not self.queries.robot:
            raise CannotTell("a scan does not say where the robot is. Name a thing or a room to start from")
        return self.queries.robot

    def rooms(self, phrase: Phrase) -> tuple[Room, ...]:
        rooms = tuple(self.queries.map.rooms)
        if phrase.head.type == "ROOM":
            text = phrase.head.text
            names = [text] if text in self.queries.names else text.split(" or ")
            is_known = all(name in self.queries.names for name in names)
            rooms = tuple(room for name in names if is_known for room in self.queries.rooms(name))
        for condition in sorted(phrase.all_conditions, key=lambda each: each.test in PICKS):
            if condition.test in PICKS:
                rooms = self.best(rooms, condition)
            else:
                rooms = tuple(room for room in rooms if self._room_fits(room, condition) != condition.negated)
        return rooms

    def unknown_rooms(self) -> str:
        """Why a room of some kind may exist, though none is known."""
        has_unknown = any(room.label == UNKNOWN_KIND for room in self.queries.map.rooms)
        return "the kind of some rooms is not known" if has_unknown else self.queries.belief.gap_in(())

    def reaches(self, found: Found, amount: Amount) -> bool:
        """Whether there are so many. Raises CannotTell if things that the map lacks could change the verdict."""
        least, most = len(found.sure), len(found.candidates)
        fits = {COMPARISONS[amount.comparison](count, amount.number) for count in range(least, most + 1)}
        if len(fits) > 1:
            raise CannotTell(self.doubt_about(found), found.maybe)
        verdict = fits.pop()
        is_settled = verdict == (amount.comparison[0] == ">") and (amount.comparison != "==" or least > amount.number)
        if not is_settled and (doubt := self.queries.count(found).doubt):
            raise CannotTell(doubt, found.sure)
        return verdict

    def best(self, places: Sequence[P], pick: Condition) -> tuple[P, ...]:
        """The best by a superlative, and those that the map cannot tell from it."""
        if pick.negated:
            raise CannotTell("the map cannot rank things by what they are not")
        values, by, sign = self.values(places, pick)
        ranked = sorted(values, key=lambda pair: -sign * pair[1])
        if by == "count":
            return tuple(place for place, value in ranked if value == ranked[0][1])
        of_rooms = all(isinstance(place, Room) for place in places)
        return tuple(place for place, value in ranked if not differ(value, ranked[0][1], by, of_rooms))

    def value_of(self, place: MapObject | Room, dimension: str) -> float:
        """A `top` is the height of a thing's top above the floor."""
        if isinstance(place, Room) and dimension in ("height", "top"):
            raise CannotTell("the map does not measure how high a room is")
        if dimension == "top":
            return self.queries.measure(place, "elevation") + self.queries.measure(place, "height") / 2
        return self.queries.compare([place], cast(Order, dimension))[0][1]

    def doubt_about(self, found: Found) -> str:
        other = next((thing for thing in found.maybe if thing.label not in found.kind.labels), None)
        if found.kind.labels and other:
            what = with_the(other.title) if other.is_named else "a thing with no sure name"
            return f"{what} may count as the {found.kind.text}"
        if twin := next((thing for thing in found.maybe if thing.id in self.queries.relations.duplicates), None):
            return f"one {twin.label} may be mapped twice"
        return self.doubts[-1] if self.doubts else "it is on the border of what the map can measure"

    def ambiguity(self, places: Sequence[Place]) -> CannotTell:
        things = objects_among(places)
        titles = [place.title for place in places]
        if len(set(titles)) > 1 or not things:
            return CannotTell(f"{listed(titles[:6], 'or')}: which one is meant?", things, asks_which=True)
        options = listed(list(dict.fromkeys(whereabouts(thing, self.queries)[0] for thing in things[:6])), "or")
        reason = f"there are {len(things)} {plural(titles[0])}, {options}. Which one is meant?"
        return CannotTell(reason, things, asks_which=True)

    def narrowed(self, found: Found, condition: Condition, phrase: Phrase) -> Found:
        """What is left of `found` under one condition of a phrase."""
        test = condition.test
        if test == "COLOR":
            self.doubts.append(f"in this light, it is not clear what is {condition.value}")
            found = self.queries.filter(found, color=condition.value, negated=condition.negated)
            is_one = phrase.is_definite and not phrase.head.is_plural and condition in phrase.traits
            return self._most_of_color(found, condition.value) if is_one and not found.sure else found
        if test == "PLACE":
            return self.queries.filter(found, placed=condition.value, negated=condition.negated)
        if test == "REL":
            return self._related(found, condition, phrase)
        if test in PICKS:
            return self._picked(found, condition)
        if test == "HAVE" and condition.others[0].is_place and condition.others[0].is_definite:
            return self._in_rooms(found, "in", condition.others[0], condition.negated)  # "how many beds has the flat?"
        if test == "EXCEPT":
            return self._without(found, condition)
        if test == "COMPASS":
            raise CannotTell("the map does not know where north is")
        if test == "OWNER":  # the only one of its kind is meant
            self.doubts.append("the map does not know whose it is")
            return found if len(found.candidates) == 1 and not phrase.is_many else found.where(lambda _: None)
        if test == "MODIFIER":
            return self._modified(found, condition.value)
        if test in ("LOOK", "SIZED"):
            return self._by_look(found, condition, phrase)
        return found.where(lambda thing: self._fits(thing, condition), condition.negated)

    def _doorways(self, phrase: Phrase) -> tuple[Position, ...]:
        """With no door mapped, "the door" is a doorway."""
        is_door = phrase.head.type == "THING" and "door" in phrase.head.value.labels and not self._of_head(phrase).sure
        if phrase.traits or phrase.conditions or not (is_door or phrase.head.type == "DOORWAY"):
            return ()
        doorways = self.queries.map.doorways
        return tuple(Position(tuple(each.center.tolist()), each.storey, "doorway") for each in doorways)

    def _of_head(self, phrase: Phrase) -> Found:
        head = phrase.head
        if head.type in ("IT", "ONE") and self.queries.present(self.focus).sure:
            return self.queries.present(self.focus)
        if head.type == "NAME":
            return self.queries.present([head.value])
        if head.type in ("THING", "WORD"):
            return self.queries.of_kind(head.value if head.type == "THING" else Kind(head.text))
        if head.type == "ANYTHING":
            return self.queries.find()
        if head.type == "DOORWAY":
            raise CannotTell("doorways are no objects. agent3d rooms lists them")
        raise CannotTell(f"it is not clear which thing '{head.text}' is. Name it")

    def _absence(self, phrase: Phrase) -> str:
        if phrase.head.type == "NAME":
            gone = self.queries.map.history.gone.get(phrase.head.value)
            if gone and gone.name:
                return f"{with_the(gone.name)} is gone, and was {NOT_SEEN} since"
            return "it does not fit"
        if phrase.head.type == "WORD":
            return f"the map has no object that it calls '{phrase.head.text}'"
        such = "such a" if self._of_head(phrase).candidates else "the"
        return f"{such} {phrase.head.text} was {NOT_SEEN}"

    def _related(self, found: Found, condition: Condition, phrase: Phrase) -> Found:
        (other,) = condition.others
        negated = condition.negated != (other.determiner == "NO")
        if other.is_place:
            return self._in_rooms(found, condition.value, other, negated)
        if other.amount or other.determiner == "ALL" or other.head.type == "ME":
            raise CannotTell("the map relates a thing to one other thing at a time")
        anchors = self.things(other)
        if not anchors.candidates and other.conditions and not negated:  # they may be said of the first thing
            found = self._related(found, replace(condition, others=(replace(other, conditions=()),)), phrase)
            for later in other.conditions:
                found = self.narrowed(found, later, phrase)
            return found if found.sure else replace(found, hidden=self._absence(other))
        if not anchors.candidates and (other.is_definite or self.queries.count(anchors).doubt):
            self.doubts.append(self._absence(other))
            return replace(found.where(lambda _: None), hidden=self._absence(other))
        if other.is_definite and anchors.candidates:
            anchors = replace(anchors, sure=self._likeliest(anchors), maybe=() if anchors.sure else anchors.maybe)
        self.landmarks += anchors.sure
        if condition.value == HELD_BY:
            return self._held(found, anchors)
        return self.queries.relate(found, condition.value, anchors, negated)

    def _most_of_color(self, found: Found, color: str) -> Found:
        voxels = {thing.id: self.queries.relations.colors(thing) for thing in found.maybe}
        shares = {i: color_share(own, color) + color_share(own, color, loosely=True) for i, own in voxels.items()}
        least = max(shares.values(), default=0) / CLEARLY_MORE
        return replace(found, maybe=tuple(thing for thing in found.maybe if shares[thing.id] >= least))

    def _without(self, found: Found, exception: Condition) -> Found:
        (other,) = exception.others
        if exception.negated or other.head.type == "WORD":
            raise CannotTell(f"it is not clear what '{other.head.text}' leaves out")
        if other.head.type == "ONE":  # "chairs, except the one in the study"
            left_out = found
            for condition in other.all_conditions:
                left_out = self.narrowed(left_out, condition, other)
        else:
            left_out = self.things(other)
        among = [thing for thing in left_out.sure if thing in found.candidates]
        if len(among) > 1 and not other.is_many:
            raise self.ambiguity(among)
        alike = [o for o in found.candidates if o.label.endswith(f" {other.head.text}") and not other.all_conditions]
        return found.where(lambda thing: None if thing in left_out.maybe else thing not in (*left_out.sure, *alike))

    def _likeliest(self, anchors: Found) -> tuple[MapObject, ...]:
        sure = anchors.sure or (anchors.maybe if len(anchors.maybe) == 1 or _are_peers(anchors) else ())
        return tuple(thing for thing in sure if thing.id in self.chosen) or sure

    def _in_rooms(self, found: Found, relation: str, place: Phrase, negated: bool) -> Found:
        if relation not in ("in", "next to") or (relation == "next to" and place.head.type != "HOME"):
            raise CannotTell(f"the map does not measure what is {relation} a room")
        if place.head.type == "HOME":
            if negated:
                raise CannotTell("the map shows nothing outside the place")
            return found
        rooms = self.rooms(place)
        if not rooms:
            self.doubts.append(f"no room is known as the {place.head.text}")
            is_possible = len(self.queries.map.rooms) <= 1 or self.unknown_rooms()
            if not is_possible:
                raise CannotTell(self.doubts[-1])
            return replace(found.where(lambda _: None), hidden=self.doubts[-1])
        if place.determiner == "ALL" and place.head.text != "rooms":
            raise CannotTell("ask of one room at a time")
        return self.queries.filter(found, rooms, negated=negated)

    def _picked(self, found: Found, pick: Condition) -> Found:
        """The best of those that surely fit. It is only probable if one that may fit could beat it."""
        things = list(found.candidates)
        if pick.test == "NEAREST" and not (pick.others and pick.others[0].is_place):
            anchors = {anchor.id for anchor in objects_among(self._anchors(pick))}
            things = [thing for thing in things if thing.id not in anchors]
            things = things if found.kind.labels else [thing for thing in things if thing.inside is None]
        fitting = {thing.id for thing in found.sure or found.maybe if thing.has_title or found.kind.labels}
        best = self.best([thing for thing in things if thing.id in fitting], pick)
        if best and any(each.id not in fitting for each in self.best(things, pick)):
            self.chance = min(self.chance, LIKELY)
        return replace(found, sure=best, maybe=()) if found.sure else replace(found, maybe=best)

    def _anchors(self, nearest: Condition) -> tuple[Place, ...]:
        return self.places(nearest.others[0]) if nearest.others else (self.robot(),)

    def values(self, places: Sequence[P], pick: Condition) -> tuple[list[tuple[P, float]], str, int]:
        """Each place's value for a superlative, the value's name, and whether the most (1) or least (-1) wins."""
        if pick.test == "NEAREST":
            anchors = self._anchors(pick)
            self.landmarks += objects_among(anchors)
            if len(anchors) > 1 and pick.others[0].head.type == "ANYTHING":
                raise self.ambiguity(anchors)
            far = [(place, min(self.queries.distance(place, anchor) for anchor in anchors)) for place in places]
            return far, "distance", pick.value
        if pick.test == "MOST":
            return [(place, len(self.held_by(place, pick.others[0]).sure)) for place in places], "count", pick.value
        sign, dimension = signed(pick.value)
        return [(place, self.value_of(place, dimension)) for place in places], dimension, sign

    def held_by(self, place: MapObject | Room, phrase: Phrase) -> Found:
        if isinstance(place, Room):
            return self.queries.filter(self.things(phrase), [place])
        return self._held(self.things(phrase), Found((place,)))

    def _held(self, found: Found, holders: Found) -> Found:
        """What a table has is on it. What a cupboard has may be in it, too."""
        on = self.queries.relate(found, "on", holders)
        if all(map(is_a_top, holders.candidates)):
            return on
        inside = self.queries.relate(found, "in", holders)
        sure = tuple(dict.fromkeys(on.sure + inside.sure))
        maybe = tuple(thing for thing in dict.fromkeys(on.maybe + inside.maybe) if thing not in sure)
        chances = {**inside.chances, **on.chances, **{thing.id: inside.chance(thing) for thing in inside.sure}}
        return replace(inside, sure=sure, maybe=maybe, hidden=on.hidden or inside.hidden, chances=chances)

    def _modified(self, found: Found, modifier: Token) -> Found:
        """A "kitchen table" is in the kitchen, and a "desk chair" at a desk."""
        if modifier.type == "PLACE":
            return self.queries.filter(found, placed=modifier.value)
        if modifier.type == "ROOM":
            is_known = bool(self.rooms(Phrase(modifier)))
            return self._in_rooms(found, "in", Phrase(modifier), False) if is_known else found.where(lambda _: None)
        self.doubts.append(f"it is not clear which is a {modifier.text} {found.kind.text}")
        anchors = self.queries.of_kind(modifier.value)
        fitting = {o.id for relation in ("on", "next to") for o in self.queries.relate(found, relation, anchors).sure}
        return found.where(lambda thing: True if thing.id in fitting else None)

    def _by_look(self, found: Found, trait: Condition, phrase: Phrase) -> Found:
        """Such words only choose among several things. They are not measured."""
        self.doubts.append("the map does not measure how things look")
        things = found.sure or found.maybe
        if not phrase.is_definite or phrase.head.is_plural or len(things) < 2:
            return found.where(lambda _: None)
        if trait.test == "SIZED":
            return self._picked(found, replace(trait, test="SIZER"))
        looks = self.queries.similarity.of_objects(f"{trait.value} {phrase.head.text}")
        least = max(looks[thing.id] for thing in things) - CLEARLY_MORE_SIMILAR
        return replace(found, sure=(), maybe=tuple(thing for thing in things if looks[thing.id] > least))

    def _fits(self, thing: MapObject, condition: Condition) -> bool | None:
        if condition.test == "EMPTY":
            contents = self.queries.relate(self.queries.find(), "on" if is_a_top(thing) else "in", Found((thing,)))
            return not self.reaches(contents, Amount(">", 0))
        if condition.test == "HAVE":
            other = condition.others[0]
            if other.head.type == "WORD":
                self.doubts.append(f"the map knows nothing of '{other.head.text}'")
                return None
            held = self.held_by(thing, other)
            self.landmarks += held.sure
            if not held.sure and (held.maybe or held.hidden):
                if held.hidden:
                    self.doubts.append(held.hidden)
                return None
            return self.reaches(held, other.amount or Amount(">", 0))
        if condition.test == "BETWEEN":
            a, b = (self.things(replace(other, amount=None)).candidates for other in condition.others)
            verdicts = [self.queries.relations.is_between(thing, one, two) for one in a for two in b if one is not two]
            if not verdicts:
                self.doubts.append(f"the two ends of 'between' were {NOT_SEEN}")
            return _any_of(verdicts) if verdicts else None
        if condition.test == "WITHIN" and condition.amount:
            anchors = self.meant(condition.others[0])
            reach_m = condition.amount.number * UNITS_M[self.unit]
            self.landmarks += anchors
            gaps_m = [self.queries.relations.gap_m(thing, anchor) for anchor in anchors if anchor.id != thing.id]
            return _any_of([gap_m < reach_m if differ(gap_m, reach_m, "distance") else None for gap_m in gaps_m])
        return self._compares(thing, condition)

    def _compares(self, place: MapObject | Room, condition: Condition) -> bool | None:
        """For "taller than the desk" and "over 1 m tall"."""
        sign, dimension = signed(condition.value)
        own = self.value_of(place, dimension)
        amount = condition.amount
        if amount and dimension == "size" and not isinstance(place, Room):
            raise CannotTell("a size is not one length. Ask how tall, wide or long it is")
        others = [] if amount else self.mapped_places(condition.others[0])
        values = [amount.number * UNITS_M[self.unit]] if amount else [self.value_of(o, dimension) for o in others]
        self.landmarks += objects_among(others)
        self.doubts.append("they are about the same")
        if amount and amount.comparison == "==":
            return not differ(own, values[0], dimension)
        if condition.test == "MEASURES" and amount and amount.comparison[0] == "<":
            sign = -1
        is_room = isinstance(place, Room)
        verdicts = {sign * (own - value) > 0 if differ(own, value, dimension, is_room) else None for value in values}
        return verdicts.pop() if len(verdicts) == 1 else None

    def _room_fits(self, room: Room, condition: Condition) -> bool:
        other = condition.others[0] if condition.others else None
        if condition.test == "HAVE" and other and not other.is_place:
            held = self.held_by(room, other)
            self.landmarks += held.sure
            if other.is_definite:
                return any(thing.room == room.id for thing in self.meant(other))
            return self.reaches(held, other.amount or Amount(">", 0))
        if condition.test == "REL" and other and other.is_place and condition.value in ("in", "next to", "near"):
            ids = {each.id for each in self.places(other) if isinstance(each, Room)}
            return room.id in ids if condition.value == "in" else bool(ids.intersection(room.neighbours))
        if condition.test in ("THAN", "MEASURES") and (verdict := self._compares(room, condition)) is not None:
            return verdict
        raise CannotTell(
            "they are about the same" if condition.test in ("THAN", "MEASURES") else "the map cannot say that of a room"
        )


def _are_peers(found: Found) -> bool:
    """Whether the things that may fit share a sure label, as the two lamps do that "the lamp" may mean."""
    return not found.hidden and len({thing.label for thing in found.maybe}) == 1 and found.maybe[0].is_named


def _any_of(verdicts: Sequence[bool | None]) -> bool | None:
    return any(verdicts) or (None if None in verdicts else False)
