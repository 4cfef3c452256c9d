"""The names that people give to things and rooms, and the words for rooms."""

import re
import unicodedata
from dataclasses import dataclass

from agent3d_ros.scene.rooms.layout import NamedPlace
from agent3d_ros.scene.rooms.room_kinds import room_kinds
from agent3d_ros.scene.semantic_map import SemanticMap


@dataclass(frozen=True)
class Referent:
    """One object, which may be gone; or rooms, of which a zone is one."""

    object: int | None = None
    rooms: tuple[int, ...] = ()


def plain_words(text: str) -> str:
    """Lower case, with single spaces, and no marks but commas and semicolons."""
    folded = unicodedata.normalize("NFC", text).casefold().replace("_", " ").replace("’", "'")
    return " ".join(re.findall(r"[\w']+|[,;]", folded))


def plain_name(name: str) -> str:
    """'The Reception Desk' and 'reception desk' are one name."""
    return re.sub(r"^(?:the|an?) (?=\S)", "", plain_words(name))


def place_called(built: SemanticMap, name: str) -> NamedPlace | None:
    return next((place for place in built.places if plain_name(place.name) == plain_name(name)), None)


def referents(built: SemanticMap) -> dict[str, Referent]:
    """By plain name. A person's name for something wins over a kind of room."""
    found: dict[str, Referent] = {}
    for kind in room_kinds():
        if rooms := tuple(room.id for room in built.rooms if room.label in (kind.name, kind.at_home)):
            found |= {name + ending: Referent(rooms=rooms) for name in kind.names for ending in ("", "s")}
    found |= {f"room {room.id}": Referent(rooms=(room.id,)) for room in built.rooms}
    found |= {plain_name(room.name): Referent(rooms=(room.id,)) for room in (*built.rooms, *built.zones) if room.name}
    names = [(number, gone.name) for number, gone in built.history.gone.items()]
    names += [(thing.id, thing.name) for thing in built.objects]
    return found | {plain_name(name): Referent(number) for number, name in names if name}
