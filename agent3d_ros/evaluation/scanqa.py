"""ScanQA, and the paper's ablations on it."""

import json
import math
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from agent3d_ros.app.assembly.costs import expected_cost
from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.batch.scenes import fingerprint, json_cached, map_once
from agent3d_ros.app.reasoner import Reasoner
from agent3d_ros.core.files.own_files import write_own
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.question_files import QuestionEntry, find_scene, read_entries
from agent3d_ros.evaluation.text_scores import METRICS, check_scorers, text_scores
from agent3d_ros.language.agent.briefing import Briefing
from agent3d_ros.language.agent.paper import BATCH, ask_plainly
from agent3d_ros.language.answers.answer import Answer
from agent3d_ros.perception.labels import load_labels
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.settings import Settings
from agent3d_ros.viewpoints.budget import USUAL_VIEWS
from agent3d_ros.vlm.client import Vlm

PUBLISHED = {
    "GPT-4V, chosen views, all of val": dict(zip(METRICS, (28.6, 4.4, 16.0, 37.0, 71.8, 17.5), strict=True)),
    "GPT-4V, random views, all of val": dict(zip(METRICS, (16.4, 2.1, 12.2, 26.9, 40.0, 4.9), strict=True)),
}
PUBLISHED_ABLATIONS = {
    f"GPT-4V, {name}, a fifth of val": {"CIDEr": cider}
    for name, cider in (("6 views", 50.8), ("12 views", 67.9), ("24 views", 82.0), ("grid 4", 66.0))
}
NO_PICTURES = "no-pictures"
USUAL_STEPS = 3


@dataclass(frozen=True)
class Variant:
    name: str
    changes: dict[str, Any] = field(default_factory=dict)

    def of(self, settings: Settings) -> Settings:
        return for_questions(settings.changed(**self.changes))


def for_questions(settings: Settings) -> Settings:
    """Paper mode needs views and no labels; and with no large model, the coverage planner picks them."""
    planner = "coverage" if settings.planner == "auto" and not settings.vlm_model else settings.planner
    return settings.changed(labeller="none", planner=planner) if settings.paper else settings


def variants(settings: Settings, compare: bool, ablations: bool) -> list[Variant]:
    chosen = [Variant(settings.mode)]
    if compare or ablations:
        chosen = [Variant("grounded", {"mode": "grounded"}), Variant("paper", {"mode": "paper"}), Variant(NO_PICTURES)]
    if ablations:
        changes: list[dict[str, Any]] = [{"views": 6}, {"views": 12}, {"views": 24}, {"planner": "random"}]
        changes += [{"grid": grid} for grid in (0, 4, 8, 16) if settings.vlm_model]
        usual = settings.changed(views=settings.views or USUAL_VIEWS)
        different = [
            (name, value) for change in changes for name, value in change.items() if getattr(usual, name) != value
        ]
        chosen += [Variant(f"paper-{name}-{value}", {"mode": "paper", name: value}) for name, value in different]
    return chosen


def mapping_calls(settings: Settings) -> int:
    cost = expected_cost([settings.views or USUAL_VIEWS], settings, load_labels(settings.labels))
    return cost.requests if cost else 0


class ScanQa:
    def __init__(self, questions: Path, scenes: Path, settings: Settings, chosen: list[Variant]) -> None:
        self._entries, self._scenes, self._settings, self._variants = (
            read_entries(questions),
            scenes.resolve(),
            settings,
            chosen,
        )

    def expected_calls(self) -> int:
        """From nothing cached, without repairs. The agent may take more or fewer steps than usual."""
        total = 0
        for variant, entries in product(self._variants, self._entries.values()):
            settings, blind = variant.of(self._settings), variant.name == NO_PICTURES
            each = 1 if not settings.vlm_model else 1 / BATCH if settings.paper or blind else USUAL_STEPS
            total += math.ceil(len(entries) * each) + (0 if blind else mapping_calls(settings))
        return total

    def run(self, output: Path) -> dict[str, Any]:
        if scored := all(entry.answers for entries in self._entries.values() for entry in entries):
            check_scorers()
        output, alone = output.resolve(), len(self._entries) == 1
        jobs = {
            f"{variant.name}/{scene}": partial(
                _answer_scene, variant, self._scenes, alone, entries, output / variant.name
            )
            for variant, (scene, entries) in product(self._variants, self._entries.items())
        }
        outcomes, rows = run_jobs(jobs, self._settings), {}
        for variant in self._variants:
            done = {
                scene: outcomes.results[key]
                for scene in self._entries
                if (key := f"{variant.name}/{scene}") in outcomes.results
            }
            predictions = [prediction for each in done.values() for prediction in each]
            write_own(output / variant.name / "predictions.json", json.dumps(predictions, indent=1).encode())
            references = [entry.answers for scene in done for entry in self._entries[scene]]
            scores = text_scores([p["answer_top10"][0] for p in predictions], references) if scored and done else {}
            rows[variant.name] = {"questions": len(predictions), **scores}
        published = PUBLISHED | (PUBLISHED_ABLATIONS if len(self._variants) > 3 else {})
        return {
            "rows": rows,
            "published": published,
            "scenes": len(self._entries),
            "failed": outcomes.failed,
            "tokens": outcomes.tokens,
        }


def _answer_scene(
    variant: Variant, scenes: Path, alone: bool, entries: list[QuestionEntry], folder: Path, settings: Settings
) -> list[dict[str, Any]]:
    """Only the questions reach the reasoner, never their answers."""
    scene, questions, settings = entries[0].scene_id, [entry.question for entry in entries], variant.of(settings)
    source = "" if variant.name == NO_PICTURES else find_scene(scenes, scene, alone)

    def answer() -> list[dict[str, Any]]:
        built = map_once(source, folder / "maps" / scene, settings) if source else None
        answers = (
            Reasoner(built, settings).ask(questions)
            if built
            else ask_plainly(questions, Briefing((), [], []), Vlm.connect(settings))
        )
        return [_prediction(entry, said, built) for entry, said in zip(entries, answers, strict=True)]

    return json_cached(
        folder / "answers" / f"{scene}.json",
        fingerprint(source, settings, questions, [e.question_id for e in entries]),
        answer,
    )


def _prediction(entry: QuestionEntry, answer: Answer, built: SemanticMap | None) -> dict[str, Any]:
    """As the benchmark's server takes it. We have one answer and not ten, and the box is in the source's frame."""
    corners = np.zeros((8, 3))
    if built and (thing := next((thing for thing in built.objects if thing.id in answer.objects[:1]), None)):
        signs = np.array([(x, y, z) for z in (1, -1) for x, y in ((1, 1), (1, -1), (-1, -1), (-1, 1))])
        corners = poses.apply(np.linalg.inv(built.map_from_source), thing.center + signs * thing.size / 2)
    return {
        "scene_id": entry.scene_id,
        "question_id": entry.question_id,
        "answer_top10": [answer.answer.lower().rstrip(".")] * 10,
        "bbox": corners.round(3).tolist(),
    }
