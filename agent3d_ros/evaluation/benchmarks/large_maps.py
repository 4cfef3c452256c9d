"""The cost of a question, of `locate`, and of an edit and its undo, in a building made of copies of one map."""

import math
import uuid
from collections import Counter
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np

from agent3d_ros.app.edit import edit_map
from agent3d_ros.app.map import build_map
from agent3d_ros.app.map_editor import MapEditor
from agent3d_ros.app.reasoner import Reasoner
from agent3d_ros.app.revising import save_map
from agent3d_ros.core.errors import InputError
from agent3d_ros.evaluation.benchmarks.tiling import tiled, tiled_with_views
from agent3d_ros.evaluation.benchmarks.timing import benchmark, size_of, timed
from agent3d_ros.evaluation.correcting.page_client import PageClient
from agent3d_ros.evaluation.running import Figures
from agent3d_ros.language.locating import locate
from agent3d_ros.review.access import StoredMap
from agent3d_ros.review.server import serving
from agent3d_ros.review.session import ReviewSession
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.kinds import plural
from agent3d_ros.scene.queries.similarity import ANY_PHRASES, embed
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.storage.loading import load_map

ROOMS = 50
OBJECTS = 1000
NAMES = ("alpha", "bravo", "delta", "echo")  # of single things, since every label occurs in each copy
FORMS = (
    "How many {labels} are there?",
    "How many {labels} are in room {room}?",
    "Are there more {labels} than {others}?",
    "Is there a {label} in room {room}?",
    "Which room is {name} in?",
    "Where is {name}?",
    "What is next to {name}?",
    "What is nearest to {name}?",
    "How far is {name} from {other}?",
    "Which is taller, {name} or {other}?",
    "How tall is {name}?",
    "How big is room {room}?",
    "How many {labels} are near the {others}?",
)


@benchmark
def bench_questions(scratch: Path, folder: Path | None, settings: Settings) -> Figures:
    """No question is asked twice. "First" counts reading the grammar, and the small model is loaded beforehand."""
    built = _stored_or_demo(folder, settings)
    large = _with_names(tiled(built, math.ceil(ROOMS / max(len(built.rooms), 1))))
    named = [thing for thing in large.objects if thing.name in NAMES]
    if len(named) < len(NAMES):
        raise InputError(f"The map needs named objects of {len(NAMES)} kinds or more, in known rooms.")
    reasoner = Reasoner(large, settings.changed(vlm_cache=False))
    questions = set()
    for a, b in permutations(named, 2):
        slots = {"name": a.name, "other": b.name, "room": a.room, "label": a.label}
        questions |= {form.format(**slots, labels=plural(a.label), others=plural(b.label)) for form in FORMS}
    (first_s, _), *later = (timed(reasoner.ask, question) for question in sorted(questions))
    measured_ms = [1000 * seconds for seconds, (answer,) in later if answer.basis == "measured"]
    if not measured_ms:
        raise InputError("The map could answer none of the questions. Name one of a whole room.")
    _, *pictures_ms = (1000 * timed(reasoner.ask, f"What colour is {name}?")[0] for name in NAMES)
    return {
        "rooms": len(large.rooms),
        "objects": len(large.objects),
        "questions": len(later),
        "measured": len(measured_ms),
        "first_ms": 1000 * first_s,
        "map_ms": float(np.mean(measured_ms)),
        "median_ms": float(np.median(measured_ms)),
        "slowest_ms": max(measured_ms),
        "pictures_ms": float(np.mean(pictures_ms)),
        "ratio": float(np.mean(pictures_ms) / np.mean(measured_ms)),
    }


def _with_names(built: SemanticMap) -> SemanticMap:
    """The first thing of each of the commonest labels gets one of NAMES."""
    things = [thing for thing in built.objects if thing.is_named and thing.room is not None]
    labels = [label for label, _ in Counter(thing.label for thing in things).most_common(len(NAMES))]
    names = {next(o.id for o in things if o.label == label): name for label, name in zip(labels, NAMES, strict=False)}
    return replace(built, objects=[replace(thing, name=names.get(thing.id)) for thing in built.objects])


