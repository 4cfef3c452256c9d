"""What a search or an instruction leaves behind: its result, its report and its map."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agent3d_ros.app.revising import save_map
from agent3d_ros.app.robot.run import SOURCE, RobotRun
from agent3d_ros.core.errors import Agent3DError, InputError
from agent3d_ros.core.files.own_files import OwnFiles
from agent3d_ros.core.geometry.view import View
from agent3d_ros.navigation.search.loop import SearchResult
from agent3d_ros.navigation.tasks.instruction_runner import PHOTO, StepResult
from agent3d_ros.report.search_report import render_search_report
from agent3d_ros.storage.format.manifest import REPORT, read_manifest
from agent3d_ros.storage.loading import revisions_of
from agent3d_ros.storage.saving import RevisionStep

log = logging.getLogger(__name__)
RESULT_FILES = ("search.json", "do.json")


class RunFolder:
    """It is checked before the run. Only what an earlier run wrote is written over."""

    def __init__(self, folder: Path, result_file: str) -> None:
        if folder.is_file():
            raise InputError(f"{folder} is a file, and is left as it is. Name a new folder.")
        self._result_file = result_file
        self._map = folder / "map"
        self._files = OwnFiles(folder)
        self._files.check([result_file, "report.html"])
        self._revision = _head_of(self._map)

    def write(
        self,
        words: str,
        summary: dict[str, Any],
        result: SearchResult,
        run: RobotRun,
        steps: Sequence[StepResult] = (),
        photos: Mapping[str, View] | None = None,
    ) -> None:
        map_link = ""
        try:
            if self._save_map(run, RevisionStep("search", words)):
                map_link = f"{self._map.name}/{REPORT}"
        except Agent3DError as error:
            log.warning("This run's map is not saved. %s", error)
        finally:  # whatever becomes of the map, the result is kept
            page = render_search_report(words, result, steps, run.photo_to_keep, run.record(map_link))
            contents = {self._result_file: json.dumps(summary, indent=1).encode(), "report.html": page.encode()}
            kept = {name: run.photo_to_keep(view) for name, view in (photos or {}).items()}
            contents |= {name: view.jpeg for name, view in kept.items() if view.has_photo}
            self._files.write(contents, outdated=(*RESULT_FILES, PHOTO), must=bool(kept))

    def _save_map(self, run: RobotRun, step: RevisionStep) -> bool:
        """Whether there is one. Only a search's map is written over, and only if nobody changed it during the run."""
        built = run.seen_map()
        if not built:
            return False
        known_map = run.parts.settings.known_map
        carries_on = known_map and Path(known_map).expanduser().resolve() == self._map.resolve()
        if carries_on and run.stored_revisions:  # a patrol has updated it
            return True
        if self._revision != _head_of(self._map):
            raise InputError(f"{self._map} was changed meanwhile, and is left as it is.")
        if self._revision and _last_source_of(self._map) != SOURCE:
            raise InputError(f"{self._map} is not a search's map, and is left as it is.")
        if carries_on:
            run.check_fit()
        save_map(built, self._map, step, self._revision if carries_on else None)
        return True


def _last_source_of(folder: Path) -> str | None:
    visits = read_manifest(folder).get("visits")
    return visits[-1]["source"] if visits else None


def _head_of(folder: Path) -> int | None:
    try:
        return revisions_of(folder)[1]
    except InputError:
        return None
