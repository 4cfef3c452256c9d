"""Which things in the map a sentence is about."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import InputError
from agent3d_ros.language.locating import embed, likeness
from agent3d_ros.language.parser import Noun, Sentence, read
from agent3d_ros.scene.names import plain_name, referents
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.relations import Relations
from agent3d_ros.scene.rooms import Room
from agent3d_ros.scene.semantic_map import SemanticMap

LEAST_GLIMPSES = 3
SMALL_M = 1.0


@dataclass(frozen=True)
class Subject:
    """What a noun stands for: objects, best first; or else glimpses, each a view and a region that looks like it."""

    noun: Noun
    objects: tuple[MapObject, ...] = ()
    glimpses: tuple[tuple[int, int], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.objects or self.glimpses)

    @property
    def views(self) -> tuple[int, ...]:
        return self.objects[0].views if self.objects else tuple(dict.fromkeys(view for view, _ in self.glimpses))


class Grounding:
    def __init__(self, semantic_map: SemanticMap) -> None:
        self.map, self.relations = semantic_map, Relations(semantic_map)
        self._names = referents(semantic_map)

    @property
    def has_objects(self) -> bool:
        return "embeddings" in self.map.provenance.models

    @property
    def named(self) -> list[MapObject]:
        return [thing for thing in self.map.objects if thing.is_named]

    def read(self, text: str) -> Sentence:
        return read(text, self.map.label_set, self._names)

    def things(self, sentence: Sentence) -> list[Noun]:
        """The nouns that are not the building itself."""
        return [n for n in sentence.nouns if n.label is None or self.map.label_set.labels[n.label].structure is None]

    def labelled(self, noun: Noun, in_any_room: bool = False) -> list[MapObject]:
        """The object with the noun's name; or those with its label, the surest and largest first."""
        label = None if noun.label is None else self.map.labels[noun.label]
        own = [o for o in self.map.objects if o.id == noun.object or o.label == label]
        own = own if in_any_room else _within(noun, own)
        return sorted(own, key=lambda o: -o.confidence * len(self.relations.points(o)) ** 0.5)

    def guessed(self, noun: Noun) -> list[MapObject]:
        """The unnamed objects that may be what the noun names."""
        guess = "" if noun.label is None else self.map.labels[noun.label]
        return _within(noun, [o for o in self.map.objects if o.guess == guess])

    def subject(self, noun: Noun, sentence: Sentence) -> Subject:
        objects = self.labelled(noun)
        if noun.object is not None:
            return Subject(noun, tuple(objects))
        if not objects:
            # "Table" may be said of a coffee table and "board" of a blackboard, but not "hair" of a chair.
            word = re.escape(noun.text.split()[-1].removesuffix("s"))
            objects = [o for o in self.named if re.search(rf"(^|\s|\w{{3}}){word}s?$", o.label) and len(word) > 2]
            objects = _within(noun, objects)
        if not (objects := objects or self.guessed(noun)):
            return Subject(noun, glimpses=() if noun.within else self._glimpses(noun))
        if len(objects) > 1:
            cost = {o: 0.15 * rank for rank, o in enumerate(objects)}
            for landmarks in (self.labelled(other) for other in sentence.nouns if other.start > noun.start):
                for o in objects:
                    cost[o] += min(
                        (self.relations.gap_m(o, landmark) for landmark in landmarks if landmark is not o), default=0
                    )
            if not noun.bare:
                looks = likeness(self.map, noun.text)
                cost = {o: value - 30 * looks[o.id] for o, value in cost.items()}
            objects = sorted(objects, key=lambda o: cost[o])
        return Subject(noun, tuple(objects))

    def _glimpses(self, noun: Noun) -> tuple[tuple[int, int], ...]:
        """Regions that are more like the noun than like any label. A few are taken for chance."""
        if noun.label is not None and (self.map.label_set.labels[noun.label].span or 0) > SMALL_M:
            return ()  # anything this large would have become an object
        embeddings, places, best_label = self._regions
        if not len(places):
            return ()
        cosines = embeddings @ embed(self.map, [noun.text if noun.label is None else self.map.labels[noun.label]])[0]
        margin = cosines - 0.5 * cosines.mean() - best_label
        found = [places[i] for i in np.argsort(-margin)[: np.sum(margin >= -1e-6)]]
        return tuple(found[:8]) if len(found) >= LEAST_GLIMPSES else ()

    @cached_property
    def _regions(self) -> tuple[Array, list[tuple[int, int]], Array]:
        observations = self.map.observations
        places = [(view, region) for view, o in enumerate(observations) for region in range(o.region_count)]
        if not places:
            return np.zeros(0), [], np.zeros(0)
        embeddings = np.concatenate([o.embeddings for o in observations if o.region_count])
        cosines = embeddings @ embed(self.map, self.map.labels).T
        return embeddings, places, (cosines - 0.5 * cosines.mean(axis=0)).max(axis=1)


def _within(noun: Noun, things: list[MapObject]) -> list[MapObject]:
    return [thing for thing in things if not noun.within or thing.room in noun.within]


def place_named(semantic_map: SemanticMap, text: str) -> MapObject | Room:
    """The one thing or room that an id, a name, a label or a kind of room stands for."""
    ground, options = Grounding(semantic_map), list[MapObject | Room]()
    sentence = ground.read(f"the {plain_name(text)}")
    if sentence.nouns:
        options += ground.labelled(sentence.nouns[0]) if len(sentence.nouns) == 1 and sentence.nouns[0].bare else []
    elif sentence.places:
        options += [room for room in semantic_map.rooms if room.id in sentence.places[0].rooms]
    else:
        options += [thing for thing in semantic_map.objects if str(thing.id) == text.strip()]
    if not options:
        raise InputError(
            f"The map has no '{text}'. Give an object's id, name or label, or a room as agent3d rooms lists it."
        )
    if len(options) > 1:
        ids = ", ".join(f"room {each.id}" if isinstance(each, Room) else str(each.id) for each in options)
        raise InputError(f"'{text}' fits more than one: {ids}. Give one of these.")
    return options[0]
