"""How much a map's objects and regions look like a phrase."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.process.plugin_names import is_plugin_name
from agent3d_ros.perception.embedders.phrases import query_embedder
from agent3d_ros.perception.embedders.plugin import plugin_embedder
from agent3d_ros.scene.semantic_map import SemanticMap

SAME_PLACE_M = 0.35  # two views must show a region that looks like a phrase, in places no farther apart
ANY_PHRASES = ("thing", "object", "something", "place")
FILLERS = {"a", "an", "the", "with", "of", "and", "that", "is", "has", "my", "one", *ANY_PHRASES}
DESCRIBED = 0.1  # added to the similarity, for a description that has all of a phrase's words
MOST_REGIONS = 12  # only the places of so many of the best regions are compared


@dataclass(frozen=True, eq=False)
class RegionMatch:
    """A place that regions of several views show, the most similar first. `points` are those of the first.

    `lead` is that of the second view, since one alone proves little.
    """

    views: tuple[int, ...]
    points: Array
    lead: float


class PhraseSimilarity:
    """A `lead` is how much more like the phrase something looks than like any label, in cosine similarity."""

    def __init__(self, semantic_map: SemanticMap) -> None:
        self._map = semantic_map

    def of_objects(self, phrase: str) -> dict[int, float]:
        """By id. Some objects, pictures above all, resemble every phrase a little: that much is taken off."""
        wanted, *anything = embed(self._map, [phrase, *ANY_PHRASES])
        direction = wanted - np.mean(anything, axis=0)
        looks = {number: float(embedding @ direction) for number, embedding in self._map.embeddings.items()}
        return {number: look + DESCRIBED * self._described_share(number, phrase) for number, look in looks.items()}

    def lead_of(self, number: int, phrase: str) -> float:
        embedding = self._map.embeddings[number]
        if not embedding.any():  # no view gave it a look
            return -1.0
        return float(embedding @ self._centred([phrase])[0] - (self._labels @ embedding).max())

    def is_described(self, number: int, phrase: str) -> bool:
        return self._described_share(number, phrase) == 1

    def in_views(self, phrase: str) -> RegionMatch | None:
        """The place that two views show as most like the phrase, whether or not it became an object."""
        if not self._regions:
            return None
        leads = self._embeddings @ self._centred([phrase])[0] - self._best_label_scores
        best = [i for i in np.argsort(-leads)[:MOST_REGIONS] if leads[i] > 0]
        shown = {i: self._points_of(*self._regions[i]) for i in best}
        centers = {i: np.median(points, axis=0) for i, points in shown.items() if len(points)}
        places = []
        for i, center in centers.items():
            same = [j for j, other in centers.items() if np.linalg.norm(other - center) < SAME_PLACE_M]
            views = tuple(dict.fromkeys(self._regions[j][0] for j in (i, *same)))
            if second := [j for j in same if self._regions[j][0] != views[0]]:
                places.append(RegionMatch(views, shown[i], float(min(leads[i], leads[second[0]]))))
        return max(places, key=lambda place: place.lead, default=None)

    def _described_share(self, number: int, phrase: str) -> float:
        """The share of the phrase's words that are in the object's description or label. 0 with no description."""
        words = _content_words(phrase)
        return len(words & self._descriptions.get(number, set())) / max(len(words), 1)

    def _points_of(self, view: int, region: int) -> Array:
        observation = self._map.observations[view]
        points, is_measured = observation.view.points()
        return points[observation.regions[is_measured] == region]

    def _centred(self, phrases: list[str]) -> Array:
        """Their embeddings, less half of what each has in common with the whole map, as "room" has much."""
        own = embed(self._map, phrases)
        return own - 0.5 * np.outer(own @ self._mean, self._mean) / max(self._mean @ self._mean, 1e-9)

    @cached_property
    def _descriptions(self) -> dict[int, set[str]]:
        described = (thing for thing in self._map.objects if thing.description)
        return {thing.id: _content_words(f"{thing.label}, {thing.description}") for thing in described}

    @cached_property
    def _embeddings(self) -> Array:
        own = [each.embeddings for each in self._map.observations if each.region_count]
        return np.concatenate(own) if own else np.zeros((0, 1))

    @cached_property
    def _mean(self) -> Array:
        return self._embeddings.mean(axis=0)

    @cached_property
    def _labels(self) -> Array:
        return self._centred(self._map.model_labels.names)

    @cached_property
    def _regions(self) -> list[tuple[int, int]]:
        """The view and the region of each row of `_embeddings`."""
        return [(view, i) for view, each in enumerate(self._map.observations) for i in range(each.region_count)]

    @cached_property
    def _best_label_scores(self) -> Array:
        return (self._embeddings @ self._labels.T).max(axis=1)


def _content_words(text: str) -> set[str]:
    """In the singular, and without what is denied: "no lid" says nothing for a lid."""
    affirmed = re.sub(r"\b(?:no|not|without)\b[^,;.]*", "", text.casefold())
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", affirmed) if word not in FILLERS}


def embed(semantic_map: SemanticMap, phrases: list[str]) -> Array:
    check_plugin(semantic_map)
    return query_embedder(semantic_map.provenance.models["embeddings"]).phrases(phrases)


def check_plugin(semantic_map: SemanticMap) -> None:
    """If a plug-in embedded the map, it must be allowed. Its code may also have changed since."""
    name = semantic_map.provenance.models["embeddings"]
    if not is_plugin_name(name):
        return
    channels = plugin_embedder(name).channels
    stored = next((each.embeddings.shape[1] for each in semantic_map.observations if each.region_count), channels)
    if stored != channels:
        raise InputError(
            f"The embedder {name} gives vectors of {channels} numbers, and the map holds vectors of {stored}. "
            "Use the version that made the map, or map the place anew."
        )
