"""One map, ready for language: its queries, its words, and the things that words stand for."""

import re
from functools import cached_property

from agent3d_ros.core.errors import InputError
from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.resolving import Resolver
from agent3d_ros.language.parsing.lexicon import Lexicon
from agent3d_ros.language.parsing.tokens import Token
from agent3d_ros.language.query import Phrase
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

    def places_meant(self, phrase: Phrase) -> list[MapObject | Room]:
        """Those that surely fit."""
        resolver = Resolver(self.queries, 0.0)
        try:
            return list(resolver.rooms(phrase) if phrase.is_place else resolver.things(phrase).sure)
        except CannotTell:
            return []

    def objects_in(self, text: str) -> list[MapObject]:
        """For each thing that any text names, the likeliest object: one in a room that it names, if there is one."""
        tokens = self.lexicon.tokens(text)
        rooms = {number for token in tokens if token.type == "ROOM" for number in token.value}
        groups = (sorted(self._called(token), key=lambda thing: thing.room not in rooms) for token in tokens)
        return [things[0] for things in groups if things]

    def _called(self, token: Token) -> tuple[MapObject, ...]:
        """ "Board" may be said of a blackboard, but not "hair" of a chair."""
        if token.type == "NAME":
            return self.queries.present([token.value]).sure
        if token.type == "THING":
            return self.queries.of_kind(token.value).candidates
        word = token.text.split()[-1].removesuffix("s") if token.type == "WORD" else ""
        ending = re.compile(rf"(^|\s|\w{{3}}){re.escape(word)}s?$")
        return tuple(thing for thing in self.map.objects if len(word) > 2 and ending.search(thing.label))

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
            options += self.queries.find(text).sure if plain_name(text) else ()
        if not options:
            advice = "Give an object's id, name or label, or a room as agent3d rooms lists it."
            raise InputError(f"The map has no '{text}'. {advice}")
        if len(options) > 1:
            ids = ", ".join(f"room {each.id}" if isinstance(each, Room) else str(each.id) for each in options)
            raise InputError(f"'{text}' fits more than one: {ids}. Give one of these.")
        return options[0]
