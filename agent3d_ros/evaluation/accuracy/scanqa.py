"""ScanQA, and the paper's ablations on it."""

import json
import math
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from agent3d_ros.app.assembly.costs import expected_cost
from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.reasoner import Reasoner
from agent3d_ros.core.files.own_files import write_own
from agent3d_ros.core.geometry import poses
from agent3d_ros.evaluation.running import Figures, ResumableJob, map_of, score_sheet
from agent3d_ros.evaluation.text_metrics import METRICS, check_scorers, text_scores
from agent3d_ros.evaluation.truth.question_files import QuestionEntry, SceneQuestions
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
NOTE = "Each answer's guess is scored, also where the answer itself is \"can't tell\"."
NO_PICTURES = "no-pictures"
USUAL_STEPS = 3  # of the agent, for one question


@dataclass(frozen=True)
class ScanQa:
    """`variants` gives each row's name its changes to the settings."""

    scenes: list[SceneQuestions]
    variants: dict[str, Figures]
    settings: Settings

    def expected_calls(self) -> int:
        """From nothing cached, without repairs. The agent may take more or fewer steps than usual."""
        total = 0
        for (name, changes), scene in product(self.variants.items(), self.scenes):
            settings = for_questions(self.settings.changed(**changes))
            is_blind = name == NO_PICTURES
            by_endpoint = 1 / BATCH if settings.paper or is_blind else USUAL_STEPS
            total += math.ceil(len(scene.entries) * (by_endpoint if settings.vlm_model else 1))
            total += 0 if is_blind else mapping_calls(settings)
        return total

    def run(self, output: Path) -> Figures:
        has_answers = all(entry.answers for scene in self.scenes for entry in scene.entries)
        if has_answers:
            check_scorers()
        jobs = {
            f"{name}/{scene.name}": partial(_answer_scene, scene, name, changes, output.resolve() / name)
            for (name, changes), scene in product(self.variants.items(), self.scenes)
        }
        outcomes = run_jobs(jobs, self.settings)
        rows: Figures = {}
        for name in self.variants:
            done = [scene for scene in self.scenes if f"{name}/{scene.name}" in outcomes.results]
            predictions = [each for scene in done for each in outcomes.results[f"{name}/{scene.name}"]]
            write_own(output / name / "predictions.json", json.dumps(predictions, indent=1).encode())
            rows[name] = {"questions": len(predictions)}
            if has_answers and done:
                references = [entry.answers for scene in done for entry in scene.entries]
                rows[name] |= text_scores([each["answer_top10"][0] for each in predictions], references)
        published = PUBLISHED | (PUBLISHED_ABLATIONS if len(self.variants) > 3 else {})
        return score_sheet(rows, len(self.scenes), outcomes, published=published, note=NOTE, tokens=outcomes.tokens)


def variants(settings: Settings, compare: bool, ablations: bool) -> dict[str, Figures]:
    if not (compare or ablations):
        return {settings.mode: {}}
    chosen: dict[str, Figures] = {"grounded": {"mode": "grounded"}, "paper": {"mode": "paper"}, NO_PICTURES: {}}
    if ablations:
        usual = settings.changed(views=settings.views or USUAL_VIEWS)
        varied = {"views": (6, 12, 24), "planner": ("random",), "grid": (0, 4, 8, 16) if settings.vlm_model else ()}
        for name, values in varied.items():
            others = [value for value in values if value != getattr(usual, name)]
            chosen |= {f"paper-{name}-{value}": {"mode": "paper", name: value} for value in others}
    return chosen


def for_questions(settings: Settings) -> Settings:
    """Paper mode needs views and no labels; and with no large model, the coverage planner picks them."""
    planner = "coverage" if settings.planner == "auto" and not settings.vlm_model else settings.planner
    return settings.changed(labeller="none", planner=planner) if settings.paper else settings


def mapping_calls(settings: Settings) -> int:
    cost = expected_cost([settings.views or USUAL_VIEWS], settings, load_labels(settings.labels))
    return cost.requests if cost else 0


def _answer_scene(scene: SceneQuestions, variant: str, changes: Figures, folder: Path, settings: Settings) -> list:
    """Only the questions reach the reasoner, never their answers."""
    source = "" if variant == NO_PICTURES else scene.find_source()

    def predict(settings: Settings) -> list[Figures]:
        built = map_of(source, folder / "maps" / scene.name, settings) if source else None
        if built:
            answers = Reasoner(built, settings).ask(scene.questions)
        else:
            answers = ask_plainly(scene.questions, Briefing((), [], []), Vlm.connect(settings))
        return [_prediction(entry, answer, built) for entry, answer in zip(scene.entries, answers, strict=True)]

    inputs = [(entry.question, entry.question_id) for entry in scene.entries]
    job = ResumableJob(predict, folder / "answers" / f"{scene.name}.json", source, inputs)
    return job(for_questions(settings.changed(**changes)))


def _prediction(entry: QuestionEntry, answer: Answer, built: SemanticMap | None) -> Figures:
    """As the benchmark's server takes it. We have one guess and not ten, and the box is in the source's frame."""
    corners = np.zeros((8, 3))
    if built and (thing := next((thing for thing in built.objects if thing.id in answer.objects[:1]), None)):
        signs = np.array([(x, y, z) for z in (1, -1) for x, y in ((1, 1), (1, -1), (-1, -1), (-1, 1))])
        corners = poses.apply(np.linalg.inv(built.map_from_source), thing.center + signs * thing.size / 2)
    return {
        "scene_id": entry.scene_id,
        "question_id": entry.question_id,
        "answer_top10": [(answer.guess or "").lower().rstrip(".")] * 10,
        "bbox": corners.round(3).tolist(),
    }
