"""What a search or an instruction leaves behind: its result, its report and its map."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agent3d_ros.app.robot_run import SOURCE, RobotRun
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files import replace_file
from agent3d_ros.core.progress import note
from agent3d_ros.navigation.errands import StepResult
from agent3d_ros.navigation.search import SearchResult, SearchStep
from agent3d_ros.report.map_report import render_report
from agent3d_ros.report.search_report import render_search_report
from agent3d_ros.storage.store import save_map

log = logging.getLogger(__name__)
RESULT_FILES = ("search.json", "do.json")


class RunFolder:
    """It is checked before the run. Only the folder of an earlier run is written over."""

    def __init__(self, folder: Path, result_file: str) -> None:
        self._folder, self._result_file = folder, result_file
        is_ours = any((folder / name).exists() for name in RESULT_FILES)
        if folder.is_file() or (not is_ours and (folder / "report.html").exists()):
            raise InputError(f"{folder} holds something else, and is left as it is. Name a new folder.")

    def write(
        self, words: str, summary: dict[str, Any], trip: SearchResult, run: RobotRun, errands: Sequence[StepResult] = ()
    ) -> None:
        for name in set(RESULT_FILES) - {self._result_file}:
            (self._folder / name).unlink(missing_ok=True)
        replace_file(self._folder / self._result_file, json.dumps(summary, indent=1).encode())
        replace_file(self._folder / "report.html", render_search_report(words, trip, errands).encode())
        if _is_free(self._folder / "map"):
            if built := run.seen_map():
                save_map(built, self._folder / "map", render_report(built))
        else:
            log.warning("%s is not a search's map, so it is left, and this run's is not saved.", self._folder / "map")


def _is_free(folder: Path) -> bool:
    """Whether it is absent, or holds a map whose last visit was a search."""
    if not folder.exists():
        return True
    try:
        visits = json.loads((folder / "manifest.json").read_bytes())["visits"]
    except (OSError, ValueError, KeyError):
        return False
    return bool(visits) and visits[-1]["source"] == SOURCE


def tell(stop: SearchStep) -> None:
    note(f"({stop.position[0]:.1f}, {stop.position[1]:.1f}) {stop.decision}: {stop.reason}")
