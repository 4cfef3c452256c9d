"""Object search in a simulator, from a source and a request to a report."""

import json
from pathlib import Path

from agent3d_ros.app.simulators import simulated_robot
from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files import replace_file
from agent3d_ros.core.progress import note
from agent3d_ros.navigation.search import SearchResult, SearchStep, search
from agent3d_ros.report.search_report import render_search_report
from agent3d_ros.settings import Settings, load_settings
from agent3d_ros.storage.store import load_map


def find(
    source: str | Path, request: str, output: str | Path | None = None, settings: Settings | None = None
) -> SearchResult:
    """Search `source` with a simulated robot, and write the run's report in the folder `output` if one is given."""
    settings, folder = settings or load_settings(), None if output is None else Path(output)
    if folder and (folder.is_file() or ((folder / "report.html").exists() and not (folder / "search.json").exists())):
        raise InputError(f"{folder} holds something else, and is left as it is. Name a new folder.")
    known_map = load_map(settings.known_map) if settings.known_map else None
    with simulated_robot(source, settings) as robot:
        result = search(robot, request, settings, known_map, on_step=_tell)
    if folder:
        replace_file(folder / "search.json", json.dumps({"request": request, **result.summary()}, indent=1).encode())
        replace_file(folder / "report.html", render_search_report(request, result).encode())
    return result


def _tell(step: SearchStep) -> None:
    note(f"({step.position[0]:.1f}, {step.position[1]:.1f}) {step.decision}: {step.reason}")
