"""Keeping answers with their map, and showing them in its report."""

import json
import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.atomic import Draft, drafting
from agent3d_ros.language.answers.answer import Answer
from agent3d_ros.report.templates import TEMPLATES
from agent3d_ros.scene.chances import SURE
from agent3d_ros.scene.history import time_in_words
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage.format.manifest import MANIFEST, REPORT, checksum_of
from agent3d_ros.storage.loading import MapFolder

log = logging.getLogger(__name__)
ANSWERS = "answers.json"
# Everything else in the page is escaped, so these marks cannot be forged.
_START = "<!--answers-->"
_END = "<!--/answers-->"
_SECTION = re.compile(f"{_START}.*?{_END}", re.DOTALL)
Entry = dict[str, Any]


def record_answers(folder: Path, built: SemanticMap, answers: Sequence[Answer]) -> None:
    """`built` is the map that they are about. The folder may have moved on since."""
    try:
        with drafting(folder, like=MANIFEST) as draft:
            is_outdated = built.revision != MapFolder(folder).log.head
            entries = _read(folder)
            for answer in answers:
                photos = [built.observations[index].view.stored_jpeg.checksum for index in answer.views]
                about = {"revision": built.revision, "time": round(time.time()), "photos": photos}
                entry = asdict(answer) | about | {"outdated": is_outdated}
                entries.append(entry | {"views": []} if is_outdated else entry)
            draft.write(ANSWERS, json.dumps(entries, indent=1).encode())
            if page := read_page(folder):
                draft.write(REPORT, _with_answers(page, entries, built).encode(errors="replace"))
    except (OSError, ValueError, TypeError, InputError) as error:
        log.warning("The answer is not added to %s (%s).", folder / REPORT, error)


def mark_answers(draft: Draft, built: SemanticMap, page: str | None = None) -> str | None:
    """Mark the answers that the new revision `built` makes outdated, and give `page` with all answers in it.

    With no `page`, it gives the folder's report, and only if a mark has changed.
    """
    places = {each.view.stored_jpeg.checksum: i for i, each in enumerate(built.observations) if each.view.has_photo}
    try:
        entries = _read(draft.folder)
        marked = [_marked(entry, built.revision, places, draft.folder) for entry in entries]
    except (ValueError, LookupError, TypeError) as error:
        log.warning("%s cannot be read (%s). It is kept, and left out of the report.", draft.folder / ANSWERS, error)
        return None
    if marked != entries:
        draft.write(ANSWERS, json.dumps(marked, indent=1).encode())
        page = page or read_page(draft.folder)
    return _with_answers(page, marked, built) if page and marked else None


def read_page(folder: Path) -> str:
    with suppress(FileNotFoundError):
        return (folder / REPORT).read_bytes().decode(errors="replace")
    return ""


def with_answers_of(earlier: str, page: str) -> str:
    """`page` with the answers that the `earlier` report lists."""
    listed = _SECTION.search(earlier)
    return _SECTION.sub(lambda _: listed[0], page, 1) if listed else page


def _read(folder: Path) -> list[Entry]:
    return list(json.loads((folder / ANSWERS).read_bytes())) if (folder / ANSWERS).exists() else []


def _marked(entry: Entry, revision: int, places: dict[str, int], folder: Path) -> Entry:
    """Views get other numbers as older ones are dropped, so an answer knows its photos by their checksums."""
    if "photos" not in entry:  # as in format 2
        files = (folder / f"views/{index:03d}.jpg" for index in entry["views"])
        entry = entry | {"revision": None, "time": None}
        entry["photos"] = [checksum_of(file.read_bytes()) for file in files if file.exists()]
    views = [places[photo] for photo in entry["photos"] if photo in places]
    return entry | {"views": views, "outdated": entry["revision"] != revision}


def _with_answers(page: str, entries: list[Entry], built: SemanticMap) -> str:
    labels = {thing.id: thing.title for thing in built.objects}
    section = TEMPLATES.get_template("answers.html").render(
        answers=entries[::-1], labels=labels, when=time_in_words, sure=SURE
    )
    return _SECTION.sub(lambda _: _START + section + _END, page, 1)
