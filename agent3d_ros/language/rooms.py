"""Questions about rooms, which the map answers with no model."""

from collections import Counter

from agent3d_ros.language.answers import NOT_SEEN, NOT_SURE, Answer, resting_on
from agent3d_ros.language.grounding import Grounding
from agent3d_ros.language.parser import Sentence
from agent3d_ros.scene.rooms import UNKNOWN_KIND, Room

WHOLE = 0.85  # of a room's outline is wall or doorway, if all of it was seen


def about_rooms(question: str, sentence: Sentence, ground: Grounding) -> Answer | None:
    nouns, layout = ground.things(sentence), ground.map.layout
    rooms = [room for mention in sentence.places for number in mention.rooms if (room := layout.room(number))]
    if not nouns:
        return _of_rooms_alone(question, sentence, rooms, ground)
    asks_which = sentence.says(r"^(?:in )?(?:which|what) room") and not rooms
    asks_whether = sentence.says("^(?:is|are) (?!there)") and bool(nouns[0].within) and len(nouns) == 1
    if not (asks_which or asks_whether) or not layout.rooms or not all(noun.bare for noun in nouns):
        return None
    anywhere = ground.labelled(nouns[0], in_any_room=True)
    if not anywhere:
        return Answer(question, NOT_SURE if ground.guessed(nouns[0]) else NOT_SEEN)
    if asks_whether:
        if sentence.text[sentence.places[-1].end :].strip():  # "is the sofa in the lounge red?"
            return None
        there = ground.labelled(nouns[0])
        return resting_on(question, "yes" if there else "no", there or anywhere)
    if sentence.says("most|fewest|least|more|fewer|no|not|without"):
        return None
    things = anywhere if len(nouns) == 1 else list(ground.subject(nouns[0], sentence).objects[:1])
    titles = dict.fromkeys(room.title for thing in things if (room := layout.room(thing.room)))
    return resting_on(question, ", ".join(titles) or NOT_SURE, things)


def _of_rooms_alone(question: str, sentence: Sentence, rooms: list[Room], ground: Grounding) -> Answer | None:
    everything, has_one_place = ground.map.rooms, len(sentence.places) == 1
    if (
        everything
        and not rooms
        and sentence.says(r"^how many rooms(?: are there| do you see| does (?:the|this) \w+ have|$)$")
    ):
        return Answer(question, str(len(everything)))
    if has_one_place and sentence.says("^how many 0+(?: are there)?$"):
        return Answer(question, NOT_SURE if any(room.label == UNKNOWN_KIND for room in everything) else str(len(rooms)))
    if has_one_place and sentence.says("^is there an? 0+$"):
        return Answer(question, "yes")
    if len(rooms) == 1 and sentence.says("^how (?:big|large)|(?:size|area) of"):
        return Answer(question, f"{'' if rooms[0].enclosed >= WHOLE else 'at least '}{rooms[0].area_m2:.1f} m²")
    if has_one_place and sentence.says(r"^what(?:'s| is| is there| things are| objects are) in(?: the)? 0+$"):
        things = [thing for thing in ground.named if thing.room in {room.id for room in rooms}]
        counts = Counter(thing.title for thing in things).most_common()
        return resting_on(question, ", ".join(title for title, _ in counts) or NOT_SEEN, things)
    return None
