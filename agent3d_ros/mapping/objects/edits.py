"""People's corrections of a map. They outlive later visits and relabelling."""

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import compress
from typing import get_args

import numpy as np
from pydantic import ValidationError

from agent3d_ros.core.errors import InputError
from agent3d_ros.mapping.changes.traces import Shape, Trace
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.describer import ObjectDescriber
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.perception.labels import Label
from agent3d_ros.scene.edit import Action, Edit
from agent3d_ros.scene.objects import MIN_VOXELS, UNNAMED, MapObject
from agent3d_ros.scene.queries.names import plain_name
from agent3d_ros.scene.rooms.layout import Layout
from agent3d_ros.scene.semantic_map import SemanticMap

FARTHEST_MERGE_M = 1.0  # between the boxes of two parts of one thing
REACH_M = 0.5  # from a thing to what it is on or in, at most


def edited(stored: SemanticMap, edits: Sequence[Edit]) -> SemanticMap:
    """Only the objects near an edit are described again, so that a building costs what a room does."""
    targets = {number for edit in edits for number in (edit.target, edit.other)}
    near = _near(targets, stored.objects, FARTHEST_MERGE_M + REACH_M)
    holders = _near(near, stored.objects, REACH_M)
    needed = [thing for thing in stored.objects if thing.id in holders or thing.name]
    table = ObjectTable.of(replace(stored, objects=needed), 0)
    describer = ObjectDescriber()
    layout = stored.layout
    table.history = stored.history.copy()  # with the sightings of all
    describer.adopt(needed, stored.geometry, table.instances)
    for edit in edits:
        layout = apply_edit(edit, table, layout)
    timed = stored.provenance.start_s is not None
    described = describer.objects(table.geometry, table.instances, table.labels, stored.floors_z, timed)
    objects = [thing for thing in stored.objects if thing.id not in near]
    objects = sorted([*objects, *(thing for thing in described if thing.id in near)], key=lambda thing: thing.id)
    embeddings = {**stored.embeddings, **{number: each.embedding for number, each in table.instances.items()}}
    changed = replace(stored, geometry=table.geometry, label_set=table.labels, history=table.history, objects=objects)
    descriptors = {number: each for number, each in stored.descriptors.items() if number not in near}
    descriptors |= table.descriptors_of(thing for thing in described if thing.id in near)
    changed = replace(
        changed, embeddings={thing.id: embeddings[thing.id] for thing in objects}, descriptors=descriptors
    )
    return changed.with_layout(layout)


def _near(ids: Container[int | None], things: Sequence[MapObject], within_m: float) -> set[int]:
    """The ids of the things whose boxes come so near to one of those with these `ids`."""
    centers = np.reshape([thing.center for thing in things], (-1, 3))
    sizes = np.reshape([thing.size for thing in things], (-1, 3))
    is_near = np.zeros(len(things), bool)
    for thing in (each for each in things if each.id in ids):
        is_near |= (np.abs(centers - thing.center) < (sizes + thing.size) / 2 + within_m).all(axis=1)
    return {thing.id for thing in compress(things, is_near)}


def apply_edit(edit: Edit, table: ObjectTable, layout: Layout) -> Layout:
    """Changes the table, and gives the new layout."""
    if edit.action not in get_args(Action):
        raise InputError(f"'{edit.action}' is no edit. Use one of: {', '.join(get_args(Action))}.")
    if edit.action == "name-room":
        return _with_room_name(layout, edit, table)
    _check_object(edit.target, table)
    table.established.add(edit.target)
    if edit.action == "name":
        own = table.instances[edit.target]
        table.instances[edit.target] = replace(own, name=_free_name(edit.text, own.name, table, layout))
        for number, gone in table.history.gone.items():
            if gone.name and plain_name(gone.name) == plain_name(edit.text):
                table.history.gone[number] = replace(gone, name=None)
    elif edit.action == "label":
        _label(table, edit.target, _tidy(edit.text))
    elif edit.action == "merge":
        _merge(table, edit.target, edit.other)
    else:
        table.history.removed[edit.target] = table.appearance_of(edit.target)
        table.repaint(edit.target, label=-1, confidence=0)
        table.forget(edit.target)
    return layout


