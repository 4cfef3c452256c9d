"""Finding a phrase among a map's objects."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from agent3d_ros.errors import InputError
from agent3d_ros.mapping.objects import MapObject
from agent3d_ros.mapping.semantic_map import SemanticMap

if TYPE_CHECKING:
    from agent3d_ros.perception.siglip import TextEmbedder

_ANYTHING = ("thing", "object", "something", "place")
LABEL_BONUS = 0.1  # more than the spread of cosines between a good and a poor match


@dataclass(frozen=True)
class Match:
    """`score` ranks the matches of one phrase and is no probability. `named` says that the phrase names the object's label."""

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
    # Some objects, pictures above all, resemble every phrase a little. That much is taken off.
    wanted, *anything = _embedder(semantic_map.provenance.models["embeddings"]).phrases([phrase.strip(), *_ANYTHING])
    likeness = semantic_map.semantics.embeddings @ (wanted - np.mean(anything, axis=0))
    # In "the lamp by the sofa" the first name is the thing that is sought.
    sought = [semantic_map.labels[i] for i in semantic_map.label_set.mentioned(phrase)[:1]]
    matches = [
        Match(
            thing,
            round(float(likeness[thing.id]) + (thing.label in sought) * LABEL_BONUS * (1 + thing.confidence) / 2, 4),
            thing.label in sought,
        )
        for thing in semantic_map.objects
    ]
    return sorted(matches, key=lambda match: -match.score)[:count]


@cache
def _embedder(model: str) -> "TextEmbedder":
    from agent3d_ros.perception.siglip import TextEmbedder

    return TextEmbedder(model)
