"""Giving taught labels to what fusion finds, and to the objects that a map has already.

A taught object keeps the models' own naming as `untaught`, and is always judged from that. So its label follows the
examples as they are now, in whatever order they came, and it is never an example itself.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.core.geometry.voxel_map import VoxelMap, taken
from agent3d_ros.mapping.objects.candidates import Candidate
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.selection import label_chances
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.mapping.semantics.open_vocabulary import NO_NAME
from agent3d_ros.mapping.teaching.recognition import Recognition, ThingLook, ThingRecogniser
from agent3d_ros.perception.labels import Label, LabelSet
from agent3d_ros.scene.examples import Example, with_photos
from agent3d_ros.scene.objects import UNNAMED, ObjectNaming
from agent3d_ros.scene.queries.kinds import word_lists
from agent3d_ros.scene.semantic_map import SemanticMap


def add_photos(table: ObjectTable, photos: Sequence[Example]) -> None:
    """The table gains their labels, so that words can ask for a thing that has not been seen yet."""
    names = {}
    for name in dict.fromkeys(each.label for each in photos):
        label = table.labels.in_own_words(name, word_lists()["narrower"])
        if label.structure or name == UNNAMED:
            raise InputError(f"'{name}' is no label for an object. Rename that folder of things, or remove it.")
        index = table.index_of_label(label)
        names[name] = table.labels.names[index]
    table.examples = with_photos(table.examples, [replace(each, label=names[each.label]) for each in photos])


def recogniser_of(table: ObjectTable) -> ThingRecogniser:
    confirmed = [table.example_of(number) for number, each in table.instances.items() if each.is_confirmed]
    return ThingRecogniser.of(table.examples, confirmed, table.labels, table.history)


def recogniser_of_map(built: SemanticMap) -> ThingRecogniser:
    confirmed = [
        Example(thing.label, built.descriptors[thing.id], built.embeddings[thing.id], max(thing.size), object=thing.id)
        for thing in built.objects
        if thing.is_confirmed and thing.id in built.descriptors
    ]
    return ThingRecogniser.of(built.examples, confirmed, built.label_set, built.history)


def recognised_candidates(
    candidates: Sequence[Candidate], part: VoxelMap, recogniser: ThingRecogniser
) -> list[Recognition | None]:
    def look_of(each: Candidate) -> ThingLook:
        points = part.points[each.voxels] if each.points is None else each.points
        return ThingLook(each.descriptor, each.embedding, float(np.ptp(points, axis=0).max()))

    return recogniser.recognise(list(map(look_of, candidates))) if recogniser.labels else [None] * len(candidates)


def taught_candidates(
    candidates: Sequence[Candidate], part: VoxelMap, labels: LabelSet, recogniser: ThingRecogniser
) -> tuple[list[Candidate], LabelSet]:
    """So a thing that no label fitted becomes an object. Also gives `labels` with the taught ones after them."""
    known = set(labels.names)
    labels = LabelSet((*labels.labels, *(each for each in recogniser.labels if each.name not in known)))
    names = labels.names
    taught = []
    for candidate, recognition in zip(candidates, recognised_candidates(candidates, part, recogniser), strict=True):
        candidate = replace(candidate, chances=np.pad(candidate.chances, (0, len(names) - len(candidate.chances))))
        if recognition:
            own = _naming_of(candidate, labels, recognition.label)
            if naming := recognition.renaming(own):
                label = names.index(naming.label)
                chances = candidate.chances * (1 - naming.confidence)
                chances[label] += naming.confidence
                candidate = replace(candidate, label=label, named=naming.confidence, chances=chances, untaught=own)
        taught.append(candidate)
    return taught, labels


def rename_objects(table: ObjectTable) -> None:
    """Brings the table's labels into line with its examples."""
    recogniser = recogniser_of(table)
    open_to_it = {
        number: each
        for number, each in table.instances.items()
        if (recogniser.labels or each.untaught) and not each.is_confirmed
    }
    looks = [ThingLook(each.descriptor, each.embedding, table.size_of(number)) for number, each in open_to_it.items()]
    painted = {}
    for (number, old), recognition in zip(open_to_it.items(), recogniser.recognise(looks), strict=True):
        now = ObjectNaming(
            table.labels.labels[old.label].name, round(old.score.confidence, 3), old.score.is_named, old.chances
        )
        naming, untaught = _renamed(now, old.untaught, recognition)
        if (naming, untaught) != (now, old.untaught):
            label = table.index_of_label(Label(name=naming.label))
            score = ObjectScore(naming.confidence, naming.is_named)
            table.instances[number] = replace(old, label=label, score=score, chances=naming.chances, untaught=untaught)
            table.history.relabel(number, table.label_of(number))
            painted[number] = label, naming.confidence
    table.geometry = _painted(table.geometry, painted)


def renamed_map(built: SemanticMap, photos: Sequence[Example] = ()) -> SemanticMap:
    """As `rename_objects`. No object is described again, so look-alikes all over a building cost little."""
    table = ObjectTable(built.label_set, history=built.history.copy(), examples=built.examples)
    if photos:
        add_photos(table, photos)
    recogniser = recogniser_of_map(
        replace(built, label_set=table.labels, history=table.history, examples=table.examples)
    )
    open_to_it = [thing for thing in built.objects if (recogniser.labels or thing.untaught) and not thing.is_confirmed]
    looks = [
        ThingLook(built.descriptors.get(thing.id, np.zeros(0)), built.embeddings[thing.id], max(thing.size))
        for thing in open_to_it
    ]
    objects = {thing.id: thing for thing in built.objects}
    painted = {}
    for old, recognition in zip(open_to_it, recogniser.recognise(looks), strict=True):
        naming, untaught = _renamed(old.naming, old.untaught, recognition)
        if (naming, untaught) != (old.naming, old.untaught):
            objects[old.id] = old.named_so(naming, untaught)
            table.history.relabel(old.id, objects[old.id].label)
            painted[old.id] = table.index_of_label(Label(name=naming.label)), naming.confidence
    return replace(
        built,
        geometry=_painted(built.geometry, painted),
        objects=list(objects.values()),
        label_set=table.labels,
        history=table.history,
        examples=table.examples,
    )


def _renamed(
    now: ObjectNaming, untaught: ObjectNaming | None, recognition: Recognition | None
) -> tuple[ObjectNaming, ObjectNaming | None]:
    """Its naming, and the models' own if that is another."""
    own = untaught or now
    taught = recognition.renaming(own) if recognition else None
    return (taught, own) if taught else (own, None)


def _naming_of(candidate: Candidate, labels: LabelSet, stand_in: str) -> ObjectNaming:
    """As the models alone would have it. One that they would leave out is unnamed."""
    name = labels.labels[candidate.label].name
    if name == NO_NAME:
        return ObjectNaming(stand_in, round(candidate.thing, 3), False)
    confidence, is_named = candidate.score or (candidate.thing, False)
    chances = tuple(each for each in label_chances(candidate, labels) if each[0] != NO_NAME)
    return ObjectNaming(name, round(confidence, 3), is_named, chances)


def _painted(geometry: VoxelMap, labels: Mapping[int, tuple[int, float]]) -> VoxelMap:
    """`labels` has a label and a confidence for some objects, by id."""
    if not labels:
        return geometry
    changes = {}
    for key, block in geometry.blocks.items():
        if numbers := labels.keys() & set(block.instances):
            rows = changes[key] = taken(block.rows, slice(None))
            for number in numbers:
                is_own: Array = rows["instance"] == number
                rows["label"][is_own], rows["confidence"][is_own] = labels[number]
    return geometry.with_blocks(changes)
