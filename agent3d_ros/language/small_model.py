"""Answering with the local model, which manages one plain picture and one short question at a time."""

from collections import Counter
from itertools import islice

from agent3d_ros.core.camera import Array
from agent3d_ros.language.answers import Answer, resting_on
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.looking import crops, further_look, overview
from agent3d_ros.language.parser import COLORS, shorten
from agent3d_ros.vlm.client import Vlm

MAX_TOKENS = 16


def ask_small(question: str, ground: Grounding, vlm: Vlm) -> Answer:
    sentence = ground.read(question)
    subject = next(filter(None, (ground.subject(noun, sentence) for noun in ground.things(sentence))), None)
    # For a colour the map has already picked the object, so the model is spared the rest of the question.
    of_color = sentence.says("(?:what|which) colou?r|colou?r of")
    plain = (
        f"What color is the {subject.noun.text}?"
        if subject and of_color and subject.noun == sentence.nouns[0]
        else question
    )
    close = sentence.says("colou?r|shape|type|kind|material|made|how many")
    looks = list(islice(crops(ground, subject, 0.1 if close else 0.7), 3)) if subject else []
    prompt = vlm.prompt("ask_small", question=plain)
    if not subject or not looks:
        views = overview(ground, 4)
        return Answer(
            question,
            shorten(vlm.text(prompt, [ground.map.observations[i].view.color for i in views], MAX_TOKENS)),
            views=tuple(views),
        )

    def reply_to(picture: Array) -> str:
        said = shorten(vlm.text(prompt, [picture], MAX_TOKENS))
        return next((word for word in said.replace(",", " ").split() if word in COLORS), said) if of_color else said

    replies = [reply_to(picture) for _, picture in looks[:2]]
    if len(set(replies)) > 1 and (looks[2:] or subject.objects):
        # Two views disagree, so a third decides: a real one if there is one.
        replies.append(reply_to(looks[2][1] if looks[2:] else further_look(ground, subject.objects[0], subject.views)))
    return resting_on(
        question,
        Counter(replies).most_common(1)[0][0],
        subject.objects[:1],
        [view for view, _ in looks[: len(replies)]],
    )
