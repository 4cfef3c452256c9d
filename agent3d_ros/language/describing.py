"""A caption of the scene, and a conversation about it."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from agent3d_ros.core.occupancy import RESOLUTION_M, UNKNOWN
from agent3d_ros.language.answers import NOT_SEEN, Answer, resting_on
from agent3d_ros.language.asking import ask_grounded
from agent3d_ros.language.briefing import MAX_VIEWS, Briefing, check_ids, objects_in
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.looking import overview
from agent3d_ros.language.measuring import measure
from agent3d_ros.language.parser import plural
from agent3d_ros.vlm.client import Vlm

DESCRIBE = "Describe the scene."
MEMORY = 20  # turns


class Reply(BaseModel):
    text: str
    objects: list[int] = []


def say_plainly(prompt: str, question: str, ground: Grounding, vlm: Vlm, **values: object) -> Answer:
    """The paper's way: the planned views and a task prompt."""
    briefing = Briefing.plain(ground)
    text = vlm.text(vlm.prompt(prompt, facts=[], **values), briefing.pictures, 150 if vlm.is_small else 600)
    return Answer(question, text, views=briefing.views)


def describe_grounded(ground: Grounding, vlm: Vlm) -> Answer:
    if vlm.is_small:
        return _describe_from_map(ground)
    return _say("describe", DESCRIBE, Briefing.about(ground, [], overview(ground, MAX_VIEWS)), ground, vlm)


def reply_grounded(message: str, history: Sequence[Answer], ground: Grounding, vlm: Vlm) -> Answer:
    spelt_out = _without_pronouns(message, history, ground)
    if (
        vlm.is_small
        and re.search(r"\b(describe|summari[sz]e|tell me about|what do you see)\b", message.lower())
        and not objects_in(ground, spelt_out)
    ):
        found = _describe_from_map(ground)
    elif vlm.is_small:
        found = ask_grounded([spelt_out], ground, vlm)[0]
    else:
        measured = measure(spelt_out, ground)
        briefing = Briefing.about(ground, [spelt_out])
        found = _say(
            "chat",
            message,
            briefing,
            ground,
            vlm,
            history=history[-MEMORY:],
            message=message,
            measured=measured and measured.answer,
        )
    return Answer(message, found.answer, found.objects, found.views)


def _say(prompt: str, question: str, briefing: Briefing, ground: Grounding, vlm: Vlm, **values: object) -> Answer:
    text = vlm.prompt(prompt, facts=briefing.facts, **values)
    reply = vlm.structured(text, briefing.pictures, Reply, lambda reply: check_ids(reply.objects, ground))
    return Answer(question, reply.text.strip(), tuple(dict.fromkeys(reply.objects)), briefing.views)


def _without_pronouns(message: str, history: Sequence[Answer], ground: Grounding) -> str:
    """ "It" and "them" are the thing that the last answer was about."""
    labels = {thing.id: thing.label for thing in ground.named}
    for turn in reversed(history):
        nouns = ground.things(ground.read(turn.question))
        name = (
            turn.answer
            if turn.answer in labels.values()
            else nouns[0].text
            if nouns
            else labels.get(next(iter(turn.objects), -1))
        )
        if name:
            return re.sub(
                r"\b(?:it|them|they|(?:that|this) one|(?:that|those)(?=\W*$))\b",
                f"the {name}",
                message,
                flags=re.IGNORECASE,
            )
    return message


def _describe_from_map(ground: Grounding) -> Answer:
    """The local model makes things up in a caption, so the map writes this one."""
    built = ground.map
    area_m2 = sum(np.sum(grid.cells != UNKNOWN) for grid in built.storeys) * RESOLUTION_M**2
    sure = [thing for thing in ground.named if thing.confidence >= 0.3]
    if not sure:
        return Answer(DESCRIBE, f"About {area_m2:.0f} square metres are mapped. Objects: {NOT_SEEN}.")
    bulk: Counter[str] = Counter()
    for thing in sure:
        bulk[thing.label] += len(ground.relations.points(thing))
    counts = [(label, sum(thing.label == label for thing in sure)) for label, _ in bulk.most_common(14)]
    names = [f"{count} {plural(label)}" if count > 1 else _with_article(label) for label, count in counts]
    sentences = [
        f"The scene covers about {area_m2:.0f} square metres.",
        f"It contains {' and '.join(filter(None, [', '.join(names[:-1]), names[-1]]))}.",
    ]
    main = [next(thing for thing in sure if thing.label == label) for label, _ in counts[:6]]
    for thing in main:
        where = re.sub(
            r"^(on top of|on|under|next to|against|in) ", r"\1 the ", ground.relations.place_of(thing)[0]
        ).replace("of room", "of the room")
        sentences.append(f"There {'are' if thing.label.endswith('s') else 'is'} {_with_article(thing.label)} {where}.")
    return resting_on(
        DESCRIBE,
        " ".join(sentences),
        [thing for thing in sure if thing.label in dict(counts)],
        [thing.views[0] for thing in main if thing.views],
    )


def _with_article(label: str) -> str:
    return label if label.endswith("s") else f"{'an' if label[0].lower() in 'aeiou' else 'a'} {label}"
