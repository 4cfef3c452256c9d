"""The paper's way: the same views for every task, and nothing else."""

from collections.abc import Sequence

from pydantic import BaseModel

from agent3d_ros.core.process.progress import track
from agent3d_ros.language.agent.briefing import Briefing
from agent3d_ros.language.answers.answer import GLIMPSED_CHANCE, Answer
from agent3d_ros.language.answers.small_model import MAX_TOKENS, shorten
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.vlm.client import Vlm

BATCH = 20


class Short(BaseModel):
    number: int
    answer: str


class ShortAnswers(BaseModel):
    answers: list[Short]


def ask_plainly(questions: Sequence[str], briefing: Briefing, vlm: Vlm) -> list[Answer]:
    """The local model takes one question at a time."""
    texts: list[str] = []
    size = 1 if vlm.is_small else BATCH
    batches = [questions[i : i + size] for i in range(0, len(questions), size)]
    for batch in track(batches, "Answering", len(batches)):
        if vlm.is_small:
            texts.append(shorten(vlm.text(vlm.prompt("ask_small", question=batch[0]), briefing.pictures, MAX_TOKENS)))
        else:
            texts += _request(batch, briefing, vlm)
    pairs = zip(questions, texts, strict=True)
    return [Answer(each, text, (), briefing.views, "seen", GLIMPSED_CHANCE) for each, text in pairs]


def say_plainly(prompt: str, question: str, ground: Grounding, vlm: Vlm, **values: object) -> Answer:
    briefing = Briefing.plain(ground)
    text = vlm.text(vlm.prompt(prompt, facts=[], **values), briefing.pictures, 150 if vlm.is_small else 600)
    return Answer(question, text, (), briefing.views, "seen")


def _request(questions: Sequence[str], briefing: Briefing, vlm: Vlm) -> list[str]:
    numbers = range(1, len(questions) + 1)

    def check(reply: ShortAnswers) -> None:
        if sorted(entry.number for entry in reply.answers) != list(numbers):
            raise ValueError(f"it needs exactly one answer for each number from 1 to {len(questions)}")

    text = vlm.prompt("ask_paper", questions=questions, pictures=len(briefing.pictures), facts=[])
    choices = {"number": numbers}
    reply = vlm.structured(text, briefing.pictures, ShortAnswers, check, choices, 300 + 60 * len(questions))
    return [entry.answer.strip() for entry in sorted(reply.answers, key=lambda entry: entry.number)]
