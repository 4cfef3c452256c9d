"""People's corrections of a map. They outlive later visits and relabelling."""

from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import compress
from typing import get_args

import numpy as np
from pydantic import ValidationError

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.mapping.arrays import overlapping
from agent3d_ros.mapping.changes.traces import Shape, Trace
from agent3d_ros.mapping.editing.cutouts import bounds_of, cut_out
from agent3d_ros.mapping.editing.places import with_place_edit
from agent3d_ros.mapping.objects.confidence import ObjectScore
from agent3d_ros.mapping.objects.describer import ObjectDescriber
from agent3d_ros.mapping.objects.table import ObjectTable
from agent3d_ros.mapping.teaching.renaming import renamed_map
from agent3d_ros.perception.labels import Label
from agent3d_ros.perception.observation import Observation
from agent3d_ros.scene.codes import united
from agent3d_ros.scene.edit import PLACE_ACTIONS, ROOM_ACTIONS, TEACHING_ACTIONS, Action, Cutout, Edit
from agent3d_ros.scene.objects import MIN_VOXELS, UNNAMED, MapObject
from agent3d_ros.scene.queries.kinds import word_lists
from agent3d_ros.scene.queries.names import plain_name
from agent3d_ros.scene.rooms.layout import Layout, NamedPlace, Room, Zone
from agent3d_ros.scene.rooms.redrawing import with_room_split, with_rooms_joined
from agent3d_ros.scene.rooms.room_kinds import with_kinds
from agent3d_ros.scene.semantic_map import SemanticMap

FARTHEST_MERGE_M = 1.0  # between the boxes of two parts of one thing
REACH_M = 0.5  # from a thing to what it is on or in, at most
CERTAIN = ObjectScore(1.0, True)
PART_OF_CONFIRMED = ObjectScore(0.7, True)  # it may be one of a row, or another thing that stood on the whole


def edited(stored: SemanticMap, edits: Sequence[Edit]) -> SemanticMap:
    """Only the objects near an edit are described again, so that a building costs what a room does."""
    targets = {number for edit in edits if edit.action not in ROOM_ACTIONS for number in (edit.target, edit.other)}
    places = [bounds_of(edit.cutout) for edit in edits if edit.cutout]
    near = _near(targets, places, stored.objects, FARTHEST_MERGE_M + REACH_M)
    holders = _near(near, [], stored.objects, REACH_M)
    needed = [thing for thing in stored.objects if thing.id in holders or thing.name]
    table = ObjectTable.of(replace(stored, objects=needed), 0)
    describer = ObjectDescriber()
    layout = stored.layout
    table.history = stored.history.copy()  # with the sightings of all
    describer.adopt(needed, stored.geometry, table.instances)
    for edit in edits:
        layout = apply_edit(edit, table, layout, stored.observations)
    near |= {number for number in table.instances if number >= stored.next_id}
    timed = stored.provenance.start_s is not None
    described = describer.objects(table.geometry, table.instances, table.labels, stored.floors_z, timed)
    objects = [thing for thing in stored.objects if thing.id not in near]
    objects = sorted([*objects, *(thing for thing in described if thing.id in near)], key=lambda thing: thing.id)
    embeddings = {**stored.embeddings, **{number: each.embedding for number, each in table.instances.items()}}
    changed = replace(stored, geometry=table.geometry, label_set=table.labels, history=table.history, objects=objects)
    descriptors = {number: each for number, each in stored.descriptors.items() if number not in near}
    descriptors |= table.descriptors_of(thing for thing in described if thing.id in near)
    embeddings = {thing.id: embeddings[thing.id] for thing in objects}
    changed = replace(changed, embeddings=embeddings, descriptors=descriptors, next_id=table.next_id)
    if any(edit.action in TEACHING_ACTIONS for edit in edits):
        changed = renamed_map(changed)
    return changed.with_layout(_with_new_kinds(layout, stored))


def _near(
    ids: Container[int | None], places: Sequence[Array], things: Sequence[MapObject], within_m: float
) -> set[int]:
    """The ids of the things whose boxes come so near to one of those with these `ids`, or to one of the `places`."""
    centers = np.reshape([thing.center for thing in things], (-1, 3))
    sizes = np.reshape([thing.size for thing in things], (-1, 3))
    boxes = np.stack([centers - sizes / 2, centers + sizes / 2], axis=1)
    around = [*places, *compress(boxes, (thing.id in ids for thing in things))]
    return {things[i].id for box in around for i in overlapping(boxes, box, within_m)}


def _with_new_kinds(layout: Layout, stored: SemanticMap) -> Layout:
    """A room that was split or joined may be of another kind now."""
    redrawn = {room.id for room in set(layout.drawn) - set(stored.layout.drawn)}
    if not redrawn:
        return layout
    pairs = zip(layout.rooms, with_kinds(layout, stored, None).rooms, strict=True)
    return replace(layout, rooms=tuple(new if new.id in redrawn else old for old, new in pairs))


