"""A person's corrections of the map, said in a chat. Only the person's own message is read here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent3d_ros.language.answers.answer import CannotTell
from agent3d_ros.language.answers.asking import Asker
from agent3d_ros.language.parsing.lattice import Lattice
from agent3d_ros.language.parsing.parser import MAX_WORDS
from agent3d_ros.language.parsing.phrases import phrases_in
from agent3d_ros.language.parsing.syntax import NoParse, parse
from agent3d_ros.language.query import Phrase
from agent3d_ros.language.wording import whereabouts, with_article, with_the
from agent3d_ros.scene.edit import Edit
from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.queries import Queries
from agent3d_ros.scene.rooms.layout import Room


@dataclass(frozen=True)
class Correction:
    """If it is not `certain`, it waits for the person's yes: "remove the box" may be a task for the robot."""

    edit: Edit
    certain: bool = True


def is_yes(message: str) -> bool:
    return bool(re.fullmatch(r"(?i)\W*(?:yes|y|ok|okay)(?:,? please)?\W*", message))


def read_correction(message: str, asker: Asker, focus: Sequence[int]) -> Correction | None:
    """None if the message is no correction. Raises CannotTell if it is one, but not clear of what."""
    message = " ".join(message.split())
    if len(message.split()) > MAX_WORDS or (message.endswith("?") and not re.match("(?i)(can|could) you ", message)):
        return None
    try:
        (tree,) = parse(Lattice(message, asker.ground.lexicon, "correction")).branches()
    except NoParse:
        return None
    words = tree.words
    own = words.get("QUOTED") or words.get("TEXT")
    first, *others = (_place(phrase, asker, focus) for phrase in phrases_in(tree))
    if tree.rule == "naming" and own:
        is_plain = words.keys() & {"QUOTED", "AS", "CALLED"} or words["CALL"].text == "call"
        return Correction(Edit("name-room" if isinstance(first, Room) else "name", first.id, own.value), bool(is_plain))
    if any(isinstance(place, Room) for place in (first, *others)):
        raise CannotTell("a room can only be given a name")
    if own:
        return Correction(Edit("label", first.id, own.value.lower()))
    if others:
        return Correction(Edit("merge", first.id, other=others[0].id))
    return Correction(Edit("remove", first.id), certain="OFFMAP" in words)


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


def _place(phrase: Phrase, asker: Asker, focus: Sequence[int]) -> MapObject | Room:
    """The one thing or room that surely fits. Raises CannotTell."""
    resolver = asker.resolver(focus)
    place = resolver.one(phrase)
    if isinstance(place, Room) or (isinstance(place, MapObject) and resolver.things(phrase).sure):
        return place
    raise CannotTell(f"it is not clear what '{phrase.text}' is. Give its id, such as 'object 12'")
