"""What a search or an instruction leaves behind: its result, its report and its map."""

import json
from pathlib import Path
from typing import Any

from agent3d_ros.app.robot_run import RobotRun
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files import replace_file
from agent3d_ros.core.progress import note
from agent3d_ros.navigation.search import SearchResult, SearchStep
from agent3d_ros.report.search_report import render_search_report
from agent3d_ros.storage.store import check_destination

RESULT_FILES = ("search.json", "do.json")


class RunFolder:
    """It is checked before the run. Only the folder of an earlier run is written over."""

    def __init__(self, folder: Path, result_file: str) -> None:
        self._folder, self._result_file = folder, result_file
        is_ours = any((folder / name).exists() for name in RESULT_FILES)
        if folder.is_file() or (not is_ours and any((folder / name).exists() for name in ("report.html", "map"))):
            raise InputError(f"{folder} holds something else, and is left as it is. Name a new folder.")
        check_destination(folder / "map")

    def write(self, words: str, summary: dict[str, Any], trip: SearchResult, run: RobotRun) -> None:
        for name in set(RESULT_FILES) - {self._result_file}:
            (self._folder / name).unlink(missing_ok=True)
        replace_file(self._folder / self._result_file, json.dumps(summary, indent=1).encode())
        replace_file(self._folder / "report.html", render_search_report(words, trip).encode())
        run.save_map(self._folder / "map")


def tell(stop: SearchStep) -> None:
    note(f"({stop.position[0]:.1f}, {stop.position[1]:.1f}) {stop.decision}: {stop.reason}")