def apply_edit(edit: Edit, table: ObjectTable, layout: Layout, observations: Sequence[Observation]) -> Layout:
    """Changes the table, and gives the new layout. An add or a split must have been `resolved`."""
    if edit.action not in get_args(Action):
        raise InputError(f"'{edit.action}' is no edit. Use one of: {', '.join(get_args(Action))}.")
    if edit.keep_out and edit.action != "zone":
        raise InputError("Only a zone can be a keep-out. Draw one round the place.")
    if edit.action in PLACE_ACTIONS:
        return with_place_edit(layout, edit, lambda own: _free_name(edit.text, own, table, layout))
    if edit.action == "name-room":
        return _with_room_name(layout, edit, table)
    if edit.action == "split-room":
        return with_room_split(layout, _room(layout, edit.target), edit.points)
    if edit.action == "join-rooms":
        if edit.other in (None, edit.target):
            raise InputError("A join needs two rooms. Give the id to keep, and then the other one.")
        return with_rooms_joined(layout, _room(layout, edit.target), _room(layout, edit.other))
    if edit.action == "add":
        cut_out(table, _cutout_of(edit), _index_of(table, edit.text), CERTAIN, observations)
        return layout
    _check_object(edit.target, table)
    table.established.add(edit.target)
    if edit.action == "name":
        own = table.instances[edit.target]
        table.instances[edit.target] = replace(own, name=_free_name(edit.text, own.name, table, layout))
        for number, gone in table.history.gone.items():
            if gone.name and plain_name(gone.name) == plain_name(edit.text):
                table.history.gone[number] = replace(gone, name=None)
    elif edit.action == "confirm" and not edit.text:
        _label(table, edit.target, table.instances[edit.target].label)
    elif edit.action in ("label", "confirm"):
        _label(table, edit.target, _index_of(table, edit.text))
    elif edit.action == "split":
        _split(table, edit, observations)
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
    others: list[NamedPlace | Zone] = [*layout.places, *layout.zones]
    for other in others:
        if other.name != own and plain_name(other.name) == plain_name(name):
            kind = "zone" if isinstance(other, Zone) else "place"
            raise InputError(f"'{other.name}' is already the name of a {kind}. Choose another, or first remove that.")
    for owner, taken in (owners | {f"room {room.id}": room.name for room in layout.rooms}).items():
        if taken and taken != own and plain_name(taken) == plain_name(name):
            raise InputError(f"'{taken}' is already the name of {owner}. Choose another, or first give that one ''.")
    return name


def _room(layout: Layout, number: int | None) -> Room:
    room = layout.room(number)
    if isinstance(room, Zone):
        raise InputError(f"{number} is the zone '{room.name}', and no room. To change a zone, draw it again.")
    if room:
        return room
    raise InputError(f"Room {number} is not in the map. agent3d rooms lists the rooms and their ids.")


def _with_room_name(layout: Layout, edit: Edit, table: ObjectTable) -> Layout:
    room = _room(layout, edit.target)
    name = _free_name(edit.text, room.name, table, layout)
    rooms = tuple(replace(each, name=name) if each is room else each for each in layout.rooms)
    lapsed = tuple(each for each in layout.lapsed if not name or plain_name(each.name or "") != plain_name(name))
    return replace(layout, rooms=rooms, lapsed=lapsed)


def _index_of(table: ObjectTable, text: str) -> int:
    """A label that the map lacks is added to it."""
    name = _tidy(text)
    if name == UNNAMED:
        raise InputError(f"'{UNNAMED}' is no label. Say what the object is, or remove it.")
    index = table.index_of_label(table.labels.in_own_words(name, word_lists()["narrower"]))
    if table.labels.labels[index].structure:
        raise InputError(f"A {table.labels.names[index]} is part of the building, and no object. Remove the object.")
    return index


def _cutout_of(edit: Edit) -> Cutout:
    if not edit.cutout:
        raise InputError(f"This {edit.action} needs the map's photos and SAM. Make it with edit_map.")
    return edit.cutout


def _split(table: ObjectTable, edit: Edit, observations: Sequence[Observation]) -> None:
    """With no label of its own, the part has the whole's. It is as sure of it, but never confirmed."""
    whole = table.instances[edit.target] = replace(table.instances[edit.target], corrected=True)
    inherited = PART_OF_CONFIRMED if whole.is_confirmed else whole.score
    label, score = (_index_of(table, edit.text), CERTAIN) if edit.text else (whole.label, inherited)
    part = cut_out(table, _cutout_of(edit), label, score, observations)
    if not edit.text:
        table.instances[part] = replace(table.instances[part], untaught=whole.untaught)


def _label(table: ObjectTable, number: int, index: int) -> None:
    table.instances[number] = replace(
        table.instances[number], label=index, score=CERTAIN, corrected=True, untaught=None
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
    named = max(
        whole, part, key=lambda each: (each.is_confirmed, each.corrected and each.score.is_named, each.score.is_named)
    )
    table.absorb(other, into=number)
    if named.score.is_named:
        table.repaint(number, label=named.label)
    rows = table.rows_of(number)
    table.instances[number] = replace(
        named,
        views=tuple(dict.fromkeys(whole.views + part.views)),
        codes=united(whole.codes, part.codes),
        outline=named.outline if len(rows) < MIN_VOXELS else None,
        name=whole.name or part.name,
        corrected=True,
    )
    table.traces[number] = Trace.of(Shape(rows, table.instances[number].is_small), table.traces[number].taken_s)
    table.history.merged = {each: number if into == other else into for each, into in table.history.merged.items()}
    table.history.merged[other] = number
