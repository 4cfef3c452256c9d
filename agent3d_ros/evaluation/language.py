"""The caption, dialogue and task-decomposition entries of 3D-LLM's scene data."""

import json
import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from agent3d_ros.app.batch.jobs import run_jobs
from agent3d_ros.app.batch.scenes import fingerprint, json_cached, map_once
from agent3d_ros.app.reasoner import Reasoner
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.own_files import write_own
from agent3d_ros.evaluation.question_files import QuestionEntry, find_scene, read_entries
from agent3d_ros.evaluation.scanqa import for_questions, mapping_calls
from agent3d_ros.evaluation.text_scores import METRICS, check_scorers, text_scores
from agent3d_ros.language.answers.answer import Answer
from agent3d_ros.settings import Settings

PUBLISHED = {
    f"GPT-4V, {task}": dict(zip(METRICS, figures, strict=False))
    for task, figures in (
        ("caption", (29.5, 7.2, 15.9, 16.1)),
        ("dialogue", (32.8, 9.8, 19.3, 39.3)),
        ("task", (42.0, 15.5, 22.9, 45.1)),
    )
}
_SPEAKER = re.compile(r"###\s*(?:human|assistant):|\b(?:Human|Robot|Agent ?[12AB]):")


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


class Language:
    def __init__(self, files: list[Path], scenes: Path, settings: Settings) -> None:
        self._scenes, self._settings = scenes.resolve(), for_questions(settings)
        self._entries: dict[str, list[QuestionEntry]] = defaultdict(list)
        for entry in (entry for file in files for entries in read_entries(file).values() for entry in entries):
            if task_of(entry.question) and entry.answers:
                self._entries[entry.scene_id].append(entry)
        if not self._entries:
            raise InputError(
                "The files hold no caption, dialogue or task with an answer. For plain questions use eval scanqa."
            )

    def expected_calls(self) -> int:
        return sum(len(entries) + mapping_calls(self._settings) for entries in self._entries.values())

    def run(self, output: Path) -> dict[str, Any]:
        check_scorers()
        alone = len(self._entries) == 1
        jobs = {
            scene: partial(
                _respond_in_scene, self._scenes, scene, alone, [entry.question for entry in entries], output.resolve()
            )
            for scene, entries in self._entries.items()
        }
        outcomes = run_jobs(jobs, self._settings)
        predictions = [
            {
                "scene_id": scene,
                "task": task_of(entry.question),
                "question": entry.question,
                "answers": entry.answers,
                "answer": said,
            }
            for scene, replies in outcomes.results.items()
            for entry, said in zip(self._entries[scene], replies, strict=True)
        ]
        write_own(output / "predictions.json", json.dumps(predictions, indent=1).encode())
        rows = {}
        for task in ("caption", "dialogue", "task"):
            if own := [prediction for prediction in predictions if prediction["task"] == task]:
                rows[task] = {
                    "questions": len(own),
                    **text_scores([p["answer"] for p in own], [p["answers"] for p in own]),
                }
        return {
            "rows": rows,
            "published": PUBLISHED,
            "scenes": len(self._entries),
            "failed": outcomes.failed,
            "tokens": outcomes.tokens,
        }


def _respond_in_scene(
    scenes: Path, scene: str, alone: bool, questions: list[str], output: Path, settings: Settings
) -> list[str]:
    source = find_scene(scenes, scene, alone)

    def respond() -> list[str]:
        reasoner = Reasoner(map_once(source, output / "maps" / scene, settings), settings)
        return [_respond(reasoner, question) for question in questions]

    return json_cached(output / "answers" / f"{scene}.json", fingerprint(source, settings, questions), respond)


def _respond(reasoner: Reasoner, question: str) -> str:
    *earlier, last = turns_of(question)
    if task_of(question) == "caption":
        return reasoner.describe().answer
    if task_of(question) == "dialogue":
        earlier = ["Hello.", *earlier] if len(earlier) % 2 else earlier
        reasoner.history = [Answer(*pair) for pair in zip(earlier[::2], earlier[1::2], strict=True)]
        return reasoner.chat(last).answer
    task, *progress = re.split(
        r"i have done these things:",
        re.sub(r"(?i)\b(?:what should i do|can you help me)\b.*", "", last),
        flags=re.IGNORECASE,
    )
    done = [step.strip(" .") for step in re.split(r"\b\d+\.\s", "".join(progress)) if step.strip(" .")]
    try:
        steps = reasoner.plan(task.strip(), done)
    except InputError:  # the local planner knows only its own steps
        steps = reasoner.plan(task.strip())[-1:]
    return " ".join(step.text if done else f"{step.number}. {step.text}" for step in steps)
