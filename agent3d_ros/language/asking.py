"""Short answers to questions about a map."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.progress import track
from agent3d_ros.language.answers import NOT_SEEN, Answer
from agent3d_ros.language.briefing import MAX_VIEWS, Briefing, check_ids, objects_in, views_for
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.looking import further_look
from agent3d_ros.language.measuring import measure, place
from agent3d_ros.language.parser import shorten
from agent3d_ros.language.small_model import MAX_TOKENS, ask_small
from agent3d_ros.vlm.client import Vlm

BATCH = 20


class Short(BaseModel):
    number: int
    answer: str


class ShortAnswers(BaseModel):
    answers: list[Short]


class Grounded(Short):
    objects: list[int] = []
    sure: bool = True


class GroundedAnswers(BaseModel):
    answers: list[Grounded]


def ask_grounded(questions: Sequence[str], ground: Grounding, vlm: Vlm) -> list[Answer]:
    answers: dict[str, Answer | None] = {}
    for question in track(dict.fromkeys(questions), "Answering", len(set(questions))):
        answers[question] = measure(question, ground)
        if vlm.is_small:
            answers[question] = answers[question] or place(question, ground) or ask_small(question, ground, vlm)
    for batch in _batches([question for question, answer in answers.items() if answer is None], ground):
        briefing = Briefing.about(ground, batch)
        for answer, sure in _ask_large(batch, briefing, ground, vlm):
            answers[answer.question] = answer if sure else _look_again(answer, ground, vlm)
    return list(filter(None, map(answers.get, questions)))


def ask_plainly(questions: Sequence[str], briefing: Briefing, vlm: Vlm) -> list[Answer]:
    """The paper's way: the same views for every question. The local model takes one question at a time."""
    texts: list[str] = []
    size = 1 if vlm.is_small else BATCH
    batches = [questions[i : i + size] for i in range(0, len(questions), size)]
    for batch in track(batches, "Answering", len(batches)):
        if vlm.is_small:
            texts.append(shorten(vlm.text(vlm.prompt("ask_small", question=batch[0]), briefing.pictures, MAX_TOKENS)))
        else:
            texts += [entry.answer.strip() for entry in _request("ask_paper", ShortAnswers, batch, briefing, vlm)]
    return [Answer(question, text, views=briefing.views) for question, text in zip(questions, texts, strict=True)]


def check_texts(texts: Sequence[str], what: str) -> None:
    if not texts or not all(text.strip() for text in texts):
        raise InputError(f"The {what} is empty. Give it in words, in quotes.")


def _batches(questions: list[str], ground: Grounding) -> Iterator[list[str]]:
    """Questions that need the same views go together."""
    views = {question: views_for(ground, question) for question in questions}
    batch: list[str] = []
    for question in sorted(questions, key=lambda q: views[q]):
        if batch and (len(batch) == BATCH or len({view for q in (*batch, question) for view in views[q]}) > MAX_VIEWS):
            yield batch
            batch = []
        batch.append(question)
    if batch:
        yield batch


def _request(
    prompt: str,
    shape: Any,
    questions: Sequence[str],
    briefing: Briefing,
    vlm: Vlm,
    ground: Grounding | None = None,
    further: bool = False,
) -> list[Any]:
    def check(reply: Any) -> None:
        if sorted(entry.number for entry in reply.answers) != list(range(1, len(questions) + 1)):
            raise ValueError(f"it needs exactly one answer for each number from 1 to {len(questions)}")
        if ground:
            check_ids([i for entry in reply.answers for i in entry.objects], ground)

    text = vlm.prompt(
        prompt, questions=questions, pictures=len(briefing.pictures), facts=briefing.facts, further=further
    )
    choices = {"number": range(1, len(questions) + 1), "objects": [o.id for o in ground.map.objects] if ground else []}
    reply = vlm.structured(text, briefing.pictures, shape, check, choices, max_tokens=300 + 60 * len(questions))
    return sorted(reply.answers, key=lambda entry: entry.number)


def _ask_large(
    questions: Sequence[str], briefing: Briefing, ground: Grounding, vlm: Vlm, further: bool = False
) -> Iterator[tuple[Answer, bool]]:
    by_id = {thing.id: thing for thing in ground.map.objects}
    for question, entry in zip(
        questions, _request("ask", GroundedAnswers, questions, briefing, vlm, ground, further), strict=True
    ):
        absent = entry.answer.strip().casefold() == NOT_SEEN
        things = [] if absent else [by_id[i] for i in dict.fromkeys(entry.objects)] or objects_in(ground, question)
        views = tuple(view for view in briefing.views if any(view in thing.views for thing in things)) or briefing.views
        yield Answer(question, entry.answer.strip(), tuple(thing.id for thing in things), views), entry.sure


def _look_again(unsure: Answer, ground: Grounding, vlm: Vlm) -> Answer:
    """Once, with real views that the model has not seen, and the object drawn from a new pose."""
    thing = next((thing for thing in ground.map.objects if thing.id in unsure.objects[:1]), None)
    fresh = [
        view for view in (thing.views if thing else views_for(ground, unsure.question, 6)) if view not in unsure.views
    ]
    briefing = Briefing.about(ground, [unsure.question], [*unsure.views[:2], *fresh[:3]])
    if thing:
        briefing = replace(briefing, pictures=[*briefing.pictures, further_look(ground, thing, briefing.views)])
    return next(_ask_large([unsure.question], briefing, ground, vlm, further=bool(thing)))[0]
