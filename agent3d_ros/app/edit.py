"""Correcting a stored map, and giving it other labels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.revising import revise, stored_at
from agent3d_ros.core.errors import InputError
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.perception.detectors.detector import COCO_LABELS, DetectorEvidence, NoDetector
from agent3d_ros.perception.embedders.phrases import TextEmbedder
from agent3d_ros.perception.labellers.embedding import EmbeddingLabeller, from_cosines
from agent3d_ros.perception.labels import LabelSet, load_labels
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.objects import UNNAMED, MapObject
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.storage.map_folder import MapFolder
from agent3d_ros.storage.revision_log import Revision
from agent3d_ros.storage.store import RevisionStep


def edit_map(folder: str | Path, *edits: Edit) -> SemanticMap:
    """Apply the edits to the map in `folder`, in order: all of them, or none."""
    step = RevisionStep("edit", "; ".join(edit.words for edit in edits), edits)
    return revise(folder, lambda stored: edited(stored, edits), step)


def relabel_map(folder: str | Path, labels: str | Path, settings: Settings | None = None) -> SemanticMap:
    """Name the stored regions with another label set. Objects keep their ids, and people's edits stay."""
    chosen = (settings or load_settings()).changed(labels=str(labels), labeller="embedding", mode="grounded")
    with stored_at(folder) as store:
        stored, chain = (opened := store.folder).open(), opened.log.since_last_visit()
        built = _as_it_was(opened, chain, load_labels(chosen.labels))
        built = built or relabelled(stored, chosen, opened.open(chain[0].number))
        built = replace(built, next_id=max(built.next_id, stored.next_id))
        return store.commit(built, RevisionStep("relabel", chosen.public()["labels"]), stored.revision)


def _as_it_was(opened: MapFolder, chain: Sequence[Revision], labels: LabelSet) -> SemanticMap | None:
    """The map as it last was with these labels, and the edits since; unless those are of objects that it lacked."""
    lasts = [i for i in range(len(chain)) if i + 1 == len(chain) or chain[i + 1].kind == "relabel"]
    for i in reversed(lasts):
        if (earlier := opened.open(chain[i].number)).model_labels.labels == labels.labels and earlier.is_labelled:
            with suppress(InputError):
                edits = [edit for revision in chain[i + 1 :] for edit in revision.edits]
                return edited(earlier, edits) if edits else earlier
    return None


def relabelled(stored: SemanticMap, settings: Settings, visited: SemanticMap | None = None) -> SemanticMap:
    """`visited` is the map as its last visit left it, with the same views and all of a VLM's votes."""
    if not stored.is_labelled:
        raise InputError("This map has no embeddings, since no labeller saw its views. Map its source again with one.")
    model = stored.provenance.models["embeddings"]
    parts = Parts(settings.changed(embedding_model=model))
    labeller = EmbeddingLabeller.of(parts.labels, TextEmbedder(model))
    detector = NoDetector()
    detector.classes = list(COCO_LABELS) if "detector" in stored.provenance.models else []
    evidence = DetectorEvidence(detector, parts.labels)

    observations = [_renamed(each, labeller, evidence) if each.stored else each for each in stored.observations]
    if "vlm" in stored.provenance.models:
        voted = visited or stored
        indices = [parts.labels.index_of(name) for name in voted.model_labels.names]
        observations = [_with_votes(*pair, indices) for pair in zip(observations, voted.observations, strict=True)]
    objects = [_translated(thing, stored, parts.labels, labeller) for thing in stored.objects]
    mapper = parts.mapper(replace(stored, objects=objects).with_model_labels(parts.labels, observations))
    mapper.label_anew()
    mapper.find_rooms(parts.room_embeddings)
    built = mapper.snapshot()
    provenance = replace(
        stored.provenance, settings=stored.provenance.settings | {"labels": settings.public()["labels"]}
    )
    labelling = {name: getattr(built, name) for name in ("geometry", "label_set", "objects", "embeddings", "next_id")}
    return replace(
        stored,
        **labelling,
        observations=observations,
        layout=built.layout,
        history=built.history,
        change_pictures=built.change_pictures,
        provenance=provenance,
    )


def _renamed(observation: Observation, labeller: EmbeddingLabeller, evidence: DetectorEvidence) -> Observation:
    detected = observation.detected.copy()
    detected["kind"][~np.isin(detected["kind"], list(COCO_LABELS))] = ""  # only the detector itself knows its others
    chances = from_cosines(labeller.cosines(observation.embeddings))
    return observation.with_probabilities(evidence.weighed(chances, detected))


def _with_votes(renamed: Observation, voted: Observation, indices: Sequence[int | None]) -> Observation:
    """A region keeps its votes if the new labels have its likeliest one. `indices` are the old labels' among those."""
    if not renamed.stored or renamed.region_count != voted.region_count:
        return renamed
    votes, carried = voted.probabilities, np.zeros_like(renamed.probabilities)
    for old, new in enumerate(indices):
        if new is not None:
            carried[:, new] += votes[:, old]
    keeps = np.array([new is not None for new in indices])[votes.argmax(axis=1)] & (votes.sum(axis=1) > 0.5)
    carried /= np.maximum(carried.sum(axis=1, keepdims=True), 1e-9)
    return renamed.with_probabilities(np.where(keeps[:, None], carried, renamed.probabilities))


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
