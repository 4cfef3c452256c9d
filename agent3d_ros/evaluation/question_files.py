"""The question files of ScanQA and 3D-LLM, and finding their scenes."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from agent3d_ros.errors import InputError
from agent3d_ros.files import read_text

SCENE_NUMBERS = "final_scene_map_dict_scan_v2.json"  # 3D-LLM's own table from its numbers to ScanNet's names


class Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    scene_id: str = Field(pattern=r"^\w[\w.-]*$")
    question: str = Field(min_length=1)
    answers: list[str] = []  # the test splits have none
    question_id: str = ""


def read_entries(path: Path) -> dict[str, list[Entry]]:
    """By scene."""
    try:
        entries = TypeAdapter(list[Entry]).validate_python(_json(path))
    except ValidationError as error:
        problem = error.errors()[0]
        place = f"entry {int(problem['loc'][0]) + 1}, {problem['loc'][-1]}" if problem["loc"] else "its top level"
        raise InputError(
            f"{path}, {place}: {problem['msg']}. It must be a list of scene_id, question and answers."
        ) from error
    if (table := path.with_name(SCENE_NUMBERS)).exists():
        names = _json(table)
        entries = [
            e.model_copy(update={"scene_id": names.get(e.scene_id, e.scene_id)})
            for e in entries
            if e.scene_id in names or not e.scene_id.isdigit()
        ]
    if not entries:
        raise InputError(f"{path} holds no question about a ScanNet scene.")
    scenes = defaultdict(list)
    for entry in entries:
        scenes[entry.scene_id].append(entry)
    return scenes


def _json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}. It must be JSON.") from error


def find_scene(scenes: Path, name: str, only_one: bool) -> Path:
    """ScanNet's mesh, or any source named after the scene. For questions on one scene, `scenes` may be its source."""
    roots = [scenes, scenes / "scans", scenes / "scans_test"]
    places = [
        *(root / folder / f"{name}_vh_clean_2.ply" for root in roots for folder in (name, "")),
        *(root / name for root in roots),
    ]
    found = next(
        (path for path in (*places, *sorted(scenes.glob(f"{name}.*"))) if path.exists()), scenes if only_one else None
    )
    if found is None:
        raise InputError(f"{scenes} has no {name}. Expected {name}/{name}_vh_clean_2.ply, or a source of that name.")
    return found
