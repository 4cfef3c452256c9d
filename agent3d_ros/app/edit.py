"""Correcting a stored map, and giving it other labels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agent3d_ros.app.assembly.embedders import with_embedder_of
from agent3d_ros.app.assembly.parts import Parts
from agent3d_ros.app.map_editor import MapEditor
from agent3d_ros.app.revising import stored_at
from agent3d_ros.core.errors import InputError
from agent3d_ros.mapping.objects.edits import edited
from agent3d_ros.mapping.relabelling import relabelled_object, relabelled_views
from agent3d_ros.perception.labellers.embedding import EmbeddingLabeller
from agent3d_ros.perception.labels import LabelSet, load_labels
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.storage.loading import MapFolder
from agent3d_ros.storage.revisions.log import Revision
from agent3d_ros.storage.saving import RevisionStep


def edit_map(folder: str | Path, *edits: Edit, settings: Settings | None = None) -> SemanticMap:
    """Apply the edits to the map in `folder`, in order: all of them, or none."""
    return MapEditor(folder, settings).edit(*edits, is_whole=True).map


def relabel_map(folder: str | Path, labels: str | Path, settings: Settings | None = None) -> SemanticMap:
    """Name the stored regions with another label set. Objects keep their ids, and people's edits stay."""
    chosen = (settings or load_settings()).changed(labels=str(labels), labeller="embedding", mode="grounded", things="")
    with stored_at(folder) as store:
        opened = store.folder
        stored = opened.open()
        chain = opened.log.since_last_visit()
        built = _as_it_was(opened, chain, load_labels(chosen.labels))
        built = built or _relabelled(stored, chosen, opened.open(chain[0].number))
        built = replace(built, next_id=max(built.next_id, stored.next_id))
        return store.commit(built, RevisionStep("relabel", chosen.public()["labels"]), stored.revision)


def _as_it_was(opened: MapFolder, chain: Sequence[Revision], labels: LabelSet) -> SemanticMap | None:
    """The map as it last was with these labels, and the edits since; unless those are of objects that it lacked."""
    last_of_each_set = [i for i in range(len(chain)) if i + 1 == len(chain) or chain[i + 1].kind == "relabel"]
    for i in reversed(last_of_each_set):
        earlier = opened.open(chain[i].number)
        if earlier.model_labels.labels == labels.labels and earlier.is_labelled:
            edits = [edit for revision in chain[i + 1 :] for edit in revision.edits]
            with suppress(InputError):
                return edited(earlier, edits) if edits else earlier
    return None


def _relabelled(stored: SemanticMap, settings: Settings, visited: SemanticMap) -> SemanticMap:
    """`visited` is the map as its last visit left it."""
    if not stored.is_labelled:
        raise InputError("This map has no embeddings, since no labeller saw its views. Map its source again with one.")
    parts = Parts(with_embedder_of(stored, settings), load_labels(settings.labels))
    labeller = EmbeddingLabeller.of(parts.labels, parts)
    observations = relabelled_views(stored, visited, parts.labels, labeller)
    objects = [relabelled_object(thing, stored, parts.labels, labeller) for thing in stored.objects]

    mapper = parts.mapper(replace(stored, objects=objects).with_model_labels(parts.labels, observations))
    mapper.label_anew()
    mapper.find_rooms(parts.room_embeddings)
    built = mapper.snapshot()

    fused = ["geometry", "label_set", "objects", "embeddings", "descriptors", "next_id", "layout", "history"]
    fused.append("change_pictures")
    noted = stored.provenance.settings | {"labels": settings.public()["labels"]}
    return replace(
        stored,
        **{name: getattr(built, name) for name in fused},
        observations=observations,
        provenance=replace(stored.provenance, settings=noted),
    )