@benchmark
def bench_locate(scratch: Path, folder: Path | None, settings: Settings) -> Figures:
    """The map is repeated until it has a thousand objects. "First" counts opening the map and loading the model."""
    built = _stored_or_demo(folder, settings)
    if not built.objects:
        raise InputError("The map has no objects. Name one that was made with a labeller.")
    save_map(tiled(built, math.ceil(OBJECTS / len(built.objects))), scratch)
    open_s, large = timed(load_map, scratch)
    times = []
    for _ in range(6):
        phrase = f"red chair number {uuid.uuid4().int % 10**9}"  # so that the cache cannot have it
        times.append((timed(embed, large, [phrase, *ANY_PHRASES])[0], timed(locate, large, phrase)[0]))
    embed_s, locate_s = np.median(times[1:], axis=0).tolist()
    return {
        "objects": len(large.objects),
        "embed_ms": 1000 * embed_s,
        "locate_ms": 1000 * locate_s,
        "first_embed_s": times[0][0],
        "first_locate_s": open_s + times[0][1],
    }


@benchmark
def bench_edits(scratch: Path, folder: Path | None, rooms: int, settings: Settings) -> Figures:
    """The map is repeated until it has that many rooms. It is kept open, and the models are loaded beforehand."""
    built = _stored_or_demo(folder, settings)
    if not (built.objects and built.rooms):
        raise InputError("The map has no objects or no rooms. Name one that was made with a labeller.")
    large = tiled_with_views(built, math.ceil(rooms / len(built.rooms)))
    first, second, third = sorted(built.objects * 3, key=lambda thing: -math.prod(thing.size))[:9:3]
    edits = [Edit("name", first.id, "the first"), Edit("label", second.id, "crate"), Edit("remove", third.id)]
    result: Figures = {"rooms": len(large.rooms), "points": len(large.geometry)}
    result |= {"views": len(large.observations), "objects": len(large.objects)}
    result["whole_save_s"] = timed(save_map, large, scratch)[0]
    result["map_mb"] = size_of(scratch) / 1e6
    editor = MapEditor(scratch, settings)
    editor.edit(Edit("confirm", first.id))  # which pays for the imports
    if click := _click_on(large, first):
        editor.load_models()
        edits.append(click)
    for edit in edits:
        before = size_of(scratch)
        result[f"{edit.action}_s"] = timed(editor.edit, edit)[0]
        result[f"{edit.action}_kb"] = (size_of(scratch) - before) / 1e3
    for edit in reversed(edits):
        result[f"undo_{edit.action}_s"] = timed(editor.undo)[0]
    result["flush_s"] = timed(editor.flush)[0]
    result["command_s"] = timed(edit_map, scratch, edits[0])[0]
    return result | {"review": _through_the_page(scratch, edits[1], click, editor, settings)}


def _through_the_page(folder: Path, label: Edit, click: Edit | None, editor: MapEditor, settings: Settings) -> Figures:
    """Each time lasts until the page has the changed objects, their points and the new queue."""
    models = editor.load_models() if click else None
    with ReviewSession(folder, StoredMap(folder, settings), settings, models) as session, serving(session) as url:
        open_s, page = timed(PageClient, url)
        result = {"open_s": open_s}
        result["correction_s"] = timed(lambda: page.edit(action="label", target=label.target, text=label.text))[0]
        result["undo_s"] = timed(page.undo)[0]
        if click and models:
            assert click.view is not None
            # The server does this while a person looks at the photo.
            result["photo_s"] = timed(models.prepare, session.view(click.view))[0]
            fields = {"action": "add", "view": click.view, "points": click.points}
            result["outlines_s"] = timed(lambda: page.ask("masks", **fields))[0]
            result["adding_s"] = timed(lambda: page.edit(**fields, text=click.text))[0]
            result["click_s"] = result["outlines_s"] + result["adding_s"]
    return result


def _click_on(built: SemanticMap, spared: MapObject) -> Edit | None:
    """On the middle of the smallest thing that has a photo."""
    pictured = [each for each in built.objects if each.crops and each.id != spared.id]
    if not (pictured and built.provenance.has_photos and "regions" in built.provenance.models):
        return None
    crop = min(pictured, key=lambda thing: math.prod(thing.size)).crops[0]
    return Edit("add", text="parcel", view=crop.view, points=tuple(np.reshape(crop.box, (2, 2)).mean(axis=0).tolist()))


def _stored_or_demo(folder: Path | None, settings: Settings) -> SemanticMap:
    return load_map(folder) if folder else build_map("demo", settings=settings)
