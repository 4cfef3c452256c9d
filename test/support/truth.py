"""Stand-ins for the models that answer from a scene's truth. They test behaviour, and say nothing of accuracy."""

import zlib
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest
from scipy.spatial import cKDTree

from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.perception.embedders.phrases import TextEmbedder
from agent3d_ros.perception.labellers.embedding import EmbeddingLabeller
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.perception.observation import Observation, nothing_detected
from agent3d_ros.perception.observer import GLANCE_TILES
from agent3d_ros.perception.segmenters.supports import SMALL_M
from agent3d_ros.sources.demo.flat import generate_flat

INDOOR = load_labels("indoor")
CHANNELS = 768
DESCRIPTOR_CHANNELS = 384
LEAST_PIXELS = 12
WITHIN_M = 0.25  # what lies farther from every true surface gets no region
WORD_WEIGHT = 0.5  # of a word such as "red", against 1 for the name of a thing


@cache
def _direction(word):
    vector = np.random.default_rng(zlib.crc32(word.encode())).normal(size=CHANNELS)
    return vector / np.linalg.norm(vector)


def _unit(vectors):
    return (vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)).astype(np.float32)


@cache
def embedding_of(phrase):
    """All names of an indoor label have one direction. Each other word adds a direction of its own."""
    text = phrase.lower()
    total = np.zeros(CHANNELS)
    for start, end, label in reversed(INDOOR.mentions(text)):
        total += _direction(INDOOR.names[label])
        text = text[:start] + text[end:]
    for word in text.split():
        total += WORD_WEIGHT * _direction(f"word {word}")
    return _unit(total)


def embed(phrases):
    return np.array([embedding_of(phrase) for phrase in phrases]).reshape(-1, CHANNELS)


def descriptor_of(thing):
    """Things look the same if they have one label and one mean colour."""
    color = np.round(np.mean(thing.mesh.colors, axis=0), 1) if thing.mesh.colors is not None else ""
    return _unit((_direction(f"kind {thing.label}") + _direction(f"look {thing.label} {color}"))[:DESCRIPTOR_CHANNELS])


class Truth:
    """Which thing each pixel shows. A thing has a `label` and a `mesh`; the label may be a phrase, as "red sofa"."""

    def __init__(self, things):
        samples = [thing.mesh.sample(0.03)[0] for thing in things]
        self._tree = cKDTree(np.concatenate(samples), balanced_tree=False)
        owners = np.repeat(np.arange(len(things)), [len(points) for points in samples])
        self._owners = np.append(owners, -1)
        self.labels = [thing.label for thing in things]
        self.embeddings = embed(self.labels)
        self.descriptors = np.array([descriptor_of(thing) for thing in things])
        self.is_small = [np.ptp(thing.mesh.vertices, axis=0).max() < SMALL_M for thing in things]

    def things_in(self, view):
        """A picture of the things' numbers, with -1 for none."""
        points, is_measured = view.points()
        picture = np.full(is_measured.shape, -1)
        picture[is_measured] = self._owners[self._tree.query(points, distance_upper_bound=WITHIN_M)[1]]
        return picture


@cache
def demo_truth(seed=0):
    return Truth(generate_flat(seed).things)


class TrueObserver:
    """As Observer. Each thing is one region, and each that is no part of the building is a detection too."""

    def __init__(self, truth, labels):
        self._truth = truth
        self._labeller = EmbeddingLabeller(labels, embed(_phrases_of(labels)))

    def observe(self, view):
        picture = self._truth.things_in(view)
        sizes = np.bincount(picture.ravel() + 1)[1:]
        shown = np.flatnonzero(sizes >= LEAST_PIXELS)
        region_of = np.full(len(self._truth.labels) + 1, -1, np.int16)
        region_of[shown] = np.arange(len(shown))
        embeddings = self._truth.embeddings[shown]
        probabilities = self._labeller.probabilities(embeddings)
        descriptors = self._truth.descriptors[shown]
        return Observation.of(view, region_of[picture], embeddings, probabilities, self._detected(shown), descriptors)

    def glance(self, view):
        picture = self._truth.things_in(view)
        row, column = (np.arange(side) * GLANCE_TILES // side for side in picture.shape)
        tiles = row[:, None] * GLANCE_TILES + column
        return tiles, np.array([self._look_of(picture[tiles == tile]) for tile in range(GLANCE_TILES**2)])

    def close_ups(self, view, boxes):
        picture = self._truth.things_in(view)
        height, width = picture.shape
        looks = []
        for left, top, right, bottom in boxes:
            rows = slice(int(top * height), int(bottom * height) + 1)
            columns = slice(int(left * width), int(right * width) + 1)
            looks.append(self._look_of(picture[rows, columns]))
        return np.array(looks)

    def _detected(self, shown):
        detected = nothing_detected(len(shown))
        for region, thing in enumerate(shown):
            if not self._is_structure(thing):
                detected[region] = region, self._truth.labels[thing], 0.99, self._truth.is_small[thing]
        return detected

    def _is_structure(self, thing):
        return self._truth.labels[thing] in ("wall", "floor", "ceiling")

    def _look_of(self, pixels):
        """As with a real model, a thing stands out against the walls and the floor."""
        things, sizes = np.unique(pixels[pixels >= 0], return_counts=True)
        if not len(things):
            return embedding_of("wall")
        salience = [0.1 if self._is_structure(thing) else 1 for thing in things]
        return self._truth.embeddings[things[np.argmax(sizes * salience)]]


def _phrases_of(labels):
    return [phrase for label in labels.labels for phrase in label.phrases + label.looks]


@contextmanager
def true_models(truth):
    """Within it, every job of this process sees by `truth`, and loads no model."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Parts, "observer", property(lambda parts: TrueObserver(truth, parts.labels)))
        patch.setattr(Parts, "second_looks", 0)
        patch.setattr(Parts, "screened", lambda parts, view: view)
        patch.setattr(Parts, "require_models", lambda parts: None)
        patch.setattr(TextEmbedder, "phrases", lambda embedder, phrases: embed(phrases))
        yield
