"""Questions that the map answers with no model. Anything not understood whole is left to the pictures."""

import numpy as np

from agent3d_ros.language.answers import NOT_SEEN, NOT_SURE, Answer, resting_on
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.parser import Noun, Sentence
from agent3d_ros.language.rooms import about_rooms
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.relations import INVERSE, distance_m

Result = tuple[str, list[MapObject]] | None


def measure(question: str, ground: Grounding) -> Answer | None:
    """Counts, presence, distances, nearest objects and sizes; and "not seen" where the subject is not there."""
    sentence = ground.read(question)
    nouns = ground.things(sentence)
    if (answer := about_rooms(question, sentence, ground)) or not nouns:
        return answer
    result = (
        _count(sentence, nouns, ground)
        or _distance(sentence, nouns, ground)
        or _nearest(sentence, nouns, ground)
        or _size(sentence, nouns, ground)
    )
    if result:
        return resting_on(question, *result)
    # In "how many drawers has the desk", the drawers are no object of their own.
    subject = nouns[-1] if sentence.says("how many") and sentence.says("have|has|on") else nouns[0]
    if ground.subject(subject, sentence):
        return None
    return Answer(question, _none_there(sentence) or NOT_SEEN)


def place(question: str, ground: Grounding) -> Answer | None:
    """Where a thing is, and what is on, under or beside it. A large VLM does these better, from the same facts."""
    sentence = ground.read(question)
    nouns, relations = ground.things(sentence), ground.relations
    anchor = next(iter(ground.subject(nouns[0], sentence).objects), None) if nouns else None
    if anchor is None:
        return None
    if sentence.says("where|where's"):
        words, landmark = relations.place_of(anchor)
        return resting_on(question, words, [anchor, landmark])
    if not sentence.says("what|what's|which") or sentence.says(
        "colou?r|shape|type|kind|material|made|what side|which side"
    ):
        return None
    before = [r.name for r in sentence.relations if r.end <= nouns[0].start]
    dangling = [INVERSE[r.name] for r in sentence.relations if sentence.text[r.end :].strip() in ("", "what")]
    named = {anchor.title, *(ground.map.labels[noun.label] for noun in nouns if noun.label is not None)}
    for relation in dangling or before[-1:]:
        others = [o for o in relations.related(relation, anchor) if o.label not in named]
        if (
            others := [o for o in others if relations.place_in_room(o) == "on wall"]
            if sentence.says("on (?:the )?wall")
            else others
        ):
            return resting_on(question, others[0].title, [others[0], anchor])
    return None


def _asks_if_present(sentence: Sentence) -> bool:
    return sentence.says(
        r"^(?:is|are) there|^(?:do|can) (?:you|i|we) (?:see|have|find)|^does (?:the|this) \w+ (?:have|contain) an?"
    )


def _none_there(sentence: Sentence) -> str | None:
    return "0" if sentence.says("how many|number of|^count") else "no" if _asks_if_present(sentence) else None


def _count(sentence: Sentence, nouns: list[Noun], ground: Grounding) -> Result:
    if not (none := _none_there(sentence)) or not all(noun.bare for noun in nouns) or len(nouns) > 2:
        return None
    found, landmarks = ground.labelled(nouns[0]), []
    if not found and (doubtful := ground.guessed(nouns[0])):
        return NOT_SURE, doubtful
    if sentence.places and not nouns[0].within:
        return None
    if len(nouns) == 2:
        relations = [r.name for r in sentence.relations if nouns[0].end < r.start < nouns[1].start]
        if not relations:
            return None
        landmarks = ground.labelled(nouns[1])
        # Chairs at a table are partly under it.
        wanted = (relations[0], "under") if relations[0] == "next to" else relations[:1]
        found = [
            o
            for o in found
            if any(o in ground.relations.related(r, landmark) for landmark in landmarks for r in wanted)
        ]
    return none if not found else str(len(found)) if none == "0" else "yes", found + landmarks


def _chosen(nouns: list[Noun], ground: Grounding) -> list[MapObject] | None:
    """The likeliest object for each noun, with no object twice."""
    chosen: list[MapObject] = []
    for noun in nouns:
        chosen += [o for o in ground.subject(noun, Sentence("", (), ())).objects if o not in chosen][:1]
    return chosen if len(chosen) == len(nouns) else None


def _distance(sentence: Sentence, nouns: list[Noun], ground: Grounding) -> Result:
    if (
        not sentence.says("how far|distance")
        or len(nouns) > 2
        or (len(nouns) == 1 and not sentence.says("apart|between"))
    ):
        return None
    pair = _chosen([nouns[0], nouns[-1]], ground)
    return (f"{distance_m(*pair):.1f} m", pair) if pair else (NOT_SEEN, [])


def _nearest(sentence: Sentence, nouns: list[Noun], ground: Grounding) -> Result:
    if not sentence.says(
        r"^(?:what|what's|which)(?: \w+){0,5} (?:close|near|farthe|furthe)(?:st|r|est|er)"
    ) or sentence.says("colou?r|shape|type|kind"):
        return None
    after = [
        noun
        for noun in nouns
        if sentence.text[: noun.start].endswith((" to the ", " from the ", " to ", "nearest the "))
    ][:1]
    if not after or any(r.start < after[0].start and r.name != "next to" for r in sentence.relations):
        return None
    if not (anchors := _chosen(after, ground)):
        return NOT_SEEN, []
    kinds = [noun for noun in nouns if noun is not after[0]]
    options = [o for noun in kinds for o in ground.labelled(noun)] if kinds else ground.named
    pick = max if sentence.says("farthe(?:r|st)|furthe(?:r|st)") else min
    best = pick((o for o in options if o is not anchors[0]), key=lambda o: distance_m(o, anchors[0]), default=None)
    return (best.title, [best, *anchors]) if best else (NOT_SEEN, anchors)


def _size(sentence: Sentence, nouns: list[Noun], ground: Grounding) -> Result:
    if not sentence.says("how (?:big|large|tall|high|wide|long)|(?:size|height|width|length|dimensions) of|what size"):
        return None
    if not (things := ground.subject(nouns[0], sentence).objects[:1]):
        return NOT_SEEN, []
    short, long = sorted(np.linalg.norm(np.diff(things[0].footprint[:3], axis=0), axis=1))
    sides = (
        [things[0].size[2]]
        if sentence.says("tall|high|height")
        else [long]
        if sentence.says("wide|width|long|length")
        else [long, short, things[0].size[2]]
    )
    return " × ".join(f"{side:.2f}" for side in sides) + " m", list(things)
