"""A person's corrections of the map, said in a chat. Only the person's own message is read here."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.wording import whereabouts, with_article, with_the
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.queries import Queries
from agent3d_ros.scene.rooms.layout import Room

_LEAD = r"(?:(?:no|please|okay|ok|let'?s|can you|could you|from now on|actually),? )*"
_NAMING = (
    r"""(?:call|name|rename) (?P<what>.+?) (?:to |as )?["“'‘](?P<text>.+)["”'’]""",
    r"(?:rename|name) (?P<what>.+?) (?:to|as) (?P<text>.+)",
    r"(?P<what>.+?) is (?:now )?(?:called|named) (?P<text>.+)",
)
_LABELLING = (
    r"(?:re)?label (?P<what>.+?) (?:as|to) (?:an? )?(?P<text>.+)",
    r"(?P<what>.+?)(?: is|['’]s) (?:actually|really) an? (?P<text>[^,]+)",
    r"(?P<what>.+?)(?: is not|['’]s not| isn['’]t) an? [^,]+[,;] (?:it is|it['’]s|but) an? (?P<text>[^,]+)",
    r"(?P<what>.+?)(?: is|['’]s) an? (?P<text>[^,]+), not an? [^,]+",
)
_REMOVING = r"(?:remove|delete|forget) (?P<what>.+?)(?P<sure> from (?:the|your) map)?"
_MERGING = r"merge (?P<what>.+?) (?:and|with) (?P<other>.+)"
# A name that begins with such a word would be a part of the thing's description, as in "call the lamp in the hall".
_CONTINUING = ("REL", "PLACE", "NEAREST", "THAT", "WHAT", "NOT", "WITH", "BETWEEN", "AND")


@dataclass(frozen=True)
class Correction:
    """If it is not `certain`, it waits for the person's yes: "remove the box" may be a task for the robot."""

    edit: Edit
    certain: bool = True


def is_yes(message: str) -> bool:
    return bool(re.fullmatch(r"(?i)\W*(?:yes|y|ok|okay)(?:,? please)?\W*", message))


def read_correction(message: str, asker: Asker, focus: Sequence[int]) -> Correction | None:
    """None if the message is no correction. Raises CannotTell if it is one, but not clear of what."""
    message = " ".join(message.split()).rstrip(".!")
    if message.endswith("?") and not re.match("(?i)(can|could) you ", message):
        return None

    def first(*patterns: str) -> re.Match[str] | None:
        matches = (re.fullmatch(_LEAD + pattern, message.rstrip("?"), re.IGNORECASE) for pattern in patterns)
        return next(filter(None, matches), None)

    if found := first(*_NAMING):
        return Correction(_naming(_place(found["what"], asker, focus), found["text"].strip('"“”')))
    if found := first(*_LABELLING):
        return Correction(Edit("label", _thing(found["what"], asker, focus).id, found["text"].lower()))
    if found := first(_MERGING):
        whole, part = (_thing(found[key], asker, focus) for key in ("what", "other"))
        return Correction(Edit("merge", whole.id, other=part.id))
    if found := first(_REMOVING):
        return Correction(Edit("remove", _thing(found["what"], asker, focus).id), certain=bool(found["sure"]))
    if found := first(r"(?P<verb>call|name) (?P<rest>.+)"):
        readings = list(_unquoted_namings(found["rest"].split(), asker, focus))
        if readings:
            return Correction(readings[-1], certain=len(readings) == 1 and found["verb"].lower() == "call")
        if found["verb"].lower() == "call":
            raise CannotTell('it is not clear which one thing gets the name. Write it so: call the desk "reception"')
    return None


def edit_in_words(edit: Edit, queries: Queries) -> str:
    """As a command, such as: name the desk (object 3, in corner) "reception"."""

    def title(number: int | None) -> str:
        thing = queries.with_ids([-1 if number is None else number]).sure[0]
        return f"{with_the(thing.title)} (object {thing.id}, {whereabouts(thing, queries)[0]})"

    if edit.action == "name-room":
        room = queries.room(edit.target)
        return f'name {with_the(room.title)} (room {room.id}) "{edit.text}"'
    if edit.action == "join-rooms":
        room, other = (queries.room(-1 if number is None else number) for number in (edit.target, edit.other))
        return f"join {with_the(other.title)} (room {other.id}) to {with_the(room.title)} (room {room.id})"
    if edit.action == "confirm":
        label = queries.with_ids([edit.target]).sure[0].likeliest_label
        return f"confirm that {title(edit.target)} is {with_article(label)}"
    if edit.action == "merge":
        return f"merge {title(edit.other)} into {title(edit.target)}"
    if edit.action == "remove":
        return f"remove {title(edit.target)} from the map"
    if edit.action == "label":
        return f"label {title(edit.target)} as {with_article(edit.text or 'thing')}"
    return f'name {title(edit.target)} "{edit.text}"'


def _unquoted_namings(words: list[str], asker: Asker, focus: Sequence[int]) -> Iterator[Edit]:
    """Each way to cut the words into a thing and its name."""
    for cut in range(1, len(words)):
        name = " ".join(words[cut:])
        first = asker.ground.lexicon.tokens(f"the thing {name}")[2:3]
        if not first or first[0].type not in _CONTINUING:
            with suppress(CannotTell):
                yield _naming(_place(" ".join(words[:cut]), asker, focus), name)


def _naming(place: MapObject | Room, name: str) -> Edit:
    return Edit("name-room" if isinstance(place, Room) else "name", place.id, name)


def _thing(text: str, asker: Asker, focus: Sequence[int]) -> MapObject:
    place = _place(text, asker, focus)
    if not isinstance(place, MapObject):
        raise CannotTell("a room can only be given a name")
    return place


def _place(text: str, asker: Asker, focus: Sequence[int]) -> MapObject | Room:
    """The one thing or room that surely fits. Raises CannotTell."""
    number = re.fullmatch(r"(?i)(?:object )?(\d{1,9})", text)
    if number and int(number[1]) in asker.ground.queries.by_id:
        return asker.ground.queries.by_id[int(number[1])]
    question = asker.parse(f"where is {'it' if text.lower() in ('this', 'that') else text}")
    if question.form != "where":
        raise CannotTell(f"it is not clear what '{text}' is")
    resolver = asker.resolver(focus)
    place = resolver.one(question.phrases[0])
    if isinstance(place, Room) or (isinstance(place, MapObject) and resolver.things(question.phrases[0]).sure):
        return place
    raise CannotTell(f"it is not clear what '{text}' is. Give its id, such as 'object 12'")
