"""The question files of ScanQA and 3D-LLM, and finding their scenes."""

import difflib
import re
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.files.reading import read_json

SCENE_NUMBERS = "final_scene_map_dict_scan_v2.json"  # 3D-LLM's own table from its numbers to ScanNet's names
_SCENE = r"^\w[\w.-]*$"
_SINGLE_SPACES = AfterValidator(lambda text: " ".join(text.split()))


class QuestionEntry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    scene_id: str = Field(pattern=_SCENE)
    question: Annotated[str, Field(min_length=1), _SINGLE_SPACES]
    answers: list[Annotated[str, _SINGLE_SPACES]] = []  # the test splits have none
    question_id: str = ""

    @model_validator(mode="before")
    @classmethod
    def _answers_are_spelt_right(cls, fields: Any) -> Any:
        """Other keys are let through, and a misspelt one would make the file pass for a test split."""
        if isinstance(fields, dict) and "answers" not in fields:
            for key in fields:
                if difflib.get_close_matches(key.lower(), ["answers"], cutoff=0.8):
                    raise ValueError(f"'{key}' should be 'answers'")
        return fields


def read_entries(path: Path) -> dict[str, list[QuestionEntry]]:
    """By scene."""
    try:
        entries = TypeAdapter(list[QuestionEntry]).validate_python(read_json(path))
    except ValidationError as error:
        problem = error.errors()[0]
        at = problem["loc"]
        place = ", ".join([f"entry {int(at[0]) + 1}", *map(str, at[1:2])]) if at else "its top level"
        raise InputError(
            f"{path}, {place}: {problem['msg'].removeprefix('Value error, ')}. "
            "It must be a list of scene_id, question and answers."
        ) from error
    if (table := path.with_name(SCENE_NUMBERS)).exists():
        names = read_json(table)
        if not (isinstance(names, dict) and all(re.fullmatch(_SCENE, str(name)) for name in names.values())):
            raise InputError(f"{table} must map scene numbers to ScanNet's names. Download it again.")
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
