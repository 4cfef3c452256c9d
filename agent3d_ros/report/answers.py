"""Keeping answers with their map, and showing them in its report."""

import json
import logging
import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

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
            labels = {thing.id: thing.label for thing in semantic_map.objects}
            section = TEMPLATES.get_template("answers.html").render(answers=entries[::-1], labels=labels)
            page = _SECTION.sub(lambda _: section, report.read_text(encoding="utf-8"), 1)
            replace_file(report, page.encode(errors="replace"))
    except (OSError, ValueError) as error:
        log.warning("The answer is not added to %s (%s).", report, error)
