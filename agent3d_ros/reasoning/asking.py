"""Short answers to questions about a map."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from agent3d_ros.errors import InputError
from agent3d_ros.mapping.semantic_map import SemanticMap
from agent3d_ros.progress import track
from agent3d_ros.reasoning.locating import locate
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.vlm.client import Vlm


@dataclass(frozen=True)
class Answer:
    """`objects` are the ids and `views` the indices that the answer rests on."""

    question: str
    answer: str
    objects: tuple[int, ...]
    views: tuple[int, ...]


class Numbered(BaseModel):
    number: int
    answer: str


class Answers(BaseModel):
    answers: list[Numbered]


def ask(semantic_map: SemanticMap, questions: str | Sequence[str], settings: Settings | None = None) -> list[Answer]:
    questions = [questions] if isinstance(questions, str) else list(questions)
    if not all(question.strip() for question in questions):
        raise InputError("A question is empty. Put each one in quotes.")
    vlm = Vlm.connect(settings or load_settings())
    answers = []
    for question in track(questions, "Answering", len(questions)):
        things = [match.object for match in locate(semantic_map, question, 2)] if semantic_map.objects else []
        views = tuple(dict.fromkeys(thing.views[0] for thing in things)) or (0,)
        pictures = [semantic_map.observations[view].view.color for view in views]
        text = vlm.text(f"{question} Answer in a few words.", pictures, 30)
        answers.append(Answer(question, text, tuple(thing.id for thing in things), views))
    return answers
