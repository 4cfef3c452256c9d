"""Whether "no" and exact counts can be trusted: every label is asked for, in each room and in the whole place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.core.geometry import poses
from agent3d_ros.core.geometry.camera import Array
from agent3d_ros.evaluation.accuracy.objects import boxed_scenes
from agent3d_ros.evaluation.metrics import proportion
from agent3d_ros.evaluation.running import Figures, map_of
from agent3d_ros.evaluation.truth.boxes import BoxedScene, TrueBox, alignment_of, placed_boxes
from agent3d_ros.evaluation.truth.objects import same_kind, scene_of
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.wording import with_article
from agent3d_ros.scene.queries.kinds import plural
from agent3d_ros.scene.rooms.layout import Room
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings


@dataclass(frozen=True)
class TrueCount:
    """With no `room`, it is of the whole place."""

    label: str
    room: Room | None
    count: int


def evaluate_presence(
    sources: list[str], boxes: Path | None, flats: int, output: Path | None, settings: Settings
) -> Figures:
    jobs = {
        name: partial(_ask_scene, scene, output and output.resolve() / name)
        for name, scene in boxed_scenes(sources, boxes, flats, settings).items()
    }
    outcomes = run_jobs(jobs, settings)
    asked = [row | {"place": name} for name, rows in outcomes.results.items() for row in rows]
    return {
        "whole_places": presence_scores([row for row in asked if row["room"] is None]),
        "rooms": presence_scores([row for row in asked if row["room"] is not None]),
        "wrongly_denied": [f"{row['place']}: {row['question']}" for row in asked if row["true"] and row["is"] == "no"],
        "failed": outcomes.failed,
    }


def _ask_scene(scene: BoxedScene, folder: Path | None, settings: Settings) -> list[Figures]:
    source = scene_of(scene.source)
    settings = settings.changed(seed=scene.seed)
    boxes, aligned_from_source = scene.truth()
    built = map_of(source, folder, settings)
    aligned_from_map = alignment_of(built, boxes, aligned_from_source)
    boxes += placed_boxes(source, aligned_from_map @ built.map_from_source, settings)
    return ask_for_each(built, list(true_counts(built, boxes, aligned_from_map)))


def true_counts(built: SemanticMap, boxes: Sequence[TrueBox], aligned_from_map: Array) -> Iterator[TrueCount]:
    """A label is left out where only a related one is there, as "table" is beside a coffee table."""
    centers = poses.apply(np.linalg.inv(aligned_from_map), np.array([box.bounds.mean(axis=0) for box in boxes]))
    numbers = built.layout.rooms_at(centers, [built.storey_at(z) for z in centers[:, 2]])
    for room in (None, *built.rooms):
        there = [box.label for box, number in zip(boxes, numbers, strict=True) if room is None or number == room.id]
        for label in (each.name for each in built.label_set.labels if not each.structure):
            if label in there or not any(same_kind(label, other) for other in there):
                yield TrueCount(label, room, there.count(label))


def ask_for_each(built: SemanticMap, truths: Sequence[TrueCount]) -> list[Figures]:
    """Only the questions reach the asker. Heaps, such as books, have no true number."""
    asker = Asker(Grounding(built), 0.0)
    piles = {label.name for label in built.label_set.labels if label.pile}
    rows = []
    for truth in truths:
        where = f" in room {truth.room.id}" if truth.room else ""
        question = f"Is there {with_article(truth.label)}{where}?"
        number = asker.ask(f"How many {plural(truth.label)} are there{where}?").answer.answer
        is_counted = truth.count and truth.label not in piles
        rows.append(
            {
                "question": question,
                "room": truth.room.id if truth.room else None,
                "true": truth.count,
                "is": asker.ask(question).answer.in_words,
                "number": int(number) if is_counted and number.isdecimal() else None,
            }
        )
    return rows


def presence_scores(rows: Sequence[Figures]) -> Figures:
    present = [row["is"] for row in rows if row["true"]]
    absent = [row["is"] for row in rows if not row["true"]]
    exact = [row for row in rows if row["number"]]
    shares = {
        "present: no": [said == "no" for said in present],
        "present: yes or probably": [said.startswith("yes") for said in present],
        "absent: no": [said == "no" for said in absent],
        "absent: sure yes": [said == "yes" for said in absent],
        "exact counts: right": [row["number"] == row["true"] for row in exact],
        "exact counts: too low": [row["number"] < row["true"] for row in exact],
    }
    return {name: proportion(sum(verdicts), len(verdicts)) for name, verdicts in shares.items()}
