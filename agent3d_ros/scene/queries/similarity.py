"""How much a map's objects and regions look like a phrase."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.perception.embedders.phrases import query_embedder
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.scene.tuning import Resemblance

TUNING = Resemblance()
ANY_PHRASES = ("thing", "object", "something", "place")
FILLERS = {"a", "an", "the", "with", "of", "and", "that", "is", "has", "my", "one", *ANY_PHRASES}
DESCRIBED = 0.1  # in cosine, for a description that has all of a phrase's words
MOST_REGIONS = 12  # that are compared for their places


@dataclass(frozen=True, eq=False)
class Spot:
    """A place that regions of several views show, the likest first. `points` are those of the first."""

    views: tuple[int, ...]
    points: Array
    lead: float


class PhraseSimilarity:
    """A `lead` is how much more like the phrase something looks than like any of the map's labels."""

    def __init__(self, semantic_map: SemanticMap) -> None:
        self._map = semantic_map

    def of_objects(self, phrase: str) -> dict[int, float]:
        """By id. Some objects, pictures above all, resemble every phrase a little: that much is taken off."""
        wanted, *anything = embed(self._map, [phrase, *ANY_PHRASES])
        direction = wanted - np.mean(anything, axis=0)
        looks = {number: float(embedding @ direction) for number, embedding in self._map.embeddings.items()}
        return {number: look + DESCRIBED * self.described_share(number, phrase) for number, look in looks.items()}

    def described_share(self, number: int, phrase: str) -> float:
        """Of the phrase's words, those that are in the object's label or in what a VLM said of it, if it said any."""
        words = _telling_words(phrase)
        return len(words & self._descriptions.get(number, set())) / max(len(words), 1)

    def is_described_as(self, number: int, phrase: str) -> bool:
        return self.described_share(number, phrase) == 1

    def lead_of(self, number: int, phrase: str) -> float:
        if not (embedding := self._map.embeddings[number]).any():  # with no look, it resembles nothing
            return -1.0
        return float(embedding @ self._centred(embed(self._map, [phrase]))[0] - (self._labels @ embedding).max())

    def spot_of(self, phrase: str) -> Spot | None:
        embeddings, places, best_label = self._regions
        if not places:
            return None
        leads = embeddings @ self._centred(embed(self._map, [phrase]))[0] - best_label
        best = [i for i in np.argsort(-leads)[:MOST_REGIONS] if leads[i] >= TUNING.least_region_lead]
        shown = {i: points for i in best if len(points := self._points_of(*places[i]))}
        centers = {i: np.median(points, axis=0) for i, points in shown.items()}
        for i, center in centers.items():
            same = [j for j, other in centers.items() if np.linalg.norm(other - center) < TUNING.same_spot_m]
            if len(views := tuple(dict.fromkeys(places[j][0] for j in (i, *same)))) >= TUNING.least_views:
                return Spot(views, shown[i], float(leads[i]))
        return None

    def _points_of(self, view: int, region: int) -> Array:
        observation = self._map.observations[view]
        points, is_measured = observation.view.points()
        return points[observation.regions[is_measured] == region]

    def _centred(self, phrases: Array) -> Array:
        """Less a part of what each phrase has in common with all of the map, as "room" would."""
        return phrases - 0.5 * np.outer(phrases @ self._mean, self._mean) / max(self._mean @ self._mean, 1e-9)

    @cached_property
    def _descriptions(self) -> dict[int, set[str]]:
        described = (thing for thing in self._map.objects if thing.description)
        return {thing.id: _telling_words(f"{thing.label}, {thing.description}") for thing in described}

    @cached_property
    def _embeddings(self) -> Array:
        own = [each.embeddings for each in self._map.observations if each.region_count]
        return np.concatenate(own) if own else np.zeros((0, 1))

    @cached_property
    def _mean(self) -> Array:
        return self._embeddings.mean(axis=0)

    @cached_property
    def _labels(self) -> Array:
        return self._centred(embed(self._map, self._map.model_labels.names))

    @cached_property
    def _regions(self) -> tuple[Array, list[tuple[int, int]], Array]:
        numbered = enumerate(self._map.observations)
        places = [(view, region) for view, each in numbered for region in range(each.region_count)]
        return self._embeddings, places, (self._embeddings @ self._labels.T).max(axis=1) if places else np.zeros(0)


def _telling_words(text: str) -> set[str]:
    """In the singular, and without what is denied: "no lid" says nothing for a lid."""
    affirmed = re.sub(r"\b(?:no|not|without)\b[^,;.]*", "", text.casefold())
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", affirmed) if word not in FILLERS}


def embed(semantic_map: SemanticMap, phrases: list[str]) -> Array:
    return query_embedder(semantic_map.provenance.models["embeddings"]).phrases(phrases)
