"""Keeping answers with their map, and showing them in its report."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock

from agent3d_ros.core.files import replace_file
from agent3d_ros.language.answers import Answer
from agent3d_ros.report.map_report import TEMPLATES
from agent3d_ros.scene.semantic_map import SemanticMap

log = logging.getLogger(__name__)
# Everything else in the page is escaped, so these marks cannot be forged.
_SECTION = re.compile(r"(?<=<!--answers-->).*?(?=<!--/answers-->)", re.DOTALL)


def record_answers(folder: Path, semantic_map: SemanticMap, answers: Sequence[Answer]) -> None:
    store, report = folder / "answers.json", folder / "report.html"
    try:
        with FileLock(folder / ".answers.lock", timeout=30):
            entries = [*(json.loads(store.read_bytes()) if store.exists() else []), *map(asdict, answers)]
            replace_file(store, json.dumps(entries, indent=1).encode())
            page = _with_answers(report.read_text(encoding="utf-8"), entries, semantic_map)
            replace_file(report, page.encode(errors="replace"))
    except (OSError, ValueError) as error:
        log.warning("The answer is not added to %s (%s).", report, error)


def carried_answers(folder: Path, stored: SemanticMap, revised: SemanticMap, page: str) -> tuple[str, bytes]:
    """The revised map's report and answers.json. An answer loses only its links to views that are no longer kept."""
    if not (store := folder / "answers.json").exists():
        return page, b""
    places = {observation.view.stored_depth: i for i, observation in enumerate(revised.observations)}
    numbers = {i: places.get(observation.view.stored_depth) for i, observation in enumerate(stored.observations)}
    try:
        entries = json.loads(store.read_bytes())
        for entry in entries:
            entry["views"] = [numbers[view] for view in entry["views"] if numbers.get(view) is not None]
    except (ValueError, LookupError, TypeError) as error:
        log.warning("%s cannot be read (%s). It is kept, and left out of the report.", store, error)
        return page, store.read_bytes()
    return _with_answers(page, entries, revised), json.dumps(entries, indent=1).encode()


def _with_answers(page: str, entries: list[dict[str, Any]], semantic_map: SemanticMap) -> str:
    labels = {thing.id: thing.title for thing in semantic_map.objects}
    section = TEMPLATES.get_template("answers.html").render(answers=entries[::-1], labels=labels)
    return _SECTION.sub(lambda _: section, page, 1)
