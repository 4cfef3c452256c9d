"""Commands for a map that lives on: later visits, corrections, rooms and routes."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

import agent3d_ros
from agent3d_ros.cli.flags import ALL_MAPPING, MapFolder
from agent3d_ros.cli.shell import Document, command, counted, print_table, say
from agent3d_ros.core.errors import InputError
from agent3d_ros.settings import EmbedderSettings, RobotShape, Settings

if TYPE_CHECKING:
    from agent3d_ros.scene.edit import Action, Edit
    from agent3d_ros.scene.history import Change
    from agent3d_ros.scene.semantic_map import SemanticMap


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


@command()
def edit(
    folder: MapFolder,
    action: Annotated[str, Argument(metavar="ACTION", help="name, label, merge, remove or name-room.")],
    target: Annotated[int, Argument(metavar="ID", help="The object's id, or the room's.")],
    value: Annotated[
        str | None, Argument(metavar="[VALUE]", help="The name ('' for none), the label, or the id to merge in.")
    ] = None,
) -> Document:
    """Correct a map: name a thing or a room, change a label, merge two objects, or remove a false one."""
    built = agent3d_ros.edit_map(folder, _edit_of(action, target, value))
    kind = "room" if action == "name-room" else "object"
    changed = built.layout.room(target) if kind == "room" else next((o for o in built.objects if o.id == target), None)
    if changed:
        named = f", named '{changed.name}'" if changed.name else ""
        say(f"{kind.title()} {target}: {changed.label}{named}")
    else:
        say(f"Object {target} is removed.")
    return {kind: changed and asdict(changed)}


def _edit_of(action: str, target: int, value: str | None) -> "Edit":
    from agent3d_ros.scene.edit import Edit

    wanted = {"name": "NAME", "label": "LABEL", "merge": "OTHER_ID", "remove": "", "name-room": "NAME"}
    if action not in wanted:
        raise InputError(f"'{action}' is no edit. Use one of: {', '.join(wanted)}.")
    if (value is None) == bool(wanted[action]) or (action == "merge" and not (value or "").isdecimal()):
        raise InputError(f"Write it so: agent3d edit MAP {action} ID {wanted[action]}".strip())
    if action == "merge":
        return Edit("merge", target, other=int(value or 0))
    return Edit(cast("Action", action), target, value or "")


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
    """List the rooms, and the doorways between them."""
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
    return {"rooms": list(map(asdict, built.rooms)), "doorways": doorways}


@command()
def route(
    folder: MapFolder,
    start: Annotated[str, Argument(metavar="FROM", help="An object's id, name or label; or a room.")],
    goal: Annotated[str, Argument(metavar="TO")],
    width: Annotated[float, Option(help="The base's width in metres.")] = 2 * RobotShape().radius_m,
) -> Document:
    """The way from one thing or room to another, for a base of a given width."""
    from agent3d_ros.language.grounding import Grounding

    built = agent3d_ros.load_map(folder)
    ground = Grounding(built)
    found = ground.queries.route(ground.place_named(start), ground.place_named(goal), width)
    if found.path:
        titles = {room.id: room.title for room in built.rooms}
        through = " → ".join(titles[number] for number in found.rooms)
        say(f"{found.length_m:.1f} m" + (f": {through}" if through else ""))
        print_table(["x", "y"], found.path)
    else:
        say(found.note)
    return asdict(found)
