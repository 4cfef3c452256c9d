"""Things, rooms and places in words."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from agent3d_ros.scene.objects import MapObject
from agent3d_ros.scene.queries.kinds import plural
from agent3d_ros.scene.queries.queries import Queries

UNITS_M = {"m": 1.0, "cm": 0.01, "ft": 0.3048, "inches": 0.0254}


def with_the(title: str) -> str:
    return title if re.match(r"(?i)the |room \d|\S+['’]s ", title) else f"the {title}"


def with_article(label: str) -> str:
    return label if plural(label) == label else f"{'an' if label[0].lower() in 'aeiou' else 'a'} {label}"


def listed(parts: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def counted(titles: Iterable[str], articles: bool = False) -> list[str]:
    """Each title once, with its number if there are several."""
    parts = []
    for title, count in Counter(titles).items():
        if count > 1 and plural(title) != title:
            parts.append(f"{count} {plural(title)}")
        else:
            parts.append(with_article(title) if articles else title)
    return parts


def whereabouts(thing: MapObject, queries: Queries) -> tuple[str, MapObject | None]:
    """A thing's place in words, with its room where there are several; and the landmark that the words name."""
    words, landmark = queries.relations.place_of(thing)
    room = queries.map.layout.room(thing.room)
    if room and len(queries.map.rooms) > 1:
        link = "of" if words.endswith("room") and not landmark else "in"
        words = f"{words.removesuffix(' of room')} {link} {with_the(room.title)}"
    return words, landmark


def length(metres: float, unit: str = "m", decimals: int = 2) -> str:
    return f"{number(metres, unit, decimals)} {unit}"


def number(metres: float, unit: str, decimals: int) -> str:
    decimals = {"m": decimals, "ft": 1}.get(unit, 0)
    return f"{metres / UNITS_M[unit]:.{decimals}f}"