def _check_object(number: int, table: ObjectTable) -> None:
    if number in table.instances:
        return
    history = table.history
    fates = {
        **dict.fromkeys(history.gone, "is gone"),
        **dict.fromkeys(history.removed, "was removed"),
        **{part: f"is now part of object {whole}" for part, whole in history.merged.items()},
    }
    raise InputError(f"Object {number} {fates.get(number, 'is not in the map')}. agent3d locate finds a thing's id.")


def _tidy(text: str) -> str:
    try:
        return Label(name=text).name
    except ValidationError:
        raise InputError(f"{text[:100]!r} is no name. Use up to 100 characters, with a letter or a digit.") from None


def _free_name(text: str, own: str | None, table: ObjectTable, layout: Layout) -> str | None:
    """A name stands for one thing, so that a request is never in doubt."""
    if not text.strip():
        return None
    name = _tidy(text)
    owners = {f"object {number}": each.name for number, each in table.instances.items()}
    for owner, other in (owners | {f"room {room.id}": room.name for room in layout.rooms}).items():
        if other and other != own and plain_name(other) == plain_name(name):
            raise InputError(f"'{other}' is already the name of {owner}. Choose another, or first give that one ''.")
    return name


def _with_room_name(layout: Layout, edit: Edit, table: ObjectTable) -> Layout:
    room = layout.room(edit.target)
    if not room:
        raise InputError(f"Room {edit.target} is not in the map. agent3d rooms lists the rooms and their ids.")
    name = _free_name(edit.text, room.name, table, layout)
    rooms = tuple(replace(each, name=name) if each is room else each for each in layout.rooms)
    lapsed = tuple(each for each in layout.lapsed if plain_name(each.name or "") != plain_name(name or ""))
    return replace(layout, rooms=rooms, lapsed=lapsed)


def _label(table: ObjectTable, number: int, name: str) -> None:
    """A label that the map lacks is added to it."""
    if name == UNNAMED:
        raise InputError(f"'{UNNAMED}' is no label. Say what the object is, or remove it.")
    index = table.index_of_label(Label(name=name))
    if table.labels.labels[index].structure:
        raise InputError(f"A {table.labels.names[index]} is part of the building, and no object. Remove the object.")
    table.instances[number] = replace(
        table.instances[number], label=index, score=ObjectScore(1.0, True), corrected=True
    )
    table.repaint(number, label=index, confidence=1)
    table.history.relabel(number, table.label_of(number))


def _merge(table: ObjectTable, number: int, other: int | None) -> None:
    """The first keeps its id, and its label, unless only the other has one or has a person's."""
    if other is None or other == number:
        raise InputError("A merge needs two objects. Give the id to keep, and then the other one.")
    _check_object(other, table)
    if not table.traces[number].shape.reaches(table.traces[other].shape.bounds, FARTHEST_MERGE_M):
        raise InputError(f"Objects {number} and {other} are over {FARTHEST_MERGE_M:.0f} m apart. Check the ids.")
    whole = table.instances[number]
    part = table.instances[other]
    if whole.name and part.name:
        raise InputError(
            f"Objects {number} and {other} are named '{whole.name}' and '{part.name}', and the whole can have only one "
            "name. First give one of them the name ''."
        )
    named = max(whole, part, key=lambda each: (each.corrected and each.score.is_named, each.score.is_named))
    table.absorb(other, into=number)
    if named.score.is_named:
        table.repaint(number, label=named.label)
    rows = table.rows_of(number)
    table.instances[number] = replace(
        named,
        views=tuple(dict.fromkeys(whole.views + part.views)),
        outline=named.outline if len(rows) < MIN_VOXELS else None,
        name=whole.name or part.name,
        corrected=True,
    )
    table.traces[number] = Trace.of(Shape(rows, table.instances[number].is_small), table.traces[number].taken_s)
    table.history.merged = {each: number if into == other else into for each, into in table.history.merged.items()}
    table.history.merged[other] = number
