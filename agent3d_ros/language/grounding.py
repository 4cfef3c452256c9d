"""One map, ready for language: its queries, its words, and a loose reading of which things a sentence names."""

import re
from functools import cached_property

from agent3d_ros.core.errors import InputError
from agent3d_ros.language.parsing.mentions import Noun, Sentence, read
from agent3d_ros.language.parsing.tokens import Lexicon
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.names import place_called, plain_name
from agent3d_ros.scene.queries.queries import Queries
from agent3d_ros.scene.rooms.layout import NamedPlace, Room
from agent3d_ros.scene.semantic_map import SemanticMap


class Grounding:
    def __init__(self, semantic_map: SemanticMap) -> None:
        self.map = semantic_map
        self.queries = Queries(semantic_map)
        self.relations = self.queries.relations

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(self.queries)

    @property
    def has_objects(self) -> bool:
        return "embeddings" in self.map.provenance.models

    def read(self, text: str) -> Sentence:
        return read(text, self.map.label_set, self.queries.names)

    def things(self, sentence: Sentence) -> list[Noun]:
        """The nouns that are not the building itself."""
        return [n for n in sentence.nouns if n.label is None or self.map.label_set.labels[n.label].structure is None]

    def labelled(self, noun: Noun) -> list[MapObject]:
        """The object with the noun's name; or those with its label, the surest and largest first."""
        labels = [] if noun.label is None else self.map.label_set.family(noun.label)
        return _within(noun, [o for o in self.queries.find().sure if o.id == noun.object or o.label in labels])

    def meant_by(self, noun: Noun, sentence: Sentence) -> list[MapObject]:
        """The objects that a noun may stand for, the likeliest first."""
        objects = self.labelled(noun)
        if noun.object is not None:
            return objects
        if not objects:
            # "Table" may be said of a coffee table and "board" of a blackboard, but not "hair" of a chair.
            word = re.escape(noun.text.split()[-1].removesuffix("s"))
            ending = re.compile(rf"(^|\s|\w{{3}}){word}s?$")
            objects = _within(noun, [o for o in self.map.objects if len(word) > 2 and ending.search(o.label)])
        guess = "" if noun.label is None else self.map.labels[noun.label]
        objects = objects or _within(noun, [o for o in self.map.objects if o.guess == guess])
        if len(objects) < 2:
            return objects
        cost = {o: 0.15 * rank for rank, o in enumerate(objects)}
        for landmarks in (self.labelled(other) for other in sentence.nouns if other.start > noun.start):
            for o in objects:
                cost[o] += min((self.relations.gap_m(o, other) for other in landmarks if other is not o), default=0)
        if not noun.bare:
            looks = self.queries.similarity.of_objects(noun.text)
            cost = {o: value - 30 * looks[o.id] for o, value in cost.items()}
        return sorted(objects, key=lambda o: cost[o])

    def objects_in(self, text: str) -> list[MapObject]:
        sentence = self.read(text)
        return [thing for noun in self.things(sentence) for thing in self.meant_by(noun, sentence)[:1]]

    def route_end(self, text: str) -> MapObject | Room | NamedPlace:
        return place_called(self.map, text) or self.place_named(text)

    def place_named(self, text: str) -> MapObject | Room:
        """The one thing, room or zone that an id, a name, a label or a kind of room stands for."""
        referent = self.queries.names.get(plain_name(text))
        options: list[MapObject | Room] = []
        if referent and referent.rooms:
            options += self.queries.rooms(text)
        elif text.strip().isdecimal() and not referent:
            options += self.queries.present([int(text)]).sure
        else:
            nouns = self.read(f"the {plain_name(text)}").nouns
            if len(nouns) == 1 and nouns[0].bare:
                options += self.labelled(nouns[0])
        if not options:
            advice = "Give an object's id, name or label, or a room as agent3d rooms lists it."
            raise InputError(f"The map has no '{text}'. {advice}")
        if len(options) > 1:
            ids = ", ".join(f"room {each.id}" if isinstance(each, Room) else str(each.id) for each in options)
            raise InputError(f"'{text}' fits more than one: {ids}. Give one of these.")
        return options[0]


def _within(noun: Noun, things: list[MapObject]) -> list[MapObject]:
    return [thing for thing in things if not noun.within or thing.room in noun.within]
