"""Files of questions, as ScanQA and 3D-LLM have them, and of phrases that point at objects."""

import difflib
import re
from collections import defaultdict
from dataclasses import dataclass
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


class TrueReference(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    phrase: str = Field(min_length=1)
    object: int  # the id of a true box


@dataclass(frozen=True)
class SceneQuestions:
    """The scene is somewhere in `folder`. If all questions are about it, `folder` may be its source."""

    name: str
    entries: list[QuestionEntry]
    folder: Path
    is_only_scene: bool

    @property
    def questions(self) -> list[str]:
        return [entry.question for entry in self.entries]

    def find_source(self) -> Path:
        """ScanNet's mesh, or any source named after the scene."""
        mesh = f"{self.name}_vh_clean_2.ply"
        roots = [self.folder, self.folder / "scans", self.folder / "scans_test"]
        places = [root / inner / mesh for root in roots for inner in (self.name, "")]
        places += [root / self.name for root in roots] + sorted(self.folder.glob(f"{self.name}.*"))
        found = next((path for path in places if path.exists()), None)
        if not (found or self.is_only_scene):
            raise InputError(
                f"{self.folder} has no {self.name}. Expected {self.name}/{mesh}, or a source of that name."
            )
        return found or self.folder


def scenes_of(by_scene: dict[str, list[QuestionEntry]], folder: Path) -> list[SceneQuestions]:
    return [SceneQuestions(name, own, folder.resolve(), len(by_scene) == 1) for name, own in by_scene.items()]


def read_entries(path: Path) -> dict[str, list[QuestionEntry]]:
    """By scene."""
    entries = read_list(path, TypeAdapter(list[QuestionEntry]), "scene_id, question and answers")
    table = path.with_name(SCENE_NUMBERS)
    if table.exists():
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
    by_scene = defaultdict(list)
    for entry in entries:
        by_scene[entry.scene_id].append(entry)
    return by_scene


def read_references(path: Path, ids: list[int | None]) -> list[TrueReference]:
    """`ids` are those of the true boxes."""
    references = read_list(path, TypeAdapter(list[TrueReference]), "phrase and object")
    if not references:
        raise InputError(f"{path} holds no phrase.")
    if wrong := [each.object for each in references if ids.count(each.object) != 1]:
        raise InputError(f"{path} points at the object {wrong[0]}. Exactly one true box must have that id.")
    return references


def read_list(path: Path, schema: TypeAdapter, fields: str) -> list:
    try:
        return schema.validate_python(read_json(path))
    except ValidationError as error:
        problem = error.errors()[0]
        at = problem["loc"]
        place = ", ".join([f"entry {int(at[0]) + 1}", *map(str, at[1:2])]) if at else "its top level"
        cause = problem["msg"].removeprefix("Value error, ")
        raise InputError(f"{path}, {place}: {cause}. It must be a list of {fields}.") from error
