"""Answers that need a picture: colours, materials, shapes, states, parts and writing."""

from collections import Counter
from collections.abc import Callable

from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.counting import subjects
from agent3d_ros.language.answers.resolving import Resolver, Said
from agent3d_ros.language.answers.small_model import SmallModel
from agent3d_ros.language.query import Phrase, Question
from agent3d_ros.language.wording import listed, whereabouts
from agent3d_ros.scene.objects import MapObject

MOST_THINGS = 3  # so many are looked at for one question, or twice as many if it is in the plural
_ASKED = {
    "color": "What color is the {}?",
    "shape": "What shape is the {}?",
    "material": "What is the {} made of?",
    "type": "What type of {} is this?",
    "pattern": "What pattern does the {} have?",
}


def aspect(question: Question, resolver: Resolver, model: SmallModel) -> Said:
    words = question.words
    wanted = "material" if "MADEOF" in words else words["ASPECT"].value if "ASPECT" in words else "color"
    phrase = subjects(question)[0]
    if phrase.is_place:
        raise CannotTell("the local model reads only how single things look")
    if wanted == "color" and "PART" not in words:
        return _of_each(phrase, resolver, model.color_of)
    asked = _ASKED[wanted].format(f"{words['PART'].text} of the {{}}" if "PART" in words else "{}")
    return _of_each(phrase, resolver, lambda thing: model.agreed(asked.format(thing.likeliest_label), thing))


def state(question: Question, resolver: Resolver, model: SmallModel) -> Said:
    options = question.words["STATE"].value.split(" or ")
    said, things = _of_each(question.phrases[0], resolver, lambda thing: model.choice(thing, options))
    if said not in options or " or " in question.words["STATE"].text:
        return said, things
    return f"{'yes' if (said == options[0]) != ('NOT' in question.words) else 'no'}, {said}", things


def parts(question: Question, resolver: Resolver, model: SmallModel) -> Said:
    def count(thing: MapObject) -> str:
        asked = f"How many {question.words['PART'].text} does the {thing.likeliest_label} have?"
        return model.agreed(asked, thing, str.isdecimal)

    return _of_each(question.phrases[0], resolver, count)


def writing(question: Question, resolver: Resolver, model: SmallModel) -> Said:
    return _of_each(question.phrases[0], resolver, model.writing_on)


def _of_each(phrase: Phrase, resolver: Resolver, read: Callable[[MapObject], str]) -> Said:
    """Where several things fit and differ, each reply says which one it is of, if its place tells it apart."""
    things = resolver.meant(phrase)
    if len(things) > MOST_THINGS and not phrase.head.is_plural:
        raise resolver.ambiguity(things)
    if len(things) > 2 * MOST_THINGS:
        raise CannotTell(f"there are {len(things)} of them. Ask about fewer", things)
    replies = [read(thing) for thing in things]
    if len(set(replies)) == 1:
        return replies[0], things
    if phrase.head.is_plural:
        return ", ".join(dict.fromkeys(replies)), things
    places = [whereabouts(thing, resolver.queries)[0] for thing in things]
    if len(set(places)) < len(places):
        return listed([reply for reply, _ in Counter(replies).most_common()], "or"), things
    return "; ".join(f"{reply} ({place})" for reply, place in zip(replies, places, strict=True)), things
