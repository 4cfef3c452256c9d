"""Changing a stored map: one command at a time, and whole or not at all."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from agent3d_ros.core.errors import Agent3DError
from agent3d_ros.core.files import cache_folder
from agent3d_ros.report.answers import carried_answers
from agent3d_ros.report.map_report import render_report
from agent3d_ros.scene.semantic_map import SemanticMap
from agent3d_ros.storage import journal
from agent3d_ros.storage.store import check_destination, load_map, save_map, version_of


def revise(folder: str | Path, change: Callable[[SemanticMap], SemanticMap]) -> SemanticMap:
    """If `change` raises, the folder is left as it is."""
    folder = Path(folder).expanduser()
    # The lock cannot be in the folder, which a save replaces.
    with FileLock(cache_folder("locks") / hashlib.sha256(bytes(folder.resolve())).hexdigest()):
        stored, state = load_map(folder), state_of(folder)
        check_destination(folder)
        revised = change(stored)
        report, answers = carried_answers(folder, stored, revised, render_report(revised))
        if state_of(folder) != state:
            raise Agent3DError(
                f"Something else saved {folder} meanwhile, and it is left as that saved it. If a mapper node keeps "
                "this map, stop it first, or use its edit_map service."
            )
        save_map(revised, folder, report, answers)
    return revised


def state_of(folder: Path) -> object:
    return version_of(folder), len(journal.entries(folder))
