"""Commands for the revisions of a stored map."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

import agent3d_ros
from agent3d_ros.cli.flags import MapFolder
from agent3d_ros.cli.shell import Document, command, print_table, say

if TYPE_CHECKING:
    from agent3d_ros.storage.revisions.log import Revision


@command()
def undo(
    folder: MapFolder,
    to: Annotated[int | None, Option(min=1, help="Go to this revision, also one that was taken back.")] = None,
) -> Document:
    """Take back the last map, update, edit, relabel or mapper run."""
    from agent3d_ros.app.revising import stored_at

    with stored_at(folder) as store:
        built, left = store.undo(to)
    say(f"Taken back: {_in_words(left)}. The map is at revision {built.revision}.")
    say(f"To get that again, add --to {left.number}")
    return {"map": str(folder.resolve()), "revision": built.revision, "taken_back": asdict(left)}


@command()
def history(folder: MapFolder) -> Document:
    """List the revisions of a map that are kept, the oldest first."""
    from agent3d_ros.scene.history import time_in_words
    from agent3d_ros.storage.loading import revisions_of

    revisions, head = revisions_of(folder)
    rows = []
    for each in revisions:
        mark = "current" if each.number == head else ""
        rows.append((each.number, each.parent or "", time_in_words(each.time), _in_words(each), mark))
    print_table(["revision", "parent", "time", "made by", ""], rows)
    return {"revision": head, "revisions": list(map(asdict, revisions))}


@command()
def remove_photos(folder: MapFolder) -> Document:
    """Delete the photos of a map, from its report and its history too. This cannot be taken back."""
    built = agent3d_ros.remove_photos(folder)
    say(f"{folder} holds no photos, and later visits will store none.")
    return {"map": str(folder.resolve()), "revision": built.revision}


def _in_words(revision: "Revision") -> str:
    return f"{revision.kind} {revision.text}".strip()
