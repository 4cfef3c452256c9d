"""The cost of a question that the map answers, in a large building, against one that needs pictures."""

import math
import time
from collections import Counter
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.app.map import build_map
from agent3d_ros.app.reasoner import Reasoner
from agent3d_ros.core.errors import InputError
from agent3d_ros.evaluation.machine import hardware
from agent3d_ros.evaluation.tiling import tiled
from agent3d_ros.scene.queries.kinds import plural
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.storage.map_folder import load_map

ROOMS = 50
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


def bench_questions(folder: Path | None, settings: Settings) -> dict[str, Any]:
    """No question is asked twice. "First" counts reading the grammar, and the small model is loaded beforehand."""
    built = load_map(folder) if folder else build_map("demo", settings=settings)
    large = _with_names(tiled(built, math.ceil(ROOMS / max(len(built.rooms), 1))))
    named = [thing for thing in large.objects if thing.name in NAMES]
    if len(named) < len(NAMES):
        raise InputError(f"The map needs named objects of {len(NAMES)} kinds or more, in known rooms.")
    reasoner = Reasoner(large, settings.changed(vlm_cache=False))
    questions = {
        form.format(
            name=a.name, other=b.name, room=a.room, label=a.label, labels=plural(a.label), others=plural(b.label)
        )
        for a, b in permutations(named, 2)
        for form in FORMS
    }
    (first_ms, _), *timed = (_timed(reasoner, question) for question in sorted(questions))
    if not (measured_ms := [ms for ms, basis in timed if basis == "measured"]):
        raise InputError("The map could answer none of the questions. Name one of a whole room.")
    _, *pictures_ms = (_timed(reasoner, f"What colour is {name}?")[0] for name in NAMES)
    return {
        "hardware": hardware(),
        "rooms": len(large.rooms),
        "objects": len(large.objects),
        "questions": len(timed),
        "measured": len(measured_ms),
        "first_ms": first_ms,
        "map_ms": float(np.mean(measured_ms)),
        "median_ms": float(np.median(measured_ms)),
        "slowest_ms": max(measured_ms),
        "pictures_ms": float(np.mean(pictures_ms)),
        "ratio": float(np.mean(pictures_ms) / np.mean(measured_ms)),
    }


def _with_names(built: SemanticMap) -> SemanticMap:
    """The first thing of each of the commonest labels gets one."""
    things = [thing for thing in built.objects if thing.is_named and thing.room is not None]
    labels = [label for label, _ in Counter(thing.label for thing in things).most_common(len(NAMES))]
    names = {next(o.id for o in things if o.label == label): name for label, name in zip(labels, NAMES, strict=False)}
    return replace(built, objects=[replace(thing, name=names.get(thing.id)) for thing in built.objects])


def _timed(reasoner: Reasoner, question: str) -> tuple[float, str]:
    start = time.perf_counter()
    (answer,) = reasoner.ask(question)
    return 1000 * (time.perf_counter() - start), answer.basis
