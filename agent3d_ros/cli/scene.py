"""Commands for a map that lives on: later visits, corrections, rooms and routes."""

import logging
import re
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

import agent3d_ros
from agent3d_ros.cli.flags import ALL_MAPPING, MapFolder
from agent3d_ros.cli.mapping import taught_counts
from agent3d_ros.cli.shell import Document, command, counted, print_table, say
from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import EmbedderSettings, ModelSettings, RobotShape, Settings

if TYPE_CHECKING:
    from agent3d_ros.scene.edit import Action, Edit
    from agent3d_ros.scene.history import Change
    from agent3d_ros.scene.objects import MapObject
    from agent3d_ros.scene.rooms.layout import Room
    from agent3d_ros.scene.semantic_map import SemanticMap

log = logging.getLogger(__name__)


@command(*ALL_MAPPING)
def update(
    folder: MapFolder,
    source: Annotated[str, Argument(metavar="SOURCE", help="demo, a scan, a frame folder, a bag or a world.")],
    settings: Settings,
    align: Annotated[bool, Option("--align", help="First find where SOURCE lies in MAP.")] = False,
    trust_frame: Annotated[
        bool, Option("--trust-frame", help="Your word that SOURCE is in MAP's frame, where the two hardly overlap.")
    ] = False,
) -> Document:
    """Add a later visit to a map, and say what has changed."""
    from agent3d_ros.report.changes import other_differences

    built = agent3d_ros.update_map(folder, source, settings, align, trust_frame)
    visit = len(built.provenance.visits) - 1
    found = [change for change in built.changes if change.visit == visit]
    counts = {"object": len(built.objects), "room": len(built.rooms), "change": len(found)}
    say(f"Visit {visit}: " + counted((noun if count == 1 else f"{noun}s", count) for noun, count in counts.items()))
    _print_changes(found, built)
    for sentence in other_differences(built, visit):
        say(sentence)
    if taught := taught_counts(built):
        say(taught)
    say(f"Report: {folder.resolve() / 'report.html'}")
    about = {"map": str(folder.resolve()), "visit": visit, **built.provenance.visits[visit]}
    about["first_seen"] = [thing.id for thing in built.first_seen_in(visit)]
    about["carried"] = list(map(asdict, built.carried_in(visit)))
    return about | {"objects": list(map(asdict, built.objects)), "changes": list(map(asdict, found))}


@command()
def changes(
    folder: MapFolder,
    visit: Annotated[int | None, Option(min=0, help="Only those of this visit. The first map is visit 0.")] = None,
) -> Document:
    """List what is new, moved or gone, the oldest first."""
    built = agent3d_ros.load_map(folder)
    last = len(built.provenance.visits) - 1
    if visit is not None and visit > last:
        raise InputError(f"The map's last visit is {last}. Give that or an earlier one, or leave --visit out.")
    found = [change for change in built.changes if visit in (None, change.visit)]
    if found:
        _print_changes(found, built)
    else:
        say("No change was seen.")
    return {"changes": list(map(asdict, found))}


def _print_changes(found: list["Change"], built: "SemanticMap") -> None:
    from agent3d_ros.report.changes import change_rows

    if found:
        print_table(["visit", "seen", "change", "id", "object", "from", "to"], change_rows(found, built))


_EDIT_FORMS = {
    "name": "ID NAME",
    "label": "ID LABEL",
    "confirm": "ID",
    "merge": "ID OTHER_ID",
    "remove": "ID",
    "add": "LABEL --at PLACE",
    "split": "ID [LABEL] --at PLACE",
    "name-room": "ID NAME",
    "split-room": "ID --at X,Y,X,Y",
    "join-rooms": "ID OTHER_ID",
    "place": "NAME X,Y,YAW",
    "zone": "NAME X,Y X,Y X,Y ... [--keep-out]",
    "remove-place": "NAME",
    "remove-zone": "NAME",
}


