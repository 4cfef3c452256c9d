"""Questions generated from the demo flat's truth: count, exists, nearest and distance."""

import math
import re
from collections import Counter
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.app.batch import fingerprint, json_cached, map_once
from agent3d_ros.app.jobs import run_jobs
from agent3d_ros.app.reasoner import Reasoner
from agent3d_ros.language.parser import plural
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.settings import Settings
from agent3d_ros.sources.demo.flat import Flat, generate_flat

EACH = 10
TOLERANCE_M = 0.3  # for a distance; and the least by which the nearest object must lead the next


@dataclass(frozen=True)
class Question:
    kind: str
    text: str
    truth: str | float

    def accepts(self, answer: str) -> bool:
        if isinstance(self.truth, str):
            return answer.strip().lower() == self.truth
        return bool((number := re.search(r"\d+(\.\d+)?", answer)) and abs(float(number[0]) - self.truth) <= TOLERANCE_M)


def generate_questions(flat: Flat, seed: int) -> list[Question]:
    """Drawn evenly from all that the flat holds, small things included. Half of the "exists" things are absent."""
    rng, kinds = (
        np.random.default_rng(seed),
        [label.name for label in load_labels("indoor").labels if not label.structure],
    )
    things = [
        (t.label, (t.mesh.vertices.min(axis=0) + t.mesh.vertices.max(axis=0)) / 2)
        for t in flat.things
        if t.label in kinds
    ]
    counts = Counter(label for label, _ in things)
    single = {label: center for label, center in things if counts[label] == 1}

    def some(options: Any, count: int = EACH) -> list[Any]:
        return [options[i] for i in rng.permutation(len(options))[:count]]

    nearest = []
    for label, center in single.items():
        _, (best_m, best), (next_m, _) = sorted((math.dist(center, other), name) for name, other in things)[:3]
        nearest += [Question("nearest", f"What is the nearest object to the {label}?", best)] * (
            next_m - best_m >= TOLERANCE_M
        )
    # Beds have pillows and shelves have books, which the truth does not list apart.
    absent = [name for name in kinds if name not in counts and name not in ("pillow", "books", "papers", "shelf")]
    return [
        *(
            Question("count", f"How many {plural(label)} are there?", str(counts[label]))
            for label in some(list(counts))
        ),
        *(
            Question("exists", f"Is there a {label}?", "yes" if label in counts else "no")
            for label in some(list(counts), EACH // 2) + some(absent, EACH // 2)
        ),
        *some(nearest),
        *(
            Question("distance", f"How far is the {a} from the {b}?", math.dist(single[a], single[b]))
            for a, b in some([(a, b) for a in single for b in single if a < b])
        ),
    ]


def evaluate_flats(flats: int, output: Path, settings: Settings) -> dict[str, Any]:
    seeds = range(settings.seed, settings.seed + flats)
    outcomes = run_jobs({f"flat-{seed}": partial(_ask_flat, seed, output.resolve()) for seed in seeds}, settings)
    asked = [entry for entries in outcomes.results.values() for entry in entries]
    groups = {
        kind: [entry for entry in asked if kind in ("all", entry["kind"])]
        for kind in ("count", "exists", "nearest", "distance", "all")
    }
    rows = {
        kind: {"questions": len(own), "right": 100 * float(np.mean([e["right"] for e in own]))}
        for kind, own in groups.items()
        if own
    }
    return {"rows": rows, "published": {}, "scenes": flats, "failed": outcomes.failed, "tokens": outcomes.tokens}


def _ask_flat(seed: int, output: Path, settings: Settings) -> list[dict[str, Any]]:
    settings = settings.changed(seed=seed)

    def ask() -> list[dict[str, Any]]:
        questions = generate_questions(generate_flat(seed), seed)
        answers = Reasoner(map_once("demo", output / "maps" / f"flat-{seed}", settings), settings).ask(
            [q.text for q in questions]
        )
        return [
            {**asdict(q), "answer": a.answer, "right": q.accepts(a.answer)}
            for q, a in zip(questions, answers, strict=True)
        ]

    return json_cached(output / "answers" / f"flat-{seed}.json", fingerprint("demo", settings), ask)
