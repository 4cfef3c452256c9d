"""Finding a phrase among a map's objects."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from agent3d_ros.core.camera import Array
from agent3d_ros.core.errors import InputError
from agent3d_ros.language.parser import read
from agent3d_ros.perception.phrases import TextEmbedder
from agent3d_ros.scene.names import referents
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.semantic_map import SemanticMap

ANYTHING = ("thing", "object", "something", "place")
LABEL_BONUS = 0.1  # more than the spread of cosines between a good and a poor match
NAME_BONUS = 1.0


@dataclass(frozen=True)
class Match:
    """`score` ranks the matches of one phrase and is no probability. `named`: the phrase has its label or its name."""

    object: MapObject
    score: float
    named: bool


def locate(semantic_map: SemanticMap, phrase: str, count: int = 5) -> list[Match]:
    """The `count` objects most like `phrase`, best first."""
    if not phrase.strip():
        raise InputError("The phrase is empty. Say what to look for, such as 'red chair'.")
    if "embeddings" not in semantic_map.provenance.models:
        raise InputError(
            "This map was made with --labeller none, so it has no objects. Map the source again with a labeller."
        )
    if not semantic_map.objects:
        return []
    looks = likeness(semantic_map, phrase.strip())
    # In "the lamp by the sofa" the first noun is the thing that is sought.
    nouns = read(phrase, semantic_map.label_set, referents(semantic_map)).nouns[:1]
    sought = [semantic_map.labels[noun.label] for noun in nouns if noun.label is not None]
    called, rooms = [noun.object for noun in nouns], [room for noun in nouns for room in noun.within]
    matches = [
        Match(
            thing,
            round(looks[thing.id] + _bonus(thing, sought) + NAME_BONUS * (thing.id in called), 4),
            thing.label in sought or thing.id in called,
        )
        for thing in semantic_map.objects
        if not rooms or thing.room in rooms
    ]
    return sorted(matches, key=lambda match: -match.score)[:count]


def _bonus(thing: MapObject, sought: list[str]) -> float:
    """An unnamed thing's guess counts as a name of no confidence."""
    if thing.likeliest_label not in sought:
        return 0.0
    return LABEL_BONUS * (1 + thing.confidence * thing.is_named) / 2


def likeness(semantic_map: SemanticMap, phrase: str) -> dict[int, float]:
    """By object id. Some objects, pictures above all, resemble every phrase a little: that much is taken off."""
    wanted, *anything = embed(semantic_map, [phrase, *ANYTHING])
    direction = wanted - np.mean(anything, axis=0)
    return {number: float(embedding @ direction) for number, embedding in semantic_map.embeddings.items()}


def embed(semantic_map: SemanticMap, phrases: list[str]) -> Array:
    return _embedder(semantic_map.provenance.models["embeddings"]).phrases(phrases)


@cache
def _embedder(model: str) -> TextEmbedder:
    return TextEmbedder(model)