@command(ModelSettings)
def edit(
    folder: MapFolder,
    action: Annotated[str, Argument(metavar="ACTION", help=f"{', '.join(_EDIT_FORMS)}.")],
    target: Annotated[
        str,
        Argument(metavar="ID", help="The object's id, or the room's. For add: the label. A place's or a zone's name."),
    ],
    settings: Settings,
    value: Annotated[
        list[str] | None,
        Argument(
            metavar="[VALUE]...",
            help="The name ('' for none), the label, or the other id. For place: X,Y,YAW, in metres and radians. "
            "For zone: each corner as X,Y.",
        ),
    ] = None,
    at: Annotated[
        str,
        Option(
            metavar="PLACE",
            help="X,Y,Z in the map's frame. With --view: a point X,Y or a box X,Y,X,Y, in shares of that photo. "
            "For split-room: a line X,Y,X,Y.",
        ),
    ] = "",
    view: Annotated[int | None, Option(min=0, help="The photo that --at is in: N of views/N.jpg.")] = None,
    choice: Annotated[int, Option(min=0, help="Take the next likeliest outline of the thing: 1 or 2.")] = 0,
    keep_out: Annotated[bool, Option("--keep-out", help="For zone: no robot may enter it.")] = False,
    storey: Annotated[
        int | None, Option(min=0, help="For place and zone. By default, the storey where the camera last was.")
    ] = None,
) -> Document:
    """Correct a map's things and rooms, and give it named places, zones and keep-outs."""
    from agent3d_ros.scene.edit import PLACE_ACTIONS, ROOM_ACTIONS

    values = [target, *(value or ())]
    if option := next((each for each in values if re.fullmatch(r"--[a-zA-Z]\S*|-[a-zA-Z]", each)), None):
        raise InputError(f"There is no option {option}. agent3d edit --help lists them.")
    wanted = _place_edit_of(action, values, at) if action in PLACE_ACTIONS else _edit_of(action, values, at)
    wanted = replace(wanted, view=view, choice=choice, keep_out=keep_out, storey=storey)
    outcome = agent3d_ros.MapEditor(folder, settings).edit(wanted, is_whole=True)
    built = outcome.map
    if action in PLACE_ACTIONS:
        for warning in outcome.warnings:
            log.warning("%s", warning)
        if action.startswith("remove"):
            say(f"'{target}' is removed.")
        return _listed_places(built) | {"warnings": list(outcome.warnings)}
    if action in ROOM_ACTIONS:
        ids = [wanted.target, *([built.layout.next_id - 1] if action == "split-room" else [])]
        shown = list(filter(None, map(built.layout.room, ids)))
        for room in shown:
            size = "" if action == "name-room" else f", {room.area_m2:.1f} m² around {room.center}"
            say(f"Room {room.id}: {_titled(room)}{size}")
        return {"room": asdict(shown[0]), "rooms": list(map(asdict, shown))}
    by_id = {thing.id: thing for thing in built.objects}
    things = [by_id[number] for number in (*outcome.added, wanted.target) if number in by_id]
    for thing in things:
        size = f", {' × '.join(f'{side:.2f}' for side in thing.own_size)} m at {thing.center}" if at else ""
        say(f"Object {thing.id}: {_titled(thing)}{size}")
    for number in outcome.removed if action != "merge" else ():
        say(f"Object {number} is {'removed' if action == 'remove' else 'now part of it'}.")
    renamed = [by_id[number] for number in outcome.renamed]
    for thing in renamed:
        why = "looks like an example" if thing.is_taught else "has lost its example"
        say(f"Object {thing.id} {why}, and is now: {_titled(thing)} ({thing.confidence:.0%})")
    if things and things[0].is_confirmed and things[0].id not in built.descriptors and action != "name":
        say("No look-alike can be renamed, since the map has no descriptor of it. A later visit adds one.")
    about = {"object": asdict(things[0]) if things else None, "removed": list(outcome.removed)}
    return about | {"changed": list(outcome.changed), "renamed": list(map(asdict, renamed))}


def _titled(place: "MapObject | Room") -> str:
    return place.label + (f", named '{place.name}'" if place.name else "")


def _edit_of(action: str, values: list[str], at: str) -> "Edit":
    from agent3d_ros.scene.edit import Edit

    if action not in _EDIT_FORMS:
        raise InputError(f"'{action}' is no edit. Use one of: {', '.join(_EDIT_FORMS)}.")
    form, _, place = _EDIT_FORMS[action].partition(" --at ")
    slots = form.split()
    given = dict(zip(slots, values, strict=False))
    if len(slots) - form.count("[") <= len(values) <= len(slots) and bool(at) == bool(place):
        with suppress(ValueError):
            return Edit(
                cast("Action", action),
                target=int(given.pop("ID", -1)),
                other=int(given.pop("OTHER_ID")) if "OTHER_ID" in given else None,
                text="".join(given.values()),
                points=tuple(map(float, at.split(","))) if at else (),
            )
    raise InputError(f"Write it so: agent3d edit MAP {action} {_EDIT_FORMS[action]}")


