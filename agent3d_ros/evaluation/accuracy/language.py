"""The caption, dialogue and task-decomposition entries of 3D-LLM's scene data."""

import json
import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.reasoner import Reasoner
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.own_files import write_own
from agent3d_ros.evaluation.accuracy.scanqa import for_questions, mapping_calls
from agent3d_ros.evaluation.running import Figures, ResumableJob, map_of, score_sheet
from agent3d_ros.evaluation.text_metrics import METRICS, check_scorers, text_scores
from agent3d_ros.evaluation.truth.question_files import SceneQuestions, read_entries, scenes_of
from agent3d_ros.language.answers.answer import Answer
from agent3d_ros.language.parsing.orders import NotUnderstood
from agent3d_ros.settings import Settings

_GPT_4V = {"caption": (29.5, 7.2, 15.9, 16.1), "dialogue": (32.8, 9.8, 19.3, 39.3), "task": (42.0, 15.5, 22.9, 45.1)}
PUBLISHED = {f"GPT-4V, {task}": dict(zip(METRICS, figures, strict=False)) for task, figures in _GPT_4V.items()}
_SPEAKER = re.compile(r"###\s*(?:human|assistant):|\b(?:Human|Robot|Agent ?[12AB]):")


class LanguageTasks:
    def __init__(self, files: list[Path], folder: Path, settings: Settings) -> None:
        by_scene = defaultdict(list)
        for entry in (entry for file in files for own in read_entries(file).values() for entry in own):
            if task_of(entry.question) and entry.answers:
                by_scene[entry.scene_id].append(entry)
        self._scenes = scenes_of(by_scene, folder)
        self._settings = for_questions(settings)
        if not self._scenes:
            raise InputError(
                "The files hold no caption, dialogue or task with an answer. For plain questions use eval scanqa."
            )

    def expected_calls(self) -> int:
        return sum(len(scene.entries) + mapping_calls(self._settings) for scene in self._scenes)

    def run(self, output: Path) -> Figures:
        check_scorers()
        jobs = {scene.name: partial(_respond_in_scene, scene, output.resolve()) for scene in self._scenes}
        outcomes = run_jobs(jobs, self._settings)
        predictions: list[Figures] = [
            {
                "scene_id": scene.name,
                "task": task_of(entry.question),
                "question": entry.question,
                "answers": entry.answers,
                "answer": said,
            }
            for scene in self._scenes
            if scene.name in outcomes.results
            for entry, said in zip(scene.entries, outcomes.results[scene.name], strict=True)
        ]
        write_own(output / "predictions.json", json.dumps(predictions, indent=1).encode())
        rows = {}
        for task in ("caption", "dialogue", "task"):
            if own := [each for each in predictions if each["task"] == task]:
                scores = text_scores([each["answer"] for each in own], [each["answers"] for each in own])
                rows[task] = {"questions": len(own), **scores}
        return score_sheet(rows, len(self._scenes), outcomes, published=PUBLISHED, tokens=outcomes.tokens)


def turns_of(question: str) -> list[str]:
    return [turn.strip() for turn in _SPEAKER.split(question) if turn.strip()] or [question]


def task_of(question: str) -> str | None:
    """The files do not say, but each kind has its wording. The rest is question answering, and is left out."""
    first, *rest = turns_of(question.replace("\n", " "))
    if not rest and first.lower().startswith("describe"):
        return "caption"
    if not rest and first.lower().startswith("i want to"):
        return "task"
    return "dialogue" if _SPEAKER.search(question) else None


def _respond_in_scene(scene: SceneQuestions, output: Path, settings: Settings) -> list[str]:
    source = scene.find_source()

    def respond(settings: Settings) -> list[str]:
        reasoner = Reasoner(map_of(source, output / "maps" / scene.name, settings), settings)
        return [_respond(reasoner, question) for question in scene.questions]

    return ResumableJob(respond, output / "answers" / f"{scene.name}.json", source, scene.questions)(settings)


def _respond(reasoner: Reasoner, question: str) -> str:
    *earlier, last = turns_of(question)
    if task_of(question) == "caption":
        return reasoner.describe().answer
    if task_of(question) == "dialogue":
        earlier = ["Hello.", *earlier] if len(earlier) % 2 else earlier
        reasoner.history = [Answer(*pair) for pair in zip(earlier[::2], earlier[1::2], strict=True)]
        return reasoner.chat(last).answer
    request = re.sub(r"(?i)\b(?:what should i do|can you help me)\b.*", "", last)
    task, *progress = re.split(r"(?i)i have done these things:", request)
    done = [step.strip(" .") for step in re.split(r"\b\d+\.\s", "".join(progress)) if step.strip(" .")]
    try:
        steps = reasoner.plan(task.strip(), done)
    except NotUnderstood:
        steps = []
    except InputError:  # the local planner knows only its own steps
        steps = reasoner.plan(task.strip())[-1:]
    return " ".join(step.text if done else f"{step.number}. {step.text}" for step in steps)
