"""Giving a stored map's views and objects the labels of another set, from their embeddings. No picture is needed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agent3d_ros.core.process.plugin_names import is_plugin_name
from agent3d_ros.perception.detectors.detector import COCO_LABELS, DetectorEvidence, NoDetector
from agent3d_ros.perception.labellers.embedding import EmbeddingLabeller, from_cosines
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.objects import UNNAMED, MapObject
from agent3d_ros.scene.semantic_map import SemanticMap


def relabelled_views(
    stored: SemanticMap, visited: SemanticMap, labels: LabelSet, labeller: EmbeddingLabeller
) -> list[Observation]:
    """`visited` is the map as its last visit left it, with the same views and all of a VLM's votes."""
    detector = NoDetector()
    detector.classes = _coco_classes_of(stored)
    evidence = DetectorEvidence(detector, labels)
    renamed = [_renamed(each, labeller, evidence) if each.stored else each for each in stored.observations]
    if "vlm" not in stored.provenance.models:
        return renamed
    indices = [labels.index_of(name) for name in visited.model_labels.names]
    return [_with_votes(new, voted, indices) for new, voted in zip(renamed, visited.observations, strict=True)]


def relabelled_object(
    thing: MapObject, stored: SemanticMap, labels: LabelSet, labeller: EmbeddingLabeller
) -> MapObject:
    """What it is called if fusion does not find it again: the same under the new labels, or else only a guess."""
    if thing.untaught:  # the mapper teaches it again
        thing = thing.named_so(thing.untaught)
    if thing.corrected:
        return thing
    thing = replace(thing, chances=tuple(each for each in thing.chances if each[0] in labels.names))
    index = labels.index_of(thing.likeliest_label)
    if index is not None and not labels.labels[index].structure:
        name = labels.names[index]
        return replace(thing, label=name) if thing.is_named else replace(thing, guess=name)
    is_structure = [bool(each.structure) for each in labels.labels]
    scores = labeller.cosines(stored.embeddings[thing.id][None])[0] - is_structure  # an object is no wall or floor
    return replace(thing, label=UNNAMED, guess=labels.names[int(scores.argmax())], chances=())


def _coco_classes_of(stored: SemanticMap) -> list[str]:
    """Those that its detector knew. Of a plug-in, only what it has reported is known."""
    name = stored.provenance.models.get("detector")
    if name and is_plugin_name(name):
        return sorted(COCO_LABELS.keys() & {kind for each in stored.observations for kind in each.detected["kind"]})
    return list(COCO_LABELS) if name else []


def _renamed(observation: Observation, labeller: EmbeddingLabeller, evidence: DetectorEvidence) -> Observation:
    detected = observation.detected.copy()
    detected["kind"][~np.isin(detected["kind"], list(COCO_LABELS))] = ""  # only the detector itself knows its others
    chances = from_cosines(labeller.cosines(observation.embeddings))
    return observation.with_probabilities(evidence.weighed(chances, detected))


def _with_votes(renamed: Observation, voted: Observation, indices: Sequence[int | None]) -> Observation:
    """A region keeps its votes if the new labels have its likeliest one. `indices` are the old labels' among those."""
    if not renamed.stored or renamed.region_count != voted.region_count:
        return renamed
    votes = voted.probabilities
    carried = np.zeros_like(renamed.probabilities)
    for old, new in enumerate(indices):
        if new is not None:
            carried[:, new] += votes[:, old]
    keeps = np.array([new is not None for new in indices])[votes.argmax(axis=1)] & (votes.sum(axis=1) > 0.5)
    carried /= np.maximum(carried.sum(axis=1, keepdims=True), 1e-9)
    return renamed.with_probabilities(np.where(keeps[:, None], carried, renamed.probabilities))