def _place_edit_of(action: str, values: list[str], at: str) -> "Edit":
    from agent3d_ros.scene.edit import Edit

    name, *rest = values
    # Spaces and brackets do no harm, as in "(1.5, -2)".
    groups = [each.split(",") for each in re.sub(r"\s*,\s*", ",", re.sub(r"[()]", " ", " ".join(rest))).split()]
    sizes = {"place": [3], "zone": [2] * max(len(groups), 3)}.get(action, [])
    if list(map(len, groups)) == sizes and not at:
        with suppress(ValueError):
            return Edit(cast("Action", action), text=name, points=tuple(float(n) for each in groups for n in each))
    raise InputError(
        f"Write it so: agent3d edit MAP {action} {_EDIT_FORMS[action]}. Put a name of several words in quotes."
    )


def _listed_places(built: "SemanticMap") -> Document:
    """Prints them too."""
    if built.places:
        poses = [(each.name, each.storey, each.x, each.y, each.yaw) for each in built.places]
        print_table(["place", "storey", "x", "y", "yaw"], poses)
    rows = []
    for zone in built.zones:
        count = sum(bool(zone.holds(thing)) for thing in built.objects)
        corners = " ".join(f"{x:g},{y:g}" for x, y in zone.outline)
        rows.append((zone.name, zone.storey, "yes" if zone.keep_out else "no", zone.area_m2, count, corners))
    if rows:
        print_table(["zone", "storey", "keep-out", "m²", "objects", "corners"], rows)
    return {"places": list(map(asdict, built.places)), "zones": list(map(asdict, built.zones))}


@command(EmbedderSettings)
def relabel(
    folder: MapFolder,
    labels: Annotated[str, Option(metavar="SET", help="indoor, scannet20, or a file with one label a line.")],
    settings: Settings,
) -> Document:
    """Give a map other labels, from its stored embeddings. The source is not needed."""
    built = agent3d_ros.relabel_map(folder, labels, settings)
    say(f"{len(built.objects)} objects: {counted(Counter(thing.label for thing in built.objects).most_common())}")
    return {"map": str(folder.resolve()), "objects": list(map(asdict, built.objects))}


@command()
def rooms(folder: MapFolder) -> Document:
    """List the rooms and the doorways between them, and the named places and zones."""
    built = agent3d_ros.load_map(folder)
    rows = []
    for room in built.rooms:
        doors = [(sum(each.rooms) - room.id, each.width_m) for each in built.doorways if room.id in each.rooms]
        ways = ", ".join(f"{other} ({width_m:.2f} m)" for other, width_m in doors)
        count = sum(thing.room == room.id for thing in built.objects)
        enclosed = f"{room.enclosed:.0%}"
        rows.append((room.id, room.label, room.name or "", room.storey, room.area_m2, enclosed, count, ways))
    print_table(["id", "kind", "name", "storey", "m²", "enclosed", "objects", "doorways to"], rows)
    doorways = [asdict(doorway) | {"width_m": doorway.width_m} for doorway in built.doorways]
    return {"rooms": list(map(asdict, built.rooms)), "doorways": doorways} | _listed_places(built)


@command()
def route(
    folder: MapFolder,
    start: Annotated[str, Argument(metavar="FROM", help="An object's id, name or label; a room, zone or place.")],
    goal: Annotated[str, Argument(metavar="TO")],
    width: Annotated[float, Option(help="The base's width in metres.")] = 2 * RobotShape().radius_m,
) -> Document:
    """The way from one thing or room to another, for a base of a given width."""
    from agent3d_ros.language.grounding import Grounding

    built = agent3d_ros.load_map(folder)
    ground = Grounding(built)
    found = ground.queries.route(ground.route_end(start), ground.route_end(goal), width)
    if found.path:
        titles = {room.id: room.title for room in built.rooms}
        through = " → ".join(titles[number] for number in found.rooms)
        say(f"{found.length_m:.1f} m" + (f": {through}" if through else ""))
        print_table(["x", "y"], found.path)
    else:
        say(found.note)
    return asdict(found)
