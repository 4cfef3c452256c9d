"""Correcting a stored map, and giving it other labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from agent3d_ros.app.parts import Parts
from agent3d_ros.app.revising import revise
from agent3d_ros.core.errors import InputError
from agent3d_ros.mapping.edits import edited
from agent3d_ros.perception.detection import COCO_LABELS, DetectorEvidence, NoDetector
from agent3d_ros.perception.labellers import EmbeddingLabeller, from_cosines
from agent3d_ros.perception.labels import LabelSet
from agent3d_ros.perception.observation import Observation
from agent3d_ros.perception.phrases import TextEmbedder
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.objects import UNNAMED, MapObject
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings, load_settings


def edit_map(folder: str | Path, *edits: Edit) -> SemanticMap:
    """Apply the edits to the map in `folder`, in order: all of them, or none."""
    return revise(folder, lambda stored: edited(stored, edits))


def relabel_map(folder: str | Path, labels: str | Path, settings: Settings | None = None) -> SemanticMap:
    """Name the stored regions with another label set. Objects keep their ids, and people's edits stay."""
    chosen = (settings or load_settings()).changed(labels=str(labels), labeller="embedding", mode="grounded")
    return revise(folder, lambda stored: relabelled(stored, chosen))


def relabelled(stored: SemanticMap, settings: Settings) -> SemanticMap:
    if not stored.is_labelled:
        raise InputError("This map has no embeddings, since no labeller saw its views. Map its source again with one.")
    model = stored.provenance.models["embeddings"]
    parts = Parts(settings.changed(embedding_model=model))
    labeller = EmbeddingLabeller.of(parts.labels, TextEmbedder(model))
    detector = NoDetector()
    detector.classes = list(COCO_LABELS) if "detector" in stored.provenance.models else []
    evidence = DetectorEvidence(detector, parts.labels)

    observations = [_renamed(each, labeller, evidence) if each.stored else each for each in stored.observations]
    objects = [_translated(thing, stored, parts.labels, labeller) for thing in stored.objects]
    mapper = parts.mapper(replace(stored, objects=objects).with_model_labels(parts.labels, observations))
    mapper.label_anew()
    mapper.find_rooms(parts.room_embeddings)
    built = mapper.snapshot()
    provenance = replace(stored.provenance, settings=stored.provenance.settings | {"labels": settings.labels})
    labelling = {name: getattr(built, name) for name in ("geometry", "label_set", "objects", "embeddings", "next_id")}
    return replace(
        stored,
        **labelling,
        observations=observations,
        layout=built.layout,
        history=built.history,
        provenance=provenance,
    )


def _renamed(observation: Observation, labeller: EmbeddingLabeller, evidence: DetectorEvidence) -> Observation:
    detected = observation.detected.copy()
    detected["kind"][~np.isin(detected["kind"], list(COCO_LABELS))] = ""  # only the detector itself knows its others
    chances = from_cosines(labeller.cosines(observation.embeddings))
    return observation.with_probabilities(evidence.weighed(chances, detected))


def _translated(thing: MapObject, stored: SemanticMap, labels: LabelSet, labeller: EmbeddingLabeller) -> MapObject:
    """What it is called if fusion does not find it again: the same under the new labels, or else only a guess."""
    index = labels.index_of(thing.likeliest_label)
    if thing.corrected:
        return thing
    if index is not None and not labels.labels[index].structure:
        name = labels.names[index]
        return replace(thing, label=name) if thing.is_named else replace(thing, guess=name)
    cosines = labeller.cosines(stored.embeddings[thing.id][None])[0] - [bool(each.structure) for each in labels.labels]
    return replace(thing, label=UNNAMED, guess=labels.names[int(cosines.argmax())])
